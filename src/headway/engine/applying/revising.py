"""A change that an earlier try has begun: what is now to be done for it, within what was approved.

`apply -continue` and `-retry` both come here before they try a change again.

| The approved change | What the earlier try left     | Now                                                  |
|---------------------|-------------------------------|------------------------------------------------------|
| A create            | A doubt                       | The object is looked for, and else nothing is done   |
| A create            | An unfinished object          | That is resumed, or deleted and created again        |
| An update           | Anything                      | It is refreshed, and must reach the approved values  |
| A delete            | Anything                      | It is refreshed, and deleted unless it is gone       |

Nothing that is older than the plan is deleted here.
"""

from msgspec.structs import replace

from headway.addresses import Address
from headway.diagnostics import Diagnostic, HeadwayError, Severity, indented
from headway.engine.applying.deleting import Deleter
from headway.engine.applying.instances import Instance
from headway.engine.applying.recorder import Recorder
from headway.engine.applying.writing import arguments_of, check_against_plan, departures
from headway.engine.evaluation.blocks import concerning, prevents_destroy
from headway.engine.resources.client import ResourceClient
from headway.engine.resources.naming import is_named_by
from headway.engine.resources.objects import with_content
from headway.engine.resources.resuming import (
    ResumeRequest,
    disregards_ignore_changes,
    is_unverified,
    limits_of_resuming,
    provisioners_left,
    resumes,
)
from headway.engine.running.jobs import Scheduler
from headway.engine.running.slots import Slot
from headway.events import Activity
from headway.plans.doubts import doubt_warnings
from headway.plans.model import Action, Change
from headway.providers.interface import RemoteObject
from headway.state.journal import Result
from headway.state.model import Cause, Doubt, State, StoredObject
from headway.values import Object, Unknown, Value, is_known, plain, same


class Refused(HeadwayError):
    """What it would take was not approved, so no further try can help."""


class Reviser:
    def __init__(
        self,
        planned_from: State,
        resume: ResumeRequest,
        scheduler: Scheduler,
        recorder: Recorder,
        deleter: Deleter,
    ) -> None:
        self._planned_from = planned_from
        self._resume = resume
        self._scheduler = scheduler
        self._recorder = recorder
        self._deleter = deleter
        self._state = recorder.state
        self._older_doubts = {doubt.address for doubt in planned_from.doubts.values()}

    # Updates and deletes. A review only looks, and its result is recorded when the change is made.

    async def review_update(self, instance: Instance, client: ResourceClient) -> Result:
        """Refresh and plan the object again, and revise the instance's change."""
        address = instance.address
        stored = self._state.objects[address]
        async with self._scheduler.slot(instance.change.provider.source) as slot:
            with concerning(address):
                config = await arguments_of(instance, client)
                start = await self._starting_point(instance, client)
                if (found := await client.refresh(address, start, slot)) is None:
                    raise _refusal(instance, "The plan was to update it, but it no longer exists.")
                after = await self._plan_update(instance, client, config, found, slot)
        left = provisioners_left(stored, instance.block.block.provisioners) if stored.tainted else ()
        instance.change = replace(instance.approved, before=found.value, after=after, provisioners=left)
        refreshed = with_content(stored, instance.node.schema, found)
        return Result({address: refreshed}, settled=self._tokens(address, Activity.UPDATE))

    async def _starting_point(self, instance: Instance, client: ResourceClient) -> RemoteObject:
        """The plan's prior object. A failed call may return a password that it never set."""
        stored = self._state.objects[instance.address]
        if stored.unfinished and stored.unfinished.cause is not Cause.CREATE_FAILED:
            # Its provider has vouched for each step so far, and those must not be done again.
            return await client.upgrade(instance.address, stored)
        prior = self._planned_from.objects[instance.address]
        return RemoteObject(instance.approved.before, prior.private, prior.identity)

    async def _plan_update(
        self, instance: Instance, client: ResourceClient, config: Value, found: RemoteObject, slot: Slot
    ) -> Value:
        """The values that the update must arrive at, starting from the object as it was found."""
        address = instance.address
        approved = instance.approved
        prior = self._planned_from.objects[address]
        ignoring = not disregards_ignore_changes(prior)
        as_planned = RemoteObject(approved.before, prior.private, prior.identity)
        private = approved.planned_private
        again = await client.plan(
            address, as_planned, config, slot, ignoring=ignoring, planned_private=private
        )
        check_against_plan(instance, approved, again)
        proposal = await client.plan(address, found, config, slot, ignoring=ignoring, planned_private=private)
        if proposal.replace_paths:
            raise _refusal(instance, "The plan was to update it, but now it would have to be replaced.")
        after = _still_to_reach(approved.after, found.value, proposal.planned.value)
        if faults := departures(instance.block, instance.scope, after, proposal.planned.value):
            listed = indented(faults)
            raise _refusal(instance, f"An update would no longer give it the approved values:\n{listed}")
        return after

    async def review_delete(self, instance: Instance, client: ResourceClient) -> Result:
        """The result removes the object from the state if it is gone already."""
        address = instance.deposed or instance.address
        prior = self._planned_from.objects[instance.address]
        async with self._scheduler.slot(instance.change.provider.source) as slot:
            with concerning(address):
                known = RemoteObject(instance.approved.before, prior.private, prior.identity)
                found = await client.refresh(address, known, slot)
        settled = self._tokens(address, Activity.DELETE)
        return (
            Result(settled=settled)
            if found
            else Result(removed=[address], settled=settled, done=instance.deleting)
        )

    def _tokens(self, address: Address, activity: Activity) -> list[str]:
        return [doubt.token for doubt in self._doubts(address, activity)]

    def _doubts(self, address: Address, activity: Activity) -> list[Doubt]:
        doubts = self._state.doubts.values()
        return [
            each for each in doubts if (each.address, each.action, each.retried) == (address, activity, False)
        ]

    # Creates

    def is_in_doubt(self, instance: Instance) -> bool:
        return instance.approved.action.creates and bool(self._doubts(instance.address, Activity.CREATE))

    def refusal_for_doubt(self, instance: Instance) -> Refused:
        (warning,) = doubt_warnings(self._doubts(instance.address, Activity.CREATE), self._state.objects)
        detail = f"{warning.detail}\n\nThen continue the plan again. An import, though, calls for a new plan."
        summary = f"{instance.address} is in doubt, so it is not created again"
        return Refused(
            [Diagnostic(Severity.ERROR, summary, detail, instance.node.range, str(instance.address))]
        )

    async def revise_create(self, instance: Instance, client: ResourceClient) -> None:
        """Afterwards the instance's change is either the approved create, or a resume."""
        instance.change = instance.approved
        instance.value = None
        instance.unless_repeated = None
        with concerning(instance.address):
            if self.is_in_doubt(instance):
                await self._settle_doubts(instance, client)
            if (stored := self._unfinished(instance)) is None:
                return
            async with self._scheduler.slot(instance.change.provider.source) as slot:
                known = await client.upgrade(instance.address, stored)
                if (found := await client.refresh(instance.address, known, slot)) is None:
                    settled = self._tokens(instance.address, Activity.UPDATE)
                    settled += self._tokens(instance.address, Activity.DELETE)
                    self._recorder.record(Result(removed=[instance.address], settled=settled))
                elif resume := await self._as_resume(instance, client, stored, found, slot):
                    instance.change = resume
                else:
                    await self._deleter.delete_unfinished(instance, client, found, slot)

    async def _settle_doubts(self, instance: Instance, client: ResourceClient) -> None:
        from headway.engine.resources.lookups import settle_doubts

        address = instance.address
        client.configuration.check_known()
        async with self._scheduler.slot(instance.change.provider.source) as slot:
            result = await settle_doubts(address, client, self._state, slot)
        # What was found deposes the old object, and the plan's delete must know under which key.
        objects = {
            (instance.deposed or at) if at.deposed else at: each for at, each in result.objects.items()
        }
        self._recorder.record(replace(result, objects=objects))
        if doubts := self._doubts(address, Activity.CREATE):
            if len(doubts) > 1 or not await client.honours_token(address):
                raise self.refusal_for_doubt(instance)
            instance.unless_repeated = self.refusal_for_doubt(instance)

    def _unfinished(self, instance: Instance) -> StoredObject | None:
        """The object that this plan has made. Until the old one is deposed, the address holds that."""
        if instance.deposed and instance.deposed not in self._state.objects:
            return None
        return self._state.objects.get(instance.address)

    async def _as_resume(
        self,
        instance: Instance,
        client: ResourceClient,
        stored: StoredObject,
        found: RemoteObject,
        slot: Slot,
    ) -> Change | None:
        """The update that finishes an unfinished object, or `None` if it may be replaced instead."""
        address = instance.address
        block = instance.block.block
        config = await arguments_of(instance, client)
        again = await client.plan(
            address, None, config, slot, planned_private=instance.approved.planned_private
        )
        check_against_plan(instance, instance.approved, again)
        may_be_older = address in self._older_doubts or is_named_by(config, found)
        asked = resumes(stored, named=address in self._resume.addresses, all_asked=self._resume.everything)
        if asked or may_be_older or not block.destroy:
            ignoring = not disregards_ignore_changes(stored)
            if not (await client.plan(address, found, config, slot, ignoring=ignoring)).replace_paths:
                self._keep(instance, stored, found)
                return replace(
                    instance.approved,
                    action=Action.UPDATE,
                    before=found.value,
                    after=Unknown(instance.node.schema.block.type),
                    provisioners=provisioners_left(stored, block.provisioners),
                )
        if may_be_older:
            raise _refusal(instance, "It can only be replaced, but it may be older than the plan.")
        if not block.destroy:
            raise _refusal(instance, "It can only be replaced, but it has lifecycle.destroy = false.")
        if prevents_destroy(block, instance.scope):
            why = "It is unfinished, and has lifecycle.prevent_destroy."
            raise _refusal(instance, why, f"To keep and finish it, add -resume={address}.")
        return None

    def _keep(self, instance: Instance, stored: StoredObject, found: RemoteObject) -> None:
        address = instance.address
        settled = self._tokens(address, Activity.UPDATE) + self._tokens(address, Activity.DELETE)
        self._recorder.record(
            Result({address: with_content(stored, instance.node.schema, found)}, settled=settled)
        )
        if is_unverified(stored):
            self._scheduler.diagnostics.add(limits_of_resuming(address, stored, instance.node.range))


def _still_to_reach(approved: Value, found: Value, planned: Value) -> Value:
    """The approved object, but for the attributes that need no change, such as a modification time."""
    assert isinstance(approved, Object) and isinstance(found, Object) and isinstance(planned, Object)
    settled = {
        name: part
        for name, part in planned.entries.items()
        if is_known(approved.entries[name]) and same(plain(part), plain(found.entries[name]))
    }
    return Object({**approved.entries, **settled})


def _refusal(instance: Instance, why: str, way_out: str = "Make a new plan.") -> Refused:
    summary = f"Cannot go on with {instance.address}"
    detail = f"{why}\n\n{way_out}"
    return Refused([Diagnostic(Severity.ERROR, summary, detail, instance.node.range, str(instance.address))])
