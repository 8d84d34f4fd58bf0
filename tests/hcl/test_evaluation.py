"""What a user is told when an expression fails, and what evaluation costs."""

import pytest

from headway.diagnostics import HeadwayError
from headway.hcl import CallError, ChildScope, FixedScope, constant
from headway.hcl.structure import Volatile
from headway.hcl.type_expressions import parse_constraint
from headway.values import SENSITIVE, Object, Tuple, mark
from tests.support.language import evaluate, parse, spell


class Table(dict):
    function = dict.get
    function_names = dict.keys


def complaints(text, **variables):
    with pytest.raises(HeadwayError) as raised:
        evaluate(text, **variables)
    return raised.value.diagnostics


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("local.object.b", ".b", 'no attribute with the name "b"'),
        ("{ name = 1 }.nmae", ".nmae", 'Did you mean "name"?'),
        ("[1][3]", "[3]", "The index is 3, and the length is 1"),
        ("local.objects.a", ".a", "[*].a"),
        ("local.set[0]", "[0]", "tolist()"),
        ('1 + 2 * "x"', '"x"', "a number is required"),
        ("1 + 0 / 0", "0 / 0", "Zero cannot be divided by zero"),
        ('"a${null}"', "null", "not null"),
        ("true ? { a = { b = 1 } } : { a = { b = [] } }", None, 'at "a.b" the true one is a number'),
        ("{ for x in [1, 1] : x => 0 }", "x", 'the key "1". To group them'),
        ("{ local.string = 1 }", "local.string", "parentheses"),
        ('uper("a")', "uper", 'Did you mean "upper"?'),
        ("nosuch()", "nosuch", "no function named"),
        ("try(locl.a, 1)", "locl.a", 'Did you mean "local"?'),
        ("can(nothing)", "nothing", "no variable named"),
        ("try({}.a, [][0])", None, "no element at this index"),
        ("[for x in [1, 2, 3] : x.a]", ".a", "This is a number"),
    ],
)
def test_an_error_points_at_its_cause(text, place, words):
    (found,) = complaints(text)
    assert found.range.text == (place or text)
    assert words in found.detail


def test_independent_errors_are_reported_together():
    assert [each.range.text for each in complaints('{ a = [][0], b = ["x${{}.y}", -true] }')] == [
        "[0]",
        ".y",
        "true",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "{ a = 1 }[word]",
        "tomap({ a = 1 })[word]",
        "[1][word]",
        "[1][pin]",
        "word + 1",
        "word ? 1 : 2",
        "table.hunter",
        'table["hunter"]',
        "table[*].hunter",
        "{ for x in [word, word] : x => 1 }",
        "{ for x in words : x => 1 }",
        "[for x in words : { a = 1 }[x]]",
        "[for x in words : tonumber(x)]",
        "[for key, _ in table : try({}[key])]",
        "true ? table : { a = [] }",
        '"%{ for x in words }${{}[x]}%{ endfor }"',
    ],
)
def test_no_error_reveals_a_secret(text):
    secrets = {
        "word": "hunter2",
        "pin": 4711,
        "words": Tuple(["hunter2"] * 2),
        "table": Object({"hunter2": 1}),
    }
    said = " ".join(map(str, complaints(text, **{name: mark(v, SENSITIVE) for name, v in secrets.items()})))
    assert "hunter2" not in said and "4711" not in said


@pytest.mark.parametrize("ending", ["", "..."])
def test_each_faulty_argument_of_a_call_is_reported_once(ending):
    scope = FixedScope({}, Table(count=len))
    with pytest.raises(HeadwayError) as raised:
        parse(f"count(1, [][0], 2, {{}}.y, [-true]{ending})").evaluate(scope)
    assert [each.range.text for each in raised.value.diagnostics] == ["[0]", ".y", "true"]


def test_a_refusal_names_the_function_and_points_at_the_argument():
    def refuse(arguments):
        raise CallError("too big", 1, "size")

    with pytest.raises(HeadwayError) as raised:
        parse("provider::a::b(1, 2 + 3)").evaluate(FixedScope({}, Table({"provider::a::b": refuse})))
    (found,) = raised.value.diagnostics
    assert found.detail == 'Invalid value for "size" of function "provider::a::b": too big.'
    assert found.range.text == "2 + 3"


@pytest.mark.parametrize(
    ("text", "words"), [("a", "put it in quotes"), ("upper(1)", "No function can be called")]
)
def test_a_constant_has_no_names(text, words):
    with pytest.raises(HeadwayError, match=words):
        constant(parse(text))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("list(strng)", 'Did you mean "string"'),
        ("set", r"as in set\(string\)"),
        ('"string"', "without quotes"),
        ("list(optional(string))", "only for the attributes"),
        ("object({ a = string, a = number })", "declared twice"),
    ],
)
def test_a_faulty_type_is_explained(text, words):
    with pytest.raises(HeadwayError, match=words):
        parse_constraint(parse(text))


def test_a_child_scope_hides_names_of_its_parent():
    scope = ChildScope(FixedScope({"a": 1, "b": 2}), {"a": False})
    assert spell(parse("[a, b]").evaluate(scope)) == "[false, 2]"


def test_an_expression_may_be_evaluated_again_from_inside_itself():
    expression = parse("[for x in [start] : [inner(), x]]")
    innermost = FixedScope({"start": 2}, Table(inner=lambda _: 0))
    scope = FixedScope({"start": 1}, Table(inner=lambda _: expression.evaluate(innermost)))
    assert spell(expression.evaluate(scope)) == "[[[[0, 2]], 1]]"


def test_a_call_is_made_in_every_round_but_a_name_is_resolved_once():
    resolved = []
    counter = iter(range(9))

    class Watching(FixedScope):
        def resolve(self, traversal):
            resolved.append(traversal.root)
            return 10, 1

    scope = Watching({}, Table(next=Volatile(lambda _: next(counter))))
    assert spell(parse("[for x in [1, 2, 3] : var.a + next()]").evaluate(scope)) == "[10, 11, 12]"
    assert resolved == ["var"]


def test_long_chains_are_not_nesting():
    assert evaluate(" + ".join(["x"] * 3000), x=1) == 3000
    assert evaluate("".join(f"x == {n} ? {n * 2} : " for n in range(3000)) + "0", x=2999) == 5998
    assert evaluate("x" + "[k]" * 3000, x=evaluate("local.any"), k=0) == evaluate("local.any")


def test_a_step_into_a_large_value_does_not_walk_it():
    class Untouchable:
        """Asking for its type, as any walk of its container would, raises."""

    big = Object({"a": Tuple([1, Untouchable()]), "b": Untouchable()})
    text = '[big.a[0], big[key]["0"], hidden[key][0], try(big.c, big.a[2], big.a.b, 1), big.a[local.number]]'
    result = evaluate(text, big=big, hidden=mark(big, SENSITIVE), key="a")
    assert spell(result) == "[1, 1, sensitive(1), 1, unknown(any)]"
