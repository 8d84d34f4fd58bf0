import errno
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from types import SimpleNamespace

import pytest

from headway.addresses import parse_address, parse_provider
from headway.backends import Store, local, open_store
from headway.backends.file_lock import BEST_LOCKER, lock_process
from headway.backends.local import LocalBackend
from headway.diagnostics import HeadwayError
from headway.state.journal import Result
from headway.state.model import Doubt, State, StoredObject
from headway.state.reading import read_state
from headway.state.writing import write_state
from tests.support.other_tools import run_other_tool

BUILTIN = parse_provider('provider["terraform.io/builtin/terraform"]')
LOCKERS = pytest.mark.parametrize("locker", [BEST_LOCKER, lock_process], ids=["best", "portable"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "terraform.tfstate"


def store_at(path, **options):
    return Store(LocalBackend(path, **options), path.parent)


def state_with(size: int, text: str = "x") -> State:
    stored = StoredObject(BUILTIN, json.dumps({"id": text}).encode())
    return State(objects={parse_address(f"terraform_data.a[{at}]"): stored for at in range(size)})


def files(folder) -> list[str]:
    return sorted(os.listdir(folder))


def test_a_mere_plan_leaves_nothing_behind(path):
    store = store_at(path)
    with store.lock("plan"):
        assert store.read() == State()
    assert files(path.parent) == []


def test_the_serial_counts_real_changes(path):
    store = store_at(path)
    state = state_with(1)
    store.write(state)
    store.write(state)
    assert state.lineage and state.serial == 1
    later = state_with(2)
    store.write(later)
    assert (later.lineage, later.serial) == (state.lineage, 2)
    assert store_at(path).read().serial == 2


def test_a_state_that_is_changed_in_place_is_written_again(path):
    store = store_at(path)
    state = state_with(2)
    store.write(state)
    state.objects.popitem()
    store.write(state)
    store.read().objects.clear()
    assert len(store.read().objects) == len(store_at(path).read().objects) == 1


def test_another_tools_unchanged_state_is_not_rewritten(lab, path):
    (path.parent / "main.tf").write_text('resource "terraform_data" "a" { input = "<" }')
    run_other_tool(lab.tofu, "apply -auto-approve", path.parent, lab.environment)
    theirs = path.read_bytes()
    store = store_at(path)
    with store.lock("apply"):
        store.write(read_state(write_state(store.read()), "reformatted"))
    assert path.read_bytes() == theirs
    assert files(path.parent) == ["main.tf", "terraform.tfstate"]


def test_the_backup_is_the_state_from_before_the_run(path):
    store = store_at(path)
    for sizes in ([1, 2], [3, 4]):
        assert not path.with_suffix(".tfstate.backup").exists()
        with store.lock("apply"):
            before = path.read_bytes()
            inode = path.stat().st_ino
            for size in sizes:
                store.write(state_with(size))
    assert path.with_suffix(".tfstate.backup").read_bytes() == before
    assert path.stat().st_ino == inode
    assert {each.name: each.stat().st_mode & 0o777 for each in path.parent.iterdir()} == {
        "terraform.tfstate": 0o600,
        "terraform.tfstate.backup": 0o600,
    }


def test_an_unreadable_state_is_never_written_over(path):
    path.write_text('{"version": 4, "lineage": "cut sh')
    with pytest.raises(HeadwayError, match="cut short"):
        store_at(path).read()
    with pytest.raises(HeadwayError, match="cut short"):
        store_at(path).write(state_with(1))
    assert path.read_text() == '{"version": 4, "lineage": "cut sh'


@LOCKERS
@pytest.mark.parametrize("tool", ["tofu", "terraform"])
def test_another_tool_cannot_run_while_we_do(lab, path, locker, tool):
    (path.parent / "main.tf").write_text('resource "terraform_data" "a" { count = 1 }')
    store = store_at(path, locker=locker)
    with store.lock("apply"):
        store.write(state_with(1))
        store.read()
        refusal = run_other_tool(getattr(lab, tool), "plan", path.parent, lab.environment, code=1)
    assert "Error acquiring the state lock" in refusal and "headway" in refusal
    assert "No changes." in run_other_tool(getattr(lab, tool), "plan", path.parent, lab.environment)


@contextmanager
def tofu_at_its_prompt(lab, directory):
    (directory / "main.tf").write_text('resource "terraform_data" "a" {}')
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [lab.tofu, "apply", "-no-color"], cwd=directory, env=lab.environment, **pipes
    ) as tofu:
        assert any("Only 'yes'" in line for line in tofu.stdout)
        yield tofu


@LOCKERS
def test_we_cannot_run_while_tofu_does_but_can_wait_for_it(lab, path, locker):
    store = store_at(path, locker=locker)
    with tofu_at_its_prompt(lab, path.parent) as tofu:
        with (
            pytest.raises(HeadwayError, match="Error acquiring the state lock") as refusal,
            store.lock("plan"),
        ):
            pass
        assert "OperationTypeApply" in str(refusal.value) and "Who:" in str(refusal.value)
        tofu.stdin.write("yes\n")
        tofu.stdin.flush()
        with store.lock("plan", timeout=30):
            assert len(store.read().objects) == 1


def test_a_waiter_does_not_write_to_the_empty_file_that_was_removed(path):
    waiting = threading.Event()

    def apply():
        store = store_at(path)
        with store.lock("apply", 30, lambda _: waiting.set()):
            store.write(state_with(1))

    with ThreadPoolExecutor() as pool:
        with store_at(path).lock("plan"):
            waiter = pool.submit(apply)
            assert waiting.wait(30)
        waiter.result()
    assert len(store_at(path).read().objects) == 1


def test_the_lock_of_a_killed_run_is_free(path):
    script = (
        "import os, pathlib, sys; from headway.backends.local import LocalBackend\n"
        "with LocalBackend(pathlib.Path(sys.argv[1])).lock('apply', 0, print): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)
    assert ".terraform.tfstate.lock.info" in files(path.parent)
    with store_at(path).lock("plan"):
        assert json.loads((path.parent / ".terraform.tfstate.lock.info").read_text())["Operation"] == "plan"


class Killed(BaseException):
    pass


def die_at(step: int, patch) -> None:
    """End the process, in effect, at the `step`th call that changes or syncs a file."""
    steps = count()

    def mortal(call):
        def wrapped(*arguments):
            if next(steps) == step:
                raise Killed
            return call(*arguments)

        return wrapped

    pwrite = os.pwrite
    patch.setattr(os, "pwrite", mortal(lambda descriptor, data, at: pwrite(descriptor, data[:300], at)))
    patch.setattr(os, "ftruncate", mortal(os.ftruncate))
    patch.setattr(os, "fsync", mortal(os.fsync))


@pytest.mark.parametrize("sizes", [(5, 2), (2, 5)], ids=["shrinking", "growing"])
def test_a_crash_at_any_step_leaves_the_old_state_or_the_new(tmp_path, monkeypatch, sizes):
    outcomes = []
    for step in count():
        path = tmp_path / f"{step}.tfstate"
        store_at(path).write(state_with(sizes[0]))
        with monkeypatch.context() as patch:
            die_at(step, patch)
            try:
                store_at(path).write(state_with(sizes[1]))
                break
            except Killed:
                pass
        left = path.read_bytes()
        store = store_at(path)
        state = store.read()
        assert path.read_bytes() == left
        outcomes.append((left[:1], len(state.objects)))
        store.write(state)
        assert not list(tmp_path.glob(f"{step}.*.journal"))
        assert read_state(path.read_bytes(), "mended").objects.keys() == state.objects.keys()
    assert list(dict.fromkeys(outcomes)) == [(b"{", sizes[0]), (b"!", sizes[1]), (b"{", sizes[1])]


@pytest.mark.parametrize("tool", ["tofu", "terraform"])
def test_a_half_written_file_is_refused_by_the_other_tools(lab, path, tool):
    (path.parent / "main.tf").write_text('resource "terraform_data" "a" {}')
    path.write_bytes(b"!")
    assert "Plan:" not in run_other_tool(getattr(lab, tool), "plan", path.parent, lab.environment, code=1)


def test_a_half_written_file_without_its_next_is_refused(path):
    path.write_bytes(b"!" + write_state(state_with(1))[1:])
    with pytest.raises(HeadwayError, match=r"terraform\.tfstate\.next"):
        store_at(path).read()


def test_a_reader_that_falls_between_two_writes_takes_neither_for_cut_off(path, monkeypatch):
    first = write_state(state_with(1))
    second = write_state(state_with(2))
    readings = iter([b"!" + first[1:], b"", b"!" + second[1:], b"!" + second[1:], second])
    monkeypatch.setattr(type(path), "read_bytes", lambda _: next(readings))
    assert LocalBackend(path).read_state() == second


def test_a_reader_without_the_lock_sees_only_whole_states(path):
    writer = store_at(path)
    states = [state_with(30, "a" * 5000), state_with(30, "b" * 5000)]
    writer.write(states[0])

    def write_often():
        with writer.lock("apply"):
            for at in range(40):
                writer.write(states[at % 2])

    seen = []
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write_often)
        while not (seen and writing.done()):
            objects = store_at(path).read().objects
            seen.append((len(objects), len({stored.attributes for stored in objects.values()})))
        writing.result()
    assert set(seen) == {(30, 1)}


@pytest.mark.parametrize("written", [0, 50])
def test_a_reader_without_the_lock_waits_for_another_tool_to_fill_the_file(path, written, monkeypatch):
    data = write_state(state_with(1))
    path.with_name(".terraform.tfstate.lock.info").write_text("{}")
    path.write_bytes(data[:written])
    monkeypatch.setattr(
        local, "time", SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: path.write_bytes(data))
    )
    assert len(store_at(path).read().objects) == 1


def full_disk(*arguments):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_state_that_cannot_be_written_is_saved_elsewhere_until_it_can(path, monkeypatch):
    store = store_at(path)
    store.write(State(), continuing=True)
    with monkeypatch.context() as patch:
        patch.setattr(os, "pwrite", full_disk)
        for size in (1, 2):
            with pytest.raises(HeadwayError, match="No space left") as failure:
                store.write(state_with(size))
    [copy] = path.parent.glob("errored-*.tfstate")
    assert str(copy) in str(failure.value) and copy.stat().st_mode & 0o777 == 0o600
    assert len(store_at(copy).read().objects) == 2
    store.write(state_with(3))
    assert files(path.parent) == ["terraform.tfstate"]


def test_a_state_whose_folder_is_gone_goes_to_a_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (folder := tmp_path / "gone").mkdir()
    (store := store_at(path := folder / "terraform.tfstate")).write(State(), continuing=True)
    shutil.rmtree(folder)
    with pytest.raises(HeadwayError, match=r"Nothing is lost.*once that file is in this directory"):
        store.write(state_with(1))
    [copy] = tmp_path.iterdir()
    folder.mkdir()
    copy.rename(folder / copy.name)
    assert len(store_at(path).read().objects) == 1


def test_a_state_that_can_be_written_nowhere_is_not_shown(path, monkeypatch):
    (store := store_at(path)).write(State(), continuing=True)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(HeadwayError, match="No copy could be written") as failure:
        store.write(state_with(1, "hunter2"))
    assert "hunter2" not in str(failure.value)


def test_a_state_file_that_is_deleted_under_the_lock_is_noticed(path):
    store = store_at(path)
    with store.lock("apply"), pytest.raises(HeadwayError, match=r"(?s)was deleted.*Nothing is lost"):
        store.write(State(), continuing=True)
        path.unlink()
        store.write(state_with(1))


def test_a_plain_directory_uses_the_local_file(path):
    (path.parent / ".terraform").mkdir()
    (path.parent / ".terraform/environment").write_text("default")
    (path.parent / ".terraform/terraform.tfstate").write_text('{"version": 3, "backend": null}')
    open_store(path.parent, {}).write(state_with(1))
    assert len(store_at(path).read().objects) == 1


def test_the_journal_is_private_and_a_reader_leaves_its_torn_tail(path):
    store = store_at(path)
    journal = path.with_name("terraform.tfstate.journal")
    store.write(state_with(1), continuing=True)
    store.append([Result(state_with(2).objects)])
    journal.write_bytes(torn := journal.read_bytes() + b"0badc0de [{")
    assert journal.stat().st_mode & 0o777 == 0o600
    store = store_at(path)
    state = store.read()
    assert len(state.objects) == 2 and journal.read_bytes() == torn

    store.write(state, continuing=True)
    store.append([Result(state_with(3).objects)])
    assert len(store_at(path).read().objects) == 3 and b"0badc0de" not in journal.read_bytes()


def test_nothing_is_appended_after_a_failed_sync(path, monkeypatch):
    store = store_at(path)
    store.write(state_with(1), continuing=True)
    with monkeypatch.context() as patch, pytest.raises(HeadwayError, match="No space left"):
        patch.setattr(os, "fsync", full_disk)
        store.append([Result(state_with(2).objects)])
    with pytest.raises(HeadwayError, match="An earlier write"):
        store.append([Result(state_with(3).objects)])
    store.write(state_with(3))
    assert len(store_at(path).read().objects) == 3 and files(path.parent) == [path.name]


def test_the_doubts_that_go_with_a_snapshot_outlive_a_crash_at_any_step(tmp_path, monkeypatch):
    def doubting(size, token):
        state = state_with(size)
        state.doubts[token] = Doubt(parse_address("terraform_data.b"), "create", token)
        return state

    outcomes = set()
    for step in count():
        path = tmp_path / f"{step}.tfstate"
        store_at(path).write(doubting(1, "old"))
        with monkeypatch.context() as patch, suppress(Killed):
            die_at(step, patch)
            store_at(path).write(doubting(2, "new"))
            break
        state = store_at(path).read()
        outcomes.add((len(state.objects), *state.doubts))
    assert outcomes == {(1, "old"), (2, "new")}


def test_a_snapshot_that_failed_half_way_is_mended_though_nothing_has_changed_since_the_last(
    path, monkeypatch
):
    store = store_at(path)
    store.write(state_with(1), continuing=True)
    with monkeypatch.context() as patch, pytest.raises(HeadwayError, match="No space left"):
        patch.setattr(os, "ftruncate", full_disk)
        store.write(state_with(2), continuing=True)
    store.write(state_with(1))
    assert len(read_state(path.read_bytes(), "mended").objects) == 1


def test_a_reader_without_the_lock_misses_no_result_while_snapshots_are_written(path):
    writer = store_at(path)
    done = [1]
    writer.write(state_with(1))

    def apply():
        with writer.lock("apply"):
            for size in range(2, 30):
                writer.write(state_with(size - 1), continuing=True)
                writer.append([Result(state_with(size).objects)])
                done[0] = size

    with ThreadPoolExecutor() as pool:
        applying = pool.submit(apply)
        while not applying.done():
            assert done[0] <= len(store_at(path).read().objects)
        applying.result()
