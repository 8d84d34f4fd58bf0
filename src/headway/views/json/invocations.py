"""Actions in the JSON plan and in the stream of `-json`. Terraform has other names in each."""

from collections.abc import Callable

from headway.addresses import Address, format_key, format_module
from headway.events import Invoked
from headway.plans.model import Invocation
from headway.values.json import Data
from headway.views.json.values import known_part, sensitive_mask, unknown_mask

_Describe = Callable[[Address], Data]
"""Gives the stream's description of a resource instance."""


def invocation_data(invocation: Invocation) -> Data:
    """An entry of the plan's `action_invocations`."""
    config = invocation.config
    data = {
        "address": invocation.action.instance,
        "type": invocation.action.resource.type,
        "name": invocation.action.resource.name,
        "config_values": known_part(config),
        "config_sensitive": sensitive_mask(config),
        "config_unknown": unknown_mask(config),
        "provider_name": str(invocation.provider.source),
    }
    ours = {"left_over": invocation.is_left_over, "conditional": invocation.is_conditional}
    if any(ours.values()):
        data["headway"] = {name: True for name, is_so in ours.items() if is_so}
    if (trigger := invocation.trigger) is None:
        caller = {"calling_resource_address": invocation.caller.instance} if invocation.caller else {}
        return data | {"invoke_action_trigger": caller}
    data["lifecycle_action_trigger"] = {
        "triggering_resource_address": trigger.address.instance,
        "action_trigger_event": trigger.event.in_json,
        "action_trigger_block_index": trigger.block,
        "actions_list_index": trigger.position,
        **({"on_failure": f"ActionOnFailure{trigger.on_failure.title()}"} if trigger.on_failure else {}),
    }
    return data


def planned_invocation_data(invocation: Invocation, describe: _Describe) -> Data:
    """The `invocation` of a `planned_action_invocation` message."""
    data = {"action_addr": _action(invocation.action)}
    if (trigger := invocation.trigger) is None:
        return data | {"action_trigger": {}}
    data["lifecycle_trigger"] = {
        "triggering_resource": describe(trigger.address),
        "triggering_event": trigger.event.in_json,
        "action_trigger_block_index": trigger.block,
        "actions_list_index": trigger.position,
    }
    return data


def hook_data(invoked: Invoked, describe: _Describe) -> dict[str, Data]:
    """The `hook` of each message about a running action."""
    data = {"action": _action(invoked.action), **({"error": invoked.error} if invoked.error else {})}
    if (trigger := invoked.trigger) is None:
        return data | {"invoke": {}}
    data["lifecycle"] = {
        "resource": describe(trigger.address),
        "trigger_index": trigger.block,
        "actions_index": trigger.position,
        "trigger_event": trigger.event.in_json,
    }
    return data


def _action(address: Address) -> Data:
    resource = address.resource
    return {
        "addr": address.instance,
        "module": format_module(address.module),
        "action": f"{resource}{format_key(address.key)}",
        "implied_provider": resource.type.partition("_")[0],
        "action_type": resource.type,
        "action_name": resource.name,
        "action_key": address.key,
    }
