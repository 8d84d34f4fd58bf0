"""Writing a tree of configuration files from one piece of text.

The text starts with `main.tf`, and a line `-- NAME` starts another file.
"""

import re
from pathlib import Path
from textwrap import dedent


def write_tree(directory: Path, text: str) -> Path:
    main, *rest = re.split(r"^-- (.+)\n", dedent(text).removeprefix("\n"), flags=re.MULTILINE)
    for name, content in {"main.tf": main, **dict(zip(rest[::2], rest[1::2], strict=True))}.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(content, encoding="utf-8")
    return directory
