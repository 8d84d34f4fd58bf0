"""Reaching the objects in a nested block or a nested attribute, whatever its nesting."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import is_

from headway.schema.model import Nested, Nesting
from headway.values import Container, Object, Path, Value, fingerprint, map_children, steps_into, value_at

SINGULAR = (Nesting.SINGLE, Nesting.GROUP)


def objects_in(nested: Nested, value: Value) -> Iterator[tuple[Path, Object]]:
    """Each object that is neither null nor unknown, with the path to it from `value`."""
    if nested.nesting in SINGULAR:
        if isinstance(value, Object):
            yield (), value
    elif isinstance(value, Container):
        yield from (((step,), child) for step, child in steps_into(value) if isinstance(child, Object))


def map_objects(nested: Nested, value: Value, change: Callable[[Path, Object], Value]) -> Value:
    """Pass each of `objects_in` through `change`. If none changes, the result is `value` itself."""
    if not isinstance(value, Container):
        return value
    if nested.nesting in SINGULAR:
        return change((), value) if isinstance(value, Object) else value
    children = [
        change((step,), each) if isinstance(each, Object) else each for step, each in steps_into(value)
    ]
    if all(map(is_, children, value.children())):
        return value
    changed = iter(children)
    return map_children(value, lambda _step, _child: next(changed))


def updated(value: Object, changes: Mapping[str, Value]) -> Object:
    """The object with new values for some of its attributes, or itself if they are the ones that it has."""
    entries = value.entries
    if all(entries[name] is new for name, new in changes.items()):
        return value
    return Object({**entries, **changes}, ordered=True)


class ElementIndex:
    """Finds the elements of a set by some of their parts, so that two sets pair up in linear time."""

    def __init__(self, elements: Sequence[Value]) -> None:
        self._elements = elements
        self._by_paths: dict[tuple[Path, ...], dict[tuple[str, ...], list[int]]] = {}

    def agreeing(self, wanted: Value, paths: tuple[Path, ...]) -> Sequence[int]:
        """The positions of those that equal `wanted` at all of the paths."""
        groups = self._by_paths.get(paths)
        if groups is None:
            groups = self._by_paths[paths] = defaultdict(list)
            for position, element in enumerate(self._elements):
                groups[_key(element, paths)].append(position)
        return groups[_key(wanted, paths)]


def _key(element: Value, paths: tuple[Path, ...]) -> tuple[str, ...]:
    parts = (value_at(element, path) for path in paths)
    return tuple("" if part is None else fingerprint(part) for part in parts)
