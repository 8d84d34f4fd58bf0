"""Waiting for the processes that we have killed. A large one takes a tenth of a second to free its memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from subprocess import Popen

_dying: ContextVar[list[Popen[bytes]]] = ContextVar("dying")


def reap(killed: Popen[bytes]) -> None:
    if (dying := _dying.get(None)) is None:
        killed.wait()
    else:
        dying.append(killed)


@contextmanager
def reaping_at_the_end() -> Iterator[None]:
    """Go on while they die. This suits only work that starts no process in the place of a killed one."""
    if _dying.get(None) is not None:
        yield  # The outer one waits.
        return
    dying: list[Popen[bytes]] = []
    token = _dying.set(dying)
    try:
        yield
    finally:
        _dying.reset(token)
        for process in dying:
            process.wait()
