"""taint, untaint and the state commands, beside Terraform's."""

import json
import shutil

import pytest

from tests.support.work import Work

FILES = {
    "main.tf": """
        resource "terraform_data" "a" { input = "x" }
        resource "terraform_data" "c" {
          count = 2
          input = terraform_data.a.id
        }
        resource "terraform_data" "d" { input = [terraform_data.c[0].id, module.m[0].o, module.n.o] }
        module "m" {
          count  = 2
          source = "./m"
        }
        module "n" { source = "./m" }
    """,
    "m/main.tf": """
        resource "terraform_data" "i" {}
        resource "terraform_data" "j" { input = terraform_data.i.id }
        output "o" { value = terraform_data.i.id }
    """,
}

SUCCEED = [
    "taint 'terraform_data.c[1]'",
    "state list",
    "state list terraform_data.c module.m",
    "state show 'module.m[1].terraform_data.j'",
    "state rm terraform_data.c 'module.m[1]'",
    "state rm -dry-run module.m",
    "state rm -dry-run terraform_data.none",
    "state mv terraform_data.a 'terraform_data.c[\"x\"]'",
    "state mv terraform_data.c module.n.terraform_data.e",
    "state mv 'terraform_data.c[0]' terraform_data.e",
    "state mv module.n 'module.m[2]'",
    "state mv 'module.m[0]' module.n.module.inner",
    "state mv -dry-run terraform_data.a terraform_data.b",
    "state replace-provider -auto-approve acme/old acme/new",
]
FAIL = [
    ("taint terraform_data.c", "such as terraform_data.c[0]"),
    ("untaint terraform_data.a", "is not tainted"),
    ("state list module.none", "Unknown module"),
    ("state rm terraform_data.none", "No matching objects"),
    ("state mv 'terraform_data.c[0]' 'terraform_data.c[1]'", "already has something"),
    ("state mv terraform_data.c terraform_data.a", "already has something"),
    ("state mv terraform_data.c 'terraform_data.e[0]'", "whole resource"),
    ("state mv terraform_data.a null_resource.a", "types don't match"),
    ("state mv 'module.m[0]' module.n", "already has that module"),
    ("state mv module.m module.q", "each with its key"),
]


@pytest.fixture(scope="module")
def applied(lab, tmp_path_factory):
    work = Work(tmp_path_factory.mktemp("applied"), lab.environment)
    work.write(FILES)
    work.apply()
    return work.path


@pytest.fixture
def ours(applied, work):
    shutil.copytree(applied, work.path, dirs_exist_ok=True)
    return work


@pytest.fixture
def theirs(applied, lab, tmp_path_factory):
    work = Work(tmp_path_factory.mktemp("theirs"), lab.environment)
    shutil.copytree(applied, work.path, dirs_exist_ok=True)
    return work


def objects(work):
    return {
        address: (each["attributes"]["id"], each.get("status"), each.get("dependencies"))
        for address, each in work.state().items()
    }


def backups(work):
    return list(work.path.glob("terraform.tfstate.*.backup"))


@pytest.mark.parametrize("command", SUCCEED)
def test_a_command_says_and_does_what_terraform_does(command, ours, theirs, lab):
    assert ours.run(command).strip() == theirs.run(f"{command} -no-color", cli=lab.terraform).strip()
    assert objects(ours) == objects(theirs)
    assert len(backups(ours)) == len(backups(theirs))


@pytest.mark.parametrize(("command", "cause"), FAIL)
def test_what_terraform_refuses_changes_nothing(command, cause, ours, theirs, lab):
    theirs.run(command, cli=lab.terraform, exit=1)
    before = ours.state()
    assert cause in " ".join(ours.run(command, exit=1).split())
    assert ours.state() == before


def test_a_taint_replaces_until_it_is_taken_back(ours):
    ours.run("taint terraform_data.d")
    assert ours.actions() == {"terraform_data.d": "delete+create"}
    assert "successfully untainted" in ours.run("untaint terraform_data.d")
    assert "status" not in ours.state()["terraform_data.d"]
    assert "No such resource instance" in ours.run("taint -allow-missing terraform_data.none")


def test_a_resource_moves_to_another_state_file_and_both_are_backed_up(ours):
    before = (ours.path / "terraform.tfstate").read_bytes()
    ours.run("state mv -state-out=other.tfstate -backup=before terraform_data.c terraform_data.e")
    assert ours.run("state list -state=other.tfstate").split() == [
        "terraform_data.e[0]",
        "terraform_data.e[1]",
    ]
    assert "terraform_data.c[0]" not in ours.state()
    assert (ours.path / "before").read_bytes() == before


def test_a_pulled_state_can_be_edited_and_pushed(ours):
    state = json.loads(ours.run("state pull"))
    del state["resources"][0]
    assert "same serial" in " ".join(ours.run("state push -", input=json.dumps(state), exit=1).split())
    ours.run("state push -", input=json.dumps(state | {"serial": state["serial"] + 1}))
    assert "terraform_data.a" not in ours.state()


def test_replacing_a_provider_asks_first(ours):
    command = "state replace-provider terraform.io/builtin/terraform acme/data"
    assert "Cancelled" in ours.run(command, input="no\n")
    assert "acme" not in (ours.path / "terraform.tfstate").read_text()
    assert "for 9 resources" in ours.run(command, input="yes\n")
    assert "builtin" not in (ours.path / "terraform.tfstate").read_text()
