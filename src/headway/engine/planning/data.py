"""Planning one data source: read it now, or leave it to apply."""

from headway.addresses import Address
from headway.engine.client import ResourceClient
from headway.engine.graph import Graph
from headway.engine.nodes import BlockNode
from headway.engine.objects import holding, marked
from headway.engine.planning.draft import Draft
from headway.engine.scope import InstanceScope
from headway.engine.slots import Slot
from headway.plans.model import Action, Change, PlanMode, Reason
from headway.providers.interface import RemoteObject
from headway.schema.propose import unread_data
from headway.state.model import StoredObject
from headway.values import SENSITIVE, Value, is_known, paths_with, plain


class DataPlanner:
    """Plans the instances of one data block."""

    def __init__(self, node: BlockNode, client: ResourceClient, graph: Graph, draft: Draft) -> None:
        self._node, self._provider, self._client, self._draft = node, client.provider, client, draft
        self._awaited = graph.awaited_by(node)

    async def plan(self, address: Address, scope: InstanceScope, mode: PlanMode, slot: Slot) -> Value:
        config, schema, objects = (
            self._node.decoder.evaluate(scope),
            self._node.schema,
            self._draft.state.objects,
        )
        await self._client.validate(address, config)
        if reason := self._reason_to_wait(address, config, mode):
            unread = unread_data(schema.block, plain(config))
            value = marked(schema.block, unread, paths_with(config, SENSITIVE))
            if mode in (PlanMode.NORMAL, PlanMode.NO_REFRESH):
                objects.pop(address, None)
                self._draft.add(
                    Change(address, self._provider, Action.READ, self._client.absent, value, reason)
                )
            return value
        value = await self._client.read_data(address, config, slot)
        objects[address] = holding(StoredObject(self._provider, b""), schema, RemoteObject(value))
        return value

    def _reason_to_wait(self, address: Address, config: Value, mode: PlanMode) -> Reason | None:
        if not is_known(config):
            return Reason.CONFIG_UNKNOWN
        pending = not mode.destroys and self._draft.has_pending(self._awaited, address)
        return Reason.DEPENDENCY_PENDING if pending else None
