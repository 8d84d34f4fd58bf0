"""What a plan says, beyond the layout that it shares with Terraform and OpenTofu."""

import pytest
from msgspec.structs import replace

from headway.addresses import parse_address
from headway.plans.model import Action, OutputChange, Plan, PlanMode
from headway.values import NULL, UNKNOWN, Index, Object, Tuple, Value
from headway.views.json.plan import plan_data
from headway.views.plans.text import render_plan
from headway.views.style import Style
from tests.support.small_plans import change, data, plan_of, secret

DRIFT = change(
    Action.UPDATE, data(Object({"a": 1, "b": 1})), data(Object({"a": 2, "b": 2})), "terraform_data.d[0]"
)
CREATE = change(Action.CREATE, NULL, data(id=UNKNOWN))


def text_of(plan: Plan) -> str:
    return render_plan(plan, Style(color=False))


@pytest.mark.parametrize(
    ("mode", "words"),
    [
        (PlanMode.NORMAL, "Your infrastructure matches the configuration."),
        (PlanMode.NO_REFRESH, "-refresh=false"),
        (PlanMode.REFRESH_ONLY, "refresh-only"),
        (PlanMode.DESTROY, "No objects need to be destroyed."),
        (PlanMode.DESTROY_NO_REFRESH, "No objects need to be destroyed."),
    ],
)
def test_an_empty_plan_says_what_was_compared(mode: PlanMode, words: str) -> None:
    text = text_of(plan_of(change(Action.NO_OP, data(), data()), ui_mode=mode))
    assert text.startswith("\nNo changes. ")
    assert words in text


def test_a_refresh_only_plan_shows_all_drift_and_explains_itself() -> None:
    text = text_of(plan_of(drift=[DRIFT], ui_mode=PlanMode.REFRESH_ONLY))
    for words in ("# terraform_data.d[0] has changed", "~ a = 1 -> 2", "~ b = 1 -> 2", "a refresh-only plan"):
        assert words in text
    assert "No changes." not in text and "Plan:" not in text


@pytest.mark.parametrize("address", ["terraform_data.d", "terraform_data.d[0]"])
def test_another_plan_shows_only_the_drift_that_it_refers_to(address: str) -> None:
    text = text_of(plan_of(CREATE, drift=[DRIFT], relevant=[(parse_address(address), ("input", Index("a")))]))
    assert "~ a = 1 -> 2" in text
    assert "~ b" not in text


@pytest.mark.parametrize(
    ("address", "name"), [("terraform_data.d[1]", "input"), ("terraform_data.d[0]", "id")]
)
def test_drift_that_nothing_refers_to_is_only_counted(address: str, name: str) -> None:
    plan = plan_of(CREATE, drift=[DRIFT], relevant=[(parse_address(address), (name,))])
    counted = "\nDrift not shown: 1 object has changed outside. To see how, plan with -refresh-only.\n"
    assert text_of(plan) == text_of(plan_of(CREATE)) + counted


def test_a_plan_that_changes_only_outputs_has_no_totals() -> None:
    text = text_of(plan_of(outputs={"size": OutputChange(Action.UPDATE, 1, 2)}))
    assert text.startswith("\nChanges to Outputs:\n  ~ size = 1 -> 2\n")
    assert "No changes." not in text and "Plan:" not in text


def test_an_output_is_hidden_if_it_is_sensitive_on_either_side() -> None:
    outputs = {
        "a": OutputChange(Action.UPDATE, "hunter2", secret("hunter2")),
        "b": OutputChange(Action.UPDATE, secret("hunter2"), "hunter2"),
    }
    assert "  ~ a = (sensitive value)\n  ~ b = (sensitive value)\n" in text_of(plan_of(outputs=outputs))


def test_a_deposed_object_and_a_move_are_explained() -> None:
    deposed = change(Action.DELETE, data(), NULL)
    deposed = replace(deposed, address=replace(deposed.address, deposed="00ab"))
    moved = change(Action.UPDATE, data(1), data(2), moved_from=parse_address("terraform_data.old"))
    text = text_of(plan_of(deposed, moved))
    assert "# terraform_data.a (deposed object 00ab) will be destroyed\n  # (left over from a" in text
    assert "will be updated in-place\n  # (moved from terraform_data.old)\n" in text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (data(secret("hunter2"), "hunter2"), data(secret("other"), UNKNOWN)),
        (data(secret("hunter2"), "hunter2"), data("public", UNKNOWN)),
        (data(Object({"s": secret("hunter2")}), Object({"s": "hunter2"})), data(NULL, UNKNOWN)),
        (data(Tuple(["hunter2"]), Tuple(["hunter2"])), data(Tuple([secret("hunter2"), 1]), UNKNOWN)),
        (data(secret("hunter2"), "hunter2"), NULL),
    ],
)
def test_the_output_of_terraform_data_does_not_give_its_input_away(before: Value, after: Value) -> None:
    plan = plan_of(change(Action.DELETE if after is NULL else Action.UPDATE, before, after))
    assert "hunter2" not in text_of(plan)
    assert plan_data(plan)["resource_changes"][0]["change"]["before_sensitive"].get("output") is not True


def test_a_new_terraform_data_has_no_output_to_hide() -> None:
    text = text_of(plan_of(change(Action.CREATE, NULL, data(secret("hunter2"), UNKNOWN))))
    assert "+ output = (known after apply)" in text


def test_control_characters_are_spelled_out() -> None:
    loud = "\x1b[2J\x9b\r\u202e"
    value = Object({loud: loud, "text": f"a\n{loud}b", "json": '["\\u001b"]'})
    text = text_of(plan_of(change(Action.CREATE, NULL, data(value), 'terraform_data.a["\\u001b"]')))
    assert text.replace("\n", "").isprintable()
    assert "\\x1b[2J\\u009b\\r\\u202e" in text


@pytest.mark.parametrize(
    "string", ["[" * 5000 + "]" * 5000, "[" * 200 + "]" * 200, "[1e99999999999999999999]"]
)
def test_json_that_is_out_of_bounds_is_shown_as_a_string(string: str) -> None:
    assert f'"{string}"' in text_of(plan_of(change(Action.CREATE, NULL, data(string))))


def test_a_large_plan_and_a_long_list_are_shown() -> None:
    numbers = range(1, 30_001)
    edited = Tuple(-each if each % 100 == 0 else each for each in numbers)
    changes = [change(Action.UPDATE, data(Tuple(numbers)), data(edited))]
    changes += [change(Action.UPDATE, data("a", "a"), data("b", UNKNOWN))] * 10_000
    text = text_of(plan_of(*changes))
    assert text.count("# (97 unchanged elements hidden)") == 299
    assert "Plan: 0 to add, 10001 to change, 0 to destroy." in text


def test_instances_that_share_one_value_are_each_shown_under_their_own_name() -> None:
    names = ["terraform_data.a[0]", "terraform_data.a[1]", "terraform_data.b"]
    text = text_of(plan_of(*(replace(CREATE, address=parse_address(name)) for name in names)))
    assert all(f"# {name} will be created" in text for name in names)
    assert [text.count(f'resource "terraform_data" "{name}"') for name in "ab"] == [2, 1]
