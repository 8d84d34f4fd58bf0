"""The provider calls for one resource, each with the checks on its answer. Values here are marked."""

from collections.abc import Awaitable, Callable, Sequence
from copy import copy
from functools import cache, partial
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from headway.addresses import Address, Mode, ProviderAddress
from headway.diagnostics import Diagnostic, Diagnostics, HeadwayError
from headway.engine.evaluation.checks import Checks
from headway.engine.evaluation.scope import InstanceScope
from headway.engine.graph.nodes import BlockNode, ResourceNode
from headway.engine.providers.configurations import ProviderConfiguration, ProviderConfigurations
from headway.engine.providers.pool import ProviderPool
from headway.engine.resources.answers import AnswerChecker
from headway.engine.resources.objects import bare, without_unknowns
from headway.engine.resources.proposals import PlanRequest, Proposal
from headway.engine.running.activities import Work
from headway.engine.running.jobs import Scheduler
from headway.engine.running.slots import Slot
from headway.events import Activity, Listener
from headway.plans.model import Importing
from headway.providers.evidence import Evidence
from headway.providers.interface import Answer, Provider, RemoteObject, Unfinished
from headway.schema.conform import result_faults
from headway.schema.legacy import normalize
from headway.schema.model import ResourceSchema
from headway.schema.propose import unread_data
from headway.schema.secrets import marked, without_write_only
from headway.state.model import StoredObject
from headway.values import (
    NULL,
    SENSITIVE,
    Null,
    Object,
    Path,
    Value,
    is_known,
    paths_with,
    plain,
)

T = TypeVar("T")


class Outcome(Struct, frozen=True):
    """The result of a change. There may be both an object and errors."""

    object: RemoteObject | None
    errors: Sequence[Diagnostic]
    unfinished: Unfinished | None = None
    token_honoured: bool = False
    broken: bool = False
    """The answer breaks the protocol, so it does not show that nothing was made."""


class Clients:
    """One client for each block and provider configuration, which all its instances share."""

    def __init__(
        self,
        pool: ProviderPool,
        configurations: ProviderConfigurations,
        scheduler: Scheduler,
        listener: Listener,
    ) -> None:
        self._configurations = configurations
        self._client = cache(partial(ResourceClient, pool, scheduler, listener))

    def selected_by(self, node: BlockNode, scope: InstanceScope) -> "ResourceClient":
        """A client for the provider configuration that an instance of a block selects."""
        return self._client(node, self._configurations.selected_by(node, scope))

    def named(self, node: ResourceNode, address: Address, provider: ProviderAddress) -> "ResourceClient":
        """A client for the provider configuration that the state or the plan names for an object."""
        return self._client(node, self._configurations.named(node, address, provider))


class ResourceClient:
    def __init__(
        self,
        pool: ProviderPool,
        scheduler: Scheduler,
        listener: Listener,
        node: ResourceNode,
        configuration: ProviderConfiguration,
    ) -> None:
        self._pool = pool
        self._scheduler = scheduler
        self._listener = listener
        self.node = node
        self.configuration = configuration
        self.provider = configuration.address
        self._type = node.address.resource.type
        self._schema = node.schema.block
        self.identity_schema = pool.schemas[self.provider.source].identities.get(self._type)
        self.absent = Null(self._schema.type)
        self._answers = AnswerChecker(
            node, configuration.secrets, scheduler.diagnostics, configuration.allows_deferral
        )

    def schema_for(self, mode: Mode) -> ResourceSchema | None:
        """The schema of the same type in another mode, as a list resource is named after what it lists."""
        return self._pool.schemas[self.provider.source].resources.get(mode, {}).get(self._type)

    def reporting_to(self, warnings: Diagnostics) -> "ResourceClient":
        """The same client, but that the warnings in its answers are kept from the run."""
        other = copy(self)
        configuration = self.configuration
        other._answers = AnswerChecker(
            self.node, configuration.secrets, warnings, configuration.allows_deferral
        )
        return other

    def report(self, warnings: Diagnostics) -> None:
        if found := list(warnings):
            self._scheduler.diagnostics.add(*found)

    def connect(self, address: Address | None = None) -> Awaitable[Provider]:
        return self._pool.configured(self.configuration, self._scheduler.diagnostics, address)

    async def _begin(self, address: Address, slot: Slot) -> Provider:
        """The provider, for a call that may reach its service."""
        await slot.begin()
        return await self.connect(address)

    def work(self, address: Address, activity: Activity, slot: Slot, value: Value, *others: Value) -> Work:
        """An activity on the object that has this value. The secrets of all the values are kept out of it."""
        work = Work(self._listener, slot, address, activity, value)
        work.secrets = partial(self._answers.secrets, value, *others)
        return work

    def secrets(self, *values: Value) -> list[str]:
        """The secrets in these values of the resource, and in its provider's settings."""
        return self._answers.secrets(*values)

    async def back_off(self, address: Address, failure: HeadwayError, slot: Slot | None = None) -> None:
        """Wait, without a slot, until the instance may be tried again. Raises `failure` if it may not."""
        scheduler = self._scheduler
        if scheduler.is_ending or (status := scheduler.retries.next_try(address, failure)) is None:
            raise failure
        if slot:
            slot.release()
        with self.work(address, Activity.RETRY, scheduler.slot(), self.absent) as work:
            work.report(status)
            if not await scheduler.pause(status.retry_in_seconds or 0):
                raise failure
        if slot:
            await slot.reclaim()

    async def _retrying(self, address: Address, slot: Slot, read: Callable[[], Awaitable[T]]) -> T:
        """A call that changes nothing can simply be made again."""
        while True:
            try:
                return await read()
            except HeadwayError as failure:
                await self.back_off(address, failure, slot)

    async def honours_token(self, address: Address) -> bool:
        """Whether a create that is repeated with its token makes no second object."""
        return await (await self.connect(address)).honours_token(self._type)

    async def validate(self, address: Address, config: Value) -> None:
        provider = await self.connect(address)
        call = provider.validate(self.node.address.resource.mode, self._type, plain(config))
        await self._answers.accepted(address, call, config)

    async def upgrade(self, address: Address, stored: StoredObject) -> RemoteObject:
        provider = await self.connect(address)
        return self._restored(address, stored, await provider.upgrade(self._type, stored))

    async def move(self, address: Address, old_type: str, stored: StoredObject) -> RemoteObject:
        """An object that was stored as another type."""
        provider = await self.connect(address)
        answer = await provider.move(stored.provider.source, old_type, stored, self._type)
        return replace(self._restored(address, stored, answer), private=answer.object.private)

    def _restored(self, address: Address, stored: StoredObject, answer: Answer) -> RemoteObject:
        self._answers.accept(address, answer)
        if isinstance(answer.object.value, Null):
            raise self._answers.fault(
                address, "Provider produced invalid object", ["The upgraded object is null."]
            )
        value = self._settled(address, normalize(self._schema, answer.object.value), stored.sensitive)
        return RemoteObject(value, stored.private, answer.object.identity)

    async def refresh(
        self, address: Address, current: RemoteObject, slot: Slot, evidence: Evidence | None = None
    ) -> RemoteObject | None:
        """The object as it is now, or `None` if it is gone."""
        await self._begin(address, slot)
        return await self._retrying(
            address, slot, partial(self.refresh_once, address, current, slot, evidence)
        )

    async def refresh_once(
        self, address: Address, current: RemoteObject, slot: Slot, evidence: Evidence | None = None
    ) -> RemoteObject | None:
        """One try at a refresh, in a slot that is held already."""
        with self.work(address, Activity.REFRESH, slot, current.value) as work:
            work.evidence = evidence
            work.result = current.value
            return await self.read(address, current, work)

    async def read(self, address: Address, current: RemoteObject, work: Work) -> RemoteObject | None:
        """A refresh as a part of other work."""
        provider = await self.connect(address)
        call = provider.read(self._type, bare(current), self.node.meta, channel=work)
        found = (await self._answers.accepted(address, call, current.value)).object
        if isinstance(found.value, Null):
            return None
        value = self._settled(
            address, normalize(self._schema, found.value), paths_with(current.value, SENSITIVE)
        )
        return RemoteObject(value, found.private, found.identity)

    async def import_object(self, address: Address, importing: Importing, slot: Slot) -> RemoteObject:
        provider = await self._begin(address, slot)
        identity = None if isinstance(importing.identity, Null) else importing.identity

        async def ask() -> Answer:
            with self.work(address, Activity.IMPORT, slot, Object({"id": importing.id or NULL})) as work:
                call = provider.import_object(self._type, importing.id, identity, channel=work)
                return await self._answers.accepted(address, call)

        answer = await self._retrying(address, slot, ask)
        stub = self.storable(answer.object, self.absent, legacy=True)
        if (found := await self.refresh(address, stub, slot) if stub else None) is None:
            detail = "The provider found no such object. Check its id, and the account and the region."
            raise self._answers.error(address, "Cannot import non-existent remote object", detail)
        return found

    async def open(self, address: Address, config: Value, slot: Slot) -> tuple[Value, bytes, float | None]:
        """An ephemeral object's value and private data, and when it must be renewed."""
        provider = await self._begin(address, slot)
        with self.work(address, Activity.OPEN, slot, self.absent, config):
            answer = await self._answers.accepted(address, provider.open(self._type, plain(config)), config)
        value = marked(self._schema, answer.object.value, paths_with(config, SENSITIVE))
        return value, answer.object.private, answer.renew_at

    async def renew_or_close(
        self, address: Address, activity: Activity, config: Value, private: bytes, slot: Slot
    ) -> Answer:
        """Renew or close an ephemeral object."""
        provider = await self.connect(address)
        call = provider.renew if activity is Activity.RENEW else provider.close_ephemeral
        with self.work(address, activity, slot, self.absent, config):
            return await self._answers.accepted(address, call(self._type, private), config)

    def unread(self, config: Value) -> Value:
        """A data source as far as its arguments tell."""
        return marked(self._schema, unread_data(self._schema, plain(config)), paths_with(config, SENSITIVE))

    async def read_data(self, address: Address, config: Value, slot: Slot, checks: Checks) -> Value:
        """One inside a check block never stops a run: where it fails, it stays unread and its check fails."""
        try:
            return await self._retrying(address, slot, partial(self._read_data, address, config, slot))
        except HeadwayError as failure:
            if not (isinstance(self.node, BlockNode) and self.node.block.check):
                raise
            checks.read_failed(self.node.block.check, address, failure)
            return self.unread(config)

    async def _read_data(self, address: Address, config: Value, slot: Slot) -> Value:
        provider = await self._begin(address, slot)
        with self.work(address, Activity.READ, slot, self.absent, config) as work:
            call = provider.read_data(self._type, plain(config), self.node.meta, channel=work)
            answer = await self._answers.accepted(address, call, config)
            if isinstance(answer.object.value, Null):
                raise self._answers.fault(
                    address, "Provider produced null object", ["The data source gave no result."]
                )
            work.result = self._settled(address, answer.object.value, paths_with(config, SENSITIVE))
        return work.result

    async def plan(
        self,
        address: Address,
        prior: RemoteObject | None,
        config: Value,
        slot: Slot,
        *,
        ignoring: bool = True,
        planned_private: bytes = b"",
    ) -> Proposal:
        """Plan an update of `prior`, or with none, a create. `ignoring` is for `ignore_changes`.

        `planned_private` is what the provider gave with the approved plan, when that is planned again.
        """
        assert isinstance(self.node, BlockNode)
        request = PlanRequest(self._schema, self.node.block, prior, config, ignoring=ignoring)
        old = prior.value if prior else self.absent
        provider = await self.connect(address)
        before = bare(prior) if prior else RemoteObject(self.absent)
        with self.work(address, Activity.PLAN, slot, old, config) as work:
            call = provider.plan(
                self._type,
                before,
                request.proposed,
                request.asked,
                self.node.meta,
                channel=work,
                planned_private=planned_private,
            )
            answer = await self._answers.accepted(address, call, config, old)
        if faults := request.faults(answer):
            raise self._answers.fault(address, "Provider produced invalid plan", faults)
        return request.proposal(answer)

    async def plan_delete(self, address: Address, prior: RemoteObject, slot: Slot) -> bytes:
        """Let the provider object to a delete, if it cares to. Returns the private data for the call."""
        if not self._pool.schemas[self.node.provider.address.source].plans_destroy:
            return prior.private
        provider = await self._begin(address, slot)
        call = provider.plan(self._type, bare(prior), self.absent, self.absent, self.node.meta)
        answer = await self._answers.accepted(address, call, prior.value)
        if not isinstance(answer.object.value, Null):
            raise self._answers.fault(
                address, "Provider produced invalid plan", ["It planned an object for a delete."]
            )
        return answer.object.private

    async def write(
        self, address: Address, prior: Value, proposal: Proposal, config: Value, work: Work
    ) -> Outcome:
        planned = bare(proposal.planned)
        provider = await self.connect(address)
        call = provider.apply(
            self._type, plain(prior), planned, proposal.config, self.node.meta, channel=work
        )
        answer = await self._answers.ask(call, config, prior)
        errors = self._answers.errors(address, answer, config, prior, proposal.planned.value)
        value = answer.object.value
        faults = []
        if isinstance(value, Null):
            faults = ["It reported success, but returned no object."]
        elif not is_known(value):
            faults = ["It left values unknown. They are stored as null."]
        elif not answer.legacy and not errors:
            faults = result_faults(self._schema, planned.value, value)
        if broken := bool(faults and not errors):
            errors = self._answers.fault(
                address, "Provider produced inconsistent result after apply", faults
            ).diagnostics
        left = self.storable(answer.object, proposal.planned.value, legacy=answer.legacy)
        return Outcome(left, errors, answer.unfinished, answer.token_honoured, broken)

    async def delete(self, address: Address, prior: RemoteObject, work: Work) -> Outcome:
        provider = await self.connect(address)
        nothing = RemoteObject(self.absent, prior.private, prior.identity)
        call = provider.apply(
            self._type, plain(prior.value), nothing, self.absent, self.node.meta, channel=work
        )
        answer = await self._answers.ask(call, prior.value)
        errors = self._answers.errors(address, answer, prior.value)
        left = self.storable(answer.object, prior.value, legacy=answer.legacy)
        if left and not errors:
            fault = "It reported success, but the object is still there."
            errors = self._answers.fault(
                address, "Provider produced inconsistent result after apply", [fault]
            ).diagnostics
        return Outcome(left, errors)

    def storable(
        self, found: RemoteObject, marked_like: Value, *, legacy: bool = False
    ) -> RemoteObject | None:
        """What exists after a change, in a form that can be stored whatever went wrong."""
        if isinstance(value := without_unknowns(found.value), Null):
            return None
        value = without_write_only(self._schema, normalize(self._schema, value) if legacy else value)
        value = marked(self._schema, value, paths_with(marked_like, SENSITIVE))
        return RemoteObject(value, found.private, found.identity)

    def _settled(self, address: Address, value: Value, sensitive: tuple[Path, ...] | list[Path]) -> Value:
        if not is_known(value):
            raise self._answers.fault(
                address, "Provider produced invalid object", ["It holds unknown values."]
            )
        return marked(self._schema, without_write_only(self._schema, value), sensitive)
