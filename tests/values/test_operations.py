"""Numbers, equality and what is certain about unknowns."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headway.values import NUMBER, STRING, List, ListType, Null, Unknown, format_number, parse_number, same
from headway.values.numbers import rounded
from headway.values.operations import add, divide, equals, length, modulo, multiply
from headway.values.refinements import admits, safe_prefix
from tests.support.language import evaluate

seeded = settings(derandomize=True, database=None, deadline=None)


@seeded
@given(st.fractions())
def test_a_printed_number_reads_back(exact):
    number = rounded(exact)
    assert parse_number(format_number(number)) == number


@seeded
@given(st.integers(), st.integers().filter(bool))
def test_quotient_and_remainder_make_up_the_dividend(a, b):
    assert add(multiply(int(divide(a, b)), b), modulo(a, b)) == a


def test_a_whole_result_is_an_int():
    assert type(add(Fraction(1, 2), Fraction(1, 2))) is type(multiply(0.5, 4)) is int


def test_a_result_that_runs_away_is_refused():
    with pytest.raises(ValueError, match="too large"):
        multiply(parse_number("1e4000"), parse_number("1e4000"))


def test_true_is_not_one():
    assert equals(True, 1) is False
    assert not same(evaluate("[true]"), evaluate("[1]"))


def test_a_set_with_an_unknown_has_a_bounded_length():
    found = length(evaluate('toset(["a", "b", local.string])'))
    assert found == Unknown(NUMBER, True, lower=(1, True), upper=(3, True))


@pytest.mark.parametrize(
    ("unknown", "admitted", "refused"),
    [
        (Unknown(STRING), Null(STRING), 1),
        (Unknown(STRING, not_null=True), "", Null(STRING)),
        (Unknown(STRING, prefix="ab"), "abc", "a"),
        (Unknown(NUMBER, lower=(1, True)), 1, 0),
        (Unknown(NUMBER, upper=(1, False)), 0, 1),
        (Unknown(ListType(STRING), min_length=1), List(STRING, ["a"]), List(STRING)),
        (Unknown(ListType(STRING), max_length=0), Unknown(), List(STRING, ["a"])),
    ],
)
def test_refinements_rule_values_out(unknown, admitted, refused):
    assert admits(unknown, admitted)
    assert not admits(unknown, refused)


def test_a_prefix_leaves_out_a_character_that_an_accent_could_join():
    assert [safe_prefix(each) for each in ("", "a-", "cafe", "aé")] == ["", "a-", "caf", "a"]
