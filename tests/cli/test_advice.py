"""The advice about a state, its journal and its directory is followed from the command line."""

import errno
import os
import re
import shutil

import pytest

from headway import HeadwayError
from headway.backends.kind import Machine
from headway.state.journal import Result
from headway.state.model import Doubt
from tests.support.advice import follow, refusal, saying
from tests.support.journals import at, interrupted, store_in, thing
from tests.support.places import made, names_in, places, state_with
from tests.support.warm import WarmWork

A = 'resource "terraform_data" "a" {}\n'
B = 'resource "terraform_data" "b" {}\n'
ELSEWHERE = 'terraform {\nbackend "local" { path = "%s" }\n}\n'


@pytest.fixture
def work(lab, tmp_path):
    (work := WarmWork(tmp_path, lab.environment)).write(A, init=False)
    return work


def listed(work):
    return [line.removeprefix("terraform_data.") for line in work.run("state list").split()]


def test_a_damaged_journal_is_moved_aside_and_its_objects_imported(work):
    work.write(A + B, init=False)
    interrupted(work.path, {}, Result({at("a"): thing("1")}), Result({at("b"): thing("2")}))
    journal = work.path / "terraform.tfstate.journal"
    journal.write_bytes(journal.read_bytes().replace(b'"result"', b'"resu1t"', 1))
    refusal(work, "plan", "Move it aside, and then import")
    aside = journal.rename(work.path / "aside")
    for name, id in re.findall(r'"name":"(\w)".*?"id": "(\d)"', aside.read_text()):
        work.run(f"import terraform_data.{name} {id}")
    assert work.actions() == {}


@pytest.mark.parametrize(
    ("first", "advice"),
    [(b"!", "Restore the state from"), (b"?", "The file was left as it is. Restore it")],
    ids=["half written", "damaged"],
)
def test_a_state_that_cannot_be_read_is_restored_from_its_backup(work, first, advice):
    work.apply()
    work.write(A + B, init=False)
    work.apply()
    state = work.path / "terraform.tfstate"
    state.write_bytes(first + state.read_bytes()[1:])
    damaged = state.read_bytes()
    refusal(work, "plan", advice, "lacks what the last run did")
    assert state.read_bytes() == damaged
    shutil.copy(f"{state}.backup", state)
    assert listed(work) == ["a"]


def test_a_password_that_was_rotated_before_a_kill_is_adopted_though_its_id_is_the_same(lab, work):
    work.write(A + B, init=False)
    interrupted(
        work.path,
        {at("a"): thing("none", "old"), at("b"): thing("none", "old too")},
        Result({at("a"): thing("none", "rotated"), at("b"): thing("none", "rotated too")}),
    )
    state = work.path / "terraform.tfstate"
    state.write_text(state.read_text().replace("old too", "theirs"))
    work.run("taint terraform_data.b", cli=lab.tofu)
    assert "recover -adopt" in work.run(
        re.search("`headway (.*)`", refusal(work, "plan", "recover"))[1], exit=1
    )
    said = work.run("recover -adopt")
    inputs = {address: each["attributes"]["input"]["value"] for address, each in work.state().items()}
    assert inputs == {"terraform_data.a": "rotated", "terraform_data.b": "theirs"}
    assert (
        re.search(r"terraform_data.b .* keeps the state's \(differs in input\)", said)
        and "rotated" not in said
    )
    [copy] = work.path.glob("*journal*.backup")
    assert copy.name in said and "rotated too" in copy.read_text()


def test_an_edit_whose_write_was_cut_off_is_mended_by_recover(work, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    interrupted(work.path, {at("a"): thing("1"), at("b"): thing("2")})
    with monkeypatch.context() as patch, pytest.raises(HeadwayError, match="No real object") as failure:
        patch.setattr(os, "ftruncate", full)
        store_in(work.path).write(state_with("a"))
    follow(work, saying(str(failure.value), "which mends a write that was cut off"))
    assert list(work.state()) == ["terraform_data.a"]


@pytest.mark.parametrize(
    ("continuing", "advice"), [(False, "the whole state is in"), (True, "the state itself is saved")]
)
def test_a_journal_that_has_fallen_behind_its_snapshot_does_not_contradict_it(work, continuing, advice):
    (store := store_in(work.path)).write(state := state_with(), continuing=True)
    store.append([Result({at("a"): thing("1", tainted=True)})])
    journal = work.path / "terraform.tfstate.journal"
    aside = journal.rename(work.path / "aside")
    journal.mkdir()
    state.objects[at("a")] = thing("1")
    with pytest.raises(HeadwayError, match=r"(?s)Failed to save the journal.*Nothing is lost") as failure:
        store.write(state, continuing=continuing)
    journal.rmdir()
    aside.rename(journal)
    said = follow(work, saying(str(failure.value), advice), exit=int(continuing))
    if continuing:
        # Only an apply that reaches its end leaves a rescue file, which spares the user this choice.
        work.run(re.search("headway (recover -adopt)", saying(said, "adopting keeps the state's"))[1])
    assert work.actions() == {}


def test_a_doubt_is_settled_by_either_command_that_its_warning_gives(work):
    for command in ("import", "recover"):
        interrupted(work.path, {}, Result(doubts=[Doubt(at("a"), "create", "token")]))
        work.run(re.search(f"headway ({command} .*)", work.run("plan"))[1].replace(" ID", " 1"))
        assert "doubt" not in work.run("plan")


@places("pg")
def test_two_journals_are_recovered_one_after_the_other(place):
    work = place.work(A)
    (there := place.store()).write(state_with("a"), continuing=True)
    there.append(made("b"))
    interrupted(work.path, {}, *made("c"))
    (work.path / "terraform.tfstate").unlink()
    stand_in = Machine(work.path, {}).stand_in(there.backend.name)
    here = (work.path / "terraform.tfstate.journal").rename(f"{stand_in}.journal")
    said = refusal(work, "plan", "Move that file away")
    aside = here.rename(work.path / "aside")
    follow(work, said)
    aside.rename(here)
    work.run("recover", exit=1)
    work.run("recover -adopt")
    assert names_in(place.store().read_snapshot()) == ["a", "b", "c"]


@places("http")
def test_a_lock_that_could_not_be_released_is_freed_by_the_command_that_is_given(place):
    work = place.work(A)
    with pytest.raises(HeadwayError) as failure, place.store().lock("apply"):
        place.go_away()
    place.come_back()
    refusal(work, "plan", "free its lock with `headway force-unlock`")
    said = saying(str(failure.value), "Free it with: headway force-unlock")
    work.run(re.search(r"headway (force-unlock \S+)", said)[1], input="yes\n")
    work.run("plan")


def test_a_plan_does_without_a_lock_that_cannot_be_taken(work):
    (work.path / ".terraform.tfstate.lock.info").mkdir()
    refusal(work, "plan", "A plan can do without the lock, with -lock=false")
    work.run("plan -lock=false")


def test_a_backend_is_set_up_moved_and_left(work):
    work.apply()
    work.write(A + ELSEWHERE % "one", init=False)
    said = refusal(work, "plan", "Run `headway init`")
    refusal(work, "init -input=false", "-force-copy answers yes")
    follow(work, said, "-force-copy")
    work.write(A + ELSEWHERE % "two", init=False)
    follow(
        work, refusal(work, "plan", "-migrate-state to take the state along"), "-migrate-state -force-copy"
    )
    (work.path / ".terraform/terraform.tfstate").write_text("{")
    refusal(work, "plan", "Run init with -reconfigure")
    work.run("init -reconfigure")
    assert listed(work) == ["a"] and (work.path / "two").exists()


def test_workspaces_are_created_selected_and_forgotten(work):
    follow(work, refusal(work, "workspace select green", "or with -or-create"), "green")
    work.run("workspace select -or-create blue")
    work.apply()
    follow(
        work, refusal(work, "workspace new default", "Select it with `headway workspace select`"), "default"
    )
    refusal(work, "workspace delete blue", "forget them with -force")
    work.run("workspace delete -force blue")
    assert "blue" not in work.run("workspace list")


def test_objects_are_listed_forgotten_imported_and_pushed(work):
    work.apply()
    (work.path / "pulled").write_text(work.run("state pull"))
    assert "terraform_data.a" in follow(
        work, refusal(work, "state rm terraform_data.b", "No matching objects found")
    )
    refusal(work, "import terraform_data.a 1", "first use state rm")
    work.run("state rm terraform_data.a")
    work.run("import terraform_data.a 1")
    refusal(work, "state push pulled", "the stored state all the same, pass -force")
    work.run("state push -force pulled")
    assert work.state()["terraform_data.a"]["attributes"]["id"] != "1"


def test_plans_are_approved_narrowed_saved_and_made_again(work):
    work.write(A.replace("{}", "{\nlifecycle { prevent_destroy = true }\n}") + B, init=False)
    refusal(work, "apply -input=false", "Pass -auto-approve")
    work.run(re.search(r"headway (apply .*)", work.run("plan '-out=my plan'"))[1])
    refusal(work, "destroy -auto-approve", "with -exclude")
    work.run("destroy -auto-approve -exclude=terraform_data.a")
    (work.path / "main.tf").unlink()
    refusal(work, "plan", "To destroy all that the state holds, run destroy")
    work.run("destroy -auto-approve")
    work.write({"main.tf": B, "FILE": "not a plan"}, init=False)
    follow(work, refusal(work, "apply FILE", "Make a new plan, with `headway plan"))
    work.run("apply FILE")
    assert listed(work) == ["b"]


def test_providers_and_modules_are_installed_as_advised(work):
    work.write('resource "random_id" "a" { byte_length = 1 }', init=False)
    follow(work, refusal(work, "plan", "Run `headway init`"))
    shutil.rmtree(work.path / ".terraform")
    follow(work, refusal(work, "plan", "is not installed"))
    lock = work.path / ".terraform.lock.hcl"
    lock.write_text(re.sub(r'version *= "[^"]*"', 'version = "0.0.1"', lock.read_text()))
    needs = 'terraform {\nrequired_providers { random = { version = ">= 1" } }\n}\n'
    work.write({"versions.tf": needs}, init=False)
    follow(work, refusal(work, "plan", "`headway init -upgrade` to select another version"))
    lock.write_text(re.sub(r'"(h1|zh):.', r'"\1:_', lock.read_text()))
    refusal(work, "init", "delete the provider's entry and run init again")
    lock.write_text("")
    work.run("init")
    work.run("plan")
