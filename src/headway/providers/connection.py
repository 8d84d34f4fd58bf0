"""Calls to a provider's process over gRPC, in whichever version of the protocol it chose."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from typing import TypeVar

import grpc
from google.protobuf.message import DecodeError, Message

from headway.diagnostics import HeadwayError, error
from headway.protocol.messages import method_paths
from headway.providers.process import Handshake, PluginProcess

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


class UnimplementedError(HeadwayError):
    """The provider is older than this call."""


class Connection:
    """Belongs to the event loop that it is made in."""

    def __init__(self, process: PluginProcess, handshake: Handshake) -> None:
        self.protocol = handshake.protocol
        self._process = process
        self._channel = grpc.aio.insecure_channel(f"unix:{_escape(handshake.socket)}", _OPTIONS)
        self._methods: dict[str, grpc.aio.UnaryUnaryMultiCallable[bytes, bytes]] = {
            name: self._channel.unary_unary(path) for name, path in method_paths(self.protocol).items()
        }
        self._draining = asyncio.create_task(self._drain_output())

    async def call(self, name: str, request: Message, response: type[Response]) -> Response:
        """Make the call that version 6 knows by this name."""
        try:
            return response.FromString(await self._methods[name](request.SerializeToString()))
        except DecodeError:
            raise self._failed(name, "its answer is not a message of the protocol") from None
        except grpc.aio.AioRpcError as fault:
            raise await self._explain(name, fault) from None

    async def close(self) -> None:
        await self._channel.close()
        await asyncio.wait([self._draining])

    async def _explain(self, name: str, fault: grpc.aio.AioRpcError) -> HeadwayError:
        if fault.code() is grpc.StatusCode.UNIMPLEMENTED:
            return UnimplementedError(self._failed(name, "it does not implement that call").diagnostics)
        cut_off = fault.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
        if cut_off and await self._process.await_end():
            return self._process.crash()
        return self._failed(name, f"{fault.details()} (gRPC status {fault.code().name})")

    def _failed(self, name: str, cause: str) -> HeadwayError:
        return error(
            "Provider call failed", f"The provider {self._process.source.short} failed {name}: {cause}."
        )

    async def _drain_output(self) -> None:
        """What a Go provider prints after its handshake comes this way, and blocks it unless we take it."""
        with suppress(grpc.aio.AioRpcError, grpc.aio.UsageError):
            stream: grpc.aio.UnaryStreamMultiCallable[bytes, bytes]
            stream = self._channel.unary_stream("/plugin.GRPCStdio/StreamStdio")
            async for _ in stream(b""):
                pass


def _escape(path: str) -> str:
    """gRPC reads its target as a URI."""
    return path.replace("%", "%25").replace("?", "%3F").replace("#", "%23")
