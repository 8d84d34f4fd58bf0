import pytest

from headway.config.inputs import Assignment, VariableFile, final_value, gather_inputs
from headway.diagnostics import HeadwayError
from headway.values import NULL, NUMBER, SENSITIVE, STRING, UNKNOWN, List, Null, Tuple, Unknown, mark


@pytest.fixture
def values(load, tmp_path):
    """The final value of each variable, and the warnings."""

    def run(text, *arguments, ask=None, **environment):
        module = load(text).root.module
        inputs, warnings = gather_inputs(tmp_path, module, environment, arguments, ask)
        final = {}
        for name, variable in module.variables.items():
            given = inputs.get(name)
            place = (given.value, given.range, given.origin) if given else (None, None)
            final[name] = final_value(variable, *place)
        return final, warnings

    return run


def test_each_source_beats_those_before_it(values):
    # Source number N sets the variables from the Nth on, so variable N ends with the value N.
    def native(n):
        return "".join(f'v{at} = "{n}"\n' for at in range(n, 9))

    def json(n):
        return "{" + ", ".join(f'"v{at}": "{n}"' for at in range(n, 9)) + "}\n"

    files = {
        "terraform.tfvars": native(2),
        "terraform.tfvars.json": json(3),
        "a.auto.tfvars.json": json(4),
        "b.auto.tfvars": native(5),
        "given.tfvars": native(7),
        "other.tfvars": native(0),
    }
    text = "".join(f'variable "v{at}" {{ default = "0" }}\n' for at in range(9))
    text += "".join(f"-- {name}\n{content}" for name, content in files.items())
    arguments = [
        Assignment("v6", "6"),
        Assignment("v7", "6"),
        VariableFile("given.tfvars"),
        Assignment("v8", "8"),
    ]
    final, _ = values(text, *arguments, **{f"TF_VAR_v{at}": "1" for at in range(1, 9)})
    assert "".join(final.values()) == "012345678"


@pytest.mark.parametrize(
    ("declaration", "text", "value"),
    [
        ("default = []", "[1]", "[1]"),
        ("type = string", "null", "null"),
        ("type = string", "e\u0301 ${x}", "\u00e9 ${x}"),
        ("type = number", "010", 10),
        ("type = bool", "true", True),
        ("type = any", "[1]", Tuple([1])),
        ("type = list(string)", "[1]", List(STRING, ["1"])),
    ],
)
def test_text_is_parsed_by_the_declared_type(values, declaration, text, value):
    variable = f'variable "a" {{ {declaration} }}'
    assert values(variable, Assignment("a", text))[0] == values(variable, TF_VAR_a=text)[0] == {"a": value}


def test_a_value_that_loses_is_never_read(values):
    text = 'variable "a" { type = list(number) }\n-- terraform.tfvars\na = var.nope'
    assert values(text, Assignment("a", "["), Assignment("a", "[1]"))[0] == {"a": List(NUMBER, [1])}


def test_an_undeclared_name_is_ignored_warned_of_or_refused_by_its_source(values):
    text = 'variable "port" { default = 1 }\n'
    assert values(text, TF_VAR_prot="2") == ({"port": 1}, [])
    with pytest.raises(HeadwayError, match=r'"prot".*Did you mean "port"'):
        values(text, Assignment("prot", "2"))
    _, (warning,) = values(text + '-- terraform.tfvars\nprot = "hunter2"')
    assert 'terraform.tfvars sets "prot"' in warning.detail
    assert warning.range is None


def test_the_prompt_asks_for_what_is_missing_in_order_of_name(values):
    text = (
        'variable "b" { type = list(number) }\nvariable "a" {}\nvariable "c" { default = 0 }\nvariable "d" {}'
    )
    answers = iter(["first", "[2]"])
    final, _ = values(text, ask=lambda _: next(answers), TF_VAR_d="")
    assert final == {"a": "first", "b": List(NUMBER, [2]), "c": 0, "d": ""}


def test_without_a_prompt_every_missing_variable_is_named(values):
    with pytest.raises(HeadwayError, match=r'(?s)line 1.*"a".*line 2.*"b"'):
        values('variable "a" {}\nvariable "b" {}')


def test_a_missing_file_is_the_only_error(values):
    with pytest.raises(HeadwayError, match=r"^[^\n]*gone\.tfvars[^\n]*$"):
        values('variable "a" {}', VariableFile("gone.tfvars"))


def test_an_unsuitable_value_names_its_source(values):
    text = 'variable "port" { type = number }\n'
    with pytest.raises(HeadwayError, match=r'from TF_VAR_port for the variable "port".*number'):
        values(text, TF_VAR_port="http")
    with pytest.raises(HeadwayError, match="not valid UTF-8"):
        values(text, TF_VAR_port="\udcff")
    assert values('variable "a" {}', TF_VAR_a="\udcc3\udca9") == values('variable "a" {}', TF_VAR_a="\xe9")
    with pytest.raises(HeadwayError, match=r"^terraform\.tfvars line 2: "):
        values(text + '-- terraform.tfvars\n\nport = "http"')


SECRET = """\
variable "key" {
  type      = map(number)
  sensitive = true
  default   = {}
}
variable "n" {
  type    = number
  default = 1
}
"""


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        *(
            ("", [Assignment("key", text)])
            for text in ("hunter2", "hunter2()", '"hunter2', '{ hunter2 = "x" }')
        ),
        ('-- terraform.tfvars\nkey = "hunter2"', []),
        ("-- terraform.tfvars\nkey = hunter2", []),
        ('-- terraform.tfvars\nkey = "hunter2', []),
        ("-- terraform.tfvars\nkey = 1 hunter2", []),
        ('-- terraform.tfvars.json\n{"key": hunter2}', []),
        ('-- terraform.tfvars.json\n{"key": {"hunter2": 1}, "n": "x"}', []),
    ],
)
def test_no_error_shows_a_sensitive_value(values, files, arguments):
    with pytest.raises(HeadwayError) as caught:
        values(SECRET + files, *arguments)
    assert "hunter2" not in str(caught.value)
    assert ("-var" if arguments else "line 1") in str(caught.value)
    assert not any(each.range for each in caught.value.diagnostics)


@pytest.mark.parametrize(
    ("declaration", "given", "value"),
    [
        ("default = 1", None, 1),
        ("default = 1", NULL, Null(NUMBER)),
        ("default = 1\nnullable = false", NULL, 1),
        ("default = 1\nnullable = false", mark(NULL, SENSITIVE), 1),
        ("default = 1\nsensitive = true", None, mark(1, SENSITIVE)),
        ("", mark("2", SENSITIVE), mark(2, SENSITIVE)),
        ("", UNKNOWN, Unknown(NUMBER)),
    ],
)
def test_a_value_is_made_final(load, declaration, given, value):
    variable = load(f'variable "a" {{\ntype = number\n{declaration}\n}}').root.module.variables["a"]
    assert final_value(variable, given, None) == value


def test_null_will_not_do_for_a_required_variable_that_is_not_nullable(load):
    with pytest.raises(HeadwayError, match="nullable = false and no default"):
        final_value(load('variable "a" { nullable = false }').root.module.variables["a"], NULL, None)
