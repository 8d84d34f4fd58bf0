"""Letting the instances of one block share what they read from the disk.

Within one instance of a module, all instances of a block wait for the same things. So whatever writes a file
for them has ended before the first is evaluated, and `fileset` need not list a folder again for each.
"""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from headway.diagnostics import Range
from headway.engine.evaluation.scope import Frame, InstanceScope
from headway.engine.graph.nodes import Node
from headway.functions.table import READING_FILES
from headway.hcl import Function, Scope, Traversal
from headway.hcl.structure import Volatile
from headway.values import Value


def with_settled_files(scope: Frame | InstanceScope, node: Node, calls: Sequence[tuple[str, Range]]) -> Scope:
    """The scope for a node's own expression or arguments, which make these `calls`."""
    for name, _ in calls:
        if name in READING_FILES:
            return _Settled(scope, (scope if isinstance(scope, Frame) else scope.frame, node))
    return scope


class _Settled(Struct, frozen=True):
    scope: Scope
    files: tuple[Frame, Node]

    def resolve(self, traversal: Traversal) -> tuple[Value, int]:
        return self.scope.resolve(traversal)

    def function(self, name: str) -> Function | None:
        function = self.scope.function(name)
        if isinstance(function, Volatile) and not function.by_chance:
            return replace(function, files=self.files)
        return function

    def function_names(self) -> Iterable[str]:
        return self.scope.function_names()
