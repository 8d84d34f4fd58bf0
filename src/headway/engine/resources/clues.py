"""What the journal keeps about a create, so that its object can be found if the result never comes."""

from collections.abc import Iterator, Mapping
from hashlib import sha256

from msgspec.structs import replace

from headway.engine.providers.configurations import ProviderConfiguration
from headway.engine.resources.objects import label
from headway.providers.evidence import Evidence
from headway.schema.model import ResourceSchema
from headway.state.model import Doubt, Search
from headway.values import Container, Keyed, Null, Object, Value, has_marks, is_known, value_at
from headway.values.json import Data, to_data
from headway.values.secrets import repeats_secret

_NAMES = ("name", "identifier", "cluster_identifier", "bucket", "function_name", "name_prefix", "cidr_block")
_LABELS = ("tags", "tags_all", "labels")
"""These may hold any text, and refer to nothing."""


def description(planned: Value) -> str:
    """What people can look for an object by, such as `name=web`. It holds no secret."""
    return ", ".join(f"{name}={text}" for name, text in _telling_parts(planned).items())


def fits_description(value: Value, described: str) -> bool:
    """Whether nothing in an object contradicts it. A create that was cut off may have left a part unset."""
    text = f", {described}, "
    return all(
        f", {name}={part}, " in text for name, part in _telling_parts(value).items() if f", {name}=" in text
    )


def _telling_parts(planned: Value) -> dict[str, str]:
    if not isinstance(planned, Object):
        return {}
    known_as = label(planned)
    parts = dict([known_as] if known_as else ())
    entries = planned.entries
    for name in filter(entries.__contains__, _NAMES):
        if isinstance(text := entries.get(name), str):
            parts.setdefault(name, text)
    for name, step, shown in (("tags", "Name", "tags.Name"), ("metadata", "name", "metadata.name")):
        if (part := entries.get(name)) is None:
            continue
        if isinstance(part, Container) and not isinstance(part, Keyed):
            part = next(iter(part.children()), None)
        if isinstance(part, Keyed) and isinstance(text := part.entries.get(step), str):
            parts[shown] = text
    return {name: text for name, text in parts.items() if text}


def settings_digest(configuration: ProviderConfiguration) -> str:
    address = configuration.address
    return digest(f"{address.source.short} {configuration.digest}")


def digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def planned_identity(schema: ResourceSchema | None, planned: Value) -> dict[str, Data]:
    """The import identity that the planned values give. It is empty if a part is unknown, or a secret."""
    identity = {}
    for name, attribute in schema.block.attributes.items() if schema else ():
        part = value_at(planned, (name,))
        if part is not None and has_marks(part):
            return {}
        if part is not None and is_known(part) and not isinstance(part, Null):
            identity[name] = to_data(part)
        elif attribute.required:
            return {}
    return identity


def first_search(configuration: ProviderConfiguration, identity: Data, planned: Value) -> Search:
    entries = planned.entries if isinstance(planned, Object) and has_marks(planned) else {}
    sensitive = tuple(name for name, part in entries.items() if has_marks(part))
    return Search(settings_digest(configuration), identity, sensitive=sensitive)


def with_leads(doubt: Doubt, search: Search, evidence: Evidence, planned: Value, secrets: list[str]) -> Doubt:
    """The doubt, once the cloud has accepted its create. A lead that repeats a secret is left out."""
    kept = tuple(lead for lead in evidence.leads or () if not repeats_secret(lead, secrets))
    search = replace(search, leads=kept, is_named=evidence.is_named, arguments=arguments_of(planned))
    hint = f"the cloud's answer named {kept[0]}" if kept else ""
    return replace(doubt, search=search, label=", ".join(filter(None, [doubt.label, hint])))


def arguments_of(value: Value) -> Mapping[str, tuple[str, ...]]:
    """A digest of each string in an object that is no secret, by the argument or block that holds it."""
    entries = value.entries if isinstance(value, Object) else {}
    found = {
        name: tuple(map(digest, _strings(part))) for name, part in entries.items() if name not in _LABELS
    }
    return {name: digests for name, digests in found.items() if digests}


def _strings(value: Value) -> Iterator[str]:
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, Container):
        for child in value.children():
            yield from _strings(child)
