"""The library: init, validate, plan and apply in one working directory."""

import os
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace as with_fields

from headway.addresses import BUILTIN_PROVIDER, Address, Mode, ProviderSource, parse_address, quote
from headway.backends import StateStore, open_store
from headway.builtin import BuiltinProvider
from headway.config.inputs import Assignment, VariableFile, final_value, gather_inputs
from headway.config.load import load_config, load_snapshot
from headway.config.model import Config, Variable
from headway.diagnostics import Diagnostic, Diagnostics, error
from headway.engine.applying.applier import apply_plan, check_fresh
from headway.engine.jobs import Scheduler
from headway.engine.planning.planner import make_plan
from headway.engine.planning.requests import Request
from headway.engine.scope import Surroundings
from headway.engine.session import Session
from headway.engine.upgrading import TypeSchemas, upgrade_state
from headway.engine.validation import validate
from headway.events import Listener
from headway.install import InitReport, find_installed, install_providers, record_modules
from headway.plans.model import Plan, PlanMode
from headway.state.model import State, StoredOutput
from headway.values import Value, plain

T = TypeVar("T")

DEFAULT_PARALLELISM = 10


class Applied(Struct, frozen=True):
    outputs: Mapping[str, StoredOutput]
    warnings: Sequence[Diagnostic]


class Project:
    """A root module and its state. Whatever fails raises `HeadwayError`."""

    def __init__(
        self,
        directory: str | Path = ".",
        *,
        environment: Mapping[str, str] | None = None,
        listener: Listener | None = None,
        parallelism: int | None = None,
        lock: bool = True,
        lock_timeout: float = 0,
    ) -> None:
        if parallelism is not None and parallelism < 1:
            raise error("Invalid parallelism", "The parallelism must be 1 or more.")
        self.directory = Path(directory).absolute()
        self._environment = dict(os.environ if environment is None else environment)
        self._surroundings = Surroundings(self.directory, Path.cwd(), self._environment)
        self._listener: Listener = listener or (lambda _: None)
        self._parallelism = parallelism or DEFAULT_PARALLELISM
        self._lock, self._lock_timeout = lock, lock_timeout
        self._held: tuple[StateStore, Session] | None = None

    def init(self, *, plugin_dirs: Sequence[str | Path] = (), upgrade: bool = False) -> InitReport:
        """Install the providers that the configuration and the state need."""
        config = load_config(self.directory)
        needs = _needs(config, self._open_store().read())
        report = install_providers(
            self.directory, needs, self._environment, plugin_dirs=plugin_dirs, upgrade=upgrade
        )
        calls = [
            (node.path, node.call.source, node.module.directory) for node in config.root.walk() if node.call
        ]
        record_modules(self.directory, self._environment, calls)
        return with_fields(report, warnings=[*config.warnings, *report.warnings])

    def validate(self) -> Sequence[Diagnostic]:
        """Check the configuration without variables, state or credentials, and return its warnings."""
        config = load_config(self.directory)
        with closing(Session()) as session:
            _, warnings = self._offer_providers(session, _needs(config, None))
            found = self._run(session, partial(validate, config, self._surroundings, session.pool))
        return [*config.warnings, *warnings, *found]

    @contextmanager
    def holding(self, operation: str = "OperationTypeApply") -> Iterator[None]:
        """Hold the state's lock, and keep providers running, from a `plan` through to its `apply`."""
        with self._hold(operation):
            yield

    def plan(
        self,
        *,
        mode: PlanMode = PlanMode.NORMAL,
        variables: Sequence[Assignment | VariableFile] = (),
        replace: Iterable[str] = (),
        ask: Callable[[Variable], str] | None = None,
    ) -> Plan:
        """`variables` win over the environment and the automatic files. `ask` supplies missing ones."""
        replacing = _addresses_to_replace(replace, mode)
        config = load_config(self.directory)
        if not config.files and not mode.destroys:
            detail = f"{self.directory} has no .tf file. To destroy all that the state holds, run destroy."
            raise error("No configuration files", detail)
        with self._hold("OperationTypePlan") as (store, session):
            state = store.read()
            versions, notes = self._offer_providers(session, _needs(config, state))
            values, remarks = self._variables(config, variables, ask)
            request = Request(values, mode, replacing)
            work = partial(
                make_plan, config, state, request, self._surroundings, session.pool, self._listener
            )
            plan = self._run(session, work)
        warnings = [*config.warnings, *notes, *remarks, *plan.warnings]
        return with_fields(plan, provider_versions=versions, warnings=warnings)

    def apply(self, plan: Plan) -> Applied:
        """Carry out a plan, unless the state has changed since it was made."""
        config = load_snapshot(plan.files)
        with self._hold("OperationTypeApply") as (store, session):
            state = store.read()
            check_fresh(plan, state)
            versions, _ = self._offer_providers(session, _needs(config, state))
            if other := [
                source.short for source in versions if plan.provider_versions.get(source) != versions[source]
            ]:
                detail = f"The plan was made with another version of {', '.join(other)}. Make a new plan."
                raise error("Inconsistent dependency lock file", detail)
            work = partial(apply_plan, plan, config, store, self._surroundings, session.pool, self._listener)
            state, warnings = self._run(session, work)
        return Applied(state.outputs, warnings)

    def outputs(self) -> Mapping[str, StoredOutput]:
        return self._open_store().read().outputs

    def describe(self, state: State | None = None) -> tuple[State, TypeSchemas]:
        """The state, or the one given, with the schemas that it takes to read its objects."""
        state = state or self._open_store().read()
        with closing(Session()) as session:
            self._offer_providers(session, _needs(None, state))
            return state, self._run(session, lambda _: upgrade_state(state, session.pool))

    def _open_store(self) -> StateStore:
        return open_store(self.directory, self._environment)

    @contextmanager
    def _hold(self, operation: str) -> Iterator[tuple[StateStore, Session]]:
        if self._held:
            yield self._held
            return
        with ExitStack() as stack:
            store = self._open_store()
            if self._lock:
                stack.enter_context(store.lock(operation, self._lock_timeout))
            self._held = store, stack.enter_context(closing(Session()))
            try:
                yield self._held
            finally:
                self._held = None

    def _run(self, session: Session, work: Callable[[Scheduler], Awaitable[T]]) -> T:
        return session.run(work, self._parallelism, self._listener)

    def _offer_providers(
        self, session: Session, needs: Mapping[ProviderSource, Sequence[str]]
    ) -> tuple[dict[ProviderSource, str], list[Diagnostic]]:
        """Start the installed providers. Returns their versions, and warnings."""
        installed, warnings = find_installed(self.directory, needs, self._environment)
        session.pool.offer(BUILTIN_PROVIDER, BuiltinProvider)
        for found in installed.values():
            from headway.providers.plugin import PluginProvider

            launch = partial(
                PluginProvider, found.executable, found.source, self.directory, self._environment
            )
            session.pool.offer(found.source, launch)
        return {source: found.version for source, found in installed.items()}, warnings

    def _variables(
        self,
        config: Config,
        given: Sequence[Assignment | VariableFile],
        ask: Callable[[Variable], str] | None,
    ) -> tuple[dict[str, Value], list[Diagnostic]]:
        module, values, problems = config.root.module, {}, Diagnostics()
        inputs, warnings = gather_inputs(self.directory, module, self._environment, given, ask)
        for name, variable in module.variables.items():
            with problems.gathering():
                found = inputs.get(name)
                source = (found.value, found.range, found.origin) if found else (None, variable.range)
                values[name] = plain(final_value(variable, *source))
        problems.raise_errors()
        return values, warnings


def _needs(config: Config | None, state: State | None) -> dict[ProviderSource, Sequence[str]]:
    """The state's providers come first, so that its spelling of them wins."""
    needs: dict[ProviderSource, Sequence[str]] = {}
    if state:
        needs |= {stored.provider.source: () for stored in state.objects.values()}
    return needs | dict(config.provider_versions if config else {})


def _addresses_to_replace(texts: Iterable[str], mode: PlanMode) -> list[Address]:
    addresses = []
    for text in texts:
        if mode.destroys or mode is PlanMode.REFRESH_ONLY:
            flag = "-destroy" if mode.destroys else "-refresh-only"
            raise error(
                "Incompatible plan options", f"{flag} creates nothing, so it cannot go with -replace."
            )
        try:
            addresses.append(address := parse_address(text))
        except ValueError as problem:
            raise error("Invalid -replace address", f"{quote(text)} is not an address: {problem}.") from None
        if address.resource.mode is not Mode.MANAGED:
            raise error(
                "Invalid -replace address", f"Only managed resources can be replaced, and not {address}."
            )
    return addresses
