"""Expressions as a command line sees them: a value, its type and what a plan leaves unknown, or an error."""

import json
import tempfile
from decimal import Decimal
from pathlib import Path

from tests.support.scenarios import FOLDER, write_files

QUESTIONS = FOLDER / "expressions.txt"
ERROR = "error"

_PRELUDE = """
resource "terraform_data" "u" { input = "later" }
locals { later = tostring(terraform_data.u.output) }
"""
_FILES = {
    "f/a.txt": "h\u00e9llo\n",
    "f/sub/b.txt": "",
    "f/t.tftpl": "%{ for x in xs }${x};%{ endfor }",
    "f/n.tftpl": "${n}",
}


def read_expressions():
    return [line for line in QUESTIONS.read_text().splitlines() if line and not line.startswith("#")]


def evaluate(cli, expressions, environment):
    """All in one run. If that fails, each half on its own."""
    outputs = "".join(f'output "e{at}" {{\n  value = [{each}]\n}}\n' for at, each in enumerate(expressions))
    with tempfile.TemporaryDirectory() as scratch:
        write_files(root := Path(scratch), {"main.tf": _PRELUDE + outputs, **_FILES})
        code, _, problems = cli("plan -no-color -out=saved", root, environment)
        if not code:
            code, _, problems = cli("apply -no-color saved", root, environment)
        if not code:
            planned = json.loads(cli("show -json saved", root, environment)[1])["output_changes"]
            values = json.loads(cli("output -json", root, environment)[1], parse_float=_to_28_digits)
            return {
                each: values[f"e{at}"] | {"unknown": planned[f"e{at}"]["after_unknown"]}
                for at, each in enumerate(expressions)
            }
    assert "Internal error" not in problems, problems
    if half := len(expressions) // 2:
        return evaluate(cli, expressions[:half], environment) | evaluate(cli, expressions[half:], environment)
    return {expressions[0]: ERROR}


def _to_28_digits(text):
    return f"number {Decimal(text).normalize():f}"
