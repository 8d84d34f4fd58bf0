"""A working directory for the commands that say where its state is: with `-state`, or with variables."""

from pathlib import Path

from headway.backends import Store
from headway.backends.local import LocalBackend
from headway.events import Listener
from headway.project.backend import early_values
from headway.project.directory import Variables, WorkingDirectory


class DirectoryWithState(WorkingDirectory):
    def __init__(
        self,
        path: str | Path,
        file: str | Path | None = None,
        variables: Variables = (),
        *,
        listener: Listener | None = None,
        lock: bool = True,
        lock_timeout: float = 0,
    ) -> None:
        """`file` is the state, whatever the backend. Without it, `variables` serve the backend block."""
        super().__init__(path, listener=listener, lock=lock, lock_timeout=lock_timeout)
        self._early = early_values(self, variables)
        self._store = Store(LocalBackend(self.path / file), self.path) if file else None

    def open_store(self) -> Store:
        return self._store or super().open_store()
