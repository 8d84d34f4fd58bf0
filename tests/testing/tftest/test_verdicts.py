"""Each case is a directory in one file. The name of each run starts with the verdict that it must get."""

import json
import re
from pathlib import Path

import pytest

CASES = {path.stem: path.read_text() for path in Path(__file__).with_name("cases").glob("*.txt")}
BY_OTHER_TOOLS = [
    ("conditions", "tofu"),
    ("mocks", "tofu"),
    ("variables", "terraform"),
    ("terraform_only", "terraform"),
]


@pytest.mark.parametrize(("name", "tool"), [*((name, "headway") for name in sorted(CASES)), *BY_OTHER_TOOLS])
def test_each_run_gets_the_verdict_that_the_other_tools_give(work, lab, name, tool):
    parts = re.split(r"^--- (.*)\n", CASES[name], flags=re.M)
    cli = getattr(lab, tool, None)
    work.write(dict(zip(parts[1::2], parts[2::2], strict=True)), init=False)
    wanted = dict(re.findall(r'run\W+((pass|fail|error|skip)_\w+)"', CASES[name]))
    work.run("init", cli=cli)
    output = work.run("test -json", cli=cli, exit=int(set(wanted.values()) != {"pass"}))
    runs = [json.loads(line).get("test_run", {}) for line in output.splitlines()]
    assert {each["run"]: each["status"] for each in runs if "status" in each} == wanted, output
    assert "test_cleanup" not in output
