"""headway does all that Terraform and OpenTofu do. `python -m scripts.record_scenarios` asks them again."""

from functools import cache

import pytest

from tests.support.answers import VARIES, differences, read_answers
from tests.support.expressions import ERROR, QUESTIONS, evaluate
from tests.support.scenarios import FOLDER, headway, play, program, read_scenarios

SCENARIOS = {
    f"{path.stem}/{name}": steps
    for path in sorted(FOLDER.glob("*.toml"))
    for name, steps in read_scenarios(path).items()
}


@cache
def answers_of(file):
    return read_answers(FOLDER / file)


def hold(scenario, root, environment, *clis):
    file, name = scenario.split("/")
    steps = SCENARIOS[scenario]
    answers = answers_of(file)[name]
    played = zip(steps, answers, play(steps, root, environment, *clis), strict=True)
    for number, (step, want, got) in enumerate(played, 1):
        found = list(differences(want | ({"text": VARIES} if step.get("own_text") else {}), got))
        assert not found, "\n".join([f"step {number}: {step['run']}", *found[:10]])


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_scenario_goes_as_with_the_other_tools(scenario, tmp_path, lab, request):
    environment = request.getfixturevalue("moto") if "aws_" in scenario else lab.environment
    hold(scenario, tmp_path, environment, headway)


def test_headway_and_tofu_take_turns_on_one_state(tmp_path, lab):
    hold("lifecycle/deposed_object_survives_a_failure", tmp_path, lab.environment, headway, program(lab.tofu))


def test_expressions_have_the_other_tools_values(lab):
    want = {each: answer for each, answer in read_answers(QUESTIONS).items() if answer != ERROR}
    assert list(differences(want, evaluate(headway, list(want), lab.environment))) == []


def test_expressions_that_the_other_tools_refuse_are_refused(lab):
    refused = [each for each, answer in read_answers(QUESTIONS).items() if answer == ERROR]
    assert refused
    assert [each for each in refused if evaluate(headway, [each], lab.environment)[each] != ERROR] == []
