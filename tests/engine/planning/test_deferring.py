"""With `-defer`, what cannot be planned yet waits for a later round, with all that depends on it."""

import json
import os
import re
from random import Random

import pytest
from msgspec.structs import replace

from headway import Action, HeadwayError, PlanMode, load_plan, save_plan
from headway.builtin.provider import BuiltinProvider
from headway.providers.interface import refusal
from headway.values.json import dumps
from headway.views.json.plan import plan_data
from headway.views.plans.text import render_plan
from headway.views.style import Style
from tests.support.builtin_project import actions, given, project_of
from tests.support.scenarios import stored_state
from tests.support.site import disk, open_site

SEED = """
    variable "keys" { default = "a,b" }
    variable "v" { default = "1" }
    resource "terraform_data" "seed" { input = split(",", var.keys) }
"""


def each(argument="input = var.v"):
    return f"""
    resource "terraform_data" "each" {{
      for_each = toset(terraform_data.seed.output)
      {argument}
    }}
    """


def in_rounds(project, **request):
    """The plan of each round, once all are applied."""
    plans = []
    with project.holding():
        plan = project.plan(defer=True, **request)
        while plan:
            project.apply(plan)
            plans.append(plan)
            plan = project.next_round()
    return plans


def waiting(plan):
    return {each.address.replace("terraform_data.", ""): str(each.reason) for each in plan.deferred}


def instances(directory):
    resources = json.loads((directory / "terraform.tfstate").read_text())["resources"]
    return {
        (each.get("module"), each["name"], one.get("index_key"), bool(one.get("deposed"))): one
        for each in resources
        for one in each["instances"]
    }


def test_without_the_flag_the_error_names_it(tmp_path):
    with pytest.raises(HeadwayError, match="-defer"):
        project_of(tmp_path, SEED + each()).plan()


def test_a_plan_lists_what_waits_and_why_and_shows_what_is_known(tmp_path):
    project = project_of(
        tmp_path,
        SEED
        + each()
        + """
    resource "terraform_data" "free" {}
    resource "terraform_data" "follower" {
      input      = sensitive("hunter2")
      depends_on = [terraform_data.each]
    }
    module "m" {
      source = "./m"
      count  = length(terraform_data.seed.output)
      text   = "known already"
    }
    output "late" { value = length(terraform_data.each) }
    output "early" { value = var.v }
    -- m/main.tf
    variable "text" {}
    resource "terraform_data" "inner" { input = var.text }
    """,
    )
    save_plan(project.plan(defer=True), tmp_path / "saved")
    plan = load_plan(tmp_path / "saved")
    assert actions(plan) == {"seed": "create", "free": "create"}
    assert waiting(plan) == {
        "each[*]": "instance_count_unknown",
        "follower": "deferred_prereq",
        "module.m[*]": "instance_count_unknown",
        "module.m[*].inner": "instance_count_unknown",
        "output.late": "deferred_prereq",
    }
    text = render_plan(plan, Style(color=False))
    assert "(because it waits for terraform_data.each)" in text and "hunter2" not in text
    assert re.search(r'input += "known already"', text)
    data = json.loads(dumps(plan_data(plan)))
    inner = data["deferred_changes"][-1]["resource_change"]
    assert (data["complete"], len(data["deferred_changes"])) == (False, 3)
    assert (inner["address"], inner["module_address"]) == ("module.m[*].terraform_data.inner", "module.m[*]")
    assert inner["change"]["after"]["input"] == "known already"
    assert project.apply(plan, continuing=True).outputs.keys() == {"early"}


def test_a_mistake_in_a_deferred_block_is_found_in_the_first_round(tmp_path):
    with pytest.raises(HeadwayError, match="upper"):
        project_of(tmp_path, SEED + each("input = upper(1, 2)")).plan(defer=True)


def test_nothing_stored_for_a_deferred_block_changes_in_that_round(tmp_path):
    in_rounds(project_of(tmp_path, SEED + each()))
    before = instances(tmp_path)
    renamed = (
        each().replace('"each"', '"all"') + "moved {\nfrom = terraform_data.each\nto = terraform_data.all\n}"
    )
    project = project_of(tmp_path, SEED + renamed)
    project.apply(project.plan(defer=True, variables=given(keys="b,c", v="2")))
    assert {at[1] for at, one in instances(tmp_path).items() if before.get(at) != one} == {"seed"}
    plan = project.next_round()
    assert actions(plan) == {'all["a"]': "delete", 'all["b"]': "update", 'all["c"]': "create"}


@pytest.mark.parametrize(
    ("block", "first", "second"),
    [
        ('count = var.v == "1" ? 1 : 0', {}, {"base[0]": "delete"}),
        ("count = 1\ntriggers_replace = var.v", {}, {"base[0]": "delete,create"}),
        (
            "count = 1\ntriggers_replace = var.v\nlifecycle { create_before_destroy = true }",
            {"base[0]": "create,delete"},
            {"base[0] (deposed)": "delete"},
        ),
    ],
    ids=["a delete", "a replacement", "a create-first replacement"],
)
def test_what_a_deferred_object_depends_on_outlives_the_round(tmp_path, block, first, second):
    base = f'resource "terraform_data" "base" {{\n{block}\n}}\n'
    project = project_of(tmp_path, SEED + base + each("input = terraform_data.base[*].id"))
    in_rounds(project)
    old = instances(tmp_path)[None, "base", 0, False]["attributes"]["id"]
    plan = project.plan(defer=True, variables=given(keys="a", v="2"))
    assert actions(plan) == {"seed": "update", **first}
    project.apply(plan)
    assert old in [one["attributes"]["id"] for one in instances(tmp_path).values()]
    plan = project.next_round()
    changed = {re.sub(r" object \w+", "", name): action for name, action in actions(plan).items()}
    assert changed == {'each["a"]': "update", 'each["b"]': "delete", **second}
    project.apply(plan)
    assert project.next_round() is None and len(instances(tmp_path)) == 2 + ("count = 1" in block)


def test_a_replacement_is_made_once_in_the_round_of_its_object(tmp_path):
    trigger = 'resource "terraform_data" "trigger" { input = var.v }\n'
    follower = """
    resource "terraform_data" "follower" {
      depends_on = [terraform_data.each]
      lifecycle { replace_triggered_by = [terraform_data.trigger] }
    }
    """
    project = project_of(tmp_path, SEED + each("") + trigger + follower)
    in_rounds(project)
    plans = in_rounds(
        project, variables=given(v="2"), replace=["terraform_data.seed", 'terraform_data.each["a"]']
    )
    assert list(map(actions, plans)) == [
        {"seed": "delete,create", "trigger": "update"},
        {'each["a"]': "delete,create", "follower": "delete,create"},
    ]
    assert not [each for plan in plans for each in plan.warnings]


def test_rounds_that_come_no_nearer_are_an_error_though_they_change_something(tmp_path):
    never = """
    resource "terraform_data" "restless" { triggers_replace = uuid() }
    resource "terraform_data" "never" { for_each = toset([terraform_data.restless.id]) }
    """
    with pytest.raises(HeadwayError, match=r"(?s)same things are deferred.*terraform_data\.never"):
        in_rounds(project_of(tmp_path, SEED + each() + never))
    assert (None, "each", "a", False) in instances(tmp_path)


def test_a_target_is_reached_in_rounds(tmp_path):
    project = project_of(tmp_path, SEED + each() + 'resource "terraform_data" "other" {}')
    plans = in_rounds(project, targets=['terraform_data.each["b"]'])
    assert list(map(actions, plans)) == [{"seed": "create"}, {'each["b"]': "create"}]


@pytest.mark.parametrize("mode", [PlanMode.DESTROY, PlanMode.REFRESH_ONLY])
def test_only_a_plan_that_can_create_can_defer(tmp_path, mode):
    with pytest.raises(HeadwayError, match="cannot go with -defer"):
        project_of(tmp_path, SEED).plan(mode=mode, defer=True)


def test_a_provider_on_the_sdk_waits_until_its_settings_are_known(tmp_path):
    with open_site(tmp_path) as site:
        provider = 'provider "demo" { dir = terraform_data.folder.output }\n'
        site.write(provider + 'resource "terraform_data" "folder" { input = "cloud" }\n' + disk())
        first, second = in_rounds(site.project())
        assert (waiting(first), waiting(second)) == ({"demo_disk.a": "provider_config_unknown"}, {})
        assert site.calls == ["create a"]


def test_an_instance_that_its_provider_puts_off_waits_with_its_dependents(tmp_path, monkeypatch):
    plan_as_usual = BuiltinProvider.plan

    async def plan(provider, type, prior, proposed, *others, **options):
        """As a cluster does for an object whose kind is not defined yet."""
        if proposed.entries["input"] == "object" and not (tmp_path / "defined").exists():
            return replace(refusal("Put off"), deferred="absent_prereq")
        return await plan_as_usual(provider, type, prior, proposed, *others, **options)

    monkeypatch.setattr(BuiltinProvider, "plan", plan)
    project = project_of(
        tmp_path,
        """
        resource "terraform_data" "manifest" {
          for_each = toset(["kind", "object"])
          input    = each.key
          provisioner "local-exec" { command = "touch defined" }
        }
        resource "terraform_data" "user" { input = terraform_data.manifest["object"].id }
        """,
    )
    with pytest.raises(HeadwayError, match="Put off"):
        project.plan()
    first, second = in_rounds(project)
    assert waiting(first) == {'manifest["object"]': "absent_prereq", "user": "deferred_prereq"}
    assert actions(first) == {'manifest["kind"]': "create"}
    assert actions(second) == {'manifest["object"]': "create", "user": "create"}


def random_blocks(chance):
    """Each block holds a number, and may have as many instances as an earlier block's output says."""
    blocks = []
    for at in range(chance.randint(3, 6)):
        earlier = [f"terraform_data.b{each}" for each in range(at)]
        count = str(chance.randint(1, 2))
        if earlier and chance.random() < 0.6:
            count = f"sum(concat([0], {chance.choice(earlier)}[*].output)) % 3"
        lines = [f"count = {count}", f"input = {chance.randint(1, 2)}"]
        if earlier and chance.random() < 0.6:
            lines.append(f"triggers_replace = {chance.choice(earlier)}[*].input")
        if chance.random() < 0.25:
            lines.append("lifecycle { create_before_destroy = true }")
        blocks.append(f'resource "terraform_data" "b{at}" {{\n' + "\n".join(lines) + "\n}\n")
    return blocks


def without_ids(directory):
    return re.sub(r"[0-9a-f-]{36}", "ID", str(stored_state(directory)))


@pytest.mark.parametrize("seed", range(int(os.environ.get("HEADWAY_DEFER_SEEDS", 8))))
def test_random_rounds_end_where_stages_with_targets_do(tmp_path, seed):
    chance = Random(seed)
    for _ in range(2):
        blocks = random_blocks(chance)
        staged = project_of(tmp_path / "staged", "".join(blocks))
        for targets in [*([f"terraform_data.b{at}"] for at in range(len(blocks))), []]:
            staged.apply(staged.plan(targets=targets))
        project = project_of(tmp_path / "rounds", "".join(blocks))
        plans = in_rounds(project)
        assert without_ids(tmp_path / "rounds") == without_ids(tmp_path / "staged")
        assert not project.plan().has_changes
        kept = plans[-1].prior_state.objects.keys() | {each.address for each in plans[-1].changes}
        kept -= {each.address for each in plans[-1].changes if each.action is Action.DELETE}
        changes = [each for plan in plans for each in plan.changes if each.action is not Action.NO_OP]
        assert not kept & {each.address for each in changes if each.action is Action.DELETE}
        assert len({each.address for each in changes}) == len(changes), "An object was changed twice."
