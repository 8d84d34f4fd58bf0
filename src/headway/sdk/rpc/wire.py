"""Values out of requests and into responses, with note taken of the secrets in them."""

from __future__ import annotations

from typing import Any

from headway.protocol import tfplugin6_pb2 as pb
from headway.protocol.packing import pack
from headway.protocol.values import value_from_message
from headway.sdk.call import Call
from headway.sdk.codec import decode, encode
from headway.sdk.kinds import Kind
from headway.sdk.matching import respelled
from headway.sdk.operation import handle
from headway.sdk.shapes import Shape
from headway.values import Object, Value


def take(call: Call, shape: Shape, message: pb.DynamicValue) -> Value:
    return call.confide(shape, value_from_message(message, shape.type))


def give(message: pb.DynamicValue, shape: Shape, value: Value) -> None:
    message.msgpack = pack(value, shape.type)


def give_object(
    kind: Kind, state: Value, message: pb.DynamicValue, identity: pb.ResourceIdentityData
) -> None:
    give(message, kind.shape, state)
    if isinstance(found := kind.identity_of(state), Object):
        give(identity.identity_data, kind.identity_shape, found)


def watched(call: Call, kind: Kind, model: Any) -> Any:
    """Secrets that a handler assigns to the model are masked too."""
    call.confidential.append(lambda: (kind.shape, kind.snapshot(model)))
    return model


async def read_into(call: Call, kind: Kind, read: Any, known: Value) -> Value:
    model = watched(call, kind, decode(kind.shape, known))
    await handle(call, read, model)
    return respelled(kind.shape, encode(kind.shape, model, kind.model.__name__), known)
