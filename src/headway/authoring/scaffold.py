"""A new project, from the files in template/."""

from pathlib import Path
from string import Template

from headway.addresses import quote
from headway.authoring.manifest import parse_source
from headway.diagnostics import error

_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "gitignore": ".gitignore",
    "provider.py": "src/$module/__init__.py",
    "test_provider.py": "tests/test_provider.py",
}


def new_project(source: str, parent: Path, directory: str | None = None) -> Path:
    try:
        name = parse_source(source).type
    except ValueError as fault:
        raise error("Invalid provider source", f"Cannot use {quote(source)}: {fault}.") from None
    home = parent / (directory or f"terraform-provider-{name}")
    words = {"source": source.lower(), "name": name, "module": f"{name.replace('-', '_')}_provider"}
    try:
        if home.exists() and any(home.iterdir()):
            raise error(
                "Directory is not empty", f"A new project needs a folder of its own, and {home} has files."
            )
        for template, place in _FILES.items():
            text = (Path(__file__).parent / "template" / f"{template}.txt").read_text("utf-8")
            path = home / Template(place).substitute(words)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(text).substitute(words), "utf-8")
    except OSError as fault:
        raise error("Cannot write the project", f"{fault.filename}: {fault.strerror}.") from None
    return home
