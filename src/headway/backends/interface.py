"""What the engine asks of any place that keeps a state. Whatever fails raises `HeadwayError`."""

from contextlib import AbstractContextManager
from typing import Protocol

from headway.diagnostics import Diagnostic, HeadwayError, Severity
from headway.state.model import State


class StateStore(Protocol):
    def lock(self, operation: str, timeout: float = 0) -> AbstractContextManager[None]:
        """Keep every other run out, the peers' too, waiting up to `timeout` seconds for one to end."""

    def read(self) -> State:
        """The stored state, or an empty one. It is the caller's to change."""

    def write(self, state: State) -> None:
        """Store the state if it really differs, and set its lineage and serial to the stored ones.

        Works without the lock, and from any thread.
        """


class StateNotSaved(HeadwayError):
    """The state could be written nowhere at all. `data` is its file, secrets and all: the only copy."""

    def __init__(self, detail: str, data: bytes) -> None:
        super().__init__([Diagnostic(Severity.ERROR, "Failed to save the state", detail)])
        self.data = data
