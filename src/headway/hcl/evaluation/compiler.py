"""From a tree to nested closures, so that all that can be decided without values is decided once.

Loop variables live in a frame that each evaluation makes for itself. Only `sharing.py` keeps anything from
one evaluation to the next.
"""

from collections.abc import Callable, Sequence
from sys import maxsize
from typing import Any, TypeAlias
from unicodedata import normalize

from headway.diagnostics import Range
from headway.hcl import nodes
from headway.hcl.evaluation import access, calls, collections, conditionals, operators, templates
from headway.hcl.evaluation.calls import fixed
from headway.hcl.evaluation.failure import Failure, Frame, Run, fail
from headway.hcl.evaluation.sharing import shared
from headway.hcl.nodes import Node
from headway.hcl.scopes import FixedScope
from headway.hcl.structure import Scope
from headway.values import Keyed, Step, Value

Program: TypeAlias = tuple[Run, int]
"""A closure, and the size of the frame that it needs."""
_Accessor: TypeAlias = Callable[[Value, Scope, Frame], Value]

_NO_SCOPE = FixedScope()
_COSTLY = frozenset({nodes.Call, nodes.For, nodes.Repetition, nodes.Conditional})
_DEEPEST_SHARED = 16
"""Sharing takes room on the stack, which the deepest expressions need for themselves."""


def compile_program(node: Node) -> Program:
    compiler = _Compiler()
    return compiler.compile(node), compiler.slots


class _Compiler:
    def __init__(self) -> None:
        self.slots = 0
        self._variables: dict[str | None, int] = {}
        self._functions: dict[str, int] = {}
        """One slot for each function, not each call. That keeps frames small, and `sharing.py` makes many."""
        self._inputs = 0
        """Counts names, calls and loops. A node that adds none is a constant."""
        self._depth = 0
        self._outermost = maxsize
        """The slot of the outermost loop variable that the node being compiled uses."""

    def compile(self, node: Node) -> Run:
        if isinstance(node, nodes.Literal):
            return fixed(node.value)
        inputs = self._inputs
        first_slot = self.slots
        used_before = self._outermost
        self._outermost = maxsize
        self._depth += 1
        run = _RULES[type(node)](self, node)
        self._depth -= 1
        is_closed = self._outermost >= first_slot
        self._outermost = min(self._outermost, used_before)
        if self._inputs > inputs:
            return (
                shared(run) if is_closed and self._depth < _DEEPEST_SHARED and _may_be_costly(node) else run
            )
        try:
            return fixed(run(_NO_SCOPE, []))
        except Failure:
            return run

    def _reserve(self, count: int) -> int:
        self.slots += count
        return self.slots - count

    def reference(self, node: nodes.Reference) -> Run:
        self._inputs += 1
        traversal = node.traversal
        steps = [(step, each.range) for step, each in zip(traversal.steps, node.spelling, strict=True)]
        if (slot := self._variables.get(traversal.root)) is not None:
            self._outermost = min(self._outermost, slot)
            return _loop_variable(slot, steps)

        def run(scope: Scope, frame: Frame) -> Value:
            value, used = scope.resolve(traversal)
            return _follow(value, steps[used:]) if used < len(steps) else value

        return _remembered(run, self._reserve(1)) if self._variables else run

    def group(self, node: nodes.Group) -> Run:
        return self.compile(node.inner)

    def tuple_of(self, node: nodes.TupleOf) -> Run:
        return collections.tuple_of(list(map(self.compile, node.items)))

    def bare_key(self, node: nodes.BareKey) -> Run:
        def ambiguous(scope: Scope, frame: Frame) -> Value:
            detail = "Put this key in parentheses if it is a reference, or in quotes if it is text."
            raise fail("Ambiguous key", detail, node.range)

        return ambiguous if (name := _written_key(node)) is None else fixed(name)

    def object_of(self, node: nodes.ObjectOf) -> Run:
        written = {name: value for key, value in node.pairs if (name := _written_key(key)) is not None}
        if len(written) == len(node.pairs):
            return collections.record_of([(name, self.compile(value)) for name, value in written.items()])
        pairs = [(self.compile(key), key.range, self.compile(value)) for key, value in node.pairs]
        return collections.object_of(pairs, unique=node.unique)

    def access(self, node: nodes.Access) -> Run:
        if self._depth < _DEEPEST_SHARED:
            node = _split_after_splat(node)
        source = self.compile(node.source)
        accessors = self._accessors(node.accessors)
        return lambda scope, frame: accessors(source(scope, frame), scope, frame)

    def _accessors(self, accessors: Sequence[nodes.Accessor]) -> _Accessor:
        steps = list(map(self._accessor, accessors))

        def run(value: Value, scope: Scope, frame: Frame) -> Value:
            for step in steps:
                value = step(value, scope, frame)
            return value

        return steps[0] if len(steps) == 1 else run

    def _accessor(self, node: nodes.Accessor) -> _Accessor:
        range = node.range
        if isinstance(node, nodes.Member):
            name = node.name
            return lambda value, scope, frame: access.attribute(value, name, range)
        if isinstance(node, nodes.Subscript):
            key = self.compile(node.key)
            return lambda value, scope, frame: access.index(value, key(scope, frame), range)
        each = self._accessors(node.each)
        return lambda value, scope, frame: access.splat(value, lambda item: each(item, scope, frame), range)

    def call(self, node: nodes.Call) -> Run:
        self._inputs += 1
        if node.name in calls.CONVERT:
            return calls.conversion(node, list(map(self.compile, node.arguments[:1])))
        if node.name not in self._functions:
            self._functions[node.name] = self._reserve(1)
        return calls.call(node, list(map(self.compile, node.arguments)), self._functions[node.name])

    def unary(self, node: nodes.Unary) -> Run:
        return operators.unary(node.operator, self.compile(node.operand), node.operand.range)

    def operation(self, node: nodes.Operation) -> Run:
        rest = [(symbol, self.compile(operand), operand.range) for symbol, operand in node.rest]
        return operators.chain(self.compile(node.first), node.first.range, rest)

    def conditional(self, node: nodes.Conditional) -> Run:
        cases = [(self.compile(test), test.range, self.compile(result)) for test, result in node.cases]
        return conditionals.conditional(cases, self.compile(node.otherwise), node.range)

    def loop(self, node: nodes.For) -> Run:
        self._inputs += 1
        collection = self.compile(node.collection)
        slot = self._reserve(2)
        outer = self._variables
        self._variables = {**outer, node.key_name: slot, node.value_name: slot + 1}
        key = self.compile(node.key) if node.key else None
        condition = self.compile(node.condition) if node.condition else None
        loop = collections.Loop(node, slot, collection, key, self.compile(node.value), condition)
        self._variables = outer
        return loop.run

    def template(self, node: nodes.Template) -> Run:
        return templates.template([(self.compile(part), part.range) for part in node.parts])

    def repetition(self, node: nodes.Repetition) -> Run:
        return templates.repetition(self.loop(node.loop), node.range)


_RULES: dict[type[Node], Callable[[_Compiler, Any], Run]] = {
    nodes.Reference: _Compiler.reference,
    nodes.Group: _Compiler.group,
    nodes.TupleOf: _Compiler.tuple_of,
    nodes.BareKey: _Compiler.bare_key,
    nodes.ObjectOf: _Compiler.object_of,
    nodes.Access: _Compiler.access,
    nodes.Call: _Compiler.call,
    nodes.Unary: _Compiler.unary,
    nodes.Operation: _Compiler.operation,
    nodes.Conditional: _Compiler.conditional,
    nodes.For: _Compiler.loop,
    nodes.Template: _Compiler.template,
    nodes.Repetition: _Compiler.repetition,
}


def _may_be_costly(node: Node) -> bool:
    """Whether its own work may grow with the size of a value."""
    if isinstance(node, nodes.Access):
        return isinstance(node.accessors[-1], nodes.Splat)
    if isinstance(node, nodes.Operation):
        return any(symbol in ("==", "!=") for symbol, _ in node.rest)
    return type(node) in _COSTLY


def _split_after_splat(node: nodes.Access) -> nodes.Access:
    """In `x.*.id[count.index]`, the list is the same for every instance, though the element is not."""
    for end in reversed(range(1, len(node.accessors))):
        if isinstance(node.accessors[end - 1], nodes.Splat):
            splat = nodes.Access(node.range, node.source, node.accessors[:end])
            return nodes.Access(node.range, splat, node.accessors[end:])
    return node


def _written_key(node: Node) -> str | None:
    if isinstance(node, nodes.BareKey) and not node.traversal.steps:
        return normalize("NFC", node.traversal.root)
    return node.value if isinstance(node, nodes.Literal) and isinstance(node.value, str) else None


def _follow(value: Value, steps: Sequence[tuple[Step, Range]]) -> Value:
    for step, range in steps:
        if not isinstance(step, str):
            value = access.index(value, step.key, range)
        elif isinstance(value, Keyed) and (found := value.entries.get(step)) is not None:
            value = found
        else:
            value = access.attribute(value, step, range)
    return value


def _loop_variable(slot: int, steps: Sequence[tuple[Step, Range]]) -> Run:
    if steps:
        return lambda scope, frame: _follow(frame[slot], steps)
    return lambda scope, frame: frame[slot]


def _remembered(run: Run, slot: int) -> Run:
    """A name from outside a loop means the same in every round, so the scope is asked once."""

    def remembering(scope: Scope, frame: Frame) -> Value:
        value: Value | None = frame[slot]
        if value is None:
            value = frame[slot] = run(scope, frame)
        return value

    return remembering
