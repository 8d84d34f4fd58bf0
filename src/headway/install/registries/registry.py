"""Providers from the registry that their address names, checked against their authors' signed checksums."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from headway.addresses import DEFAULT_REGISTRY, ProviderSource
from headway.diagnostics import HeadwayError, error
from headway.install.hashes import archive_hash
from headway.install.packages import Package, download_name, no_build, versions_named
from headway.install.registries.downloads import resolve
from headway.install.registries.services import Services, decode
from headway.install.registries.signatures import signer_of
from headway.network.client import Response
from headway.network.urls import shown
from headway.values.versions import Version

_PROTOCOLS = ("5", "6")


class _Listed(Struct):
    version: str


class _Versions(Struct):
    versions: list[_Listed] | None = None


class _Key(Struct):
    ascii_armor: str


class _Keys(Struct):
    gpg_public_keys: list[_Key] | None = None


class _Build(Struct):
    hashes: list[str] | None = None
    package_size: int | None = None


class _Download(Struct):
    filename: str
    download_url: str
    shasum: str
    shasums_url: str
    shasums_signature_url: str = ""
    signing_keys: _Keys | None = None
    protocols: list[str] | None = None
    packages: dict[str, _Build] | None = None


class Registry(Struct, frozen=True):
    services: Services
    platform: str
    retries: int

    def versions(self, source: ProviderSource) -> Sequence[Version]:
        return list(self._version_names(source))

    def fetch(self, source: ProviderSource, version: Version, scratch: Path) -> Package:
        """Download an archive, but only after verifying the signature on its checksum."""
        names = dict.fromkeys([str(version), self._version_names(source)[version]])
        replies = (self._ask(source, f"{name}/download/{self.platform.replace('_', '/')}") for name in names)
        if not (reply := next(filter(None, replies), None)):
            raise no_build(source, version, self.platform, source.host)
        found = decode(reply, _Download)
        name = download_name(source, version, self.platform)
        if found.protocols and not any(each.partition(".")[0] in _PROTOCOLS for each in found.protocols):
            detail = f"{name} speaks neither version 5 nor version 6 of the plugin protocol."
            raise error("Incompatible provider version", f"{detail} Select another version of it.")
        document = self.services.downloader.read(resolve(reply.url, found.shasums_url))
        signer = self._signer(source, name, found, reply.url, document)
        lines = re.findall(r"(?m)^([0-9a-fA-F]{64})[ \t]+\*?(\S+)", document.decode(errors="replace"))
        checksums = {file: f"zh:{digest.lower()}" for digest, file in lines}
        if checksums.get(found.filename) != f"zh:{found.shasum.lower()}":
            raise _untrusted(name, "the registry's checksum is not in its author's list of checksums")
        url = resolve(reply.url, found.download_url)
        archive = scratch / "package.zip"
        self.services.downloader.download(url, archive, name, retries=self.retries)
        if archive_hash(archive) != checksums[found.filename]:
            raise _untrusted(
                name, f"the archive at {shown(url)} does not have the checksum that was published"
            )
        size = (found.packages or {}).get(self.platform, _Build()).package_size
        if size not in (None, actual := archive.stat().st_size):
            raise _untrusted(name, f"the archive has {actual} bytes, and the registry says {size}")
        return Package(
            source, version, archive, source.host, _trusted_hashes(found, set(checksums.values())), signer
        )

    def _signer(self, source: ProviderSource, name: str, found: _Download, base: str, document: bytes) -> str:
        """Verify the signature, and return the key's ID. Empty if OpenTofu's registry has no key."""
        keys = [key.ascii_armor for key in (found.signing_keys or _Keys()).gpg_public_keys or ()]
        if not keys:
            if source.host == DEFAULT_REGISTRY and not self._enforces("VALIDATION"):
                return ""
            raise _untrusted(name, "the registry has no key to check its signature with")
        signature = self.services.downloader.read(resolve(base, found.shasums_signature_url))
        if not (signer := signer_of(document, signature, keys)):
            raise _untrusted(
                name, "its list of checksums is not signed by a valid key that the registry names"
            )
        if signer.expired and self._enforces("EXPIRATION"):
            raise _untrusted(name, f"the key {signer.key_id} that signed it has expired")
        return signer.key_id

    def _enforces(self, rule: str) -> bool:
        return self.services.environment.get(f"OPENTOFU_ENFORCE_GPG_{rule}", "").lower() in ("true", "1")

    def _version_names(self, source: ProviderSource) -> dict[Version, str]:
        """The versions for any platform, so that a whole team selects the same one."""
        reply = self._ask(source, "versions")
        listed = decode(reply, _Versions).versions if reply else None
        return versions_named(each.version for each in listed or ())

    def _ask(self, source: ProviderSource, path: str) -> Response | None:
        base = self.services.base(source.host, "providers.v1")
        url = base + quote(f"{source.namespace}/{source.type}/{path}", safe="/+")
        return self.services.ask(source.host, url)


def _trusted_hashes(found: _Download, signed: set[str]) -> frozenset[str]:
    """The signed checksums, and any others that the registry gives for the same archives."""
    builds = [build.hashes or [] for build in (found.packages or {}).values()]
    beside = (each for hashes in builds if not signed.isdisjoint(hashes) for each in hashes)
    return frozenset(signed).union(each for each in beside if each.startswith("h1:"))


def _untrusted(name: str, why: str) -> HeadwayError:
    return error("Failed to verify a provider", f"{name} was not installed: {why}.")
