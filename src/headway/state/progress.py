"""Which plan is being applied to a state, and how far it has come. `apply -continue` goes on from this.

A snapshot keeps it in a top-level field, and each result in the journal names the operations that it
finishes. The field holds for one serial only, so any other writer ends it, even one that keeps the field.
"""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from headway.values.json import Data

FIELD = "headway_plan"
FORMAT = 1


class Progress(Struct, frozen=True):
    """A set of operations is an integer, with a bit for each position in the plan's list of them."""

    plan: str
    """The plan's id."""
    left: int = 0
    begun: int = 0
    """The operations whose provider may have been called."""
    finished: bool = False
    """True once an apply has done all that the plan holds, the outputs and the conditions included."""
    needs_journal: bool = False
    """True if the snapshot was written with a journal beside it. Without that, it tells only a part."""

    def is_left(self, position: int) -> bool:
        return bool(self.left >> position & 1)

    def was_begun(self, position: int) -> bool:
        return bool(self.begun >> position & 1)

    def advanced(self, begun: Sequence[int], done: Sequence[int]) -> "Progress":
        left = self.left
        under_way = self.begun
        for position in begun:
            under_way |= left & 1 << position
        for position in done:
            left ^= left & 1 << position
        return replace(self, left=left, begun=under_way & left if done else under_way)


def bits_of(positions: Iterable[int]) -> int:
    bits = 0
    for position in positions:
        bits |= 1 << position
    return bits


class _Field(Struct):
    version: int
    serial: int
    plan: str
    left: str
    begun: str
    finished: bool
    needs_journal: bool


def progress_to_data(progress: Progress, serial: int) -> Data:
    left = f"{progress.left:x}"
    begun = f"{progress.begun:x}"
    field = _Field(FORMAT, serial, progress.plan, left, begun, progress.finished, progress.needs_journal)
    return msgspec.to_builtins(field)


def progress_from_data(data: Data, serial: int) -> Progress | None:
    """`None` unless the field is whole and belongs to this serial. The plan that it named is then stale."""
    try:
        field = msgspec.convert(data, _Field)
        left = int(field.left, 16)
        begun = int(field.begun, 16)
    except (msgspec.ValidationError, ValueError):
        return None
    if (field.version, field.serial) != (FORMAT, serial):
        return None
    return Progress(field.plan, left, begun, field.finished, field.needs_journal)
