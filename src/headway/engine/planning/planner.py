"""Making a plan: build the graph, walk it, and finish the draft."""

import time
from collections.abc import Iterable

from msgspec.structs import replace

from headway.addresses import Mode, ProviderSource
from headway.config.model import Config
from headway.engine.dependencies import spread_create_first
from headway.engine.evaluation import set_root_variables
from headway.engine.graph import Graph
from headway.engine.graph_builder import build_graph
from headway.engine.jobs import Scheduler
from headway.engine.nodes import BlockNode, Node, OutputNode, ProviderNode
from headway.engine.objects import stored_value
from headway.engine.planning.actions import provisioners_to_run
from headway.engine.planning.doubts import doubt_warnings
from headway.engine.planning.draft import Draft
from headway.engine.planning.hints import resume_warnings, skipped_provisioner_warnings
from headway.engine.planning.moves import implied_moves
from headway.engine.planning.outputs import output_changes
from headway.engine.planning.relevance import relevant_attributes
from headway.engine.planning.requests import Request, not_resumable, unmatched
from headway.engine.planning.walk import Walk
from headway.engine.pool import ProviderPool
from headway.engine.scope import Surroundings, root_frame
from headway.engine.validation import Validator
from headway.events import Listener
from headway.plans.model import Action, Change, Plan, PlanMode
from headway.schema.model import ResourceSchema
from headway.state.model import State


async def make_plan(
    config: Config,
    stored: State,
    request: Request,
    surroundings: Surroundings,
    pool: ProviderPool,
    listener: Listener,
    scheduler: Scheduler,
) -> Plan:
    mode, timestamp = request.mode, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    graph = build_graph(config, await pool.load_schemas(), stored.objects, scheduler.diagnostics)
    root = root_frame(graph, surroundings, stored, timestamp, applying=False)
    set_root_variables(root, request.variables)
    draft = Draft(stored, implied_moves(config, stored))
    walk = Walk(graph, root, draft, request, pool, scheduler, listener)
    scheduler.conclude(await walk.run())

    unchecked = [node for node in graph.nodes if node not in walk.checked]
    if mode.destroys:
        unchecked = [node for node in unchecked if isinstance(node, BlockNode | ProviderNode)]
    scheduler.conclude(await Validator(graph, pool, scheduler, surroundings).validate(unchecked))

    changes = _in_order(_with_create_first_spread(draft.changes, graph, draft.state))
    scheduler.diagnostics.add(
        *unmatched("-replace", request.replace, changes),
        *unmatched("-resume", request.resume, changes),
        *not_resumable(request.resume, changes),
        *resume_warnings(changes, draft.state, graph),
        *skipped_provisioner_warnings(changes, draft.state, graph),
        *doubt_warnings(draft.state.doubts.values()),
    )
    outputs = output_changes(config.root.module.outputs, root.outputs, stored.outputs, mode)
    changed: list[Node] = [
        graph.node_for(c.address, c.provider) for c in changes if c.action is not Action.NO_OP
    ]
    changed += [
        node
        for node in _root_outputs(graph)
        if node.output.name in outputs and outputs[node.output.name].action is not Action.NO_OP
    ]
    drift = [c for c in draft.drift if mode is PlanMode.REFRESH_ONLY or c.action is not Action.NO_OP]
    if mode.destroys:
        drift = []  # It explains nothing where everything goes.
    _drop_unreadable_data(draft.state, graph)
    return Plan(
        changes=changes,
        outputs=outputs,
        drift=_in_order(drift),
        prior_state=draft.state,
        variables=request.variables,
        files=config.files,
        schemas=_schemas(graph, [*changes, *drift], draft.state),
        timestamp=timestamp,
        modules=[frame.address for path in config.modules if path for frame in walk.frames[path]],
        empties_state=mode.destroys,
        ui_mode=mode,
        relevant=relevant_attributes(changed, walk.frames),
        warnings=tuple(scheduler.diagnostics),
    )


def _root_outputs(graph: Graph) -> list[OutputNode]:
    return [node for node in graph.nodes if isinstance(node, OutputNode) and not node.module.path]


def _in_order(changes: Iterable[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: change.address.order())


def _with_create_first_spread(changes: list[Change], graph: Graph, state: State) -> Iterable[Change]:
    create_first = spread_create_first(changes, graph, state)
    for change in changes:
        if change.create_first or change.address not in create_first:
            yield change
        elif change.action is Action.DELETE:
            yield replace(change, create_first=True)
        else:
            action, block = Action.CREATE_THEN_DELETE, graph.blocks[change.address.block].block
            provisioners = provisioners_to_run(block.provisioners, action, whole=False)
            yield replace(change, action=action, create_first=True, provisioners=provisioners)


def _drop_unreadable_data(state: State, graph: Graph) -> None:
    """Nothing upgrades a data source. One that was not read again may be left from another schema."""
    for address, stored in list(state.objects.items()):
        if (
            address.resource.mode is Mode.DATA
            and stored_value(stored, graph.blocks[address.block].schema) is None
        ):
            del state.objects[address]


def _schemas(
    graph: Graph, changes: Iterable[Change], state: State
) -> dict[tuple[ProviderSource, Mode, str], ResourceSchema]:
    owners = [
        *((c.address, c.provider) for c in changes),
        *((a, o.provider) for a, o in state.objects.items()),
    ]
    examples = {(p.source, a.resource.mode, a.resource.type): (a, p) for a, p in owners}
    return {key: graph.node_for(*example).schema for key, example in examples.items()}
