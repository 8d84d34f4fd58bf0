"""The demo provider under Terraform and OpenTofu."""

import sys

import pytest

from headway.demo.provider import provider
from tests.support.sdk_plugins import hosted, requiring
from tests.support.wheelhouse import offline_pip
from tests.support.work import Work

MANIFEST = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "packaged-demo"
version = "1.0.0"

[tool.headway]
source = "example/demo"
provider = "packaged_demo:provider"
"""
DISK = 'resource "demo_disk" "a" {\n  name = "abc"\n%s\n}\n'


def test_both_other_tools_install_its_package_and_run_it_with_its_status_in_their_log(work, lab):
    work.environment |= offline_pip(work.path / "wheels")
    source = {"packaged_demo/__init__.py": "from headway.demo.provider import provider\n"}
    work.write({"pyproject.toml": MANIFEST, **source}, init=False)
    work.run(f"provider package -python={sys.executable}")
    for cli in lab.tofu, lab.terraform:
        user = Work(work.path / cli.name, lab.environment | {"TF_LOG_PROVIDER": "INFO"})
        user.write(requiring("demo", "example/demo") + DISK % "size = 20", init=False)
        user.run(f"init -plugin-dir={work.path / 'dist'}", cli=cli)
        assert "step=become_ready" in user.apply(cli=cli)
        assert user.lines("cloud/calls.log") == ["create abc", "resize abc 20"]


@pytest.fixture
def served(work):
    with hosted(work, "demo", provider):
        yield


@pytest.mark.parametrize("tool", ["tofu", "terraform"])
def test_the_life_of_a_disk_whose_create_fails_twice(work, lab, served, tool):
    cli = getattr(lab, tool)
    work.write({"main.tf": DISK % 'size = 20\ntags = { a = "1" }', "cloud/fail": "ready abc"}, init=False)
    assert "run `untaint` on this resource and apply again" in " ".join(work.apply(cli=cli, exit=1).split())
    disk = work.state()["demo_disk.a"]
    assert (disk["status"], disk["attributes"]["size"]) == ("tainted", None)

    work.run("untaint demo_disk.a", cli=cli)
    work.write({"cloud/fail": "tag abc a"}, init=False)
    work.apply(cli=cli, exit=1)
    work.write({"cloud/fail": ""}, init=False)
    work.apply(cli=cli)
    assert work.lines("cloud/calls.log") == ["create abc", "resize abc 20", "tag abc a"]
    work.run("plan -detailed-exitcode", cli=cli)

    work.write(DISK % "", init=False)
    work.apply(cli=cli)
    assert work.lines("cloud/calls.log")[3:] == ["resize abc 10", "tag abc a"]

    (work.path / "terraform.tfstate").unlink()
    work.run(f"import demo_disk.a {disk['attributes']['id']}", cli=cli)
    work.run("plan -detailed-exitcode", cli=cli)
    work.run("destroy -auto-approve", cli=cli)
    assert work.lines("cloud/calls.log")[5:] == ["delete abc"]


def test_another_tool_finishes_a_wait_though_no_attribute_is_left_to_change(work, lab, served):
    work.write({"main.tf": DISK % "", "cloud/fail": "ready abc"}, init=False)
    work.apply(cli=lab.terraform, exit=1)
    work.run("untaint demo_disk.a", cli=lab.terraform)
    assert '"ready abc" fails' in work.apply(cli=lab.terraform, exit=1)
    work.write({"cloud/fail": ""}, init=False)
    assert "0 added, 1 changed" in work.apply(cli=lab.terraform)
    assert work.lines("cloud/calls.log") == ["create abc"]
