"""Planning one managed object, in two halves: refresh what is stored, then decide what to do."""

from msgspec.structs import replace

from headway.addresses import Address
from headway.engine.client import ResourceClient
from headway.engine.dependencies import all_dependencies
from headway.engine.graph import Graph
from headway.engine.nodes import BlockNode, ResourceNode
from headway.engine.objects import holding
from headway.engine.planning.actions import Situation, choose_action, in_peer_order, provisioners_to_run
from headway.engine.planning.draft import Draft
from headway.engine.planning.requests import Request
from headway.engine.resuming import disregards_ignore_changes, is_unverified, provisioners_left, resumes
from headway.engine.scope import InstanceScope
from headway.engine.slots import Slot
from headway.engine.validation import check_provisioners
from headway.events import Activity
from headway.plans.model import Action, Change, Reason
from headway.providers.interface import RemoteObject
from headway.values import Value, plain, same


class ManagedPlanner:
    """Plans the objects of one resource."""

    def __init__(
        self, node: ResourceNode, client: ResourceClient, graph: Graph, draft: Draft, request: Request
    ) -> None:
        self._node, self._provider, self._client = node, client.provider, client
        self._graph, self._draft, self._request = graph, draft, request
        self._objects = draft.state.objects

    def _resumes(self, address: Address) -> bool:
        request, stored = self._request, self._objects.get(address)
        if stored is None or address in request.replace:
            return False
        return resumes(stored, named=address in request.resume, all_asked=request.resume_all)

    async def refresh(self, address: Address, slot: Slot) -> RemoteObject | None:
        """Bring a stored object up to date in the draft, and return it. It may turn out to be gone."""
        if (stored := self._objects.get(address)) is None:
            return None
        known = await self._client.upgrade(address, stored)
        current: RemoteObject | None = known
        if self._request.mode.refreshes or (is_unverified(stored) and self._resumes(address)):
            current = await self._client.refresh(address, known, slot)
            self._draft.settle(address, (Activity.UPDATE, Activity.DELETE))
        self._note_drift(address, known.value, current)
        if current is None:
            del self._objects[address]
        else:
            self._objects[address] = replace(
                holding(stored, self._node.schema, current), provider=self._provider
            )
        return current

    def _note_drift(self, address: Address, known: Value, current: RemoteObject | None) -> None:
        now = current.value if current else self._client.absent
        action = (
            Action.NO_OP if same(plain(known), plain(now)) else Action.UPDATE if current else Action.DELETE
        )
        moved_from = self._draft.moved_from.get(address)
        if not address.deposed and (moved_from or action is not Action.NO_OP):
            self._draft.drift.append(
                Change(address, self._provider, action, known, now, moved_from=moved_from)
            )

    def adopt(self, address: Address, *, settled: bool) -> None:
        """Store what the configuration now says of an object's order.

        Until the object is `settled` in its new form, it may still rely on its old dependencies.
        """
        assert isinstance(self._node, BlockNode)
        stored = self._objects[address]
        dependencies = self._graph.dependencies(self._node)
        if not settled and stored.dependencies != dependencies:
            dependencies = tuple(sorted(all_dependencies(self._graph, self._node, stored.dependencies)))
        create_first = self._graph.creates_first(self._node)
        self._objects[address] = replace(
            stored, dependencies=dependencies, create_before_destroy=create_first
        )

    async def decide(
        self, address: Address, prior: RemoteObject | None, scope: InstanceScope, slot: Slot
    ) -> Value:
        """Plan an instance that the configuration asks for, and return its planned value."""
        node = self._node
        assert isinstance(node, BlockNode)
        config = node.decoder.evaluate(scope)
        await self._client.validate(address, config)
        stored, resuming = self._objects.get(address), self._resumes(address)
        tainted = stored is not None and stored.tainted
        doomed = tainted and not resuming
        ignoring = not (stored and disregards_ignore_changes(stored))
        proposal = await self._client.plan(
            address, None if doomed else prior, config, slot, ignoring=ignoring
        )
        replace_paths = in_peer_order(proposal.replace_paths)
        situation = Situation(
            before=prior.value if prior else None,
            planned=proposal.planned.value,
            tainted=doomed,
            resuming=resuming,
            requested=address in self._request.replace,
            replace_paths=replace_paths,
            create_first=self._graph.creates_first(node),
        )
        action, reason = choose_action(situation)
        if action.replaces and not doomed:
            proposal = await self._client.plan(address, None, config, slot)
        provisioners = provisioners_to_run(node.block.provisioners, action, whole=not tainted)
        if stored and reason is Reason.RESUME:
            provisioners = provisioners_left(stored, node.block.provisioners)
        if provisioners:
            check_provisioners(node, scope)
        if prior:
            self.adopt(address, settled=action is Action.NO_OP)
        change = Change(
            address,
            self._provider,
            action,
            prior.value if prior else self._client.absent,
            proposal.planned.value,
            reason,
            replace_paths,
            private=prior.private if prior and action.replaces else b"",
            provisioners=provisioners,
            moved_from=self._draft.moved_from.get(address),
            create_first=action is Action.CREATE_THEN_DELETE,
        )
        self._draft.add(change)
        return change.after

    async def delete(self, address: Address, prior: RemoteObject, reason: Reason | None) -> None:
        stored, node = self._objects[address], self._node
        provisioners = [provisioner for provisioner, _ in node.provisioners]
        whole = not stored.tainted and not address.deposed
        change = Change(
            address,
            self._provider,
            Action.DELETE,
            prior.value,
            self._client.absent,
            reason,
            private=await self._client.plan_delete(address, prior),
            provisioners=provisioners_to_run(provisioners, Action.DELETE, whole=whole),
            moved_from=self._draft.moved_from.get(address),
            create_first=stored.create_before_destroy or address.deposed is not None,
        )
        self._draft.add(change)
