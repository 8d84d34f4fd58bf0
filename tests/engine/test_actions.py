"""Actions around a change, and under `-invoke`."""

import json
import re
from pathlib import Path

import pytest

from headway import (
    ActionProgress,
    Assignment,
    Finished,
    HeadwayError,
    PlanMode,
    Project,
    explain,
    load_plan,
    save_plan,
    sdk,
)
from tests.support.actions import HELD, User, action, resource, trigger
from tests.support.journals import store_in
from tests.support.screen import Screen
from tests.support.sdk_plugins import hosted


@pytest.fixture
def user(work):
    return User(work)


EVERYTHING = {
    "main.tf": action("x", "echo ${terraform_data.a.id}", "count = 2")
    + action("b", "echo ${sensitive(1234)}")
    + resource(trigger("before_create", "b"), trigger("after_create, after_update", "x[0]", "x[1]"))
    + 'module "m" {\nsource = "./m"\nfor_each = { k = 1 }\n}',
    "m/main.tf": action("inner") + resource(trigger("after_create", "inner")),
}


def test_the_plan_and_the_stream_are_those_of_terraform(work, lab, tmp_path_factory):
    def seen(cli):
        work.write(EVERYTHING, init=False)
        work.run("init", cli=cli)
        plan = work.plan(cli=cli)
        text = work.run("show -no-color saved", cli=cli)
        stream = [json.loads(line) for line in work.run("apply -json saved", cli=cli).splitlines()]
        (work.path / "terraform.tfstate").unlink()
        hooks = [each["hook"] for each in stream if each["type"] in ("action_start", "action_complete")]
        for each in plan["action_invocations"]:
            each["provider_name"] = each["provider_name"].partition("/")[2]
        return (
            sorted(plan["action_invocations"], key=lambda each: each["address"]),
            plan["configuration"]["root_module"]["actions"],
            sorted(hooks, key=lambda hook: hook["action"]["addr"]),
            [line for line in text[text.index("  # terraform_data.a") :].splitlines() if line],
        )

    for ours, theirs in zip(seen(None), seen(lab.terraform), strict=True):
        assert ours == theirs


def test_a_failed_action_follows_its_object_and_runs_without_touching_it(user, lab):
    actions = action("one") + action("two", "echo two ${each.key} >> ran", 'for_each = toset(["0", "k"])')
    user.write(actions + resource(trigger("after_create", "one", "two[count.index]"), body="count = 1"))
    user.broken("two")
    user.fail()
    made = user.work.state()["terraform_data.a[0]"]
    assert user.ran() == ["one"] and "status" not in made
    assert "action.local_command.two" in str(made["headway_actions"])
    (user.work.path / "main.tf").unlink()
    for cli in (lab.tofu, lab.terraform):
        assert user.work.run("state list", cli=cli) == "terraform_data.a[0]\n"

    moved = 'moved {\nfrom = terraform_data.a[0]\nto = module.m.terraform_data.b["k"]\n}\n'
    inner = resource(trigger("after_create", "one", "two[each.key]"), name="b", body="for_each = { k = 1 }")
    user.write({"main.tf": moved + 'module "m" { source = "./m" }', "m/main.tf": actions + inner})
    user.broken()
    user.apply()
    (kept,) = user.work.state().values()
    assert (user.ran(), kept["attributes"]) == (["two k"], made["attributes"])
    assert "headway_actions" not in kept and not user.plan().has_changes


def test_a_pending_action_runs_once_after_an_update_or_is_dropped_with_a_warning(user):
    hooks = trigger("after_create, after_update", "x", more="condition = var.v < 9")
    user.write('variable "v" { default = 1 }\n' + action("x") + resource(hooks, body="input = var.v % 8"))
    user.apply()
    user.broken("x")
    user.fail(variables=[Assignment("v", "2")])
    assert user.planned(variables=[Assignment("v", "2")]) == user.planned() == ["x"]
    user.fail()
    dropping = user.plan(variables=[Assignment("v", "9")])
    assert [each.summary for each in dropping.warnings] == ["A pending action is dropped"]
    user.project.apply(dropping)
    assert (user.ran(), user.planned()) == (["x"], [])


def test_an_action_before_a_change_is_not_repeated_until_that_change_is_made(user):
    hooks = trigger("before_create, before_update", "one", "two")
    config = 'variable "v" { default = 1 }\n' + action("one") + action("two")
    user.write(config + resource(hooks, body="input = var.v"))
    user.broken("two")
    user.fail()
    moved = "moved {\nfrom = terraform_data.a\nto = terraform_data.b\n}\n"
    user.write(config + moved + resource(hooks, name="b", body="input = var.v"))
    user.broken()
    user.apply()
    assert user.ran() == ["one", "two"]
    assert "headway_actions" not in (user.work.path / "terraform.tfstate").read_text()

    user.broken("two")
    user.fail(variables=[Assignment("v", "2")])
    assert user.planned(variables=[Assignment("v", "2")]) == ["two"]
    assert user.planned(variables=[Assignment("v", "3")]) == ["one", "two"]


def test_a_saved_plan_is_continued_with_the_actions_that_are_left(user):
    hooks = trigger("before_create", "first"), trigger("after_create", "second", "third")
    user.write(action("first") + action("second") + action("third") + resource(*hooks))
    save_plan(user.plan(), user.work.path / "saved")
    user.broken("third")
    user.work.run("apply saved", exit=1)
    user.broken()
    said = user.work.run("apply -no-color -continue saved")
    assert "1 change of the plan is left:\n  invoke  action.local_command.third (triggered by" in said
    assert "0 added, 0 changed, 0 destroyed. Actions: 1 invoked." in said
    user.project.apply(load_plan(user.work.path / "saved"), continuing=True)
    assert user.ran() == ["first", "second", "third"]


def test_retry_tries_the_action_again_and_not_its_object(user):
    user.write(
        action("x", "echo try >> ran && test $(wc -l < ran) = 2") + resource(trigger("after_create", "x"))
    )
    assert user.work.apply("-retry=1").count("Creating...") == 1
    assert (user.ran(), user.planned()) == (["try", "try"], [])


def test_a_killed_action_is_left_for_the_next_plan(user):
    user.write(action("one") + action("slow", HELD) + resource(trigger("after_create", "one", "slow")))
    user.kill("apply -auto-approve")
    assert user.planned() == ["slow"]


class Drill(sdk.Model):
    pass


class Drills(sdk.Action[Drill, None]):
    def invoke(self, op, drill):
        op.status("drilling", "through \x1b[2Jgranite")
        while Path("hold").exists():
            op.sleep(0.02)


def test_its_progress_is_in_the_live_table_and_its_name_on_record(work):
    work.environment |= {"TERM": "xterm"}
    for name in ("CI", "TF_IN_AUTOMATION"):
        work.environment.pop(name, None)
    hooks = trigger("after_create", "x").replace("local_command", "rig_drill")
    with hosted(work, "rig", sdk.Provider(Drill, lambda _: None, actions={"rig_drill": Drills})):
        work.write({"main.tf": 'action "rig_drill" "x" {}\n' + resource(hooks), "hold": ""}, init=False)
        with Screen(work, "apply -auto-approve") as screen:
            screen.wait_for(r"^terraform_data.a +rig_drill.x +. .*granite.*\n1 done, 1 running, 0 waiting")
            while "granite" not in (status := work.run("status")):
                assert "No apply" not in status
            assert re.search(r"terraform_data.a +action.rig_drill.x ", status)
            (running,) = json.loads(work.run("status -json"))["operations"]
            assert (running["action"], running["invoked"]) == ("invoke", "action.rig_drill.x")
            (work.path / "hold").unlink()
            assert screen.finish().endswith("Actions: 1 invoked.")
    (past,) = json.loads(work.run("history -json"))
    assert re.search(r"terraform_data.a +action.rig_drill.x ", work.run(f"history {past['id']}"))


def test_target_and_exclude_keep_a_resource_together_with_its_actions(user):
    others = resource(name="named") + resource(name="other")
    user.write(
        action("x", "echo ${terraform_data.named.id} >> ran")
        + resource(trigger("after_create", "x"))
        + others
    )

    def changed(**options):
        return [each.address.resource.name for each in user.plan(**options).changes]

    assert changed(targets=["terraform_data.a"]) == ["a", "named"]
    assert changed(excludes=["terraform_data.named"]) == ["other"]
    assert user.planned(targets=["terraform_data.other"]) == []
    user.apply(targets=["terraform_data.a"])
    assert user.ran() == [user.work.state()["terraform_data.named"]["attributes"]["id"]]
    assert "action" not in str([each.get("dependencies") for each in user.work.state().values()])


def test_with_defer_an_action_waits_for_the_round_that_knows_its_arguments(user):
    late = resource(name="late", body="count = length(terraform_data.a.id) > 0 ? 2 : 0")
    actions = "".join(action(name, f"echo {name} ${{length(terraform_data.late)}} >> ran") for name in "xy")
    user.write(
        actions
        + late
        + resource(trigger("after_create", "x"))
        + resource(trigger("before_create", "y"), name="b")
    )
    first = user.plan(defer=True)
    assert ([str(each.address) for each in first.changes], first.invocations) == (["terraform_data.a"], [])
    user.apply(defer=True)
    assert (sorted(user.ran()), user.plan().has_changes) == (["x 2", "y 2"], False)


def test_invoke_runs_an_action_once_for_each_approval_and_changes_nothing(user):
    config = 'variable "v" { default = 1 }\noutput "v" { value = [var.v, terraform_data.a.output] }\n'
    user.write(
        config + action("x", "echo ${terraform_data.a.output} >> ran") + resource(body="input = var.v")
    )
    assert "do not exist yet" in user.fail(invoke="action.local_command.x")
    user.apply()
    plan = user.plan(invoke="action.local_command.x", variables=[Assignment("v", "2")])
    assert not plan.warnings
    user.project.apply(plan)
    with pytest.raises(HeadwayError, match="stale"):
        user.project.apply(plan)
    assert (user.ran(), user.plan().has_changes) == (["1"], False)
    assert "is no action.local_command.x[1]" in user.fail(invoke="action.local_command.x[1]")
    assert "Did you mean" in user.fail(invoke="action.local_command.xx")
    assert "is no action" in user.fail(invoke="terraform_data.a")
    assert "cannot go with -replace" in user.fail(
        invoke="action.local_command.x", replace=["terraform_data.a"]
    )


def test_no_secret_reaches_progress_or_an_error(user):
    user.work.environment["TF_VAR_token"] = "from-the-environment"
    user = User(user.work)
    config = 'variable "token" { sensitive = true }\nlocals { script = "echo ${sensitive("hunter22")}" }\n'
    actions = (
        action("a", "${local.script}")
        + action("b", "echo is $TF_VAR_token")
        + action("c", "${local.script} >&2; exit 1")
    )
    user.write(config + actions + resource(trigger("after_create", "a", "b", "c")))
    said = user.fail() + str(user.events)
    messages = [each.message.strip() for each in user.events if isinstance(each, ActionProgress)]
    assert "hidden" in messages[0] and messages[1].startswith("is ")
    assert "hunter22" not in said.replace('sensitive("hunter22")', "") and "from-the-environment" not in said


def test_why_tells_what_invokes_an_action(user):
    def why(address, **options):
        return [f"{step.subject} {step.remark}" for step in explain(user.plan(**options), address).steps]

    x = "action.local_command.x"
    user.write(action("x") + resource(trigger("after_create", "x")))
    assert why(x)[:2] == [
        f"{x} will be invoked on after_create of terraform_data.a",
        "terraform_data.a will be created",
    ]
    user.broken("x")
    user.fail()
    owed = [f"{x} will be invoked, since it has yet to succeed for after_create of terraform_data.a"]
    assert why(x) == why("terraform_data.a") == owed
    user.broken()
    user.apply()
    assert why(x) == [f"{x} is not invoked by this plan"]
    assert why(x, invoke=x) == [f"{x} will be invoked, since -invoke names it"]
    with pytest.raises(HeadwayError, match=r"no action\.local_command\.y"):
        why("action.local_command.y")


def test_on_failure_holds_back_dependents_and_may_taint_or_go_on(user):
    def write(mode):
        dependent = resource(name="b", body="input = terraform_data.a.id")
        user.write(
            action("x") + resource(trigger("after_create", "x", more=f"on_failure = {mode}")) + dependent
        )

    def planned_changes():
        return [each.action.value for each in user.plan().changes]

    user.broken("x")
    write("taint")
    user.fail()
    assert planned_changes() == ["delete,create", "create"]
    write("halt")
    user.fail()
    assert (planned_changes(), user.planned()) == (["no-op", "create"], ["x"])
    write("continue")
    user.apply()
    assert not user.plan().has_changes


def test_on_failure_holds_back_all_dependents_but_those_that_the_action_names(user):
    named = resource(name="named", body="input = terraform_data.a.id")
    other = resource(name="other", body="input = terraform_data.a.id")
    x = action("x", "echo ${terraform_data.a.id} ${terraform_data.named.id}")
    user.write(x + resource(trigger("after_create", "x", more="on_failure = halt")) + named + other)
    user.broken("x")
    user.fail()
    assert sorted(user.work.state()) == ["terraform_data.a", "terraform_data.named"]


def test_a_condition_may_wait_for_apply(user):
    hooks = (
        trigger("before_create", "early", more='condition = terraform_data.b.id != ""'),
        trigger("before_create, after_create", "never", more='condition = terraform_data.b.id == ""'),
        trigger("after_create", "late", more="condition = self.output == each.value"),
    )
    actions = action("early") + action("never") + action("late", "echo late ${caller.output} >> ran")
    body = 'for_each = { same = "same", other = "else" }\ninput = each.key'
    user.write(actions + resource(*hooks, body=body) + resource(name="b"))
    said = user.work.apply()
    assert "(only if its condition holds, which is known after apply)" in said
    assert "Actions: 3 invoked." in said
    assert sorted(user.ran()) == ["early", "early", "late same"]
    assert not user.plan().has_changes and not user.plan().warnings

    user.write(
        action("x") + resource(trigger("before_destroy", "x", more='condition = uuid() == ""'), name="b")
    )
    assert "Condition must be known" in user.fail(replace=["terraform_data.b"])


def test_an_instance_that_has_left_the_configuration_goes_with_the_actions_that_can_be_planned(user):
    def write(keys):
        actions = action("own", more=f"for_each = {keys}") + action("any", "echo ${caller.input} >> ran")
        hooks = trigger("before_destroy", "own[each.key]", "any")
        user.write(actions + resource(hooks, body=f"for_each = {keys}\ninput = each.key"))

    write("{ k = 1, l = 1 }")
    user.apply()
    write("{ k = 1 }")
    assert "An action will not be invoked" in [each.summary for each in user.plan().warnings]
    user.apply()
    assert (user.ran(), list(user.work.state())) == (["l"], ['terraform_data.a["k"]'])


def test_a_success_is_in_the_journal_before_anybody_hears_of_it(user):
    def look(event):
        if isinstance(event, Finished) and event.invoked:
            pending.append(
                [each.pending_actions for each in store_in(user.work.path).read().objects.values()]
            )

    pending = []
    user.write(action("x") + resource(trigger("after_create", "x")))
    user.project = Project(user.work.path, environment=user.work.environment, listener=look)
    user.apply()
    assert pending == [[()]]


def test_caller_is_the_instance_as_far_as_it_is_known(user):
    hooks = (
        trigger("before_create", "early", more="condition = self.triggers_replace == 1"),
        trigger("after_create", "late"),
    )
    body = "count = 2\ninput = terraform_data.b.id\ntriggers_replace = count.index"
    actions = action("early", "echo ${caller.input} >> ran") + action("late", "echo ${caller.id} >> ran")
    user.write(actions + resource(*hooks, body=body) + resource(name="b"))
    user.apply()
    ids = [each["attributes"]["id"] for each in user.work.state().values()]
    assert sorted(user.ran()) == sorted(ids)
    user.apply(invoke="action.local_command.late")
    user.apply(invoke="action.local_command.late", targets=["terraform_data.a[1]"])
    assert user.ran() == [ids[0], ids[1], ids[1]]


@pytest.mark.parametrize("create_first", [False, True])
def test_actions_around_a_delete_get_the_old_object_and_can_keep_it(user, create_first):
    events = ("before_create", "after_create", "before_destroy", "after_destroy")
    actions = "".join(action(event, f"echo {event} ${{caller.triggers_replace}} >> ran") for event in events)
    hooks = [trigger(event, event) for event in events] + [
        f"create_before_destroy = {str(create_first).lower()}\n"
    ]
    inner = 'variable "v" {}\n' + actions + resource(*hooks, body="triggers_replace = var.v")
    user.write(
        {
            "main.tf": 'variable "v" { default = 1 }\nmodule "m" {\nsource = "./m"\nv = var.v\n}',
            "m/main.tf": inner,
        }
    )
    user.apply(variables=[Assignment("v", "0")])
    user.ran()
    user.apply()
    new, old = ["before_create 1", "after_create 1"], ["before_destroy 0", "after_destroy 0"]
    assert user.ran() == (new + old if create_first else old + new)

    user.broken("before_destroy")
    user.fail(mode=PlanMode.DESTROY)
    assert len(user.work.state()) == 1
    user.broken()
    user.apply(mode=PlanMode.DESTROY)
    assert (user.ran(), user.work.state()) == (["before_destroy 1", "after_destroy 1"], {})
    assert "headway_actions" not in (user.work.path / "terraform.tfstate").read_text()


X = action("x")
MISTAKES = {
    "Invalid event": X + resource(trigger("after_party", "x")),
    'Duplicate "after_create" event': X + resource(trigger("after_create, after_create", "x")),
    "No events specified": X + resource(trigger("", "x")),
    "No actions specified": X + resource(trigger("after_create")),
    "Invalid action expression": X + resource(trigger("after_create", "x.id")),
    "Reference to undeclared action": X + resource(trigger("after_create", "y")),
    "Unexpected action instance key": X + resource(trigger("after_create", "x[0]")),
    "Missing action instance key": action("x", more="count = 1") + resource(trigger("after_create", "x")),
    "non-existent action instance": action("x", more="count = 1") + resource(trigger("after_create", "x[1]")),
    "An action has no value": X + 'output "o" { value = action.local_command.x }',
    'Invalid reference to "caller"': X + resource(trigger("after_create", "x", more="condition = caller.id")),
    "halt": X + resource(trigger("after_create", "x", more="on_failure = shrug")),
    "Invalid condition result": X + resource(trigger("after_create", "x", more="condition = []")),
    "Cycle": action("x", "${terraform_data.a.id}") + resource(trigger("before_create", "x")),
    '"command" is required': 'action "local_command" "x" {}',
    "Invalid action type": 'action "local_order" "x" {}',
    "kept in the plan": action("x", "${ephemeralasnull(1)}${terraform.applying}"),
}


def test_mistakes_are_refused_before_anything_runs(user):
    user.write(X)
    for says, config in MISTAKES.items():
        user.work.write(config, init=False)
        with pytest.raises(HeadwayError, match=says):
            user.plan()
