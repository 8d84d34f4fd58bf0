"""A `dynamic` block over an unknown value, with a provider on the old SDK."""

import json

import pytest

from headway import HeadwayError, Project

NAMES = """
    provider "aws" { region = "us-east-1" }
    resource "terraform_data" "names" { input = %s }
"""
IN_A_SET = """
    resource "aws_db_parameter_group" "it" {
      name   = "it"
      family = "postgres16"
      dynamic "parameter" {
        for_each = terraform_data.names.output
        content {
          name  = parameter.value
          value = "1"
        }
      }
    }
"""
WITHIN_AN_ELEMENT_OF_A_SET = """
    resource "aws_backup_plan" "it" {
      name = "it"
      rule {
        rule_name         = "daily"
        target_vault_name = "vault"
        dynamic "copy_action" {
          for_each = terraform_data.names.output
          content {
            destination_vault_arn = "arn:aws:backup:us-east-1:123456789012:backup-vault:${copy_action.value}"
          }
        }
      }
    }
"""


@pytest.mark.parametrize("names", [["alpha", "omega"], []])
def test_any_number_of_blocks_may_come_of_it(moto, tmp_path, names):
    (tmp_path / "main.tf").write_text(NAMES % json.dumps(names) + IN_A_SET + WITHIN_AN_ELEMENT_OF_A_SET)
    project = Project(tmp_path, environment=moto)
    project.init()
    with project.holding():
        project.apply(project.plan())
    resources = json.loads((tmp_path / "terraform.tfstate").read_text())["resources"]
    stored = {each["type"]: each["instances"][0]["attributes"] for each in resources}
    assert sorted(each["name"] for each in stored["aws_db_parameter_group"]["parameter"]) == names
    assert len(stored["aws_backup_plan"]["rule"][0]["copy_action"]) == len(names)


OVER_LATE_NAMES = """
    provider "aws" { region = "us-east-1" }
    resource "terraform_data" "late" {
      count = 2
      input = "a${count.index}"
    }
    locals {
      late = [for each in terraform_data.late : tostring(each.output)]
      sets = {
        reordered = toset(concat(local.late, ["m"]))
        merged    = toset([for name in local.late : substr(name, 0, 1)])
      }
    }
    resource "aws_launch_template" "it" {
      for_each    = local.sets
      name_prefix = each.key
      dynamic "block_device_mappings" {
        for_each = each.value
        content { device_name = "${block_device_mappings.value}${file("suffix")}" }
      }
    }
    resource "aws_security_group" "it" {
      dynamic "ingress" {
        for_each = terraform_data.late[0].id == "" ? [] : [80, 443]
        content {
          from_port   = ingress.value
          to_port     = ingress.value
          protocol    = "tcp"
          cidr_blocks = ["10.0.0.0/8"]
        }
      }
    }
"""


def test_blocks_from_a_set_may_change_places_or_merge_but_not_change(moto, tmp_path):
    """Terraform 1.15.5 ends in "inconsistent final plan" for each of these three objects."""
    (tmp_path / "main.tf").write_text(OVER_LATE_NAMES)
    (tmp_path / "suffix").write_text("")
    project = Project(tmp_path, environment=moto)
    project.init()
    with project.holding():
        project.apply(project.plan())
        resources = json.loads((tmp_path / "terraform.tfstate").read_text())["resources"]
        stored = {each["type"]: [one["attributes"] for one in each["instances"]] for each in resources}
        mappings = [each["block_device_mappings"] for each in stored["aws_launch_template"]]
        assert [[one["device_name"] for one in each] for each in mappings] == [["a"], ["a0", "a1", "m"]]
        assert len(stored["aws_security_group"][0]["ingress"]) == 2

        plan = project.plan(
            replace=["terraform_data.late[0]"], targets=['aws_launch_template.it["reordered"]']
        )
        (tmp_path / "suffix").write_text("-other")
        with pytest.raises(HeadwayError, match="inconsistent final plan"):
            project.apply(plan)
