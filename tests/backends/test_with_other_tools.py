"""A team that mixes tools: one state, one lock, and one record of the backend."""

import json
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import pytest

from headway.backends.kind import Machine
from headway.backends.record import read_record
from headway.config.load import load_root_module
from headway.project import machine_at
from headway.project.loading import early_values
from headway.project.stores import declared_backend
from tests.support.conda import installed
from tests.support.places import REMOTE, WITH_WORKSPACES, places
from tests.support.work import HEADWAY, Work

WAITS = """
variable "n" { default = 1 }
resource "terraform_data" "it" {
  count = var.n
  provisioner "local-exec" { command = "touch started; while [ ! -f go ]; do sleep 0.05; done" }
}
output "n" { value = length(terraform_data.it) }
"""


@contextmanager
def held_up(work, flags="", **options):
    """An apply that stays in its provisioner until the block ends. Gives the future of what it printed."""
    for name in ("started", "go"):
        (work.path / name).unlink(missing_ok=True)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(work.apply, flags, **options)
        try:
            while not (work.path / "started").exists():
                assert not wait([running], 0.02).done, running.result()
            yield running
        finally:
            (work.path / "go").touch()


def refused_during(work, holder, other, flags=""):
    """`holder` applies, and meanwhile `other` is refused."""
    with held_up(work, flags, cli=holder) as running:
        assert "Error acquiring the state lock" in work.run("plan -no-color", cli=other, exit=1)
    assert "1 added, 0 changed, 0 destroyed" in running.result()


@places(*REMOTE)
def test_tofu_and_headway_take_turns_and_keep_each_other_out(place, lab):
    work = place.work(WAITS)
    refused_during(work, lab.tofu, None)
    refused_during(work, None, lab.tofu, "-var n=2")
    work.run("plan -detailed-exitcode -var n=2", cli=lab.tofu)


@places("pg")
@pytest.mark.parametrize(("tool", "first"), [("terraform", "they"), ("terraform", "we"), ("tofu", "we")])
def test_the_run_that_writes_the_first_state_keeps_the_other_out(place, lab, tool, first):
    pair = [getattr(lab, tool), None]
    refused_during(place.work(WAITS), *(pair if first == "they" else pair[::-1]))


@places(*WITH_WORKSPACES)
def test_both_see_the_same_workspaces(place, lab):
    work = place.work('output "where" { value = terraform.workspace }')
    work.run("workspace new ours")
    work.apply()
    assert work.run("output -raw where", cli=lab.terraform) == "ours"
    work.run("workspace new theirs", cli=lab.terraform)
    assert work.run("workspace list") == "  default\n  ours\n* theirs\n\n"


@places("s3-lockfile")
@pytest.mark.parametrize("tool", ["tofu", "terraform"])
def test_the_hash_of_a_block_is_the_other_tools(place, lab, tool):
    role = {"role_arn": "arn:aws:iam::123456789012:role/ci", "tags": {"b": "1", "a": "é"}}
    place.settings |= {"assume_role": role, "endpoints": {"iam": place.service.url}, "encrypt": False}
    place.settings |= {"allowed_account_ids": ["2", "123456789012"], "acl": 'a\t"\u200b\x01'}
    work = place.work(init=False)
    work.run("init", cli=getattr(lab, tool))
    machine = machine_at(work.path, environment=work.environment)
    declared = declared_backend(machine, load_root_module(work.path), early_values(machine))
    assert read_record(Machine(work.path, {})).tool(declared) == tool


@places("azurerm", "gcs")
@pytest.mark.parametrize("tool", ["tofu", "terraform"])
def test_a_directory_that_the_other_tool_set_up_is_followed(place, lab, tool):
    work = place.work(init=False)
    work.run("init", cli=getattr(lab, tool))
    record = read_record(Machine(work.path, {}))
    assert record.tool(record.settings()) == tool


@places("pg")
def test_settings_from_the_command_line_serve_the_other_tool(place, lab):
    flag = f"-backend-config=conn_str={place.settings['conn_str']}"
    place.settings = {"schema_name": "app"}
    work = place.work('output "a" { value = 1 }', init=False)
    work.run(f"init {flag}")
    work.apply(cli=lab.tofu)
    work.run(f"init -reconfigure {flag}", cli=lab.terraform)
    written = (work.path / ".terraform/terraform.tfstate").read_bytes()
    work.run("init")
    assert work.outputs() == {"a": 1}
    assert (work.path / ".terraform/terraform.tfstate").read_bytes() == written
    work.run(f"init -reconfigure {flag}")
    work.run("plan -detailed-exitcode", cli=lab.terraform)


@places("pg")
def test_terragrunt_applies_and_destroys_a_stack_of_three_units(place, tmp_path):
    (link := tmp_path / "tofu").symlink_to(HEADWAY)
    work = Work(
        tmp_path / "stack", place.environment | {"TG_TF_PATH": str(link), "TG_NON_INTERACTIVE": "true"}
    )
    files = {
        "root.hcl": f"""
        remote_state {{
          backend = "pg"
          config = {{
            conn_str    = {json.dumps(place.settings["conn_str"])}
            schema_name = path_relative_to_include()
          }}
        }}"""
    }
    for name, before in {"network": None, "database": "network", "app": "database"}.items():
        files[f"{name}/terragrunt.hcl"] = 'include { path = find_in_parent_folders("root.hcl") }\n' + (
            f'dependency "before" {{ config_path = "../{before}" }}\n'
            "inputs = { under = dependency.before.outputs.path }"
        ) * bool(before)
        files[f"{name}/main.tf"] = f"""
        terraform {{
          backend "pg" {{}}
        }}
        variable "under" {{ default = "" }}
        resource "terraform_data" "it" {{
          input = "${{var.under}}/{name}"
          provisioner "local-exec" {{ command = "echo + ${{self.input}} >> {tmp_path}/log" }}
          provisioner "local-exec" {{
            when    = destroy
            command = "echo - ${{self.input}} >> {tmp_path}/log"
          }}
        }}
        output "path" {{ value = terraform_data.it.output }}"""
    work.write(files, init=False)
    terragrunt = installed("terragrunt==1.0.6") / "bin/terragrunt"
    work.run("run --all apply", cli=terragrunt)
    work.run("run --all destroy", cli=terragrunt)
    paths = ["/network", "/network/database", "/network/database/app"]
    assert work.lines("../log") == [*(f"+ {each}" for each in paths), *(f"- {each}" for each in paths[::-1])]


@places("s3-lockfile", "pg")
def test_an_apply_whose_lock_passed_to_tofu_starts_nothing_more(place, lab):
    later = 'resource "terraform_data" "later" {\n depends_on = [terraform_data.it]\n'
    work = place.work(WAITS + later + 'provisioner "local-exec" { command = "touch later" }\n}')
    other = place.work('output "by" { value = "tofu" }')
    with held_up(work, exit=1) as running:
        trusted_until = time.monotonic() + 1  # For so long, a lock that was checked is trusted.
        place.break_lock()
        other.apply(cli=lab.tofu)
        time.sleep(max(0, trusted_until - time.monotonic()))
    assert "may no longer write" in " ".join(running.result().split())
    assert not (work.path / "later").exists() and list(work.path.glob("errored-*.tfstate"))
    assert other.run("output -raw by", cli=lab.tofu) == "tofu"
    assert "headway recover" in other.run("plan", exit=1)
