"""Values and types to and from JSON, as state files and the provider protocol spell them.

"Data" is what a JSON document holds, in Python: fractions are `Decimal`, so that no digit is lost.
"""

from decimal import Decimal
from typing import Any, TypeAlias
from unicodedata import normalize

import msgspec

from headway.values.model import (
    NULL,
    Keyed,
    List,
    Map,
    Marked,
    Null,
    Object,
    Sequential,
    Set,
    Tuple,
    Unknown,
    Value,
    type_of,
)
from headway.values.numbers import format_number, parse_number
from headway.values.types import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    CollectionType,
    ListType,
    MapType,
    ObjectType,
    SetType,
    TupleType,
    Type,
)

Data: TypeAlias = Any

loads = msgspec.json.Decoder(float_hook=Decimal).decode
"""JSON text to data. Raises `msgspec.DecodeError`."""
dumps = msgspec.json.Encoder(decimal_format="number").encode
"""Data to compact JSON, as bytes."""

_PRIMITIVES = {each.name: each for each in (STRING, NUMBER, BOOL, DYNAMIC)}
_COLLECTIONS = {each.kind: each for each in (ListType, SetType, MapType)}


def type_to_data(type: Type) -> Data:
    if isinstance(type, CollectionType):
        return [type.kind, type_to_data(type.element)]
    if isinstance(type, TupleType):
        return ["tuple", [type_to_data(each) for each in type.elements]]
    if isinstance(type, ObjectType):
        attributes = {name: type_to_data(each) for name, each in type.attributes.items()}
        return ["object", attributes, sorted(type.optional)] if type.optional else ["object", attributes]
    return type.name


def type_from_data(data: Data) -> Type:
    """Raises `ValueError` if the data describes no type."""
    match data:
        case str() if data in _PRIMITIVES:
            return _PRIMITIVES[data]
        case [str(kind), element] if kind in _COLLECTIONS:
            return _COLLECTIONS[kind](type_from_data(element))
        case ["tuple", list(elements)]:
            return TupleType(map(type_from_data, elements))
        case ["object", dict(attributes), *optional]:
            types = {name: type_from_data(each) for name, each in attributes.items()}
            return ObjectType(types, frozenset(*optional))
    raise ValueError("not a description of a type")


def to_data(value: Value, type: Type | None = None) -> Data:
    """The value as data. Marks are dropped, and unknowns become null.

    Where the given `type` says `any`, the value is wrapped with its own type, so that it can be read back.
    Raises `ValueError` for an infinity.
    """
    if type is None and value.__class__ is str:
        return value
    if isinstance(value, Marked):
        value = value.value
    if type is not None and type.is_exact:
        type = None
    if type is DYNAMIC and type_of(value) is not DYNAMIC:
        return {"value": to_data(value), "type": type_to_data(type_of(value))}
    if isinstance(value, (str, int)):
        return value
    if isinstance(value, (Null, Unknown)):
        return None
    element = type.element if isinstance(type, CollectionType) else None
    if isinstance(value, Keyed):
        if isinstance(type, ObjectType):
            return {name: to_data(child, type.attributes[name]) for name, child in value.entries.items()}
        return {key: to_data(child, element) for key, child in value.entries.items()}
    if isinstance(value, Sequential):
        if isinstance(type, TupleType):
            return list(map(to_data, value.items, type.elements))
        return [to_data(child, element) for child in value.items]
    number = Decimal(format_number(value))  # type: ignore[arg-type]
    if number.is_infinite():
        raise ValueError("infinity cannot be written as JSON")
    return number


def from_data(data: Data, type: Type) -> Value:
    """The value of this type that the data spells. Raises `ValueError` if it does not fit."""
    if data is None:
        return Null(type)
    match type, data:
        case _, str() if type is STRING:
            return normalize("NFC", data)
        case _, bool() if type is BOOL:
            return data
        case _, int() | Decimal() | str() if type is NUMBER and not isinstance(data, bool):
            return parse_number(str(data))
        case _, {"value": inner, "type": described} if type is DYNAMIC:
            return from_data(inner, type_from_data(described))
        case ObjectType(), dict():
            if extra := data.keys() - type.attributes.keys():
                raise ValueError(f'unsupported attribute "{min(extra)}"')
            entries = {name: from_data(data.get(name), each) for name, each in type.attributes.items()}
            return Object(entries, ordered=True)
        case MapType(), dict():
            entries = {normalize("NFC", key): from_data(each, type.element) for key, each in data.items()}
            return Map(type_of(next(iter(entries.values()), Null(type.element))), entries)
        case ListType() | SetType(), list():
            items = [from_data(each, type.element) for each in data]
            element = type_of(items[0]) if items else type.element
            return List(element, items) if isinstance(type, ListType) else Set(element, items)
        case TupleType(), list() if len(data) == len(type.elements):
            return Tuple(map(from_data, data, type.elements))
    raise ValueError(f"{type.name} is required")


def from_untyped_data(data: Data) -> Value:
    """The value that the data implies: arrays are tuples, and JSON objects are objects."""
    if isinstance(data, dict):
        return Object({normalize("NFC", key): from_untyped_data(each) for key, each in data.items()})
    if isinstance(data, list):
        return Tuple(map(from_untyped_data, data))
    if isinstance(data, str):
        return normalize("NFC", data)
    if data is None:
        return NULL
    return data if isinstance(data, bool) else parse_number(str(data))
