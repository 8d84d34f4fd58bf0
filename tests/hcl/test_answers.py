"""The language gives the answers on which OpenTofu 1.11.5 and Terraform 1.15.5 agree.

Each line in `answers/` is `EXPRESSION  ⇒  ANSWER`, where ⏎ and ␍ stand for the characters that end a line.
`TYPE <- EXPRESSION` gives the value to a variable of that type. The answers were read from saved plans.
"""

from pathlib import Path

import pytest

from headway.diagnostics import HeadwayError
from headway.hcl.type_expressions import parse_constraint
from headway.values import Container, Marked, Value, map_children, plain
from headway.values.convert import ConversionError
from tests.support.language import evaluate, parse, spell


def outermost_marks(value: Value) -> Value:
    """A plan does not tell what else is marked inside a marked value."""
    if isinstance(value, Marked):
        return Marked(plain(value), value.marks)
    if isinstance(value, Container):
        return map_children(value, lambda _, child: outermost_marks(child))
    return value


def answer(case: str) -> str:
    constraint, _, expression = case.replace("⏎", "\n").replace("␍", "\r").rpartition(" <- ")
    try:
        value = parse_constraint(parse(constraint or "any")).convert(evaluate(f"{expression}\n"))
    except (HeadwayError, ConversionError):
        return "error"
    return spell(outermost_marks(value))


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("answers").iterdir()), ids=lambda p: p.stem)
def test_we_answer_as_the_other_tools_do(path):
    lines = path.read_text("utf-8").splitlines()
    expected = dict(line.split("  ⇒  ") for line in lines if line and not line.startswith("#"))
    assert expected
    assert {case: answer(case) for case in expected} == expected
