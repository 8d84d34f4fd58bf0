"""Finding a directory's state: through its backend block, or in a file that a command names."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from headway import backends
from headway.addresses import Address
from headway.backends import Store
from headway.backends.kind import Machine
from headway.backends.kinds import find_kind
from headway.backends.local import LocalBackend
from headway.backends.selection import selected_workspace, store_at
from headway.backends.settings import BackendSettings, check_settings
from headway.config.early import RootValues, root_scope
from headway.config.load import load_root_module
from headway.config.model import Module
from headway.diagnostics import error
from headway.project.encrypting import file_codec, state_codec
from headway.project.loading import Variables, early_values
from headway.state.codec import CLEAR
from headway.state.model import State
from headway.values import Value, has_marks, is_known

if TYPE_CHECKING:
    from headway.builtin.remote_state import Reader
    from headway.encryption import Encryption


def open_store(machine: Machine, variables: Variables = (), file: str | Path | None = None) -> Store:
    """The store that the directory's files name now. `file` is the state instead, whatever the backend."""
    if file:
        codec = file_codec(machine, early_values(machine, variables), "state")
        return Store(LocalBackend(machine.directory / file), machine.directory, codec=codec)
    return store_of(machine, load_root_module(machine.directory), early_values(machine, variables))


def store_of(machine: Machine, root: Module, variables: RootValues) -> Store:
    """The store that a root module names, which may have been loaded from a saved plan."""
    declared = declared_backend(machine, root, variables)
    return backends.open_store(
        machine.directory, machine.environment, declared, state_codec(machine, root, variables)
    )


def declared_backend(machine: Machine, root: Module, variables: RootValues) -> BackendSettings | None:
    if (block := root.backend) is None:
        return None
    find_kind(block.type, block.range)
    scope = root_scope(machine.directory, root, variables, selected_workspace(machine))
    arguments = block.body.attributes()
    values = {name: each.expression.evaluate(scope) for name, each in arguments.items()}
    for name, value in values.items():
        if has_marks(value) or not is_known(value):
            detail = (
                f"{name} is written to the data directory, so it must be known, and neither sensitive nor "
                "ephemeral. Give credentials through the backend's environment variables."
            )
            raise error("Invalid backend setting", detail, arguments[name].name_range)
    return check_settings(block.type, values, {name: each.name_range for name, each in arguments.items()})


def state_in(machine: Machine, path: Path, variables: Variables = ()) -> State:
    """The state in a file that the user names: in clear, or encrypted as the directory's own is."""
    codec = file_codec(machine, early_values(machine, variables), "state")
    try:
        return codec.decode_given(path.read_bytes(), str(path))
    except OSError as fault:
        raise error("Cannot read the file", f"{path}: {fault.strerror}.") from None


def remote_state_reader(machine: Machine, encryption: "Encryption | None") -> "Reader":
    """The reader behind `terraform_remote_state`. It reads the snapshot alone, and takes no lock."""

    def read(type: str, settings: Mapping[str, Value], workspace: str, asker: Address | None) -> State:
        codec = encryption.remote_state(asker) if encryption else CLEAR
        site = check_settings(type, settings).connect(machine)
        return store_at(site, workspace, machine, codec).read_snapshot()

    return read
