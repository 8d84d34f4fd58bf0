"""A command line gets advice, and works once it is changed as advised."""

import re
import shutil

import pytest

from tests.support.advice import added, after, before, cases, follow, refusal, saying
from tests.support.warm import WarmWork

MAIN = """
variable "size" { default = 1 }
resource "terraform_data" "a" { count = 2 }
output "sizes" { value = [var.size] }
module "m" {
  source = "./m"
  count  = 1
}
"""
NEW = 'resource "terraform_data" "new" {}\n'


@pytest.fixture(scope="module")
def applied(lab, tmp_path_factory):
    """It has a state, and the saved plan `saved` would add to it."""
    work = WarmWork(tmp_path_factory.mktemp("applied"), lab.environment)
    work.write({"main.tf": MAIN, "m/main.tf": NEW})
    work.apply()
    work.write({"new.tf": NEW}, init=False)
    work.run("plan -out=saved")
    return work


@pytest.fixture
def work(applied, tmp_path):
    return WarmWork(shutil.copytree(applied.path, tmp_path / "copy"), applied.environment)


REFUSED = {
    "-json turns input off. Pass -auto-approve": "apply -json {+-auto-approve+}",
    "Input is turned off. Pass -auto-approve, or apply a saved plan": "apply -input=false {+saved+}",
    "-continue needs a saved plan: headway apply -continue PLAN": "apply -continue {+saved+}",
    "-resume belongs to the plan command, or to -continue": "apply {+-continue+} -resume-all saved",
    "Add -retry=N, to say how often to try": "plan -retry-on=timeout {+-retry=2+}",
    "Generate the configuration in a plan without -defer": "plan [--defer-] -generate-config-out=made.tf",
    "is there. Name a new file": "plan -generate-config-out=[-new.tf-]{+made.tf+}",
    "and -json-into beside it. Choose one": "plan [--json-] -json-into=events",
    "-refresh-only does nothing but refresh, and": "plan -refresh-only [--destroy-]",
    "Use one of these: terraform.io/builtin/terraform": "plan -parallelism="
    "[-aws-]{+terraform.io/builtin/terraform+}=2",
    "of a saved plan. Name one with -plan": "graph -type=apply {+-plan=saved+}",
    "and -plan a saved plan. Choose one": "graph [--type=plan-] -plan=saved",
    "metadata functions prints only JSON. Pass -json": "metadata functions {+-json+}",
    "state identities prints only JSON. Pass -json": "state identities {+-json+}",
    "-config and -module print only JSON. Pass -json": "show -config {+-json+}",
    "has only one format, so it needs -json": "providers schema {+-json+}",
    "-markdown shows a saved plan. Make one with plan -out=FILE": "show -markdown {+saved+}",
    "-raw prints a string, a number or a bool": "output [--raw-]{+-json+} sizes",
    "Choose one of -adopt and -discard": "recover -adopt [--discard-]",
    "`headway recover` lists the instances that are": "recover [--dismiss=terraform_data.new-]",
    "`headway history` lists them": "history [-nothing-]",
    "Run `headway -help` for a list": "[-xyzzy-]{+-help+}",
    "is not a directory. Write -chdir=DIRECTORY": "-chdir[- -]{+=+}m validate",
    "an equals sign and a value: -var NAME=VALUE": "plan -var size{+=2+}",
    "-lockfile has one mode: -lockfile=readonly": "init -lockfile=[-frozen-]{+readonly+}",
    "with no configuration. To use this one, leave it out": "init [--from-module=./m-]",
    "Name one instance, such as terraform_data.a[0]": "taint terraform_data.a{+[0]+}",
    "Move its instances one by one, each with its key": "state mv module.m{+[0]+} module.other",
    "-backup names the state itself. Choose another file": "apply -backup=[-terraform.tfstate-]{+old+} saved",
    "Use letters, digits and any of - _ . ~ $ & + = : @": "workspace new '[-a/b-]{+a1-_.~$&+=:@+}'",
    "Nothing was changed": "state rm -backup=[-main.tf/-]old terraform_data.a",
}
DISCOURAGED = {
    "Name each that you mean: -replace='terraform_data.a[0]'": "plan -replace='terraform_data.a{+[0]+}'",
}


@cases(REFUSED)
def test_a_refused_command_changes_nothing_and_works_as_advised(work, advice, edit):
    state = (work.path / "terraform.tfstate").read_bytes()
    said = saying(work.run(before(edit), exit=1), advice)
    assert all(flag in said for flag in re.findall(r"(?<!\S)-[a-z-]+", added(edit)))
    assert (work.path / "terraform.tfstate").read_bytes() == state
    assert "Warning" not in work.run(after(edit))


@cases(DISCOURAGED)
def test_a_warning_goes_when_its_advice_is_taken(work, advice, edit):
    saying(work.run(before(edit)), advice)
    assert "Warning" not in work.run(after(edit))


@pytest.mark.parametrize("way", ["-var", "-var-file", ".tfvars", "TF_VAR_"])
def test_a_variable_is_set_in_each_way_that_is_named(work, way):
    work.write({"more.tf": 'variable "zone" {}', "given": 'zone = "a"'}, init=False)
    saying(work.run("plan -input=false", exit=1), "has no default. Set it with -var", way)
    if way == ".tfvars":
        (work.path / "given").rename(work.path / "terraform.tfvars")
    if way == "TF_VAR_":
        work.environment["TF_VAR_zone"] = "a"
    work.run("plan -input=false " + {"-var": "-var zone=a", "-var-file": "-var-file=given"}.get(way, ""))


def test_compact_warnings_are_shown_in_full_without_the_flag(work):
    command = "plan -replace=terraform_data.a"
    short = saying(
        work.run(f"{command} -compact-warnings"), "To see their details, run without -compact-warnings"
    )
    assert "lacks an instance key" not in short and "lacks an instance key" in saying(work.run(command))


def test_an_instance_is_looked_up_or_applied_before_it_is_named(work):
    said = refusal(work, "taint terraform_data.new", "See `headway state list`")
    assert "\nterraform_data.new" not in follow(work, said)
    refusal(work, "state list terraform_data.new", "Apply is what adds one")
    work.run("apply saved")
    work.run("state list terraform_data.new")
    work.run("taint terraform_data.new")


def test_fmt_takes_its_input_once_that_is_saved_again(work):
    def formatted(encoding):
        with work.start("fmt -", encoding=encoding) as process:
            return process.communicate('a="\u00e9"\n')[0]

    saying(formatted("latin-1"), "is not UTF-8 text. Save it as UTF-8")
    assert formatted("utf-8") == 'a = "\u00e9"\n'


def test_fmt_leaves_another_kind_of_file_as_it_is(work):
    work.write({"notes.txt": "a=1"}, init=False)
    saying(work.run("fmt notes.txt", exit=2), "is left as it is. fmt is for names")
    assert work.lines("notes.txt") == ["a=1"]
