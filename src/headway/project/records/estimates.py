"""How long an operation, or a whole plan, will take, to judge by past applies."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from headway.addresses import Address
from headway.backends import Store
from headway.diagnostics import HeadwayError
from headway.events import Activity, Event, Failed, Finished, Listener, Started, Status, StatusChanged
from headway.plans.model import Action, Plan
from headway.plans.operations import Operation, OperationKind

if TYPE_CHECKING:
    from headway.project.records.model import PastApply

WORTH_TELLING_SECONDS = 1.0
"""An operation that is usually quicker gets no estimate, which would only add to the noise."""
_SAMPLES_BY_ADDRESS = 5
_SAMPLES_BY_TYPE = 50
_ACTIVITIES = {
    OperationKind.READ: Activity.READ,
    OperationKind.WRITE: Activity.CREATE,
    OperationKind.DELETE: Activity.DELETE,
    OperationKind.PROVISION: Activity.PROVISION,
    OperationKind.INVOKE: Activity.INVOKE,
}
_NUMBERED = (Activity.PROVISION, Activity.INVOKE)
"""One instance may have several of these, which have nothing in common."""


class Durations:
    """The median of an operation's latest successes: at its own address, or else of its type and action."""

    def __init__(self, history: Iterable["PastApply"] = ()) -> None:
        self._by_address = defaultdict[tuple[str, Activity, int], list[float]](list)
        self._by_type = defaultdict[tuple[str, Activity], list[float]](list)
        for apply in history:
            seen = Counter[tuple[str, Activity]]()
            for change in apply.changes:
                if change.error is not None:
                    continue
                position = 0
                if change.action in _NUMBERED:
                    position = seen[change.address, change.action]
                    seen[change.address, change.action] += 1
                else:
                    self._by_type[change.type, change.action].append(change.seconds)
                self._by_address[change.address, change.action, position].append(change.seconds)

    def __bool__(self) -> bool:
        return bool(self._by_address)

    def of(self, address: Address, activity: Activity, position: int = 0) -> float | None:
        """`position` says which of an instance's provisioners, or of its actions, it is."""
        if self._by_address and (samples := self._by_address.get((address.instance, activity, position))):
            return _median(samples[:_SAMPLES_BY_ADDRESS])
        return self._type_medians.get((address.resource.type, activity))

    @cached_property
    def _type_medians(self) -> dict[tuple[str, Activity], float]:
        return {key: _median(samples[:_SAMPLES_BY_TYPE]) for key, samples in self._by_type.items()}


def _median(samples: list[float]) -> float:
    return sorted(samples)[len(samples) // 2]


def past_durations(store: Store, environment: Mapping[str, str], plan: Plan) -> Durations:
    """A history that cannot be read gives no estimates, and no error. An empty plan needs none."""
    if not plan.invocations and all(change.action is Action.NO_OP for change in plan.changes):
        return Durations()
    from headway.project.records.storage import keeps_history, records_of

    with suppress(HeadwayError):
        if keeps_history(environment) and (records := records_of(store)):
            return Durations(records.history())
    return Durations()


class Estimate(NamedTuple):
    seconds: float | None = None
    unknown: int = 0
    """How many operations have no past, and so are not counted."""


def estimate(plan: Plan, durations: Durations, parallelism: int | None) -> Estimate:
    """The plan's longest chain. With `-parallelism`, it is at least each slot's share of the work."""
    if not durations:
        return Estimate()
    ends: list[float] = []
    work = 0.0
    unknown = 0
    for operation, activity in with_activities(plan):
        seconds = 0.0
        if activity and operation.address:
            found = durations.of(operation.address, activity, operation.position)
            unknown += found is None
            seconds = found or 0
        work += seconds
        ends.append(seconds + max((ends[earlier] for earlier in operation.after), default=0))
    longest = max(*ends, work / parallelism if parallelism else 0) if work else 0
    return Estimate(round(longest, 3), unknown) if longest >= WORTH_TELLING_SECONDS else Estimate()


def likely_seconds(plan: Plan, durations: Durations) -> list[float]:
    """For each operation. One with no past counts as a usual one, so with no history, depth decides."""
    if not durations:
        return [float(operation.kind in _ACTIVITIES) for operation in plan.operations]
    found = [
        durations.of(operation.address, activity, operation.position) if activity and operation.address else 0
        for operation, activity in with_activities(plan)
    ]
    usual = _median([seconds for seconds in found if seconds] or [1])
    return [usual if seconds is None else seconds for seconds in found]


def with_activities(plan: Plan) -> Iterator[tuple[Operation, Activity | None]]:
    """Each operation of a plan, with what its events will call it if it has any."""
    updated = {change.address for change in plan.changes if change.action is Action.UPDATE}
    for operation in plan.operations:
        activity = _ACTIVITIES.get(operation.kind)
        updates = activity is Activity.CREATE and operation.address in updated
        yield operation, Activity.UPDATE if updates else activity


class Estimator:
    """A listener that passes every event on, and adds `expected_seconds` to each operation's status."""

    def __init__(self, durations: Durations, listener: Listener) -> None:
        self._durations = durations
        self._listener = listener
        self._expected: dict[tuple[Address, Activity], float] = {}
        self._seen = Counter[tuple[Address, Activity]]()

    def __call__(self, event: Event) -> None:
        match event:
            case Started():
                self._listener(event)
                self._begin(event.address, event.activity)
                return
            case StatusChanged() if seconds := self._expected.get((event.address, event.activity)):
                event = replace(event, status=replace(event.status, expected_seconds=seconds))
            case Finished() | Failed():
                self._expected.pop((event.address, event.activity), None)
        self._listener(event)

    def _begin(self, address: Address, activity: Activity) -> None:
        position = 0
        if activity in _NUMBERED:
            position = self._seen[address, activity]
            self._seen[address, activity] += 1
        seconds = self._durations.of(address, activity, position)
        if seconds and seconds >= WORTH_TELLING_SECONDS:
            self._expected[address, activity] = seconds
            status = Status(expected_seconds=seconds, source="inferred")
            self._listener(StatusChanged(address, activity, status))
