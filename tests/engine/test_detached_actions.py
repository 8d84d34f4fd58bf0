"""Actions that are pending without an object: after a destroy, and under `-invoke`."""

import json
import shutil
from pathlib import Path

import pytest

from headway import HeadwayError, PlanMode, explain, load_plan, save_plan, sdk
from tests.support.actions import HELD, User, action, resource, trigger
from tests.support.sdk_plugins import hosted

DROPPED = "A pending action is dropped"
X = "action.local_command.x"
FIXTURE = Path(__file__).parents[1] / "fixtures/actions-2"


@pytest.fixture
def user(work):
    return User(work)


def record(user):
    return json.loads((user.work.path / "terraform.tfstate").read_text()).get("headway_actions")


def in_module(name, text, more=""):
    return {"main.tf": f'module "{name}" {{ source = "./m" }}\n{more}', "m/main.tf": text}


def test_a_failed_action_after_a_destroy_follows_moved_and_runs_once_with_the_old_object(user, lab):
    def inner(count, word):
        actions = action("one") + action("two", f"echo {word} ${{caller.input}} >> ran")
        hooks = trigger("after_destroy", "one", "two")
        return actions + resource(hooks, body=f'count = {count}\ninput = "old${{count.index}}"')

    user.write(in_module("m", inner(2, "typo")))
    user.apply()
    user.write(in_module("m", inner(1, "typo")))
    user.broken("two")
    user.fail()
    (kept,) = user.work.state().values()
    assert (user.ran(), record(user)["version"]) == (["one"], 2)
    elsewhere = user.work.path / "elsewhere"
    elsewhere.mkdir()
    shutil.copy(user.work.path / "terraform.tfstate", elsewhere)
    for cli in (lab.tofu, lab.terraform):
        assert user.work.run("-chdir=elsewhere state list", cli=cli) == "module.m.terraform_data.a[0]\n"

    user.write(in_module("n", inner(1, "mended"), "moved {\nfrom = module.m\nto = module.n\n}"))
    user.broken()
    said = user.work.run("plan -no-color -detailed-exitcode -out=saved", exit=2)
    assert "(it has yet to succeed since the destroy of module.n.terraform_data.a[1])" in said
    user.project.apply(load_plan(user.work.path / "saved"))
    assert (user.ran(), list(user.work.state().values())) == (["mended old1"], [kept])
    assert record(user) is None and not user.plan().has_changes


@pytest.mark.parametrize("create_first", [False, True])
def test_after_a_replacement_it_runs_for_the_old_object_alone(user, create_first):
    def write(v):
        hooks = trigger("after_destroy", "x"), trigger("before_create", "y")
        actions = action("x", "echo x ${caller.triggers_replace} >> ran") + action("y")
        order = f"create_before_destroy = {str(create_first).lower()}\n"
        user.write(actions + resource(*hooks, order, body=f"triggers_replace = {v}"))

    write(1)
    user.apply()
    user.ran()
    write(2)
    user.broken("x")
    user.fail()
    user.fail()
    user.broken()
    user.apply()
    assert user.ran() == (["y", "x 1"] if create_first else ["x 1", "y"])
    assert not user.plan().has_changes


def test_the_next_destroy_runs_it_first_even_if_what_it_named_is_gone(user):
    x = action("x", "echo ${terraform_data.named.output} >> ran")
    others = resource(name="named", body='input = "gone"') + resource(name="needed")
    user.write(x + resource(trigger("after_destroy", "x"), body="input = terraform_data.needed.id") + others)
    user.apply()
    user.broken("x")
    for _ in range(2):
        user.fail(mode=PlanMode.DESTROY)
        assert list(user.work.state()) == ["terraform_data.needed"]
    assert user.planned() == user.planned(mode=PlanMode.DESTROY, targets=["terraform_data.a"]) == ["x"]
    assert user.planned(targets=["terraform_data.named"]) == user.planned(mode=PlanMode.REFRESH_ONLY) == []
    user.apply(targets=["terraform_data.named"])
    user.apply(mode=PlanMode.DESTROY, targets=["terraform_data.named"])
    user.broken()
    user.apply(mode=PlanMode.DESTROY)
    assert (user.ran(), user.work.state(), record(user)) == (["gone"], {}, None)


def test_in_a_module_it_is_run_by_the_next_destroy_or_by_continuing_the_plan(user):
    user.write(in_module("m", action("x") + resource(trigger("after_destroy", "x")), ""))
    for again in ("destroy -auto-approve", "apply -continue saved"):
        user.apply()
        user.work.run("plan -destroy -out=saved")
        user.broken("x")
        user.work.run("apply saved", exit=1)
        user.broken()
        user.work.run(again)
        assert (user.ran(), record(user)) == (["x"], None)


def test_the_old_objects_secrets_stay_hidden(user):
    x = action("x", "echo ${caller.input}")
    user.write(x + resource(trigger("after_destroy", "x"), body='input = sensitive("hunter${22}")'))
    user.apply()
    user.broken("x")
    user.fail(mode=PlanMode.DESTROY)
    user.broken()
    said = user.work.run("destroy -auto-approve")
    assert "1 invoked" in said and "hunter22" not in said


def test_killed_actions_are_left_for_the_next_plan_and_finished_ones_are_not(user):
    each = action("x", f"test ${{count.index}} = 0 || {{ {HELD}; }}", "count = 2")
    user.write(
        action("one") + action("slow", HELD) + each + resource(trigger("after_destroy", "one", "slow"))
    )
    user.apply()
    user.kill("destroy -auto-approve")
    assert user.planned(mode=PlanMode.DESTROY) == ["slow"]
    user.kill(f"apply -auto-approve -parallelism=1 -invoke={X}")
    assert "x[1]" in user.planned() and "slow" in user.planned()
    user.apply()
    assert (user.ran(), user.plan().has_changes) == (["one"], False)


class Nothing(sdk.Model):
    pass


class Stone(sdk.Model):
    id: str = sdk.computed(stable=True)


class Stones(sdk.Resource[Stone, None]):
    def create(self, op, stone):
        stone.id = "stone"
        Path("stone").touch()

    def read(self, op, stone):
        if not Path("stone").exists():
            raise sdk.NotFound

    def delete(self, op, stone):
        Path("begun").touch()
        while Path("hold").exists():
            op.sleep(0.02)


class Sweeps(sdk.Action[Nothing, None]):
    def invoke(self, op, nothing):
        pass


def test_a_delete_that_was_cut_off_leads_to_its_action_only_if_it_took_effect(user):
    def write(count):
        hooks = trigger("after_destroy", "x").replace("local_command", "rig_sweep")
        config = 'action "rig_sweep" "x" {}\n' + resource(hooks, type="rig_stone", body=f"count = {count}")
        user.work.write(config, init=False)

    def planned():
        return [each.get("headway") for each in user.work.plan().get("action_invocations", [])]

    rig = sdk.Provider(
        Nothing, lambda _: None, resources={"rig_stone": Stones}, actions={"rig_sweep": Sweeps}
    )
    with hosted(user.work, "rig", rig):
        write(1)
        user.work.apply()
        user.kill("destroy -auto-approve")
        assert planned() == []
        write(0)
        assert planned() == [None]
        shutil.copytree(
            user.work.path, copy := user.work.path / "copy", ignore=shutil.ignore_patterns("plugins")
        )
        user.work.run("-chdir=copy state rm rig_stone.a")
        assert "headway_actions" not in (copy / "terraform.tfstate").read_text()
        (user.work.path / "stone").unlink()
        assert planned() == [{"left_over": True}]
        assert "0 destroyed. Actions: 1 invoked." in user.work.apply()
        assert record(user) is None


def test_a_failed_invoke_is_a_change_in_the_next_plan_and_follows_its_module(user):
    inner = action("x", "echo ${count.index} >> ran && test ! -e ${count.index}.broken", "count = 2")
    user.write(in_module("m", inner, resource()))
    user.apply()
    user.broken("1")
    user.fail(invoke=f"module.m.{X}")
    user.fail(invoke=f"module.m.{X}[1]")
    assert sorted(user.ran()) == ["0", "1", "1"]
    assert user.planned(targets=["terraform_data.a"]) == []
    user.apply(targets=["terraform_data.a"])
    user.apply(mode=PlanMode.REFRESH_ONLY)

    user.write(in_module("n", inner, resource() + "moved {\nfrom = module.m\nto = module.n\n}"))
    user.broken()
    assert "(it has yet to succeed since -invoke asked for it)" in user.work.run("plan -no-color")
    plan = user.plan()
    assert "earlier -invoke" in explain(plan, f"module.n.{X}").steps[0].remark
    save_plan(plan, user.work.path / "saved")
    user.project.apply(load_plan(user.work.path / "saved"))
    assert (user.ran(), record(user), user.plan().has_changes) == (["1"], None, False)


def test_a_failed_invoke_follows_its_caller_and_goes_with_it(user):
    def write(name, v):
        x = action("x", "echo ${caller.output} >> ran")
        user.write(x + resource(trigger("after_destroy", "x"), name=name, body=f"input = {v}"))

    write("a", 1)
    user.apply()
    user.broken("x")
    user.fail(invoke=X)
    user.work.run("state mv terraform_data.a terraform_data.b")
    write("b", 2)
    assert DROPPED in [each.summary for each in user.plan(replace=["terraform_data.b"]).warnings]
    user.broken()
    user.apply()
    assert (user.ran(), user.plan().has_changes) == (["2"], False)


@pytest.fixture
def left(user):
    """A destroy failed in `action.local_command.y`, and then an `-invoke` of `x` did."""
    user.write((FIXTURE / "main.tf").read_text())
    shutil.copy(FIXTURE / "state.json", user.work.path / "terraform.tfstate")
    return user


def test_the_record_of_format_2_is_read(left):
    left.apply()
    assert sorted(left.ran()) == ["old", "x"]


@pytest.mark.parametrize(
    "config",
    [
        action("y") + resource(trigger("after_create", "y"), body="count = 0"),
        action("y") + resource(trigger("after_destroy", "y", more="condition = false"), body="count = 0"),
        "locals {}",
    ],
)
def test_a_user_gives_up_by_taking_it_out_of_the_configuration(left, config):
    left.write(config)
    plan = left.plan()
    assert ([each.summary for each in plan.warnings], plan.invocations) == ([DROPPED] * 2, [])
    left.project.apply(plan)
    assert record(left) is None


def test_a_user_gives_up_with_state_rm(left):
    assert f"Would remove {X}\n" in left.work.run(f"state rm -dry-run {X}")
    left.work.run(f"state rm {X}")
    assert left.planned() == ["y"]
    assert "No matching objects" in left.work.run(f"state rm {X}", exit=1)


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ('"version": 2', '"version": 3', "newer headway"),
        (X, "local_command", "damaged"),
        ('"sensitive": []', '"sensitive": 1', "damaged"),
    ],
)
def test_a_record_that_cannot_be_read_is_refused(left, old, new, says):
    path = left.work.path / "terraform.tfstate"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(HeadwayError, match=says):
        left.plan()
