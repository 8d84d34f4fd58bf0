"""The workspaces of a key. Each has the objects KEY, KEY.tflock, KEY.journal, KEY.run and KEY.history."""

import time
from collections.abc import Sequence
from posixpath import join, normpath

from headway.addresses import quote
from headway.backends.backend import one_line
from headway.backends.kind import DEFAULT_WORKSPACE, Machine, Settings, misconfigured
from headway.backends.kinds.s3.aws import Aws
from headway.backends.kinds.s3.locks import Digest, LockItem
from headway.backends.kinds.s3.objects import Bucket, LockObject, S3Object
from headway.backends.objects.backend import Lock, ObjectBackend
from headway.backends.objects.journal import ObjectJournal
from headway.backends.objects.lock_file import LockFile
from headway.backends.objects.refusals import Refused
from headway.backends.objects.sidecars import ObjectSidecars
from headway.diagnostics import error

_JOURNAL_ACTIONS = "s3:GetObject, s3:PutObject and s3:DeleteObject"
DIGEST_PAUSES = (0.1, 0.4, 1.5, 0)
"""Terraform and OpenTofu write the state first, and its digest a moment later."""


class S3Site:
    def __init__(self, settings: Settings, machine: Machine) -> None:
        for name in ("bucket", "key"):
            if not settings.get(name):
                raise misconfigured("s3", f"It needs a {name}, in the block or from -backend-config.")
        self._key: str = settings["key"]
        self._prefix: str = settings.get("workspace_key_prefix", "env:")
        for name, text in (("key", self._key), ("workspace_key_prefix", self._prefix)):
            if text.startswith("/") or text.endswith("/"):
                raise misconfigured("s3", f"{name} cannot begin or end with a slash.")
        self._machine = machine
        self._bucket = Bucket(Aws(settings, machine, one_line(f"s3://{settings['bucket']}")))

    def open(self, workspace: str) -> "S3Backend":
        return S3Backend(self._bucket, self._key_of(workspace), self.location(workspace), self._machine)

    def location(self, workspace: str) -> str:
        return one_line(f"s3://{self._bucket.name}/{self._key_of(workspace)}")

    def workspaces(self) -> Sequence[str]:
        prefix = self._prefix and f"{self._prefix}/"
        try:
            keys = self._bucket.sizes(prefix)
        except Refused as refusal:
            # A role that is confined to one state need not list any others.
            if refusal.denied and self._prefix == "env:":
                return []
            raise
        parts = (key.removeprefix(prefix).partition("/") for key in keys)
        return [name for name, _, rest in parts if name and rest == self._key]

    def delete(self, workspace: str) -> None:
        self.open(workspace).delete()

    def _key_of(self, workspace: str) -> str:
        if workspace == DEFAULT_WORKSPACE:
            return self._key
        return normpath(join(self._prefix, workspace, self._key))


class S3Backend(ObjectBackend):
    def __init__(self, bucket: Bucket, key: str, name: str, machine: Machine) -> None:
        aws = bucket.aws
        path = f"{bucket.name}/{key}"
        tags = aws.setting("state_tags")
        locks: list[Lock] = []
        self._digest = None
        if aws.setting("use_lockfile"):
            locks.append(LockFile(LockObject(bucket, f"{key}.tflock", aws.setting("lock_tags"))))
        if aws.setting("dynamodb_table"):
            locks.append(LockItem(aws, path))
            self._digest = Digest(aws, path)
        super().__init__(
            name,
            machine,
            state=S3Object(bucket, key, tags),
            journal=ObjectJournal(S3Object(bucket, f"{key}.journal", tags)),
            journal_grant=f"{_JOURNAL_ACTIONS} on arn:aws:s3:::{one_line(path)}.journal",
            sidecars=ObjectSidecars(lambda suffix: S3Object(bucket, f"{key}.{suffix}", tags)),
            locks=locks,
            lock_path=path,
        )

    def read_state(self) -> bytes:
        for pause in DIGEST_PAUSES:
            data = super().read_state()
            if self._digest is None or not self._digest.contradicts(data):
                return data
            time.sleep(pause)
        assert self._digest
        raise error(
            "The state does not match its digest",
            f"{self.name} is not the state that was last recorded in DynamoDB. If it was restored or removed "
            f"on purpose, delete the item {quote(self._digest.key)} from the table.",
        )

    def _put_state(self, data: bytes) -> None:
        if self._digest:
            self._digest.remove()
        super()._put_state(data)
        if self._digest:
            self._digest.record(data)

    def delete(self) -> None:
        if self._digest:
            self._digest.remove()
        super().delete()
