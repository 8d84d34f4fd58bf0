"""docs/writing-a-provider.md, followed to the letter."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.sdk_plugins import REPOSITORY

BLOCK = re.compile(r"(?:^`([^`\n]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def project(home):
    environment = {name: text for name, text in os.environ.items() if not name.startswith(("TF_", "XDG_"))}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    # The user's own settings for pip still hold in this new home.
    for settings in ".config/pip", ".pip":
        (home / settings).parent.mkdir(exist_ok=True)
        (home / settings).symlink_to(Path.home() / settings)
    directory = home
    for path, language, text in BLOCK.findall((REPOSITORY / "docs/writing-a-provider.md").read_text()):
        if path:
            (directory / path).parent.mkdir(exist_ok=True)
            (directory / path).write_text(text)
            continue
        assert language == "sh"
        done = subprocess.run(
            ["sh", "-ec", f"{text}\npwd"],
            cwd=directory,
            env=environment | {"HOME": str(home)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        directory = Path(done.stdout.splitlines()[-1])
    return directory


def test_the_installed_provider_made_the_disk(project):
    [disk] = json.loads((project / "try/disks.json").read_text()).values()
    assert (disk["name"], disk["size"]) == ("data", 20)
    assert (
        "| `size` | number | optional; default `10` | In gigabytes. |"
        in (project / "docs/resources/disk.md").read_text()
    )


def test_the_provider_is_short(project):
    lines = (project / "src/disks_provider/__init__.py").read_text().splitlines()
    assert len([line for line in lines if line.strip()]) <= 45


MISTAKES = """
from disks_provider import Disk
from headway import sdk

def modify(plan: sdk.Plan[Disk]) -> None:
    size = plan.at(lambda disk: disk.size)
    if size.config is not sdk.UNKNOWN and size.config is not None:
        size.set(size.config + 1)
    for tag in plan.at(lambda disk: disk.tags).each():
        tag.set("x")
    plan.at(lambda disk: disk.sise)  # wrong
    size.set("ten")  # wrong
    if size.config is not None:
        size.set(size.config + 1)  # wrong
    Disk(size=1)  # wrong
"""


def test_strict_mypy_passes_it_and_catches_mistakes_in_a_modifier(project):
    (project / "mistakes.py").write_text(MISTAKES)
    cache = REPOSITORY / ".mypy_cache/tutorial"
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", f"--cache-dir={cache}", "src", "mistakes.py"],
        cwd=project,
        env=os.environ | {"MYPYPATH": str(REPOSITORY / "src")},
        capture_output=True,
        text=True,
    )
    wrong = {f"mistakes.py:{at}" for at, line in enumerate(MISTAKES.splitlines(), 1) if "# wrong" in line}
    assert set(re.findall(r"^(\S+:\d+): error", done.stdout, re.MULTILINE)) == wrong, (
        done.stdout + done.stderr
    )
