"""The phase that makes a plan. It takes each block once, for all instances of its module together."""

from collections.abc import Awaitable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from headway.addresses import Address
from headway.diagnostics import error
from headway.engine.evaluation.evaluator import Phase
from headway.engine.evaluation.expansion import Expansion
from headway.engine.evaluation.repetition import Instances
from headway.engine.evaluation.scope import Frame, InstanceScope
from headway.engine.graph.digraphs import reachable
from headway.engine.graph.model import Graph
from headway.engine.graph.nodes import (
    BlockNode,
    CallNode,
    ImportNode,
    Node,
    ProviderNode,
    ResourceNode,
    TriggersNode,
    ValidationNode,
    inputs_of,
)
from headway.engine.planning.deferring import Deferrals
from headway.engine.planning.draft import Draft
from headway.engine.planning.imports import import_requests, no_target
from headway.engine.planning.resources import ResourcePlanner
from headway.engine.providers.configurations import ProviderConfigurations
from headway.plans.model import PlanMode
from headway.values import Unknown, is_known

if TYPE_CHECKING:
    from headway.engine.actions.planning import ActionPlanner


class Planning(Phase):
    def __init__(
        self,
        graph: Graph,
        root: Frame,
        draft: Draft,
        mode: PlanMode,
        resources: ResourcePlanner,
        providers: ProviderConfigurations,
        deferrals: Deferrals | None,
        actions: "ActionPlanner | None",
    ) -> None:
        """`deferrals` is `None` without `-defer`, and `actions` where there are none."""
        self._deferrals = deferrals
        self.looks_into_unknown_modules = deferrals is not None
        self._graph = graph
        self._root = root
        self._draft = draft
        self._mode = mode
        self._resources = resources
        self._action_planner = actions
        self._providers = providers
        self.checks = resources.checks
        self.evaluated_blocks: set[Node] = set()
        """The resource blocks whose arguments were evaluated, in at least one instance."""

    @property
    def _actions(self) -> "ActionPlanner":
        assert self._action_planner, "only the node of an action or of a trigger asks for it"
        return self._action_planner

    def needs(self, selected: Collection[Node]) -> Mapping[Node, Sequence[Node]]:
        """The nodes to visit, each with those that must be visited before it."""
        return self._needs_to_destroy(selected) if self._mode.destroys else {n: n.needs for n in selected}

    def _needs_to_destroy(self, selected: Collection[Node]) -> dict[Node, list[Node]]:
        """A destroy takes each object as it is stored, and evaluates only what configures providers."""
        from headway.engine.actions.triggers import destroy_actions

        stored = self._resources.lost | self._resources.stored

        def needs(node: Node) -> list[Node]:
            if isinstance(node, ResourceNode) and node.is_managed and not self._changes_provider_key(node):
                return [node.provider, *self._guards(node)] if stored.get(node) else []
            if isinstance(node, TriggersNode):
                return [node.subject, *destroy_actions(node), *inputs_of(node)]
            return inputs_of(node)

        wanted = [
            node
            for node in selected
            if isinstance(node, ResourceNode) and node.is_managed and stored.get(node)
        ]
        rules = [node for node in selected if isinstance(node, ValidationNode) and not node.module.path]
        triggers = [node.triggers for node in wanted if isinstance(node, BlockNode) and node.triggers]
        owing = (
            n for n in self._graph.nodes if isinstance(n, TriggersNode) and self._actions.has_left_overs(n)
        )
        roots = [*wanted, *rules, *filter(destroy_actions, triggers), *owing]
        found = {node: needs(node) for node in reachable(roots, needs)}
        for node, waits in found.items():
            waits += [call for call in node.needs if isinstance(call, CallNode) and call in found]
        return found

    def _changes_provider_key(self, node: ResourceNode) -> bool:
        """Whether the block's provider has gained or lost its `for_each` since an object was stored."""
        objects = self._draft.state.objects
        keyed = node.provider.for_each is not None
        stored = self._resources.stored.get(node, ()) if isinstance(node, BlockNode) else ()
        return any((objects[address].provider.key is not None) != keyed for address in stored)

    def _select_providers(self, node: BlockNode, expansions: Sequence[Expansion]) -> None:
        """Take the provider configuration for each object from its block, since the state's is outdated."""
        objects = self._draft.state.objects
        for expansion in expansions:
            for key, each_value in (expansion.instances or {}).items():
                address = Address(expansion.frame.address, node.block.address, key)
                if address in objects:
                    selected = self._providers.selected_by(
                        node, InstanceScope(expansion.frame, key, each_value)
                    )
                    objects[address] = replace(objects[address], provider=selected.address)

    def _guards(self, node: ResourceNode) -> list[Node]:
        """The nodes that a resource's `prevent_destroy` expression needs."""
        if not isinstance(node, BlockNode) or isinstance(node.block.prevent_destroy, bool):
            return []
        calls = [need for need in node.needs if isinstance(need, CallNode)]
        return [*calls, *self._graph.named_by(node, node.block.prevent_destroy)]

    def provider(self, node: ProviderNode, expansion: Expansion) -> None:
        if self._deferrals and expansion.instances is None:
            self._deferrals.defer_provider(node)
            return
        evaluated = self._providers.evaluate(node, expansion)
        if self._deferrals and not all(is_known(each.settings) for each in evaluated):
            self._deferrals.defer_provider(node)

    def module_instances(self, node: CallNode, expansion: Expansion) -> Instances | None:
        if self._deferrals and (expansion.instances is None or expansion.frame.is_placeholder):
            self._deferrals.defer_instances_of(node, expansion)
            return None
        return self._instances(expansion)

    def _instances(self, expansion: Expansion) -> Instances | None:
        """A block's instances. They may be unknown only in a destroy or a refresh, which gives `None`."""
        return expansion.known() if self._mode.decides else expansion.instances

    def resource(self, node: ResourceNode, expansions: Sequence[Expansion]) -> Awaitable[None] | None:
        if isinstance(node, BlockNode) and node.is_action:
            return self._action(node, expansions)
        if self._deferrals and self._deferrals.must_wait(node, expansions):
            self._deferrals.defer_block(node, expansions, self._resources.stored.get(node, ()))
            return None
        destroyed = node.is_managed and self._mode.destroys
        if destroyed and isinstance(node, BlockNode) and self._changes_provider_key(node):
            self._select_providers(node, expansions)
        wanted = self._wanted(node, expansions) if isinstance(node, BlockNode) and not destroyed else {}
        return self._resources.plan(node, wanted, [each.frame for each in expansions])

    def _action(self, node: BlockNode, expansions: Sequence[Expansion]) -> Awaitable[None] | None:
        """Plan an action that `-invoke` names. Any other is planned by the triggers that list it."""
        for expansion in expansions:
            if self._deferrals and expansion.instances is None:
                self._deferrals.defer_instances_of(node, expansion)
        return self._actions.plan_invoke(node, expansions)

    def triggers(self, node: TriggersNode, frames: Sequence[Frame]) -> Awaitable[None] | None:
        return None if self._mode is PlanMode.REFRESH_ONLY else self._actions.plan_triggers(node, frames)

    def _wanted(self, node: BlockNode, expansions: Sequence[Expansion]) -> dict[Address, InstanceScope]:
        """The instances that the configuration asks for."""
        wanted = {}
        resource = node.block.address
        # Its provisioners and postconditions may name any of its instances, planned yet or not.
        unplanned = Unknown(node.schema.block.type)
        for expansion in expansions:
            frame = expansion.frame
            if (instances := self._instances(expansion)) is not None:
                frame.set_instances(resource, dict.fromkeys(instances, unplanned))
                for key, each_value in instances.items():
                    wanted[Address(frame.address, resource, key)] = InstanceScope(frame, key, each_value)
        for address, request in self._draft.imports.get(node.address, {}).items():
            if not self._mode.decides and address not in wanted and not self._root.is_undecided(address):
                raise no_target(address, request)
        if wanted and (self._mode.decides or not node.is_managed):
            self.evaluated_blocks.add(node)
        return wanted

    def import_block(self, node: ImportNode, frame: Frame) -> None:
        if self._deferrals and self._deferrals.causes_before(node):
            return  # Its target waits too.
        for address, request in import_requests(node, frame) if self._mode.decides else ():
            requests = self._draft.imports[address.block]
            other = requests.setdefault(address, request)
            if request.depth < other.depth:
                requests[address] = request
            elif other is not request and other.depth == request.depth:
                detail = f"The import block at {other.range} is also for {address}."
                raise error("Duplicate import configuration", detail, request.range)
