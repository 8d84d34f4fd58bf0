"""`terraform_data`: a resource that keeps a value, and has no object outside the state."""

import uuid

from headway.schema.model import AttributeSchema, BlockSchema, ResourceSchema
from headway.values import DYNAMIC, STRING, Null, Object, Path, Unknown, Value, is_known, same, type_of

SCHEMA = ResourceSchema(
    BlockSchema(
        {
            "id": AttributeSchema(STRING, computed=True),
            "input": AttributeSchema(DYNAMIC, optional=True),
            "output": AttributeSchema(DYNAMIC, computed=True),
            "triggers_replace": AttributeSchema(DYNAMIC, optional=True),
        }
    )
)


def plan(prior: Value, proposed: Object) -> tuple[Value, list[Path]]:
    """The planned object, and the paths that force a replacement."""
    planned = dict(proposed.entries)
    new_input = planned["input"]
    replaced = isinstance(prior, Object) and not same(
        prior.entries["triggers_replace"], planned["triggers_replace"]
    )
    if not isinstance(prior, Object) or replaced:
        planned["id"] = Unknown(STRING, not_null=True)
        planned["output"] = Null() if isinstance(new_input, Null) else Unknown(type_of(new_input))
    elif not same(prior.entries["input"], new_input):
        planned["output"] = Unknown(type_of(new_input))
    return Object(planned), [("triggers_replace",)] if replaced else []


def apply(planned: Object) -> Value:
    result = dict(planned.entries)
    if not is_known(result["output"]):
        result["output"] = result["input"]
    if not is_known(result["id"]):
        result["id"] = str(uuid.uuid4())
    return Object(result)
