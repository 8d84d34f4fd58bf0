"""What a place must offer in order to keep one workspace's state. It deals in bytes alone.

Every call blocks, may come from any thread (one at a time), and raises `HeadwayError`.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol


class Backend(Protocol):
    name: str
    """Where the state is, for messages."""

    def lock(
        self, operation: str, timeout: float, waiting: Callable[[str], None]
    ) -> AbstractContextManager[None]:
        """Keep every other run out, the peers' too. While it waits, `waiting` is told who holds the lock.

        Once the lock is lost to a successor, every write fails.
        """

    def force_unlock(self, lock_id: str) -> None: ...

    def read_state(self) -> bytes:
        """Empty if there is none."""

    def write_state(self, data: bytes) -> None:
        """All or nothing, and durable when it returns."""

    def read_journal(self) -> bytes:
        """Empty if there is none. One that exists but cannot be read is an error."""

    def replace_journal(self, data: bytes) -> str | None:
        """All or nothing, and durable; empty data removes it. This comes before any `append_journal`.

        Where the journal has to stay on this machine instead, says why, in a sentence for a warning.
        """

    def append_journal(self, frame: bytes) -> None:
        """Durable when it returns."""
