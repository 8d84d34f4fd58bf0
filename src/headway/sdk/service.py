"""The calls of the plugin protocol, answered for one configuration of a provider.

Each method fills in its response. Whatever it raises becomes a diagnostic in that response.
"""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from headway.protocol import tfplugin6_pb2 as pb
from headway.protocol.packing import pack
from headway.protocol.values import path_to_message, value_from_message
from headway.sdk import schemas
from headway.sdk.call import Call, Link, World, run
from headway.sdk.codec import decode, encode
from headway.sdk.complaints import complaint_about, masked
from headway.sdk.errors import Error, NotFound
from headway.sdk.kinds import Kind
from headway.sdk.matching import expected, respelled
from headway.sdk.operation import handle
from headway.sdk.planning import Planner
from headway.sdk.provider import Provider
from headway.sdk.shapes import Shape
from headway.sdk.stored import Private, restored, stored_data, upgraded
from headway.sdk.validation import check
from headway.sdk.writing import Write
from headway.values import NULL, Null, Object, Value, is_known

_CAPABILITIES = pb.ServerCapabilities(
    plan_destroy=True, get_provider_schema_optional=True, move_resource_state=True
)


class Service:
    def __init__(self, provider: Provider, world: World) -> None:
        self.provider, self._world = provider, world
        self._settings: Value = NULL
        self._connected: list[Any] = []
        self._handlers: dict[Kind, Any] = {}
        self._leases: dict[bytes, Any] = {}
        self._running: dict[Call, asyncio.Task[Any]] = {}

    def start(self, name: str, request: Any, link: Link) -> tuple[Call, asyncio.Future[Any]]:
        """Begin a call. If the engine goes away it is asked to stop, and is never cut off."""
        call = Call(link, self._world, getattr(request, "type_name", ""))
        call.confide(self.provider._settings, self._settings)
        task = self._running[call] = asyncio.create_task(self._answer(name, call, request))
        task.add_done_callback(lambda _: self._running.pop(call))
        return call, asyncio.shield(task)

    async def _answer(self, name: str, call: Call, request: Any) -> Any:
        response = getattr(pb, name).Response()
        try:
            await getattr(self, name)(call, request, response)
        except Exception as fault:
            call.complaints.append(complaint_about(fault, self.provider._home))
        secrets = call.secrets() if call.complaints else set()
        for each in call.complaints:
            summary, detail = masked(each.summary, secrets), masked(each.detail, secrets)
            if name == "CallFunction":
                response.error.text = f"{summary}: {detail}" if detail else summary
                continue
            response.diagnostics.add(
                severity=pb.Diagnostic.WARNING if each.warning else pb.Diagnostic.ERROR,
                summary=summary,
                detail=detail,
                attribute=path_to_message(each.path) if each.path else None,
            )
        return response

    def _client(self) -> Any:
        if self._connected:
            return self._connected[0]
        if is_known(self._settings):
            raise Error("Provider is not configured", "Its client was needed before there was one.")
        detail = "It depends on values that are known only after apply. Apply those first, with -target."
        raise Error("Provider configuration is not known yet", detail)

    def _find(self, kinds: Mapping[str, Kind], name: str) -> tuple[Kind, Any]:
        if (kind := kinds.get(name)) is None:
            raise Error("Unknown type", f'This provider has no "{name}" of that kind.')
        if kind not in self._handlers:
            self._handlers[kind] = kind.handlers(self._client)
        return kind, self._handlers[kind]

    # The provider itself.

    async def GetMetadata(self, call: Call, request: Any, response: Any) -> None:
        response.server_capabilities.CopyFrom(_CAPABILITIES)
        for listed, kinds in self._kinds(
            response.resources, response.data_sources, response.ephemeral_resources
        ):
            for name in kinds:
                listed.add(type_name=name)
        for name in self.provider._functions:
            response.functions.add(name=name)

    async def GetProviderSchema(self, call: Call, request: Any, response: Any) -> None:
        response.server_capabilities.CopyFrom(_CAPABILITIES)
        response.provider.CopyFrom(schemas.settings_schema(self.provider._settings))
        places = response.resource_schemas, response.data_source_schemas, response.ephemeral_resource_schemas
        for listed, kinds in self._kinds(*places):
            for name, kind in kinds.items():
                listed[name].CopyFrom(schemas.kind_schema(kind))
        await self.GetFunctions(call, request, response)

    def _kinds(self, *places: Any) -> list[tuple[Any, dict[str, Kind]]]:
        provider = self.provider
        return list(
            zip(places, (provider._resources, provider._data_sources, provider._ephemerals), strict=True)
        )

    async def GetResourceIdentitySchemas(self, call: Call, request: Any, response: Any) -> None:
        for name, kind in self.provider._resources.items():
            if kind.identity:
                response.identity_schemas[name].CopyFrom(schemas.identity_schema(kind))

    async def GetFunctions(self, call: Call, request: Any, response: Any) -> None:
        for name, function in self.provider._functions.items():
            response.functions[name].CopyFrom(schemas.function_schema(function))

    async def ConfigureProvider(self, call: Call, request: Any, response: Any) -> None:
        shape = self.provider._settings
        self._settings = expected(shape, _take(call, shape, request.config))
        self._connected = []
        if is_known(self._settings):
            self._connected = [await run(self.provider._connect, decode(shape, self._settings))]

    async def StopProvider(self, call: Call, request: Any, response: Any) -> None:
        for each in self._running:
            each.stop.set()

    # Validation.

    async def ValidateProviderConfig(self, call: Call, request: Any, response: Any) -> None:
        shape = self.provider._settings
        if not isinstance(config := _take(call, shape, request.config), Null):
            call.complaints.extend(check(shape, config))

    async def ValidateResourceConfig(self, call: Call, request: Any, response: Any) -> None:
        await self._validate(call, self.provider._resources, request)

    async def ValidateDataResourceConfig(self, call: Call, request: Any, response: Any) -> None:
        await self._validate(call, self.provider._data_sources, request)

    async def ValidateEphemeralResourceConfig(self, call: Call, request: Any, response: Any) -> None:
        await self._validate(call, self.provider._ephemerals, request)

    async def _validate(self, call: Call, kinds: Mapping[str, Kind], request: Any) -> None:
        kind, handlers = self._find(kinds, request.type_name)
        config = _take(call, kind.shape, request.config)
        call.complaints.extend(check(kind.shape, config))
        if kind.defines("validate") and not call.failed:
            await handle(call, handlers.validate, Planner(kind.shape, NULL, config, call.complaints).plan)

    # Managed resources.

    async def UpgradeResourceState(self, call: Call, request: Any, response: Any) -> None:
        kind, handlers = self._find(self.provider._resources, request.type_name)
        raw = request.raw_state.json
        state = await upgraded(kind.shape, raw, request.version, handlers.version, handlers.upgrade)
        _give(response.upgraded_state, kind.shape, state)

    async def UpgradeResourceIdentity(self, call: Call, request: Any, response: Any) -> None:
        kind, handlers = self._find(self.provider._resources, request.type_name)
        raw, current = request.raw_identity.json, handlers.identity_version
        identity = await upgraded(
            kind.identity_shape, raw, request.version, current, handlers.upgrade_identity
        )
        _give(response.upgraded_identity.identity_data, kind.identity_shape, identity)

    async def MoveResourceState(self, call: Call, request: Any, response: Any) -> None:
        kind, handlers = self._find(self.provider._resources, request.target_type_name)
        source = request.source_provider_address, request.source_type_name, request.source_schema_version
        data = await run(handlers.move, *source, stored_data(request.source_state.json))
        if data is None:
            raise Error("Unsupported move", f"A {source[1]} of {source[0]} cannot become a {kind.name}.")
        give_object(kind, restored(kind.shape, data), response.target_state, response.target_identity)

    async def ImportResourceState(self, call: Call, request: Any, response: Any) -> None:
        kind, handlers = self._find(self.provider._resources, request.type_name)
        state = restored(kind.shape, {})
        assert isinstance(state, Object)
        if request.HasField("identity") and not request.id:
            given = _take(call, kind.identity_shape, request.identity.identity_data)
            identity = expected(kind.identity_shape, given)
            assert isinstance(identity, Object)
            state = Object({**state.entries, **identity.entries})
        elif kind.defines("import_id"):
            model = decode(kind.shape, state)
            await handle(call, handlers.import_id, model, request.id)
            state = encode(kind.shape, model, kind.model.__name__)
        else:
            state = Object({**state.entries, kind.import_attribute(): request.id})
        imported = response.imported_resources.add(type_name=kind.name, private=Private(call.private).write())
        give_object(kind, state, imported.state, imported.identity)

    async def ReadResource(self, call: Call, request: Any, response: Any) -> None:
        kind, handlers = self._find(self.provider._resources, request.type_name)
        state = _take(call, kind.shape, request.current_state)
        call.private = Private.read(request.private).data
        call.allow(kind.timeout("read", state))
        try:
            state = await _read(call, kind, handlers.read, state)
        except NotFound:
            state = NULL
        finally:
            give_object(kind, state, response.new_state, response.new_identity)
        response.private = Private(call.private).write()

    async def PlanResourceChange(self, call: Call, request: Any, response: Any) -> None:
        kind, handlers = self._find(self.provider._resources, request.type_name)
        prior, config = _take(call, kind.shape, request.prior_state), _take(call, kind.shape, request.config)
        call.private = Private.read(request.prior_private).data
        planner = Planner(kind.shape, prior, config, call.complaints)
        planner.modify_attributes()
        if kind.defines("plan"):
            await handle(call, handlers.plan, planner.plan)
        planned = planner.finish()
        _give(response.planned_state, kind.shape, planned.value)
        response.requires_replace.extend(map(path_to_message, planned.replacing))
        response.planned_private = Private(call.private, planned.renewed).write()
        if request.HasField("prior_identity"):
            response.planned_identity.CopyFrom(request.prior_identity)

    async def ApplyResourceChange(self, call: Call, request: Any, response: Any) -> None:
        kind, handlers = self._find(self.provider._resources, request.type_name)
        state = prior = _take(call, kind.shape, request.prior_state)
        planned, private = (
            _take(call, kind.shape, request.planned_state),
            Private.read(request.planned_private),
        )
        call.private = private.data
        try:
            if isinstance(planned, Null):
                call.allow(kind.timeout("delete", prior))
                await _delete(call, kind, handlers, prior)
                state = NULL
            else:
                call.allow(kind.timeout("create" if isinstance(prior, Null) else "update", planned))
                config = _take(call, kind.shape, request.config)
                write = Write(
                    call, kind, handlers, prior=prior, planned=planned, config=config, renewed=private.renewed
                )
                try:
                    state = await write.run()
                except (Exception, asyncio.CancelledError) as fault:
                    call.complaints.append(complaint_about(fault, self.provider._home))
                    state = write.salvage()
        finally:
            give_object(kind, state, response.new_state, response.new_identity)
        response.private = Private(call.private).write()

    # Data sources, ephemeral resources and functions.

    async def ReadDataSource(self, call: Call, request: Any, response: Any) -> None:
        kind, handlers = self._find(self.provider._data_sources, request.type_name)
        query = expected(kind.shape, _take(call, kind.shape, request.config))
        call.allow(kind.timeout("read", query))
        _give(response.state, kind.shape, await _read(call, kind, handlers.read, query))

    async def OpenEphemeralResource(self, call: Call, request: Any, response: Any) -> None:
        kind, handlers = self._find(self.provider._ephemerals, request.type_name)
        wanted = expected(kind.shape, _take(call, kind.shape, request.config))
        model = _model(call, kind, wanted)
        _renew_in(await handle(call, handlers.open, model), response)
        response.private = os.urandom(16)
        self._leases[response.private] = model
        result = respelled(kind.shape, encode(kind.shape, model, kind.model.__name__), wanted)
        _give(response.result, kind.shape, result)

    async def RenewEphemeralResource(self, call: Call, request: Any, response: Any) -> None:
        kind, handlers = self._find(self.provider._ephemerals, request.type_name)
        response.private = request.private
        model = _watched(call, kind, self._leases[request.private])
        _renew_in(await handle(call, handlers.renew, model), response)

    async def CloseEphemeralResource(self, call: Call, request: Any, response: Any) -> None:
        kind, handlers = self._find(self.provider._ephemerals, request.type_name)
        await handle(call, handlers.close, _watched(call, kind, self._leases.pop(request.private)))

    async def CallFunction(self, call: Call, request: Any, response: Any) -> None:
        if (function := self.provider._functions.get(request.name)) is None:
            raise Error("Unknown function", f'This provider has no function "{request.name}".')
        arguments = []
        for at, (name, shape) in enumerate(function.parameters_for(len(request.arguments))):
            value = _take(call, shape, request.arguments[at])
            call.complaints.extend(each for each in check(shape, value, (name,)) if not each.warning)
            if call.failed:
                response.error.function_argument = at
                return
            arguments.append(decode(shape, expected(shape, value)))
        result = await run(function.function, *arguments)
        _give(response.result, function.returns, encode(function.returns, result, f"{function.name}()"))


def _take(call: Call, shape: Shape, message: pb.DynamicValue) -> Value:
    return call.confide(shape, value_from_message(message, shape.type))


def _give(message: pb.DynamicValue, shape: Shape, value: Value) -> None:
    message.msgpack = pack(value, shape.type)


def give_object(
    kind: Kind, state: Value, message: pb.DynamicValue, identity: pb.ResourceIdentityData
) -> None:
    _give(message, kind.shape, state)
    if isinstance(found := kind.identity_of(state), Object):
        _give(identity.identity_data, kind.identity_shape, found)


def _model(call: Call, kind: Kind, value: Value) -> Any:
    return _watched(call, kind, decode(kind.shape, value))


def _watched(call: Call, kind: Kind, model: Any) -> Any:
    """Secrets that a handler assigns to the model are masked too."""
    call.confidential.append(lambda: (kind.shape, kind.snapshot(model)))
    return model


async def _read(call: Call, kind: Kind, read: Any, known: Value) -> Value:
    model = _model(call, kind, known)
    await handle(call, read, model)
    return respelled(kind.shape, encode(kind.shape, model, kind.model.__name__), known)


async def _delete(call: Call, kind: Kind, handlers: Any, prior: Value) -> None:
    with suppress(NotFound):
        await handle(call, handlers.delete, decode(kind.shape, prior))


def _renew_in(seconds: float | None, response: Any) -> None:
    if seconds is not None:
        response.renew_at.FromMilliseconds(int((time.time() + seconds) * 1000))
