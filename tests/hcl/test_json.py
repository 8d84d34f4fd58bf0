"""Files in JSON syntax."""

import pytest

from headway.diagnostics import HeadwayError, Source
from headway.hcl import FixedScope, Shape, constant, parse_file
from headway.hcl.type_expressions import parse_constraint
from tests.support.language import spell

RESOURCES = Shape(blocks={"resource": ("type", "name")})


def body(text):
    return parse_file(Source("main.tf.json", text))


def expression(text):
    return body(f'{{"a": {text}}}').attributes()["a"].expression


def test_blocks_may_be_nested_objects_arrays_or_repeated_names():
    text = """[{"//": "note", "resource": {"t": {"a": {"//": 1, "x": 1}, "b": [{}, {}], "c": null}}},
               {"resource": [{"u": {"d": {}}}], "resource": {"t": [{"e": {}}]}}]"""
    blocks = body(text).content(RESOURCES).blocks
    assert [".".join(each.labels) for each in blocks] == ["t.a", "t.b", "t.b", "u.d", "t.e"]
    assert list(blocks[0].body.attributes()) == ["x"]


def test_the_shape_decides_what_is_a_block():
    content, rest = body('{"a": {"x": 1}, "b": {"x": 1}}').partial(Shape(blocks={"a": ()}))
    assert [each.type for each in content.blocks] == ["a"]
    assert spell(constant(rest.attributes()["b"].expression)) == "{x = 1}"


def test_strings_are_templates_except_in_a_constant():
    value = expression('{"${x}": ["${x}", "$${x}-${x}", 0.1, null], "//": true}')
    assert spell(value.evaluate(FixedScope({"x": 1}))) == '{// = true, 1 = [1, "${x}-1", 0.1, null(any)]}'
    assert spell(constant(value)) == '{${x} = ["${x}", "$${x}-${x}", 0.1, null(any)], // = true}'


def test_ranges_are_exact_behind_escapes():
    value = expression(r'"\n\ud83d\ude00\u00e9${f(\"a\", b.c[\"d\"])}"')
    assert [each.range.text for each in value.traversals()] == [r"b.c[\"d\"]"]
    assert [range.text for _, range in value.calls()] == ["f"]


def test_references_and_types_are_spelled_in_strings():
    first, second = expression('["a.b", "${a.b}"]').as_list()
    assert (first.as_traversal().steps, second.as_traversal()) == (("b",), None)
    assert expression('"a.b[each.key]"').as_indexed()[:2] == ["a", "b"]
    constraint = parse_constraint(expression(r'"object({ a = optional(string, \"x\") })"'))
    assert spell(constraint.convert(constant(expression("{}")))) == '{a = "x"}'


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("", "", "is empty"),
        ("1", "1", "must hold a JSON object"),
        ('{"resource": {"t": 1}}', "1", "A JSON object is required"),
        ('{"resource": {"t": {}}}', "{}", "the name of the"),
        ('{"resorce": {}}', '"resorce"', 'Did you mean "resource"?'),
        ('{"a": [1,]}', "]", "no comma"),
        ('{"a": [1', "[", "never closed"),
        ('{"a": "x\n}', '"', "no closing quote"),
        ('{"a": "\\q"}', "\\", "invalid escape"),
        ("{a: 1}", "a", "double quotes"),
        ("{} x", "x", "end of the file"),
        ('{"a": NaN}', "N", "no NaN"),
        ("```json\n{}", "`", "Markdown fence"),
        ("// note\n{}", "/", "no comments"),
        ("{\u201ca\u201d: 1}", "\u201c", "curly quote"),
        ("{\n<<<<<<< HEAD\n}", "<<<<<<<", "merge conflict"),
        ("[" * 5000, "[", "at most 100 levels"),
    ],
    ids=lambda each: each[:30],
)
def test_an_error_points_at_its_cause(text, place, words):
    with pytest.raises(HeadwayError) as raised:
        body(text).content(RESOURCES)
    (found,) = raised.value.diagnostics
    assert found.range.text == place
    assert words in str(found)


def test_a_repeated_argument_or_key_is_an_error():
    with pytest.raises(HeadwayError, match="Duplicate argument"):
        body('{"a": 1, "a": 2}').attributes()
    with pytest.raises(HeadwayError, match="Duplicate object key"):
        constant(expression('{"k": 1, "k": 2}'))
