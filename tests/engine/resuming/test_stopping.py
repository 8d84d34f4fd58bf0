"""Signals, a full disk, and a provider that dies."""

import asyncio
import errno
import os
import signal
import subprocess
import tempfile
import threading
import time

import pytest

from headway.backends import Store
from headway.backends.local import LocalBackend
from headway.engine.applying import recorder
from headway.events import Activity, Finished
from headway.state.reading import read_state
from tests.support.crashes import JOURNAL
from tests.support.journals import store_in
from tests.support.places import places
from tests.support.site import DEMO, SCRIPTS, disk
from tests.support.work import Work

CHAIN = disk("size = 20") + disk("depends_on = [demo_disk.a]", "b")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def snapshot(site):
    """The names in the state's file, which is all that Terraform or OpenTofu sees."""
    return sorted(each.resource.name for each in read_state(site.files()["terraform.tfstate"], "").objects)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_a_signal_stops_the_program_gracefully_and_the_next_apply_goes_on(work, number):
    def configure(seconds):
        work.write(DEMO + disk(f"seconds = {seconds}" + SCRIPTS) + disk("depends_on = [demo_disk.a]", "b"))

    configure(600)
    with work.start("apply -auto-approve -no-color", start_new_session=True) as apply:
        wait_for(lambda: work.lines("cloud/calls.log"))
        os.killpg(apply.pid, number)  # As a terminal does it.
        said = apply.communicate(timeout=60)[0]
    assert apply.returncode == 1 and "Interrupted" in said and "Traceback" not in said
    assert work.state()["demo_disk.a"]["headway"]["cause"] == "incomplete"
    assert sorted(each.name for each in work.path.glob("*tfstate*")) == [
        "terraform.tfstate",
        "terraform.tfstate.history",
    ]
    assert work.actions() == {"demo_disk.a": "update", "demo_disk.b": "create"}


@places("http")
def test_ctrl_c_frees_the_lock_of_a_remote_state(place):
    work = place.work(DEMO + disk("seconds = 600"))
    work.run("init")
    with Work.start(work, "apply -auto-approve", start_new_session=True) as apply:
        wait_for(lambda: work.lines("cloud/calls.log"))
        assert "lock" in work.run("plan", exit=1)
        os.killpg(apply.pid, signal.SIGINT)
        assert "Interrupted" in apply.communicate(timeout=60)[0]
    assert "1 to change" in work.run("plan")


def test_a_provider_that_dies_leaves_its_last_checkpoint_and_the_others_finish(work):
    other = 'provisioner "local-exec" { command = "until test -e go; do sleep 0.05; done" }'
    work.write(DEMO + disk("seconds = 600") + f'resource "terraform_data" "other" {{\n{other}\n}}')
    with work.start("apply -auto-approve -no-color") as apply:
        wait_for(
            lambda: any(
                '"incomplete"' in line for line in work.lines(JOURNAL) + work.lines("terraform.tfstate")
            )
        )
        provider = subprocess.check_output(["pgrep", "-P", str(apply.pid), "-f", "headway.demo"])
        os.kill(int(provider), signal.SIGKILL)
        (work.path / "go").touch()
        said = apply.communicate(timeout=60)[0]
    assert apply.returncode == 1 and "Traceback" not in said
    assert work.actions() == {"demo_disk.a": "update"}


def test_a_signal_at_the_very_end_of_a_plan_keeps_it_from_being_applied(site):
    site.write(disk())
    site.apply()

    def interrupt(event):
        if isinstance(event, Finished) and event.activity is Activity.REFRESH:
            signal.raise_signal(signal.SIGINT)

    site.listener = interrupt
    site.write("")
    assert "Interrupted" in site.failing_apply()
    assert site.calls == ["create a"]


@pytest.mark.parametrize("quick", [False, True], ids=["in a thread", "in place"])
def test_a_stop_while_the_intent_of_a_provisioner_is_written_leaves_it_to_be_resumed(
    site, monkeypatch, quick
):
    monkeypatch.setattr(recorder, "QUICK_SECONDS", 60 * quick)
    append = Store.append
    marks = []

    def watch(store, records):
        marks.extend(
            each.unfinished for record in records for each in getattr(record, "objects", {}).values()
        )
        if marks and marks[-1].cause == "provisioner_failed" and marks[-1].provisioned:
            signal.raise_signal(signal.SIGINT) if quick else site.interrupt()
        append(store, records)

    site.write(disk(SCRIPTS))
    with monkeypatch.context() as patch:
        patch.setattr(Store, "append", watch)
        site.failing_apply()
    assert (site.marks, site.lines("ran")) == ({"a": "not_provisioned"}, ["one"])
    site.apply()
    assert (site.calls, site.lines("ran")) == (["create a"], ["one", "two"])


def test_a_provisioner_that_is_interrupted_has_failed(site):
    site.write(disk('provisioner "local-exec" { command = "kill -INT $PPID; sleep 60" }'))
    site.failing_apply()
    assert site.marks == {"a": "provisioner_failed"}


@pytest.mark.parametrize("write", ["append", "write"])
@pytest.mark.parametrize("begun", [False, True], ids=["not begun", "begun"])
def test_a_second_ctrl_c_while_the_writer_is_busy_loses_nothing(site, monkeypatch, write, begun):
    """The writer is held up with an old frame or snapshot, while `b` gets its result."""
    monkeypatch.setattr(recorder, "QUICK_SECONDS", 0)
    busy = threading.Event()
    b_is_done = threading.Event()
    real_write = getattr(Store, write)

    def hold_up():
        if threading.current_thread() is not main and len(site.calls) > 1 and not busy.is_set():
            busy.set()
            assert b_is_done.wait(30)
            site.interrupt()
            signal.pthread_kill(main.ident, signal.SIGINT)
            time.sleep(0.3)

    def slow_write(*arguments, **options):
        hold_up()
        return real_write(*arguments, **options)

    def slow_thread(function, *arguments, real=asyncio.to_thread):
        if any(write in repr(getattr(each, "func", "")) for each in arguments):
            return real(lambda: (hold_up(), function(*arguments)))
        return real(function, *arguments)

    def notice(event):
        if isinstance(event, Finished) and event.activity is Activity.PROVISION:
            b_is_done.set()

    main = threading.main_thread()
    waiting = 'provisioner "local-exec" { command = "echo > begun; until test -e go; do sleep 0.01; done" }'
    site.write(disk("size = 20") + f'resource "terraform_data" "b" {{\n{waiting}\n}}')
    site.listener = notice
    threading.Thread(target=lambda: busy.wait(30) and (site.path / "go").touch()).start()
    monkeypatch.setattr(recorder, "seconds_to_next_snapshot", lambda _: 0)
    monkeypatch.setattr(*((Store, write, slow_write) if begun else (asyncio, "to_thread", slow_thread)))
    with (
        site.at(before="resize a 20", do=lambda: wait_for((site.path / "begun").exists)),
        pytest.raises(KeyboardInterrupt),
    ):
        site.apply()
    assert site.marks["terraform_data.b"] is None and site.ids == list(site.disks)
    assert snapshot(site) == ["a", "b"] and not (site.path / JOURNAL).exists()
    assert not list(site.path.glob("errored*"))


def test_results_reach_a_snapshot_while_nothing_else_happens(site, monkeypatch):
    monkeypatch.setattr(recorder, "seconds_to_next_snapshot", lambda _: 0.3)
    site.write(CHAIN)

    def wait_for_a():
        wait_for(lambda: store_in(site.path).read_snapshot().objects)
        seen.append(site.calls)

    seen = []
    with site.at(before="create b", do=wait_for_a):
        site.apply()
    assert seen == [["create a", "resize a 20"]]


@pytest.fixture
def fill(site, monkeypatch):
    """Has writes fail: those to the journal, those to the state, or all. With no part named, none."""

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def sync_unless_journal(descriptor):
        if os.path.samestat(os.fstat(descriptor), (site.path / JOURNAL).stat()):
            os.ftruncate(descriptor, os.fstat(descriptor).st_size - 5)
            full()

    ways = {"journal": ("fsync", sync_unless_journal), "state": ("ftruncate", full), "all": ("fsync", full)}
    with pytest.MonkeyPatch.context() as patch:

        def fill(*parts):
            patch.undo()
            for part in parts:
                patch.setattr(os, *ways[part])

        monkeypatch.setattr(tempfile, "tempdir", str(site.path))
        yield fill


def finish(site, fill):
    fill()
    site.apply()
    assert (site.calls, site.ids) == (["create a", "resize a 20", "create b"], sorted(site.disks))


def test_with_no_room_for_the_journal_nothing_more_starts_and_the_state_has_all(site, fill):
    site.write(CHAIN)
    with site.at(after="create a", do=lambda: fill("journal")):
        said = site.failing_apply()
    assert "No space left" in said and "All that was done is in the state" in said
    assert (site.calls, snapshot(site), site.doubts) == (["create a"], ["a"], [])
    finish(site, fill)


def test_a_call_whose_intent_cannot_be_written_is_not_made(site, fill):
    site.write(CHAIN)
    fill("journal")
    site.failing_apply()
    assert (site.calls, site.doubts) == ([], [])


def test_with_no_room_for_the_first_snapshot_nothing_is_begun(site, fill):
    site.write(CHAIN)
    fill("state")
    assert "No operation was begun" in site.failing_apply() and site.calls == []
    finish(site, fill)


def test_with_no_room_for_the_state_the_journal_has_all(site, fill, monkeypatch):
    monkeypatch.setattr(recorder, "seconds_to_next_snapshot", lambda _: 0)
    site.write(CHAIN)
    with site.at(after="create a", do=lambda: fill("state")):
        said = site.failing_apply()
    assert "Nothing is lost" in said and "headway recover" in said
    assert (site.calls, site.marks) == (["create a", "resize a 20"], {"a": None})
    fill()
    site.recover()
    assert snapshot(site) == ["a"]
    finish(site, fill)


def test_with_no_room_for_either_a_copy_has_all(site, fill):
    site.write(CHAIN)
    with site.at(after="create a", do=lambda: fill("journal", "state")):
        said = site.failing_apply()
    [copy] = site.path.glob("errored-*.tfstate")
    assert str(copy) in said and "headway recover" in said
    assert len(read_state(copy.read_bytes(), "").objects) == 1
    fill()
    site.recover()
    assert snapshot(site) == ["a"]
    finish(site, fill)


def test_with_no_room_anywhere_no_object_is_forgotten(site, fill):
    site.write(CHAIN)
    with site.at(after="create a", do=lambda: fill("all")):
        said = site.failing_apply()
    assert "No copy could be written" in said and "headway recover" in said
    fill()
    site.recover()
    assert site.doubts == ["create a"] or site.ids == list(site.disks)
    finish(site, fill)


@pytest.mark.parametrize("written", [False, True])
def test_a_second_ctrl_c_in_the_last_snapshot_loses_nothing(site, monkeypatch, written):
    write = LocalBackend.write_state

    def interrupted(backend, data):
        if written or "create b" not in site.calls:
            write(backend, data)
        if "create b" in site.calls:
            monkeypatch.undo()
            raise KeyboardInterrupt

    monkeypatch.setattr(recorder, "seconds_to_next_snapshot", lambda _: 600)
    monkeypatch.setattr(LocalBackend, "write_state", interrupted)
    site.write(CHAIN)
    with pytest.raises(KeyboardInterrupt):
        site.apply()
    assert site.actions() == {}
    site.recover()
    assert snapshot(site) == ["a", "b"] and site.doubts == []


@pytest.mark.parametrize("written", [False, True])
def test_a_second_ctrl_c_in_a_quick_write_loses_nothing(site, monkeypatch, written):
    append = LocalBackend.append_journal

    def interrupted(backend, frame):
        if written or "create b" not in site.calls:
            append(backend, frame)
        if "create b" in site.calls:
            monkeypatch.undo()
            raise KeyboardInterrupt

    monkeypatch.setattr(recorder, "QUICK_SECONDS", 60)
    monkeypatch.setattr(LocalBackend, "append_journal", interrupted)
    site.write(CHAIN + disk("depends_on = [demo_disk.b]", "c"))
    with pytest.raises(KeyboardInterrupt):
        site.apply()
    assert snapshot(site) == ["a", "b"]
    site.apply()
    assert sorted(site.ids) == sorted(site.disks) and len(site.disks) == 3
