import pytest

from headway.addresses import BUILTIN_PROVIDER, Mode, ProviderSource, Resource
from headway.config.grammar import PROVISIONER_TYPES
from headway.config.load import load_config, load_snapshot
from headway.config.model import LocalProvider
from headway.diagnostics import HeadwayError
from headway.provisioners import PROVISIONERS
from headway.values import STRING, Index, List
from tests.support.trees import write_tree

NATIVE = """
    provider "aws" { alias = "west" }
    resource "aws_instance" "web" {
      count      = 2
      provider   = aws.west
      depends_on = [module.net]
      ami        = "a"
      lifecycle {
        create_before_destroy = true
        prevent_destroy       = false
        ignore_changes        = [tags["Name"]]
      }
      provisioner "local-exec" {
        when       = destroy
        on_failure = continue
        command    = "echo ${self.id} ${count.index} ${path.module} ${terraform.workspace}"
      }
    }
"""
JSON = """
    -- main.tf.json
    {
      "provider": {"aws": [{"alias": "west"}]},
      "resource": {"aws_instance": {"web": {
        "//": "A comment.",
        "count": 2, "provider": "aws.west", "depends_on": ["module.net"], "ami": "a",
        "lifecycle": {"create_before_destroy": true, "ignore_changes": ["tags[\\"Name\\"]"]},
        "provisioner": [{"local-exec": {"when": "destroy", "on_failure": "continue", "command": "true"}}]
      }}}
    }
"""
QUOTED = (
    NATIVE.replace("= aws.west", '= "aws.west"')
    .replace("[module.net]", '["module.net"]')
    .replace('[tags["Name"]]', r'["tags[\"Name\"]"]')
    .replace("= destroy", '= "destroy"')
    .replace("= continue", '= "continue"')
)


@pytest.mark.parametrize(
    ("text", "warnings"), [(NATIVE, 0), (JSON, 0), (QUOTED, 5)], ids=["native", "json", "0.11"]
)
def test_a_resource_reads_alike_in_every_syntax(load, text, warnings):
    config = load(text)
    web = config.root.module.resources[Resource(Mode.MANAGED, "aws_instance", "web")]
    assert (web.repetition.keyword, web.provider) == ("count", LocalProvider("aws", "west"))
    assert [(each.root, each.steps) for each in web.depends_on] == [("module", ("net",))]
    assert web.create_before_destroy
    assert [path for path, _ in web.ignore_changes] == [("tags", Index("Name"))]
    assert [(each.on_destroy, each.continue_on_failure) for each in web.provisioners] == [(True, True)]
    assert list(web.body.attributes()) == ["ami"]
    assert len(config.warnings) == warnings


def test_a_variable_has_its_default_converted(load):
    module = load("""
        variable "zones" {
          type        = list(string)
          default     = [1]
          nullable    = false
          ephemeral   = false
          description = "Where."
          validation {
            condition     = length(var.zones) > 0
            error_message = "None."
          }
        }
        variable "needed" { sensitive = true }
    """).root.module
    zones, needed = module.variables.values()
    assert (zones.default, zones.nullable, zones.description) == (List(STRING, ["1"]), False, "Where.")
    assert [each.range.line for each in zones.validations] == [7]
    assert (needed.default, needed.has_type, needed.sensitive) == (None, False, True)


def test_the_escaping_block_gives_a_provider_an_argument_named_count(load):
    (resource,) = load('resource "a" "b" {\n size = 1\n _ { count = 2 }\n}').root.module.resources.values()
    assert resource.repetition is None
    assert sorted(resource.body.attributes()) == ["count", "size"]


def test_hidden_files_backups_and_directories_are_passed_over(load):
    names = (".hidden.tf", "main.tf~", "#main.tf#", "notes.md", "old.tf/main.tf")
    assert list(load("".join(f"-- {name}\nnot hcl\n" for name in names)).files) == ["main.tf"]


def test_an_empty_directory_is_an_empty_module_and_a_missing_one_is_an_error(tmp_path):
    assert load_config(tmp_path).files == {}
    with pytest.raises(HeadwayError, match="gone cannot be read"):
        load_config(tmp_path / "gone")


def test_calls_of_one_directory_share_a_module(load):
    config = load("""
        module "a" { source = "./net/" }
        module "b" { source = ".\\\\x\\\\..\\\\net" }
        -- net/main.tf
        module "c" { source = "../empty" }
        -- empty/README
    """)
    assert list(config.modules) == [(), ("a",), ("a", "c"), ("b",), ("b", "c")]
    assert config.modules["a",].module is config.modules["b",].module
    assert config.modules["b", "c"].module.directory == "empty"


def test_a_linked_module_is_where_its_link_leads_also_in_a_snapshot(tmp_path):
    files = """
        module "a" { source = "./link" }
        -- deep/real/main.tf
        module "b" { source = "../sibling" }
        -- deep/sibling/main.tf
        output "o" { value = 1 }
    """
    (write_tree(tmp_path, files) / "link").symlink_to("deep/real")
    config = load_config(tmp_path)
    for each in (config, load_snapshot(config.files)):
        assert [node.module.directory for node in each.root.walk()] == [".", "deep/real", "deep/sibling"]
        assert list(each.modules["a", "b"].module.outputs) == ["o"]
        assert each.files == config.files


@pytest.mark.parametrize(("target", "says"), [(".", "calls itself"), ("link", "symbolic links")])
def test_a_link_that_leads_in_a_circle_is_an_error(load, tmp_path, target, says):
    (tmp_path / "link").symlink_to(target)
    with pytest.raises(HeadwayError, match=says):
        load('module "a" { source = "./link" }')


def test_every_provider_is_listed_with_all_its_constraints(load):
    config = load("""
        terraform {
          required_providers {
            cloud = { source = "registry.terraform.io/hashicorp/aws", version = "~> 5.0" }
            tls   = ">= 4"
          }
          provider_meta "cloud" { agent = "x" }
        }
        resource "terraform_data" "a" {}
        module "c" { source = "./c" }
        -- c/main.tf
        provider "aws" { version = "< 5.9" }
        data "local_file" "a" {}
    """)
    needs = {"aws": ["~> 5.0", "< 5.9"], "tls": [">= 4"], "local": []}
    assert config.provider_versions == {BUILTIN_PROVIDER: []} | {
        ProviderSource.parse(k): v for k, v in needs.items()
    }
    assert list(config.root.module.provider_metas["cloud"].attributes()) == ["agent"]


@pytest.mark.parametrize(
    ("constraint", "warnings"), [(">= 1.0", []), ("~> 0.12", ["Unmet required_version"])]
)
def test_an_unmet_required_version_is_only_a_warning(load, constraint, warnings):
    config = load(f'terraform {{ required_version = "{constraint}" }}')
    assert [each.summary for each in config.warnings] == warnings


def test_the_provisioners_that_load_are_those_that_can_run():
    assert set(PROVISIONER_TYPES) == set(PROVISIONERS)
