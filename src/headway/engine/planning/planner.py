"""Making a plan: build the graph, walk it, and finish the draft."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import filterfalse
from typing import TYPE_CHECKING

from msgspec.structs import replace

from headway.addresses import Address, Mode
from headway.config.model import Config
from headway.diagnostics import Diagnostic, HeadwayError
from headway.engine.evaluation.blocks import set_root_variables
from headway.engine.evaluation.evaluator import Evaluator
from headway.engine.evaluation.scope import Frame, Surroundings, root_frame
from headway.engine.graph.builder import build_graph, resource_schema
from headway.engine.graph.dependencies import spread_create_first
from headway.engine.graph.model import Graph
from headway.engine.graph.nodes import BlockNode, Node, OutputNode, ProviderNode, ResourceNode
from headway.engine.ordering.operations import with_operations
from headway.engine.planning.data import keep_readable_data
from headway.engine.planning.decisions import provisioners_to_run
from headway.engine.planning.deferring import Deferrals
from headway.engine.planning.draft import Draft
from headway.engine.planning.hints import resume_warnings, skipped_provisioner_warnings
from headway.engine.planning.imports import ImportRequest, already_managed
from headway.engine.planning.moves import Moves
from headway.engine.planning.outputs import output_changes
from headway.engine.planning.phase import Planning
from headway.engine.planning.protection import Protection
from headway.engine.planning.relevance import relevant_attributes
from headway.engine.planning.requests import Request, forgotten, not_resumable, overruled_removals, unmatched
from headway.engine.planning.resources import ResourcePlanner
from headway.engine.planning.selection import Selection
from headway.engine.providers.configurations import ProviderConfigurations
from headway.engine.providers.names import provider_named
from headway.engine.providers.pool import ProviderPool
from headway.engine.resources.client import Clients
from headway.engine.resources.upgrading import TypeSchemas
from headway.engine.running.jobs import Scheduler
from headway.events import Listener
from headway.plans.doubts import doubt_warnings
from headway.plans.lists import ListResult
from headway.plans.model import Action, Change, Deferral, OutputChange, Plan, PlanFailed, PlanMode
from headway.state.model import State, utc_now

if TYPE_CHECKING:
    from headway.engine.actions.planning import ActionPlanner


class Planner:
    """One plan, from start to finish."""

    def __init__(
        self,
        config: Config,
        stored: State,
        request: Request,
        surroundings: Surroundings,
        pool: ProviderPool,
        listener: Listener,
    ) -> None:
        self._config = config
        self._stored = stored
        self._request = request
        self._mode = request.mode
        self._surroundings = surroundings
        self._pool = pool
        self._listener = listener
        self._timestamp = utc_now()
        self._selection = Selection(request.targets, request.excludes, triggering=request.mode.decides)

    async def plan(self, scheduler: Scheduler) -> Plan:
        if self._request.defer:
            # A provider may remember what an earlier round had yet to make, such as a kind of object.
            await self._pool.retire()
        finished = await self._walk_all(scheduler)
        try:
            scheduler.conclude(finished)
            await self._check_the_rest(scheduler)
        except HeadwayError as failure:
            raise PlanFailed(failure.diagnostics, self._finish((), errored=True)) from None
        return with_operations(self._finish(scheduler.diagnostics), self._graph)

    async def _check_the_rest(self, scheduler: Scheduler) -> None:
        """Validate what the walk did not evaluate, or evaluated with a module that has no instances."""
        frames = self._evaluator.frames
        unchecked = [
            node
            for node in self._graph.nodes
            if not self._was_evaluated(node) or any(not frames[each.module.path] for each, _ in node.mentions)
        ]
        if self._request.imports:
            unchecked = []  # The block for an import may still be empty.
        elif self._mode.destroys:
            unchecked = [node for node in unchecked if isinstance(node, BlockNode | ProviderNode)]
        else:
            self._moves.check(self._evaluator.frames)
        valid = True
        if unchecked:
            from headway.engine.validation import validate_nodes

            valid = await validate_nodes(unchecked, self._graph, self._surroundings, self._pool, scheduler)
        scheduler.conclude(valid)

    def _was_evaluated(self, node: Node) -> bool:
        """Whether the plan has evaluated a node in at least one instance."""
        if isinstance(node, ProviderNode) and node.decoder is None:
            return True  # It has no block, and so nothing to evaluate.
        if isinstance(node, ResourceNode | ProviderNode):
            return node in self._phase.evaluated_blocks
        return node in self._visited and bool(self._evaluator.frames[node.module.path])

    async def generate(self, scheduler: Scheduler) -> Mapping[Address, str]:
        """A resource block for each import that has none. Only those imports are looked at."""
        imports = [each.block for each in self._config.root.module.imports]
        lacking = [
            Address((), each.resource)
            for each in imports
            if each.resource not in self._config.root.module.resources and not each.module
        ]
        if not lacking:
            return {}
        self._selection = Selection(lacking, ())
        scheduler.conclude(await self._walk_all(scheduler, with_moves_covered=False))
        return dict(sorted(self._draft.generated.items(), key=lambda pair: pair[0].order()))

    async def query(self, on_result: Callable[[ListResult], None], scheduler: Scheduler) -> list[Diagnostic]:
        """Run the `list` blocks, and return the warnings. One that fails does not hide the others."""
        resources = self._config.root.module.resources
        self._selection = Selection([Address((), each) for each in resources if each.mode is Mode.LIST], ())
        finished = await self._walk_all(scheduler, with_moves_covered=False)
        for result in sorted(self._draft.lists, key=lambda each: each.address.order()):
            on_result(result)
        scheduler.conclude(finished)
        return list(scheduler.diagnostics)

    async def _walk_all(self, scheduler: Scheduler, *, with_moves_covered: bool = True) -> bool:
        """Build the graph and visit each selected node, which fills the draft. Says whether all succeeded."""
        draft = self._start_draft(scheduler, with_moves_covered=with_moves_covered)
        graph = self._graph = await build_graph(
            self._config,
            self._pool,
            draft.state.objects,
            scheduler.diagnostics,
            allow_missing_arguments=bool(self._request.imports),
        )
        scheduler.limit_providers(partial(provider_named, self._config, self._pool.schemas))
        root = root_frame(
            graph, self._surroundings, self._stored, self._timestamp, applying=False, impure=False
        )
        set_root_variables(root, self._request.variables)
        selected = self._selection.nodes(graph, draft.state, destroying=self._mode.destroys)
        if self._selection.is_partial:
            graph.narrow_create_first(selected)
        resources = self._start_phase(root, scheduler)
        self._evaluator = Evaluator(root, self._phase)
        self._visited = self._phase.needs(selected)
        walk = self._evaluator.jobs(self._visited)
        reads_all = self._request.refreshes and not self._request.minimal_refresh
        early = resources.early.jobs(graph.nodes, walk, resources.stored) if reads_all else []
        async with resources.ephemerals:
            return await scheduler.run([*walk.values(), *early])

    def _start_draft(self, scheduler: Scheduler, *, with_moves_covered: bool) -> Draft:
        """Start from the stored state, with its objects moved and the command line's imports noted."""
        self._moves = Moves(self._config)
        moved_from = self._moves.plan(self._stored.objects, scheduler.diagnostics)
        draft = self._draft = Draft(self._stored, moved_from, self._moves.destination)
        if self._request.invoke:
            from headway.engine.actions.requests import check_invoke

            check_invoke(self._request.invoke, self._config, moved_from)
        elif with_moves_covered and not self._request.imports:
            self._selection.check_moves(draft.moved_from)
        for address, importing in self._request.imports.items():
            if address in draft.state.objects:
                raise already_managed(address, moved_from.get(address))
            draft.imports[address.block][address] = ImportRequest(importing)
        return draft

    def _start_phase(self, root: Frame, scheduler: Scheduler) -> ResourcePlanner:
        """Put together the parts that the evaluator hands its nodes to."""
        graph = self._graph
        draft = self._draft
        providers = ProviderConfigurations(self._pool, allow_deferral=self._request.defer)
        clients = Clients(self._pool, providers, scheduler, self._listener)
        deferrals = self._deferrals = Deferrals(draft, self._selection)
        resources = ResourcePlanner(
            graph,
            draft,
            self._request,
            self._selection,
            clients,
            scheduler,
            deferrals,
            Protection(graph, root),
        )
        self._actions: ActionPlanner | None = None
        if _has_actions(graph, draft.state):
            from headway.engine.actions import planning

            self._actions = planning.ActionPlanner(
                graph, draft, self._request, self._selection, clients, scheduler, deferrals
            )
        self._phase = Planning(
            graph,
            root,
            draft,
            self._mode,
            resources,
            providers,
            deferrals if self._request.defer else None,
            self._actions,
        )
        return resources

    def _finish(self, diagnostics: Iterable[Diagnostic], *, errored: bool = False) -> Plan:
        """Turn the draft into a plan, which has no operations yet."""
        graph = self._graph
        draft = self._draft
        frames = self._evaluator.frames
        mode = self._mode
        changes = _in_order(_with_create_first_spread(draft.changes.values(), graph, draft.state))
        outputs = self._outputs(whole=not (errored or self._selection.is_partial))
        deferrals = self._deferrals
        settled: Collection[Node] = self._visited
        if deferrals.causes and not errored:
            from headway.engine.planning.holding_back import hold_back

            changes = hold_back(changes, deferrals, graph, draft.state)
            draft.restore(deferrals.has_object)
            settled = [node for node in self._visited if not deferrals.has_node(node)]
            outputs = self._without_deferred(outputs)
        if self._actions and not errored and mode is not PlanMode.REFRESH_ONLY:
            self._actions.drop_outdated(
                changes,
                lambda at: self._selection.covers(at) and not deferrals.has_object(at),
                whole=not (self._selection.is_partial or deferrals.causes),
            )
        if self._actions:
            self._actions.note_deleted()
        data_schemas = keep_readable_data(draft.state, self._pool.schemas)
        checks = [] if mode.destroys else self._phase.checks.results(settled)
        declared = self._config.root.module.variables
        return Plan(
            changes=changes,
            outputs=outputs,
            drift=_in_order(filter(self._shows_drift, draft.drift)),
            prior_state=draft.state,
            variables={
                name: value for name, value in self._request.variables.items() if not declared[name].ephemeral
            },
            files=self._config.files,
            schemas=data_schemas | self._former_schemas() | self._resource_schemas(),
            timestamp=self._timestamp,
            provider_schemas={source: schema.provider for source, schema in self._pool.schemas.items()},
            partial=self._selection.is_partial or bool(deferrals.entries),
            deferred=sorted(deferrals.entries, key=_deferral_order),
            replace_later=[*filter(deferrals.has_object, self._request.replace), *deferrals.triggered],
            errored=errored,
            dropped_data=self._selection.data_to_drop(),
            checks=[each for each in checks if each.instances or not errored],
            modules=[frame.address for frame in self._evaluator.frame_at.values() if frame.parent],
            empties_state=mode.destroys,
            ui_mode=PlanMode.NORMAL if self._request.invoke else mode,
            invocations=self._actions.invocations(changes) if self._actions else [],
            minimal_refresh=self._request.minimal_refresh,
            relevant=relevant_attributes(self._changed_nodes(changes, outputs), frames, graph.references),
            warnings=() if errored else (*diagnostics, *self._warnings(changes)),
        )

    def _shows_drift(self, drift: Change) -> bool:
        """A refresh-only plan shows all drift, a normal one all but mere moves, and a destroy none."""
        if self._mode is PlanMode.REFRESH_ONLY:
            return True
        return self._mode.decides and drift.action is not Action.NO_OP

    def _outputs(self, *, whole: bool) -> dict[str, OutputChange]:
        if self._request.invoke:
            return {}
        frames = self._evaluator.frames
        vanished: Collection[str] = ()
        if self._mode is PlanMode.REFRESH_ONLY and not self._request.imports:
            from headway.engine.planning.vanished import leave_out_absent

            vanished = leave_out_absent(self._graph, frames, self._draft.state, self._draft.drift)
        values = frames[()][0].outputs
        declared = self._config.root.module.outputs
        changes = output_changes(declared, values, self._stored.outputs, self._mode, vanished)
        return {name: changes[name] for name in changes if name in values or whole}

    def _resource_schemas(self) -> TypeSchemas:
        return {
            (
                node.provider.address.source,
                node.address.resource.mode,
                node.address.resource.type,
            ): node.schema
            for node in self._graph.nodes
            if isinstance(node, ResourceNode)
        }

    def _former_schemas(self) -> TypeSchemas:
        """A deferred object that was to move to another type is still stored as its old one."""
        objects = self._draft.state.objects
        former = (
            (old.resource, objects[old].provider.source)
            for old in self._draft.moved_from.values()
            if old in objects
        )
        return {
            (source, resource.mode, resource.type): resource_schema(
                self._pool.schemas, source, resource, None
            )
            for resource, source in former
        }

    def _without_deferred(self, outputs: dict[str, OutputChange]) -> dict[str, OutputChange]:
        """An output that depends on something deferred keeps its stored value."""
        for node in self._visited:
            if isinstance(node, OutputNode) and not node.module.path and self._deferrals.has_node(node):
                self._deferrals.defer_output(node)
                outputs.pop(node.output.name, None)
        return outputs

    def _changed_nodes(
        self, changes: Sequence[Change], outputs: Mapping[str, OutputChange]
    ) -> Iterator[Node]:
        yield from (
            self._graph.node_for(c.address, c.provider) for c in changes if c.action is not Action.NO_OP
        )
        changed = {name for name, change in outputs.items() if change.action is not Action.NO_OP}
        for node in self._graph.nodes:
            if isinstance(node, OutputNode) and not node.module.path and node.output.name in changed:
                yield node

    def _warnings(self, changes: Sequence[Change]) -> Iterator[Diagnostic]:
        request = self._request
        state = self._draft.state
        yield from unmatched("-replace", filterfalse(self._deferrals.has_object, request.replace), changes)
        yield from unmatched("-resume", filterfalse(self._deferrals.has_object, request.resume), changes)
        yield from not_resumable(request.resume, changes)
        yield from resume_warnings(changes, state, self._graph)
        yield from skipped_provisioner_warnings(changes, state, self._graph)
        yield from overruled_removals(changes, self._graph)
        yield from forgotten(changes)
        yield from doubt_warnings(state.doubts.values(), state.objects)
        yield from self._actions.warnings() if self._actions else ()
        yield from () if request.invoke else self._selection.warnings()


def _has_actions(graph: Graph, state: State) -> bool:
    """Whether any is declared or on record. Most configurations have none, and are spared that code."""
    return (
        any(node.is_action or node.triggers for node in graph.blocks.values())
        or bool(state.done_actions or state.detached_actions)
        or any(stored.pending_actions for stored in state.objects.values())
    )


def _in_order(changes: Iterable[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: change.address.order())


def _deferral_order(deferral: Deferral) -> tuple[object, ...]:
    return (0, deferral.change.address.order()) if deferral.change else (1, deferral.address)


def _with_create_first_spread(changes: Collection[Change], graph: Graph, state: State) -> Iterator[Change]:
    create_first = spread_create_first(changes, graph, state)
    for change in changes:
        if change.create_first or change.address not in create_first:
            yield change
        elif change.action is Action.DELETE:
            yield replace(change, create_first=True)
        else:
            action = Action.CREATE_THEN_DELETE
            block = graph.blocks[change.address.block].block
            provisioners = provisioners_to_run(block.provisioners, action, whole=False)
            yield replace(change, action=action, create_first=True, provisioners=provisioners)
