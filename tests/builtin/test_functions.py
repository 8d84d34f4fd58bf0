import json
import subprocess

import pytest

from headway.builtin.functions import FUNCTIONS
from headway.diagnostics import Source
from headway.hcl import CallError, constant, parse_expression
from headway.values import Object

VALUES = [
    '{a = 1, "b c" = [1, "x", {z = null, long = []}], ccc = {}, dd = {x = 1, y = {q = 2}}, e = true, é = 1}',
    r'"a\n\t\r\"\\ $${x} %%{y} $ % $$ é \u0001 \u00a0 \u200b 😀 \U000e0001"',
    "[1.5, -1, 1e30, 1 / 3, [[1], []], false]",
    "[{a = 1, bbb = 2}, {c = [[{d = 1}], [{e = 2}]], eee = -2}]",
    '{"1a" = 1, f-g = 2, "null" = 3, "for" = 4, "" = 5}',
    '{"for" = 1, g = 2}',
]


def evaluate(text):
    return constant(parse_expression(Source("test", text)))


def call(name, argument):
    return FUNCTIONS[name].call([argument])


def test_the_text_is_the_other_tools_to_the_letter(lab, tmp_path):
    calls = [
        f"provider::terraform::encode_expr({v}), "
        f"provider::terraform::encode_tfvars({{a = 1, bb = {v}, ccc = 2}})"
        for v in VALUES
    ]
    (tmp_path / "main.tf").write_text(
        'terraform {\nrequired_providers {\nterraform = { source = "terraform.io/builtin/terraform" }\n}\n}\n'
        f'output "texts" {{ value = [{", ".join(calls)}] }}\n'
    )
    ours = []
    for value in map(evaluate, VALUES):
        ours += call("encode_expr", value), call("encode_tfvars", Object({"a": 1, "bb": value, "ccc": 2}))
    for tool in lab.tofu, lab.terraform:
        subprocess.run([tool, "apply", "-auto-approve"], cwd=tmp_path, env=lab.environment, check=True)
        assert json.loads((tmp_path / "terraform.tfstate").read_text())["outputs"]["texts"]["value"] == ours


@pytest.mark.parametrize("text", VALUES[:-1])
def test_what_is_encoded_decodes_to_the_same(text):
    variables = Object({"a": evaluate(text)})
    assert call("decode_tfvars", call("encode_tfvars", variables)) == variables


@pytest.mark.parametrize(
    ("name", "argument", "cause"),
    [
        ("encode_tfvars", '["hunter2"]', "an object is required"),
        ("encode_tfvars", '{"hunter2 b" = 1}', "valid name"),
        ("decode_tfvars", r'"a = 1\nb = hunter2"', "line 2"),
        ("decode_tfvars", '"a = hunter2()"', "line 1"),
        ("decode_tfvars", '"hunter2 {}"', "line 1"),
        ("decode_tfvars", '"a = 1 hunter2"', "line 1"),
    ],
)
def test_a_refusal_does_not_quote_the_argument(name, argument, cause):
    with pytest.raises(CallError, match=cause) as raised:
        call(name, evaluate(argument))
    assert "hunter2" not in raised.value.message
