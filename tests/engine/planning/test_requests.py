"""Warnings where what was asked for comes to nothing, and refusals where it would do harm."""

import pytest

from headway import HeadwayError, PlanMode
from tests.support.builtin_project import actions, applied, project_of

FLEET = 'resource "terraform_data" "node" { count = 12 }'


def test_a_replace_that_lacks_its_key_gets_one_warning_that_lists_the_keys(tmp_path):
    plan = applied(tmp_path, FLEET).plan(replace=["terraform_data.node", "terraform_data.node"])
    [warning] = plan.warnings
    assert actions(plan) == {}
    assert "-replace='terraform_data.node[9]'" in warning.detail and "and 2 more" in warning.detail


def test_a_replace_that_lacks_its_modules_key_is_completed_too(tmp_path):
    project = applied(
        tmp_path,
        """
        module "m" {
          source   = "./m"
          for_each = toset(["a"])
        }
        -- m/main.tf
        resource "terraform_data" "x" {}
        """,
    )
    [warning] = project.plan(replace=["module.m.terraform_data.x"]).warnings
    assert """-replace='module.m["a"].terraform_data.x'""" in warning.detail


def test_a_replace_that_matches_nothing_is_pointed_out_and_the_others_hold(tmp_path):
    plan = applied(tmp_path, FLEET).plan(replace=["terraform_data.nod[1]", "terraform_data.node[2]"])
    [warning] = plan.warnings
    assert actions(plan) == {"node[2]": "delete,create"}
    assert warning.summary == "Nothing matches -replace" and "terraform_data.nod[1]" in warning.detail


def test_a_destroy_says_that_it_overrules_a_removed_block_and_how_to_keep_the_objects(tmp_path):
    applied(tmp_path, FLEET)
    project = project_of(tmp_path, "removed {\nfrom = terraform_data.node\nlifecycle { destroy = false }\n}")
    [warning] = project.plan(mode=PlanMode.DESTROY).warnings
    assert "-exclude=terraform_data.node" in warning.detail
    assert actions(project.plan(mode=PlanMode.DESTROY, excludes=["terraform_data.node"])) == {}


def test_an_import_does_not_take_the_place_that_an_object_is_about_to_move_to(tmp_path):
    applied(tmp_path, 'resource "terraform_data" "old" {}')
    project = project_of(
        tmp_path,
        """
        resource "terraform_data" "new" {}
        moved {
          from = terraform_data.old
          to   = terraform_data.new
        }
        """,
    )
    with pytest.raises(HeadwayError, match="already managed"):
        project.import_object("terraform_data.new", "other")
    assert actions(project.plan()) == {}
