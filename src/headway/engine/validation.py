"""The phase that checks blocks without any instance: every variable and every resource is unknown."""

from collections.abc import Awaitable, Collection, Sequence

from msgspec.structs import replace

from headway.config.model import Config
from headway.diagnostics import Diagnostic, HeadwayError
from headway.engine.evaluation.blocks import configuration, prevent_destroy_value
from headway.engine.evaluation.checks import Checks
from headway.engine.evaluation.evaluator import Evaluator, Phase
from headway.engine.evaluation.expansion import Expansion
from headway.engine.evaluation.repetition import expand
from headway.engine.evaluation.scope import Frame, Globals, InstanceScope, Surroundings
from headway.engine.graph.builder import build_graph
from headway.engine.graph.digraphs import reachable
from headway.engine.graph.model import Graph
from headway.engine.graph.nodes import (
    BlockNode,
    CallNode,
    ImportNode,
    LocalNode,
    Node,
    ProviderNode,
    ResourceNode,
    TriggersNode,
    ValidationNode,
    VariableNode,
)
from headway.engine.providers.configurations import ProviderConfiguration
from headway.engine.providers.pool import ProviderPool
from headway.engine.resources.answers import AnswerChecker
from headway.engine.running.jobs import Scheduler
from headway.functions import Functions
from headway.values import BOOL, UNKNOWN, Object, Unknown, Value, plain, same


async def validate(
    config: Config, surroundings: Surroundings, pool: ProviderPool, scheduler: Scheduler
) -> list[Diagnostic]:
    """Check a whole configuration, and return its warnings."""
    graph = await build_graph(config, pool, {}, scheduler.diagnostics)
    scheduler.conclude(await validate_nodes(graph.nodes, graph, surroundings, pool, scheduler))
    return list(scheduler.diagnostics)


async def validate_nodes(
    nodes: Collection[Node],
    graph: Graph,
    surroundings: Surroundings,
    pool: ProviderPool,
    scheduler: Scheduler,
) -> bool:
    """Check these nodes, and the locals that they use. Says whether all are valid."""
    functions = Functions(surroundings.directory, plan_timestamp=None, applying=False)
    root = Frame(graph.config.root, Globals(graph, functions, surroundings, Unknown(BOOL)))
    evaluator = Evaluator(root, _Validating(pool, scheduler))
    evaluator.add_placeholders(root)
    return await evaluator.walk({node: _uses(node) for node in reachable(nodes, _uses)}, scheduler)


def _uses(node: Node) -> list[Node]:
    subject = [node.subject] if isinstance(node, ValidationNode) else []
    return [*subject, *(need for need in node.needs if isinstance(need, LocalNode))]


class _Validating(Phase):
    def __init__(self, pool: ProviderPool, scheduler: Scheduler) -> None:
        self._pool = pool
        self._scheduler = scheduler
        self._arguments: dict[Node, Value] = {}
        self.checks = Checks(scheduler.diagnostics, enforcing=False)

    def module_instances(self, node: CallNode, expansion: Expansion) -> None:
        expand(expansion.repetition, expansion.frame)

    def variable(self, node: VariableNode, frame: Frame, value: Value) -> None:
        self._arguments[node] = value

    def variable_rules(self, node: ValidationNode, frame: Frame) -> None:
        """Only its own rules see what a module call gives to a variable."""
        if node.subject not in self._arguments:
            self.checks.variable(node, frame)
            return
        name = node.subject.variable.name
        frame.variables[name] = self._arguments[node.subject]
        try:
            Checks(self._scheduler.diagnostics).variable(node, frame)
        finally:
            del frame.variables[name]

    def import_block(self, node: ImportNode, frame: Frame) -> None:
        block = node.block
        for expression in filter(None, (block.for_each, block.id, block.identity)):
            expression.evaluate(InstanceScope(frame, UNKNOWN, UNKNOWN))

    def triggers(self, node: TriggersNode, frames: Sequence[Frame]) -> None:
        from headway.engine.actions.triggers import check_triggers

        check_triggers(node, Expansion(node.subject.block.repetition, frames[0]).any_instance())

    def resource(self, node: ResourceNode, expansions: Sequence[Expansion]) -> Awaitable[None] | None:
        return self._check_block(node, expansions[0]) if isinstance(node, BlockNode) else None

    async def _check_block(self, node: BlockNode, expansion: Expansion) -> None:
        expand(expansion.repetition, expansion.frame)
        scope = expansion.any_instance()
        config = configuration(node, scope)
        if not isinstance(node.block.prevent_destroy, bool):
            prevent_destroy_value(node.block.prevent_destroy, scope)
        self.checks.before(node, None, scope)
        self.checks.after(node, None, scope, Unknown(node.schema.block.type))
        check_provisioners(node, scope)
        if node.block.list_options:
            from headway.engine.planning.lists import list_options

            list_options(node, scope)
        resource = node.address.resource
        async with self._scheduler.slot():
            provider = self._pool.any_of(node.provider.address.source)
            call = provider.validate(resource.mode, resource.type, plain(config))
            await AnswerChecker(node, tuple, self._scheduler.diagnostics).accepted(node, call, config)

    async def provider(self, node: ProviderNode, expansion: Expansion) -> None:
        if node.decoder is None:
            return
        source = node.address.source
        schema = self._pool.schemas[source].provider
        settings = node.decoder.evaluate(expansion.any_instance())
        # An empty block may get all that it needs from the environment of a later run.
        if not same(settings, schema.empty):
            evaluated = ProviderConfiguration(node, node.address, schema, settings)
            await evaluated.validate(self._pool.any_of(source), self._scheduler.diagnostics)


def check_provisioners(node: BlockNode, scope: InstanceScope, will_run: Collection[int] = ()) -> None:
    """Find the mistakes in provisioners before there is an object for them to taint.

    `will_run` has the positions of those that a plan is about to include.
    """
    for position, (block, decoder) in enumerate(node.provisioners):
        from headway.provisioners import PROVISIONERS

        config = decoder.evaluate(replace(scope, self_value=Unknown(node.schema.block.type)))
        assert isinstance(config, Object)
        try:
            PROVISIONERS[block.type].validate(config)
            if position in will_run and not block.continue_on_failure:
                PROVISIONERS[block.type].check_can_run(config)
        except HeadwayError as failure:
            raise HeadwayError(replace(each, range=block.range) for each in failure.diagnostics) from None
