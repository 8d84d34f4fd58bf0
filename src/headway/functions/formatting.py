"""`format` and `formatlist`: Go's verbs, on numbers of any precision."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from msgspec import Struct

from headway.functions.builtin import Refusal, Takes, builtin, check_size
from headway.functions.graphemes import cut, graphemes
from headway.functions.json import to_json
from headway.hcl.structure import CallError
from headway.values import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    List,
    ListType,
    Null,
    Number,
    Sequential,
    Type,
    Unknown,
    Value,
    format_number,
    is_known,
    is_number,
    type_of,
)
from headway.values.convert import ConversionError, convert
from headway.values.refinements import length_bounds, not_null, safe_prefix
from headway.values.unify import is_sequential

MAX_WIDTH = 1_000_000
"""The limit on a verb's width and on its precision."""

_VERB = re.compile(r"%(?:%|([-+ #0]*)([1-9][0-9]*)?(?:\.([0-9]*))?(?:\[([1-9][0-9]*)\])?(.?))", re.DOTALL)
_INFINITIES = (math.inf, -math.inf)
_BASE_PREFIXES = {"b": "0b", "o": "0", "x": "0x", "X": "0X", "d": ""}


class _Verb(Struct, frozen=True):
    letter: str
    flags: str
    width: int
    precision: int | None
    argument: int
    """The argument's number, counted from 1, which is also its place in the call."""


def _pad(text: str, verb: _Verb) -> str:
    if not verb.width:
        return text
    padding = ("0" if "0" in verb.flags else " ") * (verb.width - len(graphemes(text)))
    return text + padding if "-" in verb.flags else padding + text


def _pad_number(sign: str, digits: str, verb: _Verb, *, zeros: bool) -> str:
    if zeros and "0" in verb.flags:
        return sign + digits.rjust(verb.width - len(sign), "0")
    return (sign + digits).ljust(verb.width) if "-" in verb.flags else (sign + digits).rjust(verb.width)


def _sign(number: Number, verb: _Verb) -> str:
    return "-" if number < 0 else "+" if "+" in verb.flags else " " if " " in verb.flags else ""


def _any(value: Value, verb: _Verb) -> str:
    if "#" not in verb.flags:
        if isinstance(value, str):
            return _pad(value, verb)
        if is_number(value):
            return _pad(_real(value, _Verb("g", "", 0, None, verb.argument)), verb)
    return _pad(to_json(value), verb)


def _string(text: str, verb: _Verb) -> str:
    if verb.precision:
        text = cut(text, 0, verb.precision)
    return _pad(to_json(text) if verb.letter == "q" else text, verb)


def _integer(number: Number, verb: _Verb) -> str:
    if type(number) is not int and (number in _INFINITIES or number != int(number)):
        raise CallError(f"%{verb.letter} needs a whole number", verb.argument)
    if number == 0 and verb.precision == 0:
        return ""
    size = abs(int(number))
    # Python refuses to spell an `int` of several thousand digits, but not a `Decimal`.
    digits = str(Decimal(size)) if verb.letter == "d" else format(size, verb.letter)
    lead = _sign(number, verb) + (_BASE_PREFIXES[verb.letter] if "#" in verb.flags else "")
    zeros = verb.precision is None and "-" not in verb.flags
    return _pad_number(lead, digits.zfill(verb.precision or 0), verb, zeros=zeros)


def _real(number: Number, verb: _Verb) -> str:
    if number in _INFINITIES:
        return _pad_number(_sign(number, verb) or "+", "Inf", verb, zeros=False)
    precision = 6 if verb.precision is None else verb.precision
    if verb.letter == "f":
        digits = format(_exact(number), f".{precision}f")
    elif verb.letter in "eE":
        digits = _scientific(_exact(number), precision)
    elif verb.precision is None:
        digits = _shorter(Decimal(format_number(number)).copy_abs(), 6)
    else:
        digits = _shorter(Context(prec=precision or 1).plus(_exact(number)), precision or 1)
    digits = digits.upper() if verb.letter.isupper() else digits
    return _pad_number(_sign(number, verb), digits, verb, zeros=True)


def _exact(number: Number) -> Decimal:
    """Return the number's absolute value exactly. A binary fraction has a finite decimal expansion."""
    top, bottom = abs(Fraction(number)).as_integer_ratio()
    return Context(prec=top.bit_length() + bottom.bit_length()).divide(Decimal(top), Decimal(bottom))


def _scientific(size: Decimal, precision: int) -> str:
    mantissa, exponent = format(size, f".{precision}e").split("e")
    return f"{mantissa}e{int(exponent) if size else 0:+03}"


def _shorter(size: Decimal, most_digits: int) -> str:
    """Write the number without trailing zeros, and with an exponent only if it is very large or small."""
    size = size.normalize(Context(prec=len(size.as_tuple().digits)))
    if -4 <= size.adjusted() < most_digits:
        return format(size, "f")
    return _scientific(size, len(size.as_tuple().digits) - 1)


_VERBS: Mapping[str, tuple[Type, Callable[[Any, _Verb], str]]] = {
    "t": (BOOL, lambda value, _: "true" if value else "false"),
    **dict.fromkeys("sq", (STRING, _string)),
    **dict.fromkeys("bdoxX", (NUMBER, _integer)),
    **dict.fromkeys("eEfgG", (NUMBER, _real)),
}


def _size(digits: str) -> int:
    if len(digits) > 20 or int(digits or 0) > MAX_WIDTH:
        raise CallError(f"a width, precision or argument number may be at most {MAX_WIDTH:,}", 0)
    return int(digits or 0)


@lru_cache(maxsize=1024)
def _parse(template: str) -> tuple[Sequence[str | _Verb], int]:
    """Return the parts of a format string, and how many arguments they need."""
    parts: list[str | _Verb] = []
    position = 0
    argument = 0
    needed = 0
    for match in _VERB.finditer(template):
        flags, width, precision, index, letter = match.groups()
        parts.append(template[position : match.start() + (letter is None)])
        position = match.end()
        if letter is None:
            continue
        if letter != "v" and letter not in _VERBS:
            raise Refusal('it has a verb that does not exist (a percent sign is "%%")', 0, f'"{match[0]}"')
        argument = _size(index) if index else argument + 1
        needed = max(needed, argument)
        digits = None if precision is None else _size(precision)
        parts.append(_Verb(letter, flags, _size(width or ""), digits, argument))
    return [part for part in (*parts, template[position:]) if part != ""], needed


def _apply(verb: _Verb, value: Value) -> str:
    if verb.letter == "v":
        return _any(value, verb)
    if isinstance(value, Null):
        raise CallError(f"%{verb.letter} cannot format a null", verb.argument)
    type, spell = _VERBS[verb.letter]
    try:
        return spell(convert(value, type), verb)
    except ConversionError as failure:
        raise CallError(f"for %{verb.letter}, {failure.message}", verb.argument) from None


def _format(template: str, values: Sequence[Value]) -> str:
    parts, needed = _parse(template)
    if needed != len(values):
        raise Refusal("the verbs do not match the values", None, f"they use {needed}, not {len(values)}")
    texts = [part if isinstance(part, str) else _apply(part, values[part.argument - 1]) for part in parts]
    check_size(sum(map(len, texts)))
    return "".join(texts)


_VALUE = Takes(null=True, unknown=True, untyped=True)


@builtin(STRING, _VALUE, returns=STRING)
def format_(template: str, *values: Value) -> Value:
    if all(map(is_known, values)):
        return _format(template, values)
    literal, percent, _ = template.partition("%")
    return Unknown(STRING, not_null=True, prefix=safe_prefix(literal) if percent else "")


@builtin(STRING, _VALUE, returns=ListType(STRING))
def formatlist(template: str, *values: Value) -> Value:
    """Sequences are stepped through side by side. Any other value is used in every row."""
    sequences = [each for each in values if is_sequential(type_of(each)) and not isinstance(each, Null)]
    bounds = [length_bounds(each) for each in sequences]
    lengths = {fewest for fewest, most in bounds if fewest == most}
    if len(lengths) > 1:
        raise CallError("all lists must have the same length")
    undecided = any(isinstance(each, Unknown) and each.type is DYNAMIC for each in values)
    if undecided or any(isinstance(each, Unknown) for each in sequences) or any(a != b for a, b in bounds):
        return not_null(ListType(STRING))
    rows = (
        [each.items[at] if isinstance(each, Sequential) else each for each in values]
        for at in range(max(lengths, default=1))
    )
    return List(
        STRING,
        [
            normalize("NFC", _format(template, row)) if all(map(is_known, row)) else not_null(STRING)
            for row in rows
        ],
    )
