"""The built-in resources, behind the same interface as a provider process."""

from collections.abc import Mapping

from msgspec import DecodeError

from headway.addresses import Mode, ProviderSource
from headway.builtin import remote_state, terraform_data
from headway.diagnostics import Severity
from headway.providers.interface import (
    Answer,
    Channel,
    Complaint,
    Provider,
    RemoteObject,
    cannot_move,
    refusal,
)
from headway.schema.model import BlockSchema, ProviderFunction, ProviderSchema
from headway.state.model import StoredObject
from headway.values import Null, Object, Value, is_known
from headway.values.json import from_data, loads


class BuiltinProvider(Provider):
    def __init__(
        self, read_remote_state: remote_state.Reader | None = None, *, with_store: bool = False
    ) -> None:
        self._read_remote_state = read_remote_state
        self._data = terraform_data.SCHEMA_WITH_STORE if with_store else terraform_data.SCHEMA

    async def schema(self) -> ProviderSchema:
        resources = {
            Mode.MANAGED: {"terraform_data": self._data},
            Mode.DATA: {remote_state.TYPE: remote_state.SCHEMA},
        }
        return ProviderSchema(BlockSchema(), {mode: resources.get(mode, {}) for mode in Mode})

    async def validate_configuration(self, config: Value) -> Answer:
        return Answer(RemoteObject(config))

    async def configure(self, config: Value) -> Answer:
        return Answer()

    async def validate(self, mode: Mode, type: str, config: Value) -> Answer:
        assert isinstance(config, Object)
        if mode is Mode.DATA:
            return remote_state.validate(config)
        set_anyway = [name for name in ("id", "output") if not isinstance(config.entries[name], Null)]
        return Answer(
            complaints=[Complaint(Severity.ERROR, f'"{n}" is read-only', path=(n,)) for n in set_anyway]
        )

    async def upgrade(self, type: str, stored: StoredObject) -> Answer:
        try:
            data = loads(stored.attributes)
            known = self._data.block.type
            # Another program's release may have stored attributes that this resource type lacks.
            data = {name: value for name, value in data.items() if name in known.attributes}
            return Answer(RemoteObject(from_data(data, known)))
        except (ValueError, DecodeError) as problem:
            return refusal("The stored object cannot be read", str(problem))

    async def read(
        self, type: str, current: RemoteObject, meta: Value, *, channel: Channel | None = None
    ) -> Answer:
        return Answer(current)

    async def plan(
        self,
        type: str,
        prior: RemoteObject,
        proposed: Value,
        config: Value,
        meta: Value,
        *,
        channel: Channel | None = None,
        planned_private: bytes = b"",
    ) -> Answer:
        assert isinstance(proposed, Object) and isinstance(config, Object)
        block = config.entries.get("store")
        if isinstance(block, Object) and not all(
            is_known(block.entries[each]) for each in ("sensitive", "replace")
        ):
            return refusal("Invalid store block", '"sensitive" and "replace" must be known while planning.')
        planned, replace_paths = terraform_data.plan(prior.value, proposed, config)
        return Answer(RemoteObject(planned), requires_replace=replace_paths)

    async def apply(
        self,
        type: str,
        prior: Value,
        planned: RemoteObject,
        config: Value,
        meta: Value,
        *,
        channel: Channel | None = None,
    ) -> Answer:
        value = planned.value
        if isinstance(value, Object) and isinstance(config, Object):
            value = terraform_data.apply(value, config)
        return Answer(RemoteObject(value))

    async def read_data(
        self, type: str, config: Value, meta: Value, *, channel: Channel | None = None
    ) -> Answer:
        assert isinstance(config, Object) and self._read_remote_state
        return await remote_state.read(config, self._read_remote_state, channel.address if channel else None)

    async def import_object(
        self, type: str, id: str | None, identity: Value | None, *, channel: Channel | None = None
    ) -> Answer:
        if id is None:
            return refusal("Resource has no identity", f"A {type} can only be imported by its id.")
        return Answer(self._completed(terraform_data.with_id(id)))

    async def move(self, source: ProviderSource, source_type: str, stored: StoredObject, type: str) -> Answer:
        if (source.namespace, source.type, source_type) != ("hashicorp", "null", "null_resource"):
            return cannot_move(source_type, type)
        try:
            return Answer(self._completed(terraform_data.from_null_resource(stored.attributes)))
        except (ValueError, DecodeError) as problem:
            return refusal("The stored object cannot be read", str(problem))

    def _completed(self, value: Value) -> RemoteObject:
        """The object for a value, with null for each block that the value lacks."""
        assert isinstance(value, Object)
        absent = {name: Null(nested.block.type) for name, nested in self._data.block.blocks.items()}
        return RemoteObject(Object({**value.entries, **absent}))

    async def functions(self) -> Mapping[str, ProviderFunction]:
        from headway.builtin.functions import FUNCTIONS

        return FUNCTIONS

    async def stop(self) -> None:
        """No call here ever waits."""

    async def close(self) -> None:
        """Nothing was opened."""
