"""The plan's operations as jobs for the scheduler, less those that an earlier apply of it has done.

Nothing is decided here, and no order is worked out.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from headway.addresses import Address
from headway.engine.applying.instances import Instance, deposed_address
from headway.engine.applying.steps import Steps
from headway.engine.applying.ways import ways_to_go
from headway.engine.evaluation.evaluator import Evaluator
from headway.engine.evaluation.scope import InstanceScope
from headway.engine.graph.declarations import Declarations
from headway.engine.graph.digraphs import reachable
from headway.engine.resources.objects import stored_value
from headway.engine.running.jobs import Job
from headway.plans.model import Action, Plan
from headway.plans.operations import Operation, OperationKind
from headway.state.model import State
from headway.state.progress import Progress

if TYPE_CHECKING:
    from headway.engine.actions.invoking import Invoker


def instances_of(
    plan: Plan, state: State, progress: Progress, declarations: Declarations, evaluator: Evaluator
) -> dict[Address, Instance]:
    """An instance for each change that has operations. One that is already written has its stored value."""
    config = declarations.config
    changes = {change.address: change for change in plan.changes}
    instances: dict[Address, Instance] = {}
    for position, operation in enumerate(plan.operations):
        if (address := operation.address) is None or (change := changes.get(address)) is None:
            continue
        if (instance := instances.get(address)) is None:
            if (frame := evaluator.frame_at.get(address.module)) is None:
                # A destroy-time provisioner runs even where its module instance is gone.
                frame = evaluator.root.empty_frame(config.modules.get(address.block.module, config.root))
            node = declarations.node_for(address, change.provider)
            instance = instances[address] = Instance(change, node, InstanceScope(frame, address.key))
            if change.action is Action.CREATE_THEN_DELETE:
                instance.deposed = deposed_address(address, plan.id, plan.prior_state.objects)
        _note_position(instance, operation, position)
    for address, instance in instances.items():
        if instance.writing and not progress.is_left(instance.writing[0]):
            instance.value = stored_value(state.objects[address], instance.node.schema)
    return instances


def _note_position(instance: Instance, operation: Operation, position: int) -> None:
    match operation.kind:
        case OperationKind.READ | OperationKind.WRITE:
            instance.writing.append(position)
        case OperationKind.PROVISION if operation.position in instance.provisioners(on_destroy=False):
            instance.writing.append(position)
        case OperationKind.DELETE | OperationKind.FORGET:
            instance.deleting.append(position)


class PlanJobs:
    def __init__(
        self,
        plan: Plan,
        progress: Progress,
        instances: Mapping[Address, Instance],
        declarations: Declarations,
        evaluator: Evaluator,
        steps: Steps,
        invoker: "Invoker | None",
    ) -> None:
        nodes = {str(node): node for node in declarations.nodes}
        self._operations = plan.operations
        self._jobs: list[Job] = []
        self._reviews: list[Job] = []
        self._done_deletes: set[Job] = set()
        waiting: set[Job] = set()
        """The jobs that are left to do, and those that come after one."""
        for position, operation in enumerate(plan.operations):
            job = Job(operation, None, [self._jobs[earlier] for earlier in operation.after])
            self._jobs.append(job)
            instance = instances.get(operation.address) if operation.address else None
            is_next = waiting.isdisjoint(job.waits)
            if operation.kind is OperationKind.EVALUATE:
                frame = evaluator.frame_at[operation.module]
                job.work = partial(evaluator.visit, nodes[operation.node], [frame])
            elif operation.kind is OperationKind.INVOKE:
                assert invoker
                job.work = partial(invoker.run, operation, position) if progress.is_left(position) else None
            elif instance and (operation.kind.is_repeatable or progress.is_left(position)):
                job.work = partial(steps.run, instance, operation, position)
                if is_next and progress.was_begun(position):
                    self._reviews.append(
                        Job(operation, partial(steps.review, instance, operation), job.waits)
                    )
            elif instance and position in instance.deleting and not instance.writing:
                self._done_deletes.add(job)
            if not is_next or progress.is_left(position):
                waiting.add(job)

    def reviews(self) -> list[Job]:
        """The jobs that look at what was begun, with the evaluations that they need. None changes a thing."""
        return list(reachable(self._reviews, self._needed_by))

    def remaining(self, seconds: Sequence[float]) -> list[Job]:
        """All that is to run once the reviews have. `seconds` is what each operation is likely to take."""
        for job, way in zip(self._jobs, ways_to_go(self._operations, seconds), strict=True):
            job.way_to_go = way
        for job in self.reviews():
            job.work = None
        if not self._done_deletes:
            return self._jobs
        awaited = {earlier for job in self._jobs for earlier in job.waits}
        needed = reachable((job for job in self._jobs if job not in awaited), self._needed_by)
        return [job for job in self._jobs if job in needed]

    def _needed_by(self, job: Job) -> list[Job]:
        """The jobs that a job needs. A finished delete needs none: its provider may name what is gone."""
        if job in self._done_deletes:
            job.waits = []
        return job.waits
