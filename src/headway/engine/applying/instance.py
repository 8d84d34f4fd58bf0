"""The operations on one object: read, write, provision and delete."""

from msgspec import Struct
from msgspec.structs import replace

from headway.diagnostics import HeadwayError, error
from headway.engine.activities import Announced
from headway.engine.applying.provisioning import Provisioning
from headway.engine.applying.recorder import Recorder
from headway.engine.client import Proposal, ResourceClient
from headway.engine.evaluation import concerning
from headway.engine.graph import Graph
from headway.engine.jobs import Scheduler
from headway.engine.nodes import BlockNode, ResourceNode
from headway.engine.objects import holding
from headway.engine.pool import ProviderPool
from headway.engine.scope import InstanceScope
from headway.events import Activity, Listener
from headway.plans.model import Change
from headway.providers.interface import RemoteObject
from headway.schema.conform import result_faults
from headway.state.model import StoredObject
from headway.values import NULL, Value, is_known, plain, same


class Means(Struct, frozen=True):
    """What the operations of one apply work with."""

    graph: Graph
    pool: ProviderPool
    scheduler: Scheduler
    recorder: Recorder
    provisioning: Provisioning
    listener: Listener


class InstanceOperations:
    """Carries out one change. Each public method is one node of the graph of operations."""

    def __init__(self, change: Change, scope: InstanceScope, means: Means, deposed_key: str | None) -> None:
        self.change, self.scope, self._means = change, scope, means
        self.node: ResourceNode = means.graph.node_for(change.address, change.provider)
        self._client = ResourceClient(self.node, means.pool, means.scheduler.diagnostics)
        self._deposed_key = deposed_key
        self._value: Value = NULL

    @property
    def _block(self) -> BlockNode:
        assert isinstance(self.node, BlockNode)
        return self.node

    async def read(self) -> None:
        address, means = self.change.address, self._means
        async with means.scheduler.slot():
            with concerning(address):
                config = await self._configuration()
                with Announced(means.listener, address, Activity.READ) as reading:
                    reading.result = await self._client.read_data(address, config)
                self._store(StoredObject(self.change.provider, b""), RemoteObject(reading.result))

    async def write(self) -> None:
        async with self._means.scheduler.slot():
            with concerning(self.change.address):
                await self._write()

    async def _write(self) -> None:
        change, means = self.change, self._means
        address, creating = change.address, change.action.creates
        config = await self._configuration()
        old = None if creating else means.recorder.state.objects[address]
        prior = RemoteObject(change.before, old.private, old.identity) if old else None
        proposal = await self._client.plan(address, prior, config)
        self._check_against_plan(proposal)
        stored = replace(
            old or StoredObject(change.provider, b""),
            dependencies=means.graph.dependencies(self.node),
            create_before_destroy=means.graph.creates_first(self._block),
        )
        if prior and same(plain(prior.value), plain(proposal.planned.value)):
            # At most its sensitivity changes, which is no matter for the provider.
            self._store(stored, replace(prior, value=proposal.planned.value))
            return
        means.scheduler.check_going()
        before = prior.value if prior else self._client.absent
        with Announced(
            means.listener, address, Activity.CREATE if creating else Activity.UPDATE, before
        ) as writing:
            outcome = await self._client.write(address, before, proposal, config)
            if outcome.object:
                unfinished = creating and bool(outcome.errors or self.provisioners(on_destroy=False))
                self._store(replace(stored, tainted=unfinished), outcome.object, depose_as=self._deposed_key)
                writing.result = outcome.object.value
            if outcome.errors:
                raise HeadwayError(outcome.errors)

    async def _configuration(self) -> Value:
        config = self._block.decoder.evaluate(self.scope)
        if not is_known(config):
            detail = "An argument depends on an object that does not exist."
            raise error("Configuration is still not known", detail, self.node.range)
        self._means.pool.check_known(self.node.provider)
        await self._client.validate(self.change.address, config)
        return config

    def _check_against_plan(self, proposal: Proposal) -> None:
        faults = result_faults(
            self.node.schema.block, plain(self.change.after), plain(proposal.planned.value)
        )
        if proposal.replace_paths:
            faults.append("The plan was to update it in place, but now it would have to be replaced.")
        if faults:
            listed = "".join(f"\n  {fault}" for fault in faults)
            raise error(
                "Provider produced inconsistent final plan",
                "With the values that are now known, the change is not the one that was planned, so it was "
                f"not made:\n{listed}\n\nIf a file or anything else that the configuration reads has changed "
                "since the plan, make a new plan. Otherwise this is a bug in the provider.",
                self.node.range,
            )

    def _store(self, stored: StoredObject, remote: RemoteObject, depose_as: str | None = None) -> None:
        address = self.change.address
        self._means.recorder.put(address, holding(stored, self.node.schema, remote), depose_as=depose_as)
        self._value = remote.value
        self.scope.frame.set_instances(address.resource, {address.key: remote.value})

    def provisioners(self, *, on_destroy: bool) -> list[int]:
        return [
            at for at in self.change.provisioners if self._block.provisioners[at][0].on_destroy == on_destroy
        ]

    async def provision(self, position: int) -> None:
        """A new object stays tainted until its last provisioner has run."""
        address, means = self.change.address, self._means
        provisioner, decoder = self._block.provisioners[position]
        scope = replace(self.scope, self_value=self.change.before if provisioner.on_destroy else self._value)
        first_to_destroy = self.provisioners(on_destroy=True)[:1] == [position]
        async with means.scheduler.slot(urgent=not first_to_destroy):
            with concerning(address):
                await means.provisioning.run(address, provisioner, decoder.evaluate(scope))
        if self.provisioners(on_destroy=False)[-1:] == [position]:
            means.recorder.put(address, replace(means.recorder.state.objects[address], tainted=False))

    async def delete(self) -> None:
        change, means = self.change, self._means
        address = replace(change.address, deposed=self._deposed_key) if self._deposed_key else change.address
        async with means.scheduler.slot(urgent=bool(self.provisioners(on_destroy=True))):
            with concerning(address):
                means.pool.check_known(self.node.provider)
                await self._client.connect()
                means.scheduler.check_going()
                stored = means.recorder.state.objects[address]
                with Announced(means.listener, address, Activity.DELETE, change.before):
                    prior = RemoteObject(change.before, change.private, stored.identity)
                    outcome = await self._client.delete(address, prior)
                    if outcome.object:
                        means.recorder.put(address, holding(stored, self.node.schema, outcome.object))
                    if outcome.errors:
                        raise HeadwayError(outcome.errors)
                    means.recorder.remove(address)
