"""What every function does alike: count and convert arguments, and handle nulls, unknowns and marks.

By default a function's body sees only known, unmarked, non-null arguments of the declared types. A null is
refused, an unknown makes the result unknown, and a mark at any depth moves to the result. `Takes` lifts
each of these rules for one parameter.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple
from unicodedata import normalize

from msgspec import Struct

from headway.hcl.evaluation.templates import MAX_TEXT
from headway.hcl.structure import CallError, Function, Volatile
from headway.values import (
    BOOL,
    DYNAMIC,
    NO_MARKS,
    NUMBER,
    STRING,
    UNKNOWN,
    List,
    Map,
    Marked,
    Marks,
    Null,
    Number,
    Object,
    Set,
    Tuple,
    Type,
    Unknown,
    Value,
    all_marks,
    has_marks,
    is_known,
    mark,
    plain,
    unmark,
)
from headway.values.convert import ConversionError, convert
from headway.values.refinements import not_null

_SCALARS: Mapping[Type, set[type]] = {
    STRING: {str},
    NUMBER: {int, Fraction, float},
    BOOL: {bool},
    DYNAMIC: {str, int, Fraction, float, bool},
}
_WAYS_TO_CHANCE = frozenset({"applying", "functions"})
"""In an apply, a body that needs one of these may give a new result at each call.

`timestamp`, `uuid` and `bcrypt` need `applying`. A template needs `functions`, and may call those three.
"""


class Takes(Struct, frozen=True):
    """A parameter's type, and what the body handles by itself."""

    type: Type = DYNAMIC
    null: bool = False
    unknown: bool = False
    untyped: bool = False
    """The body accepts an unknown of undecided type. Otherwise that makes the result's type undecided."""
    inner_marks: bool = False
    """The body sees the marks on the argument's parts. The argument's own marks move to the result."""
    marks: bool = False
    """The body sees every mark, and decides what becomes of it."""
    whole: bool = False
    """An unknown at any depth makes the result unknown."""

    def ready_classes(self) -> frozenset[object]:
        """Return the classes whose values can go to the body without any check or conversion."""
        as_is = self.type is DYNAMIC and (self.marks or self.inner_marks) and not self.whole
        return frozenset(_SCALARS.get(self.type, ())).union((Tuple, List, Set, Object, Map) if as_is else ())


ANYTHING = Takes(null=True, unknown=True, untyped=True, marks=True)
CONTAINER = Takes(inner_marks=True)
"""For a function that picks or rearranges parts, and so need not look inside them."""


class Refusal(CallError):
    """A `CallError` with details that quote an argument, which are shown only if it is not sensitive."""

    def __init__(self, message: str, argument: int | None, particulars: str) -> None:
        super().__init__(message, argument)
        self.particulars = particulars


class Signature(NamedTuple):
    names: Sequence[str]
    counts: range
    """The numbers of arguments that the function accepts."""
    needs: Sequence[str] = ()
    """The names of the body's keyword-only parameters."""


def _signature_of(body: Callable[..., Value], declared: int) -> Signature:
    code = body.__code__
    fixed = code.co_argcount
    supplied = code.co_argcount + code.co_kwonlyargcount
    variadic = declared > fixed
    names = code.co_varnames[:fixed] + code.co_varnames[supplied : supplied + variadic]
    counts = range(fixed - len(body.__defaults__ or ()), sys.maxsize if variadic else fixed + 1)
    return Signature(names, counts, code.co_varnames[fixed:supplied])


class Builtin:
    """A function's body, with what its decorator declares."""

    def __init__(
        self,
        body: Callable[..., Value],
        parameters: Sequence[Takes],
        returns: Type | Callable[..., Type],
        nullable: bool,
        signature: Signature | None = None,
    ) -> None:
        self._body = body
        self._parameters = parameters
        self._returns = returns
        self._nullable = nullable
        self._names, self._counts, self._needs = signature or _signature_of(body, len(parameters))

    @property
    def result_type(self) -> Type:
        """The type of every result. It is `any` if that depends on the arguments."""
        return self._returns if isinstance(self._returns, Type) else DYNAMIC

    def parameters(self) -> tuple[list[tuple[str, Takes]], list[tuple[str, Takes]]]:
        """Return the required parameters and then the others, each with its name."""
        named = list(zip(self._names, self._parameters, strict=True))
        return named[: self._counts.start], named[self._counts.start :]

    def bind(self, supplies: Mapping[str, object]) -> Function:
        """The function that expressions call. `supplies` has the body's keyword-only parameters."""
        needs = {name: supplies[name] for name in self._needs}
        body = partial(self._body, **needs) if needs else self._body
        counts = self._counts
        last = len(self._parameters) - 1
        ready = [parameter.ready_classes() for parameter in self._parameters]

        def call(arguments: Sequence[Value]) -> Value:
            if len(arguments) not in counts:
                raise self._miscount(len(arguments))
            try:
                at = 0
                for argument in arguments:
                    if argument.__class__ not in ready[at]:
                        return self._convert_and_call(body, arguments, ready)
                    if at < last:
                        at += 1
                result = body(*arguments)
            except (CallError, ConversionError, RecursionError) as failure:
                raise self._explain(failure, arguments) from None
            return normalize("NFC", result) if type(result) is str and not result.isascii() else result

        by_chance = supplies.get("applying") is not False and not _WAYS_TO_CHANCE.isdisjoint(needs)
        return Volatile(call, by_chance) if needs else call

    def _convert_and_call(
        self, body: Callable[..., Value], arguments: Sequence[Value], ready: Sequence[frozenset[object]]
    ) -> Value:
        prepared: list[Value] = []
        marks = NO_MARKS
        early_marks = NO_MARKS
        waits = False
        untyped = False
        last = len(self._parameters) - 1
        for at, argument in enumerate(arguments):
            declared = at if at < last else last
            if argument.__class__ in ready[declared]:
                prepared.append(argument)
                continue
            parameter = self._parameters[declared]
            argument, lifted = _prepare(argument, parameter, at)
            prepared.append(argument)
            if lifted:
                marks |= lifted
                early_marks |= NO_MARKS if parameter.inner_marks else lifted
            if isinstance(argument, Marked):
                argument = argument.value
            if isinstance(argument, Unknown):
                waits |= not parameter.unknown
                untyped |= argument.type is DYNAMIC and not parameter.untyped
            elif isinstance(argument, Null) and not parameter.null:
                raise CallError("it must not be null", at)
            elif parameter.whole and not is_known(argument):
                waits = True
        if untyped:
            return mark(UNKNOWN, early_marks)
        if waits:
            type = self._returns if isinstance(self._returns, Type) else self._returns(*prepared)
            return mark(Unknown(type) if self._nullable else not_null(type), early_marks)
        result = body(*prepared)
        return mark(normalize("NFC", result) if isinstance(result, str) else result, marks)

    def _miscount(self, given: int) -> CallError:
        fewest = self._counts[0]
        most = self._counts[-1]
        if given < fewest:
            return CallError(f'too few arguments: a value for "{self._names[given]}" is missing')
        return CallError(f"too many arguments: it takes {'at most ' * (fewest < most)}{most}, not {given}")

    def _explain(self, failure: Exception, arguments: Sequence[Value]) -> CallError:
        if isinstance(failure, RecursionError):
            return CallError("its input is nested too deeply")
        if not isinstance(failure, CallError):
            assert isinstance(failure, ConversionError)
            failure = Refusal("its arguments do not fit together", None, str(failure))
        message = failure.message
        at = failure.argument
        if isinstance(failure, Refusal):
            secret = any(map(has_marks, arguments))
            message += (
                " (an argument is sensitive, so no more is shown)" if secret else f": {failure.particulars}"
            )
        parameter = "" if at is None else self._names[min(at, len(self._names) - 1)]
        return CallError(message, at, parameter, failure.kind)


def _prepare(argument: Value, parameter: Takes, at: int) -> tuple[Value, Marks]:
    """Return the argument as the body wants it, and the marks that were taken off it."""
    try:
        argument = convert(argument, parameter.type)
    except ConversionError as failure:
        raise CallError(str(failure), at) from None
    if parameter.marks:
        return argument, NO_MARKS
    if parameter.inner_marks:
        argument, marks = unmark(argument)
        return argument, NO_MARKS if isinstance(argument, Null) else marks
    return (plain(argument), all_marks(argument)) if has_marks(argument) else (argument, NO_MARKS)


def builtin(
    *parameters: Type | Takes, returns: Type | Callable[..., Type] = DYNAMIC, nullable: bool = False
) -> Callable[[Callable[..., Value]], Builtin]:
    """Declare a function: one type for each positional parameter of the body, and one for its `*rest`.

    `returns` matters only while an argument is unknown. It is the type of the result, or works that out from
    the arguments. Unless `nullable`, such a result is known not to be null.
    """
    declared = [each if isinstance(each, Takes) else Takes(each) for each in parameters]
    return lambda body: Builtin(body, declared, returns, nullable)


def whole_number(number: Number, at: int, *, bits: int = 63) -> int:
    """Read an argument that must be a whole number, such as a length or an index."""
    if not -(1 << bits) <= number < 1 << bits:
        raise CallError("the number is too large", at)
    if number != int(number):
        raise CallError("a whole number is required", at)
    return int(number)


def check_size(characters: int) -> None:
    if characters > MAX_TEXT:
        raise CallError(f"the result would be longer than the limit of {MAX_TEXT:,} characters")
