"""The lines that introduce an object: which it is, what happens to it, and why."""

from functools import lru_cache

from headway.addresses import Mode, Resource, format_key, format_module
from headway.plans.model import Action, Change, Reason
from headway.views.style import quoted

_OUTCOMES = {
    Action.CREATE: "will be created",
    Action.READ: "will be read during apply",
    Action.UPDATE: "will be updated in-place",
    Action.DELETE: "will be destroyed",
    Action.DELETE_THEN_CREATE: "must be replaced",
    Action.CREATE_THEN_DELETE: "must be replaced",
}
_REPLACEMENTS: dict[Reason | None, str] = {
    Reason.TAINTED: "is tainted, so it must be replaced",
    Reason.REQUESTED: "will be replaced, as requested",
}
_CAUSES: dict[Reason | None, str] = {
    Reason.NO_RESOURCE_CONFIG: "because {resource} is not in configuration",
    Reason.NO_MODULE: "because {module} is not in configuration",
    Reason.COUNT_INDEX: "because index {key} is out of range for count",
    Reason.EACH_KEY: "because key {key} is not in for_each map",
    Reason.CONFIG_UNKNOWN: "config refers to values not yet known",
    Reason.DEPENDENCY_PENDING: "depends on a resource or a module with changes pending",
}
_WRONG_REPETITION = {
    type(None): "because resource uses count or for_each",
    int: "because resource does not use count",
    str: "because resource does not use for_each",
}


@lru_cache(maxsize=256)
def block_header(resource: Resource) -> str:
    keyword = "resource" if resource.mode is Mode.MANAGED else resource.mode
    return f"{keyword} {quoted(resource.type)} {quoted(resource.name)}"


def change_heading(change: Change) -> tuple[str, str, list[str]]:
    """The subject, what happens to it, and remarks for the lines below."""
    if change.action is Action.NO_OP:
        return str(change.moved_from), f"has moved to {change.address}", []
    outcome = _OUTCOMES[change.action]
    if change.reason and change.action.replaces:
        outcome = _REPLACEMENTS.get(change.reason, outcome)
    remarks = [cause] if (cause := _cause(change)) else []
    if change.moved_from:
        remarks.append(f"moved from {change.moved_from.instance}")
    return str(change.address), outcome, remarks


def drift_heading(change: Change) -> tuple[str, str, list[str]]:
    if change.action is Action.NO_OP:
        return change_heading(change)
    outcome = "has been deleted" if change.action is Action.DELETE else "has changed"
    remarks = [f"moved from {change.moved_from.instance}"] if change.moved_from else []
    return str(change.address), outcome, remarks


def _cause(change: Change) -> str:
    address = change.address
    if address.deposed:
        return "left over from a partially-failed replacement of this instance"
    if change.reason is Reason.WRONG_REPETITION:
        return _WRONG_REPETITION[type(address.key)]
    if change.reason not in _CAUSES:
        return ""
    module, key = format_module(address.module), format_key(address.key)
    return _CAUSES[change.reason].format(resource=address.resource, module=module, key=key)
