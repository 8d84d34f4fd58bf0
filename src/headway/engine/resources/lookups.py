"""Settling the doubt about a create, by looking for its object. Nothing here changes anything in the cloud.

The journal has up to two kinds of clue. *Leads* are the ids and names in the cloud's answer to the create, so
they prove that it made something. The *identity* comes from the planned values, and proves nothing: an object
that has it may be somebody else's. Each clue is imported, and then:

| Leads | What the imports give                     | So the doubt                                        |
|-------|-------------------------------------------|-----------------------------------------------------|
| any   | One of them failed, or was refused        | stays                                               |
| yes   | Exactly one object that can be the new one | is settled: that object enters the state, tainted  |
| any   | Nothing new has the identity              | is settled: a second create makes no second object  |
| no    | Something has the identity                | stays, and its warning offers an `import` block     |
| any   | Anything else                             | stays                                               |
"""

import os
from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from headway.addresses import Address, Mode
from headway.diagnostics import HeadwayError
from headway.engine.resources.candidates import with_candidates
from headway.engine.resources.client import ResourceClient
from headway.engine.resources.clues import arguments_of, digest, settings_digest
from headway.engine.resources.objects import bare, with_content
from headway.engine.running.slots import Slot
from headway.events import Activity, Status
from headway.providers.evidence import Evidence, Reply
from headway.providers.interface import Answer, Provider, RemoteObject
from headway.schema.secrets import marked
from headway.state.journal import Result
from headway.state.model import Cause, Doubt, Finding, Search, State, StoredObject, Unfinished
from headway.values import NULL, Value, is_known, plain, value_at
from headway.values.json import Data, from_data, loads

_CUT_OFF = "no result was recorded, but the object was found by what the cloud had answered"
_NAMING = ("id", "arn", "name", "identifier", "cluster_identifier", "url", "self_link")
"""The attributes that tell an object from others of its type."""


class _NoAnswer(Exception):
    """A lookup does not show whether there is such an object."""


class _Candidate(Struct, frozen=True):
    object: RemoteObject
    lead: str = ""
    """What it was imported by, unless that was its identity."""

    def text(self, name: str) -> str:
        found = value_at(plain(self.object.value), (name,))
        return found if isinstance(found, str) else ""

    @property
    def key(self) -> str:
        """The same however it was imported, which an id need not be."""
        return self.text("arn") or self.text("id") or repr(self.object.identity or self.object.value)

    def is_stored_as(self, attributes: Mapping[str, Data]) -> bool:
        """One id may stand for an object in each region, so an ARN decides where both have one."""
        name = "arn" if self.text("arn") and attributes.get("arn") else "id"
        return bool(self.text(name)) and self.text(name) == attributes.get(name)


async def settle_doubts(address: Address, client: ResourceClient, state: State, slot: Slot) -> Result:
    """Look for what lost creates of this instance have made. The result is for `state`, and for its journal.

    An object that is found deposes the one that has its address, as its create would have done.
    """
    lost = [
        each for each in state.doubts.values() if each.address == address and each.action == Activity.CREATE
    ]
    updated: dict[str, Doubt] = {}
    settled: list[str] = []
    searchable = (doubt for doubt in lost if doubt.is_searchable)
    for doubt in sorted(searchable, key=lambda each: each.since, reverse=True):
        assert doubt.search
        verdict = await _search(address, doubt.search, client, state, slot)
        if isinstance(verdict, RemoteObject):
            # Whatever another lost create has made is now an orphan.
            others = [
                replace(each, retried=True) for each in lost if each.token not in (*settled, doubt.token)
            ]
            objects = _adopted(address, verdict, doubt.search, client, state)
            return Result(objects, doubts=others, settled=[*settled, doubt.token])
        if verdict is Finding.NOTHING:
            settled.append(doubt.token)
        else:
            updated[doubt.token] = replace(doubt, search=replace(doubt.search, finding=verdict))
    still_open = [updated.get(each.token, each) for each in lost if each.token not in settled]
    for doubt in await with_candidates(still_open, client, state, slot):
        if doubt.candidates or doubt.token in updated:
            updated[doubt.token] = doubt
    return Result(doubts=list(updated.values()), settled=settled)


async def _search(
    address: Address, search: Search, client: ResourceClient, state: State, slot: Slot
) -> RemoteObject | Finding | None:
    if not is_known(client.configuration.settings) or search.settings != settings_digest(
        client.configuration
    ):
        return Finding.OTHER_SETTINGS
    await slot.begin()
    lookups = _Lookups(address, client, await client.connect(address), slot)
    with client.work(address, Activity.REFRESH, slot, client.absent) as work:
        work.report(
            Status(phase="searching", message="looking for what a lost create made", source="inferred")
        )
        try:
            namesake = await lookups.by_identity(search.identity) if search.identity else None
            imported = [namesake, *[await lookups.by_lead(lead) for lead in search.leads or ()]]
        except _NoAnswer:
            return Finding.NO_ANSWER
    # Only now is the state read, since the search for another instance may have added to it meanwhile.
    held = [
        loads(each.attributes) for at, each in state.objects.items() if _is_managed(at, address.resource.type)
    ]
    new = [each for each in imported if each and not any(map(each.is_stored_as, held))]
    if search.leads is not None:
        made: dict[str, RemoteObject] = {}
        for candidate in new:
            if not _is_only_mentioned(candidate, search.arguments):
                made.setdefault(candidate.key, candidate.object)
        if made:
            return made.popitem()[1] if len(made) == 1 else Finding.SEVERAL
    if search.identity:
        return Finding.NAMESAKE if namesake in new else Finding.NOTHING
    return Finding.NOTHING if search.is_named and search.leads and not new else None


class _Lookups:
    """Imports that say nothing to the user: most leads are the names of other things."""

    def __init__(self, address: Address, client: ResourceClient, provider: Provider, slot: Slot) -> None:
        self._type = address.resource.type
        self._client = client
        self._provider = provider
        self._channel = client.work(address, Activity.IMPORT, slot, NULL)

    async def by_lead(self, lead: str) -> _Candidate | None:
        found = await self._import(lead, None, {Reply.NOT_FOUND, Reply.BAD_NAME})
        return _Candidate(found, lead) if found else None

    async def by_identity(self, given: Mapping[str, object]) -> _Candidate | None:
        schema = self._client.identity_schema
        try:
            identity = from_data(dict(given), schema.block.type) if schema else None
        except ValueError:
            identity = None
        if identity is None:
            raise _NoAnswer  # This release of the provider knows the type by something else.
        found = await self._import(None, identity, {Reply.NOT_FOUND})
        return _Candidate(found) if found else None

    async def _import(
        self, id: str | None, identity: Value | None, denials: set[Reply]
    ) -> RemoteObject | None:
        """`denials` are the replies of the cloud that mean that there is no such object."""
        channel = self._channel
        try:
            channel.evidence = evidence = Evidence()
            answer = await self._provider.import_object(self._type, id, identity, channel=channel)
            if stub := None if answer.failed else self._storable(answer):
                channel.evidence = evidence = Evidence()
                meta = self._client.node.meta
                answer = await self._provider.read(self._type, bare(stub), meta, channel=channel)
        except HeadwayError:
            raise _NoAnswer from None
        replies = set(evidence.replies.values())
        if not answer.failed:
            if (found := self._storable(answer)) or Reply.NONE not in replies:
                return found
        # A provider that refuses an id without asking the cloud says that it is no id of this type.
        elif evidence.is_complete and replies <= denials and (replies or id):
            return None
        raise _NoAnswer

    def _storable(self, answer: Answer) -> RemoteObject | None:
        return self._client.storable(answer.object, self._client.absent, legacy=True)


def _is_managed(address: Address, type: str) -> bool:
    return address.resource.type == type and address.resource.mode is Mode.MANAGED


def _is_only_mentioned(candidate: _Candidate, arguments: Mapping[str, Iterable[str]]) -> bool:
    """Whether it is another object that the create's arguments name, such as a replica's source."""
    own = {name: digest(text) for name in _NAMING if (text := candidate.text(name))}
    if agreements := [own[name] in arguments[name] for name in own.keys() & arguments.keys()]:
        return not all(agreements)
    names = {*own.values(), digest(candidate.lead.rpartition("@")[0] or candidate.lead)}
    has = arguments_of(plain(candidate.object.value))
    return any(
        each in names and each not in has.get(name, ())
        for name, digests in arguments.items()
        for each in digests
    )


def _adopted(
    address: Address, found: RemoteObject, search: Search, client: ResourceClient, state: State
) -> dict[Address, StoredObject]:
    schema = client.node.schema
    value = marked(schema.block, plain(found.value), [(name,) for name in search.sensitive])
    unfinished = Unfinished(Cause.CREATE_FAILED, _CUT_OFF)
    stored = StoredObject(client.provider, b"", tainted=True, unfinished=unfinished)
    objects = {address: with_content(stored, schema, replace(found, value=value))}
    if old := state.objects.get(address):
        objects[replace(address, deposed=os.urandom(4).hex())] = old
    return objects
