"""The advice about actions and queries is followed, with a provider on the SDK that is served from here."""

import pytest

from headway import Project
from tests.support.advice import after, before, cases, failure, refusal, saying
from tests.support.sdk_everything import provider
from tests.support.sdk_plugins import hosted
from tests.support.warm import WarmWork

RING = "action.all_ring.bell"


def ring(times="1", more="", name="bell"):
    return f'action "all_ring" "{name}" {{\n{more}\nconfig {{ times = {times} }}\n}}\n'


def data(name="a", action=RING, more=""):
    trigger = f"action_trigger {{\nevents = [after_create]\nactions = [{action}]\n{more}\n}}"
    return f'resource "terraform_data" "{name}" {{\nlifecycle {{\n{trigger if action else ""}\n}}\n}}\n'


def once_there_is(name):
    return f'terraform_data.{name}.id == "" ? 2 : 1'


class User(WarmWork):
    def project(self, text=None):
        if text is not None:
            self.write(text, init=False)
        return Project(self.path, environment=self.environment)

    def carry_out(self, text=None, **request):
        (project := self.project(text)).apply(project.plan(**request))

    @property
    def rings(self):
        return self.lines("log").count("ring")


@pytest.fixture
def user(work):
    with hosted(work, "all", provider):
        yield User(work.path, work.environment)


def in_a_circle(x="", on_failure="on_failure = halt"):
    actions = ring(x or once_there_is("b"), name="x") + ring(once_there_is("a"), name="y")
    return (
        actions
        + data("a", "action.all_ring.x", on_failure)
        + data("b", "action.all_ring.y", "on_failure = halt")
    )


@cases(
    {
        f"so name one instance, as in {RING}[KEY]": ring(more="count = 1") + data(action=RING + "{+[0]+}"),
        "has neither count nor for_each. Leave out the key": ring() + data(action=RING + "[-[0]-]"),
        "Remove a reference from one of the actions": in_a_circle(x=f"[-{once_there_is('b')}-]{{+1+}}"),
        "or on_failure from its trigger": in_a_circle(on_failure="[-on_failure = halt-]"),
    }
)
def test_a_trigger_is_mended(user, advice, edit):
    failure(user.project(before(edit)).plan, advice)
    user.carry_out(after(edit))
    assert user.rings == edit.count("action_trigger")


def test_what_an_invoked_action_needs_is_applied_first(user):
    failure(
        lambda: user.carry_out(ring(once_there_is("a")) + data(action=""), invoke=RING),
        "do not exist yet. Apply them first",
    )
    user.carry_out()
    moved = ring() + data("b", "") + "moved {\nfrom = terraform_data.a\nto = terraform_data.b\n}"
    failure(lambda: user.carry_out(moved, invoke=RING), "and -invoke records no move. Apply that first")
    user.carry_out()
    user.carry_out(invoke=RING)
    assert (user.rings, list(user.state())) == (1, ["terraform_data.b"])


@cases(
    {
        "now has other arguments than planned": ring('tonumber(file("number"))') + data(),
        "no longer has the instances that were planned. Make a new plan": ring(
            more='for_each = toset([file("number")])'
        )
        + data(action=f'{RING}[file("number")]'),
    }
)
def test_a_plan_whose_action_has_changed_is_made_again(user, advice, edit):
    (user.path / "number").write_text("1")
    plan = user.project(edit).plan()
    (user.path / "number").write_text("2")
    failure(lambda: user.project().apply(plan), advice, "Make a new plan")
    user.carry_out()
    assert user.rings in (1, 2) and not user.project().plan().invocations


def test_a_query_is_run_once_its_object_exists_and_its_blocks_are_reviewed(user):
    query = 'list "all_box" "found" {\nprovider = all\nconfig { prefix = terraform_data.a.id }\n}'
    user.write({"main.tf": data(action=""), "find.tfquery.hcl": query}, init=False)
    refusal(user, "query", "It refers to an object that does not exist yet. Apply that first")
    user.carry_out()
    said = user.run("query -generate-config-out=found.tf")
    saying(said, "Wrote the generated configuration to found.tf. Review it before you apply")
    assert "3 to import, 0 to add, 0 to change, 0 to destroy" in user.run("plan -no-color")
