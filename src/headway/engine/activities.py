"""Announcing the start and the end of work on an object."""

from time import monotonic
from types import TracebackType
from typing import Self

from headway.addresses import Address
from headway.engine.objects import label
from headway.events import Activity, Failed, Finished, Listener, Started
from headway.values import NULL, Value


class Announced:
    """Emits `Started` on entry, and `Finished` or `Failed` on exit. Set `result` to label the end."""

    def __init__(
        self,
        listener: Listener,
        address: Address,
        activity: Activity,
        value: Value = NULL,
        provisioner: str = "",
    ) -> None:
        self._listener, self._address, self._activity = listener, address, activity
        self._provisioner, self._value = provisioner, value
        self.result: Value = NULL

    def __enter__(self) -> Self:
        self._began = monotonic()
        self._listener(Started(self._address, self._activity, label(self._value), self._provisioner))
        return self

    def __exit__(self, kind: type | None, failure: BaseException | None, _: TracebackType | None) -> None:
        address, activity, seconds = self._address, self._activity, monotonic() - self._began
        if failure:
            self._listener(Failed(address, activity, seconds, self._provisioner))
        else:
            self._listener(Finished(address, activity, seconds, label(self.result), self._provisioner))
