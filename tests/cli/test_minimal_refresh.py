"""`-minimal-refresh` on the command line. What it refreshes is tested with the engine."""

import json

import pytest

from tests.support.builtin_project import applied
from tests.support.scenarios import headway
from tests.support.trees import write_tree

TEXT = 'resource "terraform_data" "kept" {{}}\nresource "terraform_data" "edited" {{ input = {} }}\n'


def test_only_what_changes_is_refreshed_and_the_plan_says_so(tmp_path):
    applied(tmp_path, TEXT.format(1))
    write_tree(tmp_path, TEXT.format(2))
    code, out, _ = headway("plan -minimal-refresh -out=saved", tmp_path, {})
    assert code == 0 and "This plan was made with -minimal-refresh" in out
    assert "edited: Refreshing" in out and "kept: Refreshing" not in out
    assert json.loads(headway("show -json saved", tmp_path, {})[1])["headway"]["minimal_refresh"] is True
    code, out, _ = headway("apply -minimal-refresh -auto-approve", tmp_path, {})
    assert code == 0 and "1 changed" in out and "kept: Refreshing" not in out


@pytest.mark.parametrize("other", ["-refresh=false", "-refresh-only"])
def test_it_cannot_go_with_another_way_to_refresh(tmp_path, other):
    write_tree(tmp_path, TEXT.format(1))
    code, _, err = headway(f"plan -minimal-refresh {other}", tmp_path, {})
    assert code == 1 and other in err and "-minimal-refresh" in err
