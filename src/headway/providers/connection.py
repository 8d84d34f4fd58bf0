"""Calls to a provider's process over gRPC, in whichever version of the protocol it chose."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import partial
from typing import Self, TypeVar, cast

from google.protobuf.message import DecodeError, Message

from headway.diagnostics import HeadwayError, error
from headway.protocol.http2 import OK, UNAVAILABLE, UNIMPLEMENTED, Call, Client, ProtocolError
from headway.protocol.messages import method_paths
from headway.providers.host import Handshake, Host

Response = TypeVar("Response", bound=Message)

_GARBLED = "its answer is not a message of the protocol"
_HOST = "localhost"
_PARTING_SECONDS = 1
_RESERVED_STREAMS = 16
"""Waiting operations leave this many streams free, so that each one that has a slot can get one."""


class UnimplementedError(HeadwayError):
    """The provider is older than this call."""


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)


class _Wire(asyncio.Protocol):
    """Moves bytes between a socket and the client."""

    def __init__(self) -> None:
        self.client = Client()
        self.transport: asyncio.WriteTransport | None = None
        self.loop = asyncio.get_running_loop()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.WriteTransport, transport)

    def data_received(self, data: bytes) -> None:
        try:
            self.client.receive(data)
        except ProtocolError:
            self.close(_GARBLED)
        self.flush()

    def connection_lost(self, failure: Exception | None) -> None:
        self.close("it closed the connection")

    def flush(self) -> None:
        """Write out what is pending. Batching calls would make us and the provider wait for each other."""
        if (data := self.client.take_output()) and self.transport and not self.transport.is_closing():
            self.transport.write(data)

    def close(self, why: str) -> None:
        if self.transport:
            self.transport.abort()
        self.transport = None
        self.client.lose(why)


class _UnderWay:
    """Wraps each wait for an answer, so that the host learns when no call is left."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._waiting = 0

    def __enter__(self) -> None:
        self._waiting += 1

    def __exit__(self, *_: object) -> None:
        self._waiting -= 1
        if not self._waiting:
            self._host.note_idle()


class Connection:
    """A connection to one provider. It belongs to the event loop that it is made in."""

    def __init__(self, host: Host, handshake: Handshake) -> None:
        self.protocol = handshake.protocol
        self.calls = 0
        self.under_way = _UnderWay(host)
        self._host = host
        self._address = handshake.address
        self._tls = handshake.tls
        self._paths = method_paths(self.protocol)
        self._wire = _Wire()
        self._blocking: tuple[socket.socket, Client] | None = None

    async def open(self) -> Self:
        """Connect. If that fails, every call will report the reason."""
        loop = asyncio.get_running_loop()
        connect = loop.create_unix_connection if isinstance(self._address, str) else loop.create_connection
        try:
            await connect(
                lambda: self._wire,
                sock=self._connect(),
                ssl=self._tls,
                server_hostname=_HOST if self._tls else None,
            )
        except OSError as fault:
            self._wire.close(fault.strerror or "it cannot be reached")
        # What a Go provider prints after its handshake comes this way, and blocks it unless we take it.
        output = Call("/plugin.GRPCStdio/StreamStdio", arrived=lambda: output.messages.clear())
        self._wire.client.ask(output, b"")
        return self

    def _connect(self) -> socket.socket:
        if not isinstance(self._address, str):
            connected = socket.create_connection(self._address)
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            return connected
        connected = socket.socket(socket.AF_UNIX)
        try:
            connected.connect(self._address)
        except OSError:
            connected.close()
            raise
        return connected

    def _connect_blocking(self) -> socket.socket:
        connected = self._connect()
        return self._tls.wrap_socket(connected, server_hostname=_HOST) if self._tls else connected

    async def call(self, name: str, request: Message, response: type[Response]) -> Response:
        """Make the call that version 6 knows by this name, or another service's by its path."""
        self.calls += 1
        wire = self._wire
        ended = wire.loop.create_future()
        call = Call(self._paths.get(name, name), partial(_wake, ended))
        wire.client.ask(call, request.SerializeToString())
        wire.flush()
        with self.under_way:
            await ended
        if call.status != OK:
            raise await self.explain(name, call)
        return self.decode(name, call.messages[0] if call.messages else None, response)

    async def answers(
        self, name: str, request: Message, response: type[Response]
    ) -> AsyncGenerator[Response]:
        """Make a call that is answered by many messages. Closing the generator cancels it."""
        self.calls += 1
        stream = self.stream(self._paths[name], name)
        try:
            await stream.send(request, last=True)
            while (message := await stream.receive(response)) is not None:
                yield message
        finally:
            stream.cancel()

    def call_blocking(self, name: str, request: Message, response: type[Response]) -> Response:
        """Make a call without the event loop, over a socket of its own."""
        call = Call(self._paths[name])
        try:
            self._blocking = self._blocking or (self._connect_blocking(), Client())
            connected, client = self._blocking
            client.ask(call, request.SerializeToString())
            while call.status is None:
                connected.sendall(client.take_output())
                if data := connected.recv(1 << 20):
                    client.receive(data)
                else:
                    client.lose("it closed the connection")
        except (OSError, ProtocolError):
            call.status = UNAVAILABLE
            call.detail = "the connection is broken"
        if call.status != OK:
            crashed = call.status == UNAVAILABLE and self._host.wait_for_end()
            raise self._host.crash() if crashed else self._refused(name, call)
        return self.decode(name, call.messages[0] if call.messages else None, response)

    def stream(self, path: str, name: str) -> Stream:
        """Open a call with messages both ways. `name` is for errors."""
        return Stream(self, self._wire, path, name)

    async def close(self) -> None:
        if self._blocking:
            self._blocking[0].close()
        self._wire.close("we closed the connection")
        await asyncio.sleep(0)  # The loop closes the socket in its next turn.

    def decode(self, name: str, data: bytes | None, kind: type[Response]) -> Response:
        try:
            if data is not None:
                return kind.FromString(data)
        except DecodeError:
            pass
        raise self.failed(name, _GARBLED)

    async def explain(self, name: str, call: Call) -> HeadwayError:
        if call.status == UNAVAILABLE and await asyncio.to_thread(self._host.wait_for_end):
            return self._host.crash()
        return self._refused(name, call)

    def _refused(self, name: str, call: Call) -> HeadwayError:
        if call.status == UNIMPLEMENTED:
            return UnimplementedError(self.failed(name, "it does not implement that call").diagnostics)
        return self.failed(name, f"{call.detail} (gRPC status {call.status})")

    def failed(self, name: str, cause: str) -> HeadwayError:
        return error(
            "Provider call failed", f"The provider {self._host.source.short} failed {name}: {cause}."
        )


class Stream:
    """A call with messages both ways. One task receives, inside `async with`, and any task may send."""

    def __init__(self, connection: Connection, wire: _Wire, path: str, name: str) -> None:
        self._connection = connection
        self._wire = wire
        self._name = name
        self._changed = asyncio.Event()
        self._call = Call(path, self._changed.set, self._changed.set)
        wire.client.start(self._call)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        """Let the provider end the call in good order. Nothing that happens now can undo its answer."""
        client = self._wire.client
        call = self._call
        try:
            if failure is None:
                client.send(call, None, last=True)
                self._wire.flush()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PARTING_SECONDS):
                        while call.status is None:
                            await self._change()
        finally:
            self.cancel()

    def cancel(self) -> None:
        self._wire.client.cancel(self._call)
        self._wire.flush()

    @property
    def leaves_room(self) -> bool:
        """True if the provider has streams to spare, so that this operation may lend its slot."""
        return self._wire.client.spare_streams > _RESERVED_STREAMS

    async def send(self, message: Message, *, last: bool = False) -> None:
        """Send a message. If the call has ended, the message is dropped and `receive` reports why."""
        self._wire.client.send(self._call, message.SerializeToString(), last=last)
        self._wire.flush()

    async def receive(self, kind: type[Response]) -> Response | None:
        call = self._call
        while not call.messages and call.status is None:
            await self._change()
        if call.messages:
            return self._connection.decode(self._name, call.messages.popleft(), kind)
        if call.status != OK:
            raise await self._connection.explain(self._name, call)
        return None

    async def _change(self) -> None:
        self._changed.clear()
        with self._connection.under_way:
            await self._changed.wait()

    def failed(self, cause: str) -> HeadwayError:
        return self._connection.failed(self._name, cause)
