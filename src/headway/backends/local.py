"""The state as a file beside the configuration."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from headway.backends.file_lock import BEST_LOCKER, Locker, locked, new_uuid, note_path
from headway.backends.in_place import UNFINISHED, next_path, overwrite, read_all
from headway.backends.interface import StateNotSaved
from headway.diagnostics import HeadwayError, error
from headway.state.compare import same_content
from headway.state.disk import PRIVATE, replace_file
from headway.state.file import read_state, write_state
from headway.state.model import State

_PATIENCE_SECONDS = 1.0
"""How long a reader without the lock gives a writer to finish."""


class _Snapshot(Struct, frozen=True):
    data: bytes
    state: State
    interrupted: bool = False
    """Whether it is in NAME.next alone, because the file itself was not written to the end."""


class LocalStore:
    def __init__(self, path: Path, *, locker: Locker = BEST_LOCKER) -> None:
        self.path = path
        self._locker = locker
        self._descriptor: int | None = None
        """While we hold the lock, all access goes through this: closing another may drop the lock."""
        self._last = _Snapshot(b"", State())
        self._backed_up = False
        self._rescued: Path | None = None
        self._turn = threading.Lock()

    @contextmanager
    def lock(self, operation: str, timeout: float = 0) -> Iterator[None]:
        with locked(self.path, operation, timeout, self._locker) as descriptor:
            self._descriptor, self._backed_up = descriptor, False
            try:
                yield
            finally:
                # A worker thread may still be writing.
                with self._turn:
                    self._descriptor = None

    def read(self) -> State:
        with self._turn:
            try:
                return self._stored().state.copy()
            except OSError as fault:
                raise error("Cannot read the state", f"{self.path}: {fault.strerror}.") from None

    def write(self, state: State) -> None:
        with self._turn:
            new = state.copy()
            try:
                self._store(new)
            except OSError as fault:
                raise self._rescue(new, f"{self.path} could not be written: {fault.strerror}.") from None
            except HeadwayError as fault:
                raise self._rescue(new, fault.diagnostics[0].detail) from None
            self._drop_rescued()
            state.lineage, state.serial = new.lineage, new.serial

    def _store(self, new: State) -> None:
        old = self._stored()
        new.lineage = new.lineage or old.state.lineage or new_uuid()
        if new.lineage == old.state.lineage and same_content(new, old.state):
            new.serial = old.state.serial
            if old.interrupted:
                self._overwrite(old.data)
            return
        new.serial = max(new.serial, old.state.serial) + 1
        data = write_state(new)
        if old.data and not self._backed_up:
            replace_file(self.path.with_name(f"{self.path.name}.backup"), old.data, PRIVATE)
        self._backed_up = True
        self._overwrite(data)
        self._last = _Snapshot(data, new)

    def _overwrite(self, data: bytes) -> None:
        if self._descriptor is not None:
            if not os.fstat(self._descriptor).st_nlink:
                raise error("Cannot write the state", f"{self.path} was deleted or replaced during this run.")
            overwrite(self._descriptor, self.path, data)
            return
        descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, PRIVATE)
        try:
            overwrite(descriptor, self.path, data)
        finally:
            os.close(descriptor)

    def _stored(self) -> _Snapshot:
        if self._descriptor is not None:
            return self._snapshot(read_all(self._descriptor))
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            data = self._bytes_now()
            # A peer empties the file before it writes, so while one runs, a bad or empty file may yet fill.
            may_fill = time.monotonic() < deadline and note_path(self.path).exists()
            try:
                if data.startswith(UNFINISHED) or (data == self._bytes_now() and (data or not may_fill)):
                    return self._snapshot(data)
            except HeadwayError:
                if not may_fill and data == self._bytes_now():
                    raise
            time.sleep(0.01)

    def _bytes_now(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""

    def _snapshot(self, data: bytes) -> _Snapshot:
        path, interrupted = self.path, data.startswith(UNFINISHED)
        if interrupted:
            path = next_path(path)
            with suppress(FileNotFoundError):
                data = path.read_bytes()
            if not data or data.startswith(UNFINISHED):
                detail = f"A write to {self.path} was cut off, and {path.name}, which had all of it, is gone."
                raise error("Cannot read the state", f"{detail} Restore the state from a backup.")
        if data == self._last.data:
            return _Snapshot(data, self._last.state, interrupted)
        # This is not what we wrote, so it deserves a backup before we write over it.
        self._last, self._backed_up = _Snapshot(data, read_state(data, str(path)), interrupted), False
        return self._last

    def _rescue(self, state: State, cause: str) -> HeadwayError:
        """Save the state wherever it can be saved, and say how to go on from there."""
        state.lineage = state.lineage or self._last.state.lineage or new_uuid()
        state.serial = max(state.serial, self._last.state.serial + 1)
        data = write_state(state)
        for folder in _refuges(self.path):
            with suppress(OSError):
                copy = folder / f"errored-{os.urandom(4).hex()}.tfstate"
                replace_file(copy, data, PRIVATE)
                self._drop_rescued()
                self._rescued = copy
                advice = (
                    f"Remove the cause, and copy that file to {self.path} before you plan or apply again."
                )
                detail = f"{cause}\n\nNothing is lost: the new state is in {copy}. {advice}"
                return error("Failed to save the state", detail)
        return StateNotSaved(f"{cause} Nor could a copy be written beside it, or as a temporary file.", data)

    def _drop_rescued(self) -> None:
        """Once a later state is safe, restoring an earlier one would lose objects."""
        if self._rescued:
            with suppress(OSError):
                self._rescued.unlink()
            self._rescued = None


def _refuges(path: Path) -> Iterator[Path]:
    import tempfile

    yield path.parent
    with suppress(OSError):
        yield Path(tempfile.gettempdir())
