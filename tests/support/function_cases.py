"""What the cases in `tests/functions/cases` may name, and how their answers are spelled."""

import json
from pathlib import Path

from headway.diagnostics import HeadwayError, Source
from headway.functions import Functions
from headway.hcl import FixedScope, parse_expression
from headway.values import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    UNKNOWN,
    CollectionType,
    Keyed,
    ListType,
    Map,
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

LOCALS = Object(
    {
        "d": UNKNOWN,
        "s": Unknown(STRING),
        "n": Unknown(NUMBER),
        "b": Unknown(BOOL),
        "l": Unknown(ListType(STRING)),
        "t": Unknown(SetType(STRING)),
        "m": Unknown(MapType(STRING)),
        "o": Unknown(ObjectType({"a": STRING, "b": NUMBER})),
        "p": Unknown(TupleType([STRING, NUMBER])),
        "tpl": "Hi ${n}",
    }
)

FILES = {
    "f/a.txt": "héllo\n".encode(),
    "f/.hidden": b"",
    "f/binary.bin": b"\xff\x00\xfe",
    "f/bom.txt": b"\xef\xbb\xbfa\r\nb",
    "f/decomposed.txt": "e\u0301".encode(),
    "f/sub/b.txt": b"",
    "f/sub/deep/c d.json": b"{}",
    "f/loop.tftpl": b"%{ for x in xs }${x};%{ endfor }",
    "f/n.tftpl": b"${n}",
    "f/call.tftpl": b'${upper(n)} ${file("f/a.txt")}',
}


def write_files(directory: Path) -> None:
    for name, content in FILES.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)


def show_type(type: Type) -> str:
    if isinstance(type, CollectionType):
        return f"{type.kind}({show_type(type.element)})"
    if isinstance(type, TupleType):
        return f"[{', '.join(map(show_type, type.elements))}]"
    if isinstance(type, ObjectType):
        return "{" + ", ".join(f"{name}: {show_type(each)}" for name, each in type.attributes.items()) + "}"
    return type.name


def show(value: Value) -> str:
    """One line that tells the value's content, type and marks, and what is certain of its unknown parts."""
    if isinstance(value, Marked):
        return f"{'+'.join(sorted(value.marks))}({show(value.value)})"
    if isinstance(value, str | bool):
        return json.dumps(value)
    if isinstance(value, Null):
        return "null" if value.type is DYNAMIC else f"null({show_type(value.type)})"
    if isinstance(value, Unknown):
        return f"unknown({', '.join([show_type(value.type), *_certainties(value)])})"
    if isinstance(value, Keyed):
        inner = ", ".join(f"{show(key)}: {show(each)}" for key, each in value.entries.items())
        return f"{show_type(value.type) if isinstance(value, Map) else ''}{{{inner}}}"
    if isinstance(value, Sequential):
        inner = ", ".join(map(show, value.items))
        return f"{'' if isinstance(value, Tuple) else show_type(value.type)}[{inner}]"
    return format_number(value)


def _certainties(value: Unknown) -> list[str]:
    facts = {
        "not null": value.not_null,
        f"prefix {show(value.prefix)}": value.prefix,
        f"length >= {value.min_length}": value.min_length,
        f"length <= {value.max_length}": value.max_length is not None,
    }
    bounds = [(">", value.lower), ("<", value.upper)]
    return [fact for fact, holds in facts.items() if holds] + [
        f"{sign}{'=' * bound[1]} {bound[0]}" for sign, bound in bounds if bound
    ]


def evaluate(expression: str, functions: Functions, **variables: Value) -> Value:
    scope = FixedScope({"local": LOCALS, **variables}, functions)
    return parse_expression(Source("case.tf", expression)).evaluate(scope)


def answer(expression: str, functions: Functions) -> str:
    try:
        return show(evaluate(expression, functions))
    except HeadwayError:
        return "error"
