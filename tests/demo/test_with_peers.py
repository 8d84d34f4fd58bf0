"""The demo provider as `headway provider package` ships it, under the real peers."""

import sys

import pytest

from tests.support.sdk_plugins import requiring
from tests.support.work import Work

MANIFEST = """
[project]
name = "packaged-demo"
version = "1.0.0"

[tool.headway]
source = "example/demo"
provider = "packaged_demo:provider"
"""
DISK = requiring("demo", "example/demo") + 'resource "demo_disk" "a" {\n  name = "abc"\n%s\n}\n'


@pytest.fixture(scope="module")
def mirror(lab, tmp_path_factory):
    project = Work(tmp_path_factory.mktemp("demo"), lab.environment)
    files = {"pyproject.toml": MANIFEST, "packaged_demo.py": "from headway.demo.provider import provider\n"}
    project.write(files, init=False)
    project.run(f"provider package -python={sys.executable}")
    return project.path / "dist"


@pytest.mark.parametrize("peer", ["tofu", "terraform"])
def test_the_life_of_a_disk_whose_create_fails_twice(work, lab, mirror, peer):
    cli = getattr(lab, peer)
    work.write({"main.tf": DISK % 'size = 20\ntags = { a = "1" }', "cloud/fail": "ready abc"}, init=False)
    work.run(f"init -plugin-dir={mirror}", cli=cli)
    work.environment["TF_LOG_PROVIDER"] = "INFO"
    said = " ".join(work.apply(cli=cli, exit=1).split())
    del work.environment["TF_LOG_PROVIDER"]
    assert "run `untaint` on this resource and apply again" in said
    assert "step=become_ready" in said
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


def test_a_peer_finishes_a_wait_though_no_attribute_is_left_to_change(work, lab, mirror):
    work.write({"main.tf": DISK % "", "cloud/fail": "ready abc"}, init=False)
    work.run(f"init -plugin-dir={mirror}", cli=lab.terraform)
    work.apply(cli=lab.terraform, exit=1)
    work.run("untaint demo_disk.a", cli=lab.terraform)
    assert '"ready abc" fails' in work.apply(cli=lab.terraform, exit=1)
    work.write({"cloud/fail": ""}, init=False)
    assert "0 added, 1 changed" in work.apply(cli=lab.terraform)
    assert work.lines("cloud/calls.log") == ["create abc"]
