"""From the changes of a plan to its operations: read, write, provision, invoke, delete and forget."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from headway.addresses import Key, Mode, ModuleInstance
from headway.config.model import TriggerEvent
from headway.engine.actions.ordering import InvocationOrder
from headway.engine.evaluation.checks import has_conditions, subject_of
from headway.engine.graph.dependencies import ObjectGroup
from headway.engine.graph.model import Graph
from headway.engine.graph.nodes import BlockNode, CheckNode, Node, OutputNode, ProviderNode, ResourceNode
from headway.engine.ordering.deletes import Role, order_deletes
from headway.engine.ordering.evaluations import Evaluations
from headway.engine.ordering.vertices import Span, Vertex, join, numbered
from headway.plans.model import Action, Change, CheckStatus, Plan
from headway.plans.operations import Operation, OperationKind
from headway.values import is_known

_AFTER_THE_WRITE = (OperationKind.PROVISION, OperationKind.CHECK_AFTER)


def with_operations(plan: Plan, graph: Graph) -> Plan:
    """The plan, with all that apply needs to know of the graph. Raises if its changes have no order."""
    ordering = _Ordering(plan, graph)
    operations = ordering.operations()
    return replace(
        plan,
        id=os.urandom(16).hex(),
        operations=operations,
        outdated_providers=[node.address for node in ordering.outdated_providers()],
        function_providers=list(graph.provider_functions),
    )


class _Ordering:
    def __init__(self, plan: Plan, graph: Graph) -> None:
        self._plan = plan
        self._graph = graph
        self._evaluations = Evaluations(graph, plan.modules, destroying=plan.empties_state)
        self._spans: list[tuple[ObjectGroup, Role, Span]] = []
        self._forgets: list[Vertex] = []
        self._reads_for_checks: list[Span] = []
        self._actions = InvocationOrder(plan, graph, self._evaluations)
        self._written: set[Node] = set()
        self._self_referring: dict[tuple[Node, ModuleInstance], dict[Key, list[Vertex]]] = defaultdict(dict)

    def operations(self) -> list[Operation]:
        """Every change, and what has to be evaluated for them or anew after them."""
        for change in self._plan.changes:
            self._add(change)
        for (node, _), instances in self._self_referring.items():
            _order_within_block(node, instances)
        everything = join([*(span.last for _, _, span in self._spans), *self._actions.add_the_rest()])
        for span in self._reads_for_checks:
            span.first.waits.append(everything)
        wanted = [everything, *self._forgets, *(span.last for span in self._reads_for_checks)]
        wanted += self._results()
        self._evaluations.link()
        order_deletes(self._spans, self._graph, destroying=self._plan.empties_state)
        self._actions.put_left_overs_first(self._spans)
        return numbered(wanted)

    def _add(self, change: Change) -> None:
        action = change.action
        node = self._graph.node_for(change.address, change.provider)
        if action is Action.NO_OP and not has_conditions(node):
            return
        if action is Action.FORGET:
            self._forgets.append(Vertex(Operation(OperationKind.FORGET, address=change.address)))
            return
        group = ObjectGroup.of(change, self._graph, self._plan.prior_state)
        write = self._add_write(change, node) if action is not Action.DELETE else None
        delete = self._add_delete(change, node) if action.deletes and not change.delete_deferred else None
        if write and action is not Action.NO_OP:
            self._written.add(node)
            if isinstance(node, BlockNode) and node.block.check:
                self._reads_for_checks.append(write)
            else:
                self._spans.append((group, Role.WRITE, write))
        if delete:
            self._spans.append(
                (group, Role.LATE_DELETE if change.create_first else Role.EARLY_DELETE, delete)
            )
        if write and delete:
            earlier, later = (write, delete) if change.create_first else (delete, write)
            later.first.waits.append(earlier.last)
            if change.create_first:
                self._actions.note_late_delete(change.address, delete.first)

    def _add_write(self, change: Change, node: ResourceNode) -> Span:
        """Add an instance's write, provisioners and conditions. An unchanged object has only conditions."""
        address = change.address
        steps = self._actions.steps(address, TriggerEvent.BEFORE_CREATE, TriggerEvent.BEFORE_UPDATE)
        if change.action.forgets:
            steps.append(Operation(OperationKind.FORGET, address=address))
        if change.action is not Action.NO_OP:
            kind = OperationKind.READ if change.action is Action.READ else OperationKind.WRITE
            steps.append(Operation(kind, address=address))
        steps += _provisioning(change, node, on_destroy=False)
        if has_conditions(node):
            steps.insert(0, Operation(OperationKind.CHECK_BEFORE, address=address))
            steps.append(Operation(OperationKind.CHECK_AFTER, address=address))
        block = self._evaluations.of(node, address.module)
        vertices = _chain(steps, block.first)
        block.last.waits.append(vertices[-1])
        self._actions.note_write(address, vertices)
        if vertices[-1].operation.kind in _AFTER_THE_WRITE and any(each is node for each, _ in node.mentions):
            self._self_referring[node, address.module][address.key] = vertices
        return Span(vertices[0], vertices[-1])

    def _add_delete(self, change: Change, node: ResourceNode) -> Span:
        steps = self._actions.steps(change.address, TriggerEvent.BEFORE_DESTROY)
        steps += _provisioning(change, node, on_destroy=True)
        steps.append(Operation(OperationKind.DELETE, address=change.address))
        steps += self._actions.steps(change.address, TriggerEvent.AFTER_DESTROY)
        # A module with a provider block of its own has exactly one instance.
        configured = self._evaluations.everywhere(node.provider)[0]
        vertices = _chain(steps, configured)
        self._actions.add_waits(change.address, vertices)
        return Span(vertices[0], vertices[-1])

    def _results(self) -> Iterator[Vertex]:
        """The outputs and conditions that follow from a write, or that the plan could not settle."""
        plan = self._plan
        unsettled = {result.address: result.status is CheckStatus.UNKNOWN for result in plan.checks}
        # Whatever a plan leaves unknown without changing anything, applying it cannot settle either.
        if not self._written and all(is_known(each.after) or each.vanished for each in plan.outputs.values()):
            return
        outdated = self._downstream(self._written)
        for node in self._graph.nodes:
            if isinstance(node, OutputNode) and not node.module.path:
                planned = plan.outputs.get(node.output.name)
                if planned is None or planned.action is Action.DELETE or planned.vanished:
                    continue
                if node in outdated or not is_known(planned.after):
                    yield from self._evaluations.everywhere(node)
            checked = has_conditions(node) and subject_of(node) in unsettled
            if checked and (node in outdated or unsettled[subject_of(node)] or isinstance(node, CheckNode)):
                yield from self._evaluations.everywhere(node)

    def outdated_providers(self) -> list[ProviderNode]:
        """The provider blocks that depend on something that the apply changes, or opens anew.

        Their arguments may stay the same while what those name does not, as with the path of a kubeconfig.
        """
        graph = self._graph
        changing: set[Node] = {n for n in graph.blocks.values() if n.address.resource.mode is Mode.EPHEMERAL}
        if not self._plan.empties_state:
            changing.update(group.node for group, _, _ in self._spans)
        outdated = self._downstream(changing)
        return [node for node in graph.providers.values() if node in outdated]

    def _downstream(self, nodes: Collection[Node]) -> set[Node]:
        found = set(nodes)
        for node in self._graph.nodes if nodes else ():
            if not found.isdisjoint(node.needs):
                found.add(node)
        return found


def _provisioning(change: Change, node: ResourceNode, *, on_destroy: bool) -> list[Operation]:
    return [
        Operation(OperationKind.PROVISION, address=change.address, position=position)
        for position in change.provisioners
        if node.provisioners[position][0].on_destroy == on_destroy
    ]


def _chain(steps: Iterable[Operation], after: Vertex) -> list[Vertex]:
    vertices = []
    for step in steps:
        vertices.append(after := Vertex(step, [after]))
    return vertices


def _order_within_block(node: Node, instances: Mapping[Key, Sequence[Vertex]]) -> None:
    """A provisioner or a postcondition may name an instance of its own block, as in `join ${node[0].ip}`.

    It waits until the named instances are finished. Those wait only for each other's writes, and so does
    every instance where a key is computed.
    """
    keys = {reference.key for target, reference in node.mentions if target is node}
    named = [key for key in instances if str(key) in keys]
    any_may_be_named = None in keys
    writes = join(
        vertex
        for key in (instances if any_may_be_named else named)
        for vertex in instances[key]
        if vertex.operation.kind not in _AFTER_THE_WRITE
    )
    finished = join([writes, *(instances[key][-1] for key in named)])
    for key, vertices in instances.items():
        first = next(vertex for vertex in vertices if vertex.operation.kind in _AFTER_THE_WRITE)
        first.waits.append(writes if key in named else finished)
