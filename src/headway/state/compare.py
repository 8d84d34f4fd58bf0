"""Whether two states say the same, however each was formatted. Only a real change gets a new serial."""

import msgspec
from msgspec.structs import replace

from headway.state.model import State, StoredObject
from headway.state.writing import output_data
from headway.values.json import loads

# Data is compared as text, because Python takes `true` for 1.
_canonical = msgspec.json.Encoder(decimal_format="number", order="sorted").encode


def same_content(a: State, b: State) -> bool:
    """Lineage and serial are not content."""
    return (
        a.objects.keys() == b.objects.keys()
        and all(same_object(stored, b.objects[address]) for address, stored in a.objects.items())
        and a.done_actions == b.done_actions
        and a.detached_actions == b.detached_actions
        and _besides_objects(a) == _besides_objects(b)
    )


def _besides_objects(state: State) -> bytes:
    return _canonical([{name: output_data(each) for name, each in state.outputs.items()}, dict(state.extra)])


def same_object(a: StoredObject, b: StoredObject) -> bool:
    return a == b or (
        replace(a, attributes=b.attributes, sensitive=b.sensitive) == b
        and set(a.sensitive) == set(b.sensitive)
        and canonical_attributes(a) == canonical_attributes(b)
    )


def canonical_attributes(stored: StoredObject) -> bytes:
    return _canonical(loads(stored.attributes))
