"""An apply on another machine, as `headway status -watch` shows it."""

import threading
from collections.abc import Callable
from os import terminal_size
from time import monotonic
from typing import Self

from headway.addresses import Address, parse_action
from headway.events import Started, Wait
from headway.project.records.model import RunStatus
from headway.project.records.status import seconds_since
from headway.project.states.addressing import parse_instance
from headway.views.runs.records import render_errors, render_heading, render_status
from headway.views.runs.watching import REMINDER_SECONDS, Running
from headway.views.style import Style

_FRAME_SECONDS = 0.1
_ERASE_DOWN = "\r\x1b[J"
_NO_WRAP = "\x1b[?7l"
_WRAP = "\x1b[?7h"


class RemoteLog:
    """For a pipe: the whole status, whenever something has begun or ended, and now and then besides."""

    def __init__(self, write: Callable[[str], object], style: Style) -> None:
        self._write = write
        self._style = style
        self._shown: object = None
        self._shown_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def show(self, status: RunStatus) -> None:
        gist = status.run and status.run.done, [each.address for each in status.operations], status.errors
        if gist != self._shown or monotonic() - self._shown_at >= REMINDER_SECONDS:
            self._write(("\n" if self._shown else "") + render_status(status, self._style))
            self._shown = gist
            self._shown_at = monotonic()


class RemoteTable:
    """For a terminal: the table of a local apply, under a heading and the errors so far."""

    def __init__(
        self, write: Callable[[str], object], style: Style, size: Callable[[], terminal_size]
    ) -> None:
        self._write = write
        self._style = style
        self._size = size
        self._screen = threading.Lock()
        self._closing = threading.Event()
        self._status = RunStatus("idle")
        self._running: list[Running] = []
        self._waits: list[Wait] = []
        self._timer = threading.Thread(target=self._keep_drawing, name="status", daemon=True)

    def __enter__(self) -> Self:
        self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._timer.join()
        if self._status.run:
            self._write(_ERASE_DOWN)

    def show(self, status: RunStatus) -> None:
        now = monotonic()
        running = [
            Running(
                Started(_address(each.address), each.action, provisioner=each.provisioner or each.invoked),
                now - each.seconds,
                each.status,
            )
            for each in status.operations
        ]
        waits = [Wait(_address(each.address), tuple(map(_address, each.after))) for each in status.waiting]
        with self._screen:
            is_first = status.run and not self._status.run
            heading = render_heading(status.run, self._style) if status.run and is_first else ""
            errors = render_errors(status.errors[len(self._status.errors) :], self._style)
            self._status = status
            self._running = running
            self._waits = waits
            self._draw(heading + errors)

    def _keep_drawing(self) -> None:
        while not self._closing.wait(_FRAME_SECONDS):
            with self._screen:
                self._draw("")

    def _draw(self, text: str) -> None:
        """As in `live.py`, the cursor rests above the table."""
        from headway.views.runs.table import Tally, render_table

        if run := self._status.run:
            waiting = max(run.total - run.done - run.failed - len(self._running), 0)
            lines = render_table(
                self._running,
                Tally(run.done, waiting, run.failed, seconds_since(run.started), run.expected_seconds),
                self._size(),
                self._style,
                self._waits,
            )
            rows = "".join(f"\n{line}" for line in lines)
            self._write(f"{_ERASE_DOWN}{text}{_NO_WRAP}{rows}{_WRAP}\x1b[{len(lines)}A\r")


def _address(text: str) -> Address:
    """An operation is that of an instance or, under `-invoke`, of an action."""
    try:
        return parse_action(text)
    except ValueError:
        return parse_instance(text)
