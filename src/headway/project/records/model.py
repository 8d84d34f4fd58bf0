"""What is recorded of an apply. It all comes from events, and so holds no sensitive value.

These types are the stored format and the output of `-json` alike. A field may be added, with a default. Any
other change needs a new `VERSION`.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct, field

from headway.events import Activity, Outcome, Status

VERSION = 1

Time: TypeAlias = Annotated[datetime, Meta(tz=True)]
Seconds: TypeAlias = Annotated[float, Meta(ge=0, le=1e10)]


class RunSummary(Struct, frozen=True, kw_only=True):
    id: str
    who: str
    started: Time
    last_heard: Time
    """Both times are by the clock of the run's own machine."""
    job_url: str | None = None
    done: int = 0
    total: int = 0
    """Both count operations, so a replacement is two."""
    failed: int = 0
    expected_seconds: float | None = None


class RunningOperation(Struct, frozen=True):
    address: str
    action: Activity
    seconds: Seconds
    status: Status | None = None
    provisioner: str = ""
    invoked: str = ""
    """The address of the action that it runs, if a change of `address` has triggered one."""


class WaitingChange(Struct, frozen=True):
    address: str
    after: Sequence[str] = field(name="for")


class RunError(Struct, frozen=True):
    address: str
    """Empty if it concerns no instance."""
    summary: str
    detail: str = ""


class PastChange(Struct, frozen=True, omit_defaults=True, gc=False):
    address: str
    type: str
    action: Activity
    seconds: Seconds
    error: str | None = None
    invoked: str = ""


class PastApply(Struct, frozen=True, kw_only=True):
    id: str
    who: str
    started: Time
    seconds: Seconds
    outcome: Outcome
    job_url: str | None = None
    changes: Sequence[PastChange] = ()
    omitted: int = 0
    """How many quick changes were left out of `changes`, to keep the history small."""
    errors: Sequence[RunError] = ()
    longest_chain: Sequence[PastChange] = ()


class RunStatus(Struct, frozen=True):
    state: Literal["running", "silent", "idle"]
    run: RunSummary | None = None
    operations: Sequence[RunningOperation] = ()
    waiting: Sequence[WaitingChange] = ()
    errors: Sequence[RunError] = ()


class Claim(Struct, frozen=True, kw_only=True):
    """What a run holds, and for how long after each beat."""

    lease: Seconds
    lock_id: str = ""
    locked_at: str = ""
    plan_id: str = ""
    """Set only once the run is bound to stop if it is not heard. Without it, the lock is never taken over."""


class LiveRecord(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    run: RunSummary
    beat: int
    claim: Claim
    seconds: Seconds
    older_doubts: Sequence[str] = ()
    """The tokens of the calls that were in doubt before this run began."""
    operations: Sequence[RunningOperation] = ()
    waiting: Sequence[WaitingChange] = ()
    errors: Sequence[RunError] = ()
    changes: Sequence[PastChange] = ()
    omitted: int = 0

    def as_vanished(self) -> PastApply:
        run = self.run
        cut_off = "It was running when the apply was last heard from."
        unfinished = (
            PastChange(each.address, "", each.action, each.seconds, cut_off, each.invoked)
            for each in self.operations
        )
        return PastApply(
            id=run.id,
            who=run.who,
            started=run.started,
            seconds=self.seconds,
            outcome=Outcome.VANISHED,
            job_url=run.job_url,
            changes=[*self.changes, *unfinished],
            omitted=self.omitted,
            errors=self.errors,
        )


class History(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    applies: Sequence[PastApply]
    """The newest first."""


def most_telling(changes: Sequence[PastChange], room: int) -> Sequence[PastChange]:
    """As many changes as there is room for, in their order: those that failed, and then the slowest."""
    if len(changes) <= room:
        return changes
    ranked = sorted(range(len(changes)), key=lambda at: (changes[at].error is None, -changes[at].seconds))
    return [changes[at] for at in sorted(ranked[:room])]
