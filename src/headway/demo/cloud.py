"""A pretend cloud of disks, kept in a folder.

Each change that succeeds adds a line to `calls.log`, and a call fails while its line is in `fail`. Asking
whether a disk is ready changes nothing and is not logged, but fails for the line `ready NAME`.
"""

import hashlib
import json
import os
import re
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import TypedDict

from headway import sdk


class Record(TypedDict):
    name: str
    size: int
    tags: dict[str, str]
    seconds: float
    created: float
    updated_at: str


class Cloud:
    def __init__(self, folder: str) -> None:
        self._folder = Path(folder).absolute()

    def create(self, name: str, seconds: float, token: str) -> str:
        """The id comes from the token, so a token that was seen before finds its disk."""
        id = f"disk-{hashlib.sha256(token.encode()).hexdigest()[:12]}"
        if not self._file(id).exists():
            disk = Record(name=name, size=10, tags={}, seconds=seconds, created=time.time(), updated_at="")
            self._store(id, disk, f"create {name}")
        return id

    def get(self, id: str) -> Record:
        try:
            disk: Record = json.loads(self._file(id).read_bytes())
        except FileNotFoundError:
            raise sdk.NotFound(f"There is no disk {id}.") from None
        return disk

    def progress(self, id: str) -> float:
        """How much of the disk is formatted, from 0 to 100."""
        disk = self.get(id)
        self._admit(f"ready {disk['name']}")
        age = max(time.time() - disk["created"], 0)
        return 100 if age >= disk["seconds"] else 100 * age / disk["seconds"]

    def resize(self, id: str, size: int) -> None:
        disk = self.get(id)
        disk["size"] = size
        self._store(id, disk, f"resize {disk['name']} {size}")

    def tag(self, id: str, key: str, value: str | None) -> None:
        disk = self.get(id)
        if value is None:
            disk["tags"].pop(key, None)
        else:
            disk["tags"][key] = value
        self._store(id, disk, f"tag {disk['name']} {key}")

    def delete(self, id: str) -> None:
        call = f"delete {self.get(id)['name']}"
        self._admit(call)
        self._file(id).unlink()
        self._log(call)

    def _file(self, id: str) -> Path:
        if not re.fullmatch(r"disk-\w+", id):
            raise sdk.NotFound("The id of a disk is disk-, followed by letters and digits.")
        return self._folder / "disks" / f"{id}.json"

    def _store(self, id: str, disk: Record, call: str) -> None:
        self._admit(call)
        disk["updated_at"] = datetime.now(UTC).isoformat(timespec="milliseconds")
        file = self._file(id)
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(disk))
        draft.replace(file)
        self._log(call)

    def _admit(self, call: str) -> None:
        failing = self._folder / "fail"
        if failing.exists() and call in failing.read_text("utf-8-sig").splitlines():
            raise sdk.Error("The cloud refused a call", f'"{call}" fails while that line is in {failing}.')

    def _log(self, call: str) -> None:
        with (self._folder / "calls.log").open("a", encoding="utf-8") as log:
            log.write(call + "\n")
