"""The advice of the `provider` commands is followed.

A whole release takes seconds, so here it is enough that the command gets as far as its key, which it checks
last before it builds. test_release.py goes on from there.
"""

import os
import re
import shlex
import signal
import sys

import pytest

from headway.authoring.scaffold import new_project
from tests.support.advice import after, before, cases, follow, refusal, saying
from tests.support.bare import BareWork
from tests.support.sdk_plugins import requiring
from tests.support.warm import WarmWork
from tests.support.wheelhouse import offline_pip


@pytest.fixture
def work(lab, tmp_path):
    """It has no gpg."""
    return WarmWork(tmp_path, lab.environment | {"PATH": ""})


@pytest.fixture
def project(work):
    new_project("example/notes", work.path, ".")
    return work


def test_a_project_is_started(work):
    follow(work, refusal(work, "provider docs", "To start a project, run"), "example/notes .")
    work.run("provider docs")


@cases(
    {
        "Name a key of gpg's with -key": "{+-key=k+}",
        "A provider on the SDK cannot run on": "-key=k -platform=[-windows_amd64-]{+linux_arm64+}",
        "Give a minor version from 3.11 on, such as 3.12": "-key=k -python=[-3.9-]{+3.12+}",
        "Name a version with -python": "-key=k {+-python=3.99+}",
    }
)
def test_a_release_is_asked_for_as_advised(project, advice, edit):
    if "3.99" in edit:
        manifest = project.path / "pyproject.toml"
        manifest.write_text(re.sub("requires-python.*", 'requires-python = ">=3.99"', manifest.read_text()))
    refusal(project, f"provider release {before(edit)}", advice)
    refusal(project, f"provider release {after(edit)}", "Cannot sign the release")


def test_a_release_needs_just_the_libraries_that_are_asked_for(project, tmp_path_factory):
    bare = BareWork(project, tmp_path_factory.mktemp("libraries"))
    bare.install_as_advised("provider release -key=k", "A release needs two more libraries")
    refusal(bare, "provider release -key=k", "Cannot sign the release")


def test_a_provider_that_was_run_by_hand_is_served_and_attached_to(project):
    project.write(
        requiring("notes", "example/notes") + 'resource "notes_note" "a" { name = "a" }', init=False
    )
    said = project.run("-m headway.demo", cli=sys.executable, exit=1)
    command = re.search("`headway (.*)`", saying(said, "To debug it, run `headway provider serve`"))[1]
    for _ in range(2):
        with project.start(command) as server:
            try:
                line = next(line for line in server.stdout if line.startswith("export "))
                name, _, value = shlex.split(line)[1].partition("=")
                project.environment[name] = value[1:]
                refusal(project, "plan", "Set it to exactly what the provider printed when it started")
                project.environment[name] = value
                project.run("plan")
            finally:
                server.send_signal(signal.SIGINT)
        refusal(project, "plan", "Start it again and use the new value that it prints")


def test_a_build_that_a_lock_file_refuses_is_installed_in_either_way_that_is_offered(
    project, tmp_path_factory
):
    home = tmp_path_factory.mktemp("home")
    project.environment |= offline_pip(home / "wheels") | {"HOME": str(home), "PATH": os.environ["PATH"]}
    (home / "tfrc").write_text(
        f'provider_installation {{\nfilesystem_mirror {{ path = "{home}/.terraform.d/plugins" }}\n}}'
    )
    project.environment["TF_CLI_CONFIG_FILE"] = str(home / "tfrc")
    saying(
        project.run("provider install"),
        "Raise the version and run `init -upgrade`, or remove the provider's entry",
    )
    user = WarmWork(tmp_path_factory.mktemp("user"), project.environment)
    entry = 'provider "registry.opentofu.org/example/notes" {\nversion = "%s"\nhashes = ["h1:another"]\n}'
    user.write(
        {"main.tf": requiring("notes", "example/notes"), ".terraform.lock.hcl": entry % "0.1.0"}, init=False
    )
    refusal(user, "init", "Either it was altered")
    for lock, command in ((entry % "0.0.9", "init -upgrade"), ("", "init")):
        user.write({".terraform.lock.hcl": lock}, init=False)
        assert "example/notes v0.1.0" in user.run(command)
