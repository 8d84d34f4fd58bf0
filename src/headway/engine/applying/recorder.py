"""The state while an apply runs. Each result goes to the journal at once, and to a snapshot in time."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from headway.backends.store import Store
from headway.config.model import Output
from headway.diagnostics import Diagnostics, HeadwayError, error
from headway.engine.jobs import Skipped
from headway.state.journal import Result
from headway.state.model import State, StoredOutput
from headway.values import Null, Value, is_known, plain

_SHARE_OF_TIME = 20
"""Snapshots are written as often as fits in a twentieth of the run."""
_LEAST_SECONDS_APART = 1.0


class Recorder:
    """One task writes all waiting records as one frame, off the event loop, while the next ones gather."""

    def __init__(self, state: State, store: Store, problems: Diagnostics, halt: Callable[[], None]) -> None:
        """`halt` is called when a write fails: nothing may be begun that cannot be recorded."""
        self.state, self._store, self._problems, self._halt = state, store, problems, halt
        self._waiting: list[Result] = []
        self._written: asyncio.Future[bool] | None = None
        """Whether the records that are waiting now have become durable."""
        self._writer: asyncio.Task[None] | None = None
        self._next_snapshot = 0.0
        self._failure: HeadwayError | None = None

    def begin(self) -> None:
        """Open with a snapshot. It holds the plan's moves, and makes the plan stale from here on."""
        began = time.monotonic()
        self._store.write(self.state, continuing=True, bump=True)
        self._plan_next_snapshot(began)

    def record(self, result: Result) -> None:
        """Records become durable in order, so whatever follows from this one need not wait for it."""
        result.apply_to(self.state)
        self._waiting.append(result)
        if self._writer is None and self._failure is None:
            self._writer = asyncio.create_task(self._keep_writing())

    async def record_durably(self, result: Result) -> None:
        """Raises `Skipped` if the record could not be written."""
        self.record(result)
        if self._written is None:
            self._written = asyncio.get_running_loop().create_future()
        if self._failure or not await asyncio.shield(self._written):
            raise Skipped

    def set_output(self, output: Output, value: Value) -> None:
        """A null output is not stored. One that needs what a partial plan left out stays as it was."""
        value, old = plain(value), self.state.outputs.get(output.name)
        if isinstance(value, Null):
            self.state.outputs.pop(output.name, None)
        elif is_known(value):
            self.state.outputs[output.name] = StoredOutput(value, output.sensitive, old.extra if old else {})

    async def _keep_writing(self) -> None:
        while self._waiting and not self._failure:
            records, written, self._waiting, self._written = self._waiting, self._written, [], None
            snapshot = self.state.copy() if time.monotonic() >= self._next_snapshot else None
            await self._attempt(lambda: self._store.append(records))  # noqa: B023
            if written:
                written.set_result(not self._failure)
            if snapshot and not self._failure:
                began = time.monotonic()
                await self._attempt(lambda: self._store.write(snapshot, continuing=True))  # noqa: B023
                self._plan_next_snapshot(began)
        if self._failure and self._written:
            self._written.set_result(False)
        self._writer = None

    async def _attempt(self, write: Callable[[], None]) -> None:
        try:
            await asyncio.to_thread(write)
        except HeadwayError as failure:
            self._failure = failure
            self._halt()

    def _plan_next_snapshot(self, began: float) -> None:
        now = time.monotonic()
        self._next_snapshot = now + max((now - began) * _SHARE_OF_TIME, _LEAST_SECONDS_APART)

    async def drain(self) -> None:
        if self._writer:
            await self._writer

    def end(self) -> None:
        """Write the last snapshot. This blocks, so that it also works while the run is being torn down."""
        with self._problems.gathering():
            if self._waiting:
                with suppress(HeadwayError):
                    self._store.append(self._waiting)
            self._store.write(self.state)
            if self._failure:
                cause = self._failure.diagnostics[0].detail.partition("\n\n")[0]
                detail = f"{cause}\n\nNo operation was begun after that. All that was done is in the state."
                raise error("The apply could not be recorded as it went", detail)
