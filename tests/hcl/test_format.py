import subprocess

import pytest
from msgspec import Struct, structs

from headway.diagnostics import Range, Source
from headway.hcl import nodes
from headway.hcl.body_parser import parse_body
from headway.hcl.format import format_source
from tests.support.untidy import Untidy

FILES = [Untidy(seed).file() for seed in range(300)]


def formatted(text):
    return format_source(Source("main.tf", text))


def meaning(body, around=()):
    """A variable's type is left out, since its old spellings change on purpose."""
    attributes = {
        name: shape(each.expression._node)
        for name, each in body._attributes.items()
        if (*around, name) != ("variable", "type")
    }
    return attributes, [
        (each.type, each.labels, meaning(each.body, (*around, each.type))) for each in body._blocks
    ]


def shape(part):
    """A syntax tree without its ranges and its grouping."""
    if isinstance(part, nodes.Group):
        return shape(part.inner)
    if isinstance(part, Struct):
        return type(part), [shape(each) for each in structs.astuple(part) if not isinstance(each, Range)]
    return [shape(each) for each in part] if isinstance(part, list | tuple) else part


def test_formatting_keeps_the_meaning_and_a_second_time_changes_nothing():
    for text in FILES:
        once = formatted(text)
        assert formatted(once) == once
        assert meaning(parse_body(Source("", once))) == meaning(parse_body(Source("", text)))


def test_tofu_writes_the_same_bytes(lab, tmp_path):
    for number, text in enumerate(FILES):
        (tmp_path / f"{number}.tf").write_bytes(text.encode())
    subprocess.run([lab.tofu, "fmt", "-list=false"], cwd=tmp_path, env=lab.environment, check=True)
    for number, text in enumerate(FILES):
        assert formatted(text) == (tmp_path / f"{number}.tf").read_bytes().decode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ""),
        ("a=1\t ", "a = 1  "),
        ('a = "${~ x ~}"', "a = x"),
        ('a = "${\nx\n}"', "a = x"),
        ('a = "${f(\n1)}"', "a = (f(\n1))"),
        ('a = ["${x}"]', 'a = ["${x}"]'),
        ('a = "${x}${y}"', 'a = "${x}${y}"'),
        ('variable v { type = "list" }', 'variable "v" { type = list(string) }'),
        ("variable v { type = set }", 'variable "v" { type = set(any) }'),
        ("other v { type = set }", 'other "v" { type = set }'),
        ('b /* 1 */ "x" /* 2 */ {}', 'b "x" /* 2 */ {}'),
    ],
)
def test_dated_spellings_change_as_with_the_other_tools(before, after):
    assert formatted(before) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('b "a$b" {}', 'b "a$b" {}'),
        ('a = "${(x)\n+(y)}"', "a = ((x)\n+ (y))"),
        ('a = "${ # why\nx}"', 'a = "${ # why\nx}"'),
    ],
)
def test_where_the_other_tools_would_damage_a_file_it_stays_whole(before, after):
    assert formatted(before) == after
