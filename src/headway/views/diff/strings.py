"""What a string holds, as far as showing it goes: a JSON document, several lines, or one."""

from msgspec import DecodeError

from headway.values import Value
from headway.values.json import Data, from_untyped_data, loads
from headway.views.diff.align import align
from headway.views.diff.model import ADD, KEEP, REMOVE, Verb

MAX_DEPTH = 50
"""A document that nests deeper is shown as the string that it is."""


def json_in(text: Value | None) -> Value | None:
    """The object or array that a string spells, if it does."""
    if not isinstance(text, str) or not text.startswith(("{", "[")):
        return None
    try:
        data = loads(text)
        return from_untyped_data(data) if _fits(data, MAX_DEPTH) else None
    except (DecodeError, ValueError, ArithmeticError, RecursionError):
        return None


def _fits(data: Data, depth: int) -> bool:
    children = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return depth > 0 and all(_fits(child, depth - 1) for child in children)


def lines_of(text: str) -> list[str]:
    return (text.strip() if "\n" in text else text).split("\n")


def compare_lines(before: list[str], after: list[str]) -> list[tuple[Verb, str]]:
    lines: list[tuple[Verb, str]] = []
    for olds, news, shared in align(before, after):
        lines += [(KEEP if shared else REMOVE, before[at]) for at in olds]
        lines += [(ADD, after[at]) for at in news if not shared]
    return lines
