"""Plans made by hand, for tests of the views."""

from typing import Any

from headway.addresses import BUILTIN_PROVIDER, Mode, ProviderAddress, parse_address
from headway.plans.model import Action, Change, Plan
from headway.schema.model import AttributeSchema, BlockSchema, ResourceSchema
from headway.state.model import State
from headway.values import DYNAMIC, NULL, SENSITIVE, STRING, Object, Value, mark

PROVIDER = ProviderAddress((), BUILTIN_PROVIDER)
DATA = BlockSchema(
    {"id": AttributeSchema(STRING), "input": AttributeSchema(DYNAMIC), "output": AttributeSchema(DYNAMIC)}
)
SCHEMAS = {(BUILTIN_PROVIDER, Mode.MANAGED, "terraform_data"): ResourceSchema(DATA)}


def secret(value: Value) -> Value:
    return mark(value, SENSITIVE)


def data(input: Value = NULL, output: Value = NULL, id: Value = "x") -> Object:
    """A `terraform_data` object."""
    return Object({"id": id, "input": input, "output": output})


def change(action: Action, before: Value, after: Value, at: str = "terraform_data.a", **more: Any) -> Change:
    return Change(parse_address(at), PROVIDER, action, before, after, **more)


def plan_of(*changes: Change, **fields: Any) -> Plan:
    defaults = {"outputs": {}, "drift": [], "prior_state": State(), "variables": {}, "files": {}}
    return Plan(changes, **defaults | fields, schemas=SCHEMAS, timestamp="2030-01-01T00:00:00Z")
