"""Calling functions. `try` and `can` are here too, since they catch errors, and so is `convert`."""

from collections.abc import Sequence
from functools import cache

from headway.diagnostics import Diagnostic, did_you_mean
from headway.hcl.evaluation.failure import Failure, Frame, Problem, Run, attempt_each, fail
from headway.hcl.nodes import Call
from headway.hcl.structure import CallError, Function, Scope
from headway.values import (
    BOOL,
    DYNAMIC,
    UNKNOWN,
    Null,
    Sequential,
    Unknown,
    Value,
    has_marks,
    is_known,
    mark,
    type_of,
    unmark,
)
from headway.values.convert import ConversionError, describe
from headway.values.unify import is_sequential

CONVERT = ("convert", "core::convert")


def call(node: Call, arguments: Sequence[Run], slot: int) -> Run:
    """The function is kept in the frame at `slot`, so that an evaluation asks the scope for it once."""
    if node.name in ("try", "can"):
        return _guard(node, arguments)
    evaluate = _expanded if node.expands else _listed

    def run(scope: Scope, frame: Frame) -> Value:
        function: Function | None = frame[slot]
        if function is None:
            function = frame[slot] = _find(node, scope)
        values = evaluate(node, arguments, scope, frame)
        try:
            return UNKNOWN if values is None else function(values)
        except CallError as refusal:
            raise _refused(node, refusal) from None

    return run


def _find(node: Call, scope: Scope) -> Function:
    if (function := scope.function(node.name)) is None:
        raise _unknown_function(node, scope)
    return function


def _listed(node: Call, arguments: Sequence[Run], scope: Scope, frame: Frame) -> list[Value]:
    """The arguments' values. After one has failed, the rest are evaluated for their own problems."""
    values: list[Value] = []
    try:
        for argument in arguments:
            values.append(argument(scope, frame))
    except Failure as failure:
        problems = list(failure.problems)
        attempt_each(arguments[len(values) + 1 :], scope, frame, problems)
        raise Failure(problems) from None
    return values


def _expanded(node: Call, arguments: Sequence[Run], scope: Scope, frame: Frame) -> list[Value] | None:
    """The values of arguments that end in `...`, or `None` if even their number is unknown."""
    values = _listed(node, arguments, scope, frame)
    last, marks = unmark(values.pop())
    if isinstance(last, Sequential):
        return values + [mark(item, marks) for item in last.items]
    if isinstance(last, Unknown) and (last.type is DYNAMIC or is_sequential(last.type)):
        return None
    found = "null" if isinstance(last, Null) else describe(type_of(last))
    detail = f'"..." expands a list, set or tuple into arguments for {node.name}(), but this is {found}.'
    raise fail("Invalid expanded argument", detail, node.arguments[-1].range)


def _unknown_function(node: Call, scope: Scope) -> Failure:
    def detail() -> str:
        if not (names := list(scope.function_names())):
            return f"No function can be called here, so {node.name}() cannot."
        return f'There is no function named "{node.name}".{did_you_mean(node.name, [*names, "try", "can"])}'

    return Failure([Problem("Call to unknown function", detail, node.name_range)])


def _refused(node: Call, refusal: CallError) -> Failure:
    message = refusal.message.removesuffix(".")
    if refusal.argument is None or not node.arguments:
        detail = f'Call to "{node.name}" failed: {message}.'
        return Failure([Problem(f"Error in call to {node.name}", detail, node.range, kind=refusal.kind)])
    which = f'"{refusal.parameter}"' if refusal.parameter else f"argument {refusal.argument + 1}"
    detail = f'Invalid value for {which} of function "{node.name}": {message}.'
    argument = node.arguments[min(refusal.argument, len(node.arguments) - 1)]
    return Failure([Problem(f"Invalid argument to {node.name}", detail, argument.range, kind=refusal.kind)])


def _guard(node: Call, arguments: Sequence[Run]) -> Run:
    """Compile `try` or `can`. A partly unknown value may yet fail at apply, so the result is unknown."""
    is_try = node.name == "try"

    def run(scope: Scope, frame: Frame) -> Value:
        candidates = arguments
        if node.expands:
            if (values := _expanded(node, arguments, scope, frame)) is None:
                return UNKNOWN
            candidates = [fixed(value) for value in values]
        if not candidates or (not is_try and len(candidates) > 1):
            wanted = "at least one argument" if is_try else "exactly one argument"
            raise _refused(node, CallError(f"it takes {wanted}"))
        problems: list[Problem] = []
        for candidate in candidates:
            try:
                value = candidate(scope, frame)
            except Failure as failure:
                if fatal := [each for each in failure.problems if not each.catchable]:
                    raise Failure(fatal) from None
                problems += failure.problems
                continue
            if is_try:
                return value if is_known(value) else UNKNOWN
            return is_known(value) or Unknown(BOOL)
        if is_try:
            raise _nothing_worked(node, problems)
        return False

    return run


def conversion(node: Call, value: Sequence[Run]) -> Run:
    """Compile `convert`, whose second argument is a type as a variable declares one, and not a value."""
    from headway.hcl.expression import NativeExpression
    from headway.hcl.type_expressions import parse_constraint

    constraint = cache(lambda: parse_constraint(NativeExpression(node.arguments[1])))

    def run(scope: Scope, frame: Frame) -> Value:
        if len(node.arguments) != 2 or node.expands:
            raise _refused(node, CallError("it takes a value and a type"))
        given = value[0](scope, frame)
        try:
            return constraint().convert(given)
        except ConversionError as failure:
            # The path to the part that does not fit has its keys.
            raise _refused(
                node, CallError(failure.message if has_marks(given) else str(failure), 0, "value")
            ) from None

    return run


def _nothing_worked(node: Call, causes: Sequence[Problem]) -> Failure:
    """The failure of a `try`. It is of the same kind as a cause that has one."""

    def detail() -> str:
        lines = (f"\n- {each.summary}: {each.detail}" for each in Failure(causes).as_error().diagnostics)
        return f'Every argument of "try" failed:{"".join(lines)}'

    kind = next((each.kind for each in causes if each.kind is not Diagnostic), Diagnostic)
    return Failure([Problem("Error in call to try", detail, node.range, kind=kind)])


def fixed(value: Value) -> Run:
    return lambda scope, frame: value
