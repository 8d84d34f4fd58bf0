"""The one evaluator behind validate, plan, apply and console.

The evaluator owns the frames, one for each instance of a module, and knows what each kind of node means
in a frame. It evaluates variables, locals, outputs and conditions itself, and expands module calls. What
differs between the commands is in their `Phase`: above all, what becomes of a resource.

"Not known yet" has two forms here. An `Expansion` has no instances while its `count` or `for_each` is
unknown, and the phase says whether that is an error. And a frame answers with an unknown value for
whatever has not been evaluated in it.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from functools import partial

from headway.addresses import ModuleInstance, ModulePath, format_module
from headway.config.model import Repetition
from headway.engine.evaluation.blocks import argument_value, concerning, output_value
from headway.engine.evaluation.checks import Checks
from headway.engine.evaluation.expansion import Expansion
from headway.engine.evaluation.repetition import Instances
from headway.engine.evaluation.scope import Frame
from headway.engine.evaluation.settled import with_settled_files
from headway.engine.graph.nodes import (
    BlockNode,
    CallNode,
    CheckNode,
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
from headway.engine.running.jobs import Job, Scheduler
from headway.values import Value


class Phase(ABC):
    """What one command does where the commands differ. Only `resource` has no default."""

    checks: Checks
    looks_into_unknown_modules = False
    """Whether a module whose instances are not known is still visited once, in a placeholder frame."""

    @abstractmethod
    def resource(self, node: ResourceNode, expansions: Sequence[Expansion]) -> Awaitable[None] | None:
        """Give a resource its value in each frame. One whose block is gone has no expansions."""

    def module_instances(self, node: CallNode, expansion: Expansion) -> Instances | None:
        """The instances of a module to evaluate, or `None` to leave the value of its call unknown."""
        return expansion.instances

    def provider(self, node: ProviderNode, expansion: Expansion) -> Awaitable[None] | None:
        return None

    def triggers(self, node: TriggersNode, frames: Sequence[Frame]) -> Awaitable[None] | None:
        return None

    def import_block(self, node: ImportNode, frame: Frame) -> None:
        return

    def variable(self, node: VariableNode, frame: Frame, value: Value) -> None:
        """Take the value that a module call gives to a variable."""
        frame.variables[node.variable.name] = value

    def variable_rules(self, node: ValidationNode, frame: Frame) -> None:
        self.checks.variable(node, frame)

    def output(self, node: OutputNode, frame: Frame, value: Value) -> None:
        frame.outputs[node.output.name] = value


class Evaluator:
    def __init__(self, root: Frame, phase: Phase) -> None:
        self._phase = phase
        self.root = root
        self.frames: dict[ModulePath, list[Frame]] = defaultdict(list, {(): [root]})
        """The instances of each module, as far as its call has been expanded."""
        self.frame_at: dict[ModuleInstance, Frame] = {(): root}

    def add_module_instances(self, modules: Iterable[ModuleInstance]) -> None:
        """Make the frames of instances that a plan has found, parents first."""
        for module in modules:
            self._add_frame(self.frame_at[module[:-1]].add_child(*module[-1]))

    def add_placeholders(self, parent: Frame) -> None:
        """Give every module below a frame one frame that stands for any instance of it."""
        for name in parent.node.children:
            child = parent.placeholder_child(name)
            self.frames[child.node.path].append(child)
            self.add_placeholders(child)

    def _add_frame(self, frame: Frame) -> None:
        self.frames[frame.node.path].append(frame)
        self.frame_at[frame.address] = frame

    async def walk(self, needs: Mapping[Node, Iterable[Node]], scheduler: Scheduler) -> bool:
        """Visit each node in all instances of its module, after its `needs`. Says whether all succeeded."""
        return await scheduler.run(self.jobs(needs).values())

    def jobs(self, needs: Mapping[Node, Iterable[Node]]) -> dict[Node, Job]:
        """The jobs of a walk, for a caller that has others to run beside them."""
        jobs = {node: Job(node, partial(self._visit_everywhere, node)) for node in needs}
        for node, job in jobs.items():
            job.waits = [jobs[need] for need in needs[node]]
        return jobs

    def _visit_everywhere(self, node: Node) -> Awaitable[None] | None:
        return self.visit(node, self.frames[node.module.path])

    def visit(self, node: Node, frames: Sequence[Frame]) -> Awaitable[None] | None:
        """Evaluate a node in some instances of its module. What needs a provider is left to be awaited."""
        match node:
            case BlockNode():
                return self._phase.resource(node, [Expansion(node.block.repetition, each) for each in frames])
            case ResourceNode():
                return self._phase.resource(node, ())
            case TriggersNode():
                return self._phase.triggers(node, frames)
            case ProviderNode() if frames:
                # A module that has a provider block cannot be repeated.
                repetition = Repetition("for_each", node.for_each) if node.for_each else None
                return self._phase.provider(node, Expansion(repetition, frames[0]))
        for frame in frames:
            with concerning(format_module(frame.address)):
                self._evaluate(node, frame)
        return None

    def _evaluate(self, node: Node, frame: Frame) -> None:
        phase = self._phase
        match node:
            case LocalNode(local=local):
                scope = with_settled_files(frame, node, local.expression.calls())
                frame.locals[local.name] = local.expression.evaluate(scope)
            case VariableNode() if frame.parent:
                phase.variable(node, frame, argument_value(node, frame.call_scope()))
            case OutputNode():
                phase.checks.output(node, frame)
                phase.output(node, frame, output_value(node.output, frame))
            case ValidationNode():
                phase.variable_rules(node, frame)
            case CheckNode():
                phase.checks.assertions(node, frame)
            case CallNode():
                self._expand_call(node, frame)
            case ImportNode():
                phase.import_block(node, frame)

    def _expand_call(self, node: CallNode, frame: Frame) -> None:
        instances = self._phase.module_instances(node, Expansion(node.call.repetition, frame))
        name = node.call.name
        if instances is None:
            if self._phase.looks_into_unknown_modules:
                self.frames[*frame.node.path, name].append(frame.placeholder_child(name))
            return
        children = frame.children.setdefault(name, {})
        for key, each_value in instances.items():
            if key not in children:
                self._add_frame(frame.add_child(name, key))
            children[key].each_value = each_value
