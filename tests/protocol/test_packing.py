import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.msgpack import Ext, decode, encode

from headway.protocol.packing import MisfitError, pack, unpack
from headway.values import (
    BOOL,
    DYNAMIC,
    NULL,
    NUMBER,
    SENSITIVE,
    STRING,
    UNKNOWN,
    List,
    ListType,
    Map,
    MapType,
    Null,
    Object,
    ObjectType,
    Set,
    SetType,
    Tuple,
    TupleType,
    Unknown,
    mark,
    parse_number,
    same,
    type_of,
)

STRINGS = ListType(STRING)
DISK = ObjectType({"name": STRING, "tags": MapType(NUMBER)})


@pytest.mark.parametrize(
    ("value", "type", "wire"),
    [
        ("é", STRING, "é"),
        (True, BOOL, True),
        (Null(STRING), STRING, None),
        (-(2**63), NUMBER, -(2**63)),
        (2**63, NUMBER, "9223372036854775808"),
        (Fraction(1, 2), NUMBER, 0.5),
        (parse_number("0.1"), NUMBER, "0.1"),
        (0.1, NUMBER, 0.1),
        (-math.inf, NUMBER, -math.inf),
        (Set(STRING, ["b", "a"]), SetType(STRING), ["a", "b"]),
        (Tuple([1, "a"]), TupleType([NUMBER, STRING]), [1, "a"]),
        (Object({"name": "a", "tags": Map(NUMBER, {"n": 1})}), DISK, {"name": "a", "tags": {"n": 1}}),
        (NULL, DYNAMIC, None),
        (UNKNOWN, DYNAMIC, Ext(0, b"\0")),
        (Null(STRING), DYNAMIC, [b'"string"', None]),
        (List(STRING, ["a"]), DYNAMIC, [b'["list","string"]', ["a"]]),
        (List(NUMBER, [1]), ListType(DYNAMIC), [[b'"number"', 1]]),
        (Unknown(STRING), STRING, Ext(0, b"\0")),
        (Unknown(STRING, True, "arn:"), STRING, Ext(12, encode({1: False, 2: "arn:"}))),
        (Unknown(STRINGS, min_length=1, max_length=3), STRINGS, Ext(12, encode({5: 1, 6: 3}))),
        (
            Unknown(NUMBER, lower=(0, True), upper=(10**30, False)),
            NUMBER,
            Ext(12, encode({3: [0, True], 4: [str(10**30), False]})),
        ),
    ],
)
def test_values_are_spelled_as_the_wire_format_says(value, type, wire):
    assert pack(value, type) == encode(wire)
    assert unpack(encode(wire), type) == value


@pytest.mark.parametrize(
    ("wire", "type", "value"),
    [
        ("e\u0301", STRING, "é"),
        ({"e\u0301": 1, "f": 2}, MapType(NUMBER), Map(NUMBER, {"f": 2, "é": 1})),
        (3.0, NUMBER, 3),
        (2**64 - 1, NUMBER, 2**64 - 1),
        ("1e3", NUMBER, 1000),
        (["a", "a"], SetType(STRING), Set(STRING, ["a"])),
        (Ext(7, b"from the future"), STRING, Unknown(STRING)),
        (Ext(12, encode({1: False, 99: "new"})), BOOL, Unknown(BOOL, not_null=True)),
        (Ext(12, encode({1: True})), BOOL, Null(BOOL)),
        ([None, [b'"bool"', True]], ListType(DYNAMIC), List(BOOL, [Null(BOOL), True])),
        (None, ObjectType({"a": BOOL}, frozenset("a")), Null(ObjectType({"a": BOOL}))),
    ],
)
def test_other_spellings_are_read_too(wire, type, value):
    found = unpack(encode(wire), type)
    assert found == value
    assert found.__class__ is value.__class__
    assert type_of(found) is type_of(value)


@pytest.mark.parametrize("padding", [0, 40, 300, 70_000])
def test_bytes_that_are_not_text_become_replacement_characters(padding):
    data = encode({"a": ["x" * padding + "###"], "n": 1}).replace(b"###", b"\xe2\x82\xff")
    found = unpack(data, ObjectType({"a": STRINGS, "n": NUMBER}))
    assert found == Object({"a": List(STRING, ["x" * padding + "\ufffd" * 3]), "n": 1})


def test_a_refinement_too_long_for_go_is_left_out():
    assert decode(pack(Unknown(STRING, True, "x" * 2000), STRING)) == Ext(12, encode({1: False}))


@pytest.mark.parametrize(
    ("data", "type", "message"),
    [
        (encode({"name": 1, "tags": None}), DISK, "name: string is required"),
        (encode({"name": "a", "tags": {"secret": "secret"}}), DISK, "tags[...]: number is required"),
        (encode({"name": "a"}), DISK, 'the attribute "tags" is missing'),
        (encode({"name": "a", "tags": None, "size": 1}), DISK, 'the attribute "size" is not expected'),
        (encode({1: 1}), MapType(NUMBER), "the keys of a map must be strings"),
        (encode(True), NUMBER, "number is required"),
        (encode(1), BOOL, "bool is required"),
        (encode(math.nan), NUMBER, "number is required"),
        (encode([1, 2]), TupleType([NUMBER]), "a tuple of 1 elements is required"),
        (encode("ab"), DYNAMIC, "a value of any type must come with its type"),
        (
            encode([[b'"bool"', True], [b'"number"', 1]]),
            ListType(DYNAMIC),
            "all elements must have the same type",
        ),
        (encode(Ext(12, b"\xc1")), STRING, "what is said of this unknown value cannot be read"),
        (encode("cut short")[:-1], STRING, "it is not valid MessagePack"),
        (b"", STRING, "it is not valid MessagePack"),
        (b"\x91" * 100_000, STRINGS, "it is nested too deeply"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_does_not_fit_is_named_and_never_quoted(data, type, message):
    with pytest.raises(MisfitError) as raised:
        unpack(data, type)
    assert str(raised.value) == message


@pytest.mark.parametrize(
    ("name", "message"),
    [(1, "name: string is required, but it is number"), (mark("a", SENSITIVE), "name: a sensitive")],
)
def test_a_wrong_or_marked_value_is_never_sent(name, message):
    with pytest.raises(MisfitError, match=message):
        pack(Object({"name": name, "tags": NULL}), DISK)


TEXT = st.text("abé€😀", max_size=3)
TYPES = st.recursive(
    st.sampled_from([STRING, NUMBER, BOOL]),
    lambda inner: st.one_of(
        inner.map(ListType),
        inner.map(SetType),
        inner.map(MapType),
        st.lists(inner, max_size=3).map(TupleType),
        st.dictionaries(TEXT, inner, max_size=3).map(ObjectType),
    ),
    max_leaves=6,
)


def values_of(type):
    if isinstance(type, ObjectType):
        known = st.fixed_dictionaries({name: values_of(each) for name, each in type.attributes.items()}).map(
            Object
        )
    elif isinstance(type, TupleType):
        known = st.tuples(*map(values_of, type.elements)).map(Tuple)
    elif isinstance(type, MapType):
        known = st.builds(
            Map, st.just(type.element), st.dictionaries(TEXT, values_of(type.element), max_size=3)
        )
    elif isinstance(type, ListType | SetType):
        kind = List if isinstance(type, ListType) else Set
        known = st.builds(kind, st.just(type.element), st.lists(values_of(type.element), max_size=3))
    else:
        numbers = st.decimals(-(10**30), 10**30, places=3).map(lambda each: parse_number(str(each)))
        known = {STRING: TEXT, BOOL: st.booleans(), NUMBER: numbers | st.integers()}[type]
    return known | st.sampled_from([Null(type), Unknown(type)])


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(TYPES.flatmap(values_of))
def test_every_value_comes_back_as_it_went(value):
    for type in type_of(value), DYNAMIC:
        assert same(unpack(pack(value, type), type), value)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.binary(max_size=8), TYPES | st.just(DYNAMIC))
def test_noise_is_a_value_of_the_type_or_a_misfit(data, type):
    try:
        value = unpack(data, type)
    except MisfitError:
        return
    assert type is DYNAMIC or type_of(value) is type
