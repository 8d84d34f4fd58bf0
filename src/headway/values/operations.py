"""Equality, order, arithmetic and length, as the language defines them."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from headway.values.marks import all_marks, mark, plain, unmark
from headway.values.model import (
    Container,
    Keyed,
    Null,
    Set,
    Unknown,
    Value,
    has_marks,
    is_known,
    same,
    type_of,
)
from headway.values.numbers import PRECISION, Number, from_float, rounded
from headway.values.refinements import admits, length_bounds, number_bounds, settle
from headway.values.types import BOOL, DYNAMIC, NUMBER
from headway.values.unify import conforms

UNKNOWN_BOOL = Unknown(BOOL, not_null=True)
MAX_BITS = 14_000
"""A result beyond this size, near 1e±4200, is refused: repeated squaring would soon fill the memory."""


def equals(a: Value, b: Value) -> Value:
    """The language's `==`. It converts nothing, and its answer has every mark of both sides."""
    if has_marks(a) or has_marks(b):
        return mark(equals(plain(a), plain(b)), all_marks(a) | all_marks(b))
    answer = _equal(a, b)
    return UNKNOWN_BOOL if answer is None else answer


def _equal(a: Value, b: Value) -> bool | None:
    if isinstance(a, Unknown):
        return None if isinstance(b, Unknown) or admits(a, b) else False
    if isinstance(b, Unknown):
        return None if admits(b, a) else False
    if isinstance(a, Null) or isinstance(b, Null):
        return isinstance(a, Null) and isinstance(b, Null)
    if not isinstance(a, Container) or not isinstance(b, Container):
        return same(a, b)
    if _holds_undecided(a) or _holds_undecided(b):
        return None if conforms(a.type, b.type) or conforms(b.type, a.type) else False
    if a.type is not b.type:
        return False
    if is_known(a) and is_known(b):
        return same(a, b)
    if isinstance(a, Set):
        return None
    if length_bounds(a) != length_bounds(b):
        return False
    if isinstance(a, Keyed) and isinstance(b, Keyed) and a.entries.keys() != b.entries.keys():
        return False
    return next((answer for answer in map(_equal, a.children(), b.children()) if not answer), True)


def _holds_undecided(value: Value) -> bool:
    """Whether an unknown in it may yet change its type."""
    if type_of(value).is_exact or is_known(value):
        return False
    return any(map(_holds_undecided, value.children())) if isinstance(value, Container) else True


def less_than(a: Value, b: Value) -> Value:
    """Compare two unmarked numbers. Their bounds may decide this even while they are unknown."""
    (low_a, high_a) = number_bounds(a)
    (low_b, high_b) = number_bounds(b)
    if high_a and low_b and high_a[0] < low_b[0]:
        return True
    if (low_a and high_b and low_a[0] > high_b[0]) or (is_known(a) and is_known(b)):
        return False
    return UNKNOWN_BOOL


def length(value: Value) -> Value:
    """How many elements or attributes a container has, known or not. Only its own marks carry over."""
    value, marks = unmark(value)
    if type_of(value) is DYNAMIC:
        return mark(Unknown(NUMBER, not_null=True), marks)
    fewest, most = length_bounds(value)
    upper = None if most is None else (most, True)
    return mark(settle(Unknown(NUMBER, not_null=True, lower=(fewest, True), upper=upper)), marks)


def _is_infinite(number: Number) -> bool:
    return isinstance(number, float) and math.isinf(number)


def _sign(number: Number) -> float:
    """Return the number's sign, which is all that matters if the other operand is infinite."""
    return float(number if _is_infinite(number) else (number > 0) - (number < 0))


def _compute(operation: Callable[[Any, Any], Any], a: Number, b: Number) -> Number:
    if _is_infinite(a) or _is_infinite(b):
        limit: float = operation(_sign(a), _sign(b))
        if math.isnan(limit):
            raise ValueError("this operation on infinity has no result")
        return from_float(limit)
    exact: Fraction = operation(Fraction(a), Fraction(b))
    if abs(exact.numerator.bit_length() - exact.denominator.bit_length()) > MAX_BITS:
        raise ValueError("the result is too large or too small to compute with")
    if isinstance(a, float) and isinstance(b, float) and operation is not operator.mul:
        # Where both sides have only 53 bits, so has the result.
        narrow: float = operation(a, b)
        if math.isfinite(narrow):
            return from_float(narrow)
    return rounded(exact)


def add(a: Number, b: Number) -> Number:
    if type(a) is int and type(b) is int and (result := a + b).bit_length() <= PRECISION:
        return result
    return _compute(operator.add, a, b)


def subtract(a: Number, b: Number) -> Number:
    return add(a, -b)


def multiply(a: Number, b: Number) -> Number:
    if type(a) is int and type(b) is int and (result := a * b).bit_length() <= PRECISION:
        return result
    return _compute(operator.mul, a, b)


def divide(a: Number, b: Number) -> Number:
    if b == 0:
        if a == 0:
            raise ValueError("zero cannot be divided by zero")
        return math.inf if a > 0 else -math.inf
    if type(a) is int and type(b) is int and a % b == 0:
        return a // b
    return _compute(operator.truediv, a, b)


def modulo(a: Number, b: Number) -> Number:
    """The remainder has the sign of `a`. With a divisor of zero, it is `a` itself."""
    if b and type(a) is int and type(b) is int and a.bit_length() < PRECISION:
        return a % abs(b) if a >= 0 else -(-a % abs(b))
    if _is_infinite(a) or _is_infinite(b):
        return multiply(a, b)
    if b == 0:
        return a
    return subtract(a, multiply(b, math.trunc(divide(a, b))))
