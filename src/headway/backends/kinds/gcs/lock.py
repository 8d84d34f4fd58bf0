"""The lock file. Terraform and OpenTofu know it by its generation, not by the ID in it."""

from contextlib import suppress

from msgspec.structs import replace

from headway.backends.backend import LockInfo, read_lock_info
from headway.backends.kinds.gcs.bucket import GcsObject
from headway.backends.objects.lock_file import LockFile
from headway.backends.objects.stored import MISSING, Changed


class GcsLockFile(LockFile):
    """It shows the generation as its ID, and answers to either."""

    _file: GcsObject
    _found = MISSING

    def holder(self) -> LockInfo | None:
        found = self._found = self._file.fetch()
        return replace(read_lock_info(found.data), id=found.tag) if found.exists else None

    def is_held_as(self, holder: LockInfo, lock_id: str) -> bool:
        found = self._found
        return lock_id == holder.id or (found.tag == holder.id and lock_id == read_lock_info(found.data).id)

    def free(self, lock_id: str) -> None:
        found = self._file.fetch()
        if found.exists and lock_id in (found.tag, read_lock_info(found.data).id):
            with suppress(Changed):
                self._file.delete(found)
