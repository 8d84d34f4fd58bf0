"""Following an apply's events, so as to say at any moment what it has done and is doing."""

import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from heapq import nlargest
from itertools import islice
from time import monotonic

from msgspec import Struct
from msgspec.structs import replace

from headway.addresses import Address
from headway.diagnostics import Diagnostic, Severity
from headway.events import (
    Activity,
    Event,
    Failed,
    Finished,
    Invoked,
    LongestChain,
    Outcome,
    Reported,
    Started,
    Status,
    StatusChanged,
    Wait,
    Waiting,
)
from headway.project.records.model import (
    Claim,
    LiveRecord,
    PastApply,
    PastChange,
    RunError,
    RunningOperation,
    RunSummary,
    WaitingChange,
    most_telling,
)

_CHANGING = frozenset(
    {Activity.READ, Activity.CREATE, Activity.UPDATE, Activity.DELETE, Activity.PROVISION, Activity.INVOKE}
)
_MOST_LISTED = 500
"""The live record is written often, so its lists of changes, waits and errors stop here."""
_MOST_AWAITED = 20
_LONGEST_TEXT = 2000
_UNEXPLAINED = "It failed."
"""Stands for a change's error until its diagnostic comes. A provisioner that may fail has only a warning."""


class _Running(Struct):
    start: Started
    since: float
    status: Status | None = None


class Tracker:
    """A listener. Another thread may ask it for a record meanwhile."""

    def __init__(self, run: RunSummary, older_doubts: Sequence[str]) -> None:
        self.has_news = False
        """True if something has happened since the last live record was made."""
        self._run = run
        self._older_doubts = older_doubts
        self._began = monotonic()
        self._mutex = threading.Lock()
        self._running: dict[tuple[Address, Activity], _Running] = {}
        self._waits: Sequence[Wait] = ()
        self._begun = set[Address]()
        """The instances that have started since the latest `Waiting`."""
        self._ends: list[Finished | Failed] = []
        self._failed = 0
        self._errors: list[RunError] = []
        self._causes: dict[str, str] = {}
        """The summary of the first error about each instance."""
        self._chain: Sequence[Finished | Failed] = ()

    def __call__(self, event: Event) -> None:
        with self._mutex:
            match event:
                case Started() if event.activity is Activity.RETRY:
                    self._running[event.address, event.activity] = _Running(event, monotonic())
                    self._forget_failure(event.address)
                case Finished() | Failed() if event.activity is Activity.RETRY:
                    self._running.pop((event.address, event.activity), None)
                case Started() if event.activity in _CHANGING:
                    self._running[event.address, event.activity] = _Running(event, monotonic())
                    self._begun.add(event.address)
                case Finished() | Failed() if event.activity in _CHANGING:
                    self._running.pop((event.address, event.activity), None)
                    self._ends.append(event)
                    self._failed += isinstance(event, Failed)
                case StatusChanged() if running := self._running.get((event.address, event.activity)):
                    running.status = event.status
                case Waiting():
                    self._waits = event.waits
                    self._begun.clear()
                case Reported() if event.diagnostic.severity is Severity.ERROR:
                    self._note_error(event.diagnostic)
                case LongestChain():
                    self._chain = event.operations
                case _:
                    return
            self.has_news = True

    def _forget_failure(self, address: Address) -> None:
        """An operation that is tried again has not ended."""
        kept = [each for each in self._ends if not (isinstance(each, Failed) and each.address == address)]
        self._failed -= len(self._ends) - len(kept)
        self._ends = kept

    def _note_error(self, diagnostic: Diagnostic) -> None:
        summary = _storable(diagnostic.summary)
        self._causes.setdefault(diagnostic.address, summary)
        if len(self._errors) < _MOST_LISTED:
            self._errors.append(RunError(diagnostic.address, summary, _storable(diagnostic.detail)))

    def live(self, beat: int, claim: Claim) -> LiveRecord:
        now = monotonic()
        with self._mutex:
            self.has_news = False
            running = list(self._running.values())
            waits = list(
                islice((each for each in self._waits if each.address not in self._begun), _MOST_LISTED)
            )
            ends = list(self._ends)
            errors = list(self._errors)
            failed = self._failed
        changes = most_telling([self._change(each) for each in _slow_or_failed(ends)], _MOST_LISTED)
        return LiveRecord(
            run=replace(self._run, last_heard=datetime.now(UTC), done=len(ends) - failed, failed=failed),
            beat=beat,
            claim=claim,
            seconds=round(now - self._began, 3),
            older_doubts=self._older_doubts,
            operations=[_operation(each, now) for each in running],
            waiting=[_waiting(each) for each in waits],
            errors=errors,
            changes=changes,
            omitted=len(ends) - len(changes),
        )

    def past(self, outcome: Outcome) -> PastApply:
        """The history's entry for this apply, once it has ended."""
        run = self._run
        return PastApply(
            id=run.id,
            who=run.who,
            started=run.started,
            seconds=round(monotonic() - self._began, 3),
            outcome=outcome,
            job_url=run.job_url,
            changes=[self._change(each) for each in self._ends],
            errors=self._errors,
            longest_chain=[self._change(each) for each in self._chain[-_MOST_LISTED:]],
        )

    def _change(self, end: Finished | Failed) -> PastChange:
        address = end.address
        cause = self._causes.get(str(address), _UNEXPLAINED) if isinstance(end, Failed) else None
        return PastChange(
            address.instance,
            address.resource.type,
            end.activity,
            round(end.seconds, 3),
            cause,
            _triggered(end.invoked),
        )


def _slow_or_failed(ends: Sequence[Finished | Failed]) -> list[Finished | Failed]:
    """The only ones that may be listed. Describing ten thousand at every beat would slow the apply."""
    least = min(nlargest(_MOST_LISTED, [each.seconds for each in ends]), default=0)
    return [each for each in ends if each.seconds >= least or isinstance(each, Failed)]


def _waiting(wait: Wait) -> WaitingChange:
    return WaitingChange(wait.address.instance, [each.instance for each in wait.after[:_MOST_AWAITED]])


def _operation(running: _Running, now: float) -> RunningOperation:
    start = running.start
    seconds = round(now - running.since, 3)
    return RunningOperation(
        start.address.instance,
        start.activity,
        seconds,
        running.status,
        start.provisioner,
        _triggered(start.invoked),
    )


def _triggered(invoked: Invoked | None) -> str:
    """Under `-invoke` the operation's own address is the action's."""
    return invoked.action.instance if invoked and invoked.trigger else ""


def _storable(text: str) -> str:
    """A long text loses its middle, since a command's output ends with the cause of its failure."""
    text = text.encode(errors="replace").decode()
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}\n...\n{text[-half:]}"
