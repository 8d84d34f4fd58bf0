"""Answers that no real provider at hand gives."""

import asyncio
import json

import pytest
from msgspec.msgpack import decode, encode

from headway.addresses import Mode, ProviderAddress, ProviderSource
from headway.diagnostics import HeadwayError, Severity
from headway.protocol import messages
from headway.protocol.schemas import schema_to_message
from headway.providers import plugin
from headway.providers.interface import RemoteObject
from headway.schema.model import AttributeSchema, BlockSchema, ResourceSchema
from headway.state.model import Identity, StoredObject
from headway.values import NULL, STRING, ListType, Object, ObjectType
from headway.version import LANGUAGE_LEVEL
from tests.support.plugins import accepted, started
from tests.support.pretend_provider import Pretend

ADDRESS = ProviderAddress((), ProviderSource.parse("pretend"))
NAMED = schema_to_message(ResourceSchema(BlockSchema({"name": AttributeSchema(STRING, optional=True)})))
LISTED = BlockSchema({"parts": AttributeSchema(ListType(ObjectType({"name": STRING})), optional=True)})
DISK = Object({"name": "a"})
IDENTITIES = messages.GetResourceIdentitySchemas.Response(
    identity_schemas={"disk": {"version": 2, "identity_attributes": [{"name": "id", "type": b'"string"'}]}}
)


def described(**more):
    resources = {"disk": NAMED, "array": schema_to_message(ResourceSchema(LISTED))}
    return messages.GetProviderSchema.Response(resource_schemas=resources, **more)


def packed(wire):
    return {"msgpack": encode(wire)}


async def test_odd_answers_are_clear_errors_and_lose_no_object(tmp_path, capfd):
    pretend = Pretend(
        tmp_path,
        GetProviderSchema=described(),
        GetResourceIdentitySchemas=IDENTITIES,
        ReadResource=messages.ReadResource.Response(new_state=packed({"name": ["hunter2"]})),
        PlanResourceChange=messages.PlanResourceChange.Response(deferred={}),
        ApplyResourceChange=messages.ApplyResourceChange.Response(
            new_state={"json": b'{"name": "a"}'},
            private=b"note",
            new_identity={"identity_data": packed({"id": 7})},
            diagnostics=[{"severity": "WARNING", "summary": "Slow"}],
        ),
        ConfigureProvider=b"\xff",
    )
    async with started(pretend.executable, tmp_path, {}) as provider:
        with pytest.raises(HeadwayError, match=r"does not fit its schema \(name: string is required\)"):
            await provider.read("disk", RemoteObject(DISK), NULL)
        with pytest.raises(HeadwayError, match="not a message of the protocol"):
            await provider.configure(Object({}))
        with pytest.raises(HeadwayError, match="ValidateResourceConfig: it does not implement"):
            await provider.validate(Mode.MANAGED, "disk", DISK)
        with pytest.raises(HeadwayError, match="stored identity of this disk does not fit"):
            await provider.read("disk", RemoteObject(DISK, identity=Identity(2, {"arn": "a"})), NULL)
        planned = await provider.plan("disk", RemoteObject(NULL), DISK, DISK, NULL)
        applied = await provider.apply("disk", NULL, RemoteObject(DISK), DISK, NULL)
        await provider.stop()
    assert planned.failed
    assert applied.object == RemoteObject(DISK, b"note")
    assert [(each.severity, each.summary) for each in applied.complaints] == [
        (Severity.WARNING, "Slow"),
        (Severity.ERROR, "Provider returned an invalid identity"),
    ]
    assert capfd.readouterr() == ("", "")


async def test_an_identity_is_upgraded_only_when_it_is_behind(tmp_path):
    pretend = Pretend(
        tmp_path,
        GetProviderSchema=described(),
        GetResourceIdentitySchemas=IDENTITIES,
        UpgradeResourceState=messages.UpgradeResourceState.Response(upgraded_state=packed({"name": "a"})),
        UpgradeResourceIdentity=messages.UpgradeResourceIdentity.Response(
            upgraded_identity={"identity_data": packed({"id": "new"})}
        ),
    )
    async with started(pretend.executable, tmp_path, {}) as provider:
        behind, level, ahead = [
            await provider.upgrade(
                "disk", StoredObject(ADDRESS, b"{}", identity=Identity(version, {"id": "old"}))
            )
            for version in (1, 2, 3)
        ]
    assert accepted(behind).identity == Identity(2, {"id": "new"})
    assert accepted(level).identity == Identity(2, {"id": "old"})
    assert ahead.failed
    assert pretend.calls().count("UpgradeResourceIdentity") == 1
    request = messages.UpgradeResourceIdentity.Request.FromString(pretend.request("UpgradeResourceIdentity"))
    assert (request.version, request.raw_identity.json) == (1, b'{"id":"old"}')


async def test_what_a_provider_without_identities_is_sent(tmp_path):
    pretend = Pretend(
        tmp_path,
        GetProviderSchema=described(provider_meta=NAMED),
        ConfigureProvider=b"",
        UpgradeResourceState=b"",
        ReadResource=b"",
    )
    async with started(pretend.executable, tmp_path, {}) as provider:
        await provider.configure(Object({}))
        await provider.upgrade(
            "array", StoredObject(ADDRESS, b'{"gone": 1, "parts": [{"name": "a", "gone": 2}]}')
        )
        await provider.read("disk", RemoteObject(DISK, b"note", Identity(0, {})), Object({"name": "module"}))
    configured = messages.ConfigureProvider.Request.FromString(pretend.request("ConfigureProvider"))
    assert configured.terraform_version == LANGUAGE_LEVEL
    assert configured.client_capabilities == messages.ClientCapabilities(
        write_only_attributes_allowed=True, store_planned_private=True, computed_blocks_allowed=True
    )
    upgraded = messages.UpgradeResourceState.Request.FromString(pretend.request("UpgradeResourceState"))
    assert json.loads(upgraded.raw_state.json) == {"parts": [{"name": "a"}]}
    read = messages.ReadResource.Request.FromString(pretend.request("ReadResource"))
    assert (read.private, decode(read.provider_meta.msgpack)) == (b"note", {"name": "module"})
    assert not read.HasField("current_identity")


@pytest.mark.parametrize(("optional", "schema_calls"), [(True, 1), (False, 2)])
async def test_the_schema_call_is_skipped_only_where_allowed(tmp_path, monkeypatch, optional, schema_calls):
    monkeypatch.setattr(plugin, "cache_file", lambda *_: tmp_path / "cache/catalog")
    schema = described(server_capabilities={"get_provider_schema_optional": optional})
    pretend = Pretend(tmp_path, GetProviderSchema=schema, ConfigureProvider=b"")
    async with (
        started(pretend.executable, tmp_path, {}) as one,
        started(pretend.executable, tmp_path, {}) as other,
    ):
        await asyncio.gather(one.configure(Object({})), other.configure(Object({})))
    assert pretend.calls().count("GetProviderSchema") == schema_calls
    assert pretend.calls()[-1] == "ConfigureProvider"


async def test_a_provider_that_cannot_describe_itself_says_why(tmp_path):
    pretend = Pretend(
        tmp_path, GetProviderSchema=described(diagnostics=[{"severity": "ERROR", "summary": "No licence"}])
    )
    async with started(pretend.executable, tmp_path, {}) as provider:
        with pytest.raises(HeadwayError, match="hashicorp/pretend said: No licence"):
            await provider.schema()
