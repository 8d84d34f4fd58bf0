"""`init`, `get` and `providers` as a user runs them, beside Terraform and OpenTofu and against the same
server.
"""

import json
import shutil
import subprocess
import sys

import pytest

from headway.install.packages import PLATFORM
from tests.support.registry import OTHER_PLATFORM
from tests.support.warm import WarmWork

BOTH = f"-platform={PLATFORM} -platform={OTHER_PLATFORM}"


@pytest.fixture(params=["tofu", "terraform"])
def tool(request, lab):
    return getattr(lab, request.param)


@pytest.fixture
def user(user, registry, lab):
    """With a configuration that needs a real provider from the registry."""
    program = f'#!/bin/sh\nexec "{lab.provider("null")}"\n'
    files = {"terraform-provider-null_v3.3.0": program, "docs/": "", "docs/LICENSE": "Free"}
    registry.publish("null", "3.3.0", files)
    required = f'null = {{ source = "{registry.host}/acme/null", version = "~> 3.1" }}'
    text = f'terraform {{\n required_providers {{\n {required}\n }}\n}}\nresource "null_resource" "x" {{}}'
    user.write(text, init=False)
    return user


def take_lock_file(user):
    """Its entries, which are removed along with all that is installed."""
    text = (user.path / ".terraform.lock.hcl").read_text()
    (user.path / ".terraform.lock.hcl").unlink()
    shutil.rmtree(user.path / ".terraform", ignore_errors=True)
    return text[text.index('provider "') :]


def test_another_tool_accepts_our_lock_file_and_writes_the_same(user, tool):
    assert "Downloading 127.0.0.1" in user.run("init")
    assert "1 added" in user.apply()
    assert "No changes." in user.run("plan", cli=tool)
    shutil.rmtree(user.path / ".terraform")
    assert "Warning" not in user.run("init -lockfile=readonly", cli=tool)
    assert "No changes." in user.run("plan")
    ours = take_lock_file(user)
    user.run("init", cli=tool)
    assert take_lock_file(user) == ours


def test_providers_lock_writes_what_another_tool_writes_and_installs_nothing(user, tool):
    assert "has been updated" in user.run(f"providers lock {BOTH}")
    assert not (user.path / ".terraform").exists()
    assert "needed no change" in user.run("providers lock")
    ours = take_lock_file(user)
    user.run(f"providers lock {BOTH}", cli=tool)
    assert take_lock_file(user) == ours and ours.count("h1:") == 2


def test_providers_lock_covers_the_modules_of_the_tests_in_the_directory_that_it_is_given(user, registry):
    registry.publish("helper", "1.0.0")
    required = f'helper = {{ source = "{registry.host}/acme/helper" }}'
    files = {
        "checks/a.tftest.hcl": 'run "a" {\nmodule { source = "./setup" }\n}',
        "setup/main.tf": f"terraform {{\nrequired_providers {{\n{required}\n}}\n}}",
    }
    user.write(files, init=False)
    user.run("providers lock")
    assert "acme/helper" not in take_lock_file(user)
    user.run("get -test-directory=checks")
    user.run("providers lock -test-directory=checks")
    assert all(
        f"acme/{name}" in (user.path / ".terraform.lock.hcl").read_text() for name in ("helper", "null")
    )


def test_providers_mirror_speaks_json(user):
    stream = user.run("providers mirror -json ../one")
    assert "acme/null" in user.run("providers mirror -json-into=out.json ../two")
    for text in (stream, (user.path / "out.json").read_text()):
        assert any("acme/null" in json.loads(line)["@message"] for line in text.splitlines())


def test_our_mirror_is_another_tools_mirror_and_that_tool_installs_from_it(
    user, home, registry, elsewhere, tool
):
    def contents(folder):
        files = (each for each in folder.rglob("*") if each.is_file())
        return {
            each.relative_to(folder): json.loads(each.read_text())
            if each.suffix == ".json"
            else each.read_bytes()
            for each in files
        }

    # Terraform and OpenTofu cannot ask a mirror about a host with a port.
    host = f'host "example.invalid" {{ services = {{ "providers.v1" = "{registry.url}/p/" }} }}\n'
    (home / ".terraformrc").write_text(host)
    user.write((user.path / "main.tf").read_text().replace(registry.host, "example.invalid"), init=False)
    for platform in (PLATFORM, OTHER_PLATFORM):
        user.run(f"providers mirror -platform={platform} ../ours")
    user.run(f"providers mirror {BOTH} ../theirs", cli=tool)
    assert contents(home.parent / "ours") == contents(home.parent / "theirs")

    elsewhere.serve_folder(home.parent / "ours", "/")
    user.run(f"providers lock {BOTH} -fs-mirror=../ours")
    from_folder = take_lock_file(user)
    user.run(f"providers lock {BOTH} -net-mirror={elsewhere.url}/ example.invalid/acme/null")
    (home / ".terraformrc").write_text(
        f'provider_installation {{ network_mirror {{ url = "{elsewhere.url}/" }} }}'
    )
    user.run("init", cli=tool)
    assert take_lock_file(user) == from_folder


def test_we_and_another_tool_share_a_plugin_cache(user, home, registry, tool):
    user.environment["TF_PLUGIN_CACHE_DIR"] = str(home / "plugins")
    user.run("init")
    shutil.rmtree(user.path / ".terraform")
    user.run("init", cli=tool)
    assert registry.count(".zip") == 1


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("providers lock -platform=../x", "is not written OS_ARCH"),
        ("providers lock -platform=plan9_386", "no package of it for plan9_386"),
        ("providers lock acme/other", "does not need to install acme/other"),
        ("providers lock -fs-mirror=a -net-mirror=b", "not both"),
        ("providers schema", "needs -json"),
        ("providers schema -json", "headway init"),
    ],
)
def test_a_mistaken_command_changes_nothing(user, command, expected):
    assert expected in " ".join(user.run(command, exit=1).replace("│", "").split())
    assert [each.name for each in user.path.iterdir()] == ["main.tf"]


def test_providers_lock_does_not_adopt_a_release_that_was_replaced(user, registry):
    user.run("providers lock")
    registry.publish("null", "3.3.0", platforms=[PLATFORM])
    assert "does not match the lock file" in user.run("providers lock", exit=1)


def test_get_installs_a_module_whose_source_is_computed(user, registry):
    registry.publish_module("net", "1.0.0", {"main.tf": 'resource "random_id" "x" {}'})
    user.write('variable "host" {}\nmodule "net" { source = "${var.host}/acme/net/aws" }', init=False)
    assert "Downloading module.net v1.0.0" in user.run(f"get -var host={registry.host}")
    assert user.run(f"get -var host={registry.host}") == ""
    assert "hashicorp/random" in user.run(f"providers -var host={registry.host}")


def test_a_plan_loads_no_network_code(user, registry):
    registry.publish_module("net", "1.0.0", {"main.tf": ""})
    user.write({"net.tf": f'module "net" {{ source = "{registry.host}/acme/net/aws" }}'})
    command = [sys.executable, "-X", "importtime", "-m", "headway", "plan"]
    done = subprocess.run(command, cwd=user.path, env=user.environment, capture_output=True, text=True)
    assert "1 to add" in done.stdout, done.stderr[-2000:]
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "headway.install.modules" in loaded
    assert not loaded & {"urllib3", "openpgp", "rich", "tarfile", "headway.install.registries"}


def test_the_tree_of_providers_is_tofus(lab, tmp_path):
    work = WarmWork(tmp_path, lab.environment)
    work.write(
        {
            "main.tf": 'module "a" { source = "./a" }\nmodule "b" { source = "./b" }',
            "a/main.tf": 'module "b" { source = "../b" }\nresource "terraform_data" "x" {}',
            "b/main.tf": 'terraform {\n required_providers {\n null = { version = "~> 3.1, >= 3" }\n }\n}',
        }
    )
    work.apply()

    # tofu lists the branches of a tree in no fixed order.
    def lines(text):
        return sorted(line.lstrip("│├└─ \u00a0") for line in text.splitlines())

    ours = work.run("providers")
    assert lines(ours) == lines(work.run("providers", cli=lab.tofu))
    assert "└── module.b\n    └── provider[registry.opentofu.org/hashicorp/null] >= 3.0.0, ~> 3.1\n" in ours


def test_schemas_are_the_same_json_as_tofus(lab, tmp_path):
    work = WarmWork(tmp_path, lab.environment)
    names = ("archive", "http", "local", "random", "restapi", "time", "tls")
    required = "".join(f'{name} = {{ source = "hashicorp/{name}" }}\n' for name in names)
    work.write(f"terraform {{\n required_providers {{\n{required}}}\n}}")
    ours, theirs = (json.loads(work.run("providers schema -json", cli=cli)) for cli in (None, lab.tofu))
    # Terraform lists actions too, and OpenTofu has none.
    actions = ours["provider_schemas"]["registry.opentofu.org/hashicorp/local"].pop("action_schemas")
    assert list(actions) == ["local_command"]
    assert ours == theirs and ours["provider_schemas"]["registry.opentofu.org/hashicorp/time"]["functions"]
