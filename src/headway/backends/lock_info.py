"""The note that goes with a lock on a remote state, in the form that the peers read and write."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress

import msgspec
from msgspec import Struct

from headway.backends.file_lock import new_uuid
from headway.version import VERSION

_LONGEST = 600


class LockInfo(Struct, frozen=True, rename=lambda name: "ID" if name == "id" else name.title()):
    id: str = ""
    operation: str = ""
    info: str = ""
    who: str = ""
    version: str = ""
    created: str = ""
    path: str = ""

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    @property
    def holder(self) -> str:
        """For a status line."""
        since = self.created and f"since {self.created}"
        about = ", ".join(filter(None, (self.operation, since)))
        return one_line(f"{self.who or 'another run'}{about and f' ({about})'}")

    @property
    def table(self) -> str:
        """For a message. Scripts look for the line with the ID."""
        fields: Mapping[str, str] = msgspec.to_builtins(self)
        lines = [f"  {name + ':':<11}{one_line(text)}" for name, text in fields.items() if text]
        return "\n".join(["Lock Info:", *lines]) if lines else ""


def new_lock_info(operation: str, path: str) -> LockInfo:
    from getpass import getuser

    user = str(os.getuid())
    with suppress(KeyError, OSError):
        user = getuser()
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    return LockInfo(
        new_uuid(), operation, "", f"{user}@{os.uname().nodename}", f"headway {VERSION}", now, path
    )


def read_lock_info(data: bytes | str) -> LockInfo:
    """A note that cannot be read is a blank one: the lock is held all the same."""
    try:
        return msgspec.json.decode(data, type=LockInfo)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return LockInfo()


def one_line(text: str) -> str:
    """Text from elsewhere, made safe for a terminal."""
    return "".join(filter(str.isprintable, " ".join(text.split())))[:_LONGEST]
