"""The plugin cache: unpacked providers that many working directories link to, the peers' among them."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from headway.diagnostics import error

_POLL_SECONDS = 0.05


@contextmanager
def reserved(package: Path, stopped: Event) -> Iterator[None]:
    """Keep other runs from writing one package of the cache. OpenTofu locks the same file in the same way."""
    package.parent.mkdir(parents=True, exist_ok=True)
    with package.with_name(f"{package.name}.lock").open("a") as file:
        # A blocking call would report a deadlock where two runs' threads each hold what the other's wait for.
        while not _try_lock(file.fileno()):
            if stopped.is_set():
                raise error("Interrupted", f"Another run was writing {package}.")
            time.sleep(_POLL_SECONDS)
        yield


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
