"""The state while an apply runs: every result goes through here, and on to the store."""

import asyncio
import time
from collections.abc import Callable

from msgspec.structs import replace

from headway.addresses import Address
from headway.backends.interface import StateStore
from headway.config.model import Output
from headway.diagnostics import HeadwayError
from headway.engine.objects import without_unknowns
from headway.state.model import State, StoredObject, StoredOutput
from headway.values import Null, Value, plain

_SHARE_OF_TIME = 20
"""Snapshots are written as often as fits in a twentieth of the run."""


class Recorder:
    def __init__(self, state: State, store: StateStore, give_up: Callable[[], None]) -> None:
        """`give_up` is called if a snapshot fails: nothing should be done that cannot be recorded."""
        self.state, self._store, self._give_up = state, store, give_up
        self._next_snapshot = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def put(self, address: Address, stored: StoredObject, *, depose_as: str | None = None) -> None:
        """Store an object. With `depose_as`, the one in its place is kept under that key."""
        objects = self.state.objects
        if depose_as:
            objects[replace(address, deposed=depose_as)] = objects[address]
        objects[address] = stored
        self._changed()

    def remove(self, address: Address) -> None:
        del self.state.objects[address]
        self._changed()

    def set_output(self, output: Output, value: Value) -> None:
        """A null output is not stored."""
        value, old = without_unknowns(plain(value)), self.state.outputs.get(output.name)
        if isinstance(value, Null):
            self.state.outputs.pop(output.name, None)
        else:
            self.state.outputs[output.name] = StoredOutput(value, output.sensitive, old.extra if old else {})

    def _changed(self) -> None:
        if self._timer is None:
            delay = max(0.0, self._next_snapshot - time.monotonic())
            self._timer = asyncio.get_running_loop().call_later(delay, self._snapshot_in_passing)

    def _snapshot_in_passing(self) -> None:
        try:
            self.snapshot()
        except HeadwayError:
            self._give_up()  # The last snapshot tries again, and reports.

    def snapshot(self) -> None:
        if self._timer:
            self._timer.cancel()
        began = time.monotonic()
        self._store.write(self.state)
        self._timer = None
        self._next_snapshot = began + (time.monotonic() - began) * _SHARE_OF_TIME
