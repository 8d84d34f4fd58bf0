"""The edges of the static graph. Bad references and cycles are found here."""

from collections.abc import Collection, Iterable, Sequence

from headway.addresses import Mode, ModulePath, ProviderSource, Resource
from headway.config.model import Condition, Config, ModuleCall, ModuleNode, Repetition
from headway.config.sources import is_local
from headway.diagnostics import (
    Deprecation,
    Diagnostic,
    Diagnostics,
    HeadwayError,
    Range,
    RemoteDeprecation,
    Severity,
    did_you_mean,
    error,
)
from headway.engine.evaluation.repetition import is_keyed
from headway.engine.graph.digraphs import components, reachable
from headway.engine.graph.nodes import (
    BlockNode,
    CallNode,
    CheckNode,
    CompletionNode,
    ImportNode,
    LocalNode,
    Node,
    OutputNode,
    ProviderNode,
    ResourceNode,
    TriggersNode,
    ValidationNode,
    VariableNode,
)
from headway.engine.graph.references import Kind, Reference, check_action, parse_reference
from headway.engine.providers.functions import provider_of
from headway.engine.resources.ignore_changes import check_path
from headway.hcl import Expression, Traversal
from headway.schema.decode import Decoder
from headway.schema.model import BlockSchema, ResourceSchema
from headway.values import Index, Path, format_path

Nodes = dict[tuple[ModulePath, object], Node]
"""By its module, and by what references in that module call it."""

WHOLE = "(all of it)"

_ALIKE_IN_EVERY_CALL = frozenset({Kind.VARIABLE, Kind.LOCAL, Kind.RESOURCE})
"""References of these kinds mean the same in every call of a module, so they are parsed only once."""


class CyclicGraph(HeadwayError):
    """Some blocks depend on each other. `nodes` are all of the graph's, so that it can still be drawn."""

    def __init__(self, diagnostics: Iterable[Diagnostic], nodes: Sequence[Node]) -> None:
        super().__init__(diagnostics)
        self.nodes = nodes


class Linker:
    def __init__(self, config: Config, nodes: Nodes, diagnostics: Diagnostics) -> None:
        self._config = config
        self._nodes = nodes
        self._diagnostics = diagnostics
        self.references: dict[Traversal, Reference] = {}
        self.function_providers: set[ProviderSource] = set()

    def link_all(self) -> list[Node]:
        """Give every node its edges, and return them with each after all that it needs."""
        for node in self._nodes.values():
            self._link_into_module(node)
            self._link(node)
        for node in self._nodes.values():
            if isinstance(node, VariableNode) and node.variable.const and node.argument:
                self._check_constant(node, node.argument.expression.range)
        self._diagnostics.raise_errors()
        _wait_for_validations(self._nodes.values())
        return _in_order(self._nodes.values())

    def _check_constant(self, variable: VariableNode, range: Range) -> None:
        start: Node = variable
        for node in reachable([start], lambda node: [each for each, _ in node.mentions]):
            if not isinstance(node, VariableNode | LocalNode):
                detail = f"{variable} has const = true, so its value cannot come from {node}."
                self._diagnostics.add(
                    Diagnostic(Severity.ERROR, "Dynamic value in static context", detail, range)
                )
                return

    def _link_into_module(self, node: Node) -> None:
        if path := node.module.path:
            node.needs.append(self._nodes[path[:-1], f"module.{path[-1]}"])
            around = path[:-1] if isinstance(node, CompletionNode) else path
            # Checks come after all else, so nothing may wait for one.
            is_check = isinstance(node, CheckNode) or (isinstance(node, BlockNode) and node.block.check)
            if around and not is_check:
                self._nodes[around, WHOLE].needs.append(node)

    def _link(self, node: Node) -> None:
        match node:
            case VariableNode(argument=argument) if argument and node.module.call:
                caller = self._config.modules[node.module.path[:-1]]
                self._read(node, [argument.expression], _offered_by(node.module.call.repetition), caller)
                self._note_deprecated(
                    f'The variable "{argument.name}"',
                    node.variable.deprecated,
                    node,
                    caller,
                    argument.name_range,
                )
            case ValidationNode():
                node.needs.append(node.subject)
                self._read(node, _parts(node.subject.variable.validations))
            case LocalNode():
                self._read(node, [node.local.expression])
            case OutputNode():
                self._read(node, [node.output.value, *_parts(node.output.preconditions)])
                self._link_meta_arguments(node, None, node.output.depends_on)
            case CallNode():
                self._read(node, node.call.provider_keys.values(), _offered_by(node.call.repetition))
                self._link_meta_arguments(node, node.call.repetition, node.call.depends_on)
            case CheckNode():
                self._read(node, _parts(node.check.asserts))
            case ProviderNode():
                self._read(node, [node.for_each])
                self._read(node, [node.decoder], (Kind.EACH,) if node.for_each else ())
            case ImportNode(block=block):
                keys = [step for step in block.to if isinstance(step, Expression)]
                self._read(node, [block.for_each])
                self._read(node, [block.id, block.identity, *keys], (Kind.EACH,) if block.for_each else ())
                node.target.needs.append(node)
            case BlockNode():
                self._link_block(node)
            case TriggersNode():
                self._link_triggers(node)
            case ResourceNode():
                self._read(
                    node, (decoder for _, decoder in node.provisioners), (Kind.COUNT, Kind.EACH, Kind.SELF)
                )
                node.needs.append(node.provider)

    def _link_block(self, node: BlockNode) -> None:
        block = node.block
        offered = _offered_by(node.block.repetition)
        # These may name their own resource, which exists by the time that they are evaluated.
        self._read(node, (decoder for _, decoder in node.provisioners), (*offered, Kind.SELF))
        self._read(node, [*block.connection_arguments, *_parts(block.postconditions)], (*offered, Kind.SELF))
        node.needs = [need for need in node.needs if need is not node]
        node.needs.append(node.provider)
        self._read(node, [node.decoder], (*offered, Kind.CALLER) if node.is_action else offered)
        self._read(node, [block.provider_key, *_parts(block.preconditions)], offered)
        if not isinstance(block.prevent_destroy, bool):
            self._read(node, [block.prevent_destroy])
        self._read(node, block.replace_triggered_by, offered, unknown_attribute=Severity.WARNING)
        self._read(node, block.list_options.values(), offered)
        self._link_meta_arguments(node, block.repetition, block.depends_on)
        for path, range in block.ignore_changes:
            name = path[0] if isinstance(path[0], str) else path[0].key
            self._check_attribute(block.address, node.schema, str(name), range, Severity.ERROR)
            self._diagnostics.add(*check_path(node.schema.block, path, range))

    def _link_triggers(self, node: TriggersNode) -> None:
        node.needs.append(node.subject)
        for trigger in node.subject.block.action_triggers:
            keys = [each.key for each in trigger.actions if isinstance(each.key, Expression)]
            offered = _offered_by(node.subject.block.repetition)
            self._read(node, keys, offered)
            self._read(node, [trigger.condition], (*offered, Kind.SELF))
            for each in trigger.actions:
                with self._diagnostics.gathering():
                    check_action(each, node.module.module)
                    node.needs += filter(None, [self._nodes.get((node.module.path, each.action))])

    def _link_meta_arguments(
        self, node: Node, repetition: Repetition | None, depends_on: Iterable[Traversal]
    ) -> None:
        self._read(node, [repetition.expression] if repetition else ())
        for traversal in depends_on:
            with self._diagnostics.gathering():
                reference = parse_reference(traversal, node.module, ())
                if reference.resource and any(isinstance(step, str) for step in reference.rest):
                    detail = "depends_on names a whole resource or module, not one of its attributes."
                    raise error("Invalid depends_on reference", detail, traversal.range)
                if target := self._target(node.module.path, reference):
                    node.depends_on.append((target, reference))
                    node.needs.append(target)

    def _read(
        self,
        node: Node,
        parts: Iterable[Expression | Decoder | None],
        offered: Collection[Kind] = (),
        within: ModuleNode | None = None,
        unknown_attribute: Severity = Severity.ERROR,
    ) -> None:
        """Make a node need all that these parts of it name."""
        within = within or node.module
        for part in filter(None, parts):
            traversals, calls = (
                (part.traversals, part.calls)
                if isinstance(part, Decoder)
                else (part.traversals(), part.calls())
            )
            for traversal in traversals:
                try:
                    reference = self._parse(traversal, within, offered)
                    if target := self._target(within.path, reference):
                        self._check_use(node, target, reference, traversal.range, unknown_attribute)
                        node.mentions.append((target, reference))
                        node.needs.append(target)
                except HeadwayError as failure:
                    self._diagnostics.add(*failure.diagnostics)
            for name, range in calls:
                if name.startswith("provider::"):
                    with self._diagnostics.gathering():
                        self.function_providers.add(provider_of(name, within.module, range))

    def _parse(self, traversal: Traversal, within: ModuleNode, offered: Collection[Kind]) -> Reference:
        reference = self.references.get(traversal)
        if reference is None or reference.kind not in _ALIKE_IN_EVERY_CALL:
            reference = self.references[traversal] = parse_reference(traversal, within, offered)
        return reference

    def _target(self, path: ModulePath, reference: Reference) -> Node | None:
        if reference.kind is Kind.MODULE:
            return self._nodes[
                (*path, reference.name), f"output.{reference.output}" if reference.output else WHOLE
            ]
        return self._nodes.get((path, reference.resource or reference.kind + "." + reference.name))

    def _check_use(
        self, user: Node, target: Node, reference: Reference, range: Range, severity: Severity
    ) -> None:
        """Check the steps after a resource's name, even where evaluation would never take them."""
        if isinstance(target, OutputNode):
            self._note_deprecated(
                f'The output "{target.output.name}"', target.output.deprecated, target, user.module, range
            )
        if not isinstance(target, BlockNode):
            return
        rest = reference.rest
        repetition = target.block.repetition
        resource = target.block.address
        if (check := target.block.check) and user is not target and user.name != f"check.{check}":
            detail = f'{resource} is declared in the check block "{check}", and can be used only there.'
            raise error("Reference to scoped resource", detail, range)
        if repetition and is_keyed(repetition) and rest:
            if isinstance(rest[0], str) and repetition.keyword == "count":
                detail = (
                    f"{resource} has count, so name one instance, as in {resource}[count.index].{rest[0]}."
                )
                raise error("Missing resource instance key", detail, range)
            rest = rest[1:] if isinstance(rest[0], Index) else ()
        if rest and isinstance(rest[0], str):
            self._check_attribute(resource, target.schema, rest[0], range, severity)
            if user is not target and _is_deprecated(target.schema.block, rest):
                advice = (
                    f"The provider may remove it. See its page on {resource.type} for what to use instead."
                )
                self._note_deprecated(f"{resource}.{format_path(rest)}", advice, user, user.module, range)

    def _check_attribute(
        self, resource: Resource, schema: ResourceSchema, name: str, range: Range, severity: Severity
    ) -> None:
        known = ("config", "data") if resource.mode is Mode.LIST else schema.block.type.attributes
        if name not in known:
            detail = f'{resource.type} has no attribute or block named "{name}".{did_you_mean(name, known)}'
            self._diagnostics.add(Diagnostic(severity, "Unsupported attribute", detail, range))

    def _note_deprecated(
        self, subject: str, advice: str, declared: Node, user: ModuleNode, range: Range
    ) -> None:
        if advice and not any(call.ignore_nested_deprecations for call in self._calls_to(user)):
            is_remote = any(not is_local(call.source) for call in self._calls_to(declared.module))
            kind = RemoteDeprecation if is_remote else Deprecation
            self._diagnostics.add(kind(Severity.WARNING, f"{subject} is deprecated", advice, range))

    def _calls_to(self, module: ModuleNode) -> list[ModuleCall]:
        path = module.path
        return [call for depth in range(len(path)) if (call := self._config.modules[path[: depth + 1]].call)]


def _is_deprecated(schema: BlockSchema, path: Path) -> bool:
    return any(member.deprecated for member in schema.members_along(path))


def _parts(conditions: Sequence[Condition]) -> list[Expression]:
    return [part for each in conditions for part in (each.condition, each.error_message)]


def _offered_by(repetition: Repetition | None) -> tuple[Kind, ...]:
    return {"count": (Kind.COUNT,), "for_each": (Kind.EACH,)}.get(
        repetition.keyword if repetition else "", ()
    )


def _wait_for_validations(nodes: Collection[Node]) -> None:
    """Make the users of a variable wait for its rules, unless rules need those users in turn."""
    rules: dict[Node, Node] = {n.subject: n for n in nodes if isinstance(n, ValidationNode)}
    far_reaching = [
        rule for variable, rule in rules.items() if any(n is not variable for n, _ in rule.mentions)
    ]
    entangled = reachable(far_reaching, lambda node: node.needs)
    for node in nodes:
        waits = [rules[need] for need in node.needs if need in rules and rules[need] is not node]
        if node in entangled:
            waits = [rule for rule in waits if rule not in entangled]
        node.needs = list(dict.fromkeys(node.needs + waits))


def _in_order(nodes: Collection[Node]) -> list[Node]:
    ordered = []
    cycles = Diagnostics()
    for component in components(nodes, lambda node: node.needs):
        first = component[0]
        if len(component) > 1:
            detail = "Each of these depends on another of them, so none can come first. Remove one reference."
            cycles.add(*error(f"Cycle: {', '.join(map(str, component))}", detail, first.range).diagnostics)
        elif first in first.needs:
            cycles.add(*error(f"Cycle: {first}", "It refers to itself.", first.range).diagnostics)
        ordered.append(first)
    if cycles.failed:
        raise CyclicGraph(cycles, list(nodes))
    return ordered
