from headway.schema.legacy import normalize
from headway.values import NULL, List, Null, Object
from tests.support.schemas import attribute, block, nested, value

LEAF = {"name": attribute()}
OUTER = nested("list", set=nested("set", **LEAF))
SCHEMA = block(
    one=nested("single", **LEAF), group=nested("group", **LEAF), map=nested("map", **LEAF), outer=OUTER
)


def nulls(schema):
    return {name: Null(type) for name, type in schema.type.attributes.items()}


def test_null_blocks_become_what_a_configuration_without_them_gives():
    answer = Object(nulls(SCHEMA) | {"outer": List(OUTER.block.type, [Object(nulls(OUTER.block))])})
    assert normalize(SCHEMA, answer) == value(SCHEMA, "outer {}")


def test_a_sound_answer_is_left_as_it_is():
    answer = value(SCHEMA, 'outer {; dynamic "set" {; for_each = unknown; content {}; }; }')
    assert normalize(SCHEMA, answer) is answer
    assert normalize(SCHEMA, NULL) is NULL
