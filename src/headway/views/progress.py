"""Events as plain lines, in the peers' words, since wrappers and log filters parse them."""

from __future__ import annotations

import threading
from collections.abc import Callable
from time import monotonic
from typing import Self

from msgspec import Struct

from headway.addresses import Address
from headway.events import Activity, Event, Failed, Finished, ProvisionerOutput, Started, Stopping
from headway.views.style import Style, one_line, visible


class _Words(Struct, frozen=True):
    started: str
    running: str = ""
    finished: str = ""


_WORDS = {
    Activity.REFRESH: _Words("Refreshing state"),
    Activity.PLAN: _Words("Planning"),
    Activity.IMPORT: _Words("Preparing import"),
    Activity.OPEN: _Words("Opening", "Still opening", "Open complete"),
    Activity.RENEW: _Words("Renewing", "Still renewing", "Renew complete"),
    Activity.CLOSE: _Words("Closing", "Still closing", "Close complete"),
    Activity.READ: _Words("Reading", "Still reading", "Read complete"),
    Activity.CREATE: _Words("Creating", "Still creating", "Creation complete"),
    Activity.UPDATE: _Words("Modifying", "Still modifying", "Modifications complete"),
    Activity.DELETE: _Words("Destroying", "Still destroying", "Destruction complete"),
    Activity.PROVISION: _Words("Provisioning with '{provisioner}'", "Still provisioning"),
}


class Counts(Struct):
    added: int = 0
    changed: int = 0
    destroyed: int = 0


class _Running(Struct):
    event: Started
    since: float
    reminders: int = 0


def summary(counts: Counts, destroying: bool, style: Style) -> str:
    """The line that ends a run that succeeded, with its line end."""
    if destroying:
        text = f"Destroy complete! Resources: {counts.destroyed} destroyed."
    else:
        totals = f"{counts.added} added, {counts.changed} changed, {counts.destroyed} destroyed"
        text = f"Apply complete! Resources: {totals}."
    return style.paint(text, "bold", "green") + "\n"


class Progress:
    """A listener that writes each event as a line, with its line end.

    Inside a `with` block, it also says every `interval` seconds what is still running.
    """

    def __init__(self, write: Callable[[str], object], style: Style, interval: float = 10) -> None:
        self.counts = Counts()
        self._write = write
        self._style = style
        self._interval = interval
        self._running: dict[tuple[Address, Activity], _Running] = {}
        self._lock = threading.Lock()
        self._closing = threading.Event()

    def __enter__(self) -> Self:
        self._closing.clear()
        self._timer = threading.Thread(target=self._keep_reminding, name="progress", daemon=True)
        self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._timer.join()

    def __call__(self, event: Event) -> None:
        with self._lock:
            match event:
                case Started():
                    self._started(event)
                case Finished():
                    self._finished(event)
                case Failed():
                    self._running.pop((event.address, event.activity), None)
                case ProvisionerOutput():
                    source = self._style.paint(one_line(f"{event.address} ({event.provisioner}):"), "bold")
                    for line in visible(event.line.rstrip("\r\n")).split("\n"):
                        self._write(f"{source} {line}\n")
                case Stopping():
                    self._write("Stopping: nothing new will start. Waiting for what is running to end...\n")

    def _started(self, event: Started) -> None:
        words = _WORDS[event.activity]
        if words.running:
            self._running[event.address, event.activity] = _Running(event, monotonic())
        self._say(event.address, words.started.format(provisioner=event.provisioner) + "...", event.label)

    def _finished(self, event: Finished) -> None:
        self._running.pop((event.address, event.activity), None)
        self.counts.added += event.activity is Activity.CREATE
        self.counts.changed += event.activity is Activity.UPDATE
        self.counts.destroyed += event.activity is Activity.DELETE
        if finished := _WORDS[event.activity].finished:
            label = None if event.activity is Activity.DELETE else event.label
            self._say(event.address, f"{finished} after {_duration(event.seconds)}", label)

    def _say(self, address: Address, text: str, label: tuple[str, str] | None, elapsed: str = "") -> None:
        notes = ", ".join(filter(None, ["=".join(label or ()), elapsed]))
        line = f"{address}: {text} [{notes}]" if notes else f"{address}: {text}"
        self._write(self._style.paint(one_line(line), "bold") + "\n")

    def _keep_reminding(self) -> None:
        # What starts during a wait is not due before that wait ends, so nothing has to wake this thread.
        wait = self._interval
        while not self._closing.wait(wait):
            with self._lock:
                try:
                    wait = min(map(self._remind, self._running.values()), default=self._interval)
                except OSError:
                    return  # The reader has gone. The next event reports that, on the caller's thread.

    def _remind(self, running: _Running) -> float:
        """Write its line if one is due, and give the seconds until the next."""
        due, part = divmod(monotonic() - running.since, self._interval)
        if due > running.reminders:
            running.reminders = int(due)
            event, elapsed = running.event, f"{_duration(due * self._interval)} elapsed"
            self._say(event.address, f"{_WORDS[event.activity].running}...", event.label, elapsed)
        return self._interval - part


def _duration(seconds: float) -> str:
    """`9s`, `1m0s`, `1h2m3s`."""
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes}m{seconds}s" if hours else f"{minutes}m{seconds}s" if minutes else f"{seconds}s"
