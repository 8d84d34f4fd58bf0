"""A release as registries take it: an archive for each platform, a manifest, checksums and their signature.

Compiled libraries suit one minor version of Python, so an archive holds them for several:

    lib/shared/   the provider, the SDK, and each library that is the same for every version
    lib/3.12/     the other libraries, for that version

uv installs them. Unlike pip, it picks dependencies for the target and not for the machine that it runs on.
"""

import csv
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from headway.addresses import quote
from headway.authoring import building
from headway.authoring.launchers import write_for_any_python
from headway.authoring.manifest import Manifest
from headway.authoring.sdk_copy import SDK_REQUIREMENTS
from headway.diagnostics import error
from headway.install.packages import PLATFORM

PLATFORMS = {
    "darwin_amd64": "x86_64-apple-darwin",
    "darwin_arm64": "aarch64-apple-darwin",
    "linux_amd64": "x86_64-manylinux_2_28",
    "linux_arm64": "aarch64-manylinux_2_28",
}
"""Each with the name that uv has for it."""
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
_REGISTRY_MANIFEST = {"version": 1, "metadata": {"protocol_versions": ["6.0"]}}
_THIS_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_CANNOT_SIGN = "Cannot sign the release"


def release(
    manifest: Manifest,
    folder: Path,
    *,
    key: str,
    platforms: Sequence[str],
    pythons: Sequence[str],
    environment: Mapping[str, str],
) -> list[Path]:
    """Write the files into `folder`, and none unless all of them can be made. `key` is an id for gpg."""
    _check_platforms(platforms)
    pythons = _python_versions(manifest, pythons)
    building.run_tool(["gpg", "--batch", "--list-secret-keys", "--", key], environment, _CANNOT_SIGN)
    stem = f"{manifest.program}_{manifest.version}"
    with building.scratch_folder() as scratch:
        own = scratch / "own"
        building.add_provider(manifest, own, environment)
        _check_pure(own)
        files = []
        for platform in sorted(set(platforms or PLATFORMS)):
            package = scratch / platform
            _add_libraries(manifest, package / "lib", platform, pythons, environment)
            shutil.copytree(own, package / "lib/shared", dirs_exist_ok=True)
            write_for_any_python(manifest, package, pythons)
            if platform == PLATFORM and _THIS_PYTHON in pythons:
                building.check_import(package, {**environment, "XDG_CACHE_HOME": str(scratch / "cache")})
            files.append(scratch / f"{stem}_{platform}.zip")
            building.write_archive(package, files[-1])
            shutil.rmtree(package)
        files.append(scratch / f"{stem}_manifest.json")
        files[-1].write_text(json.dumps(_REGISTRY_MANIFEST, indent=2) + "\n")
        files += _sign(files, scratch / f"{stem}_SHA256SUMS", key, environment)
        folder.mkdir(parents=True, exist_ok=True)
        return [shutil.copyfile(file, folder / file.name) for file in files]


def _check_platforms(platforms: Sequence[str]) -> None:
    for platform in platforms:
        if platform not in PLATFORMS:
            detail = (
                f"A provider on the SDK cannot run on {quote(platform)}. Choose from {', '.join(PLATFORMS)}."
            )
            raise error("Unsupported platform", detail)


def _python_versions(manifest: Manifest, asked: Sequence[str]) -> list[str]:
    """Those that were asked for, or else each that the project allows. The oldest comes first."""
    try:
        from packaging.specifiers import InvalidSpecifier, SpecifierSet
        from uv import find_uv_bin  # noqa: F401
    except ImportError:
        detail = "A release needs two more libraries. In headway's environment, run: pip install packaging uv"
        raise error("Missing library", detail) from None
    for version in asked:
        minor = version.removeprefix("3.")
        if minor == version or not minor.isdecimal() or int(minor) < 11:
            detail = f"Cannot build for {quote(version)}. Give a minor version from 3.11 on, such as 3.12."
            raise error("Unsupported version of Python", detail)
    try:
        allowed = SpecifierSet(manifest.requires_python)
    except InvalidSpecifier as fault:
        raise error("Invalid provider project", f"Cannot use its requires-python: {fault}.") from None
    # A bound such as ">=3.11.4" allows most of 3.11.
    versions = set(asked) or {each for each in PYTHONS if each in allowed or f"{each}.99" in allowed}
    if not versions:
        detail = f"Its requires-python allows none of {', '.join(PYTHONS)}. Name a version with -python."
        raise error("Invalid provider project", detail)
    return sorted(versions, key=lambda version: int(version.removeprefix("3.")))


def _check_pure(own: Path) -> None:
    for description in own.glob("*.dist-info/WHEEL"):
        if "-none-any" not in description.read_text("utf-8"):
            detail = "Its own code is compiled for this machine. Publish that part as a library with wheels."
            raise error("Cannot release the provider", detail)


def _add_libraries(
    manifest: Manifest, library: Path, platform: str, pythons: Sequence[str], environment: Mapping[str, str]
) -> None:
    from uv import find_uv_bin

    for python in pythons:
        command: list[str | Path] = [
            *(find_uv_bin(), "pip", "install", "--quiet", "--color=never", "--only-binary=:all:"),
            *(
                "--python",
                sys.executable,
                "--python-version",
                python,
                "--python-platform",
                PLATFORMS[platform],
            ),
            *("--target", library / python, "--link-mode=copy"),
            *("--", *SDK_REQUIREMENTS, *manifest.dependencies),
        ]
        failure = f"Cannot install the provider's dependencies for Python {python} on {platform}"
        building.run_tool(command, environment, failure, manifest.directory)
        building.drop_scripts(library / python)
        (library / python / ".lock").unlink(missing_ok=True)
        # A dependency may need headway, but the package has the SDK that builds it.
        shutil.rmtree(library / python / "headway", ignore_errors=True)
    _share([library / python for python in pythons], library / "shared")


def _share(folders: Sequence[Path], shared: Path) -> None:
    """Move a library only as a whole, since its compiled parts find each other by relative paths."""
    first, *others = folders
    for name in list(_common_files(first, others)):
        if (first / name).is_file():
            os.renames(first / name, shared / name)
        for folder in others:
            (folder / name).unlink(missing_ok=True)


def _common_files(first: Path, others: Sequence[Path]) -> Iterator[str]:
    for record in first.glob("*.dist-info/RECORD"):
        listing = record.read_text("utf-8")
        copies = (folder / record.relative_to(first) for folder in others)
        if all(each.is_file() and each.read_text("utf-8") == listing for each in copies):
            names = (row[0] for row in csv.reader(listing.splitlines()) if row)
            yield from (name for name in names if not os.path.isabs(name) and ".." not in Path(name).parts)


def _sign(files: Sequence[Path], checksums: Path, key: str, environment: Mapping[str, str]) -> list[Path]:
    lines = (f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in files)
    checksums.write_text("".join(lines))
    signature = checksums.with_name(f"{checksums.name}.sig")
    # Registries take only a binary signature, whatever gpg.conf prefers.
    options = ["--batch", "--no-armor", f"--local-user={key}", f"--output={signature}"]
    building.run_tool(["gpg", *options, "--detach-sign", checksums], environment, _CANNOT_SIGN)
    return [checksums, signature]
