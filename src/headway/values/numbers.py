"""Numbers, as Terraform and OpenTofu compute them: binary fractions of 512 significant bits.

A whole number is an `int`. Any other is a `Fraction`, rounded half-even after parsing and after each
operation, or a `float` if it came from a float64 and so has 53 bits. The infinities are floats too.
"""

import math
import re
from decimal import Context, Decimal
from fractions import Fraction
from typing import TypeAlias

Number: TypeAlias = int | Fraction | float

PRECISION = 512
MAX_EXPONENT = 4000
"""Literals beyond 1e±4000 are refused, before they cost minutes to expand."""

_DECIMAL = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,9})?")
_INFINITY = {sign + word for sign in ("", "+", "-") for word in ("Inf", "inf")}


def rounded(exact: int | Fraction) -> int | Fraction:
    """The nearest number that has at most 512 significant bits."""
    top = exact.numerator
    bottom = exact.denominator
    if bottom & (bottom - 1) == 0 and top.bit_length() <= PRECISION:
        return top if bottom == 1 else exact
    shift = PRECISION - (top.bit_length() - bottom.bit_length())
    scale = Fraction(2) ** shift
    if abs(exact * scale) >= 1 << PRECISION:
        scale /= 2
    result = round(exact * scale) / scale
    return result.numerator if result.denominator == 1 else result


def from_float(value: float) -> Number:
    """A float64 as a number. A large one stays a float, to print as one. Callers refuse NaN."""
    return int(value) if value.is_integer() and abs(value) <= 1 << 53 else value


def parse_number(text: str) -> Number:
    """Read decimal notation. Raises `ValueError` for anything else."""
    if text.isascii() and text.isdigit() and len(text) < 100:
        return int(text)
    if text in _INFINITY:
        return float(text)
    if not _DECIMAL.fullmatch(text):
        raise ValueError("a number is required")
    exact = Decimal(text)
    if exact and abs(exact.adjusted()) > MAX_EXPONENT:
        raise ValueError(f"a number between 1e-{MAX_EXPONENT} and 1e{MAX_EXPONENT} in size is required")
    return rounded(Fraction(exact)) if exact else 0


def format_number(number: Number) -> str:
    """The shortest decimal that reads back as this number, with no exponent."""
    if isinstance(number, float):
        if math.isinf(number):
            return "+Inf" if number > 0 else "-Inf"
        return format(_shortest_float(number), "f")
    if isinstance(number, int) and number.bit_length() <= PRECISION:
        return str(number)
    top = Decimal(number.numerator)
    bottom = Decimal(number.denominator)
    # 153 digits survive the trip through 512 bits, so a shorter answer shows there, padded with zeros.
    for digits in range(153, 157):
        context = Context(prec=digits)
        decimal = context.divide(top, bottom).normalize(context)
        if rounded(Fraction(decimal)) == number:
            break
    return format(decimal, "f")


def _shortest_float(number: float) -> Decimal:
    """Floats lie closer below a power of two, but Terraform allows the same error on both sides."""
    if abs(math.frexp(number)[0]) == 0.5:
        for digits in range(1, 17):
            decimal = Context(prec=digits).create_decimal_from_float(number)
            if 2 * abs(Fraction(decimal) - Fraction(number)) <= math.ulp(number):
                return decimal
    return Decimal(repr(number))


def numbers_equal(a: Number, b: Number) -> bool:
    """Fractions of different precision are equal when they print alike."""
    if a == b:
        return True
    return isinstance(a, float) != isinstance(b, float) and format_number(a) == format_number(b)
