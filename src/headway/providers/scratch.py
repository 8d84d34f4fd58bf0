"""The directory for a provider's socket. Importing `tempfile` and `shutil` would add 2% to a small plan."""

import os
from collections.abc import Mapping
from contextlib import suppress

_LONGEST_PARENT = 64
"""A socket's path may have 103 bytes on macOS. This leaves room for our directory and the socket's name."""


def make_scratch(environment: Mapping[str, str]) -> str:
    """A new directory that only this user can enter, since credentials pass through the socket in it."""
    parent = os.path.abspath(environment.get("TMPDIR") or "/tmp")
    usable = len(os.fsencode(parent)) <= _LONGEST_PARENT and os.access(parent, os.W_OK)
    path = os.path.join(parent if usable else "/tmp", f"headway-{os.urandom(4).hex()}")
    os.mkdir(path, 0o700)
    return path


def remove_scratch(path: str) -> None:
    for folder, _, files in os.walk(path, topdown=False):
        for name in files:
            with suppress(OSError):
                os.unlink(os.path.join(folder, name))
        with suppress(OSError):
            os.rmdir(folder)
