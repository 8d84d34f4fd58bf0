"""What we know of the real world: every object that we manage, and the root module's outputs."""

from __future__ import annotations

import time
from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct, field
from msgspec.structs import replace

from headway.addresses import Address, ProviderAddress
from headway.state.progress import Progress
from headway.values import NULL, Path, Value
from headway.values.json import Data


def utc_now() -> str:
    """The time as plans, locks and the journal record it."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


class Identity(Struct, frozen=True):
    """What a provider finds an object by. We hand it back as it came."""

    version: int
    data: Data


class Cause(StrEnum):
    """Why a create did not finish."""

    INCOMPLETE = "incomplete"
    """The provider said so, or we died after one of its checkpoints. An update will finish the object."""
    NOT_PROVISIONED = "not_provisioned"
    """The object is whole, and we stopped before its next provisioner began."""
    PROVISIONER_FAILED = "provisioner_failed"
    """A provisioner failed, or was cut off."""
    CREATE_FAILED = "create_failed"
    """The create failed but returned an object, and the provider did not say that it can be finished."""

    @property
    def resumes_unasked(self) -> bool:
        return self in (Cause.INCOMPLETE, Cause.NOT_PROVISIONED)


class Unfinished(Struct, frozen=True, omit_defaults=True):
    """What is known of a create that did not finish. The object is tainted too, for other tools to see."""

    cause: Cause
    error: str = ""
    step: str = ""
    """The step that failed, or that was to come next."""
    remaining: tuple[str, ...] = ()
    provisioned: tuple[tuple[int, str], ...] = ()
    """The position of each provisioner that has run, with a digest of its source."""


class Finding(StrEnum):
    """Why a search for the object of a lost create did not find it."""

    NOTHING = "nothing"
    """No new object has its identity, which settles the doubt."""
    NAMESAKE = "namesake"
    """An object has its identity, but nothing shows that the create made it."""
    SEVERAL = "several"
    NO_ANSWER = "no_answer"
    OTHER_SETTINGS = "other_settings"


class Search(Struct, frozen=True, omit_defaults=True):
    """What the object of a lost create can be looked up by. It holds no secret."""

    settings: str
    """A digest of the provider's settings. Under any others, the search would be in the wrong place."""
    identity: Data = None
    """The import identity that the planned values give, by attribute."""
    leads: tuple[str, ...] | None = None
    """The ids, ARNs, names and URLs in the cloud's answer. `None` if no answer was seen."""
    is_named: bool = False
    """Whether the leads are made of the configured name, and so are as good as an identity."""
    arguments: Mapping[str, tuple[str, ...]] = {}
    """With leads: digests of the strings in each argument, which may name other objects."""
    sensitive: tuple[str, ...] = ()
    """The attributes that are to be marked as sensitive in an object that is found."""
    finding: Finding | None = None


class Doubt(Struct, frozen=True):
    """A provider call that was begun, and whose result we do not have."""

    address: Address
    action: str
    """`create`, `update` or `delete`."""
    token: str
    digest: str = ""
    """A digest of the request. The token is sent again only with a request that has the same digest."""
    since: str = ""
    label: str = ""
    """What people can look for it by, such as `name=web`. Never a secret."""
    retried: bool = False
    """A later create has filled the address, so that whatever this one made is an orphan."""
    search: Search | None = None
    candidates: tuple[str, ...] = ()
    """The objects that a listing has just found, and that the create may have made. No journal keeps them."""

    @property
    def is_searchable(self) -> bool:
        """Whether it is about a create, and has something to find the object by."""
        search = self.search
        has_clues = search is not None and bool(search.identity or search.leads is not None)
        return self.action == "create" and not self.retried and has_clues


class PendingAction(Struct, frozen=True):
    """An action that was to run after the object's create or update, and has not succeeded yet."""

    event: str
    action: str
    """Its address within the object's module."""
    trigger: int
    position: int
    """Which `action_trigger` block listed it, and where in its list."""
    deferred: bool = False
    """True if its condition and its key could not be evaluated yet, under `-defer`."""


class DetachedAction(Struct, frozen=True):
    """A pending action that has no object to be stored with: one after a destroy, or one of `-invoke`."""

    action: Address
    caller: Address | None = None
    """The object that was destroyed, or the one that `-invoke` runs it for."""
    place: tuple[int, int] | None = None
    """Which `action_trigger` block listed it, and where in its list. `None` under `-invoke`."""
    awaits_delete: bool = False
    """True if the delete was begun, and is not known to have taken effect."""
    old_object: Value = NULL
    config: Value = NULL
    """The destroyed object and the planned arguments, with their sensitive parts marked."""

    @property
    def follows_a_known_destroy(self) -> bool:
        """If so, an object at `caller` is a new one."""
        return self.place is not None and not self.awaits_delete

    def with_caller(self, caller: Address) -> DetachedAction:
        """An action is in its caller's module, so it moves along."""
        return replace(self, action=replace(self.action, module=caller.module), caller=caller)


class StoredObject(Struct, frozen=True):
    provider: ProviderAddress
    attributes: bytes
    """JSON, in the layout of `schema_version`. Only the provider can bring that up to date."""
    schema_version: int = 0
    sensitive: tuple[Path, ...] = ()
    private: bytes = b""
    identity: Identity | None = None
    tainted: bool = False
    dependencies: tuple[str, ...] = ()
    """The text of each `BlockAddress` that it depended on, directly or not. Sorted."""
    create_before_destroy: bool = False
    unfinished: Unfinished | None = None
    extra: Mapping[str, Data] = {}
    """Fields of the instance that we do not understand, and so keep."""
    resource_extra: Mapping[str, Data] = {}
    """The same, of the resource around it."""
    skip_destroy: bool = False
    """Its block had `destroy = false`."""
    pending_actions: tuple[PendingAction, ...] = ()


class StoredOutput(Struct, frozen=True):
    value: Value
    """The value, without marks."""
    sensitive: bool = False
    extra: Mapping[str, Data] = {}


class State(Struct):
    lineage: str = ""
    """Empty until it is first written."""
    serial: int = 0
    objects: dict[Address, StoredObject] = field(default_factory=dict)
    outputs: dict[str, StoredOutput] = field(default_factory=dict)
    extra: Mapping[str, Data] = {}
    """Top-level fields that we do not understand, and so keep."""
    doubts: dict[str, Doubt] = field(default_factory=dict)
    """The doubts by token. They live in the journal, not in the state's file."""
    journal: str = ""
    """A digest of the changes to objects in the journal that it was read with. Empty if there was none."""
    progress: Progress | None = None
    """Of the plan whose apply wrote it last, unless something else has written it since."""
    done_actions: Mapping[Address, tuple[str, ...]] = {}
    """For each create or update that is still to be made, digests of the actions that have run before it."""
    detached_actions: Mapping[str, DetachedAction] = {}
    """By a random key, oldest first."""

    def copy(self) -> State:
        return replace(self, objects=dict(self.objects), outputs=dict(self.outputs), doubts=dict(self.doubts))
