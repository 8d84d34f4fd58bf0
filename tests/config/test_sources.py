"""Modules whose source is computed or remote, and the limits on the tree."""

import pytest

from headway.config import load as loading
from headway.config.early import root_scope
from headway.config.load import load_config, load_root_module, load_snapshot
from headway.diagnostics import HeadwayError, Source
from headway.hcl import parse_expression
from headway.values import EPHEMERAL, Marked
from tests.support.trees import write_tree

CHOOSING = """
    variable "kind" {}
    variable "not_needed_yet" {}
    locals { other = lower("B") }
    module "first" {
      source = "./chooser"
      kind   = var.kind
      later  = aws_vpc.main.id
    }
    module "second" {
      source = "./chooser"
      kind   = local.other
      later  = 1
    }
    module "remote" {
      source  = "acme/net/aws"
      version = var.kind == "a" ? "~> 1.0" : null
    }
    -- chooser/main.tf
    variable "kind" {}
    variable "later" {}
    module "inner" { source = "../${var.kind}" }
    -- a/main.tf
    -- b/main.tf
    -- installed/main.tf
    module "part" { source = "./part" }
    -- installed/part/main.tf
"""


def places(config):
    return {
        ".".join(path): (node.call.source, node.call.version, node.module.directory)
        for path, node in config.modules.items()
        if path
    }


def test_sources_follow_variables_through_calls_and_a_snapshot_needs_neither_them_nor_the_installer(tmp_path):
    asked = []

    def locate(path, source, version, range):
        asked.append((path, source, version))
        return "installed"

    config = load_config(write_tree(tmp_path, CHOOSING), variables=lambda _: {"kind": "a"}, locate=locate)
    assert asked == [(("remote",), "acme/net/aws", "~> 1.0")]
    assert places(config) == {
        "first": ("./chooser", "", "chooser"),
        "first.inner": ("../a", "", "a"),
        "second": ("./chooser", "", "chooser"),
        "second.inner": ("../b", "", "b"),
        "remote": ("acme/net/aws", "~> 1.0", "installed"),
        "remote.part": ("./part", "", "installed/part"),
    }
    assert config.modules["first",].module is not config.modules["second",].module
    again = load_snapshot(config.files)
    assert (places(again), again.files) == (places(config), config.files)


def test_variables_are_not_asked_for_where_every_source_is_constant(tmp_path):
    write_tree(tmp_path, 'variable "a" {}\nmodule "m" { source = "./m" }\n-- m/main.tf\n')
    assert ("m",) in load_config(tmp_path, variables=lambda _: pytest.fail("asked")).modules


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ('"acme/net/aws"', "headway init"),
        ("var.unset", "No value for required variable"),
        ('"./${var.secret}"', "cannot be sensitive"),
        ("local.loop", "local.loop -> local.loop"),
        ("local.lop", 'Did you mean "loop"'),
        ('try(aws_vpc.a.id, "./m")', "Dynamic value in static context"),
        ("timestamp()", "not be known until apply"),
        ("tolist([])", "A string is required"),
    ],
)
def test_a_source_that_cannot_be_worked_out_says_why(load, source, says):
    with pytest.raises(HeadwayError, match=says) as caught:
        load(f"""
            variable "unset" {{}}
            variable "secret" {{
              default   = "hunter2"
              sensitive = true
            }}
            locals {{ loop = local.loop }}
            module "m" {{ source = {source} }}
        """)
    assert "hunter2" not in str(caught.value)


COUNTDOWN = """
    variable "n" {{ default = {} }}
    module "m" {{
      source = var.n > 0 ? "./" : "./end"
      n      = var.n - 1
    }}
    -- end/main.tf
    variable "n" {{}}
"""


def test_a_module_may_call_itself_until_its_source_changes(load):
    assert len(load(COUNTDOWN.format(loading.MAX_DEPTH - 1)).modules) == loading.MAX_DEPTH + 1
    with pytest.raises(HeadwayError, match="nested too deeply"):
        load(COUNTDOWN.format(loading.MAX_DEPTH))


def test_a_tree_that_doubles_at_each_level_is_refused_once(load, monkeypatch):
    monkeypatch.setattr("headway.config.load.MAX_MODULES", 200)
    calls = 'module "a" {{ source = "../{0}" }}\nmodule "b" {{ source = "../{0}" }}\n'
    levels = "".join(f"-- {level}/main.tf\n{calls.format(level + 1)}" for level in range(40))
    with pytest.raises(HeadwayError) as caught:
        load(f'module "m" {{ source = "./0" }}\n{levels}-- 40/main.tf\n')
    assert [each.summary for each in caught.value.diagnostics] == ["Too many modules"]


def test_a_backends_scope_has_variables_with_their_marks_and_the_workspace(tmp_path):
    module = load_root_module(write_tree(tmp_path, 'variable "token" { ephemeral = true }'))
    scope = root_scope(tmp_path, module, lambda _: {"token": "t"}, "dev")
    value = parse_expression(Source("", '"${terraform.workspace}-${upper(var.token)}"')).evaluate(scope)
    assert isinstance(value, Marked)
    assert (value.value, value.marks) == ("dev-T", EPHEMERAL)


def test_a_snapshot_loads_even_if_its_state_was_kept_where_we_cannot_reach(tmp_path):
    config = load_config(write_tree(tmp_path, "terraform {\ncloud {}\n}"), state_given=True)
    assert load_snapshot(config.files).files == config.files
