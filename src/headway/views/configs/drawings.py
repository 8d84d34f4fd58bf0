"""What `graph` draws: boxes and arrows, which `dot` and `mermaid` then write in their own syntax."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import TypeVar

from msgspec import Struct

from headway.addresses import Address, BlockAddress, Mode, path_prefix
from headway.engine.graph.digraphs import components
from headway.engine.graph.model import Graph
from headway.engine.graph.nodes import (
    CompletionNode,
    Node,
    ProviderNode,
    ResourceNode,
    VariableNode,
)
from headway.plans.model import Invocation, Plan
from headway.plans.operations import Operation, OperationKind

V = TypeVar("V")

_SHAPES = {ResourceNode: "box", ProviderNode: "diamond", VariableNode: "note"}


class Box(Struct, frozen=True):
    id: str
    label: str
    shape: str = "box"
    module: str = ""
    """The module whose frame it stands in, if any."""


class Arrow(Struct, frozen=True):
    start: str
    end: str
    is_in_cycle: bool = False


class Drawing(Struct, frozen=True):
    boxes: Sequence[Box]
    arrows: Sequence[Arrow]
    """Each leads to what its start depends on. Its ends need not have boxes."""
    only_resources: bool = False


def draw_resources(graph: Graph) -> Drawing:
    """Only resources, data sources and actions, each in a frame for its module."""
    blocks = sorted(graph.blocks.values(), key=lambda node: (node.module.path, node.name))
    position: dict[Node, int] = {node: at for at, node in enumerate(blocks)}
    edges = sorted(
        {*_edges(graph.nodes, _needs, position.__contains__), *_trigger_edges(graph)},
        key=lambda edge: [position[end] for end in edge],
    )
    boxes = [Box(str(node), node.name, module=_module_name(node)) for node in blocks]
    return Drawing(boxes, [Arrow(str(node), str(need)) for node, need in edges], only_resources=True)


def _trigger_edges(graph: Graph) -> Iterator[tuple[Node, Node]]:
    """A resource waits for the actions before its changes, and those after them wait for it."""
    for node in graph.blocks.values():
        for trigger in node.block.action_triggers:
            for reference in trigger.actions:
                action = graph.blocks[BlockAddress(node.module.path, reference.action)]
                yield from ((node, action) if event.is_before else (action, node) for event in trigger.events)


def draw_everything(graph: Graph) -> Drawing:
    """Variables, locals, outputs, modules and providers too."""
    return _draw_nodes(graph.nodes, list(_edges(graph.nodes, _needs, lambda _: True)), ())


def draw_cycles(nodes: Sequence[Node]) -> Drawing:
    """Every arrow of a graph that has cycles."""
    cycle_of = {node: at for at, members in enumerate(components(nodes, _needs)) for node in members}
    edges = [(node, need) for node in nodes for need in node.needs]
    return _draw_nodes(nodes, edges, {(a, b) for a, b in edges if cycle_of[a] == cycle_of[b]})


def _draw_nodes(
    nodes: Sequence[Node], edges: Sequence[tuple[Node, Node]], cyclic: Container[tuple[Node, Node]]
) -> Drawing:
    boxes = [
        Box(_id(node), str(node), shape)
        for node in nodes
        for kind, shape in _SHAPES.items()
        if isinstance(node, kind)
    ]
    needed = {need for _, need in edges}
    arrows = [Arrow(_id(node), _id(need), (node, need) in cyclic) for node, need in edges]
    return Drawing(boxes, [*arrows, *(Arrow("root", _id(node)) for node in nodes if node not in needed)])


def draw_operations(plan: Plan) -> Drawing:
    """What applying a plan does to objects, each with an arrow to what it waits for."""
    operations = plan.operations
    invocations = plan.invocations_by_subject()
    names = {
        at: _operation_name(each, invocations)
        for at, each in enumerate(operations)
        if not each.kind.is_repeatable
    }
    edges = _edges(range(len(operations)), lambda at: operations[at].after, names.__contains__)
    arrows = [Arrow(names[later], names[earlier]) for later, earlier in edges]
    return Drawing([Box(name, name) for name in names.values()], arrows)


def _operation_name(operation: Operation, invocations: Mapping[Address, Sequence[Invocation]]) -> str:
    match operation.kind:
        case OperationKind.WRITE | OperationKind.READ:
            return str(operation.address)
        case OperationKind.DELETE:
            return f"{operation.address} (destroy)"
        case OperationKind.FORGET:
            return f"{operation.address} (forget)"
        case OperationKind.INVOKE if operation.address and operation.address.resource.mode is Mode.MANAGED:
            action = invocations[operation.address][operation.position].action
            return f"{operation.address} (invoke {operation.position + 1}: {action})"
    return f"{operation.address} ({operation.kind} {operation.position + 1})"


def _needs(node: Node) -> Sequence[Node]:
    return node.needs


def _module_name(node: Node) -> str:
    return path_prefix(node.module.path).removesuffix(".")


def _id(node: Node) -> str:
    """Programs that read Terraform's graphs know nodes by these suffixes."""
    if isinstance(node, CompletionNode):
        return f"{_module_name(node)} (close)"
    bare = isinstance(node, ProviderNode) or (isinstance(node, VariableNode) and not node.module.path)
    return f"{node}{'' if bare else ' (expand)'}"


def _edges(
    nodes: Sequence[V], needs: Callable[[V], Sequence[V]], shown: Callable[[V], bool]
) -> Iterator[tuple[V, V]]:
    """The arrows between shown nodes that no longer way implies. Each node comes after all that it needs."""
    nearest: dict[V, int] = {}
    """As bits by position: the shown nodes that a node is, or else leads to first."""
    beyond: dict[V, int] = {}
    """The shown nodes that those need, directly or not."""
    for at, node in enumerate(nodes):
        near = far = 0
        for need in needs(node):
            near = near | nearest[need]
            far = far | beyond[need]
        if not shown(node):
            nearest[node] = near
            beyond[node] = far
            continue
        nearest[node] = 1 << at
        beyond[node] = near | far
        direct = near & ~far
        while direct:
            yield node, nodes[last := direct.bit_length() - 1]
            direct ^= 1 << last
