"""Each kind of thing that a provider can offer, under Terraform and OpenTofu."""

import json
import time

import pytest

from headway.protocol import tfplugin6_pb2 as pb
from headway.sdk.calls.call import EngineLink, Runtime
from headway.sdk.provider import declarations
from headway.sdk.rpc import unmanaged
from headway.sdk.rpc.service import Service
from tests.support.sdk_everything import provider
from tests.support.sdk_plugins import hosted

CONFIG = """
terraform {
  provider_meta "all" { module = "storage" }
}
provider "all" { region = "south" }
data "all_weather" "now" {}
ephemeral "all_ticket" "t" {}

resource "all_box" "a" {
  name    = "a"
  content = { third = 1 / 3, some = toset(["x"]) }
  key     = ephemeral.all_ticket.t.code
  label { text = "hi" }
}
resource "all_box" "old" { name = "old" }
resource "all_box" "moved" { name = "moved" }
moved {
  from = terraform_data.before
  to   = all_box.moved
}

output "seen" {
  value = [data.all_weather.now.forecast, provider::all::shout({ text = "go", loud = null }, "!", "?")]
}
"""
IMPORT = """
resource "all_box" "found" { name = "found" }
import {
  to       = all_box.found
  identity = { name = "found" }
}
"""


def stored(type, name, provider, **instance):
    return {
        "mode": "managed",
        "type": type,
        "name": name,
        "provider": f'provider["{provider}"]',
        "instances": [instance],
    }


@pytest.fixture
def served(work):
    with hosted(work, "all", provider):
        yield


@pytest.mark.parametrize(("tool", "host"), [("tofu", "opentofu.org"), ("terraform", "terraform.io")])
def test_a_provider_with_everything(work, lab, served, tool, host):
    cli = getattr(lab, tool)
    old = {"title": "old", "shelf": "top"}
    resources = [
        stored("all_box", "old", f"registry.{host}/example/all", attributes=old | {"gone": 1}, identity=old),
        stored(
            "terraform_data",
            "before",
            "terraform.io/builtin/terraform",
            attributes={"id": "1", "input": {"value": "moved", "type": "string"}},
        ),
    ]
    state = {"version": 4, "serial": 1, "lineage": "l", "resources": resources}
    # This release of OpenTofu cannot import by identity.
    files = {"main.tf": CONFIG + IMPORT * (tool == "terraform"), "terraform.tfstate": json.dumps(state)}
    work.write(files, init=False)

    said = work.apply(cli=cli)
    assert "1 added, 0 changed, 0 destroyed" in said
    assert "Warning: Boxes are fragile" in said
    content = {"some": ["x"], "third": 1 / 3}
    assert f"create a sesame {content} Label(text='hi', loud=False)" in work.lines("log")
    assert "meta Meta(module='storage', release=1)" in work.lines("log")
    assert work.lines("log")[-1] == "close sesame"
    text = (work.path / "terraform.tfstate").read_text()
    assert "sesame" not in text
    assert json.loads(text)["outputs"]["seen"]["value"] == [["south", "south"], "GO!?"]
    boxes = {address: box for address, box in work.state().items() if address.startswith("all_box")}
    assert {box["attributes"]["region"] for box in boxes.values()} == {"south"}
    if tool == "terraform":
        assert boxes["all_box.old"]["identity"] == {"name": "old", "shelf": "top"}
        assert boxes["all_box.found"]["identity"] == {"name": "found", "shelf": "top"}
    work.run("plan -detailed-exitcode", cli=cli)

    work.write(CONFIG.replace('"go"', '""'), init=False)
    assert "There is nothing to shout" in " ".join(work.run("plan -no-color", cli=cli, exit=1).split())
    work.write(CONFIG.replace('"south"', '"moon"'), init=False)
    assert "nobody delivers there" in " ".join(work.run("validate -no-color", cli=cli, exit=1).split())


def test_headway_sends_provider_meta_and_has_the_provider_block_validated(work, served):
    config = CONFIG.partition("data ")[0] + 'resource "all_box" "a" { name = "a" }'
    work.write(config, init=False)
    work.apply()
    assert "meta Meta(module='storage', release=1)" in work.lines("log")
    work.write(config.replace('"south"', '"moon"'), init=False)
    assert "nobody delivers there" in " ".join(work.run("validate", exit=1).split())


async def test_an_ephemeral_resource_is_renewed_and_closed_with_what_was_opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    service = Service(declarations(provider), unmanaged.METHODS, Runtime())

    async def call(name, **fields):
        request = getattr(pb, name).Request(type_name="all_ticket", **fields)
        return await service.start(name, request, EngineLink())[1]

    opened = await call("OpenEphemeralResource", config=pb.DynamicValue(json=b"{}"))
    assert opened.renew_at.seconds == pytest.approx(time.time() + 600, abs=60)
    renewed = await call("RenewEphemeralResource", private=opened.private)
    assert not renewed.HasField("renew_at")
    await call("CloseEphemeralResource", private=renewed.private)
    assert (tmp_path / "log").read_text() == "renew sesame\nclose sesame\n"
