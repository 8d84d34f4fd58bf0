"""A state in any backend: its snapshots, and the journal between them.

Theory of operation
-------------------

The state is the last *snapshot*, which is the file that every tool reads, plus the *journal*, which lists
what an apply has done since. Reading replays the journal and never writes. Writing takes three steps, and a
crash between any two leaves a journal that names the stored snapshot:

1. The journal announces the new snapshot's digest.
2. The snapshot is written.
3. The journal starts afresh, with only the doubts. If there are none and no apply is running, it is removed.

An apply opens with `write(continuing=True)`, which must succeed before anything is begun. It then calls
`append` for each batch of results, now and then `write(continuing=True)` again, and at last `write`.

The journal forgets what a snapshot holds, so it cannot make up for a snapshot that someone has swapped for
another. Whenever the backend fails an apply, the whole state therefore goes to a *rescue file* in the working
directory. Reading takes that into account just as it does the journal, and the next write retires it.

All bytes are made and read by the codec, which encrypts them if that is configured.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from msgspec.structs import replace

from headway.backends.backend import Backend, Fenced, LockInfo, cause_of
from headway.backends.local import LocalBackend
from headway.backends.patience import USUAL_SECONDS, Patience
from headway.backends.rescue_files import RescueFiles
from headway.diagnostics import HeadwayError, error
from headway.state.codec import CLEAR, Codec
from headway.state.compare import same_content
from headway.state.journal import Header, Journal, Record, Result, Snapshot
from headway.state.model import State
from headway.state.progress import Progress
from headway.state.replay import Replayed, attributes_digest, digest_of, replay
from headway.state.rescue import Rescue
from headway.system.descriptors import reserve_standard_descriptors

T = TypeVar("T")

_MOST_READS = 100
_NOTHING_BEGUN = "No operation was begun. Remove the cause, and make a new plan."
_NOTHING_TOUCHED = (
    "No real object was touched. Remove the cause, and run `headway recover`, which mends a write that was "
    "cut off. Then run this command again, unless it has taken effect."
)
_JOURNAL_BEHIND = "Nothing is lost: the state itself is saved. Remove the cause, and run `headway recover`."
_NO_RESCUE = (
    "No copy could be written either. Remove the cause, and run `headway recover`, which stores what the "
    "journal has and names each object that is in doubt."
)


class _Apply:
    """What a rescue file needs to know of the apply that is running."""

    def __init__(self, opening: State, digests: list[str]) -> None:
        self.opening = opening
        self.digests = digests
        """The digest of every snapshot that the apply has read or announced."""
        self.tokens = list(opening.doubts)
        """The token of every call that the apply's journal has held."""


class Store:
    """Every method blocks, may be called from any thread, and raises `HeadwayError`."""

    def __init__(
        self,
        backend: Backend,
        directory: Path,
        *,
        workspace: str = "default",
        location: str = "local",
        codec: Codec = CLEAR,
        patience: float = USUAL_SECONDS,
        snapshot_interval: float = 0,
    ) -> None:
        """`directory` takes rescue files. `location` holds no secret. An outage gets `patience` seconds."""
        reserve_standard_descriptors()
        self.backend = backend
        self.workspace = workspace
        self.location = location
        self.codec = codec
        self.patience = Patience(backend.name, patience)
        self.snapshot_interval = snapshot_interval
        """The least time that the user wants between an apply's snapshots."""
        self.remark: str | None = None
        """Why the journal stays on this machine, if it does."""
        self.rescued: Sequence[Path] = ()
        """The rescue files of earlier runs that the last reading found."""
        self.lock_info: LockInfo | None = None
        """The note on the lock, while this store holds it."""
        self._directory = directory
        self._rescue_files = RescueFiles(directory, backend.name, codec)
        self._mutex = threading.RLock()
        self._locked = False
        self._backed_up = False
        self._data = b""
        """The snapshot's bytes, as stored."""
        self._snapshot = State()
        self._by_fallback = False
        """True if the snapshot is not yet encrypted as the configuration asks."""
        self._maybe_half_written = False
        """True if a write of the snapshot may have been cut off, which only writing it again makes good."""
        self._journal: Journal | None = None
        """The journal as it was last read or replaced, or `None` before that."""
        self._journal_failed = False
        self._apply: _Apply | None = None

    @contextmanager
    def lock(
        self, operation: str, timeout: float = 0, waiting: Callable[[str], None] = lambda _: None
    ) -> Iterator[None]:
        """Keep every other run out, of any tool, waiting up to `timeout` seconds for one to end."""
        with self.backend.lock(operation, timeout, waiting) as self.lock_info:
            self._locked = True
            self._backed_up = False
            self._journal = None
            try:
                yield
            finally:
                with self._mutex:  # A worker thread may still be writing.
                    self._locked = False
                    self.lock_info = None
                    self._journal = None

    # Reading

    def read(self) -> State:
        """The state: the snapshot plus the journal and any rescue file. It is the caller's to change."""
        replayed = self.inspect()
        if count := len(replayed.strays):
            source = self.rescued[-1].name if self.rescued else "The journal"
            raise error(
                "The journal does not match the state",
                f"An apply did not store all its results, and something else has written {self.backend.name} "
                f"since. {source} has {count} result{'s' * (count > 1)} that the state lacks. "
                "Run `headway recover`.",
            )
        return replayed.state

    def read_snapshot(self) -> State:
        """The last snapshot, without the journal. This is what other tools see."""
        with self._mutex:
            data = self._fetch(self.backend.read_state)
            if data != self._data:
                self._snapshot, self._by_fallback = self.codec.decode_stored(data, self.backend.name)
                self._data = data
            return self._snapshot.copy()

    def inspect(self) -> Replayed:
        """Like `read`, but results that cannot be replayed are returned, and are no error."""
        with self._mutex:
            snapshot, data = self._read_both()
            self._journal = self.codec.decode_journal(data, self.backend.name)
            self._apply = None
            header = Header(snapshot.lineage, snapshot.serial)
            self._maybe_half_written = any(
                not isinstance(each, Result) and each != header for each in self._journal.records
            )
            replayed = replay(snapshot, digest_of(self._data), self._journal)
            rescues = self._rescue_files.read()
            self.rescued = [path for path, _ in rescues]
            for _, rescue in rescues:
                replayed = rescue.beside(replayed)
            return replayed

    def _read_both(self) -> tuple[State, bytes]:
        """A snapshot and the journal that goes with it, even while another run writes them."""
        for _ in range(_MOST_READS):
            before = self._fetch(self.backend.read_journal)
            snapshot = self.read_snapshot()
            if self._locked:
                return snapshot, before
            # A writer starts a new journal after each snapshot, and until then only appends.
            after = self.backend.read_journal()
            if before.partition(b"\n")[0] == after.partition(b"\n")[0]:
                return snapshot, after
        raise error("Cannot read the state", f"{self.backend.name} changes faster than it can be read.")

    def _fetch(self, read: Callable[[], bytes]) -> bytes:
        """A run that has the lock waits out an outage. Any other has nothing to lose, and fails at once."""
        return self._insist(read, len(self._data)) if self._locked or self._apply else read()

    def _insist(self, step: Callable[[], T], size: int) -> T:
        return step() if self.backend.is_local else self.patience.insist(step, size)

    # Writing

    def write(
        self, state: State, *, continuing: bool = False, bump: bool = False, keeps_plan: bool = False
    ) -> None:
        """Store a snapshot, and fold the journal into it. Sets the state's lineage and serial.

        The serial goes up only on a real change, or with `bump`. If `continuing`, `append` may follow.
        Unless it `keeps_plan`, the plan that was being applied to the state cannot be continued afterwards.
        """
        with self._mutex:
            if self._journal is None:
                self.inspect()
            earlier = digest_of(self._data) if self._apply is None else ""
            new = state.copy()
            new.lineage = new.lineage or self._snapshot.lineage or str(uuid4())
            new.progress = None
            if keeps_plan and state.progress:
                new.progress = replace(state.progress, needs_journal=continuing or bool(state.doubts))
            try:
                self._store_snapshot(new, bump, continuing)
            except HeadwayError as failure:
                raise _not_saved("state", failure, self._advice(new, continuing)) from None
            state.lineage = new.lineage
            state.serial = new.serial
            if continuing:
                self._apply = self._apply or _Apply(new, [earlier, digest_of(self._data)])
            try:
                self._rescue_files.retire_earlier()
                self._restart_journal(new, continuing)
            except HeadwayError as failure:
                # A journal that has missed the snapshot's announcement would contradict it.
                rescued = not continuing and self.rescue(new)
                advice = self._way_on(rescued) if rescued else _JOURNAL_BEHIND
                raise _not_saved("journal", failure, advice) from None
            if not continuing:
                self._apply = None
                self._rescue_files.remove_own()

    def append(self, records: Sequence[Record]) -> None:
        """Make records durable, all or none of them."""
        with self._mutex:
            if self._journal_failed:
                raise error("Cannot write the journal", "An earlier write to it failed.")
            frame = self.codec.encode_frame(map(self._prepared, records))
            # After a failed sync, nobody knows what the file holds, so nothing more may follow it.
            self._journal_failed = True
            self._insist(lambda: self.backend.append_journal(frame), len(frame))
            self._journal_failed = False

    def clear(self) -> None:
        """Leave an empty state behind, once it has been copied elsewhere. A local one gets a backup."""
        with self._mutex:
            self.inspect()
            self._back_up()
            self.backend.write_state(b"")
            self.backend.replace_journal(b"")
            self._rescue_files.retire_earlier()

    def _prepared(self, record: Record) -> Record:
        """Add to a result the digests of the objects that it replaces, which `recover -adopt` needs."""
        if not isinstance(record, Result):
            return record
        if self._apply and record.doubts:
            self._apply.tokens += [doubt.token for doubt in record.doubts]
        before = {}
        for address in (*record.objects, *record.removed):
            if stored := self._snapshot.objects.get(address):
                before[address] = attributes_digest(stored)
        return replace(record, before=before) if before else record

    def _store_snapshot(self, new: State, bump: bool, continuing: bool) -> None:
        old = self._snapshot
        forced = bump or self._by_fallback or _outdates(new.progress, old.progress)
        if forced or new.lineage != old.lineage or not same_content(new, old):
            new.serial = max(new.serial, old.serial) + 1
            self._back_up()
            self._write_snapshot(new, self.codec.encode(new))
            return
        new.serial = old.serial
        if self._maybe_half_written:
            self._write_snapshot(new, self._data)
        elif self._apply and not continuing:
            self._check_still_stored()

    def _check_still_stored(self) -> None:
        """Raise if someone has swapped the state. A write would notice, but this apply needs none."""
        data = self._fetch(self.backend.read_state)
        if data != self._data and not same_content(
            self.codec.decode(data, self.backend.name), self._snapshot
        ):
            raise Fenced(self.backend.name, "something else has written it during this run")

    def _back_up(self) -> None:
        """Before a run first changes a local state, what it held goes to NAME.backup."""
        if self._data and not self._backed_up and isinstance(self.backend, LocalBackend):
            self.backend.write_backup(self.codec.encode(self._snapshot) if self._by_fallback else self._data)
        self._backed_up = True

    def _write_snapshot(self, new: State, data: bytes) -> None:
        announcement = Snapshot(digest_of(data), list(new.doubts.values()))
        if self._apply:
            self._apply.digests.append(announcement.digest)
            with suppress(HeadwayError):  # With the journal gone, the snapshot matters all the more.
                self.append([announcement])
        else:
            before = self._journal.data if self._journal else b""
            header = [] if before else [Header(self._snapshot.lineage, self._snapshot.serial)]
            self._replace_journal(before + self.codec.encode_frame([*header, announcement]))
        self._maybe_half_written = True
        self._insist(lambda: self.backend.write_state(data), len(data))
        self._maybe_half_written = False
        self._by_fallback = False
        self._data = data
        self._snapshot = State(
            new.lineage,
            new.serial,
            new.objects,
            new.outputs,
            new.extra,
            progress=new.progress,
            done_actions=new.done_actions,
            detached_actions=new.detached_actions,
        )

    def _restart_journal(self, snapshot: State, continuing: bool) -> None:
        if continuing or snapshot.doubts:
            records: list[Record] = [Header(snapshot.lineage, snapshot.serial)]
            records.append(Result(doubts=list(snapshot.doubts.values())))
            self._replace_journal(self.codec.encode_frame(records))
        elif self._journal and self._journal.data:
            self._replace_journal(b"")

    def _replace_journal(self, data: bytes) -> None:
        self._journal_failed = True
        self.remark = self._insist(lambda: self.backend.replace_journal(data), len(data)) or self.remark
        self._journal = Journal((), data)
        self._journal_failed = False

    # Rescuing

    def rescue(self, state: State) -> Path | None:
        """Write the running apply's whole state to its rescue file, even while another thread is stuck."""
        if (apply := self._apply) is None:
            return None
        unsaved = state.copy()
        unsaved.lineage = apply.opening.lineage
        unsaved.serial = max(state.serial, self._snapshot.serial + 1)
        return self._rescue_files.write(Rescue.of(unsaved, apply.opening, apply.digests[:], apply.tokens[:]))

    @property
    def applying(self) -> bool:
        """True from an apply's first snapshot until its last."""
        return self._apply is not None

    def drop_rescue(self) -> None:
        """Remove the rescue file, now that the backend has all that it holds."""
        self._rescue_files.remove_own()

    def _advice(self, unsaved: State, continuing: bool) -> str:
        if self._apply is None:
            return _NOTHING_BEGUN if continuing else _NOTHING_TOUCHED
        if continuing:
            return ""  # The apply has newer results by now, and rescues those.
        return self.rescue_for_good(unsaved)

    def rescue_for_good(self, state: State) -> str:
        """Rescue the state of an apply that ends without storing it, and return what to tell the user."""
        return self._way_on(path) if (path := self.rescue(state)) else _NO_RESCUE

    def _way_on(self, path: Path) -> str:
        where = (
            "in this directory" if path.parent == self._directory else "once that file is in this directory"
        )
        return (
            f"Nothing is lost: the whole state is in {path}. Remove the cause, and run `headway recover` "
            f"{where}, before any other tool uses the state. To do so elsewhere, take the file along."
        )


def _outdates(new: Progress | None, stored: Progress | None) -> bool:
    """Whether the stored progress would be wrong after a write that changes nothing else."""
    if stored is None or new == stored:
        return False
    return stored.needs_journal or (new is not None and new.plan == stored.plan)


def _not_saved(what: str, failure: HeadwayError, advice: str) -> HeadwayError:
    return error(f"Failed to save the {what}", f"{cause_of(failure)}\n\n{advice}".strip())
