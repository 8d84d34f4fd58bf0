"""The operations that take an object out of the state: deleting and forgetting."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from headway.addresses import Address
from headway.diagnostics import HeadwayError
from headway.engine.applying.instances import Instance
from headway.engine.applying.intents import Intents
from headway.engine.applying.recorder import Recorder
from headway.engine.evaluation.blocks import concerning
from headway.engine.resources.client import ResourceClient
from headway.engine.resources.objects import with_content
from headway.engine.running.jobs import Scheduler
from headway.engine.running.slots import Slot
from headway.events import Activity
from headway.providers.interface import RemoteObject
from headway.state.actions import done_key
from headway.state.journal import Result
from headway.state.model import DetachedAction


class Deleter:
    def __init__(self, scheduler: Scheduler, recorder: Recorder, intents: Intents) -> None:
        self._scheduler = scheduler
        self._recorder = recorder
        self._intents = intents

    def forget(self, instance: Instance) -> None:
        self._recorder.record(Result(removed=[instance.address], done=instance.deleting))

    async def delete(self, instance: Instance, client: ResourceClient) -> None:
        """The delete that the plan holds."""
        change = instance.approved
        address = instance.deposed or instance.address
        begun = bool(instance.provisioners(on_destroy=True))
        async with self._scheduler.slot(instance.change.provider.source, urgent=begun) as slot:
            with concerning(address):
                client.configuration.check_known()
                await client.connect()
                old = RemoteObject(
                    change.before, change.private, self._recorder.state.objects[address].identity
                )
                await self._call_provider(
                    client, address, old, slot, instance.deleting, change.detached_actions
                )

    async def delete_unfinished(
        self, instance: Instance, client: ResourceClient, found: RemoteObject, slot: Slot
    ) -> None:
        """Delete what an earlier try of a create has left, to make way for the next."""
        private = await client.plan_delete(instance.address, found, slot)
        await self._call_provider(client, instance.address, replace(found, private=private), slot, (), {})

    async def _call_provider(
        self,
        client: ResourceClient,
        address: Address,
        old: RemoteObject,
        slot: Slot,
        operations: Sequence[int],
        actions: Mapping[str, DetachedAction],
    ) -> None:
        """`actions` are to run after the delete."""
        recorder = self._recorder
        stored = recorder.state.objects[address]
        intent = await self._intents.declare(address, Activity.DELETE, client, old.value, operations)
        if actions:
            # A delete that fails or is cut off may take effect, and no later plan would trigger its actions.
            awaiting = {
                key: replace(each, caller=address, awaits_delete=True) for key, each in actions.items()
            }
            await recorder.record_durably(Result(detached_actions=awaiting))
        with client.work(address, Activity.DELETE, slot, old.value) as work:
            work.token = intent.token
            outcome = await client.delete(address, old, work)
            if not outcome.errors:
                result = Result(removed=[address], done=operations, detached_actions=actions)
                if operations and done_key(address) in recorder.state.done_actions:
                    result = replace(result, done_actions={done_key(address): ()})
                recorder.record(intent.with_effect(result))
                return
            # All that had to come before the delete is done. Terraform and OpenTofu drop the flag too.
            stored = replace(stored, create_before_destroy=False)
            left = Result(
                {address: with_content(stored, client.node.schema, outcome.object)} if outcome.object else {}
            )
            # A provider that is told to stop only gives up waiting, and the object may go all the same.
            recorder.record(left if self._scheduler.stopping.is_set() else intent.failed(left))
            raise HeadwayError(outcome.errors)
