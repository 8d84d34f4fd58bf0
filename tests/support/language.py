"""Evaluating an expression in a test, and spelling a value so that its types and marks show."""

import json
from pathlib import Path

from headway.diagnostics import Source
from headway.functions import Functions
from headway.hcl import Expression, FixedScope, parse_expression
from headway.hcl.type_expressions import parse_constraint
from headway.values import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    CollectionType,
    Keyed,
    ListType,
    MapType,
    Marked,
    Null,
    Object,
    ObjectType,
    Sequential,
    SetType,
    Tuple,
    TupleType,
    Type,
    Unknown,
    Value,
    format_number,
)

LATER = Object(
    {
        "any": Unknown(),
        "string": Unknown(STRING),
        "number": Unknown(NUMBER),
        "bool": Unknown(BOOL),
        "list": Unknown(ListType(STRING)),
        "set": Unknown(SetType(STRING)),
        "map": Unknown(MapType(STRING)),
        "tuple": Unknown(TupleType([STRING, NUMBER])),
        "object": Unknown(ObjectType({"a": STRING})),
        "objects": Unknown(ListType(ObjectType({"a": STRING}))),
    }
)
"""What `local` is in an expression: an unknown of each kind of type."""


def parse(text: str) -> Expression:
    return parse_expression(Source("test.tf", text))


def evaluate(text: str, **variables: Value) -> Value:
    functions = Functions(Path(), plan_timestamp=None, applying=False)
    return parse(text).evaluate(FixedScope({"local": LATER, **variables}, functions))


def parse_type(text: str) -> Type:
    return parse_constraint(parse(text)).type


def spell_type(type: Type) -> str:
    if isinstance(type, CollectionType):
        return f"{type.kind}({spell_type(type.element)})"
    if isinstance(type, TupleType):
        return f"tuple([{', '.join(map(spell_type, type.elements))}])"
    if isinstance(type, ObjectType):
        return f"object({{{', '.join(f'{n} = {spell_type(t)}' for n, t in type.attributes.items())}}})"
    return "any" if type is DYNAMIC else type.name


def spell(value: Value) -> str:
    if isinstance(value, Marked):
        return f"sensitive({spell(value.value)})"
    if isinstance(value, Null | Unknown):
        return f"{'null' if isinstance(value, Null) else 'unknown'}({spell_type(value.type)})"
    if isinstance(value, Sequential | Keyed):
        kind = "" if isinstance(value, Tuple | Object) else spell_type(value.type)
        if isinstance(value, Sequential):
            return f"{kind}[{', '.join(map(spell, value.items))}]"
        return f"{kind}{{{', '.join(f'{key} = {spell(each)}' for key, each in value.entries.items())}}}"
    return json.dumps(value) if isinstance(value, str | bool) else format_number(value)
