"""The walk that makes a plan: each block once for all instances of its module."""

from collections import defaultdict
from collections.abc import Awaitable
from functools import partial

from headway.addresses import Address, Mode, ModulePath, format_module
from headway.config.model import Repetition
from headway.engine.client import ResourceClient
from headway.engine.digraphs import reachable
from headway.engine.evaluation import concerning, evaluate
from headway.engine.graph import Graph
from headway.engine.jobs import Job, Scheduler, Work
from headway.engine.nodes import (
    BlockNode,
    CallNode,
    Node,
    ProviderNode,
    ResourceNode,
    ValidationNode,
    inputs_of,
)
from headway.engine.planning.actions import delete_reason
from headway.engine.planning.data import DataPlanner
from headway.engine.planning.draft import Draft
from headway.engine.planning.managed import ManagedPlanner
from headway.engine.planning.requests import Request
from headway.engine.pool import ProviderPool
from headway.engine.repetition import Instances, expand, not_known_yet
from headway.engine.scope import Frame, InstanceScope
from headway.events import Listener
from headway.plans.model import PlanMode
from headway.values import Unknown


class Walk:
    def __init__(
        self,
        graph: Graph,
        root: Frame,
        draft: Draft,
        request: Request,
        pool: ProviderPool,
        scheduler: Scheduler,
        listener: Listener,
    ) -> None:
        self._graph, self._draft, self._pool = graph, draft, pool
        self._scheduler, self._listener = scheduler, listener
        self._mode, self._request = request.mode, request
        self._decides = not self._mode.destroys and self._mode is not PlanMode.REFRESH_ONLY
        self.frames: dict[ModulePath, list[Frame]] = defaultdict(list, {(): [root]})
        self.checked: set[Node] = set()
        """The nodes that were evaluated in at least one instance."""
        self._stored: dict[Node, list[Address]] = defaultdict(list)
        for address, stored in list(draft.state.objects.items()):
            if address.resource.mode is Mode.MANAGED or address.block in graph.blocks:
                self._stored[graph.node_for(address, stored.provider)].append(address)
            else:
                del draft.state.objects[address]

    async def run(self) -> bool:
        needs = self._needs_to_destroy() if self._mode.destroys else {n: n.needs for n in self._graph.nodes}
        jobs = {node: Job(node, partial(self._visit, node)) for node in needs}
        for node, job in jobs.items():
            job.waits = [jobs[need] for need in needs[node]]
        return await self._scheduler.run(jobs.values())

    def _needs_to_destroy(self) -> dict[Node, list[Node]]:
        """A destroy takes each object as it is stored, and evaluates only what configures providers."""

        def needs(node: Node) -> list[Node]:
            if isinstance(node, ResourceNode) and node.is_managed:
                return [node.provider] if self._stored.get(node) else []
            return inputs_of(node)

        wanted = [node for node in self._stored if isinstance(node, ResourceNode) and node.is_managed]
        rules = [
            node for node in self._graph.nodes if isinstance(node, ValidationNode) and not node.module.path
        ]
        found = {node: needs(node) for node in reachable([*wanted, *rules], needs)}
        for node, waits in found.items():
            waits += [call for call in node.needs if isinstance(call, CallNode) and call in found]
        return found

    def _visit(self, node: Node) -> Awaitable[None] | None:
        if isinstance(node, ResourceNode):
            return self._resource(node)
        for frame in self.frames[node.module.path]:
            if isinstance(node, ProviderNode):
                self._pool.settle(node, frame)
                continue
            self.checked.add(node)
            if isinstance(node, CallNode):
                self._call(node, frame)
            else:
                evaluate(node, frame)
        return None

    def _expand(self, repetition: Repetition | None, frame: Frame) -> Instances | None:
        """Only a plan that decides must know every instance."""
        with concerning(format_module(frame.address)):
            instances = expand(repetition, frame)
            if instances is None and repetition and self._decides:
                raise not_known_yet(repetition)
        return instances

    def _call(self, node: CallNode, frame: Frame) -> None:
        if (instances := self._expand(node.call.repetition, frame)) is not None:
            frame.children[node.call.name] = {}
            for key, each_value in instances.items():
                child = frame.add_child(node.call.name, key)
                child.each_value = each_value
                self.frames[child.node.path].append(child)

    async def _resource(self, node: ResourceNode) -> None:
        wanted: dict[Address, InstanceScope] = {}
        frames = self.frames[node.module.path] if isinstance(node, BlockNode) else []
        if isinstance(node, BlockNode) and not (node.is_managed and self._mode.destroys):
            for frame in frames:
                if (instances := self._expand(node.block.repetition, frame)) is not None:
                    frame.set_instances(node.block.address, {})
                    for key, each_value in instances.items():
                        address = Address(frame.address, node.block.address, key)
                        wanted[address] = InstanceScope(frame, key, each_value)
        if wanted and (self._decides or not node.is_managed):
            self.checked.add(node)
        unwanted = [address for address in self._stored.get(node, ()) if address not in wanted]
        provider = self._pool.spelled(node.provider.address)
        client = ResourceClient(node, provider, self._pool, self._scheduler, self._listener)
        works: list[Work]
        if isinstance(node, BlockNode) and not node.is_managed:
            reader = DataPlanner(node, client, self._graph, self._draft)
            works = [partial(self._read, reader, address, scope) for address, scope in wanted.items()]
            for address in unwanted:
                del self._draft.state.objects[address]
        else:
            planner = ManagedPlanner(node, client, self._graph, self._draft, self._request)
            modules = {frame.address: frame for frame in frames}
            works = [partial(self._keep, node, planner, address, scope) for address, scope in wanted.items()]
            works += [partial(self._drop, node, planner, each, modules.get(each.module)) for each in unwanted]
        await self._scheduler.run_each(node, works)

    async def _read(self, reader: DataPlanner, address: Address, scope: InstanceScope) -> None:
        async with self._scheduler.slot() as slot:
            with concerning(address):
                value = await reader.plan(address, scope, self._mode, slot)
        scope.frame.set_instances(address.resource, {address.key: value})

    async def _keep(
        self, node: ResourceNode, planner: ManagedPlanner, address: Address, scope: InstanceScope
    ) -> None:
        """An instance that the configuration asks for."""
        async with self._scheduler.slot() as slot:
            with concerning(address):
                prior = await planner.refresh(address, slot)
                if self._decides:
                    value = await planner.decide(address, prior, scope, slot)
                elif prior:
                    planner.adopt(address, settled=False)
                    value = prior.value
                else:
                    self._draft.note_pending(address)
                    value = Unknown(node.schema.block.type)
        scope.frame.set_instances(address.resource, {address.key: value})

    async def _drop(
        self, node: ResourceNode, planner: ManagedPlanner, address: Address, frame: Frame | None
    ) -> None:
        """A stored object that nothing asks for, which in a destroy is every one."""
        async with self._scheduler.slot() as slot:
            with concerning(address):
                prior = await planner.refresh(address, slot)
                if prior is None or self._mode is PlanMode.REFRESH_ONLY:
                    return
                reason = None
                if not self._mode.destroys and not address.deposed:
                    block = node.block if isinstance(node, BlockNode) else None
                    reason = delete_reason(block, frame is not None, address.key)
                await planner.delete(address, prior, reason)
        if self._mode.destroys and frame and not address.deposed:
            frame.set_instances(address.resource, {address.key: prior.value})
