"""From configuration, schemas and state to the static graph. Bad references and cycles are found here."""

from collections.abc import Collection, Iterable, Mapping

from headway.addresses import (
    Address,
    BlockAddress,
    Mode,
    ModulePath,
    ProviderAddress,
    ProviderSource,
    Resource,
    path_prefix,
)
from headway.config.model import Config, ModuleNode, Repetition, ResourceBlock
from headway.diagnostics import Diagnostics, HeadwayError, Range, did_you_mean, error
from headway.engine.digraphs import components, reachable
from headway.engine.graph import Graph
from headway.engine.ignore_changes import check_path
from headway.engine.nodes import (
    BlockNode,
    CallNode,
    CompletionNode,
    LocalNode,
    Node,
    OutputNode,
    ProviderNode,
    ResourceNode,
    ValidationNode,
    VariableNode,
)
from headway.engine.references import Kind, Reference, parse_reference
from headway.hcl import FixedScope, Traversal
from headway.provisioners import PROVISIONERS
from headway.schema.decode import Decoder
from headway.schema.model import ProviderSchema, ResourceSchema
from headway.state.model import StoredObject
from headway.values import NULL, Index, Null, Value

Schemas = Mapping[ProviderSource, ProviderSchema]


def build_graph(
    config: Config, schemas: Schemas, stored: Mapping[Address, StoredObject], diagnostics: Diagnostics
) -> Graph:
    builder = _Builder(config, schemas, diagnostics)
    for module in config.root.walk():
        builder.add_module(module)
    builder.add_abandoned(stored)
    for node in builder.nodes.values():
        builder.link(node)
    builder.diagnostics.raise_errors()
    nodes = list(builder.nodes.values())
    _wait_for_validations(nodes)
    return Graph(config, _in_order(nodes), builder.references)


def resource_schema(
    schemas: Schemas, source: ProviderSource, resource: Resource, range: Range | None
) -> ResourceSchema:
    offered = schemas[source].resources[resource.mode]
    if resource.type in offered:
        return offered[resource.type]
    what = "data source" if resource.mode is Mode.DATA else "resource type"
    detail = f'The provider {source.short} has no {what} "{resource.type}", which {resource} needs.'
    raise error(f"Invalid {what}", detail + did_you_mean(resource.type, offered), range)


class _Builder:
    def __init__(self, config: Config, schemas: Schemas, diagnostics: Diagnostics) -> None:
        self.config, self.schemas, self.diagnostics = config, schemas, diagnostics
        self.nodes: dict[tuple[ModulePath, object], Node] = {}
        self.references: dict[Traversal, Reference] = {}

    def _add(self, node: Node, key: object = None) -> None:
        self.nodes[node.module.path, key or node.name] = node

    def add_module(self, within: ModuleNode) -> None:
        module, arguments = within.module, within.call.arguments if within.call else {}
        for name, variable in module.variables.items():
            place, given = variable.range, arguments.get(name)
            node = VariableNode(
                module=within, name=f"var.{name}", range=place, variable=variable, argument=given
            )
            self._add(node)
            if variable.validations:
                self._add(
                    ValidationNode(module=within, name=f"{node.name} (rules)", range=place, subject=node)
                )
        for name, local in module.locals.items():
            self._add(LocalNode(module=within, name=f"local.{name}", range=local.name_range, local=local))
        for name, output in module.outputs.items():
            self._add(OutputNode(module=within, name=f"output.{name}", range=output.range, output=output))
        for name, call in module.calls.items():
            self._add(CallNode(module=within, name=f"module.{name}", range=call.range, call=call))
        for local_name, declared in module.providers.items():
            address = ProviderAddress(within.path, module.source_of(local_name.name), local_name.alias)
            decoder = None
            with self.diagnostics.gathering():
                decoder = Decoder(declared.body, self.schemas[address.source].provider)
            self._add_provider(within, address, declared.range, decoder)
        for block in module.resources.values():
            with self.diagnostics.gathering():
                self._add_block(within, block)
        if within.call:
            self._add(CompletionNode(module=within, name=_WHOLE, range=within.call.range))

    def _add_provider(
        self, within: ModuleNode, address: ProviderAddress, range: Range | None, decoder: Decoder | None
    ) -> None:
        name = str(address).removeprefix(path_prefix(within.path))
        self._add(
            ProviderNode(module=within, name=name, range=range, address=address, decoder=decoder), address
        )

    def _provider(self, address: ProviderAddress) -> ProviderNode | None:
        """The declared configuration, or the empty one that the root module has of every provider."""
        if address == ProviderAddress((), address.source) and ((), address) not in self.nodes:
            self._add_provider(self.config.root, address, None, None)
        node = self.nodes.get((address.module, address))
        return node if isinstance(node, ProviderNode) else None

    def _add_block(self, within: ModuleNode, block: ResourceBlock) -> None:
        provider = self._provider(within.providers[block.provider])
        if provider is None:
            raise error(
                "Provider configuration not present", f"Nothing declares {block.provider}.", block.range
            )
        source = provider.address.source
        schema = resource_schema(self.schemas, source, block.address, block.range)
        for path, range in block.ignore_changes:
            name = path[0] if isinstance(path[0], str) else path[0].key
            _check_attribute(block.address, schema, str(name), range)
            self.diagnostics.add(*check_path(schema.block, path, range))
        node = BlockNode(
            module=within,
            name=str(block.address),
            range=block.range,
            address=BlockAddress(within.path, block.address),
            provider=provider,
            schema=schema,
            meta=self._meta(within, source),
            block=block,
            decoder=Decoder(block.body, schema.block),
            provisioners=[(p, Decoder(p.body, PROVISIONERS[p.type].schema)) for p in block.provisioners],
        )
        self._add(node, block.address)

    def _meta(self, within: ModuleNode | None, source: ProviderSource) -> Value:
        schema = self.schemas[source].meta
        for name, body in within.module.provider_metas.items() if within else ():
            if within and within.module.source_of(name) == source:
                if schema is None:
                    raise error("Invalid provider_meta block", f"{source.short} takes none.", body.range)
                return Decoder(body, schema).evaluate(FixedScope())
        return Null(schema.type) if schema else NULL

    def add_abandoned(self, stored: Mapping[Address, StoredObject]) -> None:
        """Nodes for the objects whose block is gone. They keep the provider configuration that made them."""
        owners = {
            (a.block, each.provider): a for a, each in stored.items() if a.resource.mode is Mode.MANAGED
        }
        for (block, owner), example in owners.items():
            within = self.config.modules.get(block.module)
            if within and block.resource in within.module.resources:
                continue
            with self.diagnostics.gathering():
                if (provider := self._provider(owner)) is None:
                    raise error(
                        "Provider configuration not present",
                        f"{example} is in the state but not in the configuration, so it is to be destroyed. "
                        f"That needs the provider configuration that made it, {owner}, which is gone too. "
                        "Put the provider block back until the object is destroyed.",
                    )
                node = ResourceNode(
                    module=self.config.root,
                    name=str(block),
                    range=None,
                    address=block,
                    provider=provider,
                    schema=resource_schema(self.schemas, owner.source, block.resource, None),
                    meta=self._meta(within, owner.source),
                )
                self._add(node, (block, owner))

    def link(self, node: Node) -> None:
        """Give a node its edges."""
        path = node.module.path
        if path:
            node.needs.append(self.nodes[path[:-1], f"module.{path[-1]}"])
        if isinstance(node, CompletionNode):
            if len(path) > 1:
                self.nodes[path[:-1], _WHOLE].needs.append(node)
        elif path:
            self.nodes[path, _WHOLE].needs.append(node)
        match node:
            case VariableNode(argument=argument) if argument and node.module.call:
                offered = _offered_by(node.module.call.repetition)
                self._mention(node, argument.expression.traversals(), offered, self.config.modules[path[:-1]])
            case ValidationNode():
                node.needs.append(node.subject)
                for rule in node.subject.variable.validations:
                    self._mention(node, [*rule.condition.traversals(), *rule.error_message.traversals()])
            case LocalNode():
                self._mention(node, node.local.expression.traversals())
            case OutputNode():
                self._mention(node, node.output.value.traversals())
                self._link_meta_arguments(node, None, node.output.depends_on)
            case CallNode():
                self._link_meta_arguments(node, node.call.repetition, node.call.depends_on)
            case ProviderNode(decoder=Decoder() as decoder):
                self._mention(node, decoder.traversals)
            case BlockNode():
                self._link_block(node)
            case ResourceNode():
                node.needs.append(node.provider)

    def _link_block(self, node: BlockNode) -> None:
        offered = _offered_by(node.block.repetition)
        # A provisioner may name its own resource, which exists by the time that it runs.
        for _, decoder in node.provisioners:
            self._mention(node, decoder.traversals, (*offered, Kind.SELF))
        node.needs = [need for need in node.needs if need is not node]
        node.needs.append(node.provider)
        self._mention(node, node.decoder.traversals, offered)
        self._link_meta_arguments(node, node.block.repetition, node.block.depends_on)

    def _link_meta_arguments(
        self, node: Node, repetition: Repetition | None, depends_on: Iterable[Traversal]
    ) -> None:
        if repetition:
            self._mention(node, repetition.expression.traversals())
        for traversal in depends_on:
            with self.diagnostics.gathering():
                reference = parse_reference(traversal, node.module, ())
                if reference.resource and any(isinstance(step, str) for step in reference.rest):
                    detail = "depends_on names a whole resource or module, not one of its attributes."
                    raise error("Invalid depends_on reference", detail, traversal.range)
                if target := self._target(node.module.path, reference):
                    node.depends_on.append(target)
                    node.needs.append(target)

    def _mention(
        self,
        node: Node,
        traversals: Iterable[Traversal],
        offered: Collection[Kind] = (),
        within: ModuleNode | None = None,
    ) -> None:
        within = within or node.module
        for traversal in traversals:
            try:
                reference = self.references[traversal] = parse_reference(traversal, within, offered)
                if target := self._target(within.path, reference):
                    if isinstance(target, BlockNode):
                        _check_use(target, reference, traversal.range)
                    node.mentions.append((target, reference))
                    node.needs.append(target)
            except HeadwayError as failure:
                self.diagnostics.add(*failure.diagnostics)

    def _target(self, path: ModulePath, reference: Reference) -> Node | None:
        if reference.kind is Kind.MODULE:
            return self.nodes[
                (*path, reference.name), f"output.{reference.output}" if reference.output else _WHOLE
            ]
        return self.nodes.get((path, reference.resource or f"{reference.kind}.{reference.name}"))


_WHOLE = "(all of it)"


def _offered_by(repetition: Repetition | None) -> tuple[Kind, ...]:
    if repetition is None:
        return ()
    return (Kind.COUNT,) if repetition.keyword == "count" else (Kind.EACH,)


def _check_use(target: BlockNode, reference: Reference, range: Range) -> None:
    """Check the steps after a resource's name, even where evaluation would never take them."""
    rest, repetition, resource = reference.rest, target.block.repetition, target.block.address
    if repetition and rest and isinstance(rest[0], str):
        if repetition.keyword == "count":
            detail = f"{resource} has count, so name one instance, as in {resource}[count.index].{rest[0]}."
            raise error("Missing resource instance key", detail, range)
        return
    if repetition and rest and isinstance(rest[0], Index):
        rest = rest[1:]
    if rest and isinstance(rest[0], str):
        _check_attribute(resource, target.schema, rest[0], range)


def _check_attribute(resource: Resource, schema: ResourceSchema, name: str, range: Range) -> None:
    known = schema.block.type.attributes
    if name not in known:
        detail = f'{resource.type} has no attribute or block named "{name}".{did_you_mean(name, known)}'
        raise error("Unsupported attribute", detail, range)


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


def _in_order(nodes: Iterable[Node]) -> list[Node]:
    ordered, cycles = [], Diagnostics()
    for component in components(nodes, lambda node: node.needs):
        first = component[0]
        if len(component) > 1:
            detail = "Each of these depends on another of them, so none can come first. Remove one reference."
            cycles.add(*error(f"Cycle: {', '.join(map(str, component))}", detail, first.range).diagnostics)
        elif first in first.needs:
            cycles.add(*error(f"Cycle: {first}", "It refers to itself.", first.range).diagnostics)
        ordered.append(first)
    cycles.raise_errors()
    return ordered
