"""A signed release, from `provider release` through a registry to an apply, on two versions of Python."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from headway.authoring.scaffold import new_project
from headway.install.packages import PLATFORM
from tests.support import conda
from tests.support.registry import Answer, Authority, as_json, serving
from tests.support.sdk_plugins import requiring
from tests.support.wheelhouse import offline_pip, wheels_for
from tests.support.work import Work

THIS = f"{sys.version_info.major}.{sys.version_info.minor}"
OTHER = "3.12" if THIS == "3.13" else "3.13"
STEM = "terraform-provider-notes_0.1.0"
SIGNER = "releases@example.com"
NOTE = 'resource "notes_note" "a" { name = "%s" }\n'
COMPILING = """
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

class Hook(BuildHookInterface):
    def initialize(self, version, build_data):
        build_data.update(pure_python=False, infer_tag=True)
"""


@pytest.fixture(scope="module")
def pythons():
    return {THIS: os.path.realpath(sys.executable), OTHER: conda.installed(f"python={OTHER}") / "bin/python3"}


@pytest.fixture(scope="module")
def author(lab, tmp_path_factory):
    """A project whose notes say which Python wrote them, with a key in its author's keyring."""
    home = tmp_path_factory.mktemp("author")
    project = new_project("acme/notes", home)
    source = project / "src/notes_provider/__init__.py"
    source.write_text(
        "import sys\n" + source.read_text().replace('text: str = ""', "text: str = sys.version")
    )
    (home / "keys").mkdir(mode=0o700)
    work = Work(project, lab.environment | offline_pip(home / "wheels"))
    work.environment |= {
        "PATH": f"{conda.installed('gnupg') / 'bin'}{os.pathsep}{os.defpath}",
        "GNUPGHOME": str(home / "keys"),
        "UV_NO_CONFIG": "1",
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": f"{wheels_for(THIS)},{wheels_for(OTHER)}",
    }
    try:
        work.run(f"--batch --passphrase= --quick-generate-key {SIGNER} rsa2048", cli="gpg")
        work.run(f"provider release -key={SIGNER} -platform={PLATFORM} -python={THIS} -python={OTHER}")
        yield work
    finally:
        work.run("--kill gpg-agent", cli="gpgconf")


@pytest.fixture(scope="module")
def registry(author, tmp_path_factory):
    """It serves the release's files as they are."""
    authority = Authority(tmp_path_factory.mktemp("authority"))
    dist = author.path / "dist"
    protocols = json.loads((dist / f"{STEM}_manifest.json").read_text())["metadata"]["protocol_versions"]
    checksums = dict(line.split()[::-1] for line in (dist / f"{STEM}_SHA256SUMS").read_text().splitlines())
    system, processor = PLATFORM.split("_")
    platform = {"os": system, "arch": processor}
    with serving(authority) as server:
        server.pages |= {f"/files/{file.name}": Answer(file.read_bytes()) for file in dist.iterdir()}
        version = {"version": "0.1.0", "protocols": protocols, "platforms": [platform]}
        server.pages["/p/acme/notes/versions"] = as_json({"versions": [version]})
        key = {"ascii_armor": author.run(f"--quiet --armor --export {SIGNER}", cli="gpg")}
        server.pages[f"/p/acme/notes/0.1.0/download/{system}/{processor}"] = as_json(
            platform
            | {
                "protocols": protocols,
                "filename": f"{STEM}_{PLATFORM}.zip",
                "download_url": f"{server.url}/files/{STEM}_{PLATFORM}.zip",
                "shasums_url": f"{server.url}/files/{STEM}_SHA256SUMS",
                "shasums_signature_url": f"{server.url}/files/{STEM}_SHA256SUMS.sig",
                "shasum": checksums[f"{STEM}_{PLATFORM}.zip"],
                "signing_keys": {"gpg_public_keys": [key]},
            }
        )
        yield server.host, authority.certificates


def test_the_checksums_cover_the_archive_and_the_manifest(author):
    checked = subprocess.run(
        ["sha256sum", "-c", f"{STEM}_SHA256SUMS"], cwd=author.path / "dist", capture_output=True, text=True
    )
    assert checked.stdout.splitlines() == [f"{STEM}_{PLATFORM}.zip: OK", f"{STEM}_manifest.json: OK"]
    with zipfile.ZipFile(author.path / "dist" / f"{STEM}_{PLATFORM}.zip") as archive:
        names = set(archive.namelist())
    assert {"lib/shared/grpclib/__init__.py", f"lib/{OTHER}/msgspec/__init__.py"} <= names
    assert not any("/headway/engine/" in name or name.endswith("direct_url.json") for name in names)


def test_a_key_that_is_not_there_is_named_before_anything_is_built(author):
    assert "Cannot sign the release" in author.run(
        "provider release -key=nobody@example.com -to=other", exit=1
    )
    assert not (author.path / "other").exists()


@pytest.mark.parametrize("engine", ["headway", "tofu", "terraform"])
def test_each_engine_installs_it_and_applies_it_on_each_python(work, lab, registry, pythons, engine):
    host, certificates = registry
    cli = getattr(lab, engine, None)
    # The user's machine has just one Python, and a `python3` that only fails.
    work.write({"tfrc": "", "bin/python3": "#!/bin/sh\nexit 1\n"}, init=False)
    (work.path / "bin/python3").chmod(0o755)
    work.environment |= {
        "TF_CLI_CONFIG_FILE": str(work.path / "tfrc"),
        "SSL_CERT_FILE": str(certificates),
        "PATH": str(work.path / "bin"),
    }
    work.write({"versions.tf": requiring("notes", f"{host}/acme/notes"), "main.tf": NOTE % "a"}, init=False)
    said = work.run("init -no-color", cli=cli)
    assert "signed" in said and "key ID" in said, said
    said = " ".join(work.run("validate -no-color", cli=cli, exit=1).split())
    assert f"This provider needs Python {' or '.join(sorted(pythons))}" in said
    for version, python in pythons.items():
        link = work.path / f"bin/python{version}"
        link.symlink_to(python)
        work.apply(cli=cli)
        assert work.lines("notes/a")[0].startswith(f"{version}.")
        link.unlink()


def test_compiled_code_is_released_once_it_is_a_library_with_wheels(author, tmp_path):
    project = new_project("acme/quick", tmp_path)
    work = Work(project, dict(author.environment))
    manifest = project / "pyproject.toml"
    pure = manifest.read_text()
    manifest.write_text(pure + "\n[tool.hatch.build.hooks.custom]\n")
    (project / "hatch_build.py").write_text(COMPILING)
    release = f"provider release -key={SIGNER} -platform={PLATFORM} -python={THIS}"
    assert "Publish that part as a library with wheels" in " ".join(work.run(release, exit=1).split())

    tag = f"py3-none-{'manylinux2014' if sys.platform == 'linux' else 'macosx_11_0'}_{os.uname().machine}"
    with zipfile.ZipFile(tmp_path / f"core-1-{tag}.whl", "w") as wheel:
        wheel.writestr("core.so", "compiled")
        wheel.writestr("core-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: core\nVersion: 1\n")
        wheel.writestr("core-1.dist-info/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")
        wheel.writestr("core-1.dist-info/RECORD", "core.so,,\n")
    work.environment["UV_FIND_LINKS"] += f",{tmp_path}"
    manifest.write_text(pure.replace("dependencies = [", 'dependencies = ["core", ', 1))
    work.run(release)
    with zipfile.ZipFile(project / f"dist/terraform-provider-quick_0.1.0_{PLATFORM}.zip") as archive:
        assert any(name.endswith("/core.so") for name in archive.namelist())
