"""What a resource's `action_trigger` blocks ask for, in one instance. No provider is involved."""

from collections.abc import Iterator
from hashlib import sha256

from msgspec import Struct

from headway.addresses import Address, Key
from headway.config.model import ActionReference, ActionTrigger, TriggerEvent
from headway.diagnostics import error
from headway.engine.evaluation.blocks import configuration
from headway.engine.evaluation.expansion import Expansion
from headway.engine.evaluation.repetition import computed_steps
from headway.engine.evaluation.scope import Frame, InstanceScope
from headway.engine.graph.nodes import BlockNode, Node, TriggersNode
from headway.hcl import Expression
from headway.plans.model import Change, Invocation, Reason, Trigger
from headway.schema.secrets import without_write_only
from headway.state.model import PendingAction, StoredObject
from headway.values import BOOL, Index, Unknown, Value, fingerprint, is_known, plain, same
from headway.values.convert import ConversionError, convert
from headway.values.secrets import marked_texts, masker


class Listed(Struct, frozen=True):
    """One entry in the `actions` of a block, for one event."""

    trigger: Trigger
    block: ActionTrigger
    reference: ActionReference


def events_of(change: Change, stored: StoredObject | None) -> tuple[TriggerEvent, ...]:
    """The events of a change's write. A replacement is a create, and a resume is the end of one."""
    if change.action.creates:
        return TriggerEvent.BEFORE_CREATE, TriggerEvent.AFTER_CREATE
    if change.reason is Reason.RESUME:
        return (TriggerEvent.AFTER_CREATE,) if stored and stored.unfinished else ()
    return (TriggerEvent.BEFORE_UPDATE, TriggerEvent.AFTER_UPDATE) if change.action.updates else ()


def listed_for(event: TriggerEvent, node: BlockNode, address: Address) -> Iterator[Listed]:
    for number, block in enumerate(node.block.action_triggers):
        for position, reference in enumerate(block.actions if event in block.events else ()):
            yield Listed(Trigger(address, event, number, position, block.on_failure), block, reference)


def holds(block: ActionTrigger, scope: InstanceScope) -> bool | None:
    """Whether the block's condition holds, or `None` if that is not known yet."""
    if block.condition is None:
        return True
    return None if isinstance(value := _condition(block.condition, scope), Unknown) else value is True


def holds_now(block: ActionTrigger, scope: InstanceScope, why: str) -> bool:
    """For a condition that cannot wait any longer. `why` says so in the error."""
    if (result := holds(block, scope)) is None:
        assert block.condition
        raise error("Condition must be known", why, block.condition.range)
    return result


def _condition(expression: Expression, scope: InstanceScope) -> Value:
    try:
        return convert(plain(expression.evaluate(scope)), BOOL)
    except ConversionError:
        raise error("Invalid condition result", "It must be true or false.", expression.range) from None


def action_named(reference: ActionReference, scope: InstanceScope) -> Address:
    frame = scope.frame
    repetition = frame.node.module.resources[reference.action].repetition
    key: Key = None
    if reference.key is not None and repetition:
        (step,) = computed_steps([reference.key], scope)
        assert isinstance(step, Index)
        # As in any index, 0 and "0" name the same instance.
        text = str(step.key)
        key = int(text) if repetition.keyword == "count" and text.isdecimal() else text
    address = Address(frame.address, reference.action, key)
    if key not in Expansion(repetition, frame).known():
        detail = f"There is no {address}."
        raise error("Reference to non-existent action instance", detail, reference.range)
    return address


def destroy_actions(node: TriggersNode) -> list[Node]:
    """The actions that a destroy of the resource may invoke."""
    named = {
        reference.action
        for block in node.subject.block.action_triggers
        if any(event.is_destroy for event in block.events)
        for reference in block.actions
    }
    return [need for need in node.needs if isinstance(need, BlockNode) and need.address.resource in named]


def check_for_destroy(node: BlockNode, config: Value, invocation: Invocation) -> None:
    """An action around a delete runs as the plan holds it, since what it names may be gone by then."""
    if not (is_known(config) and same(plain(config), plain(invocation.config))):
        detail = f"The arguments of {invocation.action} must be known now, and none write-only."
        raise error("Invalid action for a destroy", detail, node.range)


def names_caller(node: BlockNode) -> bool:
    return any(each.root == "caller" for each in node.decoder.traversals)


def scope_of(node: BlockNode, frame: Frame, key: Key, caller: Value) -> InstanceScope:
    instances = Expansion(node.block.repetition, frame).known()
    if key not in instances:
        detail = f"{node} no longer has the instances that were planned. Make a new plan."
        raise error("Configuration is inconsistent with the plan", detail, node.range)
    return InstanceScope(frame, key, instances[key], caller)


def check_triggers(node: TriggersNode, scope: InstanceScope) -> None:
    """Find the mistakes that show without any instance."""
    for block in node.subject.block.action_triggers:
        if block.condition:
            _condition(block.condition, scope)
        for reference in block.actions:
            if isinstance(reference.key, Expression):
                reference.key.evaluate(scope)


def local_name(action: Address) -> str:
    """An action's address within its module, which stays the same when the module is moved."""
    return Address((), action.resource, action.key).instance


def as_pending(trigger: Trigger, action: Address, *, deferred: bool = False) -> PendingAction:
    return PendingAction(trigger.event.value, local_name(action), trigger.block, trigger.position, deferred)


def done_digest(
    event: TriggerEvent, action: Address, config: Value, subject: BlockNode, scope: InstanceScope
) -> str:
    """What an action that has run before a change is known by. Secrets are left out of it.

    An instance is created once, but each update is another. So that of an update also covers its arguments.
    """
    values = [config]
    if event is TriggerEvent.BEFORE_UPDATE:
        values.append(without_write_only(subject.schema.block, configuration(subject, scope)))
    texts = [masker(marked_texts(value))(fingerprint(value)) for value in values]
    return sha256(ascii((event.value, local_name(action), texts)).encode()).hexdigest()[:16]
