"""How a plan or an apply is told: as text for people, or with `-json` as a stream for programs."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TypeAlias

from headway.cli.fan_out import fan_out
from headway.cli.flags import Flag
from headway.cli.options.output import SHOW_SENSITIVE, STREAM_FLAGS
from headway.cli.terminal import Terminal
from headway.plans.model import Plan
from headway.state.model import StoredOutput
from headway.views.plans.totals import Totals
from headway.views.runs import words
from headway.views.runs.progress import render_imports
from headway.views.style import one_line, visible

if TYPE_CHECKING:
    from headway.views.runs.stream import Stream

REPORT_FLAGS = (
    *STREAM_FLAGS,
    Flag("concise", "Print the plan and the result, but no line about each operation."),
    SHOW_SENSITIVE,
)


class TextReport:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self.watcher = terminal.show_progress()

    def planned(self, plan: Plan) -> None:
        from headway.views.plans.text import render_plan

        self._terminal.say(render_plan(plan, self._terminal.style))
        if self.watcher.planned and (estimate := words.estimate(self.watcher.planned)):
            self._terminal.say(f"\n{estimate}\n")

    def generated(self, path: str) -> None:
        self._terminal.say(
            f"\nWrote the generated configuration to {one_line(str(path))}. Review it before you apply.\n"
        )

    def saved(self, path: str) -> None:
        self._terminal.say(f"\nSaved the plan to: {one_line(path)}\n\nTo make exactly these changes, run:\n")
        self._terminal.say(f"    headway apply {one_line(shlex.quote(path))}\n")

    def next_round(self, number: int) -> None:
        self._terminal.say(f"\n{self._terminal.style.paint(_round(number), 'bold')}\n\n")

    def more_is_left(self, plan: Plan) -> None:
        from headway.views.plans.deferred import more_is_left

        self._terminal.say(f"\n{visible(more_is_left(plan))}\n")

    def continuing(self, left: Plan) -> None:
        from headway.views.plans.remainder import render_remainder

        self._terminal.say(render_remainder(left, self._terminal.style))

    def applying(self, plan: Plan, *, saved: bool) -> None:
        self._terminal.say(render_imports(plan, self._terminal.style))
        self.watcher.expect(plan)

    def applied(self, plan: Plan) -> None:
        line = Totals.applied(plan, self.watcher.finished).done(plan.ui_mode.destroys)
        self._terminal.say(f"\n{self._terminal.style.paint(line, 'bold', 'green')}\n")

    def outputs(self, outputs: Mapping[str, StoredOutput]) -> None:
        if outputs:
            from headway.views.states.outputs import render_outputs

            self._terminal.say(f"\nOutputs:\n\n{render_outputs(outputs, self._terminal.style)}")


class JsonReport:
    def __init__(self, stream: Stream) -> None:
        self.watcher = stream

    def planned(self, plan: Plan) -> None:
        self.watcher.plan(plan)

    def generated(self, path: str) -> None:
        """The format has no message for it."""

    def saved(self, path: str) -> None:
        """The format has no message for it."""

    def next_round(self, number: int) -> None:
        self.watcher.log(_round(number))

    def more_is_left(self, plan: Plan) -> None:
        from headway.views.plans.deferred import more_is_left

        self.watcher.log(more_is_left(plan))

    def continuing(self, left: Plan) -> None:
        """`applying` lists the changes."""

    def applying(self, plan: Plan, *, saved: bool) -> None:
        if saved:
            self.watcher.planned_changes(plan)
        self.watcher.expect(plan)

    def applied(self, plan: Plan) -> None:
        self.watcher.applied(Totals.applied(plan, self.watcher.finished), plan.ui_mode.destroys)

    def outputs(self, outputs: Mapping[str, StoredOutput]) -> None:
        self.watcher.outputs(outputs)


def _round(number: int) -> str:
    return f"Round {number}: planning what was deferred."


Report: TypeAlias = TextReport | JsonReport


@contextmanager
def reporting(terminal: Terminal) -> Iterator[Report]:
    """Enter it before anything can fail, so that the failure is told in the same way."""
    reports: list[Report] = [] if terminal.prints_json else [TextReport(terminal)]
    if terminal.wants_json:
        reports.append(JsonReport(terminal.stream_json()))
    with ExitStack() as watching:
        for report in reports:
            watching.enter_context(report.watcher)
        yield fan_out(reports)
