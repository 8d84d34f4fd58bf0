"""Values. Known strings (NFC), booleans and numbers are plain Python objects; the rest are here.

All are immutable. Since `True == 1` in Python, compare values with `same`, and test for `bool` before `int`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction
from json.encoder import encode_basestring
from typing import TypeAlias, TypeGuard

from msgspec import Struct

from headway.values.numbers import Number, format_number, numbers_equal
from headway.values.types import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    ListType,
    MapType,
    ObjectType,
    SetType,
    TupleType,
    Type,
)

Marks: TypeAlias = frozenset[str]
NO_MARKS: Marks = frozenset()
SENSITIVE: Marks = frozenset({"sensitive"})
EPHEMERAL: Marks = frozenset({"ephemeral"})


class Null(Struct, frozen=True):
    type: Type = DYNAMIC


class Unknown(Struct, frozen=True):
    """A value that is decided during apply, with what is already certain about it."""

    type: Type = DYNAMIC
    not_null: bool = False
    prefix: str = ""
    """What a string is known to begin with."""
    min_length: int = 0
    max_length: int | None = None
    """The bounds on the length of a list, set or map."""
    lower: tuple[Number, bool] | None = None
    upper: tuple[Number, bool] | None = None
    """The bounds of a number, each with whether it is inclusive."""


class Marked(Struct, frozen=True):
    """A sensitive or ephemeral value. Make one with `mark`, which never nests them directly."""

    value: Value
    marks: Marks

    def __repr__(self) -> str:
        return f"<{' '.join(sorted(self.marks))}>"

    @property
    def type(self) -> Type:
        return type_of(self.value)


_HOLDS_UNKNOWN = 1
_HOLDS_MARK = 2


class Container:
    """What lists, sets, tuples, maps and objects share.

    Each remembers whether it holds an unknown or a mark, so asking is free however often a large value
    is passed around.
    """

    __slots__ = ("_holds", "_type")
    _holds: int | None
    _type: Type | None

    @property
    def type(self) -> Type:
        if self._type is None:
            self._type = self._find_type()
        return self._type

    def _find_type(self) -> Type:
        raise NotImplementedError

    def children(self) -> Iterable[Value]:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Container) and same(self, other)

    def __hash__(self) -> int:
        return hash(fingerprint(self))


class Sequential(Container):
    __slots__ = ("items",)
    items: tuple[Value, ...]

    def children(self) -> Iterable[Value]:
        return self.items

    def __repr__(self) -> str:
        return f"{self.__class__.__name__}({list(self.items)})"


class Tuple(Sequential):
    __slots__ = ()

    def __init__(self, items: Iterable[Value] = ()) -> None:
        self.items = tuple(items)
        self._holds = None
        self._type = None

    def _find_type(self) -> Type:
        return TupleType(map(type_of, self.items))


class List(Sequential):
    """A list. Its items must already have the type `element`."""

    __slots__ = ("element",)

    def __init__(self, element: Type, items: Iterable[Value] = ()) -> None:
        self.element = element
        self.items = tuple(items)
        self._holds = None
        self._type = None

    def _find_type(self) -> Type:
        return ListType(self.element)


class Set(Sequential):
    """Distinct items, in Terraform's order. They hold no marks: see `set_of`."""

    __slots__ = ("element",)

    def __init__(self, element: Type, items: Iterable[Value] = ()) -> None:
        self.element = element
        # Two unknowns may turn out to differ, so they never count as duplicates.
        distinct = {fingerprint(item) if is_known(item) else at: item for at, item in enumerate(items)}
        self.items = tuple(sorted(distinct.values(), key=_set_order))
        self._holds = None
        self._type = None

    def _find_type(self) -> Type:
        return SetType(self.element)

    @property
    def has_known_length(self) -> bool:
        return len(self.items) < 2 or is_known(self)


class Keyed(Container):
    __slots__ = ("entries",)
    entries: Mapping[str, Value]
    """The entries, in key order."""

    def children(self) -> Iterable[Value]:
        return self.entries.values()

    def __repr__(self) -> str:
        return f"{self.__class__.__name__}({self.entries})"


class Object(Keyed):
    """An object. With `ordered`, the mapping must be in key order already, and is not copied."""

    __slots__ = ()

    def __init__(self, entries: Mapping[str, Value], *, ordered: bool = False) -> None:
        self.entries = entries if ordered else dict(sorted(entries.items()))
        self._holds = None
        self._type = None

    def _find_type(self) -> Type:
        return ObjectType({name: type_of(value) for name, value in self.entries.items()})


class Map(Keyed):
    """A map. Its values must already have the type `element`."""

    __slots__ = ("element",)

    def __init__(self, element: Type, entries: Mapping[str, Value], *, ordered: bool = False) -> None:
        self.element = element
        self.entries = entries if ordered else dict(sorted(entries.items()))
        self._holds = None
        self._type = None

    def _find_type(self) -> Type:
        return MapType(self.element)


Value: TypeAlias = str | bool | int | Fraction | float | Null | Unknown | Marked | Container

NULL = Null()
UNKNOWN = Unknown()

_PRIMITIVE_TYPES: dict[type, Type] = {str: STRING, bool: BOOL, int: NUMBER, Fraction: NUMBER, float: NUMBER}
_BARE = frozenset({*_PRIMITIVE_TYPES, Null})
"""The classes that hold neither an unknown nor a mark."""


def type_of(value: Value) -> Type:
    return _PRIMITIVE_TYPES.get(value.__class__) or value.type  # type: ignore[union-attr]


def is_number(value: Value) -> TypeGuard[Number]:
    return _PRIMITIVE_TYPES.get(value.__class__) is NUMBER


def _holds(value: Value) -> int:
    if isinstance(value, Container):
        if (found := value._holds) is None:
            found = 0
            for child in value.children():
                if child.__class__ not in _BARE:
                    found |= _holds(child)
            value._holds = found
        return found
    if value.__class__ is Marked:
        return _HOLDS_MARK | _holds(value.value)
    return _HOLDS_UNKNOWN if value.__class__ is Unknown else 0


def is_known(value: Value) -> bool:
    """Whether it is known at every depth."""
    return not _holds(value) & _HOLDS_UNKNOWN


def has_marks(value: Value) -> bool:
    """Whether it has a mark at any depth."""
    if isinstance(value, Container) and value._holds is not None:
        return value._holds >= _HOLDS_MARK
    return _holds(value) >= _HOLDS_MARK


def same(a: Value, b: Value) -> bool:
    """Whether two values are alike in type, content and marks. Unknowns of one type are alike.

    This is not the language's `==`, whose answer may be unknown.
    """
    if a is b:
        return True
    if a.__class__ is not b.__class__:
        return is_number(a) and is_number(b) and numbers_equal(a, b)
    if a.__class__ is str or a.__class__ is Null:
        return a == b
    if isinstance(a, Keyed) and isinstance(b, Keyed):
        if a.entries.keys() != b.entries.keys() or not (a.entries or a.type is b.type):
            return False
        return all(map(same, a.entries.values(), b.entries.values()))
    if isinstance(a, Sequential) and isinstance(b, Sequential):
        if len(a.items) != len(b.items) or not (a.items or a.type is b.type):
            return False
        return all(map(same, a.items, b.items))
    if isinstance(a, Marked) and isinstance(b, Marked):
        return a.marks == b.marks and same(a.value, b.value)
    if isinstance(a, Unknown) and isinstance(b, Unknown):
        return a.type is b.type
    return a == b


def fingerprint(value: Value, *, digits: int | None = None) -> str:
    """Text that is equal for equal values of one type. With `digits`, numbers are cut to that many."""
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, bool):
        return "T" if value else "F"
    if isinstance(value, Null):
        return "~"
    if isinstance(value, Unknown):
        return "?"
    if isinstance(value, Marked):
        return fingerprint(value.value, digits=digits)
    if isinstance(value, Map):
        pairs = (f"{fingerprint(k)}:{fingerprint(v, digits=digits)};" for k, v in value.entries.items())
        return "{" + "".join(pairs) + "}"
    if isinstance(value, Container):
        inner = "".join([fingerprint(child, digits=digits) + ";" for child in value.children()])
        return f"[{inner}]" if isinstance(value, List | Set) else f"<{inner}>"
    text = format_number(value)
    return f"{float(text):.{digits}g}" if digits else text


def _set_order(item: Value) -> tuple[int, object]:
    """Primitives in their natural order, containers by their text, then unknowns, then null."""
    if isinstance(item, Container):
        return 0, (fingerprint(item, digits=10), fingerprint(item))
    if isinstance(item, Unknown | Null):
        return 1 + isinstance(item, Null), 0
    return 0, item
