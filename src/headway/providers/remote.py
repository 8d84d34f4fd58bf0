"""A provider at the other end of a socket, speaking version 5 or 6 of the plugin protocol."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from headway.addresses import Mode, ProviderSource
from headway.diagnostics import HeadwayError, did_you_mean, error
from headway.events import Activity
from headway.protocol import messages
from headway.providers.answers import ResourceCodec, complaints_from, deferral_in, encode
from headway.providers.interface import Answer, Channel, Listing, Provider, RemoteObject, cannot_move, refusal
from headway.providers.link import Link
from headway.providers.operations import Operations
from headway.schema.model import ProviderFunction, ProviderSchema
from headway.state.model import Identity, StoredObject
from headway.values import NULL, Null, Value
from headway.values.json import dumps
from headway.version import LANGUAGE_LEVEL

if TYPE_CHECKING:
    from headway.providers.inference.attribution import Inference

_STOP_SECONDS = 10
_CAPABILITIES = {
    "write_only_attributes_allowed": True,
    "store_planned_private": True,
    "computed_blocks_allowed": True,
}
_VALIDATIONS = {
    Mode.MANAGED: "ValidateResourceConfig",
    Mode.DATA: "ValidateDataResourceConfig",
    Mode.EPHEMERAL: "ValidateEphemeralResourceConfig",
    Mode.ACTION: "ValidateActionConfig",
}


class RemoteProvider(Provider):
    """Making one needs no event loop. Every call after that must be made in one and the same loop."""

    def __init__(self, link: Link, inference: Inference | None = None) -> None:
        self.source = link.source
        self._validated: dict[tuple[Mode, str, bool, bytes], Answer] = {}
        self._validated_settings: dict[bytes, Answer] = {}
        self._codecs: dict[tuple[Mode, str], ResourceCodec] = {}
        self._link = link
        self._operations = Operations(link, inference)
        self._configured = False
        self._capabilities = _CAPABILITIES

    async def schema(self) -> ProviderSchema:
        return (await self._link.schemas()).provider

    def allow_deferral(self, allowed: bool) -> None:
        self._capabilities = _CAPABILITIES | {"deferral_allowed": allowed}

    async def honours_token(self, type: str) -> bool:
        return type in (await self._link.schemas()).catalog.token_types

    async def validate_configuration(self, config: Value) -> Answer:
        call = messages.ValidateProviderConfig
        request = call.Request(config=await self._configuration(config))
        if (key := request.config.msgpack) not in self._validated_settings:
            response = await self._link.call("ValidateProviderConfig", request, call.Response)
            self._validated_settings[key] = Answer(
                RemoteObject(config), complaints_from(response.diagnostics)
            )
        return self._validated_settings[key]

    async def configure(self, config: Value) -> Answer:
        call = messages.ConfigureProvider
        request = call.Request(
            terraform_version=LANGUAGE_LEVEL,
            config=await self._configuration(config),
            client_capabilities=self._capabilities,
        )
        response = await self._link.call("ConfigureProvider", request, call.Response)
        self._configured = True
        return Answer(complaints=complaints_from(response.diagnostics))

    def succeed(self, worn: Provider) -> None:
        if isinstance(worn, RemoteProvider):
            self._validated = worn._validated

    async def validate(self, mode: Mode, type: str, config: Value) -> Answer:
        """Answers are cached, since a validation depends on the configuration alone."""
        codec = await self._codec(mode, type)
        if mode is Mode.LIST:
            from headway.providers import listing

            return await listing.validate(self._link, codec, config)
        encoded = codec.value(config)
        if (key := (mode, type, self._configured, encoded["msgpack"])) not in self._validated:
            # On the wire the four calls are alike, but for the capabilities.
            call = messages.ValidateResourceConfig
            capabilities = _CAPABILITIES if mode is Mode.MANAGED else None
            request = call.Request(type_name=type, config=encoded, client_capabilities=capabilities)
            response = await self._link.call(_VALIDATIONS[mode], request, call.Response)
            self._validated[key] = Answer(complaints=complaints_from(response.diagnostics))
        return self._validated[key]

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
        response = await self._link.call("UpgradeResourceState", request, call.Response)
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
        response = await self._link.call("UpgradeResourceIdentity", request, call.Response)
        complaints = [*answer.complaints, *complaints_from(response.diagnostics)]
        identity = codec.read_identity(response.upgraded_identity, complaints)
        return Answer(replace(answer.object, identity=identity), complaints)

    async def read(
        self, type: str, current: RemoteObject, meta: Value, *, channel: Channel | None = None
    ) -> Answer:
        codec = await self._codec(Mode.MANAGED, type)
        call = messages.ReadResource
        request = call.Request(
            type_name=type,
            current_state=codec.value(current.value),
            private=current.private,
            current_identity=codec.identity(current.identity),
            client_capabilities=self._capabilities,
        )
        return await self._operations.run(
            codec, request, call.Response, codec.refreshed, meta, channel, Activity.REFRESH, current.value
        )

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
        codec = await self._codec(Mode.MANAGED, type)
        call = messages.PlanResourceChange
        request = call.Request(
            type_name=type,
            prior_state=codec.value(prior.value),
            prior_private=prior.private,
            prior_identity=codec.identity(prior.identity),
            planned_private=planned_private,
            proposed_new_state=codec.value(proposed),
            config=codec.value(config),
            client_capabilities=self._capabilities,
        )
        return await self._operations.run(
            codec, request, call.Response, codec.planned, meta, channel, Activity.PLAN, proposed
        )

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
        codec = await self._codec(Mode.MANAGED, type)
        call = messages.ApplyResourceChange
        request = call.Request(
            type_name=type,
            prior_state=codec.value(prior),
            planned_state=codec.value(planned.value),
            planned_private=planned.private,
            planned_identity=codec.identity(planned.identity),
            config=codec.value(config),
        )
        action = Activity.CREATE if isinstance(prior, Null) else Activity.UPDATE
        subject = planned.value
        if isinstance(subject, Null):
            action = Activity.DELETE
            subject = prior
        return await self._operations.run(
            codec, request, call.Response, codec.applied, meta, channel, action, subject
        )

    async def read_data(
        self, type: str, config: Value, meta: Value, *, channel: Channel | None = None
    ) -> Answer:
        codec = await self._codec(Mode.DATA, type)
        call = messages.ReadDataSource
        request = call.Request(
            type_name=type,
            config=codec.value(config),
            client_capabilities=self._capabilities,
        )
        return await self._operations.run(
            codec, request, call.Response, codec.data, meta, channel, Activity.READ, config
        )

    async def import_object(
        self, type: str, id: str | None, identity: Value | None, *, channel: Channel | None = None
    ) -> Answer:
        codec = await self._codec(Mode.MANAGED, type)
        call = messages.ImportResourceState
        request = call.Request(type_name=type, id=id, client_capabilities=self._capabilities)
        if id is None and identity is not None:
            if codec.identity_schema is None:
                return refusal("Resource has no identity", f"A {type} can only be imported by its id.")
            wanted = encode(identity, codec.identity_schema.block.type, f"the identity of {type}")
            request.identity.identity_data.CopyFrom(wanted)
        return await self._operations.run(
            codec, request, call.Response, codec.imported, NULL, channel, Activity.IMPORT, NULL
        )

    async def move(self, source: ProviderSource, source_type: str, stored: StoredObject, type: str) -> Answer:
        codec = await self._codec(Mode.MANAGED, type)
        if not (await self._link.schemas()).catalog.moves:
            return cannot_move(source_type, type)
        call = messages.MoveResourceState
        request = call.Request(
            source_provider_address=str(source),
            source_type_name=source_type,
            source_schema_version=stored.schema_version,
            source_state=messages.RawState(json=stored.attributes),
            source_private=stored.private,
            target_type_name=type,
        )
        if stored.identity and stored.identity.data is not None:
            request.source_identity.json = dumps(stored.identity.data)
            request.source_identity_schema_version = stored.identity.version
        response = await self._link.call("MoveResourceState", request, call.Response)
        return codec.existing(
            codec.answer(
                response.diagnostics, response.target_state, response.target_private, response.target_identity
            ),
            "a move",
        )

    async def open(self, type: str, config: Value) -> Answer:
        codec = await self._codec(Mode.EPHEMERAL, type)
        call = messages.OpenEphemeralResource
        request = call.Request(
            type_name=type, config=codec.value(config), client_capabilities=self._capabilities
        )
        response = await self._link.call("OpenEphemeralResource", request, call.Response)
        answer = codec.answer(
            response.diagnostics, response.result, response.private, deferred=deferral_in(response)
        )
        return replace(answer, renew_at=_renew_at(response))

    async def renew(self, type: str, private: bytes) -> Answer:
        call = messages.RenewEphemeralResource
        request = call.Request(type_name=type, private=private or None)
        response = await self._link.call("RenewEphemeralResource", request, call.Response)
        kept = RemoteObject(NULL, response.private if response.HasField("private") else private)
        return Answer(kept, complaints_from(response.diagnostics), renew_at=_renew_at(response))

    async def close_ephemeral(self, type: str, private: bytes) -> Answer:
        call = messages.CloseEphemeralResource
        request = call.Request(type_name=type, private=private or None)
        response = await self._link.call("CloseEphemeralResource", request, call.Response)
        return Answer(complaints=complaints_from(response.diagnostics))

    async def plan_action(self, type: str, config: Value) -> Answer:
        codec = await self._codec(Mode.ACTION, type)
        call = messages.PlanAction
        request = call.Request(
            action_type=type, config=codec.value(config), client_capabilities=_CAPABILITIES
        )
        response = await self._link.call("PlanAction", request, call.Response)
        complaints = complaints_from(response.diagnostics)
        if response.HasField("deferred"):
            complaints.append(codec.bug("Provider deferred an action", "put it off, which is not allowed"))
        return Answer(complaints=complaints)

    async def invoke(self, type: str, config: Value, on_progress: Callable[[str], None]) -> Answer:
        codec = await self._codec(Mode.ACTION, type)
        call = messages.InvokeAction
        request = call.Request(
            action_type=type, config=codec.value(config), client_capabilities=_CAPABILITIES
        )
        connection = await self._link.connect()
        async with aclosing(connection.answers("InvokeAction", request, call.Event)) as events:
            async for event in events:
                if event.HasField("completed"):
                    return Answer(complaints=complaints_from(event.completed.diagnostics))
                on_progress(event.progress.message)
        raise connection.failed("InvokeAction", "it ended the call without saying how the action went")

    async def list_objects(self, type: str, config: Value, limit: int, *, whole: bool) -> Listing:
        from headway.providers import listing

        query = await self._codec(Mode.LIST, type)
        return await listing.find(
            self._link, query, await self._codec(Mode.MANAGED, type), config, limit, whole
        )

    async def functions(self) -> Mapping[str, ProviderFunction]:
        from headway.providers.functions import load_functions

        return await load_functions(self._link, configured=self._configured)

    async def stop(self) -> None:
        with suppress(HeadwayError, TimeoutError):
            async with asyncio.timeout(_STOP_SECONDS):
                # Giving up on a send would cancel its whole call, and lose the result.
                await asyncio.gather(asyncio.shield(self._operations.cancel()), self._link.stop())

    async def close(self) -> None:
        await self._link.close()

    async def _configuration(self, config: Value) -> messages.DynamicValue:
        return encode(
            config, (await self.schema()).provider.type, f"the configuration of {self.source.short}"
        )

    async def _codec(self, mode: Mode, type: str) -> ResourceCodec:
        if (mode, type) not in self._codecs:
            schemas = await self._link.schemas()
            known = schemas.provider.resources[mode]
            if type not in known:
                detail = f'The provider {self.source.short} has no {mode} resource type "{type}".'
                raise error("Invalid resource type", detail + did_you_mean(type, known))
            identity = schemas.provider.identities.get(type) if mode is Mode.MANAGED else None
            self._codecs[mode, type] = ResourceCodec(self.source, type, known[type], identity)
        return self._codecs[mode, type]


def _renew_at(
    response: messages.OpenEphemeralResource.Response | messages.RenewEphemeralResource.Response,
) -> float | None:
    return (
        response.renew_at.seconds + response.renew_at.nanos / 1e9 if response.HasField("renew_at") else None
    )
