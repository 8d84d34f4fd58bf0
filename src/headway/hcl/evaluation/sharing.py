"""Working out only once a part of an expression that is the same for each instance, or round of a loop.

Without this, `element(x[*].id, count.index)` would build the whole list for each instance. While a part is
evaluated, all that it takes from its scope is noted. Next time the scope is asked the same questions, and if
the answers are the same, so is the value. Containers count as the same only if they are the very same object,
so that the check costs nothing whatever their size. A function such as `file` is called again for the check,
unless the scope says that the files are the same as before.
"""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from headway.hcl.evaluation.failure import Frame, Run
from headway.hcl.structure import CallError, Function, Scope, Traversal, Volatile
from headway.values import Value

_LONGEST_PAUSE = 64


class _VolatileCall(Struct, frozen=True):
    name: str
    files: object
    arguments: Sequence[Value]
    result: Value | None
    """`None` if the call was refused."""

    def holds_in(self, scope: Scope) -> bool:
        function = scope.function(self.name)
        if self.files is not None and isinstance(function, Volatile) and function.files == self.files:
            while isinstance(scope, _Notes):  # The parts around this one rest on the call all the same.
                scope.volatile_calls.append(self)
                scope = scope.outer
            return True
        try:
            return function is not None and _is_same(function(self.arguments), self.result)
        except CallError:
            return False


class _Notes:
    """A scope that notes what another one answers."""

    __slots__ = ("functions", "names", "outer", "volatile_calls")

    def __init__(self, scope: Scope) -> None:
        self.outer = scope
        self.names: dict[Traversal, Value] = {}
        self.functions: dict[str, Function | None] = {}
        self.volatile_calls: list[_VolatileCall] = []

    def resolve(self, traversal: Traversal) -> tuple[Value, int]:
        found = self.outer.resolve(traversal)
        self.names[traversal] = found[0]
        return found

    def function(self, name: str) -> Function | None:
        function = self.outer.function(name)
        if not isinstance(function, Volatile):
            self.functions[name] = function
            return function

        def noting(arguments: Sequence[Value]) -> Value:
            result = None
            try:
                result = function(arguments)
                return result
            finally:
                self.volatile_calls.append(_VolatileCall(name, function.files, arguments, result))

        return replace(function, call=noting)

    def function_names(self) -> Iterable[str]:
        return self.outer.function_names()

    def hold_in(self, scope: Scope) -> bool:
        for traversal, value in self.names.items():
            if not _is_same(scope.resolve(traversal)[0], value):
                return False
        for name, function in self.functions.items():
            if scope.function(name) is not function:
                return False
        return all(call.holds_in(scope) for call in self.volatile_calls)


def _is_same(one: Value, other: Value | None) -> bool:
    return one is other or (type(one) is type(other) and isinstance(one, str | int) and one == other)


def shared(run: Run) -> Run:
    """`run` must use no variable of a loop around it.

    Notes are taken from the second evaluation on, and ever more rarely for as long as they are of no use.
    """
    last: tuple[_Notes, Value] | None = None
    pause = 1
    left = 1

    def sharing(scope: Scope, frame: Frame) -> Value:
        nonlocal last, pause, left
        if left > 0:
            left -= 1
            return run(scope, frame)
        if (earlier := last) is not None:
            if earlier[0].hold_in(scope):
                pause = 0
                return earlier[1]
            last = None
        if pause > 1 and earlier is not None:
            left = pause
            return run(scope, frame)
        pause = min(pause * 2 + 1, _LONGEST_PAUSE)
        notes = _Notes(scope)
        # The frame remembers names that were looked up before, which would then go unnoted.
        value = run(notes, [None] * len(frame))
        calls = notes.volatile_calls
        if calls and calls[-1].result is value and calls[-1].files is None:
            left = _LONGEST_PAUSE  # The part is that call, so checking it would cost as much.
        else:
            last = notes, value
        return value

    return sharing
