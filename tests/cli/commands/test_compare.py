"""compare, and sharing a directory with Terraform or OpenTofu."""

import hashlib
import os

from tests.support.work import HEADWAY

MAIN = """
    variable "size" { default = 1 }
    resource "null_resource" "a" { triggers = { size = var.size } }
    resource "terraform_data" "b" { input = [null_resource.a.id, terraform.workspace, path.cwd] }
    output "b" { value = terraform_data.b.output }
"""


def tree(path):
    return {
        each: (each.lstat().st_mtime_ns, each.is_file() and hashlib.sha256(each.read_bytes()).digest())
        for each in (path, *path.rglob("*"))
    }


def set_up(work, tool, text):
    work.write(text, init=False)
    work.run("init", cli=tool)


def test_terraform_s_directory_is_left_untouched_by_compare_and_usable_after_apply(
    work, lab, tmp_path_factory
):
    set_up(work, lab.terraform, MAIN)
    work.run("workspace new staging", cli=lab.terraform)
    work.apply(cli=lab.terraform)
    aliases = tmp_path_factory.mktemp("aliases")
    scratch = tmp_path_factory.mktemp("scratch")
    (aliases / "terraform").symlink_to(HEADWAY)
    work.environment |= {
        "PATH": os.pathsep.join([str(aliases), str(lab.terraform.parent)]),
        "TF_CLI_ARGS_plan": "-out=stray",
        "TMPDIR": str(scratch),
    }
    before = tree(work.path)

    said = work.run("compare -var size=2")
    assert "with terraform 1.15.5" in said and "same: 2 instances and 1 output" in said
    assert "same" in work.run("compare -destroy -refresh=false")
    assert tree(work.path) == before
    assert not list(scratch.glob("headway-compare*"))

    work.run("init")
    work.apply("-var size=2")
    work.run("plan -detailed-exitcode -var size=2", cli=lab.terraform)


def test_an_encrypted_state_is_compared_while_another_tool_holds_its_lock(work, lab):
    encryption = """
        terraform {
          encryption {
            key_provider "pbkdf2" "key" {
              passphrase = "correct-horse-battery-staple"
              iterations = 200000
            }
            method "aes_gcm" "method" { keys = key_provider.pbkdf2.key }
            state { method = method.aes_gcm.method }
          }
        }
        resource "terraform_data" "a" {}
    """
    work.write(encryption, init=False)
    work.apply(cli=lab.tofu)
    with work.start("destroy -no-color", cli=lab.tofu) as holder:
        next(line for line in holder.stdout if "Only 'yes'" in line)
        assert "same: 1 instance" in work.run(f"compare -with={lab.tofu}")
        holder.communicate("no\n")


def test_a_difference_is_shown_by_address_and_path_and_a_secret_is_not(work, lab):
    """tofu runs behind a script that changes its variables, so that the plans do differ."""
    files = {
        "main.tf": """
            variable "name" { default = "web" }
            variable "password" {
              default   = "hunter2"
              sensitive = true
            }
            resource "terraform_data" "a" { input = { tags = [var.name], password = var.password } }
        """,
        "tool": f'#!/bin/sh\nTF_VAR_name=db TF_VAR_password=swordfish exec {lab.tofu} "$@"\n',
    }
    work.write(files, init=False)
    (work.path / "tool").chmod(0o755)
    said = work.run("compare -with=./tool", exit=2)
    assert "terraform_data.a\n  after.input.password\n    tool:    (sensitive value)\n" in said
    assert '  after.input.tags[0]\n    tool:    "db"\n    headway: "web"\n' in said
    assert "different: 2 differences" in said and "tool took" in said
    assert "hunter2" not in said and "swordfish" not in said


def test_another_tools_error_is_named_but_not_quoted(work, lab):
    work.write('locals { n = tonumber("hunter2") }', init=False)
    said = work.run(f"compare -with={lab.tofu}", exit=1)
    assert "Invalid function argument (main.tf line 1)" in said and "hunter2" not in said


def test_headway_is_not_compared_with_itself(work):
    assert "Nothing to compare with" in work.run(f"compare -with={HEADWAY}", exit=1)


def test_an_ephemeral_resource_and_an_ignored_output_are_no_difference(work, lab):
    main = (
        'ephemeral "random_password" "p" { length = 8 }\noutput "tool" { value = data.external.a.result }\n'
    )
    main += 'data "external" "a" { program = ["sh", "-c", "echo \'{\\"pid\\": \\"\'$$\'\\"}\'"] }'
    set_up(work, lab.tofu, main)
    assert "same" in work.run(f"compare -with={lab.tofu} -ignore=output.tool.pid")
    said = work.run(f"compare -with={lab.tofu} -ignore=output.tool.other", exit=2)
    assert "output.tool\n  after.pid" in said and "different: 1 difference" in said
