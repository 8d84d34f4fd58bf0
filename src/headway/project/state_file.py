"""A working directory whose state is one named file, whatever its backend: the `-state` option."""

from pathlib import Path

from headway.backends import Store
from headway.backends.local import LocalBackend
from headway.events import Listener
from headway.project.directory import WorkingDirectory


class StateFileDirectory(WorkingDirectory):
    def __init__(
        self,
        path: str | Path,
        file: str | Path,
        *,
        listener: Listener | None = None,
        lock: bool = True,
        lock_timeout: float = 0,
    ) -> None:
        super().__init__(path, listener=listener, lock=lock, lock_timeout=lock_timeout)
        self._file = Store(LocalBackend(self.path / file), self.path)

    def open_store(self) -> Store:
        return self._file
