"""`headway provider ...` with wrong input, and `serve`."""

import shlex
import signal
import sys
import tomllib

import pytest

from headway.authoring.launchers import write_for_one_python
from headway.authoring.manifest import read_manifest
from headway.authoring.scaffold import new_project
from headway.authoring.sdk_copy import SDK_REQUIREMENTS, sdk_imports
from tests.support.sdk_plugins import REPOSITORY, override, requiring


@pytest.fixture
def project(work):
    new_project("example/my-notes", work.path, ".")
    return work


def test_new_refuses_a_bad_name_and_a_folder_that_has_files(project):
    assert "written [HOST/]NAMESPACE/TYPE" in project.run("provider new notes", exit=1)
    assert "Directory is not empty" in project.run("provider new example/other .", exit=1)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("[tool.headway]", "[tool.other]", "missing required field `headway`"),
        ('"0.1.0"', '"1"', "must have three numbers"),
        (":provider", "", "MODULE:VARIABLE"),
        (":provider", ":Note", "is no sdk.Provider"),
        ("[project]", "[project", "pyproject.toml"),
    ],
)
def test_a_wrong_manifest_is_explained(project, old, new, said):
    manifest = project.path / "pyproject.toml"
    manifest.write_text(manifest.read_text().replace(old, new))
    assert said in " ".join(project.run("provider docs", exit=1).split())


def test_a_wrong_declaration_is_shown_with_its_place(project):
    source = project.path / "src/my_notes_provider/__init__.py"
    source.write_text(source.read_text().replace("size: int", "size: bytes"))
    said = " ".join(project.run("provider docs", exit=1).split())
    assert "Note.size: bytes is not a type" in said
    assert "class Note(sdk.Model):" in said


def test_a_package_gets_the_sdks_libraries_within_the_bounds_that_we_test():
    ours = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
    assert set(SDK_REQUIREMENTS) <= set(ours)


def test_the_sdk_imports_no_library_that_a_package_lacks():
    libraries = {name.partition(".")[0] for name in sdk_imports()} - sys.stdlib_module_names
    # protobuf is `google`, and grpclib brings h2.
    assert libraries == {"headway", "cryptography", "grpclib", "h2", "msgspec", "google"}


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("", "Name a key of gpg's with -key"),
        ("-key=k -platform=windows_amd64", 'cannot run on "windows_amd64"'),
        ("-key=k -python=3.9", 'Cannot build for "3.9"'),
    ],
)
def test_a_release_refuses_what_it_cannot_build(project, flags, said):
    assert said in " ".join(project.run(f"provider release {flags}", exit=1).split())


@pytest.mark.parametrize("launcher", ["this release's", "the first release's"])
def test_a_missing_interpreter_is_named(project, launcher):
    project.write('resource "my-notes_note" "a" { name = "a" }', init=False)
    override(project, "my-notes", "unused")
    program = project.path / "plugins/terraform-provider-my-notes"
    if launcher == "this release's":
        program.unlink()
        write_for_one_python(read_manifest(project.path), program.parent, "python-absent")
    else:
        program.write_text('#!/bin/sh\nexec python-absent -I -S -B "${0%/*}/run.py"\n')
    assert "python-absent" in project.run("validate", exit=1)


def test_headway_and_another_tool_attach_to_a_served_provider(project, lab):
    note = 'resource "my-notes_note" "a" {\n  name = "a"\n  text = "%s"\n}\n'
    with project.start("provider serve") as server:
        try:
            line = next(line for line in server.stdout if line.startswith("export "))
            name, _, value = shlex.split(line)[1].partition("=")
            project.environment[name] = value
            for cli, text in (None, "one"), (lab.tofu, "two"):
                project.write(requiring("my-notes", "example/my-notes") + note % text, init=False)
                project.apply(cli=cli)
                assert project.lines("notes/a") == [text]
            server.send_signal(signal.SIGINT)
            assert server.wait(60) == 0
        finally:
            server.kill()
