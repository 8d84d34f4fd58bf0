"""Planning one resource: matching the instances that are asked for with the objects that are stored."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

from headway.addresses import Address, Mode
from headway.engine.evaluation.blocks import concerning, configuration
from headway.engine.evaluation.checks import Checks
from headway.engine.evaluation.scope import Frame, InstanceScope
from headway.engine.graph.model import Graph
from headway.engine.graph.nodes import BlockNode, ImportNode, Node, ResourceNode
from headway.engine.planning.data import plan_data
from headway.engine.planning.decisions import delete_reason
from headway.engine.planning.deferring import Deferrals
from headway.engine.planning.draft import Draft
from headway.engine.planning.early import EarlyRead, EarlyRefresh
from headway.engine.planning.imports import ImportRequest, no_target
from headway.engine.planning.managed import ObjectPlanner
from headway.engine.planning.protection import Protection
from headway.engine.planning.requests import Request
from headway.engine.planning.selection import Selection
from headway.engine.resources.answers import PutOff
from headway.engine.resources.client import Clients, ResourceClient
from headway.engine.resources.ephemerals import Ephemerals
from headway.engine.resources.objects import stored_value
from headway.engine.running.jobs import JobFunction, Scheduler
from headway.engine.running.slots import Slot
from headway.plans.model import PlanMode
from headway.values import EPHEMERAL, Unknown, Value, is_known, mark


class ResourcePlanner:
    def __init__(
        self,
        graph: Graph,
        draft: Draft,
        request: Request,
        selection: Selection,
        clients: Clients,
        scheduler: Scheduler,
        deferrals: Deferrals,
        protection: Protection,
    ) -> None:
        self._protection = protection
        self._deferrals = deferrals
        self._graph = graph
        self._draft = draft
        self._request = request
        self._mode = request.mode
        self._selection = selection
        self._scheduler = scheduler
        self._clients = clients
        self.checks = Checks(scheduler.diagnostics, lenient=not request.mode.decides)
        self.ephemerals = Ephemerals(scheduler, clients)
        self.early = EarlyRefresh(draft, selection, clients, scheduler, deferrals)
        self._read_early: dict[Address, EarlyRead] = {}
        self._objects = draft.state.objects
        self.stored: dict[Node, list[Address]] = defaultdict(list)
        for address, stored in list(self._objects.items()):
            if address.resource.mode is Mode.MANAGED or address.block in graph.blocks:
                self.stored[graph.node_for(address, stored.provider)].append(address)
            elif selection.covers(address):
                del self._objects[address]
        self.lost: dict[Node, list[Address]] = defaultdict(list)
        """Instances whose create is in doubt. What is found of one is destroyed if nothing asks for it."""
        for doubt in draft.state.doubts.values():
            node = graph.blocks.get(doubt.address.block)
            if doubt.is_searchable and node and node.provider.for_each is None:
                self.lost[node].append(doubt.address)

    async def plan(
        self, node: ResourceNode, wanted: Mapping[Address, InstanceScope], frames: Sequence[Frame]
    ) -> None:
        """Plan each instance that is wanted or stored. One that is not selected keeps its stored value."""
        self.early.reach(node)
        modules = {frame.address: frame for frame in frames}
        steps: dict[Address, Callable[[Slot], Awaitable[Value | None]]] = {}
        for address, scope in wanted.items():
            steps[address] = partial(self._wanted, node, address, scope)
        for address in (*self.stored.get(node, ()), *self.lost.get(node, ())):
            if address not in wanted:
                steps[address] = partial(self._unwanted, node, address, modules.get(address.module))
        for address, request in self._draft.imports.get(node.address, {}).items():
            if address in steps and not isinstance(node, BlockNode):
                raise no_target(address, request)
            steps.setdefault(address, partial(self._unconfigured, node, address, request))
        pieces: list[JobFunction] = []
        for address, step in steps.items():
            frame = modules.get(address.module) if address in wanted or self._mode.destroys else None
            if self._selection.includes(node, address):
                pieces.append(partial(self._run, node, address, step, frame, wanted.get(address)))
            elif frame and not address.deposed:
                stored = self._objects.get(address)
                value = stored_value(stored, node.schema) if stored else None
                frame.set_instances(address.resource, {address.key: value or Unknown(node.schema.block.type)})
        await self._scheduler.run_each(node, pieces)
        # An object that was found for a lost create has deposed the one at its address.
        for address in self._draft.newly_deposed.pop(node.address, ()):
            await self._run(node, address, partial(self._unwanted, node, address, None), None, None)

    async def _run(
        self,
        node: ResourceNode,
        address: Address,
        step: Callable[[Slot], Awaitable[Value | None]],
        frame: Frame | None,
        scope: InstanceScope | None,
    ) -> None:
        if (begun := self.early.take(address)) and (read := await begun):
            self._read_early[address] = read
        async with self._scheduler.slot_later(node.provider.address.source) as slot:
            with concerning(address):
                try:
                    value = await step(slot)
                except PutOff as answer:
                    value = self._deferrals.defer_instance(node, address, scope, answer.reason)
        if frame and value is not None and not address.deposed:
            frame.set_instances(address.resource, {address.key: value})

    def _planner(self, address: Address, client: ResourceClient, slot: Slot) -> ObjectPlanner:
        return ObjectPlanner(address, client, slot, self._graph, self._draft, self._request, self._protection)

    async def _wanted(self, node: ResourceNode, address: Address, scope: InstanceScope, slot: Slot) -> Value:
        """Plan an instance that the configuration asks for, and return its value."""
        assert isinstance(node, BlockNode)
        client = self._clients.selected_by(node, scope)
        self.checks.before(node, address.key, scope)
        if node.is_managed:
            value = await self._managed(node, address, scope, self._planner(address, client, slot))
        elif address.resource.mode is Mode.LIST:
            value = await self._list(address, scope, client, slot)
        else:
            value = await self._read(node, address, scope, client, slot)
        self.checks.after(node, address.key, scope, value)
        return value

    async def _managed(
        self, node: BlockNode, address: Address, scope: InstanceScope, planner: ObjectPlanner
    ) -> Value:
        config = await planner.configuration(scope) if self._mode.decides else None
        request = self._draft.imports.get(node.address, {}).get(address)
        if request and address not in self._objects:
            await planner.import_object(request.importing)
        else:
            await planner.refresh(self._read_early.pop(address, None))
        if config is not None:
            return await planner.decide(config, scope)
        if planner.prior:
            if not request:
                planner.store_order(settled=False)
            return planner.prior.value
        self._draft.note_absent(address)
        return Unknown(node.schema.block.type)

    async def _read(
        self, node: BlockNode, address: Address, scope: InstanceScope, client: ResourceClient, slot: Slot
    ) -> Value:
        config = configuration(node, scope, settled=True)
        await client.validate(address, config)
        if address.resource.mode is Mode.DATA:
            return await plan_data(
                address, config, client, slot, self._graph, self._draft, self._mode, self.checks
            )
        if not is_known(config) or self._draft.has_pending(
            self._graph.awaited_by(node), address, only_absent=True
        ):
            return mark(Unknown(node.schema.block.type), EPHEMERAL)
        return await self.ephemerals.open(client, address, config, slot)

    async def _list(
        self, address: Address, scope: InstanceScope, client: ResourceClient, slot: Slot
    ) -> Value:
        from headway.engine.planning.lists import Lister

        lister = Lister(address, scope, client, self._scheduler.diagnostics)
        value, result = await lister.run(slot, generating=self._request.generate_config)
        self._draft.lists.append(result)
        return value

    async def _unwanted(
        self, node: ResourceNode, address: Address, frame: Frame | None, slot: Slot
    ) -> Value | None:
        """Plan the delete of a stored object that nothing asks for, which in a destroy is every one."""
        if not node.is_managed:
            del self._objects[address]
            return None
        stored = self._objects.get(address)
        client = self._clients.named(node, address, stored.provider if stored else node.provider.address)
        planner = self._planner(address, client, slot)
        await planner.refresh(self._read_early.pop(address, None))
        if planner.prior is None or self._mode is PlanMode.REFRESH_ONLY:
            return None
        reason = None
        if not self._mode.destroys and not address.deposed:
            block = node.block if isinstance(node, BlockNode) else None
            reason = delete_reason(
                block, address.key, in_module=frame is not None, moved=address in self._draft.moved_from
            )
        await planner.delete(reason)
        return planner.prior.value

    async def _unconfigured(
        self, node: ResourceNode, address: Address, request: ImportRequest, slot: Slot
    ) -> None:
        """An import to an instance that no block declares, or in a refresh, to one that is not known yet."""
        if not self._mode.decides and node.provider.for_each is None:
            client = self._clients.named(node, address, node.provider.address)
            await self._planner(address, client, slot).import_object(request.importing)
            return
        may_generate = not isinstance(node, BlockNode) and not address.module and address.key is None
        if not (self._request.generate_config and may_generate):
            raise no_target(address, request)
        from headway.engine.planning.generating import BlockGenerator

        client = self._clients.named(node, address, node.provider.address)
        found = await client.import_object(address, request.importing, slot)
        provider = next(need.block.provider for need in node.needs if isinstance(need, ImportNode))
        generator = BlockGenerator(
            address.resource, node.schema.block, found, await client.connect(address), node.meta
        )
        self._draft.generated[address] = await generator.generate(provider)
