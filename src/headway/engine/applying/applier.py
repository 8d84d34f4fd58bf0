"""Applying a plan from start to finish."""

from headway.addresses import Mode
from headway.backends.store import Store
from headway.config.model import Config
from headway.diagnostics import Diagnostic, Diagnostics, error, warning
from headway.engine.applying.chain import ChainFinder
from headway.engine.applying.instance import Means
from headway.engine.applying.intents import Intents
from headway.engine.applying.operations import Operations
from headway.engine.applying.provisioning import Provisioning
from headway.engine.applying.recorder import Recorder
from headway.engine.evaluation import set_root_variables
from headway.engine.graph_builder import build_graph
from headway.engine.jobs import Scheduler
from headway.engine.pool import ProviderPool
from headway.engine.scope import Surroundings, root_frame
from headway.events import Listener
from headway.plans.model import Action, Plan
from headway.state.model import State


def check_fresh(plan: Plan, stored: State) -> None:
    prior = plan.prior_state
    if (stored.lineage, stored.serial, stored.journal) != (prior.lineage, prior.serial, prior.journal):
        why = (
            "has changed since"
            if stored.lineage == prior.lineage or not prior.lineage
            else "is not the one for which"
        )
        raise error("Saved plan is stale", f"The state {why} the plan was made. Make a new plan.")


async def apply_plan(
    plan: Plan,
    config: Config,
    store: Store,
    surroundings: Surroundings,
    pool: ProviderPool,
    listener: Listener,
    scheduler: Scheduler,
) -> tuple[State, list[Diagnostic]]:
    """Returns the new state, and warnings. Whatever happens, all that was done is stored when this ends."""
    # The plan has already given the graph's warnings.
    graph = build_graph(config, await pool.load_schemas(), plan.prior_state.objects, Diagnostics())
    root = root_frame(graph, surroundings, plan.prior_state, plan.timestamp, applying=True)
    set_root_variables(root, plan.variables)
    state = plan.prior_state.copy()
    for name, change in plan.outputs.items():
        if change.action is Action.DELETE:
            del state.outputs[name]
    recorder, chain = Recorder(state, store, scheduler.diagnostics, scheduler.halt), ChainFinder(listener)
    provisioning = Provisioning(surroundings, scheduler, chain)
    means = Means(graph, pool, scheduler, recorder, Intents(recorder), provisioning, chain)
    jobs = Operations(plan, root, means).jobs()
    if any(change.action is not Action.NO_OP for change in plan.changes):
        recorder.begin()
        if store.remark:
            scheduler.diagnostics.add(warning("The journal stays on this machine", store.remark))
    try:
        finished = await scheduler.run(jobs)
        await recorder.drain()
        if plan.empties_state:
            _forget_unused_data(state)
    finally:
        recorder.end()
    chain.announce()
    scheduler.conclude(finished)
    return state, list(scheduler.diagnostics)


def _forget_unused_data(state: State) -> None:
    used = {name for stored in state.objects.values() for name in stored.dependencies}
    for address in list(state.objects):
        if address.resource.mode is Mode.DATA and str(address.block) not in used:
            del state.objects[address]
