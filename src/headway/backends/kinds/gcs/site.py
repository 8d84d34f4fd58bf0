"""The workspaces under a prefix. Each has the objects NAME.tfstate, .tflock, .journal, .run and .history."""

from collections.abc import Sequence
from posixpath import normpath

from headway.backends.backend import one_line
from headway.backends.kind import Machine, Settings
from headway.backends.kinds.gcs.bucket import Bucket, GcsObject, StateObject
from headway.backends.kinds.gcs.journal import SegmentedJournal
from headway.backends.kinds.gcs.lock import GcsLockFile
from headway.backends.objects.backend import ObjectBackend
from headway.backends.objects.sidecars import ObjectSidecars
from headway.backends.options import Options

_VARIABLES = {
    "access_token": ["GOOGLE_OAUTH_ACCESS_TOKEN"],
    "credentials": ["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS", "GOOGLE_APPLICATION_CREDENTIALS"],
    "impersonate_service_account": [
        "GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT",
        "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT",
    ],
    "encryption_key": ["GOOGLE_ENCRYPTION_KEY"],
    "kms_encryption_key": ["GOOGLE_KMS_ENCRYPTION_KEY"],
    "storage_custom_endpoint": ["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"],
    "universe_domain": ["GOOGLE_BACKEND_UNIVERSE_DOMAIN", "GOOGLE_CLOUD_UNIVERSE_DOMAIN"],
}
_STATE = ".tfstate"


class GcsSite:
    def __init__(self, settings: Settings, machine: Machine) -> None:
        options = Options("gcs", settings, machine, _VARIABLES)
        folder = normpath(options.text("prefix").lstrip("/"))
        self._prefix = "" if folder == "." else f"{folder}/"
        self._bucket = Bucket(options)
        self._machine = machine

    def open(self, workspace: str) -> ObjectBackend:
        bucket = self._bucket
        stem = f"{self._prefix}{workspace}"
        journal = one_line(f"{bucket.url}/{stem}.journal")
        return ObjectBackend(
            self.location(workspace),
            self._machine,
            state=StateObject(bucket, f"{stem}{_STATE}"),
            journal=SegmentedJournal(bucket, f"{stem}.journal"),
            journal_grant=f"storage.objects.get, .create and .delete on {journal}*",
            sidecars=ObjectSidecars(lambda suffix: GcsObject(bucket, f"{stem}.{suffix}")),
            # Terraform and OpenTofu read the lock without the state's key.
            locks=[GcsLockFile(GcsObject(bucket, f"{stem}.tflock", encrypted=False))],
            lock_path=f"{bucket.url}/{stem}.tflock",
        )

    def location(self, workspace: str) -> str:
        return one_line(f"{self._bucket.url}/{self._prefix}{workspace}{_STATE}")

    def workspaces(self) -> Sequence[str]:
        names = (name.removeprefix(self._prefix) for name in self._bucket.sizes(self._prefix, delimiter="/"))
        return [name.removesuffix(_STATE) for name in names if name.endswith(_STATE) and name != _STATE]

    def delete(self, workspace: str) -> None:
        self.open(workspace).delete()
