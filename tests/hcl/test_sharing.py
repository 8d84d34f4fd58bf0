"""A part of an expression that is the same for every instance is worked out once, and never goes stale."""

from random import Random

import pytest
from msgspec.structs import replace

from headway.diagnostics import HeadwayError
from headway.functions import Functions
from headway.hcl import FixedScope
from headway.hcl.evaluation.compiler import compile_program
from headway.values import SENSITIVE, UNKNOWN, Object, Tuple, mark
from tests.support.language import parse, spell

SIZE = 300
KINDS = [
    "element(x[*].id, i)",
    "x.*.id[i]",
    "(x[*].id)[i]",
    "[for each in x : each.id][i]",
    "{ for at, each in x : at => each.id }[i]",
    'concat(x[*].id, ["spare"])[i]',
    "flatten([x[*].id, x[*].id])[i]",
    'try(split(",", join(",", x[*].id))[i], "none")',
    "(length(x) > 0 ? x[*].id : [])[i]",
    "[for at in [i] : element(x[*].id, at)][0]",
    "jsondecode(jsonencode(x[*].id))[i]",
]


class Counted(dict):
    reads = 0

    def get(self, *arguments):
        Counted.reads += 1
        return super().get(*arguments)


def users(size, prefix="id"):
    found = [Object({"id": f"{prefix}{at}"}) for at in range(size)]
    for each in found:
        each.entries = Counted(each.entries)
    return Tuple(found)


@pytest.fixture
def functions(tmp_path):
    return Functions(tmp_path, plan_timestamp=None, applying=True)


@pytest.mark.parametrize("text", KINDS)
def test_the_work_for_all_instances_is_linear(functions, text):
    expression = parse(text)
    x = users(SIZE)
    Counted.reads = 0
    found = [expression.evaluate(FixedScope({"x": x, "i": at}, functions)) for at in range(SIZE)]
    assert found == [f"id{at}" for at in range(SIZE)]
    assert SIZE <= Counted.reads <= 8 * SIZE


def test_so_is_the_work_for_all_rounds_of_a_loop(functions):
    scope = FixedScope({"x": users(SIZE)}, functions)
    Counted.reads = 0
    parse("[for at, _ in x : element(x[*].id, at)]").evaluate(scope)
    assert SIZE <= Counted.reads <= 3 * SIZE


@pytest.mark.parametrize("text", [*KINDS, "[for a in x : [for b in x : upper(a.id)]]", "tostring(i)"])
def test_the_value_is_always_that_of_a_fresh_evaluation(functions, text):
    def outcome(expression, scope):
        try:
            return spell(expression.evaluate(scope))
        except HeadwayError as failure:
            return str(failure)

    chance = Random(text)
    lists = [users(3), users(2, "other"), mark(users(3), SENSITIVE), UNKNOWN, Tuple()]
    kept = parse(text)
    for _ in range(60):
        x = chance.choice(lists)
        for _ in range(chance.randrange(8)):
            scope = FixedScope({"x": x, "i": chance.choice([0, 1, 1, True, 2])}, functions)
            assert outcome(kept, scope) == outcome(parse(text), scope)


def test_what_is_random_or_on_disk_is_asked_for_every_time(functions, tmp_path):
    scope = FixedScope({}, functions)
    random = parse("upper(uuid())")
    assert len({random.evaluate(scope) for _ in range(200)}) == 200
    read = parse('try(jsondecode(file("data"))[0], "none")')
    for content in ["none", "a", "b", "none", "c"]:
        (tmp_path / "data").write_text(f'["{content}"]')
        if content == "none":
            (tmp_path / "data").unlink()
        assert {read.evaluate(scope) for _ in range(100)} == {content}


def test_a_random_function_is_called_anew_wherever_an_expression_repeats_it(functions):
    scope = FixedScope({}, functions)
    random = parse("[uuid(), upper(uuid()), [for _ in [1, 2] : lower(uuid())]]")
    rounds = [random.evaluate(scope).items for _ in range(50)]
    assert len({each.lower() for bare, upper, loop in rounds for each in (bare, upper, *loop.items)}) == 200


def test_the_frame_does_not_grow_with_the_number_of_calls():
    def slots(calls):
        return compile_program(parse(f"[{'upper(join(a, b)), ' * calls}]").syntax())[1]

    assert slots(SIZE) == slots(1)


class Disk(FixedScope):
    """A scope that vouches for the files, as a block's does for its instances."""

    def function(self, name):
        found = super().function(name)
        return replace(found, files=self.state) if name == "file" else found


@pytest.mark.parametrize("seed", range(10))
def test_a_file_is_read_again_once_the_scope_no_longer_vouches_for_it(functions, tmp_path, seed):
    chance = Random(seed)
    kept = parse('upper(element(split(",", trimspace(file("data"))), i))')
    for state in range(30):
        (tmp_path / "data").write_text(f"a{state},b{state}")
        for _ in range(chance.randrange(1, 12)):
            at = chance.choice([0, 0, 0, 1])
            scope = Disk({"i": at}, functions)
            scope.state = state
            assert kept.evaluate(scope) == f"{'AB'[at]}{state}"
