"""`-defer`: the blocks that cannot be planned yet, and all that depends on them.

A *cause* is a node that is itself not known yet: a block or a module call whose instances are unknown, a
provider block whose arguments are, or a block with an instance that its provider has put off. Every node
that depends on a cause waits too. No provider is asked about a block that waits, so what the plan shows of
it comes from the configuration alone.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from headway.addresses import Address, BlockAddress, Key, Mode, format_module
from headway.config.model import Repetition
from headway.diagnostics import HeadwayError
from headway.engine.evaluation.blocks import concerning, configuration
from headway.engine.evaluation.expansion import Expansion
from headway.engine.evaluation.repetition import is_keyed
from headway.engine.evaluation.scope import Frame, InstanceScope
from headway.engine.graph.digraphs import in_order
from headway.engine.graph.nodes import (
    BlockNode,
    CallNode,
    Node,
    OutputNode,
    ProviderNode,
    ResourceNode,
    TriggersNode,
)
from headway.engine.planning.decisions import is_forgotten
from headway.engine.planning.draft import Draft
from headway.engine.planning.selection import Selection
from headway.engine.planning.triggers import is_triggered
from headway.engine.resources.objects import stored_value
from headway.engine.resources.proposals import PlanRequest
from headway.plans.model import Action, Change, Deferral, DeferralReason
from headway.providers.interface import RemoteObject
from headway.schema.propose import unread_data
from headway.schema.secrets import marked, without_write_only
from headway.values import EPHEMERAL, SENSITIVE, UNKNOWN, Null, Value, is_known, mark, paths_with, plain, same


class Deferrals:
    def __init__(self, draft: Draft, selection: Selection) -> None:
        self._draft = draft
        self._selection = selection
        self.causes: dict[Node, DeferralReason] = {}
        self.blocks: dict[BlockAddress, ResourceNode] = {}
        """Those that wait as a whole."""
        self.instances: set[Address] = set()
        """Those that their provider has put off. The rest of their block is planned."""
        self.entries: list[Deferral] = []
        self.triggered: list[Address] = []
        """The objects that wait, and that `replace_triggered_by` would have replaced in this round."""
        self.preceded: set[TriggersNode] = set()
        """Triggers with an action before a write or around a delete. If they wait, so must their block."""
        self._upstream: dict[Node, frozenset[Node]] = {}

    def causes_before(self, node: Node) -> frozenset[Node]:
        """The causes that a node depends on. Ask only once all that it needs has been visited."""
        if not self.causes:
            return frozenset()
        for each in in_order([node], lambda each: () if each in self._upstream else each.needs):
            if each not in self._upstream:
                inherited = (self._upstream[need] for need in each.needs)
                self._upstream[each] = frozenset(self.causes.keys() & each.needs).union(*inherited)
        return self._upstream[node]

    def add_causes(self, nodes: Iterable[Node], reason: DeferralReason) -> None:
        """Add causes after the walk, when what depends on them has been visited already."""
        self.causes |= dict.fromkeys(nodes, reason)
        self._upstream.clear()

    def has_node(self, node: Node) -> bool:
        return node in self.causes or bool(self.causes_before(node))

    def has_object(self, address: Address) -> bool:
        return (
            address.block in self.blocks
            or Address(address.module, address.resource, address.key) in self.instances
        )

    def defer_output(self, node: OutputNode) -> None:
        self.entries.append(
            Deferral(str(node), str(node), DeferralReason.DEFERRED_PREREQ, self.waits_for(node))
        )

    def waits_for(self, node: Node) -> tuple[str, ...]:
        return tuple(sorted(map(str, self.causes_before(node))))

    def defer_instances_of(self, node: CallNode | BlockNode, expansion: Expansion) -> None:
        """The instances of a module, or of an action, are not known."""
        self.causes[node] = DeferralReason.INSTANCE_COUNT_UNKNOWN
        name = f"{_prefix(expansion.frame)}{node.name}{_any_key(expansion.repetition)}"
        self.entries.append(Deferral(name, str(node), self.causes[node], self.waits_for(node)))

    def defer_provider(self, node: ProviderNode) -> None:
        self.causes[node] = DeferralReason.PROVIDER_CONFIG_UNKNOWN

    def must_wait(self, node: ResourceNode, expansions: Sequence[Expansion]) -> bool:
        return bool(self.causes_before(node)) or any(each.instances is None for each in expansions)

    def defer_block(
        self, node: ResourceNode, expansions: Sequence[Expansion], stored: Sequence[Address]
    ) -> None:
        """List what is known of each instance, and give the frames that much of their values."""
        self.blocks[node.address] = node
        reason = self.causes.get(node.provider, DeferralReason.DEFERRED_PREREQ)
        wanted: set[Address] = set()
        for expansion in expansions:
            assert isinstance(node, BlockNode)
            wanted.update(self._defer_expansion(node, expansion, reason))
        frames = {each.frame.address: each.frame for each in expansions if not each.frame.is_placeholder}
        root = next(iter(expansions)).frame.root if expansions else None
        for address in stored:
            if not (node.is_managed and self._selection.includes(node, address)):
                continue
            if address.deposed or (address not in wanted and not (root and root.is_undecided(address))):
                self._add(node, str(address), reason, self._deleting(node, address))
            elif frame := frames.get(address.module):
                self._note_trigger(node, address, frame)

    def _defer_expansion(
        self, node: BlockNode, expansion: Expansion, reason: DeferralReason
    ) -> Iterator[Address]:
        frame = expansion.frame
        resource = node.block.address
        if expansion.instances is None:
            self.causes[node] = DeferralReason.INSTANCE_COUNT_UNKNOWN
        if expansion.instances is None or frame.is_placeholder:
            change = self._creating(node, Address(frame.address, resource), expansion.any_instance())
            name = f"{_prefix(frame)}{resource}{_any_key(node.block.repetition)}"
            self._add(node, name, DeferralReason.INSTANCE_COUNT_UNKNOWN, change)
            return
        values: dict[Key, Value] = {}
        for key, each_value in expansion.instances.items():
            yield (address := Address(frame.address, resource, key))
            scope = InstanceScope(frame, key, each_value)
            values[key] = self._describe(
                node, address, scope, reason, listed=self._selection.includes(node, address)
            )
        frame.set_instances(resource, values)

    def defer_instance(
        self, node: ResourceNode, address: Address, scope: InstanceScope | None, reason: DeferralReason
    ) -> Value | None:
        """Defer an instance as its provider asks. `scope` is `None` if it has left the configuration."""
        self.causes[node] = reason
        if not address.deposed:
            self.instances.add(address)
        if scope is None or not isinstance(node, BlockNode):
            self._add(node, str(address), reason, self._deleting(node, address))
            return None
        self._note_trigger(node, address, scope.frame)
        return self._describe(node, address, scope, reason, listed=True)

    def _describe(
        self, node: BlockNode, address: Address, scope: InstanceScope, reason: DeferralReason, *, listed: bool
    ) -> Value:
        """Returns the value for its dependents, in which all that a provider may compute is unknown."""
        creating = self._creating(node, address, scope)
        if listed:
            self._add(node, str(address), reason, self._updating(node, address, scope) or creating)
        return mark(creating.after, EPHEMERAL) if address.resource.mode is Mode.EPHEMERAL else creating.after

    def _creating(self, node: BlockNode, address: Address, scope: InstanceScope) -> Change:
        schema = node.schema.block
        with concerning(address):
            config = configuration(node, scope)
        after = _shown(node, unread_data(schema, plain(config)), config)
        action = Action.CREATE if node.is_managed else Action.READ
        return Change(address, node.provider.address, action, Null(schema.type), after)

    def _updating(self, node: BlockNode, address: Address, scope: InstanceScope) -> Change | None:
        stored = self._draft.state.objects.get(address)
        if not node.is_managed or stored is None or (before := stored_value(stored, node.schema)) is None:
            return None
        config = configuration(node, scope)
        proposed = PlanRequest(
            node.schema.block, node.block, RemoteObject(before), config, ignoring=True
        ).proposed
        after = _shown(node, proposed, config, before)
        action = Action.NO_OP if is_known(after) and same(plain(before), plain(after)) else Action.UPDATE
        return Change(address, stored.provider, action, before, after)

    def _deleting(self, node: ResourceNode, address: Address) -> Change | None:
        absent = Null(node.schema.block.type)
        if (stored := self._draft.state.objects.get(address)) is None:
            return None
        action = Action.FORGET if is_forgotten(node, stored, destroying=False) else Action.DELETE
        return Change(address, stored.provider, action, stored_value(stored, node.schema) or absent, absent)

    def _note_trigger(self, node: ResourceNode, address: Address, frame: Frame) -> None:
        """By the next round the trigger's change is made, and would fire no more."""
        if isinstance(node, BlockNode) and address in self._draft.state.objects:
            # A trigger that waits too has no change yet, and fires in its own round.
            with suppress(HeadwayError):
                if is_triggered(node, InstanceScope(frame, address.key, UNKNOWN), self._draft):
                    self.triggered.append(address)

    def _add(self, node: ResourceNode, name: str, reason: DeferralReason, change: Change | None) -> None:
        shown = None if node.address.resource.mode is Mode.EPHEMERAL else change
        self.entries.append(Deferral(name, str(node), reason, self.waits_for(node), shown))


def _shown(node: ResourceNode, value: Value, *sensitive_like: Value) -> Value:
    secret = [path for each in sensitive_like for path in paths_with(each, SENSITIVE)]
    return marked(node.schema.block, without_write_only(node.schema.block, value), secret)


def _any_key(repetition: Repetition | None) -> str:
    return "[*]" if is_keyed(repetition) else ""


def _prefix(frame: Frame) -> str:
    """`module.a["x"].module.b[*].`, for a name to follow."""
    if frame.is_placeholder and frame.parent and (call := frame.node.call):
        return f"{_prefix(frame.parent)}module.{call.name}{_any_key(call.repetition)}."
    return f"{format_module(frame.address)}." if frame.address else ""
