"""`-target` and `-exclude`: which nodes a plan visits, and which of their instances."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from shlex import quote

from headway.addresses import Address, BlockAddress, Mode, ModuleInstance, format_module, module_path
from headway.diagnostics import Diagnostic, error, warning
from headway.engine.dependencies import all_dependencies
from headway.engine.digraphs import reachable
from headway.engine.graph import Graph
from headway.engine.nodes import Node, OutputNode, ResourceNode
from headway.state.model import State

Target = Address | ModuleInstance


def _covers_block(target: Target, block: BlockAddress) -> bool:
    if isinstance(target, Address):
        return target.block == block
    return block.module[: len(target)] == module_path(target)


def _covers(target: Target, address: Address) -> bool:
    """With no key at its end, a target covers every instance."""
    if isinstance(target, Address):
        here = (target.module, target.resource) == (address.module, address.resource)
        return here and target.key in (None, address.key)
    *outer, (name, key) = target
    steps = address.module[: len(target)]
    return (
        len(steps) == len(target)
        and list(steps[:-1]) == outer
        and steps[-1][0] == name
        and key in (None, steps[-1][1])
    )


class Selection:
    def __init__(self, targets: Sequence[Target], excludes: Sequence[Target]) -> None:
        self._named, self._excluding = targets or excludes, not targets
        self.is_partial = bool(self._named)
        self._filters: dict[Node, list[Target]] = {}

    def nodes(self, graph: Graph, state: State, *, destroying: bool) -> Collection[Node]:
        """A change needs what it depends on. A delete needs the deletes of all that depends on it."""
        if not self.is_partial:
            return graph.nodes
        resources = [node for node in graph.nodes if isinstance(node, ResourceNode)]
        for node in resources:
            if covering := [target for target in self._named if _covers_block(target, node.address)]:
                self._filters[node] = covering
        needs, users = _edges(graph, state, destroying)
        if self._excluding:
            onward = needs if destroying else users
            left_out = reachable((n for node in self._filters for n in onward[node]), onward.__getitem__)
            return [node for node in graph.nodes if node not in left_out]
        if destroying:
            return reachable(self._filters, users.__getitem__)
        chosen = reachable(self._filters, needs.__getitem__)
        return reachable([*chosen, *_outputs_within(graph, chosen)], needs.__getitem__)

    def includes(self, node: Node, address: Address) -> bool:
        """Of a node that is visited. One that is there only for another's sake has all its instances."""
        if node not in self._filters:
            return True
        return any(_covers(target, address) for target in self._filters[node]) != self._excluding

    def warnings(self) -> Iterator[Diagnostic]:
        flag = "-exclude" if self._excluding else "-target"
        used = {target for covering in self._filters.values() for target in covering}
        for target in self._named:
            if target not in used:
                name = target if isinstance(target, Address) else format_module(target)
                yield warning(
                    f"Nothing matches {flag}", f"Neither the configuration nor the state has {name}."
                )
        if self.is_partial:
            detail = f"Because of {flag}, this plan may leave out changes that the configuration calls for."
            yield warning("Resource targeting is in effect", detail)

    def check_moves(self, moved_from: Mapping[Address, Address]) -> None:
        """Every move is recorded by any apply, so both its ends must be in the plan."""
        ends = {end for pair in moved_from.items() for end in pair} if self.is_partial else ()
        outside = [a for a in ends if any(_covers(target, a) for target in self._named) == self._excluding]
        if outside:
            flag = "-exclude" if self._excluding else "-target"
            names = sorted({Address(each.module, each.resource).instance for each in outside})
            way_out = "Stop excluding these:" if self._excluding else "Add these options:"
            listed = "".join(f"\n  {flag}={quote(name)}" for name in names)
            detail = f"Objects have moved, and the plan must cover both ends of each move. {way_out}{listed}"
            raise error("Moved resource instances excluded by targeting", detail)


def _edges(
    graph: Graph, state: State, destroying: bool
) -> tuple[dict[Node, list[Node]], dict[Node, list[Node]]]:
    """What each node needs, and what needs it. For a destroy, stored dependencies count too."""
    needs = {node: list(node.needs) for node in graph.nodes}
    if destroying:
        by_name = defaultdict(list)
        for node in graph.nodes:
            if isinstance(node, ResourceNode):
                by_name[str(node)].append(node)
        managed = ((a, each) for a, each in state.objects.items() if a.resource.mode is Mode.MANAGED)
        for node, stored in {(graph.node_for(a, each.provider), each.dependencies) for a, each in managed}:
            needs[node] += [
                other for name in all_dependencies(graph, node, stored) for other in by_name[name]
            ]
    users: dict[Node, list[Node]] = {node: [] for node in needs}
    for node, needed in needs.items():
        for other in needed:
            users[other].append(node)
    return needs, users


def _outputs_within(graph: Graph, chosen: Collection[Node]) -> Iterator[Node]:
    """The root outputs that follow from chosen resources, and from no others."""
    names = {str(node) for node in chosen if isinstance(node, ResourceNode)}
    for node in graph.nodes:
        is_result = isinstance(node, OutputNode) and not node.module.path
        if is_result and (dependencies := graph.dependencies(node)) and names.issuperset(dependencies):
            yield node
