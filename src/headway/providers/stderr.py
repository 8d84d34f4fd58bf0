"""Reading a provider's stderr, which holds secrets in clear, and blocks the provider unless it is read."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import IO

from headway.providers.logs import ProviderLog

Listener = Callable[[Sequence[bytes]], None]

_KEPT_BYTES = 1 << 20
_MAX_LINE = 8 << 20


class StderrReader:
    """A thread that hands whole lines to the listener and the log, and closes the log at the end."""

    def __init__(self, pipe: IO[bytes], listener: Listener | None, log: ProviderLog | None) -> None:
        self._listeners = [each for each in (listener, log and log.hear) if each]
        self._log = log
        self._tail: deque[bytes] = deque()
        self._partial = bytearray()
        self._thread = threading.Thread(target=self._drain, args=[pipe], daemon=True)
        self._thread.start()

    def tail(self) -> str:
        """The end of it, where a panic would be."""
        return b"".join(self._tail.copy()).decode(errors="replace")

    def finish(self) -> None:
        """Wait for the last words of a process that has ended. What it started may still hold the pipe."""
        self._thread.join(1)

    def _drain(self, pipe: IO[bytes]) -> None:
        kept = 0
        with pipe:
            while chunk := pipe.read(65536):
                self._tail.append(chunk)
                kept += len(chunk)
                while kept > _KEPT_BYTES:
                    kept -= len(self._tail.popleft())
                if self._listeners:
                    self._split(chunk)
        self._split(b"\n")
        if self._log:
            self._log.close()

    def _split(self, chunk: bytes) -> None:
        first, *rest = chunk.split(b"\n")
        self._partial += first[: _MAX_LINE - len(self._partial)]
        if rest:
            lines = [bytes(self._partial), *rest[:-1]]
            self._partial = bytearray(rest[-1])
            for listener in self._listeners:
                listener(lines)
