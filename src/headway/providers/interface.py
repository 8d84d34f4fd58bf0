"""What the engine asks of a provider, whether that is a process or built in.

Values cross this line without marks. A provider's complaints come back in its answer, since an error may
come with an object that must be kept. `HeadwayError` means that there is no answer at all.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from headway.addresses import Address, Mode, ProviderSource
from headway.diagnostics import Severity
from headway.events import Status
from headway.providers.evidence import Evidence
from headway.schema.model import ProviderFunction, ProviderSchema
from headway.state.model import Identity, StoredObject
from headway.values import NULL, Path, Value


class Complaint(Struct, frozen=True):
    """A provider's diagnostic. The engine finds the source range for its path, and masks secrets in it."""

    severity: Severity
    summary: str
    detail: str = ""
    path: Path = ()


class RemoteObject(Struct, frozen=True):
    """An object as its provider sees it. The value is null where there is none."""

    value: Value
    private: bytes = b""
    identity: Identity | None = None


class Unfinished(Struct, frozen=True):
    """Where an operation of several steps stands."""

    step: str = ""
    """The step that failed, or that comes next."""
    remaining: tuple[str, ...] = ()
    """The steps that are still to do, including `step`."""
    cannot_finish: bool = False
    """True if the object exists, but no update can finish it."""


class Channel(Protocol):
    """The engine's end of one call, for whatever a provider has to say before its answer."""

    address: Address
    """The instance that the call is about."""
    token: str
    """An idempotency token, reused when a create whose result was lost is retried. Reads have none."""
    evidence: Evidence | None
    """Set if the engine wants to know what the provider's log shows of the call."""

    def report(self, status: Status) -> None:
        """Report a status. This is cheap to call often, and the engine cleans and masks the text."""

    def lend(self) -> None:
        """Give up the slot, since the operation only waits from now on. It may end without taking it back."""

    async def reclaim(self) -> None:
        """Returns once the operation has a slot again."""

    async def checkpoint(self, reached: RemoteObject, unfinished: Unfinished, token_honoured: bool) -> None:
        """Store the object so far. Returns once it is durable and the operation has a slot, or raises."""


class Answer(Struct, frozen=True):
    object: RemoteObject = RemoteObject(NULL)
    complaints: Sequence[Complaint] = ()
    requires_replace: Sequence[Path] = ()
    legacy: bool = False
    """True if the provider uses the old SDK, which cannot keep the rules for plans and results."""
    unfinished: Unfinished | None = None
    """Set after a failed create or update if the provider says that an update can finish the object."""
    token_honoured: bool = False
    """True after a create if an earlier call with the same token cannot have left another object."""
    renew_at: float | None = None
    """When an ephemeral object must be renewed, in seconds since the epoch."""
    deferred: str = ""
    """Why the provider has put the call off, such as `absent_prereq`. The answer also counts as failed."""

    @property
    def failed(self) -> bool:
        return any(complaint.severity is Severity.ERROR for complaint in self.complaints)


class Listed(Struct, frozen=True):
    """An object that a list resource has found."""

    display_name: str
    identity: Identity
    value: Value
    """Null unless it was asked for."""


class Listing(Struct, frozen=True):
    objects: Sequence[Listed] = ()
    answer: Answer = Answer()
    """The provider's complaints."""


def refusal(summary: str, detail: str = "") -> Answer:
    return Answer(complaints=[Complaint(Severity.ERROR, summary, detail)])


def cannot_move(source_type: str, type: str) -> Answer:
    return refusal("Unsupported move", f"The provider cannot turn an object of {source_type} into a {type}.")


def _not_ephemeral(type: str) -> Answer:
    return refusal("Invalid resource type", f'The provider has no ephemeral resource type "{type}".')


def _no_action(type: str) -> Answer:
    return refusal("Invalid action type", f'The provider has no action type "{type}".')


class Provider(ABC):
    """One configuration of one provider. `meta` is the module's `provider_meta`, or null."""

    @abstractmethod
    async def schema(self) -> ProviderSchema: ...

    @abstractmethod
    async def validate_configuration(self, config: Value) -> Answer:
        """Validate the provider's configuration. The answer's value is that configuration, unchanged."""

    @abstractmethod
    async def configure(self, config: Value) -> Answer:
        """Configure the provider. This is called at most once."""

    @abstractmethod
    async def validate(self, mode: Mode, type: str, config: Value) -> Answer:
        """Validate a block's configuration. The provider need not be configured."""

    @abstractmethod
    async def upgrade(self, type: str, stored: StoredObject) -> Answer:
        """Upgrade a stored object and its identity to the current schema."""

    @abstractmethod
    async def read(
        self, type: str, current: RemoteObject, meta: Value, *, channel: Channel | None = None
    ) -> Answer: ...

    @abstractmethod
    async def plan(
        self,
        type: str,
        prior: RemoteObject,
        proposed: Value,
        config: Value,
        meta: Value,
        *,
        channel: Channel | None = None,
        planned_private: bytes = b"",
    ) -> Answer: ...

    @abstractmethod
    async def apply(
        self,
        type: str,
        prior: Value,
        planned: RemoteObject,
        config: Value,
        meta: Value,
        *,
        channel: Channel | None = None,
    ) -> Answer: ...

    @abstractmethod
    async def read_data(
        self, type: str, config: Value, meta: Value, *, channel: Channel | None = None
    ) -> Answer: ...

    def allow_deferral(self, allowed: bool) -> None:
        """Say whether it may put off the calls that follow."""
        return

    async def honours_token(self, type: str) -> bool:
        """Whether it promises that a create of this type makes one object for one idempotency token."""
        return False

    async def import_object(
        self, type: str, id: str | None, identity: Value | None, *, channel: Channel | None = None
    ) -> Answer:
        """Find the object with this id or identity. The answer has only enough for a `read`."""
        return refusal("Resource cannot be imported", f"The provider cannot import a {type}.")

    async def move(self, source: ProviderSource, source_type: str, stored: StoredObject, type: str) -> Answer:
        """Convert a stored object of another type, perhaps of another provider, to `type`."""
        return cannot_move(source_type, type)

    async def open(self, type: str, config: Value) -> Answer:
        """Open an ephemeral resource."""
        return _not_ephemeral(type)

    async def renew(self, type: str, private: bytes) -> Answer:
        """Renew an ephemeral resource. The answer has no value, only new private data and `renew_at`."""
        return _not_ephemeral(type)

    async def close_ephemeral(self, type: str, private: bytes) -> Answer:
        return _not_ephemeral(type)

    async def plan_action(self, type: str, config: Value) -> Answer:
        """Let the provider object to an action. The configuration may still hold unknown values."""
        return _no_action(type)

    async def invoke(self, type: str, config: Value, on_progress: Callable[[str], None]) -> Answer:
        return _no_action(type)

    async def list_objects(self, type: str, config: Value, limit: int, *, whole: bool) -> Listing:
        """Find at most `limit` objects of a resource type. If `whole`, each comes with its attributes."""
        return Listing(answer=refusal("Invalid list resource type", f"The provider cannot list a {type}."))

    async def functions(self) -> Mapping[str, ProviderFunction]:
        """Return the functions, which work until `close`. A configured provider may have more of them."""
        return {}

    @property
    def is_worn(self) -> bool:
        """Whether it has answered so many calls that a new process would cost less than keeping it."""
        return False

    def succeed(self, worn: Provider) -> None:
        """Take over what was learnt from a worn process that had the very same configuration."""
        return

    @abstractmethod
    async def stop(self) -> None:
        """Ask running calls to end soon. Each still gives its own answer. Never raises."""

    @abstractmethod
    async def close(self) -> None:
        """End the provider. Never raises, and may be called again."""
