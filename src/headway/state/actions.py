"""How the state's file holds the record of actions. Terraform and OpenTofu read past it, and drop it.

In an instance, the field lists the actions that are still to run *after* a change. At the top level it lists
those that have run *before* a change which is still to be made, and the pending ones that have no object.
"""

from collections.abc import Mapping, Sequence

import msgspec

from headway.addresses import Address, parse_address
from headway.diagnostics import error
from headway.state.model import DetachedAction, PendingAction
from headway.values.json import Data

FIELD = "headway_actions"
FORMAT = 2
"""Format 2 adds `detached`. A field without that is still written in format 1."""


def done_key(address: Address) -> Address:
    """What has run before the destroy of a deposed object is recorded under its instance."""
    return msgspec.structs.replace(address, deposed=None)


def pending_to_data(pending: Sequence[PendingAction]) -> Data:
    return {"version": 1, "pending": msgspec.to_builtins(pending)}


def pending_from_data(data: Data, name: str) -> tuple[PendingAction, ...]:
    """Like `record_from_data`, it raises `ValidationError` for damage. `name` names the state."""
    return () if data is None else msgspec.convert(_part(data, "pending", name), tuple[PendingAction, ...])


def record_to_data(
    done: Mapping[Address, Sequence[str]], detached: Mapping[str, DetachedAction | None]
) -> Data:
    """The top-level field, or the journal's changes to it."""
    data = {"version": 1, "done": {at.instance: done[at] for at in sorted(done, key=Address.order)}}
    if not detached:
        return data
    from headway.state.detached import detached_to_data

    return data | {"version": FORMAT, "detached": detached_to_data(detached)}


def record_from_data(
    data: Data, name: str
) -> tuple[dict[Address, tuple[str, ...]], dict[str, DetachedAction | None]]:
    if data is None:
        return {}, {}
    by_text = msgspec.convert(_part(data, "done", name), dict[str, tuple[str, ...]])
    try:
        done = {parse_address(text): digests for text, digests in by_text.items()}
    except ValueError:
        raise msgspec.ValidationError(f'its "{FIELD}" names something that is not an instance') from None
    if (detached := _part(data, "detached", name)) is None:
        return done, {}
    from headway.state.detached import detached_from_data

    return done, detached_from_data(detached)


def _part(data: Data, part: str, name: str) -> Data:
    fields = msgspec.convert(data, dict[str, Data])
    if fields.get("version") not in range(1, FORMAT + 1):
        detail = f"{name} has a record of actions that a newer headway wrote. Use that one."
        raise error("Cannot read the state", detail)
    return fields.get(part)
