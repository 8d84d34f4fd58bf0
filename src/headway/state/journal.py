"""The journal: what has happened since the last snapshot of the state, as append-only records.

Each line is one frame: a CRC-32 in hex, a space, and a JSON array of records. A frame is written and synced
as a whole, so only the last can be torn. Where the state is encrypted, so is each array.
"""

import re
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Annotated, TypeAlias

import msgspec
from msgspec import Raw, Struct

from headway.addresses import Address, parse_address
from headway.diagnostics import HeadwayError, error
from headway.state.actions import record_from_data, record_to_data
from headway.state.model import DetachedAction, Doubt, Search, State, StoredObject
from headway.state.reading import FORMAT as STATE_FORMAT
from headway.state.reading import read_state
from headway.state.writing import resource_records
from headway.values.json import Data, dumps

FORMAT = 2
"""Format 1 is read too. Its doubts have no `search`, and its results no `before`."""

_FRAME_START = rb'[0-9a-f]{8} (\[{"kind":|{"meta":)'


class Header(Struct, frozen=True):
    """The first record: which snapshot the others follow."""

    lineage: str
    serial: int


class Snapshot(Struct, frozen=True):
    """A snapshot with this SHA-256, which holds all results so far, is about to replace the state."""

    digest: str
    doubts: Sequence[Doubt] = ()
    """All that go with it, which the state's file has no place for."""


class Result(Struct, frozen=True):
    """What changes in one step. An intent is a result that only adds a doubt."""

    objects: Mapping[Address, StoredObject] = {}
    removed: Sequence[Address] = ()
    doubts: Sequence[Doubt] = ()
    """New ones, or new forms of those with the same token."""
    settled: Sequence[str] = ()
    """Tokens."""
    before: Mapping[Address, str] = {}
    """A digest of the attributes that each of these objects has in the last snapshot.

    If another tool writes the state, this tells whether it changed the object too.
    """
    begun: Sequence[int] = ()
    done: Sequence[int] = ()
    """With `begun`, positions among the operations of the plan that is being applied."""
    done_actions: Mapping[Address, tuple[str, ...]] = {}
    """Each takes the place of the state's entry. An empty one removes it."""
    detached_actions: Mapping[str, DetachedAction | None] = {}
    """The same, where `None` removes one."""

    def apply_to(self, state: State) -> None:
        if state.progress and (self.begun or self.done):
            state.progress = state.progress.advanced(self.begun, self.done)
        if self.done_actions:
            merged = {**state.done_actions, **self.done_actions}
            state.done_actions = {address: digests for address, digests in merged.items() if digests}
        if self.detached_actions:
            detached = {**state.detached_actions, **self.detached_actions}
            state.detached_actions = {key: each for key, each in detached.items() if each}
        state.objects.update(self.objects)
        for address in self.removed:
            state.objects.pop(address, None)
        for doubt in self.doubts:
            state.doubts[doubt.token] = doubt
        for token in self.settled:
            state.doubts.pop(token, None)


Record: TypeAlias = Header | Snapshot | Result


class Journal(Struct, frozen=True):
    records: Sequence[Record] = ()
    data: bytes = b""
    """Its frames, without a torn tail."""


def frame(records: Iterable[Record], seal: Callable[[bytes], bytes] = bytes) -> bytes:
    # Stored attributes may be indented JSON, in which a line end can only be white space.
    text = seal(dumps([_record_data(record) for record in records]).replace(b"\n", b" "))
    return b"%08x %b\n" % (zlib.crc32(text), text)


def read_journal(data: bytes, name: str, unseal: Callable[[bytes], bytes] = bytes) -> Journal:
    """Read a journal's records. `name` is what messages call its state."""
    lines = data.split(b"\n")[:-1]
    whole = next((at for at, line in enumerate(lines) if not _is_frame(line)), len(lines))
    # The first frame is never appended but put in place whole, so it cannot be torn.
    if any(map(_ends_with_frame, lines[whole:])) or (data and not whole):
        raise _unreadable(name, f"is damaged in line {whole + 1}, or is not a journal")
    try:
        records = [record for line in lines[:whole] for record in _records(unseal(line[9:]), name)]
    except (msgspec.DecodeError, ValueError, KeyError, TypeError, RecursionError):
        raise _unreadable(name, "holds a record that cannot be read") from None
    if data and not (records and isinstance(records[0], Header)):
        raise _unreadable(name, "has no header")
    return Journal(records, b"".join(line + b"\n" for line in lines[:whole]))


def _is_frame(line: bytes) -> bool:
    return len(line) > 9 and line[:9] == b"%08x " % zlib.crc32(line[9:])


def _ends_with_frame(line: bytes) -> bool:
    """The damage may have hit the end of the line before, and joined the two."""
    starts = re.finditer(_FRAME_START, line)
    return _is_frame(line) or any(_is_frame(line[each.start() :]) for each in starts)


def _unreadable(name: str, why: str) -> HeadwayError:
    return error(
        "Cannot read the journal",
        f"The journal of {name} {why}. It was left as it is, since it may name objects that the state lacks. "
        "Move it aside, and then import each object that it names and `headway state list` does not.",
    )


def _record_data(record: Record) -> Data:
    if isinstance(record, Header):
        return {"kind": "header", "version": FORMAT, "lineage": record.lineage, "serial": record.serial}
    if isinstance(record, Snapshot):
        return {"kind": "snapshot", "sha256": record.digest, "doubts": list(map(_doubt_data, record.doubts))}
    return result_to_data(record)


def result_to_data(record: Result) -> Data:
    parts = {
        "resources": record.objects and resource_records(record.objects),
        "removed": record.removed and list(map(_place_data, record.removed)),
        "doubts": record.doubts and list(map(_doubt_data, record.doubts)),
        "settled": record.settled,
        "before": record.before and list(map(_before_data, record.before.items())),
        "begun": record.begun,
        "done": record.done,
        "actions": (record.done_actions or record.detached_actions)
        and record_to_data(record.done_actions, record.detached_actions),
    }
    kind = "result" if record.objects or record.removed or record.settled or record.done else "intent"
    return {"kind": kind, **dict(filter(itemgetter(1), parts.items()))}


def _doubt_data(doubt: Doubt) -> Data:
    data = {**msgspec.structs.asdict(doubt), **_place_data(doubt.address)}
    del data["candidates"]
    search = data.pop("search")
    return {**data, "search": msgspec.to_builtins(search)} if search else data


def _before_data(before: tuple[Address, str]) -> Data:
    address, digest = before
    return {**_place_data(address), "sha256": digest}


def _place_data(address: Address) -> Data:
    return {"address": address.instance, "deposed": address.deposed}


_Position: TypeAlias = Annotated[int, msgspec.Meta(ge=0, le=100_000_000)]


class _Place(Struct):
    address: str
    deposed: str | None = None

    def parse(self) -> Address:
        return msgspec.structs.replace(parse_address(self.address), deposed=self.deposed)


class _Doubt(_Place, kw_only=True):
    token: str
    action: str
    digest: str = ""
    since: str = ""
    label: str = ""
    retried: bool = False
    search: Search | None = None


class _Before(_Place, kw_only=True):
    sha256: str


class _Written(Struct):
    kind: str
    version: int = 0
    lineage: str = ""
    serial: int = 0
    sha256: str = ""
    resources: Raw = Raw(b"[]")
    removed: list[_Place] = []
    doubts: list[_Doubt] = []
    settled: list[str] = []
    before: list[_Before] = []
    begun: list[_Position] = []
    done: list[_Position] = []
    actions: Data = None


def _records(text: bytes, name: str) -> Iterable[Record]:
    if text.startswith(b'{"meta":'):
        detail = f"The journal of {name} is encrypted, and no encryption is configured for the state."
        raise error("Cannot read the journal", detail)
    for written in msgspec.json.decode(text, type=list[_Written]):
        if written.kind == "header":
            if not 1 <= written.version <= FORMAT:
                detail = f"The journal of {name} has format {written.version}. Use the headway that wrote it."
                raise error("Cannot read the journal", detail)
            yield Header(written.lineage, written.serial)
        elif written.kind == "snapshot":
            yield Snapshot(written.sha256, _doubts(written))
        elif written.kind in ("intent", "result"):
            yield _result(written, name)
        else:
            raise ValueError


def result_from_data(data: Data, name: str) -> Result:
    """Raises `ValueError` or one of msgspec's errors if it is not what `result_to_data` gives."""
    return _result(msgspec.json.decode(dumps(data), type=_Written), name)


def _result(written: _Written, name: str) -> Result:
    file = dumps({"version": STATE_FORMAT, "lineage": "", "resources": written.resources})
    objects = read_state(file, f"The journal of {name}").objects
    removed = [place.parse() for place in written.removed]
    before = {each.parse(): each.sha256 for each in written.before}
    actions = record_from_data(written.actions, f"The journal of {name}")
    return Result(
        objects, removed, _doubts(written), written.settled, before, written.begun, written.done, *actions
    )


def _doubts(written: _Written) -> list[Doubt]:
    return [
        Doubt(d.parse(), d.action, d.token, d.digest, d.since, d.label, d.retried, d.search)
        for d in written.doubts
    ]
