"""Paths to the parts of a value."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import TypeAlias

from msgspec import Struct

from headway.values.model import (
    Container,
    Keyed,
    List,
    Map,
    Marked,
    Object,
    Sequential,
    Set,
    Tuple,
    Value,
    fingerprint,
    same,
    type_of,
)


class Index(Struct, frozen=True):
    """A step into a list or tuple (a number), a map (a string) or a set (the element itself)."""

    key: Value


Step: TypeAlias = str | Index
"""A plain string is the name of an attribute."""
Path: TypeAlias = tuple[Step, ...]


def format_path(path: Path) -> str:
    """`tags["a"].size`. A set's element is not spelled out."""
    return "".join(map(_format_step, path)).removeprefix(".")


def _format_step(step: Step) -> str:
    if isinstance(step, str):
        return f".{step}"
    if isinstance(step.key, str):
        return f"[{json.dumps(step.key, ensure_ascii=False)}]"
    return f"[{fingerprint(step.key)}]" if isinstance(step.key, int) else "[...]"


def steps_into(container: Container) -> Iterator[tuple[Step, Value]]:
    """Each child, with the step that leads to it."""
    if isinstance(container, Object):
        return iter(container.entries.items())
    if isinstance(container, Map):
        return ((Index(key), child) for key, child in container.entries.items())
    if isinstance(container, Set):
        return ((Index(child), child) for child in container.items)
    return ((Index(at), child) for at, child in enumerate(container.children()))


def child_at(value: Value, step: Step) -> Value | None:
    """One step down, or `None` if nothing is there. An attribute name and a string key are alike."""
    key = step if isinstance(step, str) else step.key
    if isinstance(value, Marked):
        value = value.value
    if isinstance(value, Keyed):
        return value.entries.get(key) if isinstance(key, str) else None
    if isinstance(value, Set):
        return next((item for item in value.items if same(item, key)), None)
    if isinstance(value, Sequential) and type(key) is int and 0 <= key < len(value.items):
        return value.items[key]
    return None


def value_at(value: Value, path: Path) -> Value | None:
    """The part at `path`, or `None` if there is none. Marks on the way there are not carried along."""
    for step in path:
        child = child_at(value, step)
        if child is None:
            return None
        value = child
    return value


def map_children(container: Container, change: Callable[[Step, Value], Value]) -> Container:
    """A container of the same kind, with each child passed through `change`."""
    children = [change(step, child) for step, child in steps_into(container)]
    if isinstance(container, Tuple):
        return Tuple(children)
    if isinstance(container, Object):
        return Object(dict(zip(container.entries, children, strict=True)), ordered=True)
    assert isinstance(container, List | Set | Map)
    element = container.element if container.element.is_exact or not children else type_of(children[0])
    if isinstance(container, Map):
        return Map(element, dict(zip(container.entries, children, strict=True)), ordered=True)
    return container.__class__(element, children)
