"""How an evaluation fails, and the form that every compiled expression has.

Failing is routine: `try`, and the branch that a conditional does not take, do it all the time. So a failure
is cheap, and its text is not composed until somebody is going to read it.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from msgspec import Struct, structs

from headway.diagnostics import Diagnostic, HeadwayError, Range, Severity
from headway.hcl.structure import Scope
from headway.values import UNKNOWN, Null, Type, Value
from headway.values.convert import ConversionError, convert, describe

Frame: TypeAlias = list[Any]
"""The loop variables of one evaluation and what it has looked up, in slots that the compiler chose."""
Run: TypeAlias = Callable[[Scope, Frame], Value]

_WITHHELD = "The details are withheld, since they could reveal part of a sensitive or ephemeral collection."


class Problem(Struct, frozen=True):
    summary: str
    detail: str | Callable[[], str]
    range: Range | None
    catchable: bool = True
    """True if `try` and `can` catch it."""
    kind: type[Diagnostic] = Diagnostic


Problems: TypeAlias = Sequence[Problem]


class Failure(Exception):
    """`stand_in` is as much of the value as could be made. Its type still counts in a conditional."""

    def __init__(self, problems: Problems, stand_in: Value = UNKNOWN) -> None:
        self.problems = problems
        self.stand_in = stand_in

    def censored(self) -> "Failure":
        """Hide the details of a failure inside a sensitive collection, whose elements have no marks."""
        return Failure([structs.replace(each, detail=_WITHHELD) for each in self.problems], self.stand_in)

    def as_error(self) -> HeadwayError:
        """Convert it to an error. A mistake that a loop repeats is reported once."""
        first: dict[object, Diagnostic] = {}
        for each in self.problems:
            if (key := (each.summary, each.range)) not in first:
                detail = each.detail if isinstance(each.detail, str) else each.detail()
                first[key] = each.kind(Severity.ERROR, each.summary, detail, each.range)
        return HeadwayError(first.values())


def fail(summary: str, detail: str | Callable[[], str], range: Range, stand_in: Value = UNKNOWN) -> Failure:
    return Failure([Problem(summary, detail, range)], stand_in)


def attempt(run: Run, scope: Scope, frame: Frame, problems: list[Problem]) -> Value:
    """Return the value. On failure, add the reasons to `problems` and return a placeholder."""
    try:
        return run(scope, frame)
    except Failure as failure:
        problems += failure.problems
        return failure.stand_in


def attempt_each(runs: Sequence[Run], scope: Scope, frame: Frame, problems: list[Problem]) -> list[Value]:
    values = []
    for run in runs:
        try:
            values.append(run(scope, frame))
        except Failure as failure:
            problems += failure.problems
            values.append(failure.stand_in)
    return values


def require(value: Value, type: Type, role: str, range: Range, stand_in: Value = UNKNOWN) -> Value:
    """Convert an unmarked value to this type, and refuse null. `role` names it in the error."""
    try:
        if not isinstance(value, Null):
            return convert(value, type)
        reason = f"{describe(type)} is required, not null"
    except ConversionError as failure:
        reason = str(failure)
    raise fail(f"Invalid {role}", f"This {role} cannot be used: {reason}.", range, stand_in)
