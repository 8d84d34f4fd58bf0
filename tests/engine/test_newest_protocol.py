"""What version 6.11 of the protocol adds. No published provider uses it yet, so this one only pretends."""

import msgspec
import pytest

from headway import HeadwayError, Project, load_plan, save_plan
from headway.protocol import tfplugin6_pb2 as messages
from tests.support.pretend_provider import Pretend
from tests.support.sdk_plugins import requiring

UNKNOWN = msgspec.msgpack.Ext(0, b"\0")
PORT = {"name": "port", "type": b'"number"', "optional": True, "computed": True}


def packed(value):
    return {"msgpack": msgspec.msgpack.encode(value)}


def pretending(work, body, *, planned, applied=None, computed=True):
    """A provider whose one resource has the blocks `rule`, and answers with these."""
    rule = {"type_name": "rule", "nesting": "LIST", "block": {"attributes": [PORT], "computed": computed}}
    home = work.path / "plugins"
    home.mkdir()
    pretend = Pretend(
        home,
        GetProviderSchema=messages.GetProviderSchema.Response(
            provider={"block": {}}, resource_schemas={"pretend_wall": {"block": {"block_types": [rule]}}}
        ),
        ValidateProviderConfig=b"",
        ConfigureProvider=b"",
        ValidateResourceConfig=b"",
        PlanResourceChange=messages.PlanResourceChange.Response(
            planned_state=packed({"rule": planned}), planned_private=b"reservation 7"
        ),
        ApplyResourceChange=messages.ApplyResourceChange.Response(new_state=packed({"rule": applied})),
    )
    (home / "tfrc").write_text(
        f'provider_installation {{\ndev_overrides {{ "example/pretend" = "{home}" }}\n}}'
    )
    resource = f'resource "pretend_wall" "it" {{\n{body}\n}}\n'
    work.write(requiring("pretend", "example/pretend") + resource, init=False)
    work.environment["TF_CLI_CONFIG_FILE"] = str(home / "tfrc")
    return pretend, Project(work.path, environment=work.environment)


def last_plan_call(pretend):
    return messages.PlanResourceChange.Request.FromString(pretend.request("PlanResourceChange"))


def test_a_provider_computes_blocks_and_gets_its_private_data_back_from_a_saved_plan(work):
    pretend, project = pretending(work, "", planned=UNKNOWN, applied=[{"port": 22}])
    save_plan(project.plan(), work.path / "saved")
    asked = last_plan_call(pretend)
    assert (
        asked.client_capabilities.computed_blocks_allowed and asked.client_capabilities.store_planned_private
    )
    assert (msgspec.msgpack.decode(asked.config.msgpack), asked.planned_private) == ({"rule": None}, b"")
    assert "rule (known after apply)" in work.run("show -no-color saved")

    project.apply(load_plan(work.path / "saved"))
    assert last_plan_call(pretend).planned_private == b"reservation 7"
    assert work.state()["pretend_wall.it"]["attributes"] == {"rule": [{"port": 22}]}


@pytest.mark.parametrize(
    ("body", "answers", "says"),
    [
        ("", {"planned": [{"port": 22}], "computed": False}, "other elements in the plan"),
        ("rule { port = 80 }", {"planned": UNKNOWN}, "set in the configuration, but unknown in the plan"),
        ("", {"planned": None}, "rule is null in the plan"),
        ("", {"planned": UNKNOWN, "applied": None}, "rule is now null"),
    ],
)
def test_only_computed_blocks_that_are_not_written_are_the_providers_to_choose(work, body, answers, says):
    _, project = pretending(work, body, **answers)
    with pytest.raises(HeadwayError, match=says), project.holding():
        project.apply(project.plan())


def test_a_mock_makes_up_no_blocks(work):
    pretending(work, "", planned=None)
    check = 'assert {\ncondition = length(pretend_wall.it.rule) == 0\nerror_message = "Some."\n}'
    work.write({"it.tftest.hcl": f'mock_provider "pretend" {{}}\nrun "it" {{\n{check}\n}}\n'}, init=False)
    assert "1 passed" in work.run("test")
