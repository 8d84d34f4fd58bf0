"""Each of our readers, given a good file that has been damaged at random. It must read it or refuse it."""

from contextlib import suppress
from random import Random

from headway.addresses import parse_address
from headway.diagnostics import HeadwayError, Source
from headway.hcl import constant, parse_file
from headway.hcl.format import format_source
from headway.protocol.packing import MisfitError, pack, unpack
from headway.state.file import read_state, write_state
from headway.values import DYNAMIC, same, type_of
from tests.support.language import evaluate, spell
from tests.support.random_expressions import random_expression
from tests.support.untidy import Untidy

_PIECES = [
    *(each.encode() for each in '[](){}"\\$%~?:.,*-=#\n\r\t\0 09eé\u201c\u00a0\ufeff'),
    *b"${ %{ <<-E\n null true [] {} 1e999 -1 \\ud800 \\u0000 /* */ \xff \xc0 \xc7 \xd4 \xcb".split(b" "),
]
_JSON = rb'{"a": [1, -2.5e3, null, {"${1 + 1}": "%{ if true }\u00e9\n%{ endif }"}], "//": "b", "c": true}'
_ADDRESS = rb'module.a["x\"\u00e9${"].module.b[10].data.c_d.e-f["k"]'
_STATE = rb"""{"version": 4, "serial": 1, "lineage": "l", "terraform_version": "1.11.5",
"outputs": {"o": {"value": [1.5], "type": ["tuple", ["number"]], "sensitive": true}},
"resources": [{"module": "module.m[0]", "mode": "managed", "type": "t_t", "name": "n",
"provider": "provider[\"registry.opentofu.org/a/t\"].b", "instances": [{"index_key": "k", "status": "tainted",
"schema_version": 1, "attributes": {"id": "i"}, "private": "eA==", "dependencies": ["t_t.o"],
"sensitive_attributes": [[{"type": "get_attr", "value": "id"},
{"type": "index", "value": {"value": 0, "type": "number"}}]]}]}]}"""


def damaged(random: Random, data: bytes) -> bytes:
    for _ in range(random.randint(0, 3)):
        at, source = random.randint(0, len(data)), random.randint(0, len(data))
        piece = random.choice([b"", random.choice(_PIECES), data[source : source + 6]])
        data = data[:at] + piece + data[at + random.choice([0, 0, 1, 1, 5]) :]
    return data


def _text(random: Random, data: bytes) -> str:
    return damaged(random, data).decode(errors="replace")


def native_syntax(random: Random) -> None:
    text = _text(random, Untidy(random.getrandbits(32)).file().encode())
    try:
        once = format_source(Source("a.tf", text))
    except HeadwayError:
        return
    assert parse_file(Source("a.tf", once)), text


def json_syntax(random: Random) -> None:
    with suppress(HeadwayError):
        for attribute in parse_file(Source("a.tf.json", _text(random, _JSON))).attributes().values():
            constant(attribute.expression)


def expressions(random: Random) -> None:
    with suppress(HeadwayError):
        spell(evaluate(_text(random, random_expression(random).encode())))


def addresses(random: Random) -> None:
    try:
        address = parse_address(_text(random, _ADDRESS))
    except ValueError:
        return
    assert parse_address(str(address)) == address


def states(random: Random) -> None:
    try:
        state = read_state(damaged(random, _STATE), "state")
    except HeadwayError:
        return
    written = write_state(state)
    assert write_state(read_state(written, "state")) == written


def packed_values(random: Random) -> None:
    try:
        value = evaluate(random_expression(random))
    except HeadwayError:
        return
    type = random.choice([type_of(value), DYNAMIC])
    data = pack(value, type)
    assert same(unpack(data, type), value), spell(value)
    with suppress(MisfitError):
        unpack(damaged(random, data), type)


READERS = (native_syntax, json_syntax, expressions, addresses, states, packed_values)
