"""A provider for one mocked or overridden instance. It has the real schema and checks, and makes nothing."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from headway.addresses import Mode
from headway.diagnostics import Range, error
from headway.providers.interface import Answer, Channel, Provider, RemoteObject
from headway.schema.elements import updated
from headway.schema.legacy import normalize
from headway.schema.model import BlockSchema, ProviderSchema
from headway.schema.propose import propose, unread_data
from headway.state.model import StoredObject
from headway.testing.tftest.mock_values import with_mock_values
from headway.values import STRING, Null, Value
from headway.values.convert import ConversionError
from headway.values.json import from_data, loads

MOCKED = b"made up by a test"
"""The private data of every object that a mock makes."""


class MockedInstance(Struct, frozen=True):
    """The values that one mocked instance is to have, and when they are known."""

    block: BlockSchema
    given: Mapping[str, Value]
    range: Range | None
    """Where the test file gives them."""
    seed: str
    known_early: bool
    """Whether a plan knows the computed attributes of an object that is yet to be created."""


class MockProvider(Provider):
    def __init__(self, real: Provider, instance: MockedInstance) -> None:
        """`real` is only asked what needs no configuration."""
        self._real = real
        self._instance = instance

    def _filled(self, value: Value, *, generate: bool = True) -> Value:
        instance = self._instance
        try:
            return with_mock_values(instance.block, value, instance.given, instance.seed, generate=generate)
        except ConversionError as fault:
            raise error(
                "Invalid mock value", f"It does not fit the schema: {fault}.", instance.range
            ) from None

    async def schema(self) -> ProviderSchema:
        return await self._real.schema()

    async def validate_configuration(self, config: Value) -> Answer:
        return Answer(RemoteObject(config))

    async def configure(self, config: Value) -> Answer:
        return Answer()

    async def validate(self, mode: Mode, type: str, config: Value) -> Answer:
        return await self._real.validate(mode, type, config)

    async def upgrade(self, type: str, stored: StoredObject) -> Answer:
        # One provider serves all the runs, so the object is already in its schema.
        return _answer(from_data(loads(stored.attributes), self._instance.block.type))

    async def read(
        self, type: str, current: RemoteObject, meta: Value, *, channel: Channel | None = None
    ) -> Answer:
        return _answer(current.value)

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
        block = self._instance.block
        if block.has_computed_blocks:
            config = normalize(block, config)  # A mock makes up no blocks.
        with_given = self._filled(config, generate=False)
        if isinstance(prior.value, Null) and not self._instance.known_early:
            return _answer(unread_data(block, config))
        return _answer(self._filled(propose(block, prior.value, with_given)))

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
        return _answer(self._filled(config) if isinstance(prior, Null) else planned.value)

    async def read_data(
        self, type: str, config: Value, meta: Value, *, channel: Channel | None = None
    ) -> Answer:
        return _answer(self._filled(config))

    async def import_object(
        self, type: str, id: str | None, identity: Value | None, *, channel: Channel | None = None
    ) -> Answer:
        block = self._instance.block
        named = (
            id is not None and block.type.attributes.get("id") is STRING and "id" not in self._instance.given
        )
        return _answer(self._filled(updated(block.empty, {"id": id} if id and named else {})))

    async def open(self, type: str, config: Value) -> Answer:
        return _answer(self._filled(config))

    async def close_ephemeral(self, type: str, private: bytes) -> Answer:
        return Answer()

    async def plan_action(self, type: str, config: Value) -> Answer:
        return Answer()

    async def invoke(self, type: str, config: Value, on_progress: Callable[[str], None]) -> Answer:
        return Answer()

    async def stop(self) -> None:
        """None of its calls waits for anything."""

    async def close(self) -> None:
        """The real provider belongs to the pool."""


def _answer(value: Value) -> Answer:
    """A test may give values that no provider could plan, so it gets the old SDK's leniency."""
    return Answer(RemoteObject(value, MOCKED), legacy=True)
