import json
import math
import re
from decimal import Decimal

import pytest
from msgspec.structs import replace

from headway.addresses import Address, parse_address, parse_provider
from headway.diagnostics import HeadwayError
from headway.state.compare import same_content
from headway.state.model import Identity, State, StoredObject, StoredOutput
from headway.state.reading import read_state
from headway.state.writing import write_state
from headway.values import Index
from tests.support.other_tools import run_other_tool

SECRET = "hunter2"
NULL = 'provider["registry.terraform.io/hashicorp/null"]'

CONFIGURATION = """
variable "secret" {
  default   = "a<b>&é\\u2028"
  sensitive = true
  validation {
    condition     = var.secret != ""
    error_message = "Empty."
  }
}
resource "terraform_data" "keyed" {
  for_each   = toset(["b", "a<"])
  input      = { list = [1.5, 1e30, var.secret], map = tomap({ key = var.secret }), empty = [] }
  depends_on = [terraform_data.counted]
  lifecycle { create_before_destroy = true }
}
resource "terraform_data" "counted" { count = 11 }
module "child" {
  source = "./child"
  count  = 11
}
output "mixed" { value = { set = toset([2, 1]), none = null, third = 1 / 3, empty = {} } }
output "secret" {
  value     = var.secret
  sensitive = true
}
"""


def file_with(instance=(), resource=(), **top) -> bytes:
    instances = [{"schema_version": 0, "attributes": {"password": SECRET}, "sensitive_attributes": []}]
    instances[0].update(instance)
    block = {"mode": "managed", "type": "a", "name": "b", "provider": NULL, "instances": instances}
    block.update(resource)
    fields = {"version": 4, "terraform_version": "1.12.0", "serial": 3, "lineage": "l", "outputs": {}}
    return json.dumps(fields | {"resources": [block], "check_results": None} | top).encode()


def only_object(data: bytes) -> StoredObject:
    [stored] = read_state(data, "state").objects.values()
    return stored


@pytest.mark.parametrize("tool", ["tofu", "terraform"])
def test_another_tools_state_is_written_back_as_it_was(lab, tmp_path, tool):
    (tmp_path / "child").mkdir()
    (tmp_path / "child/main.tf").write_text('resource "terraform_data" "inner" {}')
    (tmp_path / "main.tf").write_text(CONFIGURATION)
    for command in ("init", "apply -auto-approve"):
        run_other_tool(getattr(lab, tool), command, tmp_path, lab.environment)
    theirs = (tmp_path / "terraform.tfstate").read_bytes()
    state = read_state(theirs, "state")
    stored = state.objects[parse_address('terraform_data.keyed["a<"]')]
    assert set(stored.sensitive) >= {("input", "list", Index(2)), ("input", "map", Index("key"))}
    assert stored.dependencies == ("terraform_data.counted",) and stored.create_before_destroy
    assert state.outputs["secret"] == StoredOutput("a<b>&é\u2028", sensitive=True)

    state.objects = dict(reversed(state.objects.items()))
    ours = write_state(state)
    if tool == "terraform":
        theirs = re.sub(rb',\n *"identity_schema_version": 0', b"", theirs)
        assert ours == theirs.replace(b'"1.15.5"', b'"1.12.0"')
    else:
        # OpenTofu does not indent.
        theirs = theirs.replace(b'"1.11.5"', b'"1.12.0"')
        assert json.loads(ours, object_pairs_hook=list) == json.loads(theirs, object_pairs_hook=list)


@pytest.mark.parametrize("tool", ["tofu", "terraform"])
def test_another_tool_understands_our_tainted_and_deposed_objects(lab, tmp_path, tool):
    stored = StoredObject(
        parse_provider('provider["terraform.io/builtin/terraform"]'),
        b'{"id": "1", "input": null, "output": null, "triggers_replace": null}',
        private=b"\xff\0",
        extra={"headway": {"version": 1}},
    )
    address = parse_address("terraform_data.a")
    objects = {replace(address, deposed="00000001"): stored, address: replace(stored, tainted=True)}
    (tmp_path / "terraform.tfstate").write_bytes(write_state(State("l", 1, objects)))
    (tmp_path / "main.tf").write_text('resource "terraform_data" "a" {}')
    plan = run_other_tool(getattr(lab, tool), "plan", tmp_path, lab.environment)
    assert "is tainted" in plan and "deposed object 00000001" in plan


def test_every_field_of_an_instance_survives():
    fields = {
        "index_key": 0,
        "status": "tainted",
        "deposed": "0a1b2c3d",
        "identity_schema_version": 2,
        "identity": {"region": "eu"},
        "private": "/wA=",
        "dependencies": ["module.m.a.c"],
        "create_before_destroy": True,
    }
    data = file_with(fields, {"module": 'module.m["k"]'})
    [(address, stored)] = read_state(data, "state").objects.items()
    assert str(address) == 'module.m["k"].a.b[0] (deposed object 0a1b2c3d)'
    assert (stored.tainted, stored.private, stored.identity) == (
        True,
        b"\xff\0",
        Identity(2, {"region": "eu"}),
    )
    assert json.loads(write_state(read_state(data, "state"))) == json.loads(data)


def test_fields_that_we_do_not_know_are_kept_at_every_level():
    data = file_with(
        {"skip_destroy": True, "depends_on": ["a.c"]},
        {"future": [1]},
        outputs={"o": {"value": 1, "type": "number", "deprecated": "Use p."}},
        check_results=[{"status": "pass"}],
        meta={"precise": "DIGITS"},
    ).replace(b'"DIGITS"', b"0.12345678901234567890123")
    written = write_state(read_state(data, "state"))
    assert json.loads(written, parse_float=Decimal) == json.loads(data, parse_float=Decimal)


def test_provider_keys_are_written_on_each_instance():
    data = json.loads(file_with({"provider": f'{NULL}.region["eu"]'}))
    del data["resources"][0]["provider"]
    state = read_state(json.dumps(data).encode(), "state")
    assert [stored.provider.key for stored in state.objects.values()] == ["eu"]
    assert json.loads(write_state(state)) == data


def test_each_resource_keeps_its_spelling_of_the_provider():
    spellings = [NULL, NULL.replace("terraform.io", "opentofu.org")]
    objects = {
        parse_address(f"a.r{at}"): StoredObject(parse_provider(text), b"{}")
        for at, text in enumerate(spellings)
    }
    written = write_state(read_state(write_state(State("l", 1, objects)), "state"))
    assert [each["provider"] for each in json.loads(written)["resources"]] == spellings


def test_an_infinite_output_does_not_keep_the_objects_from_being_saved():
    state = read_state(file_with(), "state")
    state.outputs["o"] = StoredOutput(math.inf)
    assert len(read_state(write_state(state), "state").objects) == 1


def test_an_empty_file_is_an_empty_state():
    assert read_state(b"", "state") == State()


def test_a_byte_order_mark_and_crlf_change_nothing():
    clean = write_state(read_state(file_with(), "state"))
    saved_on_windows = b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n")
    assert write_state(read_state(saved_on_windows, "state")) == clean


TWICE = [{"index_key": SECRET, "attributes": {}}] * 2
BAD_FILES = {
    "cut short": (file_with()[:-40], "cut short"),
    "blank": (b" \n", "cut short"),
    "text": (f"password = {SECRET}".encode(), "not a state file"),
    "conflict": (b"{\n<<<<<<< HEAD\n", "merge-conflict marker"),
    "utf-16": (file_with().decode().encode("utf-16"), "save it as UTF-8"),
    "array": (json.dumps([SECRET]).encode(), "not a state file"),
    "other json": (json.dumps({"version": 4, "token": SECRET}).encode(), "not a state file"),
    "text version": (file_with(version=SECRET), "not a plain whole number"),
    "older": (file_with(version=3), "does not support state format 3"),
    "newer": (file_with(version=5), "format 5, which is newer"),
    "encrypted": (json.dumps({"serial": 1, "encrypted_data": SECRET}).encode(), "is encrypted"),
    "serial": (file_with(serial=SECRET), "serial"),
    "duplicate": (file_with(resource={"instances": TWICE}), "resource 1, instance 2: it is a duplicate"),
    "mode": (file_with(resource={"mode": SECRET}), '"mode"'),
    "module": (file_with(resource={"module": f"module.a[{SECRET}"}), '"module"'),
    "provider": (file_with(resource={"provider": f"[{SECRET}"}), '"provider"'),
    "old provider": (file_with(resource={"provider": "provider.aws"}), "Terraform 0.12"),
    "flat": (file_with({"attributes": None, "attributes_flat": {"a": SECRET}}), '"attributes_flat"'),
    "no attributes": (file_with({"attributes": SECRET}), 'no "attributes"'),
    "status": (file_with({"status": SECRET}), '"status"'),
    "key": (file_with({"index_key": [SECRET]}), "index_key"),
    "private": (file_with({"private": f"{SECRET}!"}), "base64"),
    "paths": (file_with({"sensitive_attributes": [[SECRET]]}), '"sensitive_attributes"'),
    "output": (file_with(outputs={"o": {"value": {SECRET: 1}, "type": ["object", {}]}}), "output 1"),
    "deep": (file_with({"attributes": "X"}).replace(b'"X"', b"[" * 100_000 + b"]" * 100_000), "too deeply"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_is_refused_without_being_quoted(case):
    data, expected = BAD_FILES[case]
    with pytest.raises(HeadwayError) as refusal:
        read_state(data, "my.tfstate")
    assert expected in str(refusal.value) and "my.tfstate" in str(refusal.value)
    assert SECRET not in str(refusal.value)


def state_of(stored: StoredObject, address: Address | None = None) -> State:
    return State(objects={address or parse_address("a.b"): stored})


def test_formatting_is_no_change():
    stored = replace(
        only_object(file_with()), attributes=b'{"a": "\\u003c",\n "b": 1}', sensitive=(("a",), ("b",))
    )
    restyled = replace(stored, attributes=b'{"b":1,"a":"<"}', sensitive=(("b",), ("a",)))
    assert same_content(state_of(stored), state_of(restyled))


@pytest.mark.parametrize(
    "change",
    [
        {"attributes": b'{"a": true}'},
        {"sensitive": (("a",),)},
        {"tainted": True},
        {"private": b"x"},
        {"schema_version": 1},
        {"dependencies": ("a.c",)},
        {"create_before_destroy": True},
        {"identity": Identity(0, {})},
        {"extra": {"headway": 1}},
        {"provider": parse_provider(f"{NULL}.other")},
    ],
    ids=lambda change: next(iter(change)),
)
def test_any_field_of_an_object_is_a_change(change):
    stored = replace(only_object(file_with()), attributes=b'{"a": 1}')
    assert not same_content(state_of(stored), state_of(replace(stored, **change)))


def test_a_move_or_another_output_is_a_change():
    stored = only_object(file_with())
    assert not same_content(state_of(stored), state_of(stored, parse_address("a.b[0]")))
    for other in (StoredOutput(True), StoredOutput(1, sensitive=True)):
        assert not same_content(State(outputs={"o": StoredOutput(1)}), State(outputs={"o": other}))
