"""Shell completion."""

import subprocess

import pytest

from headway.cli.completion import completions
from tests.support.work import HEADWAY


@pytest.mark.parametrize(
    ("line", "choices"),
    [
        ("headway sta", ["state", "status"]),
        ("headway -chdir=x state p", ["pull", "push"]),
        ("headway plan -destroy -refr", ["-refresh", "-refresh-only"]),
        ("headway state mv -dr", ["-dry-run"]),
        ("headway -inst", ["-install-autocomplete"]),
        ("headway apply ", []),
        ("headway nonsense ", []),
    ],
)
def test_the_last_word_is_completed(line, choices):
    assert completions(line) == choices


def test_workspaces_are_completed_up_to_the_cursor(work):
    work.run("workspace new staging")
    work.environment |= {"COMP_LINE": "headway workspace select st and more", "COMP_POINT": "27"}
    assert work.run("headway st select") == "staging\n"


def test_completion_is_installed_once_and_removed_without_a_trace(work):
    work.environment |= {"HOME": str(work.path), "ZDOTDIR": "", "XDG_CONFIG_HOME": ""}
    work.write({".bashrc": "alias l=ls\n"}, init=False)
    work.run("-install-autocomplete")
    assert "already installed" in work.run("-install-autocomplete", exit=1)
    known = subprocess.check_output(
        ["bash", "-c", ". ./.bashrc; complete -p headway"], cwd=work.path, text=True
    )
    assert str(HEADWAY) in known
    work.run("-uninstall-autocomplete")
    assert work.lines(".bashrc") == ["alias l=ls"]


def test_a_command_that_only_the_other_tools_have_is_refused_by_name(work):
    assert 'does not support the command "stacks"' in work.run("stacks", exit=1)
