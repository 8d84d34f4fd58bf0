"""Running a graph of jobs: each once all that it waits for has succeeded, and only so many at a time."""

from __future__ import annotations

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import TypeAlias

from headway.addresses import ProviderSource
from headway.diagnostics import Diagnostics, HeadwayError, error, internal_error
from headway.engine.running.retries import Retries, RetryPolicy
from headway.engine.running.slots import SPARE, URGENT, Slot, Slots

DEFAULT_PARALLELISM = 10
_PREPARING = 30
"""How many more instances may be prepared meanwhile. That keeps both us and the provider busy."""
_STARTED_IN_A_TURN = 64
"""Starting thousands of jobs in one turn of the event loop would leave the first ones' providers idle."""

JobFunction: TypeAlias = Callable[[], Awaitable[object] | None]


class Job:
    """A piece of work, plain or async. One with no work only joins others."""

    __slots__ = ("ended", "name", "released_by", "succeeded", "waits", "way_to_go", "work")

    def __init__(self, name: object, work: JobFunction | None = None, waits: Iterable[Job] = ()) -> None:
        self.name = name
        self.work = work
        self.waits = list(waits)
        self.way_to_go = 0.0
        """How long it will take, with the longest chain that waits for it. That is its rank for a slot."""
        self.released_by: Job | None = None
        """The last of its waits to end."""
        self.ended = False
        self.succeeded = False


current_job: ContextVar[Job] = ContextVar("current_job")


def _rank() -> float:
    job = current_job.get(None)
    return job.way_to_go if job else 0


class Skipped(Exception):
    """A job does not finish, for a reason that is reported elsewhere."""


class Scheduler:
    """The jobs of one plan or apply: their slots, their diagnostics, and the request to stop."""

    def __init__(
        self,
        parallelism: int | None = None,
        retry_policy: RetryPolicy | None = None,
        provider_parallelism: Mapping[str, int] | None = None,
    ) -> None:
        """`provider_parallelism` has the names that the user gave. It holds after `limit_providers`."""
        self.retries = Retries(retry_policy or RetryPolicy())
        self.ending = asyncio.Event()
        """Set at the first signal, which ends every pause."""
        self._draining = False
        self.diagnostics = Diagnostics()
        self.stopping = asyncio.Event()
        self.before_each_start: Callable[[], Awaitable[None]] | None = None
        """Awaited before anything is begun. It may hold that back for a while, or `halt` the run."""
        self._halted = False
        self._slots = Slots(parallelism or DEFAULT_PARALLELISM, lending=parallelism is None)
        self._preparing = None if parallelism else Slots(_PREPARING, lending=False)
        self._provider_parallelism = provider_parallelism or {}
        self._provider_slots: dict[ProviderSource | None, Slots] = {}

    def limit_providers(self, find: Callable[[str], ProviderSource]) -> None:
        """`find` says which provider a name means. Of two limits for one provider, the later holds."""
        for name, limit in self._provider_parallelism.items():
            self._provider_slots[find(name)] = Slots(limit, lending=False)

    async def run(self, jobs: Collection[Job]) -> bool:
        """Run all that can run, and say whether all succeeded. A failure skips its dependents only."""
        unmet = {job: len(job.waits) for job in jobs}
        followers: dict[Job, list[Job]] = defaultdict(list)
        for job in jobs:
            for earlier in job.waits:
                followers[earlier].append(job)
        ready = deque(job for job in jobs if not job.waits)

        def succeed(job: Job) -> None:
            job.ended = job.succeeded = True
            del unmet[job]
            for follower in followers.pop(job, ()):
                unmet[follower] -= 1
                if not unmet[follower]:
                    follower.released_by = job
                    ready.append(follower)

        def start_ready() -> None:
            starting = []
            while ready:
                job = ready.popleft()
                try:
                    pending = job.work() if job.work else None
                except Exception as failure:
                    job.ended = True
                    self._record(failure)
                else:
                    if pending is None:
                        succeed(job)
                    else:
                        starting.append((job, pending))
            starting.sort(key=lambda pair: -pair[0].way_to_go)
            for job, pending in starting[:_STARTED_IN_A_TURN]:
                tasks.create_task(finish(job, pending))
            if later := starting[_STARTED_IN_A_TURN:]:
                tasks.create_task(start_gradually(later))

        async def start_gradually(starting: Iterable[tuple[Job, Awaitable[object]]]) -> None:
            for count, (job, pending) in enumerate(starting, 1):
                tasks.create_task(finish(job, pending))
                if count % _STARTED_IN_A_TURN == 0:
                    await asyncio.sleep(0)

        async def finish(job: Job, pending: Awaitable[object]) -> None:
            current_job.set(job)
            try:
                await pending
            except Exception as failure:
                job.ended = True
                self._record(failure)
            else:
                succeed(job)
                if ready:
                    start_ready()

        async with asyncio.TaskGroup() as tasks:
            start_ready()
        return not unmet

    async def run_each(self, name: object, pieces: Iterable[JobFunction]) -> None:
        """Run independent pieces of one job, which fails if any of them does."""
        if not await self.run([Job(name, work) for work in pieces]):
            raise Skipped

    def _record(self, failure: Exception) -> None:
        # Even our own bug must not cancel the other jobs: a cancelled call's result is lost for good.
        if not isinstance(failure, Skipped):
            reported = failure if isinstance(failure, HeadwayError) else internal_error(failure)
            self.diagnostics.add(*reported.diagnostics)

    def slot(self, provider: ProviderSource | None = None, *, urgent: bool = False) -> Slot:
        """A slot for `async with`. `urgent` work finishes something already begun, and goes first."""
        return self._slot(provider, URGENT if urgent else _rank(), None)

    def slot_later(self, provider: ProviderSource | None = None) -> Slot:
        """One that is only taken at its `begin`. Under a limit that the user set, it is taken at once."""
        return self._slot(provider, _rank(), self._preparing)

    def spare_slot(self, provider: ProviderSource) -> Slot:
        """One that no other work is waiting for."""
        return self._slot(provider, SPARE, None)

    def most_at_once(self, provider: ProviderSource) -> int:
        return self._provider_slots.get(provider, self._slots).size

    def _slot(self, provider: ProviderSource | None, rank: float, preparing: Slots | None) -> Slot:
        """A provider's own limit takes the place of the default, but not of a total that the user set."""
        if not self._provider_slots or (own := self._provider_slots.get(provider)) is None:
            return Slot(self._slots, self.check_going, rank, preparing)
        if self._slots.lending:
            return Slot(own, self.check_going, rank)
        return Slot(self._slots, self.check_going, rank, of_provider=own)

    def halt(self) -> None:
        """Begin nothing more, but let what runs come to its end undisturbed."""
        self._halted = True

    @property
    def halted(self) -> bool:
        """True after `halt` or a request to stop. It may be asked from any thread."""
        return self._halted or self.stopping.is_set()

    async def check_going(self) -> None:
        """Raises `Skipped` if nothing more may be begun."""
        if self.before_each_start:
            await self.before_each_start()
        if self.is_ending:
            raise Skipped

    def drain(self) -> None:
        """Begin nothing more, but disturb neither the running calls nor a wait for the backend."""
        self._draining = True

    @property
    def is_ending(self) -> bool:
        return self.halted or self._draining

    async def pause(self, seconds: float) -> bool:
        """Says whether the time has passed. A run that is ending does not wait for it."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.ending.wait(), seconds)
        return not self.is_ending

    def conclude(self, finished: bool) -> None:
        """Raise unless everything was done without an error."""
        if not finished and (self._draining or self.stopping.is_set() or not self.diagnostics.failed):
            self.diagnostics.add(*error("Interrupted", "The run was stopped before it finished.").diagnostics)
        self.diagnostics.raise_errors()
