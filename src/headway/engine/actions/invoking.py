"""The operation that runs one action, and what it leaves in the journal."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec.structs import replace

from headway.addresses import Address
from headway.config.model import OnFailure, TriggerEvent
from headway.diagnostics import HeadwayError, Severity, error, indented
from headway.engine.actions.client import ActionClient
from headway.engine.actions.triggers import (
    as_pending,
    done_digest,
    holds_now,
    names_caller,
    scope_of,
)
from headway.engine.applying.instances import Instance
from headway.engine.applying.recorder import Recorder
from headway.engine.applying.writing import departures
from headway.engine.evaluation.blocks import concerning, configuration
from headway.engine.evaluation.evaluator import Evaluator
from headway.engine.evaluation.scope import InstanceScope
from headway.engine.graph.declarations import Declarations
from headway.engine.graph.nodes import BlockNode
from headway.engine.resources.client import Clients, ResourceClient
from headway.engine.running.jobs import Scheduler, Skipped
from headway.events import ActionProgress, Activity, Invoked, Listener, Status
from headway.plans.model import Invocation, Plan
from headway.plans.operations import Operation
from headway.schema.secrets import marked, without_write_only
from headway.state.actions import done_key
from headway.state.journal import Result
from headway.values import NULL, Null, Object, Value, is_known


class Invoker:
    def __init__(
        self,
        plan: Plan,
        declarations: Declarations,
        evaluator: Evaluator,
        instances: Mapping[Address, Instance],
        clients: Clients,
        scheduler: Scheduler,
        recorder: Recorder,
        listener: Listener,
    ) -> None:
        self._invocations = plan.invocations_by_subject()
        self._blocks = declarations.blocks
        self._frames = evaluator.frame_at
        self._instances = instances
        self._clients = clients
        self._scheduler = scheduler
        self._recorder = recorder
        self._listener = listener

    async def run(self, operation: Operation, position: int) -> None:
        """Invoke the action of the operation that is at `position` in the plan's list."""
        assert operation.address
        invocation = self._invocations[operation.address][operation.position]
        if invocation.is_conditional and not self._condition_holds(invocation):
            self._recorder.record(self._ended(invocation, None, position))
            return
        action = invocation.action
        client = self._clients.named(self._blocks[action.block], action, invocation.provider)
        try:
            await self._with_retries(invocation, client, position)
        except HeadwayError as failure:
            on_failure = invocation.trigger.on_failure if invocation.trigger else None
            if on_failure is not OnFailure.CONTINUE or self._scheduler.is_ending:
                if _taints(invocation) and not self._scheduler.is_ending:
                    stored = self._recorder.state.objects[invocation.subject]
                    self._recorder.record(Result({invocation.subject: replace(stored, tainted=True)}))
                raise
            self._scheduler.diagnostics.add(
                *(replace(each, severity=Severity.WARNING) for each in failure.diagnostics)
            )
            self._recorder.record(self._ended(invocation, None, position))

    def _condition_holds(self, invocation: Invocation) -> bool:
        assert invocation.trigger
        instance = self._instances[invocation.subject]
        block = instance.block.block.action_triggers[invocation.trigger.block]
        with concerning(invocation.subject):
            scope = replace(instance.scope, self_value=_caller(instance))
            return holds_now(
                block, scope, "Its action is due, and it names something that does not exist yet."
            )

    async def _with_retries(self, invocation: Invocation, client: ResourceClient, position: int) -> None:
        while True:
            try:
                with concerning(invocation.subject):
                    return await self._try(invocation, client, position)
            except HeadwayError as failure:
                await client.back_off(invocation.subject, failure)

    def _client(self, invocation: Invocation, client: ResourceClient) -> ActionClient:
        action = invocation.action
        frame = self._frames[action.module]
        warnings = self._scheduler.diagnostics
        if invocation.trigger and invocation.trigger.event.is_destroy:
            return ActionClient(client, action, InstanceScope(frame, action.key), warnings, invocation.config)
        node = self._blocks[action.block]
        calling = self._instances.get(invocation.caller or invocation.subject) if names_caller(node) else None
        caller = _caller(calling) if calling else invocation.caller_value
        return ActionClient(client, action, scope_of(node, frame, action.key, caller), warnings)

    async def _try(self, invocation: Invocation, client: ResourceClient, position: int) -> None:
        action = invocation.action
        subject = invocation.subject
        node = self._blocks[action.block]
        invoked = Invoked(action, invocation.trigger)
        async with self._scheduler.slot() as slot:
            action_client = self._client(invocation, client)
            _check_against_plan(node, invocation, action_client)
            client.configuration.check_known()
            # Once this is durable, so is the change that the action follows.
            await self._recorder.record_durably(Result(begun=[position]))
            await self._scheduler.check_going()
            work = client.work(subject, Activity.INVOKE, slot, NULL)
            work.invoked = invoked

            def tell(message: str) -> None:
                self._listener(ActionProgress(subject, invoked, message))
                if lines := message.strip().splitlines():
                    work.report(Status(message=lines[-1]))

            with work:
                try:
                    await action_client.invoke(subject, tell)
                except HeadwayError as failure:
                    texts = (f"{each.summary}: {each.detail}" for each in failure.diagnostics)
                    work.invoked = replace(invoked, error="\n\n".join(texts))
                    raise
                # Nobody hears of the success before it is durable. The recorder reports its own failure.
                with suppress(Skipped):
                    ended = self._ended(invocation, action_client.planned_config, position)
                    await self._recorder.record_durably(ended)

    def _ended(self, invocation: Invocation, config: Value | None, position: int) -> Result:
        """The record of one that is not to run again. `config` is `None` unless it has succeeded."""
        if invocation.detached:
            return Result(done=[position], detached_actions={invocation.detached: None})
        state = self._recorder.state
        trigger = invocation.trigger
        if trigger and trigger.event.is_before and config is not None:
            instance = self._instances[trigger.address]
            digest = done_digest(trigger.event, invocation.action, config, instance.block, instance.scope)
            key = done_key(trigger.address)
            return Result(done=[position], done_actions={key: (*state.done_actions.get(key, ()), digest)})
        if trigger is None or trigger.event.is_before:
            return Result(done=[position])
        stored = state.objects[trigger.address]
        own = as_pending(trigger, invocation.action)
        others = tuple(each for each in stored.pending_actions if each != own)
        # In a continued plan, the taint is that of this action's earlier failure.
        tainted = stored.tainted and not _taints(invocation)
        return Result(
            {trigger.address: replace(stored, pending_actions=others, tainted=tainted)}, done=[position]
        )


def _taints(invocation: Invocation) -> bool:
    trigger = invocation.trigger
    return trigger is not None and (trigger.event, trigger.on_failure) == (
        TriggerEvent.AFTER_CREATE,
        OnFailure.TAINT,
    )


def _caller(instance: Instance) -> Value:
    """The object as it is written, or else as it is planned, with the arguments that are known by now."""
    planned = instance.approved.after
    if instance.value is not None or is_known(planned):
        return planned if instance.value is None else instance.value
    schema = instance.node.schema.block
    config = without_write_only(schema, configuration(instance.block, instance.scope))
    assert isinstance(planned, Object) and isinstance(config, Object)
    now_known = {
        name: part
        for name, part in config.entries.items()
        if not is_known(planned.entries[name]) and not isinstance(part, Null)
    }
    return marked(schema, Object({**planned.entries, **now_known}), ())


def _check_against_plan(node: BlockNode, invocation: Invocation, client: ActionClient) -> None:
    if not is_known(client.config):
        detail = f"An argument of {invocation.action} depends on something that does not exist yet."
        raise error("Configuration is still not known", detail, node.range)
    if faults := departures(node, client.scope, invocation.config, client.planned_config):
        listed = indented(faults)
        detail = f"{invocation.action} now has other arguments than planned:\n{listed}\n\nMake a new plan."
        raise error("Configuration is inconsistent with the plan", detail, node.range)
