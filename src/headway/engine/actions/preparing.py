"""The invocations of a plan in the making. Each is first prepared, and then planned by its provider."""

from collections import defaultdict

from headway.addresses import Address
from headway.engine.actions.client import ActionClient
from headway.engine.evaluation.blocks import concerning
from headway.engine.evaluation.scope import InstanceScope
from headway.engine.graph.model import Graph
from headway.engine.resources.client import Clients
from headway.engine.running.jobs import Scheduler
from headway.plans.model import Invocation, Trigger
from headway.values import Value


class Invocations:
    def __init__(self, graph: Graph, clients: Clients, scheduler: Scheduler) -> None:
        self._graph = graph
        self._clients = clients
        self._scheduler = scheduler
        self.by_subject: dict[Address, list[Invocation]] = defaultdict(list)

    def prepare(
        self, action: Address, scope: InstanceScope, trigger: Trigger | None, config: Value | None = None
    ) -> tuple[ActionClient, Invocation]:
        """Evaluate an action in its own scope, unless `config` gives its arguments."""
        with concerning(action):
            resource_client = self._clients.selected_by(self._graph.blocks[action.block], scope)
            client = ActionClient(resource_client, action, scope, self._scheduler.diagnostics, config)
        return client, Invocation(action, resource_client.provider, client.planned_config, trigger)

    async def add(self, client: ActionClient, invocation: Invocation) -> None:
        async with self._scheduler.slot():
            await client.plan()
        self.by_subject[invocation.subject].append(invocation)
