"""Work on one object, as the outside sees it: its start, its status, and its end."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable
from time import monotonic
from types import TracebackType
from typing import Self

from msgspec.structs import replace

from headway.addresses import Address
from headway.diagnostics import HeadwayError, Severity
from headway.engine.resources.objects import label
from headway.engine.running.slots import Slot
from headway.events import Activity, Failed, Finished, Invoked, Listener, Started, Status, StatusChanged
from headway.providers.evidence import Evidence
from headway.providers.interface import RemoteObject, Unfinished
from headway.values import NULL, Value
from headway.values.secrets import masker

_STATUS_SECONDS_APART = 0.1
_LONGEST = {"phase": 32, "step": 64, "message": 200, "state": 64, "wanted": 200, "error_code": 64}
_ESCAPE_CODE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)?)"


class Work:
    """Emits `Started` on entry, and `Finished` or `Failed` on exit. It is also a provider's `Channel`.

    Entering it again, for a part of the work, emits nothing. Nor does one that is never entered.
    """

    token = ""
    evidence: Evidence | None = None
    invoked: Invoked | None = None
    result: Value = NULL
    """Set this to label the end."""
    on_checkpoint: Callable[[RemoteObject, Unfinished, bool], Awaitable[None]] | None = None
    secrets: Callable[[], Iterable[str]] = tuple

    def __init__(
        self,
        listener: Listener,
        slot: Slot,
        address: Address,
        activity: Activity,
        value: Value = NULL,
        provisioner: str = "",
    ) -> None:
        self._listener = listener
        self._slot = slot
        self.address = address
        self._activity = activity
        self._provisioner = provisioner
        self._value = value
        self._newest: Status | None = None
        self._shown: Status | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._mask: Callable[[str], str] | None = None
        self._open = False
        self._depth = 0
        self._is_plan = activity is Activity.PLAN

    def __enter__(self) -> Self:
        self._depth += 1
        if self._depth > 1:
            return self
        self._began = monotonic()
        self._open = True
        if not self._is_plan:
            self._listener(
                Started(self.address, self._activity, label(self._value), self._provisioner, self.invoked)
            )
        return self

    def __exit__(self, kind: type | None, failure: BaseException | None, _: TracebackType | None) -> None:
        self._depth -= 1
        if self._depth:
            return
        self._open = False
        if self._timer:
            self._timer.cancel()
        if failure:
            self._show_newest()
        if self._is_plan and not self._shown:
            return
        address = self.address
        activity = self._activity
        seconds = monotonic() - self._began
        if not failure:
            self._listener(
                Finished(address, activity, seconds, label(self.result), self._provisioner, self.invoked)
            )
            return
        self._listener(Failed(address, activity, seconds, self._provisioner, self.invoked))
        if isinstance(failure, HeadwayError) and self._shown:
            last = f"Its last status was: {self._shown.summary}"
            raise HeadwayError(
                replace(each, detail=f"{each.detail}\n\n{last}".strip())
                if each.severity is Severity.ERROR
                else each
                for each in failure.diagnostics
            ) from None

    def report(self, status: Status) -> None:
        """The first is shown at once. After that only the newest is, a few times a second."""
        self._newest = status
        if self._open and self._timer is None:
            self._tick()

    def _tick(self) -> None:
        self._timer = None
        if self._newest:
            self._show_newest()
            self._timer = asyncio.get_running_loop().call_later(_STATUS_SECONDS_APART, self._tick)

    def _show_newest(self) -> None:
        if (status := self._newest) is None:
            return
        self._newest = None
        self._mask = self._mask or masker(self.secrets())
        status = clean_status(status, self._mask)
        if status != self._shown:
            if self._is_plan and not self._shown:
                # Planning is announced only where the provider has something to say about it.
                self._listener(Started(self.address, self._activity))
            self._shown = status
            self._listener(StatusChanged(self.address, self._activity, status))

    def lend(self) -> None:
        self._slot.lend()

    async def reclaim(self) -> None:
        await self._slot.reclaim()

    async def checkpoint(self, reached: RemoteObject, unfinished: Unfinished, token_honoured: bool) -> None:
        if self.on_checkpoint:
            await self.on_checkpoint(reached, unfinished, token_honoured)
            self._mask = None  # The object may have gained a secret.
        await self._slot.reclaim()


def clean_status(status: Status, mask: Callable[[str], str]) -> Status:
    """A provider's status as data: short lines of printable text with no secrets, and numbers in range."""
    texts = {
        name: _line(text, most, mask) for name, most in _LONGEST.items() if (text := getattr(status, name))
    }
    limits = {"percent": 100.0, "retry_in_seconds": 1e9, "timeout_in_seconds": 1e9}
    numbers = {
        name: min(max(number, 0.0), most) if number == number else None
        for name, most in limits.items()
        if (number := getattr(status, name)) is not None
    }
    return replace(status, **texts, **numbers)


def _line(text: str, most: int, mask: Callable[[str], str]) -> str:
    # Masking comes before the cut, which could leave the first half of a secret.
    text = mask(text)[: most * 8]
    if not text.isprintable():
        printable = (char if char.isprintable() else " " for char in re.sub(_ESCAPE_CODE, "", text))
        text = mask(" ".join("".join(printable).split()))
    return text if len(text) <= most else f"{text[: most - 3]}..."
