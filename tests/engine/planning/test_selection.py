"""What `-target` and `-exclude` select, above all of what is to be destroyed."""

import pytest

from headway import PlanMode
from tests.support.builtin_project import actions, applied, given, project_of

STAGES = """
    resource "terraform_data" "net" {}
    module "stage" {
      source = "./stage"
      count  = 2
      net    = terraform_data.net.id
    }
    resource "terraform_data" "other" {}
    -- stage/main.tf
    variable "net" {}
    resource "terraform_data" "db" { input = var.net }
    resource "terraform_data" "app" { input = terraform_data.db.id }
"""
FIRST, SECOND = ({f"module.stage[{at}].db", f"module.stage[{at}].app"} for at in range(2))


@pytest.mark.parametrize(
    ("flag", "address", "expected"),
    [
        ("targets", "module.stage[1].terraform_data.db", {"net", "module.stage[1].db"}),
        ("targets", "module.stage[0]", {"net", *FIRST}),
        ("targets", "module.stage", {"net", *FIRST, *SECOND}),
        ("excludes", "terraform_data.net", {"other"}),
        ("excludes", "module.stage.terraform_data.db", {"net", "other"}),
    ],
)
def test_a_change_needs_what_it_depends_on(tmp_path, flag, address, expected):
    assert actions(project_of(tmp_path, STAGES).plan(**{flag: [address]})).keys() == expected


@pytest.mark.parametrize(
    ("flag", "address", "expected"),
    [
        ("targets", "terraform_data.net", {"net", *FIRST, *SECOND}),
        ("targets", "module.stage[1].terraform_data.db", SECOND),
        ("targets", "module.stage[1]", SECOND),
        ("targets", "module.stage[7]", set()),
        ("targets", "module.stage.terraform_data.db", set()),
        ("targets", "terraform_data.net[0]", set()),
        ("excludes", "module.stage[0].terraform_data.app", {"other", *SECOND}),
        ("excludes", "module.stage.terraform_data.app", {"other"}),
    ],
)
def test_a_destroy_takes_only_what_depends_on_the_very_objects(tmp_path, flag, address, expected):
    plan = applied(tmp_path, STAGES).plan(mode=PlanMode.DESTROY, **{flag: [address]})
    assert actions(plan).keys() == expected


def test_instances_that_are_left_over_and_left_out_are_no_part_of_their_resource(tmp_path):
    project = applied(
        tmp_path,
        """
        variable "n" { default = 3 }
        resource "terraform_data" "a" { count = var.n }
        resource "terraform_data" "b" { input = length(terraform_data.a) }
        output "size" { value = terraform_data.b.output }
        """,
    )
    plan = project.plan(variables=given(n="1"), targets=["terraform_data.a[0]", "terraform_data.b"])
    assert project.apply(plan).outputs["size"].value == 1


def test_a_target_that_matches_nothing_is_pointed_out(tmp_path):
    plan = project_of(tmp_path, STAGES).plan(targets=["terraform_data.nett"])
    assert "Nothing matches -target" in [each.summary for each in plan.warnings]
