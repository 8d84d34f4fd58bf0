"""Why an action will be invoked."""

from headway.explaining.links import Link
from headway.explaining.model import CauseKind
from headway.plans.model import Invocation


def of_invocation(invocation: Invocation, change: Link | None, place: str) -> Link:
    """`change` explains the change of the instance that triggers it, if that instance has one."""
    action = str(invocation.action)
    trigger = invocation.trigger
    if trigger is None and invocation.is_left_over:
        remark = "will be invoked, since it has yet to succeed for an earlier -invoke"
        return Link.root(CauseKind.UNFINISHED, action, remark, place)
    if trigger is None:
        return Link(action, "will be invoked, since -invoke names it", place)
    if invocation.is_left_over:
        remark = f"will be invoked, since it has yet to succeed for {trigger.event} of {trigger.address}"
        return Link.root(CauseKind.UNFINISHED, action, remark, place)
    remark = f"will be invoked on {trigger.event} of {trigger.address}"
    return Link(action, remark, place, lambda: [change] if change else [])
