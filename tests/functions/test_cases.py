"""Each line in `cases` is an expression, and what Terraform and OpenTofu plan for it.

For base64gunzip, cidrcontains and urldecode it is tofu's answer, since terraform lacks them.
"""

from pathlib import Path

import pytest

from headway.functions import Functions
from tests.support.function_cases import answer, write_files

CASES = sorted((Path(__file__).parent / "cases").glob("*.txt"))


@pytest.mark.parametrize("cases", CASES, ids=lambda path: path.stem)
def test_functions_answer_as_the_other_tools_do(cases, tmp_path):
    write_files(tmp_path)
    functions = Functions(tmp_path, plan_timestamp=None, applying=False)
    expected = dict(line.split("  =>  ") for line in cases.read_bytes().decode().split("\n") if line)
    assert {expression: answer(expression, functions) for expression in expected} == expected


def test_every_function_has_a_case(tmp_path):
    text = "".join(cases.read_text("utf-8") for cases in CASES)
    names = Functions(tmp_path, plan_timestamp=None, applying=False).function_names()
    assert {name for name in names if f"{name}(" not in text} == {"plantimestamp"}
