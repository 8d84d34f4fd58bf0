"""The checksums of packages, as lock files spell them.

A provider may be over a gigabyte, and is verified on every run. So each file's digest is remembered, for as
long as its inode, size and times stay the same.
"""

import base64
import hashlib
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from headway.install.cli_config import home

_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000


class Hasher:
    """Raises `OSError` if a package cannot be read. A cache that cannot be used is no error."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        base = environment.get("XDG_CACHE_HOME") or home(environment) / ".cache"
        self._cache = Path(base, "headway", "digests")

    def of_folder(self, folder: Path) -> str:
        """The `h1:` checksum: a digest of the folder's sorted list of files and their digests."""
        return _of_listing({name: self._digest(folder / name) for name in _files_in(folder)})

    def _digest(self, path: Path) -> str:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            entry = self._cache / f"{status.st_dev}-{status.st_ino}"
            with suppress(OSError, ValueError):
                digest, seal = entry.read_text("utf-8").split()
                if seal == _seal(digest, status):
                    return digest
            settled = _is_old_enough(status)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if settled:
            with suppress(OSError):
                self._cache.mkdir(0o700, parents=True, exist_ok=True)
                entry.write_text(f"{digest} {_seal(digest, status)}\n", "utf-8")
        return digest


def archive_hash(archive: Path) -> str:
    """`zh:`, the digest of the zip file itself, which is what registries sign."""
    with archive.open("rb") as file:
        return f"zh:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def content_hashes(archive: Path, name: str) -> tuple[str, str]:
    """The `h1:` of what a zip file unpacks to, and the `h1:` that Terraform computes without unpacking it.

    The second also lists the archive's entries for folders. `name` is what messages call the archive.
    """
    from headway.install.archives import open_zip

    digests = {}
    with open_zip(archive, name) as opened:
        for member in opened.infolist():
            with opened.open(member) as file:
                digests[member.filename] = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    files = {path: digest for path, digest in digests.items() if not path.endswith("/")}
    return _of_listing(files), _of_listing(digests)


def _of_listing(digests: Mapping[str, str]) -> str:
    listing = "".join(f"{digests[name]}  {name}\n" for name in sorted(digests, key=os.fsencode))
    return "h1:" + base64.b64encode(hashlib.sha256(os.fsencode(listing)).digest()).decode()


def _seal(digest: str, status: os.stat_result) -> str:
    """Tie a digest to one state of one file, so that a stale or damaged cache entry is not believed."""
    facts = digest, status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _is_old_enough(status: os.stat_result) -> bool:
    """False for a file so new that it could change again and keep the same timestamps."""
    tick = _TICK_NS if status.st_ctime_ns % 1_000_000_000 else _COARSE_TICK_NS
    return time.time_ns() - status.st_ctime_ns > tick


def _files_in(folder: Path, prefix: str = "") -> Iterator[str]:
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            yield from _files_in(folder / entry.name, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name
