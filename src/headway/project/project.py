"""The library: init, validate, plan and apply in one directory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from headway.addresses import Address
from headway.backends import Store
from headway.backends.kind import Machine
from headway.config.early import RootValues
from headway.config.load import load_root_module
from headway.config.model import Config, Module
from headway.diagnostics import Diagnostic
from headway.engine.planning.requests import Request
from headway.events import Listener
from headway.plans.model import Change, Invocation, Plan, PlanMode
from headway.plans.remainder import invocations_left, remainder
from headway.project.encrypting import file_codec
from headway.project.loading import Ask, Variables, asking_once, early_values, load_directory, machine_at
from headway.project.plans.applying import Applied, apply_loaded, prepare, progress_of
from headway.project.plans.generated import GENERATED_FILE
from headway.project.plans.planning import LoadedPlan, check_has_files, make_plan
from headway.project.plans.requests import make_request, parse_managed, resume_request
from headway.project.plans.rounds import Rounds
from headway.project.runs.run import Run, RunOptions, running
from headway.project.stores import store_of
from headway.state.model import StoredOutput
from headway.state.progress import Progress

if TYPE_CHECKING:
    from headway.project.records.model import PastApply, RunStatus
    from headway.project.setup.initializing import Initialized, InitOptions


class Project:
    """A root module and its state. Each call reads the files anew. Whatever fails raises `HeadwayError`."""

    def __init__(
        self,
        directory: str | Path = ".",
        *,
        environment: Mapping[str, str] | None = None,
        listener: Listener | None = None,
        parallelism: int | None = None,
        lock: bool = True,
        lock_timeout: float = 0,
        retry: int = 0,
        retry_on: Iterable[str] = (),
        drain: bool = False,
        provider_parallelism: Mapping[str, int] | None = None,
    ) -> None:
        self._machine = machine_at(directory, environment)
        self._options = RunOptions(
            listener=listener,
            parallelism=parallelism,
            provider_parallelism=dict(provider_parallelism or {}),
            lock=lock,
            lock_timeout=lock_timeout,
            retry=retry,
            retry_on=tuple(retry_on),
            drain=drain,
        )
        self._shared_run: Run | None = None
        self._last_plan: LoadedPlan | None = None
        """Kept so that its apply needs neither the files nor the ephemeral variables again."""
        self._rounds: Rounds | None = None
        self._last_variables = early_values(self._machine)
        """For a backend block or a module's source, in a call that is given no variables of its own."""

    def init(self, options: InitOptions | None = None) -> Initialized:
        """Install what the configuration and the state need."""
        from headway.project.setup.initializing import InitOptions, initialize

        options = options or InitOptions()
        self._early(options.variables or None)
        with running("init", self._options) as run:
            return initialize(run, self._machine, options)

    def validate(self, *, variables: Variables | None = None, query: bool = False) -> Sequence[Diagnostic]:
        """Check the configuration without state or credentials, and return its warnings.

        `variables` serve only a module's source or version that names one. `query` adds the query files.
        """
        from headway.project.configs.validating import validate_config

        with running("validate", self._options) as run:
            early = self._early(variables)
            config = load_directory(self._machine, early, queries=True) if query else self._load(early)
            return validate_config(run, self._machine, config)

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Make one run of a `plan` and its `apply`, which keeps the state's lock and the providers."""
        if self._shared_run:
            yield
            return
        try:
            with running("apply", self._options) as self._shared_run:
                yield
        finally:
            self._shared_run = None

    def plan(
        self,
        *,
        mode: PlanMode = PlanMode.NORMAL,
        variables: Variables = (),
        replace: Iterable[str] = (),
        resume: Iterable[str] = (),
        resume_all: bool = False,
        targets: Iterable[str] = (),
        excludes: Iterable[str] = (),
        generate_config: bool | str = False,
        ask: Ask = None,
        defer: bool = False,
        invoke: str | None = None,
        minimal_refresh: bool = False,
    ) -> Plan:
        """`variables` win over the environment and the automatic files. `ask` supplies missing ones.

        `generate_config` may be a file's name, which messages then use for what is generated.
        With `defer`, what cannot be planned yet is listed in `Plan.deferred`, for `next_round`.
        With `invoke`, the plan runs the action at that address, and nothing else.
        With `minimal_refresh`, an object is refreshed only if it would be updated or replaced.
        """
        with self._step("plan") as run:
            request = make_request(
                mode,
                replacing=replace,
                resuming=resume,
                resume_all=resume_all,
                targets=targets,
                excludes=excludes,
                generate_config=bool(generate_config),
                defer=defer,
                invoke=invoke,
                minimal_refresh=minimal_refresh,
            )
            ask = asking_once(ask)
            early = self._early(variables, ask)
            config = self._load(early)
            check_has_files(self._machine, config, mode)
            name = generate_config if isinstance(generate_config, str) else GENERATED_FILE

            def make(run: Run, request: Request) -> LoadedPlan:
                store = run.lock_to_end(lambda: self._open_store(config.root.module, early))
                return make_plan(run, self._machine, store, config, request, variables, ask, name)

            return self._plan_round(run, Rounds(make, request))

    def next_round(self) -> Plan | None:
        """Once the last plan is applied, plan what it has deferred. `None` if it has deferred nothing."""
        if self._rounds is None:
            return None
        with self._step("plan") as run:
            return self._plan_round(run, self._rounds)

    def _plan_round(self, run: Run, rounds: Rounds) -> Plan:
        self._rounds = None
        self._last_plan = rounds.make_plan(run, rounds.request)
        self._rounds = rounds.after(self._last_plan.plan)
        return self._last_plan.plan

    def apply(
        self,
        plan: Plan,
        *,
        variables: Variables = (),
        ask: Ask = None,
        continuing: bool = False,
        resume: Iterable[str] = (),
        resume_all: bool = False,
    ) -> Applied:
        """Carry out a plan, unless it is stale. A loaded one needs its ephemeral variables again.

        With `continuing`, do what is left of a plan that may have been applied in part. `resume` and
        `resume_all` then keep the objects that it has left unfinished, which are otherwise replaced.
        """
        with self._step("apply") as run:
            request = resume_request(plan, resume, resume_all, continuing=continuing)
            made = self._last_plan if self._last_plan and self._last_plan.plan is plan else None
            loaded = prepare(self._machine, plan, made, variables, ask)
            store = self._hold_for(run, loaded, continuing=continuing)
            return apply_loaded(run, self._machine, store, loaded, request)

    def changes_left(self, plan: Plan, *, variables: Variables = (), ask: Ask = None) -> Sequence[Change]:
        """The changes that `apply(plan, continuing=True)` would make. Raises if the plan is stale."""
        return list(remainder(plan, self._progress_of(plan, variables, ask)))

    def invocations_left(
        self, plan: Plan, *, variables: Variables = (), ask: Ask = None
    ) -> Sequence[Invocation]:
        """The actions that `apply(plan, continuing=True)` would run."""
        return invocations_left(plan, self._progress_of(plan, variables, ask)) if plan.invocations else ()

    def _progress_of(self, plan: Plan, variables: Variables, ask: Ask) -> Progress:
        with self._step("apply") as run:
            made = self._last_plan if self._last_plan and self._last_plan.plan is plan else None
            loaded = self._last_plan = prepare(self._machine, plan, made, variables, ask)
            return progress_of(self._hold_for(run, loaded, continuing=True), plan)

    def load_plan(self, path: str | Path, *, variables: Variables = ()) -> Plan:
        """Read a saved plan, which may be encrypted. `variables` serve the encryption block."""
        from headway.plans.file import load_plan

        codec = file_codec(self._machine, early_values(self._machine, variables), "plan")
        return load_plan(self._machine.directory / path, codec)

    def import_object(self, address: str, id: str, *, variables: Variables = (), ask: Ask = None) -> Address:
        """Take an existing object into the state, at an address that the configuration declares."""
        from headway.project.plans.importing import check_declared, import_object

        with self._step("import") as run:
            target = parse_managed("import", address)
            ask = asking_once(ask)
            early = self._early(variables, ask)
            config = self._load(early)
            check_declared(config, target)
            store = run.lock_to_end(lambda: self._open_store(config.root.module, early))
            import_object(run, self._machine, store, config, target, id, variables, ask)
        return target

    def outputs(self, *, variables: Variables | None = None) -> Mapping[str, StoredOutput]:
        """The root module's outputs, as the last snapshot of the state has them."""
        return self._store_to_read(variables).read_snapshot().outputs

    def status(self, *, variables: Variables | None = None) -> RunStatus:
        """What the apply of this state is doing now, on any machine. This takes no lock."""
        from headway.project.records.status import read_status

        return read_status(self._store_to_read(variables))

    def history(self, *, variables: Variables | None = None) -> Sequence[PastApply]:
        """The last 100 applies of this state, newest first."""
        from headway.project.records.status import read_history

        return read_history(self._store_to_read(variables))

    def _step(self, command: str) -> AbstractContextManager[Run]:
        return self._shared_run.step() if self._shared_run else running(command, self._options)

    def _hold_for(self, run: Run, loaded: LoadedPlan, *, continuing: bool) -> Store:
        """The state is found by the plan's own configuration and variables, whatever the files say now."""
        self._last_variables = lambda _: loaded.variables
        return run.lock_to_end(
            lambda: self._open_store(loaded.config.root.module, self._last_variables),
            continuing=loaded.plan.id if continuing else "",
        )

    def _early(self, variables: Variables | None, ask: Ask = None) -> RootValues:
        if variables is not None:
            self._last_variables = early_values(self._machine, variables, ask)
        return self._last_variables

    def _store_to_read(self, variables: Variables | None) -> Store:
        if self._shared_run and self._shared_run.store:
            return self._shared_run.store
        return self._open_store(load_root_module(self._machine.directory), self._early(variables))

    def _load(self, variables: RootValues) -> Config:
        return load_directory(self._machine, variables)

    def _open_store(self, root: Module, variables: RootValues) -> Store:
        return store_of(self._machine, root, variables)


class ProjectWithStore(Project):
    """A project that is handed its state, as by `-state`, so that its backend block does not matter."""

    def __init__(self, machine: Machine, options: RunOptions, store: Store) -> None:
        super().__init__(machine.directory, environment=machine.environment, **asdict(options))
        self._store = store

    def _load(self, variables: RootValues) -> Config:
        return load_directory(self._machine, variables, state_given=True)

    def _open_store(self, root: Module, variables: RootValues) -> Store:
        return self._store
