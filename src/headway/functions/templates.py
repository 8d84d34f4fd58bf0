"""Rendering a template from a file or a string, with the given variables and every built-in function."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import count
from pathlib import Path

from headway.diagnostics import Diagnostic, HeadwayError, Source, did_you_mean, error
from headway.functions.builtin import Refusal, builtin
from headway.functions.files import read_text
from headway.functions.table import MAX_TEMPLATE_DEPTH
from headway.hcl import (
    CallError,
    Expression,
    FixedScope,
    Function,
    FunctionTable,
    is_identifier,
    parse_template,
)
from headway.values import DYNAMIC, STRING, Keyed, Value, type_of

MAX_OVERRUNS = 1000
"""How often one call may run into that limit.

A conditional evaluates both its branches, so even a recursion that ends runs into it, in a branch that is
then thrown away. One that forks at every level would do so for ever.
"""


class _TooDeep(Diagnostic, frozen=True):
    """A template on the way out passes this on as it is, or the message would name every one of them."""


def _too_deep() -> CallError:
    return CallError(f"templates render one another more than {MAX_TEMPLATE_DEPTH} deep", kind=_TooDeep)


@builtin(STRING, DYNAMIC)
def templatefile(path: str, vars: Value, *, directory: Path, functions: FunctionTable) -> Value:
    return _render(Source(path, read_text(path, directory)), vars, _Inside(functions, directory))


@builtin(STRING, DYNAMIC)
def templatestring(template: str, vars: Value, *, directory: Path, functions: FunctionTable) -> Value:
    return _render(Source("the string", template), vars, _Inside(functions, directory))


_RENDERERS = {"templatefile": templatefile, "templatestring": templatestring}


class _Endless(Exception):
    """Unwinds to the outermost template, past any conditional or `try` on the way."""


class _Inside:
    """The functions that a template sees: those of its caller, but one level deeper."""

    def __init__(self, outer: FunctionTable, directory: Path) -> None:
        self._directory = directory
        self._outermost: FunctionTable = outer._outermost if isinstance(outer, _Inside) else outer
        self.depth: int = outer.depth + 1 if isinstance(outer, _Inside) else 1
        self.overruns: Iterator[int] = outer.overruns if isinstance(outer, _Inside) else count(1)

    def function(self, name: str) -> Function | None:
        if renderer := _RENDERERS.get(name.removeprefix("core::")):
            return renderer.bind({"directory": self._directory, "functions": self})
        return self._outermost.function(name)

    def function_names(self) -> Iterable[str]:
        return self._outermost.function_names()


@lru_cache(maxsize=256)
def _parse(source: Source) -> Expression:
    return parse_template(Source(source.name, source.text.removeprefix("\ufeff")))


def _render(source: Source, vars: Value, functions: _Inside) -> Value:
    if functions.depth > MAX_TEMPLATE_DEPTH:
        raise _Endless if next(functions.overruns) > MAX_OVERRUNS else _too_deep()
    if not isinstance(vars, Keyed):
        raise CallError(f"a map or object is required, not {type_of(vars).name}", 1)
    for name in vars.entries:
        if not is_identifier(name):
            raise Refusal("each key must be a name that a template could refer to", 1, f'"{name}" is not')
    try:
        template = _parse(source)
        _check_names(template, vars)
        return template.evaluate(FixedScope(vars.entries, functions))
    except HeadwayError as failure:
        raise _fault(failure.diagnostics[0], source) from None
    except _Endless:
        if functions.depth > 1:
            raise
        raise _too_deep() from None


def _check_names(template: Expression, vars: Keyed) -> None:
    """A missing variable is an error even in a branch that is not taken."""
    for traversal in template.traversals():
        if (name := traversal.root) not in vars.entries:
            detail = f'The second argument has no key "{name}".{did_you_mean(name, vars.entries)}'
            raise error("Missing template variable", detail, traversal.range)


def _fault(diagnostic: Diagnostic, source: Source) -> CallError:
    """Turn a template's error into one of the call, which `try` can catch. It keeps the place."""
    if isinstance(diagnostic, _TooDeep):
        return _too_deep()
    message = diagnostic.summary[:1].lower() + diagnostic.summary[1:]
    if where := diagnostic.range:
        line, column = where.source.position(where.start)
        message += f" at line {line}, column {column} of the template"
    return Refusal(message, None, f"{diagnostic.detail.removesuffix('.')} (in {source.name})")
