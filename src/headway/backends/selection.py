"""Which store a working directory uses.

Planning against an empty local state, where the real one is elsewhere, would create everything again. So
any sign of another store is refused.
"""

import json
from collections.abc import Mapping
from pathlib import Path

from headway.addresses import quote
from headway.backends.local import LocalBackend
from headway.backends.store import Store
from headway.diagnostics import error, unsupported
from headway.state.disk import data_directory


def open_store(directory: Path, environment: Mapping[str, str]) -> Store:
    data = data_directory(directory, environment)
    _refuse_backend(data / "terraform.tfstate")
    _refuse_workspace(data / "environment", environment)
    return Store(LocalBackend(directory / "terraform.tfstate"), directory)


def _refuse_backend(record: Path) -> None:
    try:
        settings = json.loads(_text_of(record) or "{}")
    except (ValueError, RecursionError):
        settings = None
    match settings:
        case {"backend": {"type": str(kind)}} | {"state_store": {"type": str(kind)}} if kind:
            way_out = f"This directory was initialized to keep its state there, as {record} records."
            raise unsupported(f"the {quote(kind)} backend", way_out=way_out)
        case dict():
            return
    detail = f"{record} is damaged. Run the init of the tool that wrote it, with -reconfigure."
    raise error("Cannot tell where the state is kept", detail)


def _refuse_workspace(record: Path, environment: Mapping[str, str]) -> None:
    chosen = environment.get("TF_WORKSPACE")
    name = chosen or _text_of(record).strip() or "default"
    if name != "default":
        way_out = f"{'TF_WORKSPACE' if chosen else record} selects the workspace {quote(name)}."
        raise unsupported('workspaces other than "default"', way_out=way_out)


def _text_of(record: Path) -> str:
    try:
        return record.read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        return ""
    except (OSError, UnicodeDecodeError) as fault:
        why = fault.strerror if isinstance(fault, OSError) else "it is not UTF-8 text"
        raise error("Cannot tell where the state is kept", f"{record} cannot be read: {why}.") from None
