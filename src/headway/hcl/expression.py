"""An expression as its readers see it: a tree that is compiled when it is first evaluated."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from headway.diagnostics import Range
from headway.hcl import nodes
from headway.hcl.cursor import too_deep
from headway.hcl.evaluation.calls import CONVERT
from headway.hcl.evaluation.failure import Failure
from headway.hcl.nodes import Node
from headway.hcl.parser import traversal_of
from headway.hcl.structure import Expression, Scope, Traversal
from headway.values import Index, Step, Value

if TYPE_CHECKING:
    from headway.hcl.evaluation.compiler import Program


class NativeExpression(Expression):
    __slots__ = ("_node", "_program", "_uses", "range")

    def __init__(self, node: Node) -> None:
        self._node = node
        self.range = node.range
        self._program: Program | None = None
        self._uses: tuple[Sequence[Traversal], Sequence[tuple[str, Range]]] | None = None

    def evaluate(self, scope: Scope) -> Value:
        if isinstance(self._node, nodes.Literal):
            return self._node.value
        try:
            if self._program is None:
                from headway.hcl.evaluation.compiler import compile_program

                self._program = compile_program(self._node)
            run, slots = self._program
            return run(scope, [None] * slots)
        except Failure as failure:
            raise failure.as_error() from None
        except RecursionError:
            raise too_deep(self.range) from None

    def traversals(self) -> Sequence[Traversal]:
        return (self._uses or self._find_uses())[0]

    def calls(self) -> Sequence[tuple[str, Range]]:
        return (self._uses or self._find_uses())[1]

    def _find_uses(self) -> tuple[Sequence[Traversal], Sequence[tuple[str, Range]]]:
        traversals = []
        calls = []
        for node in _uses_in([self._node], frozenset()):
            if isinstance(node, nodes.Reference):
                traversals.append(node.traversal)
            elif node.name not in ("try", "can"):
                calls.append((node.name, node.name_range))
        self._uses = tuple(traversals), tuple(calls)
        return self._uses

    def syntax(self) -> Node:
        return self._node

    def as_traversal(self) -> Traversal | None:
        return traversal_of(self._node)

    def as_list(self) -> Sequence[Expression] | None:
        if not isinstance(self._node, nodes.TupleOf):
            return None
        return [NativeExpression(item) for item in self._node.items]

    def as_map(self) -> Sequence[tuple[Expression, Expression]] | None:
        if not isinstance(self._node, nodes.ObjectOf):
            return None
        return [(NativeExpression(key), NativeExpression(value)) for key, value in self._node.pairs]

    def as_call(self) -> tuple[str, Sequence[Expression]] | None:
        if not isinstance(self._node, nodes.Call):
            return None
        return self._node.name, [NativeExpression(argument) for argument in self._node.arguments]

    def as_indexed(self) -> Sequence[Step | Expression] | None:
        node = self._node
        source, accessors = (node.source, node.accessors) if isinstance(node, nodes.Access) else (node, ())
        if (traversal := traversal_of(source)) is None:
            return None
        steps: list[Step | Expression] = [traversal.root, *traversal.steps]
        for accessor in accessors:
            match accessor:
                case nodes.Member(name=name):
                    steps.append(name)
                case nodes.Subscript(key=key):
                    steps.append(
                        Index(key.value) if isinstance(key, nodes.Literal) else NativeExpression(key)
                    )
                case _:
                    return None
        return steps


def _uses_in(roots: Sequence[Node], bound: frozenset[str | None]) -> Iterator[nodes.Reference | nodes.Call]:
    """The calls, and the references that are not to a loop's variables, in source order."""
    pending = list(reversed(roots))
    while pending:
        node = pending.pop()
        if isinstance(node, nodes.Reference):
            if node.traversal.root not in bound:
                yield node
        elif isinstance(node, nodes.For):
            yield from _uses_in([node.collection], bound)
            yield from _uses_in(node.children()[1:], bound | {node.key_name, node.value_name})
        elif not isinstance(node, nodes.Call):
            pending += reversed(node.children())
        elif node.name in CONVERT:
            pending += node.arguments[:1]
        else:
            yield node
            pending += reversed(node.arguments)
