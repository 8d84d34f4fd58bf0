"""A provider's package: a folder or a zip archive with its program, for one version and one platform."""

import os
import re
from pathlib import Path

from msgspec import Struct

from headway.addresses import PEER_REGISTRIES, ProviderSource
from headway.diagnostics import error
from headway.values.versions import Version

_PROCESSORS = {"x86_64": "amd64", "aarch64": "arm64", "i386": "386", "i686": "386", "armv7l": "arm"}
PLATFORM = f"{os.uname().sysname.lower()}_{_PROCESSORS.get(os.uname().machine, os.uname().machine)}"


class Package(Struct, frozen=True):
    source: ProviderSource
    """Spelled as it was found. The two registries' builds of one version have different checksums."""
    version: Version
    path: Path


def spelled(source: ProviderSource, host: str) -> ProviderSource:
    return ProviderSource(host, source.namespace, source.type)


def spellings(source: ProviderSource) -> list[ProviderSource]:
    """Each name that the provider goes by, its own first."""
    if source.host and source.host not in PEER_REGISTRIES:
        return [source]
    return [spelled(source, host) for host in sorted(PEER_REGISTRIES, key=lambda host: host != source.host)]


def unpacked_path(root: Path, source: ProviderSource, version: Version) -> Path:
    """The package's place in a mirror, or in .terraform/providers."""
    return root / str(source) / str(version) / PLATFORM


def executable_in(folder: Path, source: ProviderSource) -> Path:
    name = f"terraform-provider-{source.type}"
    try:
        files = [each for each in sorted(folder.iterdir()) if re.match(rf"{name}($|[_.])", each.name)]
    except OSError as fault:
        raise error("Cannot read a provider's package", f"{folder}: {fault.strerror}.") from None
    for file in files:
        if file.is_file() and os.access(file, os.X_OK):
            return file.absolute()
    why = f"{files[0].name} there is not executable" if files else f"it has no program named {name}"
    raise error("Cannot use a provider's package", f"{folder} should hold {source.short}, but {why}.")


def unzip(archive: Path, folder: Path) -> None:
    """Unpack into a new folder. Links become plain files, so that nothing can be written through one."""
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(archive) as opened:
            if any(name.startswith("/") or ".." in name.split("/") for name in opened.namelist()):
                raise error("Cannot unpack a provider", f"{archive} names a file outside its own folder.")
            folder.mkdir()
            for member in opened.infolist():
                path = opened.extract(member, folder)
                # An archive that was made on Windows has no modes.
                if not (mode := member.external_attr >> 16) or mode & 0o111:
                    os.chmod(path, 0o755)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise error(
            "Cannot unpack a provider", f"{archive} is damaged, or is not a plain zip archive."
        ) from None
