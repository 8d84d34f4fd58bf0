"""The actions of a plan, as text for people."""

from collections.abc import Sequence
from itertools import groupby

from headway.plans.model import Invocation, Plan
from headway.values import plain
from headway.views.diff.compare import compare_blocks, present
from headway.views.diff.headings import block_header
from headway.views.diff.text import MARGIN, Layout
from headway.views.style import Style, one_line


class InvocationText:
    def __init__(self, plan: Plan, style: Style) -> None:
        self._plan = plan
        self._style = style
        self._layout = Layout(style, symbols=False)

    def beside_change(self, invocations: Sequence[Invocation]) -> str:
        """What follows the change that triggers them."""
        return "".join(
            f"\n{MARGIN}# Actions to be invoked {when} in order:\n"
            + "".join(self._remarked(each) for each in members)
            for when, members in groupby(invocations, _when)
        )

    def alone(self, invocation: Invocation) -> str:
        """One that has no change to stand beside."""
        subject = self._style.paint(f"# {one_line(str(invocation.action))}", "bold")
        remark = _remarks(invocation, "  ")
        caller = one_line(f" for {invocation.caller}") if invocation.caller else ""
        return f"  {subject} will be invoked{caller}\n{remark}{self._block(invocation)}"

    def _remarked(self, invocation: Invocation) -> str:
        return _remarks(invocation, MARGIN) + self._block(invocation)

    def _block(self, invocation: Invocation) -> str:
        resource = invocation.action.resource
        schema = self._plan.schemas[invocation.provider.source, resource.mode, resource.type].block
        config = present(plain(invocation.config) if self._style.show_sensitive else invocation.config)
        diff = compare_blocks(None, config, schema)
        body = self._layout.block(diff, MARGIN * 2, full=True)
        return f"{MARGIN}{block_header(resource)} {{\n{MARGIN * 2}config {body}\n{MARGIN}}}\n"


def _when(invocation: Invocation) -> str:
    assert invocation.trigger
    event = invocation.trigger.event
    if event.is_destroy and invocation.is_left_over:
        return "before this change"
    return (
        f"{'before' if event.is_before else 'after'} {'the destroy' if event.is_destroy else 'this change'}"
    )


def _remarks(invocation: Invocation, margin: str) -> str:
    remarks = [_left_over(invocation)] if invocation.is_left_over else []
    if invocation.is_conditional:
        remarks.append("(only if its condition holds, which is known after apply)")
    return "".join(f"{margin}# {each}\n" for each in remarks)


def _left_over(invocation: Invocation) -> str:
    if invocation.trigger is None:
        return "(it has yet to succeed since -invoke asked for it)"
    change = invocation.trigger.event.removeprefix("after_")
    return one_line(f"(it has yet to succeed since the {change} of {invocation.trigger.address})")
