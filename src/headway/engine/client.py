"""The provider calls for one resource, each with the checks on its answer. Values here are marked."""

from collections.abc import Awaitable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from headway.addresses import Address, ProviderAddress
from headway.diagnostics import Diagnostic, HeadwayError, Range, Severity
from headway.engine.activities import Work
from headway.engine.complaints import diagnostics_of, masker, secrets_in
from headway.engine.ignore_changes import as_configuration, ignoring, sensitive_after_ignoring
from headway.engine.jobs import Scheduler
from headway.engine.nodes import BlockNode, ResourceNode
from headway.engine.objects import bare, marked, without_unknowns
from headway.engine.pool import ProviderPool
from headway.engine.slots import Slot
from headway.events import Activity, Listener
from headway.plans.model import Importing
from headway.providers.interface import Answer, Provider, RemoteObject, Unfinished
from headway.schema.conform import plan_faults, result_faults
from headway.schema.legacy import normalize
from headway.schema.propose import propose, unread_data
from headway.schema.secrets import without_write_only, write_only_paths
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
    same,
    value_at,
)


class Proposal(Struct, frozen=True):
    """What a provider says that an object will be."""

    planned: RemoteObject
    config: Value
    """What it was told, after `ignore_changes`. Not marked."""
    replace_paths: tuple[Path, ...]


class Outcome(Struct, frozen=True):
    """The result of a change. There may be both an object and errors."""

    object: RemoteObject | None
    errors: Sequence[Diagnostic]
    unfinished: Unfinished | None = None
    token_honoured: bool = False
    broken: bool = False
    """The answer breaks the protocol, so it does not show that nothing was made."""


class ResourceClient:
    def __init__(
        self,
        node: ResourceNode,
        provider: ProviderAddress,
        pool: ProviderPool,
        scheduler: Scheduler,
        listener: Listener,
    ) -> None:
        self.node, self._pool, self._diagnostics, self._listener = (
            node,
            pool,
            scheduler.diagnostics,
            listener,
        )
        self._type, self._schema = node.address.resource.type, node.schema.block
        self.provider = provider
        self.absent = Null(self._schema.type)

    async def connect(self, address: Address | None = None) -> Provider:
        return await self._pool.configured(self.node.provider, self.provider, self._diagnostics, address)

    def work(self, address: Address, activity: Activity, slot: Slot, value: Value, *others: Value) -> Work:
        """An activity on the object that has this value. The secrets of all the values are kept out of it."""
        work = Work(self._listener, slot, address, activity, value)
        work.secrets = partial(self._secrets, value, *others)
        return work

    def _secrets(self, *values: Value) -> list[str]:
        return [*secrets_in(self._schema, *values), *self._pool.secrets(self.provider)]

    async def _ask(self, call: Awaitable[Answer], *values: Value) -> Answer:
        """Where there is no answer, the error may quote the provider's last words."""
        try:
            return await call
        except HeadwayError as failure:
            mask = masker(self._secrets(*values))
            raise HeadwayError(
                replace(each, detail=mask(each.detail)) for each in failure.diagnostics
            ) from None

    async def validate(self, address: object, config: Value, provider: Provider | None = None) -> None:
        provider = provider or await self.connect(address if isinstance(address, Address) else None)
        answer = await self._ask(
            provider.validate(self.node.address.resource.mode, self._type, plain(config)), config
        )
        self._accept(address, answer, config)

    async def upgrade(self, address: Address, stored: StoredObject) -> RemoteObject:
        return self._restored(
            address, stored, await (await self.connect(address)).upgrade(self._type, stored)
        )

    async def move(self, address: Address, old_type: str, stored: StoredObject) -> RemoteObject:
        """An object that was stored as another type."""
        answer = await (await self.connect(address)).move(
            stored.provider.source, old_type, stored, self._type
        )
        return replace(self._restored(address, stored, answer), private=answer.object.private)

    def _restored(self, address: Address, stored: StoredObject, answer: Answer) -> RemoteObject:
        self._accept(address, answer)
        if isinstance(answer.object.value, Null):
            raise self._fault(address, "Provider produced invalid object", ["The upgraded object is null."])
        value = self._settled(address, normalize(self._schema, answer.object.value), stored.sensitive)
        return RemoteObject(value, stored.private, answer.object.identity)

    async def refresh(self, address: Address, current: RemoteObject, slot: Slot) -> RemoteObject | None:
        """The object as it is now, or `None` if it is gone."""
        provider = await self.connect(address)
        with self.work(address, Activity.REFRESH, slot, current.value) as work:
            call = provider.read(self._type, bare(current), self.node.meta, channel=work)
            self._accept(address, answer := await self._ask(call, current.value), current.value)
            work.result = current.value
        found = answer.object
        if isinstance(found.value, Null):
            return None
        value = self._settled(
            address, normalize(self._schema, found.value), paths_with(current.value, SENSITIVE)
        )
        return RemoteObject(value, found.private, found.identity)

    async def import_object(self, address: Address, importing: Importing, slot: Slot) -> RemoteObject:
        provider, identity = (
            await self.connect(address),
            None if isinstance(importing.identity, Null) else importing.identity,
        )
        with self.work(address, Activity.IMPORT, slot, Object({"id": importing.id or NULL})) as work:
            answer = await self._ask(provider.import_object(self._type, importing.id, identity, channel=work))
            self._accept(address, answer)
        stub = self.storable(answer.object, self.absent, legacy=True)
        if (found := await self.refresh(address, stub, slot) if stub else None) is None:
            detail = "The provider found no such object. Check its id, and the account and the region."
            raise self._error(address, "Cannot import non-existent remote object", detail)
        return found

    async def open(self, address: Address, config: Value, slot: Slot) -> tuple[Value, bytes, float | None]:
        """An ephemeral object's value and private data, and when it must be renewed."""
        provider = await self.connect(address)
        with self.work(address, Activity.OPEN, slot, self.absent, config):
            self._accept(
                address, answer := await self._ask(provider.open(self._type, plain(config)), config), config
            )
        return (
            marked(self._schema, answer.object.value, paths_with(config, SENSITIVE)),
            answer.object.private,
            answer.renew_at,
        )

    async def tend(
        self, address: Address, activity: Activity, config: Value, private: bytes, slot: Slot
    ) -> Answer:
        """Renew or close an ephemeral object."""
        provider = await self.connect(address)
        call = provider.renew if activity is Activity.RENEW else provider.close_ephemeral
        with self.work(address, activity, slot, self.absent, config):
            self._accept(address, answer := await self._ask(call(self._type, private), config), config)
        return answer

    def unread(self, config: Value) -> Value:
        """A data source as far as its arguments tell."""
        return marked(self._schema, unread_data(self._schema, plain(config)), paths_with(config, SENSITIVE))

    async def read_data(self, address: Address, config: Value, slot: Slot) -> Value:
        """One inside a check block never stops a run: where it fails, it stays unread."""
        try:
            return await self._read_data(address, config, slot)
        except HeadwayError as failure:
            if not (isinstance(self.node, BlockNode) and self.node.block.check):
                raise
            self._diagnostics.add(*failure.as_warnings())
            return self.unread(config)

    async def _read_data(self, address: Address, config: Value, slot: Slot) -> Value:
        provider = await self.connect(address)
        with self.work(address, Activity.READ, slot, self.absent, config) as work:
            call = provider.read_data(self._type, plain(config), self.node.meta, channel=work)
            self._accept(address, answer := await self._ask(call, config), config)
            if isinstance(answer.object.value, Null):
                raise self._fault(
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
    ) -> Proposal:
        """Plan an update of `prior`, or with none, a create. `ignoring` is for `ignore_changes`."""
        before, old = (bare(prior), prior.value) if prior else (RemoteObject(self.absent), self.absent)
        ignoring, told = ignoring and prior is not None, plain(config)
        if ignoring:
            told = self._with_ignored(before.value, told)
        proposed, provider = propose(self._schema, before.value, told), await self.connect(address)
        with self.work(address, Activity.PLAN, slot, old, config) as work:
            call = provider.plan(self._type, before, proposed, told, self.node.meta, channel=work)
            self._accept(address, answer := await self._ask(call, config, old), config, old)
        planned = answer.object.value
        if isinstance(planned, Null):
            raise self._fault(address, "Provider produced invalid plan", ["The planned object is null."])
        if not answer.legacy:
            # Ignoring an attribute that only the provider sets does not bind the provider.
            binding = as_configuration(self._schema, told) if ignoring and self._ignored else told
            if faults := plan_faults(self._schema, before.value, binding, planned):
                raise self._fault(address, "Provider produced invalid plan", faults)
        elif ignoring:
            # The old SDK changes even what it was told to leave alone.
            planned = self._with_ignored(before.value, planned, is_plan=True)
        planned = without_write_only(self._schema, planned)
        paths = self._replace_paths(answer, before.value, planned, told) if prior else ()
        secret = paths_with(config, SENSITIVE)
        if ignoring and self._ignored:
            secret = sensitive_after_ignoring(self._ignored, old, planned, secret)
        value = marked(self._schema, planned, secret)
        return Proposal(RemoteObject(value, answer.object.private, answer.object.identity), told, paths)

    def _with_ignored(self, prior: Value, value: Value, *, is_plan: bool = False) -> Value:
        assert isinstance(self.node, BlockNode)
        block = self.node.block
        if block.ignore_all_changes:
            return prior if is_plan else as_configuration(self._schema, prior)
        return ignoring((path for path, _ in block.ignore_changes), prior, value)

    @property
    def _ignored(self) -> list[Path]:
        assert isinstance(self.node, BlockNode)
        block = self.node.block
        return [()] if block.ignore_all_changes else [path for path, _ in block.ignore_changes]

    def _replace_paths(self, answer: Answer, prior: Value, planned: Value, config: Value) -> tuple[Path, ...]:
        """Of the paths that the provider says force a replacement, those that really change."""
        if not answer.requires_replace:
            return ()
        write_only = write_only_paths(self._schema, config)

        def changes(path: Path) -> bool:
            old, new = (value_at(side, path) for side in (prior, planned))
            if old is None or new is None or isinstance(old, Null):
                return not all(side is None or isinstance(side, Null) for side in (old, new))
            return not same(old, new)

        return tuple(p for p in dict.fromkeys(answer.requires_replace) if p in write_only or changes(p))

    async def plan_delete(self, address: Address, prior: RemoteObject) -> bytes:
        """Let the provider object to a delete, if it cares to. Returns the private data for the call."""
        if not self._pool.schemas[self.node.provider.address.source].plans_destroy:
            return prior.private
        provider = await self.connect(address)
        answer = await provider.plan(self._type, bare(prior), self.absent, self.absent, self.node.meta)
        self._accept(address, answer, prior.value)
        if not isinstance(answer.object.value, Null):
            raise self._fault(
                address, "Provider produced invalid plan", ["It planned an object for a delete."]
            )
        return answer.object.private

    async def write(
        self, address: Address, prior: Value, proposal: Proposal, config: Value, work: Work
    ) -> Outcome:
        planned, provider = bare(proposal.planned), await self.connect(address)
        call = provider.apply(
            self._type, plain(prior), planned, proposal.config, self.node.meta, channel=work
        )
        answer = await self._ask(call, config, prior)
        errors = self._errors(address, answer, config, prior, proposal.planned.value)
        value, faults = answer.object.value, []
        if isinstance(value, Null):
            faults = ["It reported success, but returned no object."]
        elif not is_known(value):
            faults = ["It left values unknown. They are stored as null."]
        elif not answer.legacy and not errors:
            faults = result_faults(self._schema, planned.value, value)
        if broken := bool(faults and not errors):
            errors = self._fault(
                address, "Provider produced inconsistent result after apply", faults
            ).diagnostics
        left = self.storable(answer.object, proposal.planned.value, legacy=answer.legacy)
        return Outcome(left, errors, answer.unfinished, answer.token_honoured, broken)

    async def delete(self, address: Address, prior: RemoteObject, work: Work) -> Outcome:
        nothing, provider = (
            RemoteObject(self.absent, prior.private, prior.identity),
            await self.connect(address),
        )
        call = provider.apply(
            self._type, plain(prior.value), nothing, self.absent, self.node.meta, channel=work
        )
        answer = await self._ask(call, prior.value)
        errors = self._errors(address, answer, prior.value)
        left = self.storable(answer.object, prior.value, legacy=answer.legacy)
        if left and not errors:
            fault = "It reported success, but the object is still there."
            errors = self._fault(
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
            raise self._fault(address, "Provider produced invalid object", ["It holds unknown values."])
        return marked(self._schema, without_write_only(self._schema, value), sensitive)

    def _errors(self, address: object, answer: Answer, *values: Value) -> Sequence[Diagnostic]:
        """Record the warnings of an answer, and return its errors. `values` hold the secrets to mask."""
        if not answer.complaints:
            return ()
        secrets = self._secrets(*values, answer.object.value)
        found = diagnostics_of(answer, address, self._locate, secrets)
        self._diagnostics.add(*(each for each in found if each.severity is Severity.WARNING))
        return [each for each in found if each.severity is Severity.ERROR]

    def _accept(self, address: object, answer: Answer, *values: Value) -> None:
        if errors := self._errors(address, answer, *values):
            raise HeadwayError(errors)

    def _locate(self, path: Path) -> Range | None:
        node = self.node
        return node.decoder.range_of(path) if path and isinstance(node, BlockNode) else node.range

    def _error(self, address: Address, summary: str, detail: str) -> HeadwayError:
        return HeadwayError([Diagnostic(Severity.ERROR, summary, detail, self.node.range, str(address))])

    def _fault(self, address: Address, summary: str, faults: Sequence[str]) -> HeadwayError:
        listed = "".join(f"\n  {fault}" for fault in faults)
        source = self.node.provider.address.source.short
        detail = f"The provider {source} broke the protocol's rules:{listed}\n\nThis is a bug in it."
        return self._error(address, summary, detail)
