"""The manifest of installed modules. The peers refuse to plan without it, even for local modules."""

import os
import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path

from headway.addresses import ModulePath
from headway.diagnostics import error
from headway.state.disk import PUBLIC, data_directory, replace_file
from headway.values.json import dumps


def record_modules(
    directory: Path, environment: Mapping[str, str], modules: Sequence[tuple[ModulePath, str, str | Path]]
) -> None:
    """Each module comes with its `source`, and its folder: absolute, or from the root module."""
    calls = [
        {
            "Key": ".".join(path),
            "Source": _normal(source),
            "Dir": os.path.relpath(directory / folder, directory),
        }
        for path, source, folder in sorted(modules, key=lambda module: module[0])
        if path
    ]
    manifest = data_directory(directory, environment) / "modules" / "modules.json"
    data = dumps({"Modules": [{"Key": "", "Source": "", "Dir": "."}, *calls]})
    try:
        if manifest.read_bytes() != data if manifest.exists() else calls:
            manifest.parent.mkdir(parents=True, exist_ok=True)
            replace_file(manifest, data, PUBLIC)
    except OSError as fault:
        raise error("Cannot record the modules", f"{manifest}: {fault.strerror}.") from None


def _normal(source: str) -> str:
    """The peers compare this text with their own normal form, and ask for init if it differs."""
    path = posixpath.normpath(source.replace("\\", "/"))
    if path in (".", ".."):
        return f"{path}/"
    return path if path.startswith("../") else f"./{path}"
