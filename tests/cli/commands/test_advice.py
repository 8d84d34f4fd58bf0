"""The advice about `compare`, and about completion."""

import re

import pytest

from tests.support.advice import follow, refusal, saying
from tests.support.warm import WarmWork

A = 'resource "terraform_data" "a" {}\n'


@pytest.fixture
def work(lab, tmp_path):
    return WarmWork(tmp_path, lab.environment | {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)})


def test_a_backend_that_headway_lacks_is_compared_with_the_program_that_is_named(work, lab):
    work.write(A + 'terraform {\nbackend "inmem" {}\n}', init=False)
    work.run("init", cli=lab.tofu)
    said = refusal(work, "plan", "`headway compare` works with any backend")
    work.environment["PATH"] = str(work.path)
    saying(follow(work, said, exit=1), "Name one with -with=PATH")
    assert "same: 1 instance" in follow(work, said, f"-with={lab.tofu}")


def test_the_other_tool_is_run_for_its_message(work, lab):
    work.write('output "o" { value = tonumber("hunter2") }', init=False)
    said = refusal(work, f"compare -with={lab.tofu}", "Nothing was compared. Run it yourself for the message")
    assert "hunter2" in work.run(re.search(r"tofu (\w+) failed", said)[1], cli=lab.tofu, exit=1)


def test_a_comparison_during_which_the_state_changed_is_made_again(work, lab):
    work.write(A, init=False)
    first_plan = 'echo "$*" | grep -q -- -out= && [ ! -e terraform.tfstate ]'
    meddle = f"{first_plan} && {lab.tofu} apply -auto-approve > /dev/null"
    (tofu := work.path / "tofu").write_text(f'#!/bin/sh\n{meddle}\nexec {lab.tofu} "$@"\n')
    tofu.chmod(0o755)
    saying(work.run(f"compare -with={tofu}", exit=2), "That may explain this. Compare again")
    assert "same: 1 instance" in work.run(f"compare -with={tofu}")


def test_completion_is_set_up_by_hand(work):
    said = work.run("-install-autocomplete", exit=1)
    saying(said, "For bash, put this in ~/.bashrc")
    (work.path / ".bashrc").write_text(re.search("complete -C .*", said)[0])
    asked = "-c '. ./.bashrc; complete -p headway'"
    program = re.search(r"-C '?([^' ]+)", work.run(asked, cli="bash"))[1]
    work.environment["COMP_LINE"] = "headway vali"
    assert work.run("", cli=program).split() == ["validate"]
