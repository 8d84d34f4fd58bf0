"""Applying a plan from start to finish.

`apply_plan` puts the parts together, and then takes three steps:

1. If an earlier try began some changes, it reviews them, and refuses any that cannot end as approved.
2. It writes an opening snapshot, and runs the remaining operations as jobs. `Steps` does those on instances,
   `Invoker` the actions, and the `Evaluator` the rest. Each gives its result to the `Recorder`.
3. It writes the last snapshot, even after a failure or a signal.

`WaitFinder` and `ChainFinder` only listen to the events, to tell the user what waits for what.
"""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from functools import partial

from headway.addresses import Mode
from headway.backends.store import Store
from headway.config.model import Config
from headway.diagnostics import Diagnostic, warning
from headway.engine.applying.chain import ChainFinder
from headway.engine.applying.deleting import Deleter
from headway.engine.applying.intents import Intents
from headway.engine.applying.jobs import PlanJobs, instances_of
from headway.engine.applying.phase import Applying
from headway.engine.applying.provisioning import Provisioning
from headway.engine.applying.recorder import Recorder
from headway.engine.applying.revising import Reviser
from headway.engine.applying.steps import Steps
from headway.engine.applying.waits import WaitFinder
from headway.engine.applying.writing import Writer
from headway.engine.evaluation.blocks import set_root_variables
from headway.engine.evaluation.checks import Checks, stored_form
from headway.engine.evaluation.evaluator import Evaluator
from headway.engine.evaluation.scope import Surroundings, root_frame
from headway.engine.graph.builder import declare
from headway.engine.providers.configurations import ProviderConfigurations
from headway.engine.providers.names import provider_named
from headway.engine.providers.pool import ProviderPool
from headway.engine.resources.client import Clients
from headway.engine.resources.ephemerals import Ephemerals
from headway.engine.resources.objects import without_unknowns
from headway.engine.resources.resuming import ResumeRequest
from headway.engine.running.jobs import Scheduler
from headway.events import Listener
from headway.plans.doubts import doubt_warnings
from headway.plans.model import Action, CheckResult, Plan
from headway.state.model import State, StoredOutput
from headway.state.progress import Progress
from headway.values import NULL, Unknown, Value, plain


async def apply_plan(
    plan: Plan,
    state: State,
    config: Config,
    variables: Mapping[str, Value],
    store: Store,
    surroundings: Surroundings,
    pool: ProviderPool,
    listener: Listener,
    scheduler: Scheduler,
    *,
    seconds: Sequence[float],
    continuing: ResumeRequest | None = None,
) -> tuple[State, list[Diagnostic]]:
    """Run a plan, and return the new state and warnings. All that was done is stored, whatever happens.

    `state` comes from `starting_state`. With `continuing`, a create that is in doubt is not made again.
    `seconds` is what each of the plan's operations is likely to take.
    """
    progress = state.progress
    assert progress
    known_doubts = set(state.doubts)
    await pool.retire(plan.outdated_providers)
    declarations = await declare(config, pool, plan.prior_state.objects, plan.function_providers)
    scheduler.limit_providers(partial(provider_named, config, pool.schemas))
    root = root_frame(
        declarations, surroundings, plan.prior_state, plan.timestamp, applying=True, impure=True
    )
    set_root_variables(root, variables)

    recorder = Recorder(state, store, scheduler)
    waits = WaitFinder(listener)
    chain = ChainFinder(waits)
    providers = ProviderConfigurations(pool)
    clients = Clients(pool, providers, scheduler, chain)
    ephemerals = Ephemerals(scheduler, clients)
    checks = Checks(scheduler.diagnostics)
    intents = Intents(recorder, scheduler)
    deleter = Deleter(scheduler, recorder, intents)
    steps = Steps(
        Writer(scheduler, recorder, intents),
        deleter,
        Provisioning(surroundings, scheduler, recorder, chain, root.variables),
        Reviser(plan.prior_state, continuing or ResumeRequest(), scheduler, recorder, deleter),
        checks,
        clients,
        recorder,
        continuing=continuing is not None,
    )

    phase = Applying(plan, providers, ephemerals, checks, recorder)
    evaluator = Evaluator(root, phase)
    evaluator.add_module_instances(plan.modules)
    instances = instances_of(plan, state, progress, declarations, evaluator)
    phase.expect(instances.values())
    invoker = None
    if plan.invocations:
        from headway.engine.actions.invoking import Invoker

        invoker = Invoker(plan, declarations, evaluator, instances, clients, scheduler, recorder, chain)
    jobs = PlanJobs(plan, progress, instances, declarations, evaluator, steps, invoker)

    async with AsyncExitStack() as while_running:
        await while_running.enter_async_context(ephemerals)
        scheduler.conclude(await scheduler.run(jobs.reviews()))
        _store_planned_outputs(plan, config, recorder)
        _begin_recording(plan, store, recorder, scheduler)
        try:
            waits.start(remaining := jobs.remaining(seconds))
            finished = await scheduler.run(remaining)
            await while_running.aclose()
            await recorder.drain()
            _finish_state(state, plan, checks.results(declarations.nodes, plan.checks), finished=finished)
        finally:
            waits.stop()
            recorder.end()
    chain.announce()
    lost = [each for token, each in state.doubts.items() if token not in known_doubts]
    scheduler.diagnostics.add(*doubt_warnings(lost, state.objects))
    scheduler.conclude(finished)
    return state, list(scheduler.diagnostics)


def _begin_recording(plan: Plan, store: Store, recorder: Recorder, scheduler: Scheduler) -> None:
    """Write the opening snapshot and start the journal, unless the plan has nothing to record."""
    if plan.invocations or any(change.action is not Action.NO_OP for change in plan.changes):
        recorder.begin()
        if store.remark:
            scheduler.diagnostics.add(warning("The journal stays on this machine", store.remark))


def _finish_state(state: State, plan: Plan, checks: Sequence[CheckResult], *, finished: bool) -> None:
    if plan.empties_state and not plan.partial:
        _forget_unused_data(state)
    if not plan.partial:
        _store_checks(state, [] if plan.empties_state else checks)
    if finished:
        state.progress = Progress(plan.id, finished=True)
        for address in plan.dropped_data:
            state.objects.pop(address, None)


def _store_planned_outputs(plan: Plan, config: Config, recorder: Recorder) -> None:
    """As in Terraform and OpenTofu, a value that the plan knows is stored even if the apply fails."""
    for name, change in plan.outputs.items():
        if change.action is Action.DELETE:
            recorder.state.outputs.pop(name, None)
        elif change.vanished:
            left = plain(change.after)
            sensitive = config.root.module.outputs[name].sensitive
            recorder.state.outputs[name] = StoredOutput(
                NULL if isinstance(left, Unknown) else without_unknowns(left), sensitive
            )
        else:
            recorder.set_output(config.root.module.outputs[name], change.after)


def _forget_unused_data(state: State) -> None:
    used = {name for stored in state.objects.values() for name in stored.dependencies}
    for address in list(state.objects):
        if address.resource.mode is Mode.DATA and str(address.block) not in used:
            del state.objects[address]


def _store_checks(state: State, results: Sequence[CheckResult]) -> None:
    """Store the checks' results, unless only their order differs, which other tools leave open."""
    new = stored_form(results)
    old = state.extra.get("check_results") or []
    if not isinstance(old, list) or any(each not in old for each in new) or len(old) != len(new):
        others = {name: data for name, data in state.extra.items() if name != "check_results"}
        state.extra = others | ({"check_results": new} if new else {})
