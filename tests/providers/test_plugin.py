"""Real providers, driven one call at a time."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from msgspec.structs import replace

from headway.addresses import Mode, ProviderAddress, ProviderSource
from headway.diagnostics import HeadwayError
from headway.providers.interface import RemoteObject
from headway.state.model import Identity, StoredObject
from headway.values import NULL, STRING, Map, Null, Object, Unknown, is_known
from headway.values.json import dumps, to_data
from tests.support.plugins import accepted, config_of, configure, create, started

ANY_PROVIDER = ProviderAddress((), ProviderSource.parse("null"))


def with_changes(value, **changes):
    return Object({**value.entries, **changes})


async def test_a_file_is_created_found_again_and_deleted(lab, tmp_path):
    async with started(lab.provider("local"), tmp_path, lab.environment) as local:
        await configure(local)
        made = accepted(await create(local, "local_file", filename="note", content="héllo"))
        assert (tmp_path / "note").read_text() == "héllo"
        stored = StoredObject(ANY_PROVIDER, dumps(to_data(made.value)), private=made.private)
        upgraded = accepted(await local.upgrade("local_file", stored))
        assert accepted(await local.read("local_file", upgraded, NULL)) == made

        planned = accepted(await local.plan("local_file", made, NULL, NULL, NULL))
        assert isinstance(
            accepted(await local.apply("local_file", made.value, planned, NULL, NULL)).value, Null
        )
        assert not (tmp_path / "note").exists()
        assert isinstance(accepted(await local.read("local_file", made, NULL)).value, Null)


async def test_a_data_source_may_return_bytes_that_are_not_text(lab, tmp_path):
    (tmp_path / "image").write_bytes(b"\x89PNG")
    async with started(lab.provider("local"), tmp_path, lab.environment) as local:
        await configure(local)
        config = await config_of(local, "local_file", Mode.DATA, filename="image")
        accepted(await local.validate(Mode.DATA, "local_file", config))
        found = accepted(await local.read_data("local_file", config, NULL)).value.entries
    assert (found["content"], found["content_base64"]) == ("\ufffdPNG", "iVBORw==")


async def test_a_refined_unknown_asks_for_a_replacement(lab, tmp_path):
    async with started(lab.provider("null"), tmp_path, lab.environment) as null:
        await configure(null)
        made = accepted(await create(null, "null_resource", triggers={"a": "1"}))
        proposed = with_changes(made.value, triggers=Map(STRING, {"a": Unknown(STRING, True, "arn:")}))
        answer = await null.plan("null_resource", made, proposed, with_changes(proposed, id=NULL), NULL)
    assert answer.requires_replace == [("triggers",)]
    assert not is_known(accepted(answer).value.entries["triggers"])
    assert not answer.legacy


async def test_complaints_come_with_their_path(lab, tmp_path):
    async with started(lab.provider("random"), tmp_path, lab.environment) as random:
        for mode in Mode.MANAGED, Mode.EPHEMERAL:
            answer = await random.validate(
                mode, "random_password", await config_of(random, "random_password", mode, length=0)
            )
            assert answer.failed
            assert answer.complaints[0].path == ("length",)
        with pytest.raises(HeadwayError, match='Did you mean "random_pet"'):
            await random.validate(Mode.MANAGED, "random_pat", NULL)


async def test_old_state_is_upgraded_and_newer_state_refused(lab, tmp_path):
    stored = StoredObject(ANY_PROVIDER, b'{"id": "none", "length": 4, "number": true, "result": "abcd"}', 1)
    async with started(lab.provider("random"), tmp_path, lab.environment) as random:
        assert accepted(await random.upgrade("random_string", stored)).value.entries["numeric"] is True
        refused = await random.upgrade("random_string", replace(stored, schema_version=99))
    assert refused.failed
    assert "version 99" in refused.complaints[0].detail


async def test_stop_ends_a_long_call_which_still_answers(lab, tmp_path):
    async with started(lab.provider("time"), tmp_path, lab.environment) as provider:
        await configure(provider)
        creating = asyncio.create_task(create(provider, "time_sleep", create_duration="10m"))
        async with asyncio.timeout(20):
            while not (await asyncio.wait([creating], timeout=0.2))[0]:
                await provider.stop()
    assert "context canceled" in creating.result().complaints[0].detail


class Things(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.thing = self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.thing)


async def test_protocol_6_with_a_nested_attribute(lab, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Things) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        async with started(lab.provider("restapi"), tmp_path, lab.environment) as restapi:
            schema = (await restapi.schema()).resources[Mode.MANAGED]["restapi_object"]
            assert schema.block.attributes["read_search"].nested.block.attributes["search_key"].required
            await configure(restapi, uri=f"http://127.0.0.1:{server.server_port}")
            made = accepted(await create(restapi, "restapi_object", path="/things", data='{"id":"7"}'))
            await restapi.stop()
        server.shutdown()
    assert made.value.entries["id"] == "7"
    assert json.loads(server.thing) == {"id": "7"}


async def test_write_only_attributes_are_known_and_allowed(lab, tmp_path):
    async with started(lab.provider("postgresql"), tmp_path, lab.environment) as provider:
        attributes = (await provider.schema()).resources[Mode.MANAGED]["postgresql_role"].block.attributes
        assert [name for name, each in attributes.items() if each.write_only] == ["password_wo"]
        config = await config_of(
            provider, "postgresql_role", name="a", password_wo="b", password_wo_version="1"
        )
        assert not (await provider.validate(Mode.MANAGED, "postgresql_role", config)).failed


async def test_aws_carries_an_identity_and_supplies_a_missing_one(lab, moto, tmp_path):
    type = "aws_cloudwatch_log_group"
    identity = Identity(0, {"account_id": "123456789012", "name": "logs", "region": "us-east-1"})
    async with started(lab.provider("aws"), tmp_path, moto) as aws:
        await configure(aws)
        created = await create(aws, type, name="logs")
        made = accepted(created)
        assert created.legacy
        assert made.identity == identity

        stored = StoredObject(ANY_PROVIDER, dumps(to_data(made.value)), private=made.private)
        for kept in identity, None:
            upgraded = accepted(await aws.upgrade(type, replace(stored, identity=kept)))
            assert upgraded.identity == kept
            assert accepted(await aws.read(type, upgraded, NULL)).identity == identity

        current = made
        for days, kept in (7, identity), (14, None):
            config = await config_of(aws, type, name="logs", retention_in_days=days)
            proposed = with_changes(current.value, retention_in_days=days)
            planned = accepted(await aws.plan(type, replace(current, identity=kept), proposed, config, NULL))
            current = accepted(await aws.apply(type, current.value, planned, config, NULL))
            assert (current.value.entries["retention_in_days"], current.identity) == (days, identity)

        accepted(
            await aws.apply(type, current.value, RemoteObject(NULL, current.private, identity), NULL, NULL)
        )
        assert isinstance(accepted(await aws.read(type, current, NULL)).value, Null)
