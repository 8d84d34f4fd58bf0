"""A resource with the wrong provider configuration moves to another region, so Terraform and OpenTofu are the
judge.
"""

import re
import tomllib
from pathlib import Path

import pytest

from headway.addresses import ProviderAddress, ProviderSource, parse_provider, path_prefix
from headway.config.model import LocalProvider
from tests.support.other_tools import run_other_tool
from tests.support.trees import write_tree

CASES = tomllib.loads(Path(__file__).with_name("wiring.toml").read_text(encoding="utf-8"))


def short(address: ProviderAddress) -> str:
    return f"{path_prefix(address.module)}{LocalProvider(address.source.type, address.alias)}"


@pytest.mark.parametrize("name", CASES)
def test_a_resource_gets_its_provider_configuration(load, name):
    case = CASES[name]
    node = load(case["files"]).modules[tuple(filter(None, case["module"].split(".")))]
    assert [short(address) for address in node.providers.values()] == [case["uses"]]


@pytest.mark.parametrize("tool", ["tofu", "terraform"])
def test_the_other_tools_agree_when_all_cases_are_modules_of_one_root(load, lab, tmp_path, tool):
    for name, case in CASES.items():
        write_tree(tmp_path / name, case["files"])
    config = load("".join(f'module "{name}" {{ source = "./{name}" }}\n' for name in CASES))
    run_other_tool(getattr(lab, tool), "init", tmp_path, lab.environment)
    # The graph has what an apply would store, and starts the provider once instead of for each block.
    graph = run_other_tool(getattr(lab, tool), "graph -type=plan", tmp_path, lab.environment).replace(
        '\\"', '"'
    )
    edges = re.findall(r'(?m)root\] (\S+\.)tls_\w+\.\w+ \(expand\)" -> "\[root\] (\S*provider\[\S+)"$', graph)
    theirs = {module: parse_provider(provider) for module, provider in edges}
    ours = {
        path_prefix(path): each for path, node in config.modules.items() for each in node.providers.values()
    }
    assert ours == theirs
    assert len(ours) == len(CASES)


def test_one_local_name_for_two_sources_inherits_nothing(load):
    config = load("""
        terraform {
          required_providers {
            github = { source = "integrations/github" }
          }
        }
        provider "github" { owner = "us" }
        module "c" { source = "./c" }
        -- c/main.tf
        resource "github_team" "a" {}
    """)
    (address,) = config.modules["c",].providers.values()
    assert address == ProviderAddress((), ProviderSource.parse("hashicorp/github"))


def test_a_module_passes_on_a_configuration_that_it_inherited(load):
    config = load("""
        provider "aws" { region = "a" }
        module "c" { source = "./c" }
        -- c/main.tf
        module "d" {
          source    = "../d"
          providers = { aws.x = aws }
        }
        -- d/main.tf
        resource "aws_vpc" "a" { provider = aws.x }
    """)
    assert short(config.modules["c", "d"].providers[LocalProvider("aws", "x")]) == "aws"


def test_an_empty_block_that_hides_the_callers_configuration_gets_a_warning(load):
    (warning,) = load(CASES["an_empty_block_that_is_passed_nothing_hides_the_callers"]["files"]).warnings
    assert str(warning).startswith("c/main.tf line 1: Redundant empty provider block")
