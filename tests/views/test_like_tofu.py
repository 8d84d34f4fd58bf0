"""One project of many shapes goes through tofu, and our views of its plans and state must read the same."""

import json
import random
import re
import subprocess
import tomllib
from functools import partial
from pathlib import Path

import pytest
from msgspec import Struct

from headway.plans.model import Plan
from headway.state.model import State
from headway.state.reading import read_state
from headway.values.json import Data, loads
from headway.views.json.plan import plan_data
from headway.views.json.state import state_data
from headway.views.plans.text import render_plan
from headway.views.states.outputs import outputs_data, render_outputs
from headway.views.states.stored import Schemas
from headway.views.states.text import render_state
from headway.views.style import Style
from tests.support.lab import Lab
from tests.support.other_tools import run_other_tool
from tests.support.shown_plans import plan_from, schemas_from

STYLE = Style(color=False, product="OpenTofu")
SHAPES = tomllib.loads(Path(__file__).with_name("shapes.toml").read_text())

BEFORE = """
locals { later = "" }
resource "terraform_data" "counted" { count = 2 }
resource "terraform_data" "keyed" { for_each = toset(["a b"]) }
resource "terraform_data" "loses_count" { count = 2 }
resource "terraform_data" "loses_for_each" { for_each = { a = 1 } }
resource "terraform_data" "gains_for_each" {}
resource "terraform_data" "gone" {}
resource "terraform_data" "tainted" {}
resource "terraform_data" "requested" {}
resource "terraform_data" "created_first" { triggers_replace = [1] }
resource "terraform_data" "reader" { input = local_file.drifts.id }
module "inner" {
  source = "./inner"
  count  = 2
}
output "typed" {
  value = {
    list = tolist(["a"]), set = toset([1]), map = tomap({ a = true }), none = tolist([])
    nulls = [null, tostring(null)]
    text = "EOT\\n  b\\n"
  }
}
"""
AFTER = """
locals { later = terraform_data.new.id }
resource "terraform_data" "new" {}
resource "terraform_data" "counted" { count = 1 }
resource "terraform_data" "keyed" { for_each = toset(["b"]) }
resource "terraform_data" "loses_count" {}
resource "terraform_data" "loses_for_each" {}
resource "terraform_data" "gains_for_each" { for_each = {} }
resource "terraform_data" "tainted" {}
resource "terraform_data" "requested" {}
resource "terraform_data" "created_first" {
  triggers_replace = local.later
  lifecycle { create_before_destroy = true }
}
resource "terraform_data" "reader" { input = local_file.drifts.id }
module "inner" {
  source = "./inner"
  count  = 1
}
data "local_file" "waits" { filename = local.later }
"""
ALWAYS = """
resource "tls_private_key" "key" { algorithm = "ED25519" }
resource "local_file" "drifts" {
  filename = "drifts.txt"
  content  = "x"
}
output "secret" {
  value     = tls_private_key.key.private_key_pem
  sensitive = true
}
"""
TEMPLATES = {
    "untyped": 'resource "terraform_data" "NAME" { input = VALUE }\noutput "NAME" { value = VALUE }\n',
    "maps": 'resource "null_resource" "NAME" { triggers = VALUE }\n',
    "strings": """resource "tls_cert_request" "NAME" {
      private_key_pem = tls_private_key.key.private_key_pem
      subject { common_name = VALUE }
    }\n""",
    "random": 'output "NAME" { value = VALUE }\n',
}


def random_value(dice: random.Random, depth: int) -> Data:
    roll = dice.random() if depth else 1
    if roll < 0.4:
        return [random_value(dice, depth - 1) for _ in range(dice.randrange(6))]
    if roll < 0.6:
        return {key: random_value(dice, depth - 1) for key in dice.sample(["a", "bb", "id", "tags"], 2)}
    if roll < 0.7:
        return json.dumps(random_value(dice, depth - 1))
    return dice.choice([1, "a", "b", "", None, True, "x\ny\nz", " {}"])


def configuration(side: int) -> str:
    dice = random.Random(side)
    rolled = [[json.dumps([random_value(dice, depth) for _ in range(4)])] * 2 for depth in (0, 1, 2) * 20]
    blocks = [
        TEMPLATES[kind].replace("NAME", f"{kind}_{number}").replace("VALUE", pair[side])
        for kind, pairs in (SHAPES | {"random": rolled}).items()
        for number, pair in enumerate(pairs)
    ]
    return "".join([ALWAYS, (BEFORE, AFTER)[side], *blocks])


class Shown(Struct):
    """What tofu printed, and the same things as our models."""

    schemas: Schemas
    state: State
    printed: dict[str, str]
    plans: dict[str, tuple[Plan, str, Data]]


@pytest.fixture(scope="module")
def shown(lab: Lab, tmp_path_factory: pytest.TempPathFactory) -> Shown:
    root = tmp_path_factory.mktemp("views")
    tofu = partial(run_other_tool, lab.tofu, directory=root, environment=lab.environment)
    (root / "inner").mkdir()
    (root / "inner/main.tf").write_text('resource "terraform_data" "x" {}')
    (root / "main.tf").write_text(configuration(0))
    tofu("init")
    schemas = schemas_from(loads(tofu("providers schema -json")))

    def plan(flags: str) -> tuple[Plan, str, Data]:
        text = tofu(f"plan -out=saved {flags}")
        data = loads(tofu("show -json -plan=saved"))
        return plan_from(data, schemas), text, data

    plans = {"create": plan("")}
    tofu("apply -auto-approve")
    subprocess.run([lab.tofu, "taint", "terraform_data.tainted"], cwd=root, env=lab.environment, check=True)
    printed = {command: tofu(command) for command in ("show", "show -json", "output", "output -json")}
    state = read_state((root / "terraform.tfstate").read_bytes(), "terraform.tfstate")
    plans["destroy"] = plan("-destroy")
    (root / "main.tf").write_text(configuration(1))
    (root / "drifts.txt").unlink()
    plans["change"] = plan("-replace=terraform_data.requested")
    return Shown(schemas, state, printed, plans)


def laid_out(text: str) -> list[str]:
    """The lines of a plan from its first change on, without the prose between them."""
    lines = text[text.index("\n  # ") :].replace(" (current -> planned)", "").splitlines()
    return [line for line in lines if re.match(r" (?! +-resume=)|[-+]/|Plan:|Changes to|OpenTofu will", line)]


@pytest.mark.parametrize("name", ["create", "change", "destroy"])
def test_a_plan_is_laid_out_line_for_line(shown: Shown, name: str) -> None:
    plan, text, _ = shown.plans[name]
    assert laid_out(render_plan(plan, STYLE)) == laid_out(text)


@pytest.mark.parametrize("name", ["create", "change", "destroy"])
def test_the_json_plan_has_the_same_changes(shown: Shown, name: str) -> None:
    plan, _, theirs = shown.plans[name]
    ours = plan_data(plan)
    for field in (
        "format_version",
        "resource_changes",
        "resource_drift",
        "output_changes",
        "relevant_attributes",
    ):
        assert ours.get(field) == theirs.get(field), field


def test_the_json_plan_has_the_same_planned_values(shown: Shown) -> None:
    plan, _, theirs = shown.plans["create"]
    assert plan_data(plan)["planned_values"]["root_module"] == theirs["planned_values"]["root_module"]


def test_colour_adds_nothing_but_colour(shown: Shown) -> None:
    plan, _, _ = shown.plans["change"]
    coloured = render_plan(plan, Style(color=True, product="OpenTofu"))
    assert "\x1b[31m# forces replacement\x1b[0m" in coloured
    assert re.sub(r"\x1b\[[0-9;]*m", "", coloured) == render_plan(plan, STYLE)


def test_state_is_shown_alike(shown: Shown) -> None:
    assert render_state(shown.state, shown.schemas, STYLE) == shown.printed["show"]
    theirs = loads(shown.printed["show -json"]) | {"terraform_version": "1.12.0"}
    assert state_data(shown.state, shown.schemas) == theirs


def test_outputs_are_shown_alike(shown: Shown) -> None:
    assert render_outputs(shown.state.outputs, STYLE) == shown.printed["output"]
    assert outputs_data(shown.state.outputs) == loads(shown.printed["output -json"])
