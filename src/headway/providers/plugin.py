"""A provider that is a process, speaking version 5 or 6 of the plugin protocol."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from headway.addresses import Mode, ProviderSource
from headway.diagnostics import HeadwayError, did_you_mean, error
from headway.protocol import messages
from headway.protocol.values import path_from_message
from headway.providers.answers import ResourceCodec, complaints_from, encode
from headway.providers.cache import cache_file, cached
from headway.providers.catalog import Catalog, Schemas, ask_for_schema, fetch_catalog, open_catalog
from headway.providers.interface import Answer, Provider, RemoteObject
from headway.providers.process import PluginProcess
from headway.schema.model import ProviderSchema
from headway.state.model import Identity, StoredObject
from headway.values import Value
from headway.values.json import dumps
from headway.version import LANGUAGE_LEVEL

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from headway.providers.connection import Connection, Response

_CAPABILITIES = {"write_only_attributes_allowed": True}
_STOP_SECONDS = 10
_VALIDATIONS = {
    Mode.MANAGED: "ValidateResourceConfig",
    Mode.DATA: "ValidateDataResourceConfig",
    Mode.EPHEMERAL: "ValidateEphemeralResourceConfig",
}


class PluginProvider(Provider):
    """Making one starts its process, and raises `HeadwayError` if the file cannot be run at all.

    That needs no event loop. Every call after it must be made in one and the same loop.
    """

    def __init__(
        self, executable: Path, source: ProviderSource, directory: Path, environment: Mapping[str, str]
    ) -> None:
        self.source = source
        self._cache_file = cache_file(executable, environment)
        self._process = PluginProcess(executable, source, directory, environment)
        self._schemas: Schemas | None = None
        self._loading = asyncio.Lock()
        self._connection: Connection | None = None
        self._connecting = asyncio.Lock()
        self._unusable: HeadwayError | None = None
        self._owes_schema_call = True
        self._codecs: dict[tuple[Mode, str], ResourceCodec] = {}

    @property
    def pid(self) -> int:
        return self._process.pid

    async def schema(self) -> ProviderSchema:
        return (await self._load()).provider

    async def validate_configuration(self, config: Value) -> Answer:
        call = messages.ValidateProviderConfig
        request = call.Request(config=await self._configuration(config))
        response = await self._call("ValidateProviderConfig", request, call.Response)
        return Answer(RemoteObject(config), complaints_from(response.diagnostics))

    async def configure(self, config: Value) -> Answer:
        call = messages.ConfigureProvider
        request = call.Request(
            terraform_version=LANGUAGE_LEVEL,
            config=await self._configuration(config),
            client_capabilities=_CAPABILITIES,
        )
        response = await self._call("ConfigureProvider", request, call.Response)
        return Answer(complaints=complaints_from(response.diagnostics))

    async def validate(self, mode: Mode, type: str, config: Value) -> Answer:
        codec = await self._codec(mode, type)
        # On the wire the three calls are alike, but for the capabilities.
        call = messages.ValidateResourceConfig
        request = call.Request(
            type_name=type,
            config=codec.value(config),
            client_capabilities=_CAPABILITIES if mode is Mode.MANAGED else None,
        )
        response = await self._call(_VALIDATIONS[mode], request, call.Response)
        return Answer(complaints=complaints_from(response.diagnostics))

    async def upgrade(self, type: str, stored: StoredObject) -> Answer:
        codec = await self._codec(Mode.MANAGED, type)
        if stored.schema_version > codec.schema.version:
            return codec.from_the_future("state", stored.schema_version, codec.schema.version)
        call = messages.UpgradeResourceState
        request = call.Request(
            type_name=type,
            version=stored.schema_version,
            raw_state=codec.stored(stored.attributes, stored.schema_version),
        )
        response = await self._call("UpgradeResourceState", request, call.Response)
        answer = codec.answer(response.diagnostics, response.upgraded_state, stored.private)
        if stored.identity is None or answer.failed:
            return answer
        return await self._upgrade_identity(codec, stored.identity, answer)

    async def _upgrade_identity(self, codec: ResourceCodec, stored: Identity, answer: Answer) -> Answer:
        if stored.data is None or codec.identity_schema is None:
            return answer
        if stored.version > codec.identity_schema.version:
            return codec.from_the_future("identity", stored.version, codec.identity_schema.version)
        if stored.version == codec.identity_schema.version:
            return replace(answer, object=replace(answer.object, identity=stored))
        call = messages.UpgradeResourceIdentity
        raw = messages.RawState(json=dumps(stored.data))
        request = call.Request(type_name=codec.name, version=stored.version, raw_identity=raw)
        response = await self._call("UpgradeResourceIdentity", request, call.Response)
        complaints = [*answer.complaints, *complaints_from(response.diagnostics)]
        identity = codec.read_identity(response.upgraded_identity, complaints)
        return Answer(replace(answer.object, identity=identity), complaints)

    async def read(self, type: str, current: RemoteObject, meta: Value) -> Answer:
        codec = await self._codec(Mode.MANAGED, type)
        call = messages.ReadResource
        request = call.Request(
            type_name=type,
            current_state=codec.value(current.value),
            private=current.private,
            current_identity=codec.identity(current.identity),
            provider_meta=await self._meta(meta),
            client_capabilities=_CAPABILITIES,
        )
        response = await self._call("ReadResource", request, call.Response)
        return codec.answer(
            response.diagnostics,
            response.new_state,
            response.private,
            response.new_identity,
            deferred=response.HasField("deferred"),
        )

    async def plan(
        self, type: str, prior: RemoteObject, proposed: Value, config: Value, meta: Value
    ) -> Answer:
        codec = await self._codec(Mode.MANAGED, type)
        call = messages.PlanResourceChange
        request = call.Request(
            type_name=type,
            prior_state=codec.value(prior.value),
            prior_private=prior.private,
            prior_identity=codec.identity(prior.identity),
            proposed_new_state=codec.value(proposed),
            config=codec.value(config),
            provider_meta=await self._meta(meta),
            client_capabilities=_CAPABILITIES,
        )
        response = await self._call("PlanResourceChange", request, call.Response)
        answer = codec.answer(
            response.diagnostics,
            response.planned_state,
            response.planned_private,
            response.planned_identity,
            deferred=response.HasField("deferred"),
        )
        paths = [path_from_message(each) for each in response.requires_replace]
        return replace(answer, requires_replace=paths, legacy=response.legacy_type_system)

    async def apply(
        self, type: str, prior: Value, planned: RemoteObject, config: Value, meta: Value
    ) -> Answer:
        codec = await self._codec(Mode.MANAGED, type)
        call = messages.ApplyResourceChange
        request = call.Request(
            type_name=type,
            prior_state=codec.value(prior),
            planned_state=codec.value(planned.value),
            planned_private=planned.private,
            planned_identity=codec.identity(planned.identity),
            config=codec.value(config),
            provider_meta=await self._meta(meta),
        )
        response = await self._call("ApplyResourceChange", request, call.Response)
        answer = codec.answer(
            response.diagnostics, response.new_state, response.private, response.new_identity
        )
        return replace(answer, legacy=response.legacy_type_system)

    async def read_data(self, type: str, config: Value, meta: Value) -> Answer:
        codec = await self._codec(Mode.DATA, type)
        call = messages.ReadDataSource
        request = call.Request(
            type_name=type,
            config=codec.value(config),
            provider_meta=await self._meta(meta),
            client_capabilities=_CAPABILITIES,
        )
        response = await self._call("ReadDataSource", request, call.Response)
        return codec.answer(response.diagnostics, response.state, deferred=response.HasField("deferred"))

    async def stop(self) -> None:
        if self._connection and not self._unusable:
            call = messages.StopProvider
            with suppress(HeadwayError, TimeoutError):
                async with asyncio.timeout(_STOP_SECONDS):
                    await self._connection.call("StopProvider", call.Request(), call.Response)

    async def close(self) -> None:
        self.kill()
        async with self._connecting:
            if connection := self._connection:
                self._connection = None
                await connection.close()

    def kill(self) -> None:
        """End the process now. Needs no event loop."""
        self._unusable = error(
            "Provider is closed", f"The provider {self.source.short} has already been ended."
        )
        self._process.kill()

    async def _configuration(self, config: Value) -> messages.DynamicValue:
        return encode(
            config, (await self.schema()).provider.type, f"the configuration of {self.source.short}"
        )

    async def _meta(self, meta: Value) -> messages.DynamicValue | None:
        schema = (await self.schema()).meta
        return None if schema is None else encode(meta, schema.type, "provider_meta")

    async def _codec(self, mode: Mode, type: str) -> ResourceCodec:
        if (mode, type) not in self._codecs:
            schemas = await self._load()
            known = schemas.provider.resources[mode]
            if type not in known:
                detail = f'The provider {self.source.short} has no {mode} resource type "{type}".'
                raise error("Invalid resource type", detail + did_you_mean(type, known))
            identity = schemas.identities.get(type) if mode is Mode.MANAGED else None
            self._codecs[mode, type] = ResourceCodec(self.source, type, known[type], identity)
        return self._codecs[mode, type]

    async def _load(self) -> Schemas:
        if self._schemas is None:
            async with self._loading:
                if self._schemas is None:
                    self._schemas = open_catalog(await cached(self._cache_file, self._fetch), self.source)
                    self._owes_schema_call &= not self._schemas.schema_call_optional
        return self._schemas

    async def _fetch(self) -> Catalog:
        self._owes_schema_call = False
        return await fetch_catalog(await self._connect(), self.source)

    async def _call(self, name: str, request: Message, response: type[Response]) -> Response:
        connection = self._connection if self._connection and not self._unusable else await self._connect()
        return await connection.call(name, request, response)

    async def _connect(self) -> Connection:
        # gRPC is slow to import, and the process boots meanwhile.
        from headway.providers.connection import Connection

        async with self._connecting:
            if self._connection is None and not self._unusable:
                try:
                    handshake = await self._process.handshake()
                    self._connection = await self._greet(Connection(self._process, handshake))
                except HeadwayError as failure:
                    self._unusable = failure
        if self._unusable:
            raise HeadwayError(self._unusable.diagnostics)
        assert self._connection
        return self._connection

    async def _greet(self, connection: Connection) -> Connection:
        """Some providers only set themselves up when asked for their schema, though we have it already."""
        try:
            if self._owes_schema_call:
                await ask_for_schema(connection)
        except BaseException:
            await connection.close()
            raise
        return connection
