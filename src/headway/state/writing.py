"""A `State` to a state file, laid out as Terraform does it, so that a change of tool makes no noisy diff."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import TypeAlias

import msgspec
from msgspec import Raw

from headway.addresses import Address, ModuleInstance, Resource, format_module, key_order
from headway.state import actions
from headway.state.model import State, StoredObject, StoredOutput
from headway.state.progress import FIELD as PROGRESS_FIELD
from headway.state.progress import progress_to_data
from headway.state.reading import FORMAT, UNFINISHED_FORMAT
from headway.values import DYNAMIC, Path, Step, type_of
from headway.values.json import Data, dumps, to_data, type_to_data
from headway.version import LANGUAGE_LEVEL

_Objects: TypeAlias = list[tuple[Address, StoredObject]]

# Go's JSON encoder escapes these. They can only occur inside strings.
_ESCAPES = {character.encode(): b"\\u%04x" % ord(character) for character in "<>&\u2028\u2029"}


def write_state(state: State) -> bytes:
    file = {
        "version": FORMAT,
        "terraform_version": LANGUAGE_LEVEL,
        "serial": state.serial,
        "lineage": state.lineage,
        "outputs": {name: output_data(state.outputs[name]) for name in sorted(state.outputs)},
        "resources": resource_records(state.objects),
        "check_results": None,
        **state.extra,
    }
    if state.done_actions or state.detached_actions:
        file[actions.FIELD] = actions.record_to_data(state.done_actions, state.detached_actions)
    if state.progress:
        file[PROGRESS_FIELD] = progress_to_data(state.progress, state.serial)
    data = dumps(file)
    for plain, escaped in _ESCAPES.items():
        data = data.replace(plain, escaped)
    return msgspec.json.format(data, indent=2) + b"\n"


def output_data(output: StoredOutput) -> Data:
    try:
        value = to_data(output.value)
    except ValueError:
        # JSON has no infinity. An output can be computed again; the objects that are saved with it cannot.
        value = None
    sensitive = {"sensitive": True} if output.sensitive else {}
    return {"value": value, "type": type_to_data(type_of(output.value)), **sensitive, **output.extra}


def resource_records(stored_objects: Mapping[Address, StoredObject]) -> list[Data]:
    if len(stored_objects) == 1:  # As in nearly every record of the journal.
        return [_resource(list(stored_objects.items()))]
    groups: dict[tuple[ModuleInstance, Resource], _Objects] = defaultdict(list)
    for pair in stored_objects.items():
        groups[pair[0].module, pair[0].resource].append(pair)

    def order(group: tuple[ModuleInstance, Resource]) -> tuple[str, ...]:
        module, resource = group
        return format_module(module), resource.mode, resource.type, resource.name

    return [_resource(sorted(groups[group], key=_instance_order)) for group in sorted(groups, key=order)]


def _instance_order(pair: tuple[Address, StoredObject]) -> tuple[object, str]:
    return key_order(pair[0].key), pair[0].deposed or ""


def _resource(objects: _Objects) -> Data:
    module = objects[0][0].module
    resource = objects[0][0].resource
    # The format has one provider for a resource, unless provider keys put one on each instance.
    keyed = any(stored.provider.key is not None for _, stored in objects)
    leader = next((stored for address, stored in objects if not address.deposed), objects[0][1])
    record: dict[str, Data] = {"module": format_module(module)} if module else {}
    record |= {"mode": resource.mode, "type": resource.type, "name": resource.name}
    if not keyed:
        record["provider"] = str(leader.provider)
    record["instances"] = [_instance(address, stored, keyed) for address, stored in objects]
    for _, stored in objects:
        record.update(stored.resource_extra)
    return record


def _instance(address: Address, stored: StoredObject, keyed: bool) -> Data:
    record: dict[str, Data] = {}
    if address.key is not None:
        record["index_key"] = address.key
    if stored.tainted:
        record["status"] = "tainted"
    if address.deposed:
        record["deposed"] = address.deposed
    if keyed:
        record["provider"] = str(stored.provider)
    record["schema_version"] = stored.schema_version
    record["attributes"] = Raw(stored.attributes)
    record["sensitive_attributes"] = paths_to_json(stored.sensitive)
    if stored.identity:
        record["identity_schema_version"] = stored.identity.version
        record["identity"] = stored.identity.data
    if stored.private:
        record["private"] = stored.private
    if stored.dependencies:
        record["dependencies"] = stored.dependencies
    if stored.create_before_destroy:
        record["create_before_destroy"] = True
    if stored.skip_destroy:
        record["skip_destroy"] = True
    if stored.tainted and stored.unfinished:
        record["headway"] = {"version": UNFINISHED_FORMAT, **msgspec.to_builtins(stored.unfinished)}
    if stored.pending_actions:
        record[actions.FIELD] = actions.pending_to_data(stored.pending_actions)
    record.update(stored.extra)
    return record


@lru_cache(maxsize=256)
def paths_to_json(paths: tuple[Path, ...]) -> Raw:
    """Thousands of instances share a few lists of paths."""
    return Raw(dumps([[_step(step) for step in path] for path in paths]))


def _step(step: Step) -> Data:
    if isinstance(step, str):
        return {"type": "get_attr", "value": step}
    return {"type": "index", "value": to_data(step.key, DYNAMIC)}
