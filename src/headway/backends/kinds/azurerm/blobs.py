"""A container and its blobs, through Azure's library, with its errors as ours."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from typing import Any

from azure.core import MatchConditions
from azure.core.exceptions import AzureError, HttpResponseError
from azure.storage.blob import ContainerClient, ContentSettings, CustomerProvidedEncryptionKey

from headway.backends.backend import one_line
from headway.backends.kinds.azurerm.account import Account
from headway.backends.kinds.azurerm.transport import transport_over
from headway.backends.kinds.azurerm.variables import SECRETS
from headway.backends.objects.paging import all_pages
from headway.backends.objects.refusals import Refused, without_secrets
from headway.backends.objects.service import Service
from headway.backends.objects.stored import MISSING, Changed, StoredObject, Version
from headway.backends.options import Options
from headway.diagnostics import error
from headway.network.user_agent import user_agent

_API_VERSION = "2023-11-03"
"""The library's newest version reaches some regions and clouds months late."""
_DENIED = ("AuthorizationPermissionMismatch", "AuthorizationResourceTypeMismatch")
_ADVICE = {
    "AuthenticationFailed": "The access key or SAS token is wrong or has expired.",
    "AuthorizationFailure": "Check the credentials, and that the account's firewall lets this machine in.",
    "KeyBasedAuthenticationNotPermitted": "Set use_azuread_auth, and give no access_key or sas_token.",
    "LeaseIdMissing": "Another run has the lock, and Azure enforces it even with -lock=false.",
}


class Container:
    def __init__(self, options: Options) -> None:
        self.name = options.required("container_name")
        if not re.fullmatch(r"\$?[a-z0-9](?:-?[a-z0-9]){2,62}", self.name):
            raise options.invalid("container_name must be 3 to 63 small letters, digits and single hyphens.")
        self.url = one_line(f"azurerm://{options.required('storage_account_name')}/{self.name}")
        self.reading = _customer_key(options)
        """The arguments that a read needs for the encryption that the settings ask for."""
        scope = options.header("encryption_scope")
        self.writing = {"encryption_scope": scope} if scope else self.reading
        self._secrets = [options.text(each) for each in SECRETS]
        self._secrets += re.findall("sig=([^&]+)", options.text("sas_token"))
        self._has_sas = bool(options.text("sas_token") and not options.text("access_key"))
        service = Service(self.url, options.machine, _timeout(options))
        account = Account(options, service, self.url)
        with self.explaining("read", ""):
            self.client = ContainerClient(
                account.url(),
                self.name,
                account.credential(),
                api_version=_API_VERSION,
                transport=transport_over(service),
                retry_total=0,
                user_agent=user_agent(options.machine.environment),
            )

    def sizes(self, prefix: str) -> dict[str, int]:
        """The blobs whose names begin with the prefix."""

        def page_at(token: str) -> tuple[list[Any], str | None]:
            pages: Any = self.client.list_blobs(prefix).by_page(token or None)
            return list(next(pages, ())), pages.continuation_token

        with self.explaining("list", prefix):
            return {each.name: each.size for each in all_pages(self.url, page_at)}

    @contextmanager
    def explaining(self, action: str, blob: str) -> Iterator[None]:
        """`action` is read, write, delete or list, as a SAS token names its permissions."""
        place = one_line(f"{self.url}/{blob}")
        try:
            yield
        except HttpResponseError as fault:
            status = fault.status_code or 0
            headers = getattr(fault.response, "headers", {})
            code = headers.get("x-ms-error-code", "")
            said = without_secrets(f"{code or status}. {fault.message.splitlines()[0]}", self._secrets)
            advice = f"This run needs {self.grant(action)}." if code in _DENIED else _ADVICE.get(code, "")
            detail = f"{place}: a {action} failed with {said} {advice}".strip()
            raise Refused(detail, status, code, denied=code in _DENIED) from None
        except (AzureError, ValueError) as fault:
            said = without_secrets(str(fault), self._secrets)
            raise error("Cannot use the azurerm backend", f"{place}: {said}") from None

    def grant(self, action: str) -> str:
        if self._has_sas:
            return f"a SAS token that may {action}"
        return f"the right to {action} blobs, as the role Storage Blob Data Contributor has"


class Blob(StoredObject):
    """Its tag is its ETag."""

    def __init__(self, container: Container, name: str) -> None:
        super().__init__(name)
        self.container = container
        self.client = container.client.get_blob_client(name)

    def fetch(self) -> Version:
        with self.unless_missing("read"):
            download = self.client.download_blob(**self.container.reading)
            return Version(download.readall(), download.properties.etag)
        return MISSING

    def upload(self, data: bytes, expected: Version | None = None, **more: Any) -> str:
        if expected and expected.exists:
            more |= {"etag": expected.tag, "match_condition": MatchConditions.IfNotModified}
        try:
            with self.container.explaining("write", self.name):
                answer = self.client.upload_blob(
                    data,
                    overwrite=expected is None or expected.exists,
                    content_settings=ContentSettings("application/json"),
                    **self.container.writing,
                    **more,
                )
        except Refused as refusal:
            if refusal.code in ("ConditionNotMet", "BlobAlreadyExists", "BlobNotFound"):
                raise Changed from None
            raise
        return str(answer["etag"])

    def delete(self, **more: Any) -> None:
        with self.unless_missing("delete"):
            self.client.delete_blob(**more)

    def remove(self) -> None:
        """A version that this run has not seen is another run's, and stays."""
        assert self._seen
        self.delete(etag=self._seen.tag, match_condition=MatchConditions.IfNotModified)
        self._seen = MISSING

    def listed_size(self) -> int:
        with suppress(Refused):
            return self.container.sizes(self.name).get(self.name, 0)
        return 0

    @contextmanager
    def unless_missing(self, action: str) -> Iterator[None]:
        """Leave the block if the blob does not exist. A missing container is still an error."""
        try:
            with self.container.explaining(action, self.name):
                yield
        except Refused as refusal:
            if refusal.code != "BlobNotFound":
                raise


def _timeout(options: Options) -> int:
    given = options.get("timeout_seconds")
    if not re.fullmatch("[1-9][0-9]{0,6}", text := str(300 if given is None else given)):
        raise options.invalid(f"{options.source('timeout_seconds')} must be a whole number above 0.")
    return int(text)


def _customer_key(options: Options) -> dict[str, Any]:
    if not (text := options.text("customer_provided_key")):
        return {}
    if options.text("encryption_scope"):
        raise options.invalid("customer_provided_key cannot go with encryption_scope.")
    with suppress(ValueError):
        if len(key := b64decode(text, validate=True)) == 32:
            return {"cpk": CustomerProvidedEncryptionKey(text, b64encode(sha256(key).digest()).decode())}
    raise options.invalid(f"{options.source('customer_provided_key')} must be 256 bits, in base64.")
