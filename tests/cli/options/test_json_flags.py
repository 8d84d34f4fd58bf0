"""Each command that takes `-json` and `-json-into` in OpenTofu 1.12, run once with each.

`login`, `logout` and `providers mirror` need a registry, and are tested in tests/install/.
"""

import json
import shutil
import subprocess

import pytest

from tests.support.places import places
from tests.support.warm import WarmWork

MAIN = """
    resource "random_id" "a" { byte_length = 1 }
    resource "random_id" "b" { byte_length = 1 }
    output "o" { value = "shown" }
"""
FILES = {"main.tf": MAIN, "m/main.tf": "locals {}", "a.tftest.hcl": 'run "a" { command = plan }'}

# A command, and words that both its text and its JSON have. Each starts where the one before has ended.
STREAMS = [
    ("get", "Downloading module.m"),
    ("init", "successfully initialized"),
    ("providers lock -fs-mirror={mirror}", "Success!"),
    ("import random_id.a AA", "Import successful!"),
    ("plan", "1 to add"),
    ("apply -auto-approve", "1 added"),
    ("refresh", "Refreshing state"),
    ("test", "1 passed"),
    ("taint random_id.a", "marked as tainted"),
    ("untaint random_id.a", "untainted"),
    ("state list", "random_id.b"),
    ("state mv random_id.b random_id.c", "Successfully moved"),
    ("state rm random_id.c", "Successfully removed"),
    ("workspace new second", "Created and switched"),
    ("workspace select default", "Switched"),
    ("workspace delete second", "Deleted"),
]
DOCUMENTS = [
    ("validate", "valid"),
    ("show", "random_id.a"),
    ("output", "shown"),
    ("state show random_id.a", "byte_length"),
    ("workspace list", "default"),
]


@pytest.fixture
def work(work):
    return WarmWork(work.path, work.environment)


def run(work, flag, command, **options):
    """The JSON of a command, and any text beside it."""
    words = command.split()
    depth = 2 if words[0] in ("state", "workspace", "providers", "metadata") else 1
    said = work.run(" ".join([*words[:depth], flag, *words[depth:]]), **options)
    if flag == "-json":
        return said, None
    assert '"@level"' not in said
    return (work.path / "out.json").read_text(), said


def messages(text):
    found = [json.loads(line) for line in text.splitlines()]
    assert found[0]["type"] == "version" and all(
        {"@level", "@message", "type"} <= each.keys() for each in found
    )
    return "\n".join(each["@message"] for each in found)


@pytest.mark.parametrize("flag", ["-json", "-json-into=out.json"])
def test_each_command_speaks_json(work, lab, flag):
    work.write(FILES | {"module.tf": f'module "m" {{ source = "git::file://{work.path}/m" }}'}, init=False)
    commit = "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm one"
    subprocess.run(commit, shell=True, cwd=work.path / "m", check=True)

    def check(command, words, read=messages, **options):
        data, text = run(work, flag, command, **options)
        assert words in read(data) and (text is None or words in text), (command, data, text)

    for command, words in STREAMS:
        check(command.format(mirror=lab.mirror), words)
    for command, words in DOCUMENTS:
        check(command, words, lambda data: json.dumps(json.loads(data)))
    shutil.copy(work.path / "terraform.tfstate", work.path / "copy")
    check("destroy -auto-approve", "1 destroyed")
    check("state push -force copy", "")
    assert list(work.state()) == ["random_id.a"]
    check("state replace-provider -auto-approve hashicorp/random acme/random", "Successfully replaced")
    check("state push copy.missing", "Cannot read", exit=1)


@places("http")
@pytest.mark.parametrize("flag", ["-json", "-json-into=out.json"])
def test_force_unlock_speaks_json(place, flag):
    work = place.work()
    work.run("init")
    data, text = run(work, flag, "force-unlock -force 1")
    assert "unlocked" in messages(data) and (text is None or "unlocked" in text)


def test_console_writes_each_answer_into_the_file(work):
    work.write("", init=False)
    data, text = run(work, "-json-into=out.json", "console", input="6 * 7\n")
    assert (text, messages(data).splitlines()[-1]) == ("42\n", "42")


def test_version_schemas_and_functions_have_only_json(work):
    work.write("", init=False)
    for command in ("version", "providers schema", "metadata functions"):
        assert isinstance(json.loads(run(work, "-json", command)[0]), dict)
        assert "no option" in work.run(f"{command} -json-into=out.json", exit=1)
