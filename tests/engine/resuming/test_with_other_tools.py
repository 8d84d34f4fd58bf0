"""Going back to Terraform or OpenTofu, and coming back from one."""

import pytest

from headway import HeadwayError
from headway.engine.applying import recorder
from headway.project.states.recovery import Choice
from tests.support.crashes import JOURNAL
from tests.support.site import SCRIPTS, disk
from tests.support.work import Work


@pytest.fixture(autouse=True)
def no_snapshots_in_passing(monkeypatch):
    monkeypatch.setattr(recorder, "seconds_to_next_snapshot", lambda _: 600)


@pytest.fixture
def theirs(site, lab):
    """The same directory, for Terraform or OpenTofu that uses the same provider."""
    return Work(site.path, lab.environment | site.attached("registry.opentofu.org", "registry.terraform.io"))


@pytest.mark.parametrize("tool", ["tofu", "terraform"])
def test_another_tool_takes_every_unfinished_object_for_tainted_and_drops_our_record(site, theirs, lab, tool):
    create_first = "lifecycle { create_before_destroy = true }"
    site.write(disk(create_first, "a", "old"))
    site.apply()
    site.write(disk(create_first + "\nsize = 20") + disk(label="b") + disk(SCRIPTS, "c"))
    site.fail("resize a 20", "confirm b")
    (site.path / "broken").touch()
    site.failing_apply()
    assert site.marks == {
        "a": "incomplete",
        "a (deposed)": None,
        "b": "create_failed",
        "c": "provisioner_failed",
    }

    cli = getattr(lab, tool)
    theirs.run("init", cli=cli)
    changes = theirs.plan(cli=cli)["resource_changes"]
    assert [each.get("action_reason") for each in changes if "deposed" not in each] == [
        "replace_because_tainted"
    ] * 3

    theirs.run("untaint demo_disk.b", cli=cli)
    assert site.marks == {"a": "tainted", "a (deposed)": None, "b": None, "c": "tainted"}
    assert site.actions(resume_all=True)["a"] == "create,delete"
    assert site.actions(resume=["demo_disk.a"])["a"] == "update"


@pytest.fixture
def killed(site, theirs, lab):
    """`a` is in the journal alone, and `b` is in doubt."""
    site.write(disk() + disk("depends_on = [demo_disk.a]", "b"))
    site.killed_apply(after="create b")
    theirs.run("init", cli=lab.tofu)
    return site


def test_after_tofu_has_applied_nothing_is_replayed_blindly(killed, theirs, lab):
    ours = set(killed.disks)
    theirs.apply(cli=lab.tofu)
    theirs = sorted(set(killed.disks) - ours)
    for run in (killed.plan, killed.apply):
        with pytest.raises(HeadwayError, match="headway recover"):
            run()
    assert killed.recover().conflict and len(killed.disks) == 4

    killed.recover(Choice.ADOPT)
    assert (killed.ids, killed.actions()) == (theirs, {})
    assert killed.doubts == ["orphan of a", "orphan of b"]


def test_what_tofu_did_not_make_again_is_adopted(killed, theirs, lab):
    (killed.path / "other.tf").write_text('resource "terraform_data" "c" {}')
    theirs.apply("-target=terraform_data.c", cli=lab.tofu)
    killed.recover(Choice.ADOPT)
    killed.apply()
    assert (killed.calls, killed.doubts, killed.actions()) == (["create a", "create b"], [], {})


def test_after_tofu_has_only_planned_we_go_on(killed, theirs, lab):
    theirs.run("plan", cli=lab.tofu)
    killed.apply()
    assert killed.calls == ["create a", "create b"] and not (killed.path / JOURNAL).exists()


def test_an_object_in_doubt_that_tofu_has_imported_is_not_made_its_own_successor(site, theirs, lab):
    site.write(disk())
    site.killed_apply(after="create a")
    [id] = site.disks
    theirs.run("init", cli=lab.tofu)
    theirs.run(f"import demo_disk.a {id}", cli=lab.tofu)
    site.apply(replace=["demo_disk.a"])
    assert site.ids == list(site.disks) != [id]
