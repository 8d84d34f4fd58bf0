"""A `Plan` rebuilt from what Terraform's or OpenTofu's `show -json` prints, so that our views can be held to
that tool's.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from headway.addresses import Mode, ProviderAddress, ProviderSource, parse_address
from headway.plans.model import Action, Change, OutputChange, Plan, PlanMode, Reason
from headway.schema.model import AttributeSchema, BlockSchema, Nested, Nesting, ResourceSchema
from headway.state.model import State
from headway.values import (
    DYNAMIC,
    SENSITIVE,
    CollectionType,
    Index,
    List,
    ListType,
    Map,
    MapType,
    Null,
    Object,
    ObjectType,
    Path,
    Set,
    SetType,
    Tuple,
    Type,
    Unknown,
    Value,
    mark_paths,
)
from headway.values.json import Data, from_untyped_data, type_from_data
from headway.views.states.stored import Schemas


def schemas_from(shown: Data) -> Schemas:
    """From `providers schema -json`."""
    return {
        (ProviderSource.parse(source), mode, type): ResourceSchema(block_from(each["block"]), each["version"])
        for source, provider in shown["provider_schemas"].items()
        for mode, key in ((Mode.MANAGED, "resource_schemas"), (Mode.DATA, "data_source_schemas"))
        for type, each in provider.get(key, {}).items()
    }


def block_from(data: Data) -> BlockSchema:
    return BlockSchema(
        {name: _attribute(each) for name, each in data.get("attributes", {}).items()},
        {
            name: Nested(Nesting(each["nesting_mode"]), block_from(each["block"]))
            for name, each in data.get("block_types", {}).items()
        },
    )


def _attribute(data: Data) -> AttributeSchema:
    flags = {flag: data.get(flag, False) for flag in ("sensitive", "write_only")}
    if inner := data.get("nested_type"):
        nested = Nested(Nesting(inner["nesting_mode"]), block_from(inner))
        return AttributeSchema(nested.nesting.of(nested.block.type), nested=nested, **flags)
    return AttributeSchema(type_from_data(data["type"]), **flags)


def plan_from(shown: Data, schemas: Schemas, mode: PlanMode = PlanMode.NORMAL) -> Plan:
    """It has no prior state."""
    return Plan(
        changes=[_change(each, schemas) for each in shown.get("resource_changes", [])],
        drift=[_change(each, schemas) for each in shown.get("resource_drift", [])],
        outputs={
            name: OutputChange(*_sides(each, DYNAMIC))
            for name, each in shown.get("output_changes", {}).items()
        },
        prior_state=State(),
        variables={
            name: from_untyped_data(each["value"]) for name, each in shown.get("variables", {}).items()
        },
        files={},
        schemas=schemas,
        timestamp=shown["timestamp"],
        ui_mode=mode,
        relevant=[
            (parse_address(each["resource"]), _path(each["attribute"]))
            for each in shown.get("relevant_attributes", [])
        ],
    )


def _change(data: Data, schemas: Schemas) -> Change:
    source = ProviderSource.parse(data["provider_name"])
    return Change(
        replace(parse_address(data["address"]), deposed=data.get("deposed")),
        ProviderAddress((), source),
        *_sides(data["change"], schemas[source, Mode(data["mode"]), data["type"]].block.type),
        reason=Reason(data["action_reason"]) if "action_reason" in data else None,
        replace_paths=tuple(map(_path, data["change"].get("replace_paths", []))),
        moved_from=parse_address(data["previous_address"]) if "previous_address" in data else None,
    )


def _path(steps: Data) -> Path:
    return tuple(step if isinstance(step, str) else Index(from_untyped_data(step)) for step in steps)


def _sides(data: Data, type: Type) -> tuple[Action, Value, Value]:
    before = _value(data["before"], False, False, type)
    after = _value(data.get("after"), data["after_unknown"], data["after_sensitive"], type)
    return (
        Action(",".join(data["actions"])),
        mark_paths(before, _flagged(data["before_sensitive"]), SENSITIVE),
        mark_paths(after, _flagged(data["after_sensitive"]), SENSITIVE),
    )


def _flagged(shadow: Data, path: Path = ()) -> Iterator[Path]:
    if shadow is True:
        yield path
    elif shadow:
        for key, child in shadow.items() if isinstance(shadow, dict) else enumerate(shadow):
            yield from _flagged(child, (*path, Index(key)))


def _value(data: Data, unknown: Data, shadow: Data, type: Type) -> Value:
    if unknown is True:
        # The shape of its sensitivity shadow is all that is said of an unknown's own type.
        hinted = {list: ListType(DYNAMIC), dict: MapType(DYNAMIC)}.get(shadow.__class__, DYNAMIC)
        return Unknown(hinted if type is DYNAMIC else type)
    element = type.element if isinstance(type, CollectionType) else DYNAMIC
    if isinstance(data, dict):
        types = type.attributes if isinstance(type, ObjectType) else {}
        entries = {
            key: _value(data.get(key), _part(unknown, key), _part(shadow, key), types.get(key, element))
            for key in data | (unknown or {})
        }
        return Map(element, entries) if isinstance(type, MapType) else Object(entries)
    if isinstance(data, list):
        items = [_value(each, _part(unknown, at), _part(shadow, at), element) for at, each in enumerate(data)]
        return (
            Tuple(items) if type is DYNAMIC else (Set if isinstance(type, SetType) else List)(element, items)
        )
    return Null(type) if data is None else from_untyped_data(data)


def _part(shadow: Data, key: str | int) -> Data:
    return shadow.get(key) if isinstance(shadow, dict) else isinstance(shadow, list) and shadow[key]
