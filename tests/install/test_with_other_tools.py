"""One working directory, shared with Terraform and OpenTofu."""

import zipfile

import pytest

from headway.addresses import ProviderSource
from headway.config.load import load_config
from headway.install.installed import find_installed
from headway.install.installer import install_providers
from headway.install.modules.installer import ModuleInstaller
from headway.install.packages import PLATFORM
from tests.support.other_tools import run_other_tool

NULL = ProviderSource.parse("hashicorp/null")
NEEDS = {NULL: ["< 9, ~> 3.1, >=3", "!= 3.0.1, ~>3"]}
FILES = {
    "main.tf": 'module "a" { source = "./a/" }\nmodule "c" { source = "./a/b" }',
    "a/main.tf": 'module "b" { source = "../a/./b" }\n%s',
    "a/b/main.tf": 'resource "null_resource" "x" {}\n%s',
}


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work/a/b").mkdir(parents=True)
    for (name, text), version in zip(FILES.items(), ["", *NEEDS[NULL]], strict=True):
        required = f'terraform {{\n required_providers {{\n null = {{ version = "{version}" }}\n }}\n}}'
        (tmp_path / "work" / name).write_text(text.replace("%s", required))
    return tmp_path / "work"


def our_init(work, environment, needs=NEEDS, **options):
    ModuleInstaller(work, environment).record(load_config(work))
    return install_providers(work, needs, environment, **options)


def records(work):
    return [(work / name).read_text() for name in (".terraform.lock.hcl", ".terraform/modules/modules.json")]


def test_tofu_needs_no_init_after_ours_and_its_own_changes_nothing(lab, work):
    our_init(work, lab.environment)
    ours = records(work)
    assert "2 to add" in run_other_tool(lab.tofu, "plan", work, lab.environment)
    run_other_tool(lab.tofu, "init", work, lab.environment)
    assert records(work) == ours


@pytest.mark.parametrize(("tool", "host"), [("tofu", "opentofu.org"), ("terraform", "terraform.io")])
def test_we_need_no_init_after_another_tools_and_our_own_changes_nothing(lab, work, tool, host):
    run_other_tool(getattr(lab, tool), "init", work, lab.environment)
    theirs = records(work)
    found, warnings = find_installed(work, NEEDS, lab.environment)
    assert str(found[NULL].source) == f"registry.{host}/hashicorp/null" and not warnings
    assert found[NULL].executable.samefile(lab.provider("null"))
    assert our_init(work, lab.environment).providers[0].reused
    assert records(work) == theirs


def test_a_directory_that_moves_from_terraform_to_tofu_serves_all_three(lab, work):
    for command in ("init", "apply -auto-approve"):
        run_other_tool(lab.terraform, command, work, lab.environment)
    run_other_tool(lab.tofu, "init", work, lab.environment)
    needs = {ProviderSource.parse("registry.terraform.io/hashicorp/null"): NEEDS[NULL]}
    assert find_installed(work, needs, lab.environment)[0][NULL].source.host == "registry.terraform.io"
    our_init(work, lab.environment, needs)
    for tool in (lab.tofu, lab.terraform):
        assert "No changes." in run_other_tool(tool, "plan", work, lab.environment)


def test_tofu_accepts_what_we_unpack_from_a_plugin_dir(lab, work, tmp_path):
    archive = tmp_path / f"packed/{NULL}/terraform-provider-null_3.2.9_{PLATFORM}.zip"
    archive.parent.mkdir(parents=True)
    with zipfile.ZipFile(archive, "w") as packed:
        packed.write(lab.provider("null"), "terraform-provider-null_v3.2.9")
        for name in ("docs/index.md", "docs.txt", "LICENSE"):
            packed.writestr(name, name)
    environment = lab.environment | {"TF_DATA_DIR": str(tmp_path / "data")}
    our_init(work, environment, plugin_dirs=[tmp_path / "packed"])
    assert "2 to add" in run_other_tool(lab.tofu, "plan", work, environment)
    run_other_tool(lab.tofu, "init -plugin-dir=../packed", work, environment)
    assert find_installed(work, NEEDS, environment)[0][NULL].version == "3.2.9"


def test_a_module_in_a_parent_folder_is_recorded_as_tofu_expects(lab, tmp_path):
    root = tmp_path / "examples/simple"
    root.mkdir(parents=True)
    sources = {"a": "../..", "b": "../../", "c": "../", "d": "./../"}
    (root / "main.tf").write_text("".join(f'module "{k}" {{ source = "{v}" }}\n' for k, v in sources.items()))
    for folder in (tmp_path, root.parent):
        (folder / "main.tf").write_text('resource "terraform_data" "x" {}')
    ModuleInstaller(root, lab.environment).record(load_config(root))
    for tool in (lab.tofu, lab.terraform):
        assert "4 to add" in run_other_tool(tool, "plan", root, lab.environment)
