"""The options and the output of `test`, and what other commands do with test files."""

import json
import subprocess
import sys

import pytest

from headway.config.suite.files import read_files
from headway.diagnostics import Diagnostics, HeadwayError

MAIN = 'variable "n" { type = list(number) }\nresource "terraform_data" "a" { input = var.n }\n'


def asserting(condition, message='"It is wrong."', more=""):
    return f'run "a" {{\n{more}\nassert {{\ncondition = {condition}\nerror_message = {message}\n}}\n}}\n'


def test_options_choose_the_files_and_the_variables(work):
    tests = {"checks/a.tftest.hcl": asserting("var.n[0] == var.extra"), "checks/b.tftest.hcl": "not read"}
    work.write({"main.tf": MAIN, "more.tfvars": "extra = 3", **tests}, init=False)
    flags = "-test-directory=checks -filter=./checks/a.tftest.hcl -var-file=more.tfvars -var unused=1"
    assert work.run(f"test {flags} -var n=[3]") == (
        "checks/a.tftest.hcl... in progress\n"
        '  run "a"... pass\n'
        "checks/a.tftest.hcl... tearing down\n"
        "checks/a.tftest.hcl... pass\n"
        "\nSuccess! 1 passed, 0 failed.\n"
    )
    output = work.run(f"test {flags} -var n=[4] -verbose -filter=typo", exit=1)
    assert "It is wrong.\n\n  var.n[0] is 4\n  var.extra is 3\n" in output
    assert "# terraform_data.a:" in output and "Unknown test file" in output
    lines = map(json.loads, work.run(f"test {flags} -var n=[4] -verbose -json", exit=1).splitlines())
    last = {line["type"]: line for line in lines}
    assert last["test_abstract"]["test_abstract"] == {"checks/a.tftest.hcl": ["a"]}
    assert last["test_state"]["test_state"]["values"]["root_module"]["resources"][0]["values"]["input"] == [4]
    assert last["diagnostic"]["@testrun"] == "a"
    assert last["test_summary"]["test_summary"]["failed"] == 1


def test_a_secret_stays_out_of_a_failure_even_from_one_run_to_the_next(work):
    main = """
variable "secret" { sensitive = true }
variable "copy" { default = "" }
output "secret" {
  value     = var.secret
  sensitive = true
}
"""
    second = asserting("var.copy == var.secret + 1", "var.copy", "variables { copy = run.first.secret }")
    work.write({"main.tf": main, "a.tftest.hcl": 'run "first" {}\n' + second}, init=False)
    output = work.run("test -var secret=987654 -verbose", exit=1)
    assert "Test assertion failed" in output and "987654" not in output


def test_slips_that_would_leave_a_mock_unused_are_warned_of(work):
    tests = """
mock_provider "awz" {}
override_resource { target = terraform_data.b }
override_resource {
  target = terraform_data.a
  values = { idd = "x" }
}
run "a" {
  variables {
    n = []
    m = 1
  }
}
"""
    work.write({"main.tf": MAIN, "a.tftest.hcl": tests}, init=False)
    output = work.run("test")
    for words in ('provider named "awz"', "no terraform_data.b", 'attribute "idd"', 'no variable "m"'):
        assert words in output


def test_init_installs_what_a_run_needs_so_that_another_tool_can_use_it_too(work, lab):
    remote = work.path / "remote"
    tests = f'run "a" {{\n  module {{ source = "{remote}" }}\n}}\n'
    inner = 'module "inner" { source = "./inner" }'
    files = {"remote/main.tf": inner, "remote/inner/main.tf": 'resource "random_pet" "p" {}'}
    work.write({"main.tf": "", "tests/a.tftest.hcl": tests, **files}, init=False)
    assert "Module not installed" in work.run("test", exit=1)
    assert "hashicorp/random" in work.run("init")
    for cli in (None, lab.tofu):
        assert "1 passed" in work.run("test", cli=cli)


def test_get_and_providers_see_the_modules_of_runs(work, lab):
    tests = f'run "a" {{\n  module {{ source = "{work.path}/remote" }}\n}}\nrun "b" {{}}\n'
    files = {"main.tf": MAIN, "remote/main.tf": 'resource "random_pet" "p" {}', "checks/a.tftest.hcl": tests}
    work.write(files, init=False)
    work.run("get -test-directory=checks")
    ours = work.run("providers -test-directory=checks")
    assert (
        "└── test.checks.a\n    └── run.a\n        └── provider[registry.opentofu.org/hashicorp/random]"
        in ours
    )
    assert ours.strip() == work.run("providers -test-directory=checks", cli=lab.tofu).strip()


def test_validate_checks_the_modules_of_runs_and_names_what_is_refused(work):
    tests = 'run "a" {\n  module { source = "./setup" }\n  skip_cleanup = true\n}\n'
    work.write({"main.tf": "", "setup/main.tf": 'output "a" { value = var.b }', "tests/a.tftest.hcl": tests})
    output = work.run("validate", exit=1)
    assert "setup/main.tf line 1" in output and '"skip_cleanup"' in output
    work.run("validate -no-tests")
    assert "tests/a.tftest.hcl line 3" in work.run("test", exit=1)


def test_outside_a_test_nobody_supplies_an_alias_to_the_root_module(work):
    work.write("""
terraform {
  required_providers {
    random = { source = "hashicorp/random", configuration_aliases = [random.x] }
  }
}
resource "random_pet" "p" { provider = random.x }
""")
    assert "Provider configuration not present" in work.run("plan", exit=1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('run "a" {}\nrun "a" {}', 'Duplicate run "a"'),
        ('run "a" { command = destroy }', "apply or plan"),
        ('run "a" { providers = { aws = aws.west } }', "no provider or mock_provider block for aws.west"),
        ('run "a" {\nplan_options { replace = [data.a.b] }\n}', "Only a managed resource"),
        (
            'run "a" {\nplan_options {\nmode = refresh-only\nrefresh = false\n}\n}',
            "Incompatible plan options",
        ),
        ('run "a" {\nmodule {}\n}', '"source" is required'),
        ('provider "aws" {}\nmock_provider "aws" {}', "Duplicate provider aws"),
        ('mock_provider "aws" { region = "x" }', "Unsupported argument"),
        ('mock_provider "aws" { source = "absent" }', "Unreadable mock directory"),
        ("override_data { target = aws_vpc.a }", "is a data source"),
        (
            "override_module { target = module.a }\noverride_module { target = module.a }",
            "Duplicate override",
        ),
        ('resource "a" "b" {}', "Unsupported block type"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, text, words):
    (tmp_path / "a.tftest.hcl").write_text(text)
    with pytest.raises(HeadwayError) as caught:
        read_files(tmp_path, ["a.tftest.hcl"], Diagnostics())
    assert words in str(caught.value) and str(caught.value).startswith("a.tftest.hcl line")


def test_the_runner_loads_neither_pytest_nor_the_sdk():
    code = "import sys, headway.testing.tftest; assert not {'pytest', 'headway.sdk'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
