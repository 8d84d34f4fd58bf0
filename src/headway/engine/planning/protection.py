"""`prevent_destroy`, which may name variables and anything else in its module."""

from headway.addresses import ModuleInstance
from headway.engine.evaluation.blocks import argument_value, prevents_destroy
from headway.engine.evaluation.scope import Frame
from headway.engine.graph.digraphs import in_order
from headway.engine.graph.model import Graph
from headway.engine.graph.nodes import BlockNode, LocalNode, Node, VariableNode


class Protection:
    def __init__(self, graph: Graph, root: Frame) -> None:
        self._graph = graph
        self._root = root

    def covers(self, node: BlockNode, module: ModuleInstance) -> bool:
        """Whether the block's objects in this module instance must not be destroyed."""
        frames = [self._root]
        for name, key in module:
            parent = frames[-1]
            frames.append(parent.children.get(name, {}).get(key) or parent.placeholder_child(name))
        if frames[-1].is_placeholder and not isinstance(node.block.prevent_destroy, bool):
            self._evaluate_for(self._graph.named_by(node, node.block.prevent_destroy), frames)
        return prevents_destroy(node.block, frames[-1])

    def _evaluate_for(self, named: list[Node], frames: list[Frame]) -> None:
        """The module instance is gone. Its call still says what the variables would be, but for `each`."""
        for node in in_order(named, _values_named):
            depth = len(node.module.path)
            if depth < len(frames) and (frame := frames[depth]).is_placeholder and frame.node is node.module:
                if isinstance(node, VariableNode):
                    frame.variables[node.variable.name] = argument_value(node, frame.call_scope())
                elif isinstance(node, LocalNode):
                    frame.locals[node.local.name] = node.local.expression.evaluate(frame)


def _values_named(node: Node) -> list[Node]:
    return [each for each, _ in node.mentions] if isinstance(node, VariableNode | LocalNode) else []
