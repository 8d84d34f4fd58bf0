"""States, and journals as an interrupted apply leaves them."""

import json

from headway.addresses import BUILTIN_PROVIDER, ProviderAddress, parse_address
from headway.backends import Store
from headway.backends.local import LocalBackend
from headway.state.model import State, StoredObject

PROVIDER = ProviderAddress((), BUILTIN_PROVIDER)


def at(name):
    return parse_address(f"terraform_data.{name}")


def thing(id, input=None, **fields):
    given = input and {"value": input, "type": "string"}
    attributes = {"id": id, "input": given, "output": None, "triggers_replace": None}
    return StoredObject(**{"provider": PROVIDER, "attributes": json.dumps(attributes).encode(), **fields})


def store_in(directory):
    return Store(LocalBackend(directory / "terraform.tfstate"), directory)


def interrupted(directory, objects, *results):
    """Store a snapshot of the objects, with the results in its journal."""
    store = store_in(directory)
    store.write(State(objects=objects), continuing=bool(results))
    for result in results:
        store.append([result])
