"""The advice about a state that cannot be read as it is."""

import json
import re
from urllib.parse import urlsplit

import pytest

from headway.state.journal import Result
from tests.support.advice import refusal, saying
from tests.support.journals import at, interrupted, thing
from tests.support.warm import WarmWork

A = 'resource "terraform_data" "a" {}\n'


@pytest.fixture
def work(lab, tmp_path):
    (work := WarmWork(tmp_path, lab.environment)).write(A, init=False)
    return work


def test_a_state_is_saved_again_as_utf_8(work):
    work.apply()
    state = work.path / "terraform.tfstate"
    state.write_text(state.read_text(), "utf-16")
    refusal(work, "plan", "If it is a state file, save it as UTF-8")
    state.write_text(state.read_text("utf-16"))
    assert work.actions() == {}


def test_a_rescue_file_is_pushed_without_its_damaged_field(work):
    work.apply()
    stored = json.loads(work.run("state pull"))
    (work.path / "terraform.tfstate").unlink()
    (work.path / "rescued").write_text(json.dumps(stored | {"headway_rescue": 1}))
    refusal(work, "state push rescued", "Without that field, it can be pushed", "headway_rescue")
    (work.path / "rescued").write_text(json.dumps(stored))
    work.run("state push rescued")
    assert work.actions() == {}


@pytest.mark.parametrize("choice", ["-adopt", "-discard"])
def test_recover_changes_nothing_until_one_of_its_commands_is_run(work, choice):
    interrupted(work.path, {}, Result({at("a"): thing("1")}))
    (state := work.path / "terraform.tfstate").write_text(theirs := '{"version": 4, "lineage": "theirs"}')
    refusal(work, "recover", "Nothing was changed. To do as listed above", f"headway recover {choice}")
    assert state.read_text() == theirs
    said = work.run(f"recover {choice}")
    if choice == "-adopt":
        saying(said, "Run plan to see what is left to do")
    assert work.actions() == ({} if choice == "-adopt" else {"terraform_data.a": "create"})


def test_a_state_of_terraform_0_11_is_brought_up_to_date_step_by_step(work, lab, postgres):
    """The PostgreSQL provider is on the older SDK, which still reads flat attributes."""
    port = urlsplit(postgres.url("postgres")).port
    settings = f'host = "127.0.0.1"\nport = {port}\nusername = "postgres"\nsslmode = "disable"'
    work.write(
        f'provider "postgresql" {{\n{settings}\n}}\nresource "postgresql_role" "a" {{ name = "pg_monitor" }}'
    )
    flat = {"id": "pg_monitor", "name": "pg_monitor"}
    role = {
        "type": "postgresql_role",
        "provider": "provider.postgresql",
        "primary": {"id": flat["id"], "attributes": flat},
    }
    store(work, version=3, modules=[{"path": ["root"], "resources": {"postgresql_role.a": role}}])
    said = refusal(work, "plan", "state format 3", "for each provider, which brings the state up to date")
    work.run(with_names(said, "postgresql"), cli=lab.tofu, input="yes\n")
    said = refusal(work, "plan", "and a release of the provider that still reads them")
    work.run(re.search("`(.*)`", said)[1], cli=lab.tofu, input="yes\n")
    assert work.run("state list") == "postgresql_role.a\n" and "create" not in work.actions().values()


def test_the_providers_of_terraform_0_12_get_their_addresses(work, lab):
    work.write('resource "null_resource" "a" {}')
    instance = {"schema_version": 0, "attributes": {"id": "1"}}
    resource = {"mode": "managed", "type": "null_resource", "name": "a", "provider": "provider.null"}
    store(work, version=4, resources=[resource | {"instances": [instance]}])
    work.run(with_names(refusal(work, "plan", "Terraform 0.12"), "null"), cli=lab.tofu, input="yes\n")
    assert work.actions() == {}


def store(work, **fields):
    (work.path / "terraform.tfstate").write_text(json.dumps({"lineage": "old", "serial": 1, **fields}))


def with_names(said, provider):
    return re.search("`(.*)`", said)[1].replace("NAMESPACE", "hashicorp").replace("NAME", provider)
