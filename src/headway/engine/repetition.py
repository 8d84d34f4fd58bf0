"""`count` and `for_each`: from an expression to instance keys, and from instances back to one value."""

from collections.abc import Mapping

from headway.addresses import Key
from headway.config.model import Repetition
from headway.diagnostics import HeadwayError, error
from headway.hcl import Scope
from headway.values import (
    DYNAMIC,
    NULL,
    NUMBER,
    STRING,
    UNKNOWN,
    Keyed,
    MapType,
    Null,
    Object,
    ObjectType,
    Set,
    SetType,
    Tuple,
    Unknown,
    Value,
    is_known,
    type_of,
    unmark,
)
from headway.values.convert import ConversionError, convert

MAX_INSTANCES = 100_000

Instances = Mapping[Key, Value]
"""Each key of a block, with its `each.value`."""


def expand(repetition: Repetition | None, scope: Scope) -> Instances | None:
    """The instances that a block asks for, or `None` if that is not known yet."""
    if repetition is None:
        return {None: NULL}
    value = repetition.expression.evaluate(scope)
    return _count(repetition, value) if repetition.keyword == "count" else _for_each(repetition, value)


def not_known_yet(repetition: Repetition) -> HeadwayError:
    what = "number of instances depends" if repetition.keyword == "count" else "keys depend"
    return _invalid(
        repetition,
        f"The {what} on values that are not known until apply, so the plan cannot list the instances. "
        f"Derive {repetition.keyword} from values that are set in the configuration. With for_each, use a "
        "map whose keys are known: its values may be unknown.",
    )


def _invalid(repetition: Repetition, detail: str) -> HeadwayError:
    return error(f"Invalid {repetition.keyword} argument", detail, repetition.expression.range)


def _check_size(repetition: Repetition, size: int) -> None:
    if size > MAX_INSTANCES:
        raise _invalid(repetition, f"A block can have at most {MAX_INSTANCES:,} instances.")


def _count(repetition: Repetition, value: Value) -> Instances | None:
    try:
        count = convert(unmark(value)[0], NUMBER)
    except ConversionError:
        raise _invalid(repetition, f"count must be a number, not a {type_of(value).name}.") from None
    if isinstance(count, Unknown):
        return None
    if not isinstance(count, int) or count < 0:
        raise _invalid(repetition, "count must be a whole number, zero or more, and not null.")
    _check_size(repetition, count)
    return dict.fromkeys(range(count), NULL)


def _for_each(repetition: Repetition, value: Value) -> Instances | None:
    value, marks = unmark(value)
    if marks:
        raise _invalid(
            repetition,
            f"The for_each value is {min(marks)}, or made from one that is. Its keys would show in every "
            "address. Use a map with harmless keys, and keep the secret in its values.",
        )
    type = type_of(value) if not isinstance(value, Keyed) else DYNAMIC
    if isinstance(value, Null) or not (type is DYNAMIC or isinstance(type, MapType | ObjectType | SetType)):
        found = "null" if isinstance(value, Null) else f"a {type.name}"
        raise _invalid(repetition, f"for_each must be a map or a set of strings (see toset), not {found}.")
    if isinstance(value, Keyed):
        _check_size(repetition, len(value.entries))
        return dict[Key, Value](value.entries.items())
    if not isinstance(value, Set) or not is_known(value):
        return None
    if value.items and value.element is not STRING:
        raise _invalid(repetition, f"for_each must be a map or a set of strings, not a {type.name}.")
    _check_size(repetition, len(value.items))
    instances: dict[Key, Value] = {item: item for item in value.items if isinstance(item, str)}
    if len(instances) < len(value.items):
        raise _invalid(repetition, "The for_each set must not hold null.")
    return instances


def assemble(repetition: Repetition | None, instances: Mapping[Key, Value] | None) -> Value:
    """The value of a whole block: one object, a tuple of them, or an object of them by key."""
    if instances is None:
        return UNKNOWN
    if repetition is None:
        return instances.get(None, UNKNOWN)
    if repetition.keyword == "for_each":
        return Object({key: value for key, value in instances.items() if isinstance(key, str)})
    size = max((key + 1 for key in instances if isinstance(key, int)), default=0)
    return Tuple(instances.get(index, UNKNOWN) for index in range(size))
