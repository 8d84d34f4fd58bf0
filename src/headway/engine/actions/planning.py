"""Planning actions: those that the changes trigger, those that are pending, and the one of `-invoke`."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from headway.addresses import Address
from headway.config.model import TriggerEvent
from headway.diagnostics import Diagnostic, HeadwayError, Severity, error, warning
from headway.engine.actions.client import ActionClient
from headway.engine.actions.pending import Fired, dropped_warnings, for_a_later_round, match
from headway.engine.actions.preparing import Invocations
from headway.engine.actions.requests import callers_of
from headway.engine.actions.triggers import (
    Listed,
    action_named,
    as_pending,
    check_for_destroy,
    destroy_actions,
    done_digest,
    events_of,
    holds,
    holds_now,
    listed_for,
    scope_of,
)
from headway.engine.evaluation.blocks import concerning
from headway.engine.evaluation.expansion import Expansion
from headway.engine.evaluation.scope import Frame, InstanceScope
from headway.engine.graph.model import Graph
from headway.engine.graph.nodes import BlockNode, TriggersNode
from headway.engine.planning.deferring import Deferrals
from headway.engine.planning.draft import Draft
from headway.engine.planning.requests import Request
from headway.engine.planning.selection import Selection, covers
from headway.engine.resources.client import Clients
from headway.engine.running.jobs import Scheduler
from headway.plans.model import Action, Change, Invocation, Trigger
from headway.state.actions import done_key
from headway.state.model import DetachedAction, PendingAction
from headway.values import UNKNOWN, Value, is_known

if TYPE_CHECKING:
    from headway.engine.actions.detached import DetachedPlanner

_AFTER_A_WRITE = (TriggerEvent.AFTER_CREATE, TriggerEvent.AFTER_UPDATE)
_AROUND_A_DELETE = (TriggerEvent.BEFORE_DESTROY, TriggerEvent.AFTER_DESTROY)
_KNOWN_FOR_A_DESTROY = "Around a destroy it cannot wait for apply, since what it names may be gone by then."


class ActionPlanner:
    def __init__(
        self,
        graph: Graph,
        draft: Draft,
        request: Request,
        selection: Selection,
        clients: Clients,
        scheduler: Scheduler,
        deferrals: Deferrals,
    ) -> None:
        self._graph = graph
        self._draft = draft
        self._request = request
        self._scheduler = scheduler
        self._deferrals = deferrals
        self._invocations = Invocations(graph, clients, scheduler)
        self._planned: set[Address] = set()
        """The instances whose triggers have been looked at."""
        self._dropped: dict[Address, Sequence[PendingAction]] = {}
        self._detached: DetachedPlanner | None = None
        if draft.state.detached_actions:
            from headway.engine.actions import detached

            self._detached = detached.DetachedPlanner(graph, draft, self._invocations, selection.covers)

    async def plan_invoke(self, node: BlockNode, expansions: Sequence[Expansion]) -> None:
        """Plan each instance of an action that `-invoke` names, or that an earlier one has left."""
        if self._detached and self._request.mode.decides and not self._deferrals.has_node(node):
            for frame in (each.frame for each in expansions if not each.frame.is_placeholder):
                await self._detached.plan_invoked(node, frame)
        named = self._request.invoke
        if named is None or named.block != node.address:
            return
        for expansion in expansions:
            for key in expansion.known():
                if covers(
                    named, action := Address(expansion.frame.address, node.block.address, key), loosely=True
                ):
                    await self._plan_invoked(node, action, expansion.frame)
        if not self._invocations.by_subject:
            detail = f"There is no {named}, or it names caller, and no object that is asked for triggers it."
            raise error("Nothing matches -invoke", detail, node.range)

    async def _plan_invoked(self, node: BlockNode, action: Address, frame: Frame) -> None:
        targets = self._request.callers
        for caller, value in callers_of(node, frame.address, targets, self._graph, self._draft.state):
            client, invocation = self._prepare(action, frame, None, value)
            if not is_known(client.config):
                detail = f"{action} refers to objects that do not exist yet. Apply them first."
                raise error("Partially applied configuration", detail, node.range)
            key = self._record_invoked(DetachedAction(action, caller))
            invocation = replace(invocation, caller=caller, caller_value=value, detached=key)
            await self._invocations.add(client, invocation)

    def _record_invoked(self, entry: DetachedAction) -> str:
        """The apply's first snapshot stores it as pending, in the place of an earlier try."""
        state = self._draft.state
        key = next((key for key, each in state.detached_actions.items() if each == entry), _new_key())
        state.detached_actions = {**state.detached_actions, key: entry}
        return key

    def has_left_overs(self, node: TriggersNode) -> bool:
        """Whether an earlier destroy of the block's objects has left actions for this plan."""
        return self._detached is not None and self._detached.has_any_for(node)

    async def plan_triggers(self, node: TriggersNode, frames: Sequence[Frame]) -> None:
        """Plan what the changes of one block trigger, in the order in which each instance runs it."""
        if self._detached and self.has_left_overs(node):
            self._deferrals.preceded.add(node)
            for frame in () if self._deferrals.causes_before(node) else frames:
                if not frame.is_placeholder:
                    await self._detached.plan_after_destroy(node, frame)
        await self._plan_deletes(node, frames, create_first=False)
        if self._request.mode.decides:
            await self._plan_writes(node, frames)
        await self._plan_deletes(node, frames, create_first=True)

    async def _plan_writes(self, node: TriggersNode, frames: Sequence[Frame]) -> None:
        block = node.subject.block
        pieces = []
        for frame in frames:
            for key, each_value in (Expansion(block.repetition, frame).instances or {}).items():
                change = self._draft.changes.get(Address(frame.address, block.address, key))
                if change and not frame.is_placeholder:
                    scope = InstanceScope(frame, key, each_value, change.after)
                    pieces.append(partial(self._plan_write, node, change, scope))
        await self._scheduler.run_each(node, pieces)

    async def _plan_write(self, node: TriggersNode, change: Change, scope: InstanceScope) -> None:
        """Plan the actions around a write. An object that does not change may still have pending ones."""
        address = change.address
        subject = node.subject
        objects = self._draft.state.objects
        stored = objects.get(address)
        events = events_of(change, stored)
        earlier = () if TriggerEvent.AFTER_CREATE in events or stored is None else stored.pending_actions
        listed = _listed(events, subject, address)
        self._planned.add(address)
        if any(each.trigger.event.is_before for each in listed):
            self._deferrals.preceded.add(node)
        if self._deferrals.causes_before(node):
            self._set_pending(change, [*earlier, *for_a_later_round(listed, earlier)])
            return
        with concerning(address):
            fired = _fired(listed, scope)
            pending_events = [event for event in _AFTER_A_WRITE if any(e.event == event for e in earlier)]
            left_over, self._dropped[address] = match(
                earlier, _fired(_listed(pending_events, subject, address), scope)
            )
            before = [pair for pair in fired if pair[0].event.is_before]
            after = list(dict.fromkeys([*left_over, *(pair for pair in fired if pair not in before)]))
            for client, invocation in self._not_yet_done(before, self._done(address), subject, scope):
                await self._add(client, invocation, subject, scope)
            for trigger, action in after:
                client, invocation = self._prepare(action, scope.frame, trigger, change.after)
                invocation = replace(invocation, is_left_over=(trigger, action) not in fired)
                await self._add(client, invocation, subject, scope)
            if self._detached:
                await self._detached.plan_invoked_for(change, scope.frame)
        if stored and earlier:
            objects[address] = replace(stored, pending_actions=tuple(as_pending(*pair) for pair in left_over))
        self._set_pending(change, [as_pending(*pair) for pair in after])

    def _set_pending(self, change: Change, pending: Sequence[PendingAction]) -> None:
        if change.action is not Action.NO_OP:
            self._draft.changes[change.address] = replace(change, pending_actions=tuple(pending))

    async def _plan_deletes(self, node: TriggersNode, frames: Sequence[Frame], *, create_first: bool) -> None:
        if not destroy_actions(node):
            return
        modules = {frame.address: frame for frame in frames if not frame.is_placeholder}
        pieces = [
            partial(self._plan_delete, node, change, modules.get(address.module))
            for address, change in self._draft.changes.items()
            if change.action.deletes
            and change.create_first == create_first
            and address.block == node.subject.address
        ]
        await self._scheduler.run_each(node, pieces)

    async def _plan_delete(self, node: TriggersNode, change: Change, frame: Frame | None) -> None:
        """Plan the actions around a delete in full, since what they name may be gone during the apply."""
        address = change.address
        self._deferrals.preceded.add(node)
        if self._deferrals.causes_before(node):
            return
        if frame is None:
            detail = f"The actions around the destroy of {address} are gone along with its module instance."
            self._scheduler.diagnostics.add(warning("Actions will not be invoked", detail, node.range))
            return
        scope = InstanceScope(frame, address.key, UNKNOWN, change.before)
        detached = {}
        for client, invocation in self._around_delete(node.subject, change, scope):
            trigger = invocation.trigger
            if trigger and not trigger.event.is_before:
                invocation = replace(invocation, detached=_new_key())
                place = (trigger.block, trigger.position)
                detached[invocation.detached] = DetachedAction(
                    invocation.action, address, place, old_object=change.before, config=invocation.config
                )
            with concerning(address):
                await self._invocations.add(client, invocation)
        self._draft.changes[address] = replace(self._draft.changes[address], detached_actions=detached)

    def _around_delete(
        self, subject: BlockNode, change: Change, scope: InstanceScope
    ) -> Iterator[tuple[ActionClient, Invocation]]:
        """An instance that has left the configuration may lack what an action needs, and can still go."""
        address = change.address
        has_left = not (
            self._request.mode.destroys or scope.frame.has_instance(address.resource, address.key)
        )
        done = self._done(address)
        for each in _listed(_AROUND_A_DELETE, subject, address):
            try:
                with concerning(address):
                    fired = (
                        _fired([each], scope) if holds_now(each.block, scope, _KNOWN_FOR_A_DESTROY) else []
                    )
                    for client, invocation in self._not_yet_done(fired, done, subject, scope):
                        check_for_destroy(self._node(invocation.action), client.config, invocation)
                        yield client, invocation
            except HeadwayError as failure:
                if not has_left:
                    raise
                detail = (
                    f"{address} has left the configuration, and {each.reference.action} cannot be planned "
                    "without it. The object will be destroyed all the same."
                )
                self._scheduler.diagnostics.add(
                    warning("An action will not be invoked", detail, each.reference.range),
                    *(replace(cause, severity=Severity.WARNING) for cause in failure.diagnostics),
                )

    def _done(self, address: Address) -> list[str]:
        return list(self._draft.state.done_actions.get(done_key(address), ()))

    def _not_yet_done(
        self, fired: Sequence[Fired], done: list[str], subject: BlockNode, scope: InstanceScope
    ) -> Iterator[tuple[ActionClient, Invocation]]:
        """Prepare the actions, except those that have run before an earlier try. They leave `done`."""
        for trigger, action in fired:
            client, invocation = self._prepare(action, scope.frame, trigger, scope.self_value)
            digest = done_digest(trigger.event, action, invocation.config, subject, scope) if done else ""
            if digest in done:
                done.remove(digest)
            else:
                yield client, invocation

    def _node(self, address: Address) -> BlockNode:
        return self._graph.blocks[address.block]

    def _prepare(
        self, action: Address, frame: Frame, trigger: Trigger | None, caller: Value
    ) -> tuple[ActionClient, Invocation]:
        with concerning(action):
            scope = scope_of(self._node(action), frame, action.key, caller)
        return self._invocations.prepare(action, scope, trigger)

    async def _add(
        self, client: ActionClient, invocation: Invocation, subject: BlockNode, scope: InstanceScope
    ) -> None:
        assert invocation.trigger
        is_conditional = holds(subject.block.action_triggers[invocation.trigger.block], scope) is None
        await self._invocations.add(client, replace(invocation, is_conditional=is_conditional))

    def invocations(self, changes: Iterable[Change]) -> list[Invocation]:
        """The invocations for the final changes. What has to wait for a later round stays pending."""
        deleted = {each.address for each in changes if each.action.deletes and not each.delete_deferred}
        return [
            each
            for subject in sorted(self._invocations.by_subject, key=Address.order)
            if not self._deferrals.has_node(self._node(subject).triggers or self._node(subject))
            for each in self._invocations.by_subject[subject]
            if subject in deleted or each.is_left_over or not (each.trigger and each.trigger.event.is_destroy)
        ]

    def drop_outdated(
        self, changes: Sequence[Change], is_planned: Callable[[Address], bool], *, whole: bool
    ) -> None:
        """Take out of the state what it says of actions that the configuration no longer leads to."""
        state = self._draft.state
        for change in changes:
            stored = state.objects.get(address := change.address)
            stays = change.action in (Action.NO_OP, Action.UPDATE)
            if stored and stored.pending_actions and stays and address not in self._planned:
                self._dropped[address] = stored.pending_actions
                state.objects[address] = replace(stored, pending_actions=())
        if state.done_actions:
            changing = {done_key(each.address) for each in changes if each.action is not Action.NO_OP}
            state.done_actions = {
                address: digests
                for address, digests in state.done_actions.items()
                if address in changing or not is_planned(address)
            }
        if self._detached:
            self._detached.drop_outdated(whole=whole)

    def note_deleted(self) -> None:
        """Record which of the deletes that were cut off have taken effect."""
        if self._detached:
            self._detached.note_deleted()

    def warnings(self) -> Iterator[Diagnostic]:
        for address in sorted(self._dropped, key=Address.order):
            yield from dropped_warnings(address, self._dropped[address])
        yield from self._detached.warnings() if self._detached else ()


def _new_key() -> str:
    return os.urandom(8).hex()


def _listed(events: Iterable[TriggerEvent], subject: BlockNode, address: Address) -> list[Listed]:
    return [each for event in events for each in listed_for(event, subject, address)]


def _fired(listed: Iterable[Listed], scope: InstanceScope) -> list[Fired]:
    """Those whose condition holds, or may turn out to."""
    return [
        (each.trigger, action_named(each.reference, scope))
        for each in listed
        if holds(each.block, scope) is not False
    ]
