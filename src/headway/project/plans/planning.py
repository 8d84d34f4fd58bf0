"""Making a plan for a directory."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from headway.addresses import Mode
from headway.backends import Store
from headway.backends.kind import Machine
from headway.config.inputs import Input, gather_inputs
from headway.config.model import Config, Variable
from headway.diagnostics import Diagnostic, HeadwayError, error
from headway.engine.planning.requests import Request
from headway.events import Planned
from headway.plans.inputs import GivenValue, PlanInputs
from headway.plans.model import Action, Plan, PlanFailed, PlanMode
from headway.project.encrypting import encryption_of
from headway.project.environment import environment_warnings
from headway.project.loading import Ask, Variables, final_values, surroundings_of
from headway.project.plans.generated import GENERATED_FILE, GeneratedFile, GenerationFailed
from headway.project.providers import offer_providers, providers_needed
from headway.project.records.estimates import Durations, estimate, past_durations
from headway.project.runs.run import Run
from headway.state.codec import CLEAR
from headway.state.model import State
from headway.values import Value, same


class LoadedPlan(Struct, frozen=True):
    """A plan with what it takes to apply it, beyond what a plan's file may hold."""

    plan: Plan
    config: Config
    variables: Mapping[str, Value]
    """Every variable of the root module, including the ephemeral ones."""


def check_has_files(machine: Machine, config: Config, mode: PlanMode) -> None:
    if not config.files and not mode.destroys:
        detail = f"{machine.directory} has no .tf file. To destroy all that the state holds, run destroy."
        raise error("No configuration files", detail)


def make_plan(
    run: Run,
    machine: Machine,
    store: Store,
    config: Config,
    request: Request,
    variables: Variables,
    ask: Ask,
    generated_name: str = GENERATED_FILE,
) -> LoadedPlan:
    """Plan a directory. If the request generates configuration, messages call that `generated_name`."""
    state = store.read()
    running_calls = _running_calls(run, store, state)
    root = config.root.module
    encryption = encryption_of(machine, root, lambda _: values)
    needs = providers_needed(config, state)
    versions, provider_warnings = offer_providers(run.session.pool, machine, needs, encryption)
    # Only now, so that the providers boot while the engine is imported.
    from headway.engine.planning.planner import Planner

    inputs, variable_warnings = gather_inputs(machine.directory, root, machine.environment, variables, ask)
    values = final_values(root, inputs)
    request = replace(request, variables=values)
    # With a copy of the state in clear, as in `compare`, the keys do not matter.
    variable_warnings += encryption.check() if encryption and store.codec is not CLEAR else ()

    def planner(config: Config, request: Request) -> Planner:
        return Planner(config, state, request, surroundings_of(machine), run.session.pool, run.events)

    def completed(plan: Plan) -> Plan:
        """Add what the engine does not know: where the plan belongs, and what it was made from."""
        return replace(
            generated.noted_in(plan),
            provider_versions=versions,
            location=store.location,
            workspace=store.workspace,
            codec=encryption.plan if encryption else CLEAR,
            ephemeral_variables=[
                name
                for name, each in root.variables.items()
                if each.ephemeral and not _is_default(each, values[name])
            ],
            inputs=_plan_inputs(machine, inputs, state, plan),
        )

    blocks = run.execute(planner(config, request).generate) if request.generate_config else {}
    generated = GeneratedFile(generated_name, blocks)
    try:
        whole = generated.added_to(config)
        planning = planner(whole, replace(request, generate_config=False)).plan
        plan = completed(run.execute(planning, report_at_once=not blocks))
    except HeadwayError as failure:
        partial = completed(failure.plan) if isinstance(failure, PlanFailed) else None
        raise _with_partial_plan(failure, partial, generated) from None
    earlier = [*environment_warnings(machine.environment), *config.warnings, *provider_warnings]
    durations = past_durations(store, machine.environment, plan)
    plan = replace(plan, warnings=[*earlier, *variable_warnings, *running_calls, *plan.warnings])
    plan = _with_estimate(plan, durations, run)
    announce(run, plan, durations)
    return LoadedPlan(plan, whole, values)


def _with_partial_plan(failure: HeadwayError, plan: Plan | None, generated: GeneratedFile) -> HeadwayError:
    if generated.blocks:
        return GenerationFailed(generated.named_in(failure.diagnostics), generated.text, plan)
    return PlanFailed(failure.diagnostics, plan) if plan else failure


def _running_calls(run: Run, store: Store, state: State) -> list[Diagnostic]:
    """Warnings of what a live apply is doing. An apply without the lock keeps every doubt, to store them."""
    if run.command != "plan" or store.lock_info:
        return []
    from headway.project.records.holders import without_running_calls

    return without_running_calls(store, state)


def _with_estimate(plan: Plan, durations: Durations, run: Run) -> Plan:
    seconds, unestimated = estimate(plan, durations, run.parallelism)
    return replace(plan, inputs=replace(plan.inputs, expected_seconds=seconds, unestimated=unestimated))


def _plan_inputs(machine: Machine, inputs: Mapping[str, Input], stored: State, plan: Plan) -> PlanInputs:
    given = {
        name: GivenValue(each.value, str(each.range or each.origin))
        for name, each in inputs.items()
        if name in plan.variables
    }
    now = plan.prior_state.objects
    earlier = {
        address: was
        for address, was in stored.objects.items()
        if address.resource.mode is Mode.DATA
        and (address not in now or now[address].attributes != was.attributes)
    }
    return PlanInputs(str(machine.directory), str(surroundings_of(machine).started_in), given, earlier)


def announce(run: Run, plan: Plan, durations: Durations) -> None:
    """Put a plan and its warnings into the run's stream, unless it is there already."""
    if run.plan is not plan:
        run.plan = plan
        changes = tuple(
            (each.address, each.action) for each in plan.changes if each.action is not Action.NO_OP
        )
        run.events(Planned(changes, *estimate(plan, durations, run.parallelism)))
        run.events.report(plan.warnings)


def _is_default(variable: Variable, value: Value) -> bool:
    return variable.default is not None and same(variable.default, value)
