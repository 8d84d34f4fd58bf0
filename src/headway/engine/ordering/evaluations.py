"""The evaluations between the changes: the nodes of the static graph, in each instance of their module.

Only those that something waits for are made, so a small change to a large configuration stays small.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from headway.addresses import Mode, ModuleInstance, ModulePath, module_path
from headway.engine.graph.model import Graph
from headway.engine.graph.nodes import (
    BlockNode,
    CompletionNode,
    ImportNode,
    Node,
    ResourceNode,
    VariableNode,
    inputs_of,
)
from headway.engine.ordering.vertices import Span, Vertex, join
from headway.plans.operations import Operation, OperationKind


class Evaluations:
    def __init__(self, graph: Graph, modules: Iterable[ModuleInstance], *, destroying: bool) -> None:
        self._graph = graph
        self._destroying = destroying
        self._instances: dict[ModulePath, list[ModuleInstance]] = defaultdict(list, {(): [()]})
        self._children: dict[tuple[ModuleInstance, str], list[ModuleInstance]] = defaultdict(list)
        for module in modules:
            self._instances[module_path(module)].append(module)
            self._children[module[:-1], module[-1][0]].append(module)
        self._spans: dict[tuple[Node, ModuleInstance], Span] = {}
        self._unlinked: list[tuple[Node, ModuleInstance]] = []
        self._holds: dict[Vertex, dict[frozenset[Node], Vertex]] = {}
        """By the end of a block: what else its dependents wait for, each by the nodes that are exempt."""

    def of(self, node: Node, module: ModuleInstance) -> Span:
        """A node, as seen from one module instance. No edge leads into another instance of that module.

        A resource block starts by evaluating its instances. Their operations lie between that and its end.
        """
        if span := self._spans.get((node, module)):
            return span
        path = node.module.path
        while module and module_path(module) != path[: len(module)]:
            module = module[:-1]
        if (span := self._spans.get((node, module))) is None:
            span = self._spans[node, module] = self._new_span(node, module)
            self._unlinked.append((node, module))
        return span

    def everywhere(self, node: Node) -> list[Vertex]:
        """The end of a node in each instance of its module."""
        return [self.of(node, module).last for module in self._instances[node.module.path]]

    def hold_dependents(
        self, node: Node, module: ModuleInstance, vertex: Vertex, exempt: frozenset[Node]
    ) -> None:
        """Have all that needs a block wait for `vertex` too, except the `exempt` nodes."""
        holds = self._holds.setdefault(self.of(node, module).last, {})
        holds.setdefault(exempt, join()).waits.append(vertex)

    def _new_span(self, node: Node, module: ModuleInstance) -> Span:
        if len(module) < len(node.module.path) or isinstance(node, CompletionNode | ImportNode):
            first = join()
        else:
            first = Vertex(Operation(OperationKind.EVALUATE, node=str(node), module=module))
        return Span(first, join([first]) if isinstance(node, BlockNode) else first)

    def link(self) -> None:
        """Give every evaluation that was asked for its waits, which asks for more of them."""
        while self._unlinked:
            node, module = self._unlinked.pop()
            ends = [self.of(*each).last for each in self._needs(node, module)]
            if self._holds:
                holds = (hold for end in ends for hold in self._holds.get(end, {}).items())
                ends = [*ends, *(vertex for exempt, vertex in holds if node not in exempt)]
            self._spans[node, module].first.waits += ends

    def _needs(self, node: Node, module: ModuleInstance) -> Sequence[tuple[Node, ModuleInstance]]:
        path = node.module.path
        if len(module) < len(path):
            return self._needs_from_outside(node, module)
        needs = node.needs
        if self._destroying:
            is_stored = isinstance(node, ResourceNode) and node.address.resource.mode is not Mode.EPHEMERAL
            needs = [] if is_stored else inputs_of(node)
        # A variable's value is written in the module that calls it.
        asker = module[:-1] if isinstance(node, VariableNode) else module
        return [(need, asker) for need in needs]

    def _needs_from_outside(
        self, node: Node, module: ModuleInstance
    ) -> Sequence[tuple[Node, ModuleInstance]]:
        """A node of a module further down has ended once it has in every instance of that module."""
        call = node.module.path[: len(module) + 1]
        children = self._children.get((module, call[-1]), ())
        if not children and not self._destroying:
            # A module with no instances still orders what depends on it after what it depends on.
            return [(need, module) for need in node.needs]
        return [(self._graph.calls[call], module), *((node, child) for child in children)]
