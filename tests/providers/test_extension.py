"""The extension protocol, against a provider whose every move the test dictates."""

import asyncio
import json
import math
import tempfile
from contextlib import asynccontextmanager

import grpc
import pytest
from msgspec.msgpack import Ext, encode

from headway.diagnostics import HeadwayError, error
from headway.events import Status
from headway.protocol import extension_pb2 as wire
from headway.protocol import messages
from headway.protocol.schemas import schema_to_message
from headway.providers.interface import RemoteObject, Unfinished
from headway.providers.reattach import reattached
from headway.schema.model import AttributeSchema, BlockSchema, ResourceSchema
from headway.values import NULL, STRING, Object
from tests.support.plugins import Recorder, accepted, until

DISK = Object({"name": "a"})
PACKED = {"msgpack": encode({"name": "a"})}
SCHEMA = schema_to_message(ResourceSchema(BlockSchema({"name": AttributeSchema(STRING, optional=True)})))
FAILURE = [{"severity": "ERROR", "summary": "No room"}]


def say(**message):
    return wire.FromProvider(**message).SerializeToString()


def result(diagnostics=(), **more):
    return say(result={"apply": {"new_state": PACKED, "diagnostics": diagnostics}, **more})


@asynccontextmanager
async def scripted(script, calls=("APPLY",)):
    """`script` yields what to send, given a function that awaits the engine's next message."""

    def answering(message):
        async def answer(request, context):
            return message.SerializeToString()

        return grpc.unary_unary_rpc_method_handler(answer)

    async def run(_, context):
        async for message in script(context.read):
            await context.write(message)

    stock = {
        "GetProviderSchema": answering(
            messages.GetProviderSchema.Response(resource_schemas={"disk": SCHEMA})
        ),
        "ReadResource": answering(messages.ReadResource.Response(new_state=PACKED, private=b"stock")),
    }
    extension = {
        "Describe": answering(wire.Describe.Response(calls=calls)),
        "Run": grpc.stream_stream_rpc_method_handler(run, wire.FromEngine.FromString),
    }
    services = {"tfplugin6.Provider": stock, "headway.extension.v1.Extension": extension}
    server = grpc.aio.server(
        handlers=[grpc.method_handlers_generic_handler(*each) for each in services.items()]
    )
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        server.add_insecure_port(f"unix:{directory}/socket")
        await server.start()
        entry = {"ProtocolVersion": 6, "Addr": {"Network": "unix", "String": f"{directory}/socket"}}
        [launch] = reattached({"TF_REATTACH_PROVIDERS": json.dumps({"scripted": entry})}).values()
        provider = launch()
        try:
            async with asyncio.timeout(60):
                yield provider
        finally:
            await provider.close()
            await server.stop(0)


def create(provider, channel):
    return provider.apply("disk", NULL, RemoteObject(DISK), DISK, NULL, channel=channel)


async def test_a_create_reports_waits_and_fails_halfway():
    channel = Recorder("token-1")

    async def script(hear):
        channel.happened.append((await hear()).start.token)
        for percent in 10, 20:
            yield say(status={"phase": "formatting", "percent": percent, "blocks_nobody": True})
        for _ in range(2):
            yield say(reclaim={})
            channel.happened.append((await hear()).WhichOneof("message"))
        yield result(FAILURE, incomplete={"step": "tag", "remaining": ["tag"]}, token_honoured=True)

    async with scripted(script) as provider:
        answer = await create(provider, channel)
    assert channel.happened == ["token-1", "lend", "reclaim", "ack", "ack"]
    assert channel.statuses == [Status(phase="formatting", percent=each) for each in (10, 20)]
    assert (answer.failed, answer.object.value) == (True, DISK)
    assert (answer.unfinished, answer.token_honoured) == (Unfinished("tag", ("tag",)), True)


async def test_a_checkpoint_is_acknowledged_only_once_it_is_stored():
    class SlowDisk(Recorder):
        async def checkpoint(self, reached, unfinished, token_honoured):
            await asyncio.sleep(0.1)
            await super().checkpoint(reached, unfinished, token_honoured)

    channel = SlowDisk()

    async def script(hear):
        await hear()
        yield say(checkpoint={"state": PACKED, "private": b"note", "unfinished": {"step": "resize"}})
        channel.happened.append((await hear()).WhichOneof("message"))
        yield result()

    async with scripted(script) as provider:
        answer = await create(provider, channel)
    assert channel.happened == [(RemoteObject(DISK, b"note"), Unfinished("resize")), "ack"]
    assert (accepted(answer).value, answer.unfinished) == (DISK, None)


class FullDisk(Recorder):
    async def checkpoint(self, reached, unfinished, token_honoured):
        raise error("Cannot write the journal")


@pytest.mark.parametrize(
    ("state", "summary"),
    [
        ({"name": "a"}, "Cannot write the journal"),
        (None, "Invalid checkpoint"),
        ({"name": Ext(0, b"\0")}, "Invalid checkpoint"),
        ({"name": 7}, "Provider returned an invalid value"),
    ],
)
async def test_a_checkpoint_that_is_not_stored_cancels_but_loses_no_object(state, summary):
    channel = FullDisk()

    async def script(hear):
        await hear()
        yield say(checkpoint={"state": {"msgpack": encode(state)}})
        channel.happened.append((await hear()).WhichOneof("message"))
        yield result()

    async with scripted(script) as provider:
        answer = await create(provider, channel)
    assert channel.happened == ["cancel"]
    assert ([each.summary for each in answer.complaints], answer.object.value) == ([summary], DISK)


async def test_a_delete_cannot_store_a_checkpoint():
    async def script(hear):
        await hear()
        yield say(checkpoint={"state": PACKED})
        await hear()
        yield result()

    async with scripted(script) as provider:
        answer = await provider.apply(
            "disk", DISK, RemoteObject(NULL), NULL, NULL, channel=(channel := Recorder())
        )
    assert ([each.summary for each in answer.complaints], channel.happened) == (["Invalid checkpoint"], [])


async def test_stopping_cancels_every_operation_and_hears_it_out():
    async def script(hear):
        await hear()
        yield say(status={"message": "busy"})
        yield result(FAILURE if (await hear()).HasField("cancel") else [], incomplete={})

    channels = [Recorder() for _ in range(5)]
    async with scripted(script) as provider:
        running = asyncio.gather(*(create(provider, each) for each in channels))
        await until(lambda: all(each.statuses for each in channels))
        await provider.stop()
        outcomes = [
            (each.complaints[0].summary, each.object.value, each.unfinished) for each in await running
        ]
    assert outcomes == [("No room", DISK, Unfinished())] * 5


@pytest.mark.parametrize("stopped", [False, True])
async def test_a_result_survives_a_send_that_comes_too_late(stopped):
    async def script(hear):
        await hear()
        yield say(checkpoint={"state": PACKED})
        yield say(status={"message": "giving up"})
        yield result()

    class Late(Recorder):
        async def checkpoint(self, reached, unfinished, token_honoured):
            await asyncio.sleep(0.1)
            if stopped:
                await provider.stop()

    async with scripted(script) as provider:
        assert accepted(await create(provider, Late())).value == DISK


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (say(status={}), "without its result"),
        (say(result={"read": {}}), "without its result"),
        (b"\xff", "not a message of the protocol"),
    ],
)
async def test_an_operation_without_its_result_has_no_answer(sent, cause):
    async def script(hear):
        yield sent

    async with scripted(script) as provider:
        with pytest.raises(HeadwayError, match=f"failed ApplyResourceChange: .*{cause}"):
            await create(provider, Recorder())


async def test_an_incomplete_object_is_never_a_success():
    async def script(hear):
        yield result(incomplete={})

    async with scripted(script) as provider:
        assert (await create(provider, Recorder())).failed


async def test_only_the_calls_that_a_provider_names_go_over_the_extension():
    async def script(hear):
        yield say(result={"read": {"new_state": PACKED, "private": b"extended"}})

    for calls, channel, way in [
        (["READ"], Recorder(), b"extended"),
        (["READ"], None, b"stock"),
        ([], Recorder(), b"stock"),
    ]:
        async with scripted(script, calls) as provider:
            assert (
                accepted(await provider.read("disk", RemoteObject(DISK), NULL, channel=channel)).private
                == way
            )


async def test_a_flood_and_absurd_statuses_do_no_harm():
    async def script(hear):
        for _ in range(5000):
            yield say(status={"blocks_nobody": True})
        yield b""
        yield say(
            status={"message": "x" * 20_000_000, "percent": 250, "attempt": -1, "retry_in_seconds": math.nan}
        )
        yield result()

    async with scripted(script) as provider:
        accepted(await create(provider, channel := Recorder()))
    assert channel.happened == ["lend"]
    assert channel.statuses[-1] == Status(message="(too long to show)", percent=100)
