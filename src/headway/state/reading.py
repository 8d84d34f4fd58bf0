"""A state file to a `State`. It is full of secrets, so errors name places in it and never quote it."""

import re
import unicodedata
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Generic, TypeVar
from unicodedata import normalize

import msgspec
from msgspec import Raw, Struct

from headway.addresses import Address, Mode, ProviderAddress, Resource, parse_module, parse_provider
from headway.diagnostics import HeadwayError, error, unsupported
from headway.state import actions
from headway.state.model import Identity, State, StoredObject, StoredOutput, Unfinished
from headway.state.progress import FIELD as PROGRESS_FIELD
from headway.state.progress import progress_from_data
from headway.values import DYNAMIC, Index, Path, Step
from headway.values.json import Data, dumps, from_data, loads, type_from_data

FORMAT = 4
UNFINISHED_FORMAT = 1
"""The version of an instance's `headway` field."""

_MODES = {"managed": Mode.MANAGED, "data": Mode.DATA}
_NAME_PROVIDERS = (
    "With OpenTofu or Terraform, run `state replace-provider -- -/NAME NAMESPACE/NAME` for each provider, "
    "which brings the state up to date."
)
_REFRESH = (
    "Run `apply -refresh-only` once with OpenTofu or Terraform, and a release of the provider that still "
    "reads them."
)
_RESTORE = (
    "The file was left as it is. Restore it from a backup. The .backup file beside a local state lacks what "
    "the last run did to it."
)


class _File(Struct, forbid_unknown_fields=True):
    version: int
    lineage: str
    serial: int = 0
    terraform_version: str = ""
    outputs: dict[str, Raw] | None = None
    resources: list[Raw] | None = None


class _Output(Struct, forbid_unknown_fields=True):
    value: Raw
    type: Raw
    sensitive: bool = False


class _Resource(Struct, forbid_unknown_fields=True):
    mode: str
    type: str
    name: str
    instances: list[Raw] | None
    module: str = ""
    provider: str = ""
    each: str = ""
    """Obsolete: the keys say the same."""


class _Instance(Struct, forbid_unknown_fields=True):
    index_key: int | str | None = None
    status: str = ""
    deposed: str = ""
    provider: str = ""
    """In place of the resource's, where OpenTofu's provider `for_each` gave it a key."""
    schema_version: int = 0
    attributes: Raw = Raw()
    sensitive_attributes: Raw = Raw(b"[]")
    identity_schema_version: int = 0
    identity: Raw = Raw()
    private: bytes | None = None
    dependencies: list[str] | None = None
    create_before_destroy: bool = False
    skip_destroy: bool = False
    headway: dict[str, Data] | None = None
    headway_actions: Data = None


class _Damage(Exception):
    """What is wrong, in words that take nothing from the file."""


_T = TypeVar("_T", bound=Struct)
_split = msgspec.json.Decoder(dict[str, Raw]).decode


class _Record(Generic[_T]):
    """Decodes a JSON object into the fields that we know, and the rest."""

    def __init__(self, kind: type[_T]) -> None:
        self._decode = msgspec.json.Decoder(kind).decode
        self._known = frozenset(kind.__struct_fields__)

    def decode(self, raw: Raw) -> tuple[_T, dict[str, Data]]:
        try:
            return self._decode(raw), {}
        except msgspec.ValidationError:
            return self.from_fields(_split(raw))

    def from_fields(self, fields: Mapping[str, Raw]) -> tuple[_T, dict[str, Data]]:
        known = {name: raw for name, raw in fields.items() if name in self._known}
        extra = {name: loads(raw) for name, raw in fields.items() if name not in known}
        return self._decode(dumps(known)), extra


_FILE = _Record(_File)
_OUTPUT = _Record(_Output)
_RESOURCE = _Record(_Resource)
_INSTANCE = _Record(_Instance)


def read_state(data: bytes, name: str) -> State:
    """The state that `data` holds. No data at all is an empty state. `name` is for messages."""
    if not data:
        return State()
    reader = _Reader(name)
    try:
        return reader.state(_top_level(data, name))
    except (_Damage, msgspec.ValidationError) as damage:
        fault = str(damage)
    except RecursionError:
        fault = "it is nested too deeply"
    raise _unreadable(name, f"is damaged{reader.place}: {fault}. {_RESTORE}")


def _unreadable(name: str, why: str) -> HeadwayError:
    return error("Cannot read the state", f"{name} {why}")


def _top_level(data: bytes, name: str) -> dict[str, Raw]:
    """The fields of the file, once it is known to be a state of our format."""
    try:
        fields = _split(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise _unreadable(name, "is not UTF-8 text. If it is a state file, save it as UTF-8.") from None
    except msgspec.ValidationError:
        fields = {}
    except msgspec.DecodeError as fault:
        why = _syntax_fault(data.removeprefix(BOM_UTF8), str(fault))
        raise _unreadable(name, f"is cut short, or is not a state file: {why}. {_RESTORE}") from None
    if "encrypted_data" in fields:
        way_out = "Give its key in the encryption block, or in TF_ENCRYPTION."
        raise _unreadable(name, f"is encrypted, and no encryption is configured for it. {way_out}")
    version = bytes(fields.get("version", b""))
    if not version or not fields.keys() & {"lineage", "serial"}:
        raise _unreadable(name, 'is JSON, but not a state file, which has a "version" and a "lineage".')
    if not version.isdigit() or len(version) > 6:
        raise _unreadable(name, f'has a "version" that is not a plain whole number, such as {FORMAT}.')
    if int(version) < FORMAT:
        raise unsupported(f"state format {int(version)}, which {name} has", way_out=_NAME_PROVIDERS)
    if int(version) > FORMAT:
        raise _unreadable(
            name, f"has format {int(version)}, which is newer than the {FORMAT} that headway knows."
        )
    return fields


def _syntax_fault(data: bytes, said: str) -> str:
    """The decoder's complaint, with a line and with the name of a stray character. It quotes nothing."""
    if b"\n<<<<<<< " in b"\n" + data:
        return "it holds a merge-conflict marker"
    if not (found := re.search(r" \(byte (\d+)\)$", said)):
        return said
    at = int(found[1])
    line = data.count(b"\n", 0, at) + 1
    character = data[at : at + 4].decode(errors="ignore")[:1]
    if character == "\0":
        return f"line {line} has a null character, so it may be in UTF-16 and need saving as UTF-8"
    if not character.isascii():
        name = unicodedata.name(character, "unnamed").lower()
        return f"line {line} has a stray character (U+{ord(character):04X}, {name})"
    return f"{said[: found.start()]} (line {line})"


class _Reader:
    """One reading. Thousands of instances repeat a few modules, providers and paths, each parsed once."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._at: tuple[tuple[str, int], ...] = ()
        self._module = cache(parse_module)
        self._provider = cache(parse_provider)
        self._paths = cache(paths_from_json)

    @property
    def place(self) -> str:
        return " at " + ", ".join(f"{what} {at}" for what, at in self._at) if self._at else ""

    def state(self, fields: Mapping[str, Raw]) -> State:
        file, extra = _FILE.from_fields(fields)
        if extra.get("check_results") is None:
            extra.pop("check_results", None)
        progress = progress_from_data(extra.pop(PROGRESS_FIELD, None), file.serial)
        done, detached = actions.record_from_data(extra.pop(actions.FIELD, None), self._name)
        state = State(file.lineage, file.serial, extra=extra, progress=progress, done_actions=done)
        state.detached_actions = {key: each for key, each in detached.items() if each}
        for at, (name, raw) in enumerate((file.outputs or {}).items(), 1):
            self._at = (("output", at),)
            state.outputs[name] = _output(raw)
        for at, raw in enumerate(file.resources or (), 1):
            for address, stored in self._objects(raw, ("resource", at)):
                if state.objects.setdefault(address, stored) is not stored:
                    raise _Damage("it is a duplicate, with the address of an earlier instance")
        return state

    def _objects(self, raw: Raw, place: tuple[str, int]) -> Iterator[tuple[Address, StoredObject]]:
        self._at = (place,)
        block, block_extra = _RESOURCE.decode(raw)
        if block.mode not in _MODES:
            raise _Damage('its "mode" is neither "managed" nor "data"')
        resource = Resource(_MODES[block.mode], block.type, block.name)
        try:
            module = self._module(block.module)
        except ValueError:
            raise _Damage('its "module" is not the address of a module') from None
        for at, each in enumerate(block.instances or (), 1):
            self._at = (place, ("instance", at))
            instance, extra = _INSTANCE.decode(each)
            key = instance.index_key
            key = normalize("NFC", key) if isinstance(key, str) else key
            address = Address(module, resource, key, instance.deposed or None)
            yield address, self._object(instance, instance.provider or block.provider, extra, block_extra)

    def _object(
        self, instance: _Instance, provider: str, extra: Mapping[str, Data], block_extra: Mapping[str, Data]
    ) -> StoredObject:
        attributes = bytes(instance.attributes)
        if not attributes.startswith(b"{"):
            if "attributes_flat" in extra:
                feature = f'the "attributes_flat" of Terraform 0.11, which {self._name} has{self.place}'
                raise unsupported(feature, way_out=_REFRESH)
            raise _Damage('it has no "attributes"')
        if instance.status not in ("", "tainted"):
            raise _Damage('its "status" is not "tainted", the only one that there is')
        identity = loads(instance.identity) if instance.identity else None
        return StoredObject(
            provider=self._provider_address(provider),
            attributes=attributes,
            schema_version=instance.schema_version,
            sensitive=self._paths(bytes(instance.sensitive_attributes)),
            private=instance.private or b"",
            identity=None if identity is None else Identity(instance.identity_schema_version, identity),
            tainted=bool(instance.status),
            dependencies=tuple(sorted(instance.dependencies or ())),
            create_before_destroy=instance.create_before_destroy,
            skip_destroy=instance.skip_destroy,
            unfinished=self._unfinished(instance.headway) if instance.headway and instance.status else None,
            extra=extra,
            resource_extra=block_extra,
            pending_actions=actions.pending_from_data(instance.headway_actions, self._name),
        )

    def _unfinished(self, data: dict[str, Data]) -> Unfinished:
        if data.get("version") != UNFINISHED_FORMAT:
            raise _unreadable(self._name, f"was written by a newer headway{self.place}. Use that one.")
        return msgspec.convert(data, Unfinished)

    def _provider_address(self, text: str) -> ProviderAddress:
        try:
            return self._provider(text)
        except ValueError:
            if "provider." not in text:
                raise _Damage('its "provider" is not the address of a provider') from None
        feature = f"the provider addresses of Terraform 0.12, which {self._name} has{self.place}"
        raise unsupported(feature, way_out=_NAME_PROVIDERS)


def _output(raw: Raw) -> StoredOutput:
    output, extra = _OUTPUT.decode(raw)
    try:
        value = from_data(loads(output.value), type_from_data(loads(output.type)))
    except (ValueError, TypeError):
        raise _Damage('its "value" does not fit its "type"') from None
    return StoredOutput(value, output.sensitive, extra)


def paths_from_json(raw: bytes) -> tuple[Path, ...]:
    try:
        return tuple(tuple(map(_step, path)) for path in loads(raw) or ())
    except (ValueError, TypeError):
        raise msgspec.ValidationError('its "sensitive_attributes" is not a list of paths') from None


def _step(data: Data) -> Step:
    match data:
        case {"type": "get_attr", "value": str(name)}:
            return name
        case {"type": "index", "value": key}:
            return Index(from_data(key, DYNAMIC))
    raise ValueError
