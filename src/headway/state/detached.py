"""How the state and the journal hold the pending actions that have no object to be stored with."""

from collections.abc import Mapping

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from headway.addresses import parse_action, parse_address
from headway.state.model import DetachedAction
from headway.state.reading import paths_from_json
from headway.state.writing import paths_to_json
from headway.values import NULL, SENSITIVE, Null, Value, mark_paths, paths_with, plain, type_of
from headway.values.json import Data, dumps, from_data, to_data, type_from_data, type_to_data


class _Value(Struct):
    value: Data
    type: Data
    sensitive: Data


class _Entry(Struct):
    action: str
    caller: str | None = None
    deposed: str | None = None
    place: tuple[int, int] | None = None
    awaits_delete: bool = False
    object: _Value | None = None
    config: _Value | None = None


def detached_to_data(detached: Mapping[str, DetachedAction | None]) -> Data:
    return {key: each and _entry_data(each) for key, each in detached.items()}


def _entry_data(entry: DetachedAction) -> Data:
    parts = {
        "action": entry.action.instance,
        "caller": entry.caller and entry.caller.instance,
        "deposed": entry.caller and entry.caller.deposed,
        "place": entry.place,
        "awaits_delete": entry.awaits_delete,
        "object": _value_data(entry.old_object),
        "config": _value_data(entry.config),
    }
    return {name: part for name, part in parts.items() if part}


def _value_data(value: Value) -> Data:
    if isinstance(bare := plain(value), Null):
        return None
    try:
        data = to_data(bare)
    except ValueError:
        return None  # JSON has no infinity, and that must not keep the state from being saved.
    sensitive = paths_to_json(tuple(paths_with(value, SENSITIVE)))
    return {"value": data, "type": type_to_data(type_of(bare)), "sensitive": sensitive}


def detached_from_data(data: Data) -> dict[str, DetachedAction | None]:
    """Raises `ValidationError` for damage."""
    entries = msgspec.convert(data, dict[str, _Entry | None])
    try:
        return {key: _entry(each) if each else None for key, each in entries.items()}
    except (ValueError, TypeError):
        raise msgspec.ValidationError("its record of actions has an entry that cannot be read") from None


def _entry(entry: _Entry) -> DetachedAction:
    if entry.place and not entry.caller:
        raise ValueError
    return DetachedAction(
        parse_action(entry.action),
        replace(parse_address(entry.caller), deposed=entry.deposed) if entry.caller else None,
        entry.place,
        entry.awaits_delete,
        _value(entry.object),
        _value(entry.config),
    )


def _value(written: _Value | None) -> Value:
    if written is None:
        return NULL
    value = from_data(written.value, type_from_data(written.type))
    return mark_paths(value, paths_from_json(dumps(written.sensitive)), SENSITIVE)
