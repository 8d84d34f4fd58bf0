"""The user's end of the program: standard output, standard error, and questions."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, TextIO

from msgspec import json

from headway.diagnostics import Diagnostic, Severity, error
from headway.values.json import Data, dumps
from headway.views.style import Style

if TYPE_CHECKING:
    from headway.views.progress import Progress
    from headway.views.stream import Stream

_PRODUCTS = {"tofu": "OpenTofu", "terraform": "Terraform"}
"""Wrappers look for the peer's name, so we answer to the name of the link that we were run through."""


class Terminal:
    def __init__(self, program: str) -> None:
        color = sys.stdout is not None and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        self.style = Style(color, _PRODUCTS.get(program, "headway"))
        self.compact_warnings = False
        self._progress: Progress | None = None
        self._stream: Stream | None = None

    def show_progress(self) -> Progress:
        """A view of events that shares the screen with all else that is said here."""
        write = partial(_write, sys.stdout)
        if _can_redraw():
            from headway.views.live import LiveProgress

            self._progress = LiveProgress(
                write, self.style, partial(os.get_terminal_size, sys.stdout.fileno())
            )
        else:
            from headway.views.progress import Progress

            self._progress = Progress(write, self.style)
        return self._progress

    def stream_json(self) -> Stream:
        """From now on, diagnostics are messages of this stream."""
        from headway.views.stream import Stream

        if self._stream is None:
            self._stream = Stream(self.say, self.style.product)
            self._stream.version()
        return self._stream

    def drop_color(self) -> None:
        self.style = Style(False, self.style.product)

    def say(self, text: str) -> None:
        self._make_way()
        _write(sys.stdout, text)

    def _make_way(self) -> None:
        if self._progress:
            self._progress.make_way()

    def say_json(self, data: Data, indent: int = -1) -> None:
        self.say(json.format(dumps(data), indent=indent).decode() + "\n")

    def report(self, diagnostics: Iterable[Diagnostic]) -> None:
        """Warnings go to standard output and errors to standard error, as with the peers."""
        if not (found := list(dict.fromkeys(diagnostics))):
            return
        if self._stream:
            self._stream.diagnostics(found)
            return
        from headway.views.diagnostics import render_compactly, render_diagnostics

        self._make_way()
        if self.compact_warnings and all(each.severity is Severity.WARNING for each in found):
            self.say(render_compactly(found, self.style))
            return
        for severity, stream in ((Severity.WARNING, sys.stdout), (Severity.ERROR, sys.stderr)):
            if chosen := [each for each in found if each.severity is severity]:
                _write(stream, render_diagnostics(chosen, self.style))

    @property
    def is_interactive(self) -> bool:
        return sys.stdin is not None and sys.stdin.isatty()

    def ask(self, question: str, *, secret: bool = False) -> str:
        self.say(f"{question}\n\n")
        try:
            if secret:
                from getpass import getpass

                answer = getpass("  Enter a value: ", sys.stdout)
            else:
                answer = input("  Enter a value: ")
        except EOFError:
            raise error("No answer", "A question was asked, but the input has ended.") from None
        self.say("\n")
        return answer.rstrip("\r")


def _can_redraw() -> bool:
    """A CI job may have a terminal, but it is read as a log. And logs would be written across a table."""
    given = os.environ.get
    if sys.stdout is None or not sys.stdout.isatty() or not all(os.get_terminal_size(sys.stdout.fileno())):
        return False
    logs = (given("TF_LOG") or given("TF_LOG_PROVIDER")) and not given("TF_LOG_PATH") and os.isatty(2)
    return not (given("TERM") == "dumb" or given("CI") or given("TF_IN_AUTOMATION") or logs)


def _write(stream: TextIO | None, text: str) -> None:
    # A reader that has gone away must not stop an apply halfway.
    if stream is not None:
        with suppress(BrokenPipeError):
            stream.buffer.write(text.encode(errors="replace"))
            stream.buffer.flush()
