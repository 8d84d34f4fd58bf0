"""Calls to a provider's process over gRPC, in whichever version of the protocol it chose."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Self, TypeVar

import grpc
from google.protobuf.message import DecodeError, Message

from headway.diagnostics import HeadwayError, error
from headway.protocol.messages import method_paths
from headway.providers.host import Handshake, Host

Response = TypeVar("Response", bound=Message)

_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_send_message_length", -1),
    ("grpc.default_authority", "localhost"),
    ("grpc.enable_http_proxy", 0),
    # A create that is sent twice makes two objects.
    ("grpc.enable_retries", 0),
    # Go's server hangs up on a client that pings often, so the window is fixed and not probed for.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 16 << 20),
)
_GARBLED = "its answer is not a message of the protocol"
_PARTING_SECONDS = 1
_CUT_OFF = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


class UnimplementedError(HeadwayError):
    """The provider is older than this call."""


class Connection:
    """Belongs to the event loop that it is made in."""

    def __init__(self, host: Host, handshake: Handshake) -> None:
        self.protocol = handshake.protocol
        self._host = host
        self._target = handshake.target
        self._blocking: grpc.Channel | None = None
        self._channel = grpc.aio.insecure_channel(handshake.target, _OPTIONS)
        self._methods: dict[str, grpc.aio.UnaryUnaryMultiCallable[bytes, bytes]] = {
            name: self._channel.unary_unary(path) for name, path in method_paths(self.protocol).items()
        }
        self._draining = asyncio.create_task(self._drain_output())

    async def call(self, name: str, request: Message, response: type[Response]) -> Response:
        """Make the call that version 6 knows by this name, or another service's by its path."""
        method = self._methods.get(name) or self._channel.unary_unary(name)
        try:
            return response.FromString(await method(request.SerializeToString()))
        except DecodeError:
            raise self.failed(name, _GARBLED) from None
        except grpc.aio.AioRpcError as fault:
            raise await self.explain(name, fault) from None

    def call_blocking(self, name: str, request: Message, response: type[Response]) -> Response:
        """The same, for a caller that cannot wait in the loop. It goes over a channel of its own."""
        if self._blocking is None:
            self._blocking = grpc.insecure_channel(self._target, _OPTIONS)
        method: grpc.UnaryUnaryMultiCallable[bytes, bytes]
        method = self._blocking.unary_unary(method_paths(self.protocol)[name])
        try:
            return response.FromString(method(request.SerializeToString()))
        except DecodeError:
            raise self.failed(name, _GARBLED) from None
        except grpc.RpcError as fault:
            crashed = fault.code() in _CUT_OFF and self._host.wait_for_end()
            raise self._host.crash() if crashed else self._refused(name, fault) from None

    def stream(self, path: str, name: str) -> Stream:
        """Open a call with messages both ways. `name` is for errors."""
        return Stream(self, self._channel.stream_stream(path)(), name)

    async def close(self) -> None:
        if self._blocking:
            self._blocking.close()
        await self._channel.close()
        await asyncio.wait([self._draining])

    async def explain(self, name: str, fault: grpc.aio.AioRpcError) -> HeadwayError:
        if fault.code() in _CUT_OFF and await asyncio.to_thread(self._host.wait_for_end):
            return self._host.crash()
        return self._refused(name, fault)

    def _refused(self, name: str, fault: grpc.RpcError) -> HeadwayError:
        if fault.code() is grpc.StatusCode.UNIMPLEMENTED:
            return UnimplementedError(self.failed(name, "it does not implement that call").diagnostics)
        return self.failed(name, f"{fault.details()} (gRPC status {fault.code().name})")

    def failed(self, name: str, cause: str) -> HeadwayError:
        return error(
            "Provider call failed", f"The provider {self._host.source.short} failed {name}: {cause}."
        )

    async def _drain_output(self) -> None:
        """What a Go provider prints after its handshake comes this way, and blocks it unless we take it."""
        with suppress(grpc.aio.AioRpcError, grpc.aio.UsageError):
            stream: grpc.aio.UnaryStreamMultiCallable[bytes, bytes]
            stream = self._channel.unary_stream("/plugin.GRPCStdio/StreamStdio")
            async for _ in stream(b""):
                pass


class Stream:
    """One task receives, inside `async with`. Any may send."""

    def __init__(
        self, connection: Connection, call: grpc.aio.StreamStreamCall[bytes, bytes], name: str
    ) -> None:
        self._connection = connection
        self._call = call
        self._name = name
        self._sending = asyncio.Lock()
        # Unlike `read`, this still gives what has arrived after a send has failed.
        self._incoming: AsyncIterator[bytes] = aiter(call)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        """Let the provider end the call in good order. Nothing that happens now can undo its answer."""
        try:
            if failure is None:
                with suppress(TimeoutError, grpc.aio.AioRpcError, grpc.aio.InternalError):
                    async with asyncio.timeout(_PARTING_SECONDS), self._sending:
                        await self._call.done_writing()
                        await self._call.code()
        finally:
            self._call.cancel()

    async def send(self, message: Message) -> None:
        """If the call is over, it is for `receive` to say why."""
        async with self._sending:
            with suppress(asyncio.InvalidStateError, grpc.aio.AioRpcError):
                await self._call.write(message.SerializeToString())

    async def receive(self, kind: type[Response]) -> Response | None:
        try:
            data = await anext(self._incoming, None)
            return None if data is None else kind.FromString(data)
        except DecodeError:
            raise self.failed(_GARBLED) from None
        except grpc.aio.AioRpcError as fault:
            raise await self._connection.explain(self._name, fault) from None

    def failed(self, cause: str) -> HeadwayError:
        return self._connection.failed(self._name, cause)
