"""From a plan to the graph of operations, with the variables, locals, outputs and providers between them."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from headway.addresses import Address, BlockAddress, Key, Mode, ModuleInstance, ModulePath, format_module
from headway.config.model import Repetition
from headway.diagnostics import error
from headway.engine.applying.instance import InstanceOperations, Means
from headway.engine.applying.order import Role, Span, order_deletes
from headway.engine.dependencies import Party
from headway.engine.digraphs import components
from headway.engine.evaluation import concerning, evaluate
from headway.engine.jobs import Job, Work
from headway.engine.nodes import (
    BlockNode,
    CallNode,
    Node,
    OutputNode,
    ProviderNode,
    ResourceNode,
    ValidationNode,
    VariableNode,
    inputs_of,
)
from headway.engine.objects import stored_value
from headway.engine.repetition import Instances, expand
from headway.engine.scope import Frame, InstanceScope
from headway.plans.model import Action, Change, Plan
from headway.values import Value, is_known


class Operations:
    """There is one job for each node of the static graph in each instance of its module, as far as needed."""

    def __init__(self, plan: Plan, root: Frame, means: Means) -> None:
        self._plan, self._root, self._means = plan, root, means
        self._frames: dict[ModuleInstance, Frame] = {(): root}
        self._frames_of: dict[ModulePath, list[Frame]] = defaultdict(list, {(): [root]})
        for module in plan.modules:
            frame = self._frames[module] = self._frames[module[:-1]].add_child(*module[-1])
            self._frames_of[frame.node.path].append(frame)
        self._jobs: dict[tuple[Node, Frame], Job] = {}
        self._starts: dict[tuple[Node, Frame], Job] = {}
        self._values: dict[tuple[BlockAddress, ModuleInstance], dict[Key, Value]] = defaultdict(dict)
        self._writers: dict[tuple[Node, Frame], list[InstanceOperations]] = defaultdict(list)
        self._spans: list[tuple[Party, Role, Span]] = []

    def jobs(self) -> Sequence[Job]:
        """Every operation, and what has to be evaluated for them or anew after them."""
        for node in self._means.graph.nodes:
            for frame in self._frames_of[node.module.path]:
                self._add_node(node, frame)
        self._load_values()
        for change in self._plan.changes:
            if change.action is not Action.NO_OP:
                self._add_change(change)
        wanted = [span.last for _, _, span in self._spans] + self._stale_results()
        order_deletes(self._spans, self._means.graph, destroying=self._plan.empties_state)
        jobs = []
        for component in components(wanted, lambda job: job.waits):
            if len(component) > 1:
                names = sorted({str(job.name) for job in component if job.work})
                raise error(f"Cycle: {', '.join(names)}", "There is no order for these. Nothing was changed.")
            jobs += component
        return jobs

    # What the configuration evaluates

    def _add_node(self, node: Node, frame: Frame) -> None:
        needs = node.needs
        if self._plan.empties_state:
            needs = [] if isinstance(node, ResourceNode) else inputs_of(node)
        # A variable's value is written in the module that calls it.
        asker = frame.parent if isinstance(node, VariableNode) and frame.parent else frame
        waits = [self._job_for(need, asker) for need in needs]
        if isinstance(node, BlockNode):
            start = self._starts[node, frame] = Job(node, partial(self._start_block, node, frame), waits)
            self._jobs[node, frame] = Job(node, None, [start])
        else:
            self._jobs[node, frame] = Job(node, partial(self._evaluate, node, frame), waits)

    def _job_for(self, need: Node, asker: Frame) -> Job:
        """What a job in one module instance waits for. No edge leads into another instance of that module."""
        depth = len(need.module.path)
        if depth <= len(asker.address):
            return self._jobs[need, self._frames[asker.address[:depth]]]
        if (need, asker) not in self._jobs:
            children = asker.children.get(need.module.path[-1], {}).values()
            self._jobs[need, asker] = Job(need, None, (self._jobs[need, child] for child in children))
        return self._jobs[need, asker]

    def _evaluate(self, node: Node, frame: Frame) -> None:
        if isinstance(node, ProviderNode):
            self._means.pool.settle(node, frame)
        elif isinstance(node, CallNode):
            self._call(node, frame)
        else:
            evaluate(node, frame)
        if isinstance(node, OutputNode) and frame is self._root:
            self._means.recorder.set_output(node.output, frame.outputs[node.output.name])

    def _call(self, node: CallNode, frame: Frame) -> None:
        children = frame.children.get(node.call.name, {})
        instances = self._expand(node.call.repetition, frame, children)
        if instances is not None:
            frame.children[node.call.name] = children
            for key, child in children.items():
                child.each_value = instances[key]

    def _expand(
        self, repetition: Repetition | None, frame: Frame, planned: Iterable[Key]
    ) -> Instances | None:
        with concerning(format_module(frame.address)):
            instances = expand(repetition, frame)
            if repetition and any(key not in (instances or ()) for key in planned):
                detail = (
                    f"{repetition.keyword} no longer gives the instances that were planned. Make a new plan."
                )
                raise error(
                    "Configuration is inconsistent with the plan", detail, repetition.expression.range
                )
        return instances

    def _load_values(self) -> None:
        """The value of each object that stays as it is, or that a destroy starts from."""
        for change in self._plan.changes:
            address = change.address
            if change.action is Action.NO_OP or (self._plan.empties_state and not address.deposed):
                self._values[address.block, address.module][address.key] = change.before
        for address, stored in self._plan.prior_state.objects.items():
            if address.resource.mode is Mode.DATA:
                value = stored_value(stored, self._means.graph.blocks[address.block].schema)
                if value is not None:
                    self._values[address.block, address.module][address.key] = value

    def _start_block(self, node: BlockNode, frame: Frame) -> None:
        values = self._values.get((node.address, frame.address), {})
        if values or not self._plan.empties_state:
            frame.set_instances(node.block.address, values)
        if writers := self._writers.get((node, frame)):
            instances = (
                self._expand(node.block.repetition, frame, (w.change.address.key for w in writers)) or {}
            )
            for writer in writers:
                writer.scope = replace(writer.scope, each_value=instances[writer.change.address.key])

    def _stale_results(self) -> list[Job]:
        """The outputs and rules that the plan could not settle, or that follow from a write."""
        stale = {node for node, _ in self._writers}
        for node in self._means.graph.nodes:
            if not stale.isdisjoint(node.needs):
                stale.add(node)
        jobs = []
        for node in self._means.graph.nodes:
            if isinstance(node, OutputNode) and not node.module.path and not self._plan.empties_state:
                planned = self._plan.outputs[node.output.name].after
                if node in stale or not is_known(planned):
                    jobs.append(self._jobs[node, self._root])
                else:
                    self._means.recorder.set_output(node.output, planned)
            elif isinstance(node, ValidationNode) and node in stale:
                jobs += [self._jobs[node, frame] for frame in self._frames_of[node.module.path]]
        return jobs

    # The operations

    def _add_change(self, change: Change) -> None:
        address, graph = change.address, self._means.graph
        party = Party.of(change, graph, self._plan.prior_state)
        deposed_key = self._new_deposed_key(address) if change.action is Action.CREATE_THEN_DELETE else None
        frame = self._frames.get(address.module) or self._root.stand_in(party.node.module)
        instance = InstanceOperations(change, InstanceScope(frame, address.key), self._means, deposed_key)
        write = self._add_write(instance, frame) if change.action is not Action.DELETE else None
        delete = self._add_delete(instance) if change.action.deletes else None
        if write:
            self._spans.append((party, Role.WRITE, write))
        if delete:
            self._spans.append(
                (party, Role.LATE_DELETE if change.create_first else Role.EARLY_DELETE, delete)
            )
        if write and delete:
            earlier, later = (write, delete) if change.create_first else (delete, write)
            later.first.waits.append(earlier.last)

    def _add_write(self, instance: InstanceOperations, frame: Frame) -> Span:
        node, change = instance.node, instance.change
        self._writers[node, frame].append(instance)
        works: list[Work] = [instance.read if change.action is Action.READ else instance.write]
        works += [partial(instance.provision, at) for at in instance.provisioners(on_destroy=False)]
        span = _chain(change.address, works, self._starts[node, frame])
        self._jobs[node, frame].waits.append(span.last)
        return span

    def _add_delete(self, instance: InstanceOperations) -> Span:
        provider = instance.node.provider
        # A module with a provider block of its own has exactly one instance.
        configured = self._jobs[provider, self._frames_of[provider.module.path][0]]
        works: list[Work] = [partial(instance.provision, at) for at in instance.provisioners(on_destroy=True)]
        return _chain(f"{instance.change.address} (destroy)", [*works, instance.delete], configured)

    def _new_deposed_key(self, address: Address) -> str:
        while replace(address, deposed=(key := os.urandom(4).hex())) in self._plan.prior_state.objects:
            pass
        return key


def _chain(name: object, works: Sequence[Work], after: Job) -> Span:
    first = last = Job(name, works[0], [after])
    for work in works[1:]:
        last = Job(name, work, [last])
    return Span(first, last)
