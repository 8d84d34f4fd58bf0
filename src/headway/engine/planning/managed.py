"""Planning one managed object, in two halves: refresh what is stored, then decide what to do."""

from msgspec.structs import replace

from headway.addresses import Address
from headway.diagnostics import HeadwayError, error
from headway.engine.evaluation.blocks import configuration
from headway.engine.evaluation.scope import InstanceScope
from headway.engine.graph.dependencies import all_dependencies
from headway.engine.graph.model import Graph
from headway.engine.graph.nodes import BlockNode
from headway.engine.planning.decisions import (
    Situation,
    choose_action,
    in_terraform_order,
    is_forgotten,
    provisioners_to_run,
)
from headway.engine.planning.draft import Draft
from headway.engine.planning.early import EarlyRead
from headway.engine.planning.protection import Protection
from headway.engine.planning.requests import Request
from headway.engine.planning.triggers import is_triggered
from headway.engine.resources.answers import PutOff
from headway.engine.resources.client import ResourceClient
from headway.engine.resources.objects import with_content
from headway.engine.resources.resuming import (
    disregards_ignore_changes,
    is_unverified,
    provisioners_left,
    resumes,
)
from headway.engine.running.slots import Slot
from headway.events import Activity
from headway.plans.model import Action, Change, Importing, Reason
from headway.providers.evidence import Evidence
from headway.providers.interface import RemoteObject
from headway.schema.secrets import marked
from headway.state.model import StoredObject
from headway.values import SENSITIVE, Value, paths_with, plain, same


class ObjectPlanner:
    def __init__(
        self,
        address: Address,
        client: ResourceClient,
        slot: Slot,
        graph: Graph,
        draft: Draft,
        request: Request,
        protection: Protection,
    ) -> None:
        self._protection = protection
        self._address = address
        self._client = client
        self._slot = slot
        self._node = client.node
        self._graph = graph
        self._draft = draft
        self._request = request
        self._objects = draft.state.objects
        self._moved_from = draft.moved_from.get(address)
        self._importing: Importing | None = None
        self._is_unready = False
        self._is_trusted = False
        """With `-minimal-refresh`, the object is taken as it is stored for as long as it needs no change."""
        self.prior: RemoteObject | None = None

    @property
    def _resumes(self) -> bool:
        address = self._address
        request = self._request
        stored = self._objects.get(self._address)
        if stored is None or address in request.replace:
            return False
        return resumes(stored, named=address in request.resume, all_asked=request.resume_all)

    async def refresh(self, early: EarlyRead | None = None) -> None:
        """Bring the stored object up to date in the draft. It may turn out to be gone."""
        address = self._address
        client = self._client
        old = self._moved_from
        if in_doubt := self._draft.is_in_doubt(address):
            from headway.engine.resources.lookups import settle_doubts

            self._draft.add_found(await settle_doubts(address, client, self._draft.state, self._slot))
        if (stored := self._objects.get(address)) is None:
            return
        if early and early.stored is stored and early.configuration is client.configuration:
            self._take(stored, early.known, await self._outcome_of(early))
            return
        new_type = (address.resource.type, client.provider.source)
        if old and (old.resource.type, stored.provider.source) != new_type:
            known = await client.move(address, old.resource.type, stored)
            converted = True
        else:
            known = await client.upgrade(address, stored)
            converted = stored.schema_version != self._node.schema.version
        evidence = Evidence() if is_unverified(stored) and self._resumes else None
        self._is_trusted = self._request.minimal_refresh and not (in_doubt or converted or evidence)
        if evidence or (self._request.refreshes and not self._is_trusted):
            await self._read(stored, known, evidence)
        else:
            self._take(stored, known, known)

    async def _outcome_of(self, early: EarlyRead) -> RemoteObject | None:
        """An early read that failed was the first try."""
        self._client.report(early.warnings)
        if isinstance(early.found, PutOff):
            raise early.found
        if not isinstance(early.found, HeadwayError):
            return early.found
        await self._slot.begin()
        await self._client.back_off(self._address, early.found, self._slot)
        return await self._client.refresh(self._address, early.known, self._slot)

    async def _read(
        self, stored: StoredObject, known: RemoteObject, evidence: Evidence | None = None
    ) -> None:
        found = await self._client.refresh(self._address, known, self._slot, evidence)
        self._is_trusted = False
        if evidence and found:
            from headway.engine.resources.readiness import unready

            self._is_unready = bool(unready(found.value, evidence))
        self._draft.settle(self._address, (Activity.UPDATE, Activity.DELETE))
        self._take(stored, known, found)

    def _take(self, stored: StoredObject, known: RemoteObject, found: RemoteObject | None) -> None:
        """Put what was found in the place of what was known."""
        self.prior = found
        self._note_drift(known.value)
        if found is None:
            del self._objects[self._address]
        else:
            self._store(replace(stored, provider=self._client.provider), found)

    def _store(self, stored: StoredObject, remote: RemoteObject) -> None:
        self._objects[self._address] = with_content(stored, self._node.schema, remote)

    def _note_drift(self, known: Value) -> None:
        address = self._address
        now = self.prior.value if self.prior else self._client.absent
        action = (
            Action.NO_OP if same(plain(known), plain(now)) else Action.UPDATE if self.prior else Action.DELETE
        )
        if not address.deposed and (self._moved_from or action is not Action.NO_OP):
            self._draft.drift.append(
                Change(address, self._client.provider, action, known, now, moved_from=self._moved_from)
            )

    async def import_object(self, importing: Importing) -> None:
        """Import the object, in place of a refresh."""
        self.prior = await self._client.import_object(self._address, importing, self._slot)
        self._importing = importing
        self._store(StoredObject(self._client.provider, b""), self.prior)
        self._draft.settle(self._address, (Activity.CREATE, Activity.UPDATE, Activity.DELETE))

    def store_order(self, *, settled: bool) -> None:
        """Store what the configuration now says of the object's order.

        Until the object is `settled` in its new form, it may still rely on its old dependencies.
        """
        node = self._node
        stored = self._objects[self._address]
        assert isinstance(node, BlockNode)
        dependencies = self._graph.dependencies(node)
        if not settled and stored.dependencies != dependencies:
            dependencies = tuple(sorted(all_dependencies(self._graph, node, stored.dependencies)))
        create_first = self._graph.creates_first(node)
        self._objects[self._address] = replace(
            stored,
            dependencies=dependencies,
            create_before_destroy=create_first,
            skip_destroy=not node.block.destroy,
        )

    async def configuration(self, scope: InstanceScope) -> Value:
        """The instance's arguments, once its provider has accepted them."""
        assert isinstance(self._node, BlockNode)
        config = configuration(self._node, scope, settled=True)
        await self._client.validate(self._address, config)
        return config

    async def decide(self, config: Value, scope: InstanceScope) -> Value:
        """Plan an instance that the configuration asks for, and return its planned value."""
        node = self._node
        address = self._address
        client = self._client
        assert isinstance(node, BlockNode)
        if self.prior and self._importing:
            self._mark_like(self.prior, config)
        prior = self.prior
        stored = self._objects.get(address)
        resuming = self._resumes
        replaced_for_taint = stored is not None and stored.tainted and not resuming
        ignoring = not (stored and disregards_ignore_changes(stored))
        await self._slot.begin()
        proposal = await client.plan(
            address, None if replaced_for_taint else prior, config, self._slot, ignoring=ignoring
        )
        situation = Situation(
            before=prior.value if prior else None,
            planned=proposal.planned.value,
            tainted=replaced_for_taint,
            resuming=resuming,
            requested=address in self._request.replace,
            triggered=is_triggered(node, scope, self._draft),
            replace_paths=in_terraform_order(proposal.replace_paths),
            create_first=self._graph.creates_first(node),
            kept_alive=not node.block.destroy,
        )
        action, reason = choose_action(situation)
        if self._is_trusted and stored and prior and action is not Action.NO_OP:
            await self._read(stored, prior)
            return await self.decide(config, scope)
        if action.replaces and not replaced_for_taint:
            # The first answer was for an update. The new object is planned from nothing.
            proposal = await client.plan(address, None, config, self._slot)
        provisioners = self._provisioners(node, scope, action, reason)
        if prior:
            self.store_order(settled=action is Action.NO_OP)
        planned = proposal.planned.value
        if reason is Reason.RESUME and self._is_unready:
            from headway.engine.resources.readiness import until_ready

            as_new = await client.plan(address, None, config, self._slot)
            planned = until_ready(node.schema.block, planned, as_new.planned.value)
        change = self._change(action, reason, planned, provisioners)
        if action is not Action.NO_OP:
            change = replace(
                change,
                replace_paths=tuple(situation.replace_paths),
                planned_private=proposal.planned.private,
                create_first=action is Action.CREATE_THEN_DELETE,
                dependencies=self._graph.written_dependencies(node),
                create_before_destroy=situation.create_first,
            )
        self._add(change)
        return change.after

    def _provisioners(
        self, node: BlockNode, scope: InstanceScope, action: Action, reason: Reason | None
    ) -> tuple[int, ...]:
        """The positions of the provisioners that the change runs, once their arguments are checked."""
        stored = self._objects.get(self._address)
        declared = node.block.provisioners
        if stored and reason is Reason.RESUME:
            positions = provisioners_left(stored, declared)
        else:
            positions = provisioners_to_run(declared, action, whole=not (stored and stored.tainted))
        if positions:
            from headway.engine.validation import check_provisioners

            check_provisioners(node, scope, will_run=positions)
        return positions

    def _mark_like(self, imported: RemoteObject, config: Value) -> None:
        """Mark an imported object as sensitive wherever its configuration is."""
        value = marked(self._node.schema.block, plain(imported.value), paths_with(config, SENSITIVE))
        self.prior = replace(imported, value=value)
        self._store(self._objects[self._address], self.prior)

    async def delete(self, reason: Reason | None) -> None:
        address = self._address
        stored = self._objects[self._address]
        client = self._client
        assert self.prior
        if is_forgotten(self._node, stored, destroying=self._request.mode.destroys):
            self._add(self._change(Action.FORGET, reason, client.absent, ()))
            return
        declared = [each for each, _ in self._node.provisioners]
        whole = not stored.tainted and not address.deposed
        change = self._change(
            Action.DELETE, reason, client.absent, provisioners_to_run(declared, Action.DELETE, whole=whole)
        )
        create_first = stored.create_before_destroy or address.deposed is not None
        self._add(
            replace(
                change,
                private=await client.plan_delete(address, self.prior, self._slot),
                create_first=create_first,
            )
        )

    def _change(
        self, action: Action, reason: Reason | None, after: Value, provisioners: tuple[int, ...]
    ) -> Change:
        return Change(
            self._address,
            self._client.provider,
            action,
            self.prior.value if self.prior else self._client.absent,
            after,
            reason,
            private=self.prior.private if self.prior and action.replaces else b"",
            provisioners=provisioners,
            moved_from=None if self._request.mode.destroys else self._moved_from,
            importing=self._importing,
        )

    def _add(self, change: Change) -> None:
        """Add a change to the draft, then raise if `prevent_destroy` refuses it. The failed plan shows it."""
        self._draft.add(change)
        node = self._node
        if (
            change.action.deletes
            and isinstance(node, BlockNode)
            and not change.address.deposed
            and self._protection.covers(node, change.address.module)
        ):
            way_out = "Remove prevent_destroy, or leave it out of the plan with -exclude."
            if change.reason is Reason.TAINTED:
                way_out = "It is tainted: to keep it, use -resume or untaint."
            detail = (
                f"The plan would destroy {change.address}, which has lifecycle.prevent_destroy. {way_out}"
            )
            raise error("Instance cannot be destroyed", detail, node.range)
