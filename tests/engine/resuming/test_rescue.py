"""The state is swapped under an apply, or its backend goes away. Each test does as the error advises."""

import asyncio
import json
import signal
import threading
import time
from itertools import count

import pytest

from headway import HeadwayError
from headway.backends import patience
from headway.backends.kind import Machine
from headway.engine.applying import recorder
from headway.events import BackendReachable, BackendUnreachable
from headway.project.states.recovery import Choice
from headway.providers.remote import RemoteProvider
from tests.support.journals import store_in
from tests.support.places import names_in, places, state_with
from tests.support.site import disk
from tests.support.warm import WarmWork

OLD = disk("", "old")
CHAIN = OLD + disk() + disk("depends_on = [demo_disk.a]", "b")
THREE = disk("", "a") + disk("", "b") + disk("", "c")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


def stored_names(site):
    return names_in(store_in(site.path).read_snapshot())


def rescued_names(site):
    files = site.path.glob("errored-*.tfstate")
    return [each["name"] for path in files for each in json.loads(path.read_bytes())["resources"]]


def replace_file(state, old):
    (stashed := state.with_name("stashed")).write_bytes(old)
    stashed.replace(state)


SWAPS = {
    "replaced": replace_file,
    "overwritten": lambda state, old: state.write_bytes(old),
    "deleted": lambda state, old: state.unlink(),
    "renamed": lambda state, old: state.rename(state.with_name("elsewhere")),
}


def swapped_apply(site, monkeypatch, swap, lock=True):
    """The swap comes once a snapshot has `a`, so that the journal has forgotten it."""
    monkeypatch.setattr(recorder, "seconds_to_next_snapshot", lambda _: 0)
    site.write(OLD)
    site.apply()
    state = site.path / "terraform.tfstate"
    old = state.read_bytes()

    def step_in():
        journal = site.path / "terraform.tfstate.journal"
        wait_for(lambda: "a" in stored_names(site) and journal.read_bytes().count(b"\n") == 1)
        swap(state, old)

    site.write(CHAIN)
    with site.at(before="create b", do=step_in):
        said = site.failing_apply(lock=lock)
    assert "Nothing is lost" in said and "`headway recover` in this directory" in said
    assert rescued_names(site) == ["a", "b", "old"]


@pytest.mark.parametrize("lock", [True, False], ids=["locked", "unlocked"])
@pytest.mark.parametrize("swap", SWAPS)
def test_a_state_that_is_swapped_during_an_apply_forgets_nothing(site, monkeypatch, swap, lock):
    swapped_apply(site, monkeypatch, SWAPS[swap], lock)
    assert site.actions() == {}
    site.recover()
    assert (stored_names(site), site.doubts, rescued_names(site)) == (["a", "b", "old"], [], [])
    assert "headway_rescue" not in (site.path / "terraform.tfstate").read_text()


def test_a_swap_after_the_last_change_is_noticed(tmp_path):
    (store := store_in(tmp_path)).write(state := state_with("a"), continuing=True)
    (tmp_path / "terraform.tfstate").write_text('{"version": 4, "lineage": "another"}')
    with pytest.raises(HeadwayError, match="Nothing is lost"):
        store.write(state)


def test_after_a_swap_for_an_unrelated_state_nothing_is_planned_until_all_is_adopted(site, monkeypatch):
    swapped_apply(site, monkeypatch, lambda state, _: state.write_text('{"version": 4, "lineage": "other"}'))
    with pytest.raises(HeadwayError, match=r"errored-.* has 3 results .* Run `headway recover`"):
        site.plan()
    recovery = site.recover(Choice.ADOPT)
    assert (site.actions(), site.doubts) == ({}, [])
    assert all(path.exists() for path in recovery.copies)


def test_a_plan_is_continued_from_a_rescue_file(site):
    site.write(CHAIN + disk("depends_on = [demo_disk.b]", "c"))
    plan = site.plan()
    site.fail("create c")
    with site.at(after="create b", do=(site.path / "terraform.tfstate").unlink), pytest.raises(HeadwayError):
        site.project().apply(plan)
    site.fail()
    site.project().apply(plan, continuing=True)
    assert (stored_names(site), len(site.disks), rescued_names(site)) == (["a", "b", "c", "old"], 4, [])


def test_a_rescue_file_can_be_pushed(site, monkeypatch):
    swapped_apply(site, monkeypatch, replace_file)
    [rescued] = site.path.glob("errored-*.tfstate")
    rescued.rename(site.path / "brought along")
    WarmWork(site.path, site.attached("registry.opentofu.org")).run("state push 'brought along'")
    assert (stored_names(site), site.actions(), site.doubts) == (["a", "b", "old"], {}, [])


def test_two_applies_that_overlap_without_a_lock_keep_both_their_results(site, monkeypatch):
    work = WarmWork(site.path, {})

    def other_apply(state, old):
        (site.path / "more.tf").write_text('resource "terraform_data" "theirs" {}')
        work.apply("-lock=false -target=terraform_data.theirs")

    swapped_apply(site, monkeypatch, other_apply, lock=False)
    [rescued] = site.path.glob("errored-*.tfstate")
    assert "`headway recover` merges the two" in work.run(f"state push {rescued.name}", exit=1).replace(
        "\n", " "
    )
    assert "headway recover -adopt" in work.run("recover", exit=1)
    assert f"{rescued.name}.backup" in work.run("recover -adopt")
    assert (stored_names(site), site.doubts) == (["a", "b", "old", "theirs"], [])


class Outage:
    """The backend goes away while three disks are being made."""

    def __init__(self, site, place, monkeypatch, go_away=None):
        self.events = []
        self.site = site
        site.write(THREE + place.block())
        site.project().init()
        site.listener = self.events.append
        arrived = count(1)
        gone = asyncio.Event()
        apply_for_real = RemoteProvider.apply

        # Waiting inside the provider would block it, and the other disks may still need a plan from it.
        async def apply(*arguments, **options):
            if next(arrived) == 3:
                assert len(place.store(Machine(site.path, {})).read().doubts) == 3
                (go_away or place.go_away)()
                gone.set()
            await asyncio.wait_for(gone.wait(), 60)
            return await apply_for_real(*arguments, **options)

        monkeypatch.setattr(RemoteProvider, "apply", apply)

    def then(self, act):
        """Once the user has been told, and every result is on this machine."""

        def watch():
            try:
                wait_for(
                    lambda: self.told(BackendUnreachable) and rescued_names(self.site) == ["a", "b", "c"]
                )
            finally:
                act()

        (thread := threading.Thread(target=watch)).start()
        return thread

    def told(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


@places("pg")
def test_an_outage_is_told_at_once_and_its_local_copy_goes_when_it_ends(site, place, monkeypatch):
    outage = Outage(site, place, monkeypatch)
    watcher = outage.then(place.come_back)
    site.apply()
    watcher.join()
    [away] = outage.told(BackendUnreachable)
    assert "errored-" in away.rescue_file and outage.told(BackendReachable)
    assert names_in(place.store().read_snapshot()) == ["a", "b", "c"] and not list(site.path.glob("errored*"))


@places("pg")
def test_ctrl_c_ends_the_wait_for_a_backend_and_recover_stores_all(site, place, monkeypatch):
    outage = Outage(site, place, monkeypatch)
    watcher = outage.then(ctrl_c)
    try:
        said = site.failing_apply()
    finally:
        watcher.join()
        place.come_back()
    assert "Nothing is lost" in said and "headway recover" in said
    site.recover()
    stored = place.store().read()
    assert (names_in(stored), stored.doubts, rescued_names(site)) == (["a", "b", "c"], {}, [])


@places("http")
def test_ctrl_c_ends_the_wait_for_a_backend_that_hangs(site, place, monkeypatch):
    monkeypatch.setattr(patience, "SILENCE_SECONDS", 0.5)
    awake = threading.Event()
    answer = place.service.answer

    def hang():
        place.service.answer = lambda method, *rest: (
            method == "UNLOCK" or awake.wait(),
            answer(method, *rest),
        )[1]

    outage = Outage(site, place, monkeypatch, hang)
    watcher = outage.then(ctrl_c)
    try:
        assert "it does not answer" in site.failing_apply()
        watcher.join()
        assert rescued_names(site) == ["a", "b", "c"]
    finally:
        awake.set()


@places("pg")
def test_a_run_that_is_stopping_still_mends_a_broken_connection(place):
    with (store := place.store()).lock("apply"):
        store.patience.waiter = patience.Waiter(gives_up=lambda: True)
        store.write(state_with(), continuing=True)
        place.break_lock()
        store.write(state_with("a"))
    assert names_in(place.store().read()) == ["a"]


@places("pg")
def test_an_apply_goes_on_when_the_database_restarts_at_the_prompt(site, place):
    site.write(disk() + place.block())
    (project := site.project()).init()
    with project.holding():
        plan = project.plan()
        place.go_away()
        place.come_back()
        project.apply(plan)
    assert names_in(place.store().read_snapshot()) == ["a"]
