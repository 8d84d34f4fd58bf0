"""The place of each invocation among the operations of a plan."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from headway.addresses import Address
from headway.config.model import TriggerEvent
from headway.engine.graph.dependencies import ObjectGroup
from headway.engine.graph.digraphs import reachable
from headway.engine.graph.model import Graph
from headway.engine.graph.nodes import BlockNode, Node
from headway.engine.ordering.deletes import Role
from headway.engine.ordering.evaluations import Evaluations
from headway.engine.ordering.vertices import Span, Vertex, join
from headway.plans.model import Invocation, Plan
from headway.plans.operations import Operation, OperationKind
from headway.state.actions import done_key


class InvocationOrder:
    def __init__(self, plan: Plan, graph: Graph, evaluations: Evaluations) -> None:
        self._invocations = plan.invocations_by_subject()
        self._graph = graph
        self._evaluations = evaluations
        self._writes: dict[Address, Vertex] = {}
        self._late_deletes: dict[Address, Vertex] = {}
        self._after_earlier_destroys: dict[BlockNode, dict[Address, Vertex]] = defaultdict(dict)
        """For each instance, the last of the actions that an earlier destroy has left."""
        self._upstream: dict[tuple[Node, ...], frozenset[Node]] = {}

    def steps(self, subject: Address, *events: TriggerEvent) -> list[Operation]:
        """The operations for these events of an instance."""
        if subject not in self._invocations:
            return []
        return self._steps(
            subject,
            lambda each: not each.is_left_over and each.trigger is not None and each.trigger.event in events,
        )

    def _steps(self, subject: Address, is_wanted: Callable[[Invocation], bool]) -> list[Operation]:
        return [
            Operation(OperationKind.INVOKE, address=subject, position=position)
            for position, each in enumerate(self._invocations.get(subject, ()))
            if is_wanted(each)
        ]

    def note_write(self, subject: Address, vertices: list[Vertex]) -> None:
        """Take the chain of an instance's write, which may hold some of its `steps`."""
        if subject in self._invocations:
            self._writes[subject] = vertices[-1]
            self.add_waits(subject, vertices)

    def note_late_delete(self, subject: Address, first: Vertex) -> None:
        """With destroy events or `on_failure`, the old object outlasts the new one's actions."""
        triggers = (each.trigger for each in self._invocations.get(subject, ()))
        if any(each and (each.event.is_destroy or each.on_failure) for each in triggers):
            self._late_deletes[subject] = first

    def add_waits(self, subject: Address, vertices: list[Vertex]) -> None:
        """An invocation comes after all that its action names. Around a delete it needs only its provider."""
        for vertex in vertices if subject in self._invocations else ():
            if vertex.operation.kind is OperationKind.INVOKE:
                invocation = self._invocations[subject][vertex.operation.position]
                if invocation.trigger and invocation.trigger.event.is_destroy:
                    provider = self._graph.blocks[invocation.action.block].provider
                    vertex.waits.append(self._evaluations.everywhere(provider)[0])
                else:
                    module = invocation.action.module
                    vertex.waits += [
                        self._evaluations.of(each, module).last for each in self._needs(invocation)
                    ]

    def _needs(self, invocation: Invocation) -> tuple[Node, ...]:
        """Its action, with the caller of an `-invoke`, or with what its condition has to wait for."""
        blocks = self._graph.blocks
        action = blocks[invocation.action.block]
        if invocation.caller and invocation.is_left_over:
            return action, blocks[invocation.caller.block]
        if invocation.trigger and invocation.is_conditional:
            subject = blocks[invocation.subject.block]
            condition = subject.block.action_triggers[invocation.trigger.block].condition
            assert subject.triggers and condition
            return action, *self._graph.named_by(subject.triggers, condition)
        return (action,)

    def add_the_rest(self) -> list[Vertex]:
        """Add the invocations that stand in no write or delete. Returns the last ones."""
        ends = [self._add_after(subject) for subject in self._invocations]
        for subject in self._invocations:
            if steps := self._steps(subject, _follows_earlier_destroy):
                last = join()
                for step in steps:
                    last = Vertex(step, [last])
                    self.add_waits(subject, [last])
                self._after_earlier_destroys[self._graph.blocks[subject.block]][subject] = last
                ends.append(last)
        return ends

    def _add_after(self, subject: Address) -> Vertex:
        """Add the invocations after one write. Whatever depends on the whole module waits for them.

        With `on_failure` the resource's dependents do too, except those that the actions themselves need.
        """
        node = self._graph.blocks[subject.block]
        last = self._writes.get(subject) or join()
        needs: tuple[Node, ...] = ()
        for step in self._steps(subject, _comes_last):
            last = Vertex(step, [last])
            self.add_waits(subject, [last])
            invocation = self._invocations[subject][step.position]
            needs += self._needs(invocation)
            if invocation.trigger and invocation.trigger.on_failure:
                if needs not in self._upstream:
                    self._upstream[needs] = frozenset(reachable(needs, lambda each: each.needs)) - {node}
                self._evaluations.hold_dependents(node, subject.module, last, self._upstream[needs])
        if node.triggers and last.operation.kind is OperationKind.INVOKE:
            self._evaluations.of(node.triggers, subject.module).last.waits.append(last)
        if subject in self._late_deletes:
            self._late_deletes[subject].waits.append(last)
        return last

    def put_left_overs_first(self, spans: Sequence[tuple[ObjectGroup, Role, Span]]) -> None:
        """What waited for the actions of an earlier destroy still does, unless they need it themselves.

        That is the next change at the same address, and the delete of all that the resource depends on.
        """
        for node, lasts in self._after_earlier_destroys.items():
            whole = join(lasts.values())
            needed = reachable([whole], lambda vertex: vertex.waits)
            dependencies = set(self._graph.dependencies(node))
            for group, role, span in spans:
                address = span.first.operation.address
                if span.first in needed or address is None:
                    continue
                if done_key(address) in lasts:
                    span.first.waits.append(lasts[done_key(address)])
                elif role is not Role.WRITE and str(group.node) in dependencies:
                    span.first.waits.append(whole)


def _follows_earlier_destroy(invocation: Invocation) -> bool:
    return invocation.is_left_over and invocation.trigger is not None and invocation.trigger.event.is_destroy


def _comes_last(invocation: Invocation) -> bool:
    trigger = invocation.trigger
    return trigger is None or not (trigger.event.is_before or trigger.event.is_destroy)
