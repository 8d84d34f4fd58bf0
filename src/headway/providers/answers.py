"""Encoding the objects of one resource type for a provider, and decoding its answers."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import lru_cache, partial

from msgspec.structs import replace

from headway.addresses import ProviderSource
from headway.diagnostics import Severity, error
from headway.protocol import messages
from headway.protocol.packing import MisfitError, pack, unpack
from headway.protocol.values import path_from_message, value_from_message, value_to_message
from headway.providers.interface import Answer, Complaint, RemoteObject, Unfinished, refusal
from headway.schema.model import ResourceSchema
from headway.state.model import Identity
from headway.values import CollectionType, Null, ObjectType, Type, Unknown, Value, is_known
from headway.values.json import Data, dumps, from_data, loads, to_data

_RESUMABLE = "Resumable create"
"""The summary of the warning by which any provider can say that an update will finish a failed create."""
_DEFERRALS = {1: "resource_config_unknown", 2: "provider_config_unknown", 3: "absent_prereq"}
_RECENTLY_SENT = 256
_REMEMBERED_ANSWERS = 50_000
"""This many decoded answers are cached, so that an apply finds those of its plan again."""


def complaints_from(diagnostics: Collection[messages.Diagnostic]) -> list[Complaint]:
    if not diagnostics:
        return []  # Nearly every answer has none, and protobuf ends even an empty loop by raising.
    return [
        Complaint(
            Severity.WARNING if each.severity == messages.Diagnostic.WARNING else Severity.ERROR,
            each.summary,
            each.detail,
            path_from_message(each.attribute),
        )
        for each in diagnostics
    ]


def deferral_in(
    response: messages.ReadResource.Response
    | messages.PlanResourceChange.Response
    | messages.ReadDataSource.Response
    | messages.ImportResourceState.Response
    | messages.OpenEphemeralResource.Response,
) -> str:
    """Why the provider has put the call off, or nothing if it has not."""
    return _DEFERRALS.get(response.deferred.reason, "unknown") if response.HasField("deferred") else ""


def encode(value: Value, type: Type, subject: str) -> messages.DynamicValue:
    return messages.DynamicValue(msgpack=_packed(value, type, subject))


def _packed(value: Value, type: Type, subject: str) -> bytes:
    try:
        return pack(value, type)
    except MisfitError as misfit:
        raise error("Value does not fit the provider's schema", f"In {subject}, {misfit}.") from None


class ResourceCodec:
    def __init__(
        self, source: ProviderSource, name: str, schema: ResourceSchema, identity: ResourceSchema | None
    ) -> None:
        self.source = source
        self.name = name
        self.schema = schema
        self.identity_schema = identity
        self._type = schema.block.type
        # One object goes to and fro in several calls, mostly unchanged.
        self._unpack = lru_cache(_REMEMBERED_ANSWERS)(partial(unpack, type=self._type))
        self._encoded: dict[int, tuple[Value, Mapping[str, bytes]]] = {}
        """Encoded values by `id`. Each value is kept alive, so that no other can get its `id`."""

    def value(self, value: Value) -> Mapping[str, bytes]:
        """Encode a value as the fields of a `DynamicValue`, which a request copies faster than a message."""
        if (known := self._encoded.get(id(value))) is None:
            if len(self._encoded) >= _RECENTLY_SENT:
                self._encoded.clear()
            known = self._encoded[id(value)] = value, {"msgpack": _packed(value, self._type, self.name)}
        return known[1]

    def identity(self, identity: Identity | None) -> messages.ResourceIdentityData | None:
        if identity is None or identity.data is None or self.identity_schema is None:
            return None
        type = self.identity_schema.block.type
        try:
            value = from_data(identity.data, type)
        except ValueError as fault:
            detail = f"The stored identity of this {self.name} does not fit the provider's schema: {fault}."
            raise error("Invalid resource identity", detail) from None
        return messages.ResourceIdentityData(identity_data=value_to_message(value, type))

    def stored(self, attributes: bytes, version: int) -> messages.RawState:
        """Encode stored attributes, without any that the provider dropped within one schema version."""
        if version == self.schema.version:
            data = loads(attributes)
            if _drop_undeclared(data, self._type):
                attributes = dumps(data)
        return messages.RawState(json=attributes)

    def answer(
        self,
        diagnostics: Collection[messages.Diagnostic],
        value: messages.DynamicValue,
        private: bytes = b"",
        identity: messages.ResourceIdentityData | None = None,
        *,
        deferred: str = "",
    ) -> Answer:
        """Decode an answer. Raises if its value is unreadable and the provider gave no error to say why."""
        complaints = complaints_from(diagnostics)
        if deferred and not Answer(complaints=complaints).failed:
            # Whoever has not allowed this must never take the missing value for an object that is gone.
            bug = self.bug("Provider deferred its answer", "put off its answer, which is not allowed")
            return Answer(RemoteObject(Null(self._type)), [*complaints, bug], deferred=deferred)
        try:
            found = (
                self._unpack(packed) if (packed := value.msgpack) else value_from_message(value, self._type)
            )
        except MisfitError as misfit:
            bug = self.bug(
                "Provider returned an invalid value", f"returned what does not fit its schema ({misfit})"
            )
            if not Answer(complaints=complaints).failed:
                raise error(bug.summary, bug.detail) from None
            return Answer(RemoteObject(Null(self._type)), [*complaints, bug])
        known_as = None if identity is None else self.read_identity(identity, complaints)
        return Answer(RemoteObject(found, private, known_as), complaints)

    def refreshed(self, response: messages.ReadResource.Response) -> Answer:
        return self.answer(
            response.diagnostics,
            response.new_state,
            response.private,
            response.new_identity,
            deferred=deferral_in(response),
        )

    def planned(self, response: messages.PlanResourceChange.Response) -> Answer:
        answer = self.answer(
            response.diagnostics,
            response.planned_state,
            response.planned_private,
            response.planned_identity,
            deferred=deferral_in(response),
        )
        forcing = response.requires_replace
        paths = list(map(path_from_message, forcing)) if forcing else ()
        return replace(answer, requires_replace=paths, legacy=response.legacy_type_system)

    def applied(self, response: messages.ApplyResourceChange.Response) -> Answer:
        answer = self.answer(
            response.diagnostics, response.new_state, response.private, response.new_identity
        )
        resumable = answer.failed and any(
            each.severity is Severity.WARNING and each.summary == _RESUMABLE for each in answer.complaints
        )
        unfinished = Unfinished() if resumable else None
        return replace(answer, legacy=response.legacy_type_system, unfinished=unfinished)

    def data(self, response: messages.ReadDataSource.Response) -> Answer:
        return self.answer(response.diagnostics, response.state, deferred=deferral_in(response))

    def checkpoint(
        self, state: messages.DynamicValue, private: bytes, identity: messages.ResourceIdentityData
    ) -> RemoteObject:
        """Decode a checkpoint. Raises if it cannot be stored."""
        answer = self.answer((), state, private, identity)
        if isinstance(answer.object.value, Null) or not is_known(answer.object.value):
            answer = _with(
                answer, self.bug("Invalid checkpoint", "sent a checkpoint that is null or unknown")
            )
        if answer.failed:
            raise error(answer.complaints[0].summary, answer.complaints[0].detail)
        return answer.object

    def imported(self, response: messages.ImportResourceState.Response) -> Answer:
        if deferred := deferral_in(response):
            return self.answer(response.diagnostics, messages.DynamicValue(), deferred=deferred)
        found = [each for each in response.imported_resources if each.type_name == self.name]
        if len(found) != 1:
            answer = Answer(complaints=complaints_from(response.diagnostics))
            detail = f"The provider found {len(found)} objects of type {self.name}, and an import takes one."
            return (
                answer if answer.failed else _with(answer, Complaint(Severity.ERROR, "Cannot import", detail))
            )
        [one] = found
        answer = self.answer(response.diagnostics, one.state, one.private, one.identity)
        if others := {each.type_name for each in response.imported_resources} - {self.name}:
            detail = (
                f"The provider also offered objects of {', '.join(sorted(others))}. Import each by itself."
            )
            answer = _with(answer, Complaint(Severity.WARNING, "Related objects were not imported", detail))
        return self.existing(answer, "an import")

    def existing(self, answer: Answer, occasion: str) -> Answer:
        """Turn an answer without an object into an error, or the object would be taken for gone."""
        if answer.failed or not isinstance(answer.object.value, Null):
            return answer
        return _with(answer, self.bug("Provider returned no object", f"answered {occasion} with nothing"))

    def read_identity(
        self, message: messages.ResourceIdentityData, complaints: list[Complaint]
    ) -> Identity | None:
        """Decode an identity. A bad one only adds a complaint, so that its object is not lost."""
        if self.identity_schema is None:
            return None
        try:
            value = value_from_message(message.identity_data, self.identity_schema.block.type)
            if not isinstance(value, Null | Unknown):
                return Identity(self.identity_schema.version, to_data(value))
        except ValueError as misfit:
            what = f"returned an identity that does not fit its schema ({misfit})"
            complaints.append(self.bug("Provider returned an invalid identity", what))
        return None

    def from_the_future(self, part: str, stored: int, current: int) -> Answer:
        detail = (
            f"The {part} of this {self.name} was stored in version {stored} of its schema, and the installed "
            f"{self.source.short} has version {current}. Use a newer release of the provider."
        )
        summary = "Resource instance managed by newer provider version"
        return refusal(summary, detail)

    def bug(self, summary: str, what: str) -> Complaint:
        detail = f"For {self.name}, the provider {self.source.short} {what}. This is a bug in the provider."
        return Complaint(Severity.ERROR, summary, detail)


def _with(answer: Answer, complaint: Complaint) -> Answer:
    return replace(answer, complaints=[*answer.complaints, complaint])


def _drop_undeclared(data: Data, type: Type) -> bool:
    """Remove, at every depth, the attributes that the type lacks. Says whether there were any."""
    dropped = False
    if isinstance(type, ObjectType) and isinstance(data, dict):
        for name in data.keys() - type.attributes.keys():
            del data[name]
            dropped = True
        for name, child in data.items():
            if child and isinstance(child, (dict, list)):
                dropped |= _drop_undeclared(child, type.attributes[name])
    elif isinstance(type, CollectionType) and isinstance(data, (dict, list)):
        for child in data.values() if isinstance(data, dict) else data:
            if child.__class__ is not str:
                dropped |= _drop_undeclared(child, type.element)
    return dropped
