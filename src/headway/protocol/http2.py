"""The client's side of gRPC over HTTP/2 (RFC 9113), with no I/O: bytes come in and bytes go out.

A plan is thousands of small calls on a local socket, and a general gRPC library spends much on each, and on
being imported. This one stays cheap by having no threads, and none of TLS, retries, deadlines or
compression. A create that is sent twice makes two objects, so having no retries is a feature.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from functools import cache
from struct import Struct
from struct import error as StructError
from urllib.parse import unquote

from hpack import Decoder, HPACKError

OK, UNKNOWN, UNIMPLEMENTED, UNAVAILABLE = 0, 2, 12, 14
"""The gRPC status codes that we tell apart."""

_DATA, _HEADERS, _RESET, _SETTINGS, _PING, _GO_AWAY, _WINDOW_UPDATE, _CONTINUATION = 0, 1, 3, 4, 6, 7, 8, 9
_END_STREAM = _ACK = 0x1
_END_HEADERS, _PADDED, _PRIORITY = 0x4, 0x8, 0x20
_TABLE_SIZE, _PUSH, _MAX_STREAMS, _INITIAL_WINDOW, _MAX_FRAME = 1, 2, 3, 4, 5
_CANCEL = 8
_DEFAULT_WINDOW, _OUR_WINDOW = 65535, 1 << 30

_FRAME = Struct(">IBI")
"""The length and the type together, the flags, and the stream."""
_MESSAGE, _SETTING, _NUMBER = Struct(">BI"), Struct(">HI"), Struct(">I")


class ProtocolError(Exception):
    """The other side does not speak HTTP/2."""


class Call:
    """One gRPC call. `changed` is called when a message has arrived, and when the call has ended."""

    __slots__ = (
        "changed",
        "closing",
        "detail",
        "id",
        "messages",
        "partial",
        "path",
        "said_last",
        "status",
        "unreplenished",
        "unsent",
        "window",
    )

    def __init__(self, path: str, changed: Callable[[], None]) -> None:
        self.path, self.changed = path, changed
        self.messages: deque[bytes] = deque()
        self.status: int | None = None
        """Set when it has ended."""
        self.detail = ""
        self.id = self.window = self.unreplenished = 0
        self.unsent, self.partial = bytearray(), bytearray()
        self.said_last = self.closing = False
        """`closing` holds from the last message until that has gone out."""


def _frame(type: int, flags: int, stream: int, payload: bytes | bytearray = b"") -> bytes:
    return _FRAME.pack(len(payload) << 8 | type, flags, stream) + payload


@cache
def _request_headers(path: str) -> bytes:
    """In HPACK, as literals that are neither compressed nor indexed, but for those in its static table."""

    def literal(text: str) -> bytes:
        assert len(text) < 0x7F, "a longer one would need more bytes for its length"
        return bytes([len(text)]) + text.encode("ascii")

    post_over_http, named = (
        b"\x83\x86",
        {b"\x04": path, b"\x01": "localhost", b"\x0f\x10": "application/grpc"},
    )
    fields = b"".join(name + literal(value) for name, value in named.items())
    return post_over_http + fields + b"\x00" + literal("te") + literal("trailers")


class Client:
    """One connection. After each method, write out what `take_output` gives."""

    def __init__(self) -> None:
        # With no header table, equal headers are equal bytes, and need to be decoded only once.
        settings = {_TABLE_SIZE: 0, _PUSH: 0, _INITIAL_WINDOW: _OUR_WINDOW, _MAX_FRAME: (1 << 24) - 1}
        self._output = [
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
            _frame(_SETTINGS, 0, 0, b"".join(_SETTING.pack(*each) for each in settings.items())),
            _frame(_WINDOW_UPDATE, 0, 0, _NUMBER.pack(_OUR_WINDOW - _DEFAULT_WINDOW)),
        ]
        self._input, self._header_block, self._header_flags = bytearray(), b"", 0
        self._decoder, self._known_headers = (
            Decoder(max_header_list_size=1 << 24),
            dict[bytes, Mapping[bytes, bytes]](),
        )
        self._open: dict[int, Call] = {}
        self._queued: deque[Call] = deque()
        """Those that wait for the server to allow another stream."""
        self._sending: dict[Call, None] = {}
        """Those that wait for a window."""
        self._next_id, self._window, self._unreplenished = 1, _DEFAULT_WINDOW, 0
        self._max_streams, self._initial_window, self._max_frame = 100, _DEFAULT_WINDOW, 1 << 14
        self._has_settings = False
        self._lost: str | None = None

    @property
    def spare_streams(self) -> int:
        return self._max_streams - len(self._open)

    def take_output(self) -> bytes:
        data = b"".join(self._output)
        self._output.clear()
        return data

    def start(self, call: Call) -> None:
        if self._lost is not None:
            self._end(call, UNAVAILABLE, self._lost)
        elif len(self._open) >= self._max_streams:
            self._queued.append(call)
        else:
            call.id, call.window = self._next_id, self._initial_window
            self._next_id += 2
            self._open[call.id] = call
            self._output.append(_frame(_HEADERS, _END_HEADERS, call.id, _request_headers(call.path)))
            self._flush(call)

    def send(self, call: Call, message: bytes | None, *, last: bool = False) -> None:
        """It may come before `start`. Nothing goes out after the `last`."""
        if call.status is None and not call.said_last:
            if message is not None:
                call.unsent += _MESSAGE.pack(0, len(message)) + message
            call.closing = call.said_last = last
            if call.id:
                self._flush(call)

    def cancel(self, call: Call) -> None:
        if call.status is None:
            if call.id:
                self._output.append(_frame(_RESET, 0, call.id, _NUMBER.pack(_CANCEL)))
            else:
                self._queued.remove(call)
            self._end(call, UNAVAILABLE, "the call was cancelled")

    def lose(self, why: str) -> None:
        """The connection is gone, and so is every call."""
        self._lost = self._lost or why
        for call in list(self._open.values()):
            self._end(call, UNAVAILABLE, self._lost)
        self._start_queued()

    def _flush(self, call: Call) -> None:
        unsent = call.unsent
        while unsent or call.closing:
            size = min(len(unsent), call.window, self._window, self._max_frame)
            if unsent and size <= 0:
                self._sending[call] = None
                return
            size = max(size, 0)
            flags = _END_STREAM if call.closing and size == len(unsent) else 0
            self._output.append(_frame(_DATA, flags, call.id, unsent[:size]))
            del unsent[:size]
            call.window -= size
            self._window -= size
            call.closing &= bool(unsent)

    def _resume_sending(self) -> None:
        waiting, self._sending = self._sending, {}
        for call in waiting:
            if call.status is None:
                self._flush(call)

    def _start_queued(self) -> None:
        while self._queued and (self._lost is not None or len(self._open) < self._max_streams):
            self.start(self._queued.popleft())

    def _end(self, call: Call, status: int, detail: str) -> None:
        call.status, call.detail = status, detail
        self._open.pop(call.id, None)
        call.changed()
        if self._queued and self._lost is None:
            self._start_queued()

    def receive(self, data: bytes) -> None:
        """Raises `ProtocolError`."""
        buffer, at = self._input, 0
        buffer += data
        while at + 9 <= len(buffer):
            head, flags, stream = _FRAME.unpack_from(buffer, at)
            if (end := at + 9 + (head >> 8)) > len(buffer):
                break
            try:
                self._handle(head & 0xFF, flags, stream & 0x7FFFFFFF, bytes(buffer[at + 9 : end]))
            except (HPACKError, StructError, IndexError, ValueError):
                raise ProtocolError from None
            at = end
        del buffer[:at]

    def _handle(self, type: int, flags: int, stream: int, payload: bytes) -> None:
        if type == _DATA:
            self._on_data(flags, self._open.get(stream), payload)
        elif type == _HEADERS:
            self._header_block, self._header_flags = (
                _unpadded(flags, payload)[5 if flags & _PRIORITY else 0 :],
                flags,
            )
        elif type == _CONTINUATION:
            self._header_block += payload
        else:
            self._on_control(type, flags, stream, payload)
        if type in (_HEADERS, _CONTINUATION) and flags & _END_HEADERS:
            self._on_headers(self._open.get(stream))

    def _on_data(self, flags: int, call: Call | None, payload: bytes) -> None:
        self._unreplenished = self._replenish(0, self._unreplenished + len(payload))
        if call is None:
            return
        call.unreplenished = self._replenish(call.id, call.unreplenished + len(payload))
        partial = call.partial
        partial += _unpadded(flags, payload)
        while len(partial) >= 5 and len(partial) >= (end := 5 + _MESSAGE.unpack_from(partial)[1]):
            call.messages.append(bytes(partial[5:end]))
            del partial[:end]
            call.changed()
        if flags & _END_STREAM:
            self._end(call, UNKNOWN, "it ended without a status")

    def _replenish(self, stream: int, used: int) -> int:
        if used < _OUR_WINDOW // 2:
            return used
        self._output.append(_frame(_WINDOW_UPDATE, 0, stream, _NUMBER.pack(used)))
        return 0

    def _on_headers(self, call: Call | None) -> None:
        block = self._header_block
        if (headers := self._known_headers.get(block)) is None:
            headers = {bytes(name): bytes(value) for name, value in self._decoder.decode(block, raw=True)}
            if not self._decoder.header_table_size and not headers.get(b"grpc-message"):
                self._known_headers[block] = headers
        if call and self._header_flags & _END_STREAM:
            if not call.said_last or call.closing:
                # The server counts the stream as open until we have ended our half too.
                self._output.append(_frame(_RESET, 0, call.id, _NUMBER.pack(_CANCEL)))
            detail = unquote(headers.get(b"grpc-message", b"").decode(errors="replace"))
            self._end(call, int(headers.get(b"grpc-status", UNKNOWN)), detail)

    def _on_control(self, type: int, flags: int, stream: int, payload: bytes) -> None:
        call = self._open.get(stream)
        if type == _WINDOW_UPDATE:
            more = _NUMBER.unpack(payload)[0] & 0x7FFFFFFF
            if call:
                call.window += more
            elif not stream:
                self._window += more
            self._resume_sending()
        elif type == _PING and not flags & _ACK:
            self._output.append(_frame(_PING, _ACK, 0, payload))
        elif type == _SETTINGS and not flags & _ACK:
            self._on_settings(dict(_SETTING.iter_unpack(payload)))
        elif type == _RESET and call:
            self._end(call, UNAVAILABLE, f"it reset the call, with code {_NUMBER.unpack(payload)[0]}")
        elif type == _GO_AWAY:
            # It still answers the calls that it has taken.
            last, self._lost = _NUMBER.unpack_from(payload)[0] & 0x7FFFFFFF, "it is shutting down"
            for refused in [each for each in self._open.values() if each.id > last]:
                self._end(refused, UNAVAILABLE, self._lost)
            self._start_queued()

    def _on_settings(self, settings: Mapping[int, int]) -> None:
        window = settings.get(_INITIAL_WINDOW, self._initial_window)
        for call in self._open.values():
            call.window += window - self._initial_window
        self._initial_window, self._max_frame = window, settings.get(_MAX_FRAME, self._max_frame)
        # Until its first settings came, we kept to the least that a server is advised to allow.
        self._max_streams = settings.get(_MAX_STREAMS, self._max_streams if self._has_settings else 1 << 31)
        self._has_settings = True
        self._output.append(_frame(_SETTINGS, _ACK, 0))
        self._resume_sending()
        self._start_queued()


def _unpadded(flags: int, payload: bytes) -> bytes:
    return payload[1 : len(payload) - payload[0]] if flags & _PADDED else payload
