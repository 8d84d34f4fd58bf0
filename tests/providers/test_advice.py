"""The advice about a provider's answers is followed."""

from msgspec.msgpack import encode

from headway.protocol import messages
from headway.protocol.schemas import schema_to_message
from headway.schema.model import AttributeSchema, BlockSchema, ResourceSchema
from headway.values import STRING, Object
from tests.support.advice import saying
from tests.support.plugins import started
from tests.support.pretend_provider import Pretend


async def test_an_object_that_came_with_another_is_imported_by_itself(tmp_path):
    named = schema_to_message(ResourceSchema(BlockSchema({"name": AttributeSchema(STRING, optional=True)})))
    types = ("disk", "rule")
    found = [{"type_name": name, "state": {"msgpack": encode({"name": name})}} for name in types]
    both = Pretend(
        tmp_path,
        GetProviderSchema=messages.GetProviderSchema.Response(resource_schemas=dict.fromkeys(types, named)),
        ImportResourceState=messages.ImportResourceState.Response(imported_resources=found),
    )
    async with started(both.executable, tmp_path, {}) as provider:
        [warning] = (await provider.import_object("disk", "a", None)).complaints
        saying(warning.detail, "offered objects of rule.", "Import each by itself")
        rule = await provider.import_object("rule", "a", None)
    assert not rule.failed and rule.object.value == Object({"name": "rule"})
