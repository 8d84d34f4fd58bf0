"""What a provider's pyproject.toml says, and the provider that it names."""

from __future__ import annotations

import re
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from headway.addresses import PUBLIC_REGISTRIES, ProviderSource, quote
from headway.diagnostics import HeadwayError, error
from headway.system.imports import import_the_rest

if TYPE_CHECKING:
    from headway.sdk import Provider


class _Project(Struct):
    version: str
    dependencies: list[str] = []
    dynamic: list[str] = []
    requires_python: str = msgspec.field(default="", name="requires-python")


class _Settings(Struct, forbid_unknown_fields=True):
    source: str
    provider: str


class _Tools(Struct):
    headway: _Settings


class _File(Struct):
    project: _Project
    tool: _Tools


class Manifest(Struct, frozen=True):
    directory: Path
    source: ProviderSource
    version: str
    module: str
    variable: str
    dependencies: list[str]
    """Its requirements, apart from headway itself, whose SDK goes into every package."""
    requires_python: str

    @property
    def program(self) -> str:
        """How the names of its program and its archives begin."""
        return f"terraform-provider-{self.source.type}"

    @property
    def addresses(self) -> list[str]:
        """Each full name that an engine may know it by."""
        hosts = [self.source.host] if self.source.host else sorted(PUBLIC_REGISTRIES)
        return [f"{host}/{self.source.namespace}/{self.source.type}" for host in hosts]


def parse_source(text: str) -> ProviderSource:
    """Raises `ValueError`."""
    source = ProviderSource.parse(text)
    if "/" not in text or not re.fullmatch(r"[a-z][a-z0-9-]*", source.type):
        raise ValueError("a provider source is written [HOST/]NAMESPACE/TYPE, such as example/disks")
    return source


def read_manifest(directory: Path) -> Manifest:
    path = directory / "pyproject.toml"
    try:
        file = msgspec.toml.decode(path.read_bytes().decode("utf-8-sig"), type=_File)
        source = parse_source(file.tool.headway.source)
    except OSError as fault:
        raise _invalid(path, f"{fault.strerror}. To start a project, run `headway provider new`") from None
    except ValueError as fault:
        needs = "It needs a version under [project], and source and provider under [tool.headway]"
        raise _invalid(path, f"{fault}. {needs}") from None
    project = file.project
    target = re.fullmatch(r"(\w+(?:\.\w+)*):(\w+)", file.tool.headway.provider)
    if not target:
        raise _invalid(path, "tool.headway.provider is written MODULE:VARIABLE, such as disks:provider")
    if not re.fullmatch(r"\d+\.\d+\.\d+(-[0-9A-Za-z.]+)?", project.version):
        raise _invalid(path, f"the version {quote(project.version)} must have three numbers, such as 1.0.0")
    if "dependencies" in project.dynamic:
        raise _invalid(path, "its dependencies must be listed in it, and not be dynamic")
    needed = [each for each in project.dependencies if not re.match(r"\s*headway(?![\w.-])", each, re.I)]
    return Manifest(
        directory.absolute(), source, project.version, target[1], target[2], needed, project.requires_python
    )


def _invalid(path: Path, cause: str) -> HeadwayError:
    return error("Invalid provider project", f"Cannot use {path}: {cause}.")


def load_provider(manifest: Manifest) -> Provider:
    """Import it from the project's sources into this process, which must have its dependencies."""
    from headway.sdk import Provider
    from headway.sdk.diagnostics import diagnostic_for

    import_the_rest()
    sys.path[:0] = [str(manifest.directory / "src"), str(manifest.directory)]
    try:
        provider = getattr(import_module(manifest.module), manifest.variable)
    except Exception as fault:
        found = diagnostic_for(fault, str(manifest.directory))
        raise error("Cannot import the provider", f"{found.summary}\n\n{found.detail}".strip()) from None
    if not isinstance(provider, Provider):
        raise error(
            "Cannot import the provider", f"{manifest.module}.{manifest.variable} is no sdk.Provider."
        )
    return provider
