"""A lock that is an object beside the state, and is held for as long as that exists."""

from headway.backends.backend import LockInfo, read_lock_info
from headway.backends.objects.backend import Lock
from headway.backends.objects.stored import Changed, StoredObject


class LockFile(Lock):
    def __init__(self, file: StoredObject) -> None:
        self._file = file

    def take(self, info: LockInfo) -> bool:
        try:
            self._file.create(info.encode())
        except Changed:
            return False
        return True

    def holder(self) -> LockInfo | None:
        found = self._file.fetch()
        return read_lock_info(found.data) if found.exists else None

    def free(self, lock_id: str) -> None:
        if (holder := self.holder()) and holder.id == lock_id:
            self._file.delete()
