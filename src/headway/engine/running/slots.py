"""The limit on how many operations run at once.

An operation takes a slot before it calls a provider's service, and gives it back when it ends. Those
that find no slot free wait, and the one with the longest way still to go is next. Two things keep the slots
busy, and both are off when the user sets `-parallelism`, because that limit is then meant strictly:

- An operation that only waits for the cloud lends its slot to another, and reclaims one to go on.
- While all slots are taken, some more operations may prepare: they evaluate their arguments and have the
  provider validate them, which reaches no service. The places for that are a second set of slots.
"""

import asyncio
from collections.abc import Awaitable, Callable
from heapq import heappop, heappush
from itertools import count
from math import inf
from time import monotonic
from typing import Self

URGENT = inf
"""The rank of work that finishes something already begun."""
SPARE = -inf
"""The rank of work that only uses the slots which nothing else wants."""


class Slots:
    def __init__(self, size: int, *, lending: bool, soon_seconds: float = 0.25) -> None:
        self.size = size
        self.free = size
        self.lending = lending
        """Whether an operation that only waits gives its slot away."""
        self.turns_come_soon = False
        """Whether the last operation that had to wait for a slot got one within `soon_seconds`."""
        self._soon_seconds = soon_seconds
        self._queue: list[tuple[float, int, asyncio.Future[None]]] = []
        self._arrivals = count()
        self._handing_on = False

    def would_be_next(self, rank: float) -> bool:
        """Whether others are waiting, and all of them have a lower rank."""
        return bool(self._queue) and -rank < self._queue[0][0]

    async def take(self, rank: float) -> bool:
        """Wait for a slot, and say whether it came soon. Equal ranks are served as they arrive."""
        if self.free and (not self._queue or self.would_be_next(rank)):
            self.free -= 1
            return True
        turn = asyncio.get_running_loop().create_future()
        heappush(self._queue, (-rank, next(self._arrivals), turn))
        asked = monotonic()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.give_back()
            raise
        self.turns_come_soon = monotonic() - asked < self._soon_seconds
        return self.turns_come_soon

    def give_back(self, rank: float = SPARE) -> None:
        """After a holder that outranks all who wait, so may its followers. They get two turns to ask."""
        self.free += 1
        if rank > SPARE and self.would_be_next(rank):
            self._handing_on = True
            loop = self._queue[0][2].get_loop()
            loop.call_soon(loop.call_soon, self._hand_on)
        elif not self._handing_on:
            self._hand_on()

    def _hand_on(self) -> None:
        self._handing_on = False
        while self.free and self._queue:
            if not (turn := heappop(self._queue)[2]).done():
                self.free -= 1
                turn.set_result(None)


class Slot:
    """One operation's claim to a slot, for `async with`. `check` may refuse it once its turn has come.

    With `preparing`, the operation first gets one of those places, and has no slot until it calls `begin`.
    With `of_provider`, it needs one of those too. It waits for that first, and so holds up no other provider.
    """

    def __init__(
        self,
        slots: Slots,
        check: Callable[[], Awaitable[None]],
        rank: float = 0,
        preparing: Slots | None = None,
        of_provider: Slots | None = None,
    ) -> None:
        self._slots = slots
        self._check = check
        self._rank = rank
        self._preparing = preparing
        self._of_provider = of_provider
        self._held = False
        self._ended = False

    async def __aenter__(self) -> Self:
        if self._preparing and not self._preparing.free and self._slots.would_be_next(self._rank):
            self._preparing = None  # Those who fill the places are all to come after it.
        if self._preparing:
            await self._preparing.take(self._rank)
        else:
            await self._take(self._rank)
            self._held = True
        try:
            await self._check()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._ended = True
        self._stop_preparing()
        self.release()

    async def _take(self, rank: float) -> None:
        if self._of_provider:
            await self._of_provider.take(rank)
        try:
            await self._slots.take(rank)
        except BaseException:
            if self._of_provider:
                self._of_provider.give_back()
            raise

    def _give_back(self) -> None:
        self._slots.give_back(self._rank)
        if self._of_provider:
            self._of_provider.give_back(self._rank)

    @property
    def comes_soon(self) -> bool:
        """Whether the operation is still preparing, and is likely to get its slot in a moment."""
        return self._preparing is not None and self._slots.turns_come_soon

    async def begin(self) -> bool:
        """End the preparation and wait for a slot. Says whether that came soon."""
        if self._preparing is None:
            return True
        came_soon = await self._slots.take(self._rank)
        self._held = True
        self._stop_preparing()
        await self._check()
        return came_soon

    def _stop_preparing(self) -> None:
        if self._preparing:
            self._preparing.give_back()
            self._preparing = None

    def lend(self) -> None:
        if self._slots.lending:
            self.release()

    async def reclaim(self) -> None:
        if not (self._held or self._preparing):
            await self._take(URGENT)
            if self._held or self._ended:
                self._give_back()
            else:
                self._held = True

    def release(self) -> None:
        if self._held:
            self._held = False
            self._give_back()
