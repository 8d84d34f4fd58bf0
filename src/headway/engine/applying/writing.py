"""The operations that give an instance a new value: reading a data source, creating and updating."""

from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from headway.addresses import Address
from headway.diagnostics import HeadwayError, error, indented
from headway.engine.applying.instances import Instance
from headway.engine.applying.intents import Intent, Intents
from headway.engine.applying.recorder import Recorder
from headway.engine.evaluation.blocks import concerning, configuration
from headway.engine.evaluation.checks import Checks
from headway.engine.evaluation.scope import InstanceScope
from headway.engine.graph.nodes import BlockNode
from headway.engine.resources.client import Outcome, ResourceClient
from headway.engine.resources.objects import with_content, without_unknowns
from headway.engine.resources.proposals import Proposal
from headway.engine.resources.resuming import (
    after_short_write,
    disregards_ignore_changes,
    is_incomplete,
    is_unverified,
    marked_as,
    with_way_out,
)
from headway.engine.running.activities import Work
from headway.engine.running.jobs import Scheduler, Skipped
from headway.engine.running.slots import Slot
from headway.events import Activity
from headway.plans.model import Change
from headway.providers.evidence import Evidence
from headway.providers.interface import RemoteObject, Unfinished
from headway.schema.conform import result_faults
from headway.state.journal import Result
from headway.state.model import Cause, PendingAction, StoredObject
from headway.values import Value, is_known, plain, same


class _FinalPlan(Struct, frozen=True):
    """A change as its provider plans it just before it is made, when every argument is known."""

    config: Value
    prior: RemoteObject | None
    """`None` for a create."""
    proposal: Proposal


class Writer:
    def __init__(self, scheduler: Scheduler, recorder: Recorder, intents: Intents) -> None:
        self._scheduler = scheduler
        self._recorder = recorder
        self._intents = intents
        self._objects = recorder.state.objects

    async def read(self, instance: Instance, client: ResourceClient, checks: Checks) -> None:
        async with self._scheduler.slot(instance.change.provider.source) as slot:
            with concerning(instance.address):
                config = await arguments_of(instance, client)
                value = await client.read_data(instance.address, config, slot, checks)
        found = RemoteObject(without_unknowns(value))
        result = self._storing(instance, StoredObject(instance.change.provider, b""), found)
        # A read whose conditions have not held yet is made again if the plan is continued.
        block = instance.block.block
        self._recorder.record(result if block.postconditions or block.check else _done(instance, result))
        instance.set_value(value)

    async def write(self, instance: Instance, client: ResourceClient) -> None:
        """Plan an instance again, then create or update it. If a slot is due soon, plan while waiting."""
        async with self._scheduler.slot_later(instance.change.provider.source) as slot:
            with concerning(instance.address):
                if instance.change.action.updates and is_unverified(self._objects[instance.address]):
                    await self._resume(instance, client, slot)
                    return
                final = await self._plan_again(instance, client, slot) if slot.comes_soon else None
                came_soon = await slot.begin()
                if final is None or not came_soon:
                    final = await self._plan_again(instance, client, slot)
                await self._write(instance, client, final, slot)

    async def _resume(self, instance: Instance, client: ResourceClient, slot: Slot) -> None:
        """Keep the object of a failed create, once the cloud has finished making it."""
        from headway.engine.resources.readiness import wait_until_ready

        address = instance.address
        old = self._objects[address]
        prior = RemoteObject(instance.change.before, old.private, old.identity)
        await slot.begin()
        config = await arguments_of(instance, client)
        with client.work(address, Activity.UPDATE, slot, prior.value, config) as work:
            stopping = self._scheduler.stopping
            ready = await wait_until_ready(address, client, prior, config, slot, work, stopping)
            # A plan that left nothing unknown saw a finished object, and its dependents count on that.
            before = prior.value if is_known(instance.change.after) else ready.value
            await self._write(
                instance, client, await self._plan_again(instance, client, slot, before), slot, work
            )

    async def _plan_again(
        self, instance: Instance, client: ResourceClient, slot: Slot, before: Value | None = None
    ) -> _FinalPlan:
        change = instance.change
        config = await arguments_of(instance, client)
        old = None if change.action.creates else self._objects[change.address]
        prior = (
            RemoteObject(change.before if before is None else before, old.private, old.identity)
            if old
            else None
        )
        ignoring = not (old and disregards_ignore_changes(old))
        proposal = await client.plan(
            change.address, prior, config, slot, ignoring=ignoring, planned_private=change.planned_private
        )
        check_against_plan(instance, change, proposal)
        return _FinalPlan(config, prior, proposal)

    async def _write(
        self,
        instance: Instance,
        client: ResourceClient,
        final: _FinalPlan,
        slot: Slot,
        begun: Work | None = None,
    ) -> None:
        """Make the change, or only record it if no value changes. `begun` is a resume that it ends."""
        change = instance.change
        prior = final.prior
        planned = final.proposal.planned.value
        stored = replace(
            self._objects[change.address] if prior else StoredObject(change.provider, b"", tainted=True),
            dependencies=change.dependencies,
            create_before_destroy=change.create_before_destroy,
            skip_destroy=not instance.block.block.destroy,
            pending_actions=change.pending_actions,
        )
        incomplete = stored.unfinished and stored.unfinished.cause is Cause.INCOMPLETE
        if prior and not incomplete and same(plain(prior.value), plain(planned)):
            # Only its sensitivity or its taint changes, and many resources refuse an update of nothing.
            result = self._storing(instance, _finished(instance, stored), replace(prior, value=planned))
            if stored.tainted:
                with begun or client.work(change.address, Activity.UPDATE, slot, prior.value) as work:
                    work.result = prior.value
            self._recorder.record(self._written(instance, result))
        else:
            await self._call_provider(instance, client, stored, final, slot, begun)

    async def _call_provider(
        self,
        instance: Instance,
        client: ResourceClient,
        stored: StoredObject,
        final: _FinalPlan,
        slot: Slot,
        begun: Work | None,
    ) -> None:
        """Record the intent, make the call, and record what came of it. With no record, it stays in doubt."""
        address = instance.address
        prior = final.prior
        planned = final.proposal.planned.value
        activity = Activity.UPDATE if prior else Activity.CREATE
        before = prior.value if prior else client.absent
        intent = await self._intents.declare(
            address, activity, client, planned, instance.writing[:1], instance.unless_repeated
        )
        was_pending = self._objects[address].pending_actions if prior else stored.pending_actions
        if was_pending != stored.pending_actions:
            # An update that is cut off may take effect, and no later plan would then trigger its actions.
            await self._recorder.record_durably(self._with_pending(address, stored.pending_actions))

        def record_leads() -> None:
            assert evidence
            self._recorder.record(intent.with_leads(evidence, client, planned, final.config))

        evidence = Evidence(record_leads) if intent.doubt and not prior else None
        with begun or client.work(address, activity, slot, before, final.config, planned) as work:
            work.evidence = evidence
            work.token = intent.token
            work.on_checkpoint = partial(self._checkpoint, instance, client, stored, final, intent)
            outcome = await client.write(address, before, final.proposal, final.config, work)
            if outcome.object:
                self._record_outcome(instance, stored, outcome, intent, creating=not prior)
                work.result = outcome.object.value
            elif instance.value is None and not self._may_have_taken_effect(outcome, evidence):
                self._recorder.record(intent.without_effect())
            if outcome.errors:
                if was_pending != stored.pending_actions and not self._scheduler.stopping.is_set():
                    self._recorder.record(self._with_pending(address, was_pending))
                resumes_again = prior and is_incomplete(self._objects.get(address, stored))
                raise HeadwayError(with_way_out(outcome.errors, address) if resumes_again else outcome.errors)

    async def _checkpoint(
        self,
        instance: Instance,
        client: ResourceClient,
        stored: StoredObject,
        final: _FinalPlan,
        intent: Intent,
        reached: RemoteObject,
        unfinished: Unfinished,
        honoured: bool,
    ) -> None:
        """Record the unfinished object that a provider has `reached` in the middle of a call."""
        if not (remote := client.storable(reached, final.proposal.planned.value)):
            return
        creating = final.prior is None
        result = self._storing(instance, after_short_write(stored, unfinished, creating=creating), remote)
        if creating:
            result = intent.with_effect(result, honoured=honoured)
        try:
            await self._recorder.record_durably(result)
        except Skipped:
            raise error("Checkpoint not recorded", "The journal cannot be written.") from None

    def _may_have_taken_effect(self, outcome: Outcome, evidence: Evidence | None) -> bool:
        """Whether a call that returned no object may have made or changed one all the same.

        The AWS provider returns nothing for what it has made if it is stopped, and on some errors.
        """
        stopped = self._scheduler.stopping.is_set()
        return bool(stopped or outcome.broken or (evidence and evidence.may_have_created))

    def _record_outcome(
        self, instance: Instance, stored: StoredObject, outcome: Outcome, intent: Intent, *, creating: bool
    ) -> None:
        assert outcome.object
        if outcome.errors:
            stored = after_short_write(stored, outcome.unfinished, outcome.errors, creating=creating)
        else:
            stored = _finished(instance, stored)
        result = self._storing(instance, stored, outcome.object)
        if not outcome.errors:
            result = self._written(instance, result)
        if outcome.errors and not creating:
            self._recorder.record(intent.failed(result))
        else:
            self._recorder.record(intent.with_effect(result, honoured=outcome.token_honoured))

    def _with_pending(self, address: Address, pending: tuple[PendingAction, ...]) -> Result:
        return Result({address: replace(self._objects[address], pending_actions=pending)})

    def _written(self, instance: Instance, result: Result) -> Result:
        """The record of a write that has succeeded. The actions before it will run again for the next."""
        if instance.address in self._recorder.state.done_actions:
            result = replace(result, done_actions={instance.address: ()})
        return _done(instance, result)

    def _storing(self, instance: Instance, stored: StoredObject, remote: RemoteObject) -> Result:
        """The record of an object. The first of a create-first replacement also deposes the old one."""
        objects = {instance.address: with_content(stored, instance.node.schema, remote)}
        if instance.deposed and instance.deposed not in self._objects:
            objects[instance.deposed] = self._objects[instance.address]
        instance.set_value(remote.value)
        return Result(objects, begun=instance.writing[:1])


async def arguments_of(instance: Instance, client: ResourceClient) -> Value:
    node = instance.block
    # A provisioner or an action of one instance may write a file for the next.
    config = configuration(node, instance.scope, settled=not (node.provisioners or node.triggers))
    if not is_known(config):
        detail = "An argument depends on an object that does not exist."
        raise error("Configuration is still not known", detail, instance.node.range)
    client.configuration.check_known()
    await client.validate(instance.address, config)
    return config


def _done(instance: Instance, result: Result) -> Result:
    """A write is done once its object is finished, which may have to wait for its provisioners."""
    return (
        result
        if result.objects[instance.address].tainted
        else replace(result, begun=(), done=instance.writing)
    )


def _finished(instance: Instance, stored: StoredObject) -> StoredObject:
    """An object that its provider has finished. It stays tainted until its last provisioner has run."""
    return marked_as(stored, Cause.NOT_PROVISIONED if instance.provisioners(on_destroy=False) else None)


def departures(node: BlockNode, scope: InstanceScope, planned: Value, final: Value) -> list[str]:
    """Where the values that are known at last break what the plan promised.

    A set has no order or size until its elements are known, and neither have the blocks made from one.
    """
    if not result_faults(node.schema.block, plain(planned), plain(final)):
        return []
    return result_faults(node.decoder.schema_with_sets([scope]), plain(planned), plain(final))


def check_against_plan(instance: Instance, change: Change, proposal: Proposal) -> None:
    node = instance.block
    faults = departures(node, instance.scope, change.after, proposal.planned.value)
    if proposal.replace_paths:
        faults.append("The plan was to update it in place, but now it would have to be replaced.")
    if faults:
        listed = indented(faults)
        raise error(
            "Provider produced inconsistent final plan",
            "With the values that are now known, the change is not the one that was planned, so it was "
            f"not made:\n{listed}\n\nIf a file or anything else that the configuration reads has changed "
            "since the plan, make a new plan. Otherwise this is a bug in the provider.",
            node.range,
        )
