"""One run of a command, which owns all that lives as long as it does: lock, providers and events.

`running` sends `RunStarted` and gives the `Run`. The lock is taken by the first `lock_to_end`, and the
providers' session is opened when it is first used. At the end the session closes first, because that makes an
apply which was cut off store its results. Then the lock is released, and `RunEnded` is the last event.

Most runs are one step. Within `Project.holding`, a plan and its apply are two steps of one run. A step's
errors are sent as events and raised. An exception from a listener is raised at the end of its own step,
unless that step has failed anyway.
"""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from time import monotonic
from typing import TypeVar

from msgspec import Struct

from headway.backends import Store
from headway.backends.backend import Locked
from headway.backends.patience import Waiter
from headway.diagnostics import Aborted, HeadwayError, error
from headway.engine.running.jobs import Scheduler
from headway.engine.running.retries import RetryPolicy
from headway.engine.running.session import Session
from headway.events import Listener, Outcome, RunEnded, RunStarted, WaitingForLock
from headway.plans.model import Plan
from headway.project.runs.stream import EventStream
from headway.system import signals

T = TypeVar("T")

_LOCK_OPERATIONS = {"plan": "OperationTypePlan", "apply": "OperationTypeApply"}
"""What a lock calls a command, where Terraform and OpenTofu do not use its plain name."""


class RunOptions(Struct, frozen=True, kw_only=True):
    listener: Listener | None = None
    parallelism: int | None = None
    provider_parallelism: Mapping[str, int] = {}
    lock: bool = True
    lock_timeout: float = 0
    retry: int = 0
    retry_on: tuple[str, ...] = ()
    drain: bool = False

    def __post_init__(self) -> None:
        limits = (self.parallelism, *self.provider_parallelism.values())
        if any(limit is not None and limit < 1 for limit in limits):
            raise error("Invalid parallelism", "The parallelism must be 1 or more.")
        self.retry_policy()

    def retry_policy(self) -> RetryPolicy:
        return RetryPolicy.of(self.retry, self.retry_on)


class Run:
    def __init__(self, command: str, options: RunOptions) -> None:
        self.command = command
        self.events = EventStream(options.listener)
        self.outcome = Outcome.SUCCEEDED
        """How the latest step ended."""
        self.plan: Plan | None = None
        """The plan that the run has last told of."""
        self.parallelism = options.parallelism
        self._options = options
        self._applies = 0
        self._store: Store | None = None
        self._sessions = ExitStack()
        self._locks = ExitStack()

    def next_apply_id(self) -> str:
        """The first apply is recorded under the run's own id. With `-defer`, later ones get a number too."""
        self._applies += 1
        return self.events.run_id if self._applies == 1 else f"{self.events.run_id}-{self._applies}"

    @cached_property
    def session(self) -> Session:
        return self._sessions.enter_context(closing(Session()))

    def execute(self, work: Callable[[Scheduler], Awaitable[T]], *, report_at_once: bool = False) -> T:
        """Have the engine work with this run's providers. Its diagnostics may be told as they come."""

        def begin(scheduler: Scheduler) -> Awaitable[T]:
            if report_at_once:
                scheduler.diagnostics.on_add = self.events.report
            return work(scheduler)

        options = self._options
        try:
            return self.session.run(
                begin,
                options.parallelism,
                self.events,
                options.retry_policy(),
                drain=options.drain,
                provider_parallelism=options.provider_parallelism,
            )
        finally:
            # A signal at the very end comes too late for an event of its own.
            self.events.stopping |= self.session.interrupted

    def lock_to_end(self, open_store: Callable[[], Store], *, continuing: str = "") -> Store:
        """The run's state, locked until the run ends. Only the first call opens it."""
        if self._store is None:
            store = open_store()
            self._locks.enter_context(self.lock(store, continuing=continuing))
            self._store = store
        return self._store

    @property
    def store(self) -> Store | None:
        """The state that `lock_to_end` has locked."""
        return self._store

    @contextmanager
    def lock(self, store: Store, operation: str = "", *, continuing: str = "") -> Iterator[None]:
        """Lock a state for a part of the run, unless the user has turned locking off.

        `continuing` is the id of a plan. The lock of a dead run of that plan is taken over.
        """
        operation = operation or _LOCK_OPERATIONS.get(self.command, self.command)
        timeout = self._options.lock_timeout
        store.patience.waiter = Waiter(self.events)
        with ExitStack() as around_release, ExitStack() as stack:
            try:
                if self._options.lock and continuing:
                    from headway.project.records.takeover import lock_or_take_over

                    stack.enter_context(lock_or_take_over(store, operation, timeout, continuing, self.events))
                elif self._options.lock:
                    stack.enter_context(store.lock(operation, timeout, self._waiting))
            except Locked as failure:
                from headway.project.records.holders import with_news

                raise with_news(failure, store) from None
            try:
                yield
            finally:
                # A signal that cut the release short would leave a backend locked.
                around_release.enter_context(signals.postponed())

    def _waiting(self, holder: str) -> None:
        self.events(WaitingForLock(holder))

    @contextmanager
    def step(self) -> Iterator["Run"]:
        self.outcome = Outcome.SUCCEEDED
        try:
            yield self
        except BaseException as failure:
            self.note_failure(failure)
            raise
        finally:
            from_listener = self.events.take_failure()
        if from_listener:
            raise from_listener

    def note_failure(self, failure: BaseException) -> None:
        if isinstance(failure, HeadwayError | Aborted):
            self.events.report(failure.diagnostics)
        interrupted = self.events.stopping or isinstance(failure, KeyboardInterrupt)
        self.outcome = Outcome.INTERRUPTED if interrupted else Outcome.FAILED

    def close(self) -> None:
        with self._locks:
            self._sessions.close()


@contextmanager
def running(command: str, options: RunOptions) -> Iterator[Run]:
    run = Run(command, options)
    began = monotonic()
    run.events(RunStarted(command))
    try:
        with closing(run):
            yield run
    except BaseException as failure:
        run.note_failure(failure)
        raise
    finally:
        run.events(RunEnded(run.outcome, monotonic() - began))
    if from_listener := run.events.take_failure():
        raise from_listener
