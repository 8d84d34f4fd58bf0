import pytest

from headway.config.model import LocalProvider
from headway.diagnostics import HeadwayError
from headway.hcl import Shape, constant
from headway.values import NUMBER, Null, Object


def only_resource(config):
    (resource,) = config.root.module.resources.values()
    return resource


def test_arguments_are_replaced_one_by_one_and_blocks_by_type(load):
    body = only_resource(
        load("""
        resource "a" "b" {
          kept     = 1
          replaced = 1
          disk { size = 1 }
          disk { size = 2 }
          dynamic "port" {}
          tag {}
        }
        -- a_override.tf
        resource "a" "b" {
          replaced = 2
          dynamic "disk" {}
          port {}
        }
        -- override.tf.json
        {"resource": {"a": {"b": {"replaced": 3, "added": 3}}}}
        """)
    ).body
    blocks = {"disk": (), "port": (), "tag": (), "dynamic": ("type",)}
    content = body.content(Shape(("kept", "added"), ("replaced",), blocks))
    values = {name: constant(each.expression) for name, each in content.attributes.items()}
    assert values == {"kept": 1, "replaced": 3, "added": 3}
    assert [(each.type, *each.labels) for each in content.blocks] == [
        ("tag",),
        ("dynamic", "disk"),
        ("port",),
    ]
    with pytest.raises(HeadwayError, match='"absent" is required'):
        body.partial(Shape(("absent",)))


def test_lifecycle_is_merged_by_argument_and_provisioners_are_replaced(load):
    resource = only_resource(
        load("""
        resource "a" "b" {
          lifecycle {
            ignore_changes  = [ami]
            prevent_destroy = true
          }
          provisioner "local-exec" {}
          provisioner "local-exec" {}
        }
        -- override.tf
        resource "a" "b" {
          lifecycle {
            create_before_destroy = true
            prevent_destroy       = false
          }
          provisioner "local-exec" { when = destroy }
        }
        """)
    )
    assert resource.create_before_destroy
    assert [path for path, _ in resource.ignore_changes] == [("ami",)]
    assert [each.on_destroy for each in resource.provisioners] == [True]


@pytest.mark.parametrize(
    ("base", "later", "paths", "everything"),
    [("[a]", "[b]", [("b",)], False), ("[a]", "[]", [("a",)], False), ("all", "[b]", [("b",)], True)],
)
def test_an_override_cannot_take_ignore_changes_back(load, base, later, paths, everything):
    block = 'resource "a" "b" {{\n lifecycle {{ ignore_changes = {} }}\n}}\n'
    resource = only_resource(load(f"{block.format(base)}-- override.tf\n{block.format(later)}"))
    assert ([path for path, _ in resource.ignore_changes], resource.ignore_all_changes) == (paths, everything)


def test_count_wins_over_the_for_each_of_an_override(load):
    config = load('resource "a" "b" { count = 1 }\n-- override.tf\nresource "a" "b" { for_each = {} }')
    assert only_resource(config).repetition.keyword == "count"


@pytest.mark.parametrize(
    ("base", "later", "default"),
    [
        ('type = number\ndefault = "01"', "type = string", "1"),
        ("type = number", 'default = "2"', 2),
        ("type = number\ndefault = 1", "default = null", Null(NUMBER)),
        ("type = object({ n = optional(number, 1) })", "default = {}", Object({"n": 1})),
        ("default = {}", "type = object({ n = optional(number, 1) })", Object({"n": Null(NUMBER)})),
        ("", "type = object({ n = optional(number, 1) })\ndefault = {}", Object({"n": 1})),
    ],
)
def test_a_default_is_converted_by_each_override(load, base, later, default):
    config = load(f'variable "a" {{\n{base}\n}}\n-- override.tf\nvariable "a" {{\n{later}\n}}')
    assert config.root.module.variables["a"].default == default


def test_everything_else_can_be_overridden_too(load):
    config = load("""
        terraform {
          required_version = "< 1"
          required_providers {
            aws = "1.0"
            tls = "1.0"
          }
        }
        locals { a = 1 }
        output "o" {
          value     = 1
          sensitive = true
        }
        module "m" {
          source = "./gone"
          size   = 1
        }
        -- a_override.tf
        terraform {
          required_version = "> 1"
          required_providers { aws = "2.0" }
        }
        locals { a = 2 }
        output "o" { sensitive = false }
        module "m" { source = "./m" }
        provider "aws" { region = "a" }
        -- m/main.tf
        variable "size" {}
    """)
    module = config.root.module
    assert not config.warnings
    assert {name: each.versions for name, each in module.requirements.items()} == {"aws": "2.0", "tls": "1.0"}
    assert constant(module.locals["a"].expression) == 2
    assert (constant(module.outputs["o"].value), module.outputs["o"].sensitive) == (1, False)
    assert (module.calls["m"].source, list(module.calls["m"].arguments)) == ("./m", ["size"])
    assert list(module.providers) == [LocalProvider("aws")]
