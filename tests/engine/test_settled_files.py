"""The instances of one block share what they read from the disk, and nothing else does."""

import os

import pytest

from tests.support.builtin_project import applied, project_of

SIZE = 200
NAMES = 'sort(fileset("files", "*"))'
USERS = {
    "resource": f"""
resource "terraform_data" "a" {{
  count = {SIZE}
  input = element({NAMES}, count.index)
}}""",
    "module": f"""
module "m" {{
  source = "./m"
  count  = {SIZE}
  name   = element({NAMES}, count.index)
}}
-- m/main.tf
variable "name" {{}}""",
    "loop": f"locals {{ names = [for at in range({SIZE}) : element({NAMES}, at)] }}",
}


def inputs(project):
    changes = project.plan().changes
    return {str(each.address): each.before.entries["input"] for each in changes}


@pytest.fixture
def listings(tmp_path, monkeypatch):
    """Gets an entry each time that the folder `files` is listed."""
    (tmp_path / "files").mkdir()
    (tmp_path / "files/one").touch()
    found = []
    scandir = os.scandir

    def noting(path):
        found.extend([path] if path == str(tmp_path / "files") else [])
        return scandir(path)

    monkeypatch.setattr(os, "scandir", noting)
    return found


@pytest.mark.parametrize("text", USERS.values(), ids=USERS)
def test_a_folder_is_not_listed_again_for_each_instance(tmp_path, listings, text):
    applied(tmp_path, text)
    assert 0 < len(listings) < 20


def test_it_is_where_a_provisioner_of_one_instance_may_write_for_the_next(tmp_path, listings):
    text = f"""
    resource "terraform_data" "a" {{
      count = 12
      input = element({NAMES}, count.index)
      provisioner "local-exec" {{ command = "true" }}
    }}
    """
    project = project_of(tmp_path, text)
    plan = project.plan()
    listings.clear()
    project.apply(plan)
    assert len(listings) >= 12


WRITTEN_BETWEEN = """
module "first" {
  source = "./reader"
  after  = terraform_data.start.id
}
resource "terraform_data" "start" {}
resource "terraform_data" "writer" {
  depends_on = [module.first]
  provisioner "local-exec" { command = "touch files/two" }
}
module "second" {
  source = "./reader"
  after  = terraform_data.writer.id
}
-- reader/main.tf
variable "after" {}
locals { folder = var.after == "" ? "" : "files" }
resource "terraform_data" "a" {
  count = 80
  input = upper(join(",", sort(fileset(local.folder, "*"))))
}
"""


def test_a_block_sees_what_its_dependencies_have_written(tmp_path, listings):
    seen = inputs(applied(tmp_path, WRITTEN_BETWEEN))
    for module, names in {"first": "ONE", "second": "ONE,TWO"}.items():
        assert {seen[f"module.{module}.terraform_data.a[{at}]"] for at in range(80)} == {names}


def test_a_template_that_draws_a_number_is_rendered_for_each_instance(tmp_path):
    (tmp_path / "id.tftpl").write_text("${uuid()}")
    text = 'resource "terraform_data" "a" {\n count = 40\n input = upper(templatefile("id.tftpl", {}))\n}'
    assert len(set(inputs(applied(tmp_path, text)).values())) == 40
