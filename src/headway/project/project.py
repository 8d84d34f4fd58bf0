"""The library: init, validate, plan and apply in one working directory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace as with_fields

from headway.addresses import Address, Mode, parse_address, quote
from headway.config.load import load_snapshot
from headway.config.model import Variable
from headway.diagnostics import Diagnostic, error
from headway.engine.applying.applier import apply_plan, check_fresh
from headway.engine.planning.planner import make_plan
from headway.engine.planning.requests import Request
from headway.engine.session import Session
from headway.engine.upgrading import TypeSchemas, upgrade_state
from headway.engine.validation import validate
from headway.events import Listener
from headway.install import InitReport
from headway.plans.model import Plan, PlanMode
from headway.project.directory import Variables, WorkingDirectory, providers_needed
from headway.project.initializing import InitOptions, initialize
from headway.state.model import State, StoredOutput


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
        self.directory = WorkingDirectory(
            directory,
            environment=environment,
            listener=listener,
            parallelism=parallelism,
            lock=lock,
            lock_timeout=lock_timeout,
        )

    def init(self, options: InitOptions | None = None) -> InitReport:
        """Install what the configuration and the state need."""
        return initialize(self.directory, options or InitOptions())

    def validate(self) -> Sequence[Diagnostic]:
        """Check the configuration without variables, state or credentials, and return its warnings."""
        config = self.directory.load_config()
        with closing(Session()) as session:
            _, warnings = self.directory.offer_providers(session, providers_needed(config, None))
            found = self.directory.run(
                session, partial(validate, config, self.directory.surroundings, session.pool)
            )
        return [*config.warnings, *warnings, *found]

    @contextmanager
    def holding(self, operation: str = "OperationTypeApply") -> Iterator[None]:
        """Hold the state's lock, and keep providers running, from a `plan` through to its `apply`."""
        with self.directory.hold(operation):
            yield

    def plan(
        self,
        *,
        mode: PlanMode = PlanMode.NORMAL,
        variables: Variables = (),
        replace: Iterable[str] = (),
        resume: Iterable[str] = (),
        resume_all: bool = False,
        ask: Callable[[Variable], str] | None = None,
    ) -> Plan:
        """`variables` win over the environment and the automatic files. `ask` supplies missing ones."""
        replacing, resuming = _instances("-replace", replace, mode), _instances("-resume", resume, mode)
        if resume_all:
            _check_decides("-resume-all", mode)
        config = self.directory.load_config()
        if not config.files and not mode.destroys:
            detail = (
                f"{self.directory.path} has no .tf file. To destroy all that the state holds, run destroy."
            )
            raise error("No configuration files", detail)
        with self.directory.hold("OperationTypePlan") as (store, session):
            state = store.read()
            versions, notes = self.directory.offer_providers(session, providers_needed(config, state))
            values, remarks = self.directory.variables(config, variables, ask)
            request = Request(values, mode, replacing, resuming, resume_all)
            work = partial(
                make_plan,
                config,
                state,
                request,
                self.directory.surroundings,
                session.pool,
                self.directory.listener,
            )
            plan = self.directory.run(session, work)
        warnings = [*config.warnings, *notes, *remarks, *plan.warnings]
        return with_fields(plan, provider_versions=versions, warnings=warnings)

    def apply(self, plan: Plan) -> Applied:
        """Carry out a plan, unless the state has changed since it was made."""
        config = load_snapshot(plan.files)
        with self.directory.hold("OperationTypeApply") as (store, session):
            state = store.read()
            check_fresh(plan, state)
            versions, _ = self.directory.offer_providers(session, providers_needed(config, state))
            if other := [
                source.short for source in versions if plan.provider_versions.get(source) != versions[source]
            ]:
                detail = f"The plan was made with another version of {', '.join(other)}. Make a new plan."
                raise error("Inconsistent dependency lock file", detail)
            work = partial(
                apply_plan,
                plan,
                config,
                store,
                self.directory.surroundings,
                session.pool,
                self.directory.listener,
            )
            state, warnings = self.directory.run(session, work)
        return Applied(state.outputs, warnings)

    def outputs(self) -> Mapping[str, StoredOutput]:
        return self.directory.open_store().read().outputs

    def describe(self, state: State | None = None) -> tuple[State, TypeSchemas]:
        """The state, or the one given, with the schemas that it takes to read its objects."""
        state = state or self.directory.open_store().read()
        with closing(Session()) as session:
            self.directory.offer_providers(session, providers_needed(None, state))
            return state, self.directory.run(session, lambda _: upgrade_state(state, session.pool))


def _check_decides(flag: str, mode: PlanMode) -> None:
    if mode.destroys or mode is PlanMode.REFRESH_ONLY:
        other = "-destroy" if mode.destroys else "-refresh-only"
        raise error("Incompatible plan options", f"{other} creates nothing, so it cannot go with {flag}.")


def _instances(flag: str, texts: Iterable[str], mode: PlanMode) -> dict[Address, None]:
    """The addresses that a flag names, as an ordered set."""
    addresses: dict[Address, None] = {}
    for text in texts:
        _check_decides(flag, mode)
        try:
            addresses[address := parse_address(text)] = None
        except ValueError as problem:
            raise error(f"Invalid {flag} address", f"{quote(text)} is not an address: {problem}.") from None
        if address.resource.mode is not Mode.MANAGED:
            raise error(
                f"Invalid {flag} address", f"{flag} takes a managed resource, and {address} is not one."
            )
    return addresses
