"""A plan: everything that apply needs, and what views need to explain it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from functools import cached_property

from msgspec import Struct

from headway.addresses import (
    Address,
    BlockAddress,
    Key,
    Mode,
    ModuleInstance,
    ModulePath,
    ProviderAddress,
    ProviderSource,
    Resource,
)
from headway.config.model import OnFailure, TriggerEvent
from headway.diagnostics import Diagnostic, HeadwayError
from headway.plans.inputs import PlanInputs
from headway.plans.operations import Operation
from headway.schema.model import BlockSchema, ResourceSchema
from headway.state.codec import CLEAR, Codec
from headway.state.model import DetachedAction, PendingAction, State
from headway.values import NULL, Path, Value


class PlanMode(StrEnum):
    """One enum, so that refreshing and deciding cannot both be off."""

    NORMAL = "normal"
    NO_REFRESH = "no-refresh"
    REFRESH_ONLY = "refresh-only"
    DESTROY = "destroy"
    DESTROY_NO_REFRESH = "destroy-no-refresh"

    @cached_property
    def refreshes(self) -> bool:
        return self not in (PlanMode.NO_REFRESH, PlanMode.DESTROY_NO_REFRESH)

    @cached_property
    def decides(self) -> bool:
        """Whether objects are compared with their configuration."""
        return self in (PlanMode.NORMAL, PlanMode.NO_REFRESH)

    @cached_property
    def destroys(self) -> bool:
        return self in (PlanMode.DESTROY, PlanMode.DESTROY_NO_REFRESH)


class Action(StrEnum):
    """Each value is the JSON plan's list of actions, joined by commas."""

    NO_OP = "no-op"
    CREATE = "create"
    READ = "read"
    UPDATE = "update"
    DELETE = "delete"
    DELETE_THEN_CREATE = "delete,create"
    CREATE_THEN_DELETE = "create,delete"
    FORGET = "forget"
    FORGET_THEN_CREATE = "forget,create"

    @cached_property
    def replaces(self) -> bool:
        return "," in self

    @cached_property
    def creates(self) -> bool:
        return "create" in self

    @cached_property
    def updates(self) -> bool:
        return self is Action.UPDATE

    @cached_property
    def alters(self) -> bool:
        return self.updates or self.replaces

    @cached_property
    def deletes(self) -> bool:
        return "delete" in self

    @cached_property
    def forgets(self) -> bool:
        return "forget" in self


class Reason(StrEnum):
    """Why a change was chosen, where the action and the diff do not say. Values are the JSON plan's."""

    TAINTED = "replace_because_tainted"
    CANNOT_UPDATE = "replace_because_cannot_update"
    REQUESTED = "replace_by_request"
    TRIGGERED = "replace_by_triggers"
    RESUME = "resume_because_incomplete"
    NO_RESOURCE_CONFIG = "delete_because_no_resource_config"
    NO_MODULE = "delete_because_no_module"
    WRONG_REPETITION = "delete_because_wrong_repetition"
    COUNT_INDEX = "delete_because_count_index"
    EACH_KEY = "delete_because_each_key"
    NOT_ENABLED = "delete_because_enabled_false"
    NO_MOVE_TARGET = "delete_because_no_move_target"
    CHECK_NESTED = "read_because_check_nested"
    CONFIG_UNKNOWN = "read_because_config_unknown"
    DEPENDENCY_PENDING = "read_because_dependency_pending"


class Importing(Struct, frozen=True):
    """How an object was found: by its id, or else by its identity."""

    id: str | None = None
    identity: Value = NULL
    generated_config: str = ""


class Change(Struct, frozen=True):
    """What happens to one object. Both values have their sensitive parts marked, the schema's too."""

    address: Address
    provider: ProviderAddress
    action: Action
    before: Value
    after: Value
    reason: Reason | None = None
    """For views alone."""
    minimal_refresh: bool = False
    """For views alone: objects that need no change, or are to be destroyed, were not refreshed."""
    replace_paths: tuple[Path, ...] = ()
    private: bytes = b""
    """What the provider wants back with a delete. A write is planned again, and gets it anew."""
    planned_private: bytes = b""
    """What the provider wants back when it plans the write again."""
    provisioners: tuple[int, ...] = ()
    """Positions, among the provisioners of its block, of those that this change runs."""
    moved_from: Address | None = None
    create_first: bool = False
    """Whether its delete comes after the writes around it, rather than before them."""
    importing: Importing | None = None
    """The object is new to the state. `prior_state` already has it."""
    dependencies: tuple[str, ...] = ()
    create_before_destroy: bool = False
    """With `dependencies`, what a create or an update stores for the order of the object's later delete."""
    awaited: tuple[BlockAddress, ...] = ()
    """For views alone: the resources whose pending changes make a data source wait for apply."""
    delete_deferred: bool = False
    """A create-first replacement only deposes the old object. Its delete waits for a later round."""
    pending_actions: tuple[PendingAction, ...] = ()
    """What its write stores with the object: the actions that are to run afterwards."""
    detached_actions: Mapping[str, DetachedAction] = {}
    """What its delete stores: the actions that are to run afterwards."""


class Trigger(Struct, frozen=True):
    """The event that invokes an action, and the place where the action is listed for it."""

    address: Address
    event: TriggerEvent
    block: int
    position: int
    on_failure: OnFailure | None = None


class Invocation(Struct, frozen=True):
    """One run of an action."""

    action: Address
    provider: ProviderAddress
    config: Value
    """With its sensitive parts marked, and its write-only arguments null."""
    trigger: Trigger | None = None
    """`None` under `-invoke`."""
    is_left_over: bool = False
    """True if an earlier apply has made the change that it follows, or has begun its `-invoke`."""
    caller: Address | None = None
    caller_value: Value = NULL
    """With `caller`, the object that an action under `-invoke` is run for."""
    detached: str = ""
    """The key of its entry among the state's `detached_actions`, if it has one."""
    is_conditional: bool = False
    """True if its trigger's condition is not known until apply."""

    @property
    def subject(self) -> Address:
        """The address that its operation and its events have."""
        return self.trigger.address if self.trigger else self.action


class DeferralReason(StrEnum):
    """The values are those of Terraform's JSON plan."""

    INSTANCE_COUNT_UNKNOWN = "instance_count_unknown"
    PROVIDER_CONFIG_UNKNOWN = "provider_config_unknown"
    RESOURCE_CONFIG_UNKNOWN = "resource_config_unknown"
    ABSENT_PREREQ = "absent_prereq"
    DEFERRED_PREREQ = "deferred_prereq"
    UNKNOWN = "unknown"


class Deferral(Struct, frozen=True):
    """Something that a plan made with `-defer` leaves for a later round."""

    address: str
    """Of an instance, a module or an output. `[*]` stands for keys that are not known yet."""
    block: str
    """The same, without any key."""
    reason: DeferralReason
    waits_for: tuple[str, ...] = ()
    """The blocks, modules and providers that have to be planned first."""
    change: Change | None = None
    """As much of a resource's change as is known. Its address has only the keys that are known."""


class OutputChange(Struct, frozen=True):
    """A value is marked as a whole if the output is sensitive on that side."""

    action: Action
    before: Value
    after: Value
    vanished: bool = False
    """Whether the unknown parts of `after` stand for objects that are gone. Apply stores them as null."""


class CheckStatus(StrEnum):
    PASS = "pass"
    UNKNOWN = "unknown"
    FAIL = "fail"
    ERROR = "error"


class CheckedInstance(Struct, frozen=True):
    address: str
    module: ModuleInstance
    key: Key
    status: CheckStatus
    problems: tuple[str, ...] = ()


class CheckResult(Struct, frozen=True):
    """How the conditions of one block stand, in each of its instances."""

    kind: str
    """`resource`, `output_value`, `var` or `check`."""
    address: str
    module: ModulePath
    name: str
    status: CheckStatus
    instances: tuple[CheckedInstance, ...]
    resource: Resource | None = None


class Plan(Struct, frozen=True):
    changes: Sequence[Change]
    """In address order, no-ops included. Data sources that were read while planning are not here."""
    outputs: Mapping[str, OutputChange]
    drift: Sequence[Change]
    """What the refresh found changed outside: updates and deletes."""
    prior_state: State
    """The state after the refresh, with the lineage and serial of the stored one."""
    variables: Mapping[str, Value]
    """The root module's variables, except the ephemeral ones."""
    files: Mapping[str, str]
    """The text of each configuration file, by its path from the root module."""
    schemas: Mapping[tuple[ProviderSource, Mode, str], ResourceSchema]
    """Of every type in the configuration and the state, so that showing a plan needs no provider."""
    timestamp: str
    provider_versions: Mapping[ProviderSource, str] = {}
    provider_schemas: Mapping[ProviderSource, BlockSchema] = {}
    """The schema of each provider's own block."""
    location: str = ""
    workspace: str = "default"
    """Which state it is for."""
    ephemeral_variables: Sequence[str] = ()
    """Those that were given a value, which must be given again."""
    partial: bool = False
    """Whether `-target` or `-exclude` left anything out."""
    codec: Codec = CLEAR
    """What encrypts it when it is saved. This is no part of the file."""
    errored: bool = False
    """Whether planning failed. The plan then holds what was planned until that, and cannot be applied."""
    dropped_data: Sequence[Address] = ()
    """The data sources that a partial destroy takes out of the state, once it has succeeded."""
    checks: Sequence[CheckResult] = ()
    modules: Sequence[ModuleInstance] = ()
    """Every instance of a child module that apply may evaluate, parents first."""
    empties_state: bool = False
    """Whether apply forgets every output and data source, and evaluates only what deletes need."""
    ui_mode: PlanMode = PlanMode.NORMAL
    """For views alone."""
    minimal_refresh: bool = False
    """For views alone: objects that need no change, or are to be destroyed, were not refreshed."""
    relevant: Sequence[tuple[Address, Path]] = ()
    """For views alone: the attributes that changed things refer to. Drift elsewhere is not shown."""
    inputs: PlanInputs = PlanInputs()
    warnings: Sequence[Diagnostic] = ()
    """Of a plan that was saved and loaded, only those about its doubts."""
    deferred: Sequence[Deferral] = ()
    """What is left for a later round. A plan that has any is `partial` too."""
    replace_later: Sequence[Address] = ()
    """The deferred objects that `-replace` or `replace_triggered_by` has asked to replace."""
    id: str = ""
    """Random. A state names by it the plan that is being applied."""
    operations: Sequence[Operation] = ()
    """What apply does, and in which order."""
    outdated_providers: Sequence[ProviderAddress] = ()
    """The provider blocks that apply configures again, since it changes something that they depend on."""
    function_providers: Sequence[ProviderSource] = ()
    """The providers whose functions the configuration calls."""
    invocations: Sequence[Invocation] = ()
    """Those of one instance are in the order in which they run."""

    @property
    def only_invokes(self) -> bool:
        """Whether it was made with `-invoke`."""
        return any(each.trigger is None and not each.is_left_over for each in self.invocations)

    def invocations_by_subject(self) -> Mapping[Address, Sequence[Invocation]]:
        found: dict[Address, list[Invocation]] = {}
        for each in self.invocations:
            found.setdefault(each.subject, []).append(each)
        return found

    @property
    def has_changes(self) -> bool:
        """Whether applying it would do anything that a user would want to approve."""
        if self.invocations:
            return True
        if self.ui_mode is PlanMode.REFRESH_ONLY and any(c.action is not Action.NO_OP for c in self.drift):
            return True
        return any(c.action is not Action.NO_OP or c.moved_from or c.importing for c in self.changes) or any(
            change.action is not Action.NO_OP for change in self.outputs.values()
        )


class PlanFailed(HeadwayError):
    """Planning began and then failed. `plan` has what was planned until then. It cannot be applied."""

    def __init__(self, diagnostics: Iterable[Diagnostic], plan: Plan) -> None:
        super().__init__(diagnostics)
        self.plan = plan
