"""What a journal means beside a snapshot. These are pure functions."""

from collections.abc import Mapping
from hashlib import sha256

from msgspec import Struct

from headway.addresses import Address
from headway.state.compare import same_object
from headway.state.journal import Header, Journal, Result, Snapshot
from headway.state.model import Doubt, State, StoredObject
from headway.values.json import loads


class Replayed(Struct, frozen=True):
    state: State
    strays: Mapping[Address, StoredObject | None] = {}
    """Results that the state lacks, and that cannot be replayed because someone else has written it since.

    `None` stands for an object that was deleted.
    """


def digest_of(data: bytes) -> str:
    return sha256(data).hexdigest()


def replay(snapshot: State, data: bytes, journal: Journal) -> Replayed:
    """The state is the snapshot plus the journal, if the journal follows this very snapshot."""
    state = snapshot.copy()
    if not journal.records:
        return Replayed(state)
    state.journal = digest_of(journal.data)
    # The serial after ours proves nothing, since a peer would write the same one.
    marks = (Snapshot(digest_of(data)), Header(snapshot.lineage, snapshot.serial))
    start = max((at for at, record in enumerate(journal.records) if record in marks), default=None)
    latest: dict[Address, StoredObject | None] = {}
    for at, record in enumerate(journal.records):
        if isinstance(record, Result):
            record.apply_to(state, objects=start is not None and at > start)
            latest |= {**record.objects, **dict.fromkeys(record.removed)}
    if start is not None:
        return Replayed(state)
    return Replayed(
        state, {address: last for address, last in latest.items() if not _has(state, address, last)}
    )


def _has(state: State, address: Address, wanted: StoredObject | None) -> bool:
    found = state.objects.get(address)
    return same_object(found, wanted) if found and wanted else found is wanted


def object_id(stored: StoredObject) -> str:
    """Its `id`, unless it has none or that is sensitive."""
    found = None if ("id",) in stored.sensitive else loads(stored.attributes).get("id")
    return found if isinstance(found, str) else ""


def adopt(replayed: Replayed) -> State:
    """The state with the stray objects that it has room for.

    An object that the state already has, at whatever address, is left out: held twice, it would be destroyed.
    One whose address is taken by another stays in doubt. What was deleted, the next refresh will find gone.
    """
    state = replayed.state.copy()
    types = {address.resource.type for address in replayed.strays}
    known = {(a.resource.type, object_id(o)) for a, o in state.objects.items() if a.resource.type in types}
    for address, stray in replayed.strays.items():
        if stray is None or ((id := object_id(stray)) and (address.resource.type, id) in known):
            continue
        # The object that a deposed one made way for may never have reached this state.
        if address.deposed:
            continue
        if address in state.objects:
            token = digest_of(stray.attributes)[:32]
            state.doubts[token] = Doubt(address, "create", token, label=id and f"id={id}", retried=True)
        else:
            state.objects[address] = stray
    return state
