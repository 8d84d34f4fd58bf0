"""The client's side of gRPC over HTTP/2 (RFC 9113), with no I/O: bytes come in and bytes go out.

A plan is thousands of small calls on a local socket, and a general gRPC library spends much on each, and on
being imported. This one stays cheap by having no threads, retries, deadlines or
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

OK = 0
UNKNOWN = 2
UNIMPLEMENTED = 12
UNAVAILABLE = 14
"""The gRPC status codes that we tell apart."""

_DATA = 0
_HEADERS = 1
_RESET = 3
_SETTINGS = 4
_PING = 6
_GO_AWAY = 7
_WINDOW_UPDATE = 8
_CONTINUATION = 9
_END_STREAM = 0x1
_ACK = 0x1
_END_HEADERS = 0x4
_PADDED = 0x8
_PRIORITY = 0x20
_TABLE_SIZE = 1
_PUSH = 2
_MAX_STREAMS = 3
_INITIAL_WINDOW = 4
_MAX_FRAME = 5
_CANCEL = 8
_DEFAULT_WINDOW = 65535
_OUR_WINDOW = 1 << 30

_FRAME = Struct(">IBI")
"""The length and the type together, the flags, and the stream."""
_MESSAGE = Struct(">BI")
_FRAME_OF_MESSAGE = Struct(">IBIBI")
_SETTING = Struct(">HI")
_NUMBER = Struct(">I")


class ProtocolError(Exception):
    """The other side does not speak HTTP/2."""


class Call:
    """One gRPC call. `arrived` is called for each message, and `ended` once."""

    status: int | None = None
    """Set when it has ended."""
    detail = ""
    id = 0
    window = 0
    """How many more bytes the server allows us to send."""
    unreplenished = 0
    """How many bytes we have received since we last widened the server's window."""
    said_last = False
    closing = False
    """True from when the last message is given until it has gone out."""
    partial: bytearray | None = None
    """The start of a message whose rest is still to come."""

    def __init__(
        self, path: str, ended: Callable[[], None] | None = None, arrived: Callable[[], None] | None = None
    ) -> None:
        self.path = path
        self.ended = ended
        self.arrived = arrived
        self.messages: deque[bytes] = deque()
        self.unsent = bytearray()


def _frame(type: int, flags: int, stream: int, payload: bytes | bytearray = b"") -> bytes:
    return _FRAME.pack(len(payload) << 8 | type, flags, stream) + payload


def _window_update(stream: int, more: int) -> bytes:
    return _frame(_WINDOW_UPDATE, 0, stream, _NUMBER.pack(more))


@cache
def _request_headers(path: str) -> bytes:
    """In HPACK, as literals that are neither compressed nor indexed, but for those in its static table."""

    def literal(text: str) -> bytes:
        assert len(text) < 0x7F, "a longer one would need more bytes for its length"
        return bytes([len(text)]) + text.encode("ascii")

    post_over_http = b"\x83\x86"
    named = {b"\x04": path, b"\x01": "localhost", b"\x0f\x10": "application/grpc"}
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
            _window_update(0, _OUR_WINDOW - _DEFAULT_WINDOW),
        ]
        self._cut_off = b""
        self._header_block = b""
        self._header_flags = 0
        self._decoder = Decoder(max_header_list_size=1 << 24)
        self._known_endings: dict[bytes, tuple[int, str]] = {}
        self._open: dict[int, Call] = {}
        self._queued: deque[Call] = deque()
        """The calls that wait for the server to allow another stream."""
        self._sending: dict[Call, None] = {}
        """The calls that have more to send than flow control allows so far."""
        self._next_id = 1
        self._window = _DEFAULT_WINDOW
        self._unreplenished = 0
        self._max_streams = 100
        self._initial_window = _DEFAULT_WINDOW
        self._max_frame = 1 << 14
        self._has_settings = False
        self._lost: str | None = None

    @property
    def spare_streams(self) -> int:
        return self._max_streams - len(self._open)

    def take_output(self) -> bytes:
        data = b"".join(self._output)
        self._output.clear()
        return data

    def ask(self, call: Call, message: bytes) -> None:
        """Start a call that has just this message. Nearly every one fits into one frame, and goes at once."""
        self.start(call)
        size = _MESSAGE.size + len(message)
        if call.id and size <= min(call.window, self._window, self._max_frame):
            self._output += _FRAME_OF_MESSAGE.pack(size << 8, _END_STREAM, call.id, 0, len(message)), message
            self._window -= size
            call.said_last = True
        else:
            self.send(call, message, last=True)

    def start(self, call: Call) -> None:
        if self._lost is not None:
            self._end(call, UNAVAILABLE, self._lost)
        elif len(self._open) >= self._max_streams:
            self._queued.append(call)
        else:
            call.id = self._next_id
            call.window = self._initial_window
            self._next_id += 2
            self._open[call.id] = call
            self._output.append(_frame(_HEADERS, _END_HEADERS, call.id, _request_headers(call.path)))
            if call.unsent or call.closing:
                self._flush(call)

    def send(self, call: Call, message: bytes | None, *, last: bool = False) -> None:
        """Send a message, or buffer it until `start`. Nothing goes out after the `last` one."""
        if call.status is None and not call.said_last:
            if message is not None:
                call.unsent += _MESSAGE.pack(0, len(message)) + message
            call.said_last = last
            call.closing = last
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
        while unsent and (room := min(call.window, self._window, self._max_frame)) < len(unsent):
            if room <= 0:
                self._sending[call] = None
                return
            self._send_data(call, room, 0)
        if unsent or call.closing:
            self._send_data(call, len(unsent), _END_STREAM if call.closing else 0)
            call.closing = False

    def _send_data(self, call: Call, size: int, flags: int) -> None:
        self._output.append(_frame(_DATA, flags, call.id, call.unsent[:size]))
        del call.unsent[:size]
        call.window -= size
        self._window -= size

    def _resume_sending(self) -> None:
        waiting = self._sending
        self._sending = {}
        for call in waiting:
            if call.status is None:
                self._flush(call)

    def _start_queued(self) -> None:
        while self._queued and (self._lost is not None or len(self._open) < self._max_streams):
            self.start(self._queued.popleft())

    def _end(self, call: Call, status: int, detail: str) -> None:
        call.status = status
        call.detail = detail
        self._open.pop(call.id, None)
        if call.ended:
            call.ended()
        if self._queued and self._lost is None:
            self._start_queued()

    def receive(self, data: bytes) -> None:
        """Handle bytes from the server. Raises `ProtocolError` if they are not HTTP/2."""
        data = self._cut_off + data
        at = 0
        size = len(data)
        try:
            while (start := at + 9) <= size:
                head, flags, stream = _FRAME.unpack_from(data, at)
                if (end := start + (head >> 8)) > size:
                    break
                type = head & 0xFF
                stream &= 0x7FFFFFFF
                payload = data[start:end]
                at = end
                if type == _DATA:
                    self._on_data(flags, self._open.get(stream), payload)
                elif type != _HEADERS:
                    self._on_other(type, flags, stream, payload)
                elif flags != _END_HEADERS or payload not in self._known_endings:
                    # The headers that open an answer tell us nothing, but new ones may change the decoder.
                    self._on_headers(flags, self._open.get(stream), payload)
        except (HPACKError, StructError, IndexError, ValueError):
            raise ProtocolError from None
        self._cut_off = data[at:]

    def _on_data(self, flags: int, call: Call | None, payload: bytes) -> None:
        self._unreplenished += len(payload)
        if self._unreplenished > _OUR_WINDOW // 2:
            self._output.append(_window_update(0, self._unreplenished))
            self._unreplenished = 0
        if call is None:
            return
        call.unreplenished += len(payload)
        if call.unreplenished > _OUR_WINDOW // 2:
            self._output.append(_window_update(call.id, call.unreplenished))
            call.unreplenished = 0
        data: bytes | bytearray = _unpadded(payload) if flags & _PADDED else payload
        if call.partial:
            call.partial += data
            data = call.partial
        while (size := len(data)) >= 5 and size >= (end := 5 + _MESSAGE.unpack_from(data)[1]):
            call.messages.append(bytes(data[5:end]))
            data = data[end:]
            if call.arrived:
                call.arrived()
        if data is not call.partial:
            call.partial = bytearray(data) if data else None
        if flags & _END_STREAM:
            self._end(call, UNKNOWN, "it ended without a status")

    def _on_headers(self, flags: int, call: Call | None, block: bytes) -> None:
        if flags & _PADDED:
            block = _unpadded(block)
        if flags & _PRIORITY:
            block = block[5:]
        if not flags & _END_HEADERS:
            self._header_block = block
            self._header_flags = flags & _END_STREAM
            return
        status, detail = self._known_endings.get(block) or self._read_ending(block)
        if call and flags & _END_STREAM:
            if not call.said_last or call.closing:
                # The server counts the stream as open until we have ended our half too.
                self._output.append(_frame(_RESET, 0, call.id, _NUMBER.pack(_CANCEL)))
            self._end(call, status, detail)

    def _read_ending(self, block: bytes) -> tuple[int, str]:
        """The status and the message in a block of headers."""
        headers = {bytes(name): bytes(value) for name, value in self._decoder.decode(block, raw=True)}
        detail = unquote(headers.get(b"grpc-message", b"").decode(errors="replace"))
        ending = int(headers.get(b"grpc-status", UNKNOWN)), detail
        if not self._decoder.header_table_size and not detail:
            self._known_endings[block] = ending
        return ending

    def _on_other(self, type: int, flags: int, stream: int, payload: bytes) -> None:
        call = self._open.get(stream)
        if type == _CONTINUATION:
            self._on_headers(self._header_flags | flags & _END_HEADERS, call, self._header_block + payload)
        elif type == _WINDOW_UPDATE:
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
            last = _NUMBER.unpack_from(payload)[0] & 0x7FFFFFFF
            self._lost = "it is shutting down"
            for refused in [each for each in self._open.values() if each.id > last]:
                self._end(refused, UNAVAILABLE, self._lost)
            self._start_queued()

    def _on_settings(self, settings: Mapping[int, int]) -> None:
        window = settings.get(_INITIAL_WINDOW, self._initial_window)
        for call in self._open.values():
            call.window += window - self._initial_window
        self._initial_window = window
        self._max_frame = settings.get(_MAX_FRAME, self._max_frame)
        # Until its first settings came, we kept to the least that a server is advised to allow.
        self._max_streams = settings.get(_MAX_STREAMS, self._max_streams if self._has_settings else 1 << 31)
        self._has_settings = True
        self._output.append(_frame(_SETTINGS, _ACK, 0))
        self._resume_sending()
        self._start_queued()


def _unpadded(payload: bytes) -> bytes:
    return payload[1 : len(payload) - payload[0]]
