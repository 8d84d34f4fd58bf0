"""The state while an apply runs. Each result goes to the journal at once, and to a snapshot in time.

Theory of operation
-------------------

`state` always has every result. The recorder's work is to make the backend catch up with it, without
holding up the event loop.

- Records wait in a list. One task, the *writer*, hands all that wait to a thread, which appends them to the
  journal as one frame. The next ones gather meanwhile, so a slow backend gets fewer and larger frames.
- Frames become durable in order. So only an intent is waited for (`record_durably`): once it is durable, so
  is every result that its call builds on.
- After a frame, the writer takes a snapshot if one is due.
- While the backend is away, and after any write has failed, the whole state is kept in a *rescue file* on
  this machine, which is written again after each new record. It goes once the backend has caught up.
- A write that fails for good halts the run, since nothing may be begun that cannot be recorded. Calls that
  are under way still end, and `end` tries once more to store everything.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from headway.backends.patience import Waiter
from headway.backends.store import Store
from headway.config.model import Output
from headway.diagnostics import HeadwayError, error, internal_error
from headway.engine.running.jobs import Scheduler, Skipped
from headway.events import BackendReachable, BackendUnreachable
from headway.state.journal import Result
from headway.state.model import State, StoredOutput
from headway.values import Null, Value, is_known, plain

_GATHERING_SECONDS = 0.002
"""How long a result waits for the next intent to share its frame. That halves the syncs of a chain."""
_MOST_TURNS = 8
"""How many turns of the event loop a frame may wait for more intents."""
_IDLE_TURN_SECONDS = 0.000_02
"""A turn that is quicker than this had nothing else to do."""
QUICK_SECONDS = 0.002
"""While local frames take less, they are written without a thread. That takes a quarter off a chain."""


def seconds_to_next_snapshot(last_took: float) -> float:
    """Snapshots are written as often as fits in a fortieth of the run, and at most once a second."""
    return max(last_took * 40, 1.0)


class Recorder:
    def __init__(self, state: State, store: Store, scheduler: Scheduler) -> None:
        self.state = state
        self._store = store
        self._scheduler = scheduler
        self._loop = asyncio.get_running_loop()
        self._thread = threading.current_thread()
        self._usual_waiter = store.patience.waiter

        self._waiting: list[Result] = []
        """A record leaves this only once it is durable, so that `end` finds whatever is not."""
        self._waiters: list[asyncio.Future[bool]] = []
        """Each is told whether the records of the next frame have become durable."""
        self._recorded = 0
        """How many records there have been."""
        self._writer: asyncio.Task[None] | None = None
        self._gathering: asyncio.TimerHandle | None = None
        self._is_quick = False
        self._next_snapshot = 0.0
        self._reminder: asyncio.TimerHandle | None = None

        self._failure: HeadwayError | None = None
        self._journal_failed = False
        self._backend_away = False
        self._rescued: int | None = None
        """How many records the rescue file covers, if there is one."""
        self._mutex = threading.Lock()
        self._ended = False

    def begin(self) -> None:
        """Open with a snapshot. It holds the plan's moves, and makes the plan stale from here on."""
        self._watch_backend()
        began = time.monotonic()
        try:
            self._store.write(self.state, continuing=True, bump=True, keeps_plan=True)
        except BaseException:
            self._store.patience.waiter = self._usual_waiter
            raise
        # A snapshot takes about ten syncs, so it shows how long the first frame will.
        self._is_quick = self._store.backend.is_local and time.monotonic() - began < QUICK_SECONDS * 10
        self._plan_next_snapshot(began)

    def record(self, result: Result) -> None:
        """Record a result without waiting. No later record becomes durable before this one."""
        self._add(result)
        if self._gathering is None:
            self._gathering = self._loop.call_later(_GATHERING_SECONDS, self._end_gathering)

    async def record_durably(self, result: Result) -> None:
        """Record a result, and wait until the journal has it. Raises `Skipped` if it cannot be written."""
        self._add(result)
        if self._journal_failed:
            raise Skipped
        self._start_writer()
        self._waiters.append(written := self._loop.create_future())
        if not await written:
            raise Skipped

    def set_output(self, output: Output, value: Value) -> None:
        """Store an output. A null one is removed, and one that a partial plan leaves unknown is kept."""
        value = plain(value)
        old = self.state.outputs.get(output.name)
        if isinstance(value, Null):
            self.state.outputs.pop(output.name, None)
        elif is_known(value):
            self.state.outputs[output.name] = StoredOutput(value, output.sensitive, old.extra if old else {})

    async def drain(self) -> None:
        """Wait for the writer, while the event loop still runs."""
        if self._writer:
            await self._writer

    def end(self) -> None:
        """Write the last snapshot. This blocks, so that it also works while the run is being torn down."""
        self._watch_backend()
        try:
            with self._scheduler.diagnostics.gathering():
                self._stop_writer()
                self._write_last_snapshot()
        except BaseException:
            if self._store.applying:
                advice = self._store.rescue_for_good(self.state)
                cut_off = error("Failed to save the state", f"The write was interrupted.\n\n{advice}")
                self._scheduler.diagnostics.add(*cut_off.diagnostics)
            raise
        finally:
            self._store.patience.waiter = self._usual_waiter

    def _add(self, result: Result) -> None:
        self._waiting.append(result)
        self._recorded += 1
        result.apply_to(self.state)
        if self._backend_away or self._failure:
            self._loop.call_soon(self._keep_rescued)

    # The writer

    def _end_gathering(self) -> None:
        self._gathering = None
        if self._waiting:
            self._start_writer()

    def _start_writer(self) -> None:
        if self._writer is None and not (self._journal_failed or self._ended):
            self._writer = asyncio.create_task(self._keep_writing())

    async def _keep_writing(self) -> None:
        self._cancel_reminder()
        while True:
            await _let_others_go_first()
            took_snapshot = await self._write_once()
            if self._journal_failed or not self._waiting:
                break
        if self._journal_failed:
            _tell(self._waiters, durable=False)
        self._writer = None
        if not (took_snapshot or self._failure or self._ended):
            # No record may come for half an hour, and other tools see only snapshots.
            self._reminder = self._loop.call_later(self._next_snapshot - time.monotonic(), self._start_writer)

    async def _write_once(self) -> bool:
        """Write a frame, and a snapshot if one is due. Says whether one was written."""
        recorded = self._recorded
        waiters = self._waiters
        self._waiters = []
        due = time.monotonic() >= self._next_snapshot and not self._failure
        snapshot = self.state.copy() if due else None
        append = partial(self._append, len(self._waiting))
        self._journal_failed = not await self._attempt(append, in_place=self._is_quick)
        self._drop_rescue_within(recorded)
        _tell(waiters, durable=not self._journal_failed)
        if snapshot is None or self._journal_failed or self._rescued is not None:
            return False
        began = time.monotonic()
        written = await self._attempt(partial(self._store.write, snapshot, continuing=True, keeps_plan=True))
        self._drop_rescue_within(recorded)
        self._plan_next_snapshot(began)
        return written

    def _append(self, count: int) -> None:
        if count:
            began = time.monotonic()
            self._store.append(self._waiting[:count])
            self._is_quick = self._store.backend.is_local and time.monotonic() - began < QUICK_SECONDS
            del self._waiting[:count]

    async def _attempt(self, write: Callable[[], None], *, in_place: bool = False) -> bool:
        try:
            if in_place:
                self._unless_ended(write)
            else:
                await asyncio.to_thread(self._unless_ended, write)
        except HeadwayError as failure:
            self._failure = self._failure or failure
        except Exception as bug:
            # Even then, those who wait for their records must be let go.
            self._failure = self._failure or internal_error(bug)
        else:
            return True
        self._scheduler.halt()
        self._keep_rescued()
        return False

    def _unless_ended(self, write: Callable[[], None]) -> None:
        """A thread outlives the task that a second Ctrl-C cancels, and must not undo the last snapshot."""
        with self._mutex:
            if not self._ended:
                write()

    def _plan_next_snapshot(self, began: float) -> None:
        now = time.monotonic()
        self._next_snapshot = now + max(seconds_to_next_snapshot(now - began), self._store.snapshot_interval)

    def _cancel_reminder(self) -> None:
        if self._reminder:
            self._reminder.cancel()

    def _stop_writer(self) -> None:
        self._cancel_reminder()
        if self._writer and self._writer.done() and not self._writer.cancelled():
            self._writer.exception()  # A second Ctrl-C hit it. Unless that is taken, asyncio prints it.
        if self._mutex.locked():
            self._store.rescue(self.state)  # Its thread may be stuck for longer than we have to live.
        with self._mutex:
            self._ended = True

    def _write_last_snapshot(self) -> None:
        with suppress(HeadwayError):
            self._append(len(self._waiting))
        self._store.write(self.state, keeps_plan=True)
        if self._failure:
            first = self._failure.diagnostics[0]
            cause = first.detail.partition("\n\n")[0] or first.summary
            detail = f"{cause}\n\nNo operation was begun after that. All that was done is in the state."
            raise error("The apply could not be recorded as it went", detail)

    # Outages

    def _watch_backend(self) -> None:
        self._store.patience.waiter = Waiter(self._hear, lambda: self._scheduler.halted)

    def _hear(self, event: BackendUnreachable | BackendReachable) -> None:
        if threading.current_thread() is not self._thread:
            self._loop.call_soon_threadsafe(self._hear, event)
            return
        self._backend_away = isinstance(event, BackendUnreachable)
        if isinstance(event, BackendUnreachable):
            self._rescued = self._recorded
            event = replace(event, rescue_file=str(self._store.rescue(self.state) or ""))
        self._usual_waiter.tell(event)

    def _keep_rescued(self) -> None:
        if self._rescued != self._recorded and not self._ended:
            self._rescued = self._recorded
            self._store.rescue(self.state)

    def _drop_rescue_within(self, durable: int) -> None:
        """Remove the rescue file if it holds no more than the first `durable` records, which are stored."""
        if self._rescued is not None and self._rescued <= durable and not self._failure:
            self._rescued = None
            self._store.drop_rescue()


async def _let_others_go_first() -> None:
    """While the loop has work, more intents may be about to come. That halves the syncs of a wide apply."""
    for _ in range(_MOST_TURNS):
        began = time.monotonic()
        await asyncio.sleep(0)
        if time.monotonic() - began < _IDLE_TURN_SECONDS:
            return


def _tell(waiters: Iterable[asyncio.Future[bool]], *, durable: bool) -> None:
    for waiter in waiters:
        if not waiter.done():
            waiter.set_result(durable)
