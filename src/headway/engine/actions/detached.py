"""Planning the pending actions that have no object: those after a destroy, and those of `-invoke`."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from headway.addresses import Address, BlockAddress
from headway.config.model import TriggerEvent
from headway.diagnostics import Diagnostic, warning
from headway.engine.actions.preparing import Invocations
from headway.engine.actions.triggers import (
    Listed,
    check_for_destroy,
    holds,
    listed_for,
    names_caller,
    scope_of,
)
from headway.engine.evaluation.blocks import concerning
from headway.engine.evaluation.expansion import Expansion
from headway.engine.evaluation.scope import Frame, InstanceScope
from headway.engine.graph.model import Graph
from headway.engine.graph.nodes import BlockNode, TriggersNode
from headway.engine.planning.draft import Draft
from headway.plans.model import Change
from headway.state.actions import done_key
from headway.state.model import DetachedAction
from headway.values import NULL, UNKNOWN, Object, Value, is_known


class DetachedPlanner:
    def __init__(
        self, graph: Graph, draft: Draft, invocations: Invocations, is_selected: Callable[[Address], bool]
    ) -> None:
        self._graph = graph
        self._draft = draft
        self._invocations = invocations
        self._is_selected = is_selected
        self._by_block: dict[BlockAddress, dict[str, DetachedAction]] = defaultdict(dict)
        """The entries by the block whose visit plans them: the caller's, or else the action's own."""
        for key, entry in draft.state.detached_actions.items():
            self._by_block[(entry.caller or entry.action).block][key] = entry
        self._seen: set[str] = set()
        """The entries that were compared with the configuration."""
        self._planned: set[str] = set()
        self._dropped: list[DetachedAction] = []

    def has_any_for(self, node: TriggersNode) -> bool:
        """Whether a destroy of the block's objects has left actions that this plan is to look at."""
        return any(self._after_destroy(node))

    def _after_destroy(self, node: TriggersNode) -> Iterator[tuple[str, DetachedAction, Address]]:
        for key, entry in self._by_block[node.subject.address].items():
            if entry.place and entry.caller:
                address = done_key(entry.caller)
                if address in self._draft.changes or self._is_selected(address):
                    yield key, entry, address

    async def plan_after_destroy(self, node: TriggersNode, frame: Frame) -> None:
        for key, entry, address in self._after_destroy(node):
            if address.module == frame.address and not self._object_is_left(entry):
                self._seen.add(key)
                with concerning(address):
                    listed = _still_listed(entry, node.subject, address)
                    scope = InstanceScope(frame, address.key, UNKNOWN, entry.old_object)
                    if listed and holds(listed.block, scope) is not False:
                        await self._plan_after_destroy(key, entry, listed, frame)

    async def _plan_after_destroy(
        self, key: str, entry: DetachedAction, listed: Listed, frame: Frame
    ) -> None:
        """Take its arguments as they are written now. One that names something gone keeps its old value."""
        action = entry.action
        node = self._graph.blocks[action.block]
        each_value = (Expansion(node.block.repetition, frame).instances or {}).get(action.key, UNKNOWN)
        scope = InstanceScope(frame, action.key, each_value, entry.old_object)
        now, _ = self._invocations.prepare(action, scope, listed.trigger)
        config = _completed(now.config, entry.config)
        client, invocation = self._invocations.prepare(action, scope, listed.trigger, config)
        check_for_destroy(node, client.config, invocation)
        await self._invocations.add(client, replace(invocation, is_left_over=True, detached=key))
        self._planned.add(key)

    async def plan_invoked(self, node: BlockNode, frame: Frame) -> None:
        """Plan what `-invoke` has left of an action that it ran for no object."""
        for key, entry in self._by_block[node.address].items():
            if entry.action.module == frame.address and self._is_selected(entry.action):
                await self._plan_invoked(key, entry, frame, NULL)

    async def plan_invoked_for(self, change: Change, frame: Frame) -> None:
        """Plan what `-invoke` has left for this object, unless a new one takes its place."""
        for key, entry in self._by_block[change.address.block].items():
            if entry.caller == change.address and not entry.place:
                self._seen.add(key)
                if not change.action.creates:
                    await self._plan_invoked(key, entry, frame, change.after)

    async def _plan_invoked(self, key: str, entry: DetachedAction, frame: Frame, caller: Value) -> None:
        self._seen.add(key)
        action = entry.action
        node = self._graph.blocks.get(action.block)
        if node is None or action.key not in Expansion(node.block.repetition, frame).known():
            return
        triggers = self._graph.blocks[entry.caller.block].triggers if entry.caller else None
        if (triggers and node in triggers.needs) or not (entry.caller or names_caller(node)):
            client, new = self._invocations.prepare(action, scope_of(node, frame, action.key, caller), None)
            left_over = replace(
                new, is_left_over=True, detached=key, caller=entry.caller, caller_value=caller
            )
            await self._invocations.add(client, left_over)
            self._planned.add(key)

    def _object_is_left(self, entry: DetachedAction) -> bool:
        return entry.awaits_delete and entry.caller in self._draft.state.objects

    def note_deleted(self) -> None:
        """An object that the refresh did not find is gone, whatever comes to its address later."""
        state = self._draft.state
        state.detached_actions = {
            key: replace(entry, awaits_delete=self._object_is_left(entry))
            for key, entry in state.detached_actions.items()
        }

    def drop_outdated(self, *, whole: bool) -> None:
        """Drop what this plan does not lead to. Unless it is `whole`, that is only what it has looked at."""
        kept = {}
        for key, entry in self._draft.state.detached_actions.items():
            if self._object_is_left(entry):
                # The delete took no effect. Another try has actions of its own.
                if entry.caller not in self._draft.changes:
                    kept[key] = entry
            elif key in self._planned or not (whole or key in self._seen):
                kept[key] = entry
            else:
                self._dropped.append(entry)
        self._draft.state.detached_actions = kept

    def warnings(self) -> Iterator[Diagnostic]:
        for entry in self._dropped:
            occasion = f"after the destroy of {entry.caller}" if entry.place else "under -invoke"
            detail = (
                f"{entry.action} was to run {occasion}, and has not succeeded. This plan has no place for "
                "it, so after this apply it never will."
            )
            yield warning("A pending action is dropped", detail)


def _still_listed(entry: DetachedAction, subject: BlockNode, address: Address) -> Listed | None:
    """Where a trigger lists the action now. Its key stays, since what gave that may be gone."""
    listed = [
        each
        for each in listed_for(TriggerEvent.AFTER_DESTROY, subject, address)
        if each.reference.action == entry.action.resource
    ]
    in_place = (each for each in listed if (each.trigger.block, each.trigger.position) == entry.place)
    return next(in_place, listed[0] if listed else None)


def _completed(config: Value, old: Value) -> Value:
    if not (isinstance(config, Object) and isinstance(old, Object)):
        return config
    now = config.entries
    return Object(
        {name: part if is_known(part) else old.entries.get(name, part) for name, part in now.items()}
    )
