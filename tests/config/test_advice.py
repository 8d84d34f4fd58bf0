"""A mistake in the files gets advice, and the edit that it asks for leaves nothing to complain of."""

import pytest

from headway import HeadwayError
from tests.support.advice import after, before, cases, failure, refusal, saying
from tests.support.site import DEMO, disk
from tests.support.trees import write_tree
from tests.support.warm import WarmWork

A = 'resource "terraform_data" "a" {}\n'
NEEDS = 'terraform {\nrequired_providers { %s = { source = "%s" } }\n}\n'
BUILTIN = "terraform.io/builtin/terraform"
CALL = 'module "m" {\nsource = "./m"\n%s\n}\n-- m/main.tf\n' + DEMO


def local(expression):
    return f"locals {{\nx = {expression}\n}}\n"


def data(body, name="b"):
    return f'resource "terraform_data" "{name}" {{\n{body}\n}}\n'


def demo(body):
    return f'provider "demo" {{\n{body}\n}}\n'


SYNTAX = {
    "Only arguments are allowed here. To set": "locals {\ntags {+= +}{ a = 1 }\n}",
    'It is a type of block: leave out the "="': "terraform {\nrequired_providers [-= -]{}\n}",
    'It is an argument: put "=" after it': data("input {+= +}{}"),
    "Pick one element first, or take it from each": local("[{ a = 1 }]{+[*]+}.a"),
    'go through it with "for", or make it a list with tolist()': local("{+tolist(+}toset([1]){+)+}[0]"),
    'To group them, put "..." after the value': local('{ for n in [1, 2] : "k" => n{+...+} }'),
    "Put this key in parentheses if it is a reference": local("{ {+(+}path.root{+)+} = 1 }"),
    "Elsewhere, write the expression alone": local("[-${-]path.root[-}-]"),
    "Replace this curly quote with a straight one": local('[-\u201c-]{+"+}a"'),
    "Replace it with an ordinary space": local("1 +[-\u00a0-]{+ +}1"),
    "Resolve the conflict and remove its markers": "[-<<<<<<< ours\n-]" + A + "[-=======\n>>>>>>> theirs\n-]",
    'For a line break, write "\\n"': local('"a[-\n-]{+\\n+}b"'),
    "where the line must end. Remove it": local("<<EOT[- -]\na\nEOT"),
    "This cannot be read, for": local('{+"+}1e99999999999999999999{+"+}'),
    "cannot be nested in another. Use [*]": local("[{ a = [1] }][-.*.a.*-]{+[*].a[*]+}"),
    "Use brackets, as in [0][1]": local("[[1, 2]][-.0.1-]{+[0][1]+}"),
    "Nothing can be referred to here. If this is meant as text": 'variable "v" { default = {+"+}a{+"+} }',
    'For a literal "%{", write "%%{"': local('"{+%+}%{name}"'),
    "For a backslash itself, write two": local('"C:{+\\+}\\data"'),
    "Remove this Markdown fence": "-- more.tf.json\n[-```json\n-]{}[-\n```-]",
    "Save it with LF or CRLF": "-- more.tf\nlocals {[-\r-]{+\n+}x = 1[-\r-]{+\n+}}",
    "write tolist([a, b]) instead": local("[-list(1, 2)-]{+tolist([1, 2])+}"),
    "write tomap({ key = value }) instead": local('[-map("k", 1)-]{+tomap({ k = 1 })+}'),
    "so convert it with tolist first": local("element({+tolist(+}toset([1]){+)+}, 0)"),
    "(put text in single quotes)": local("""formatdate("{+'+}at{+'+} hh", "2026-01-01T00:00:00Z")"""),
    'Did you mean "upper"?': local('[-uper-]{+upper+}("a")'),
}
BLOCKS = {
    "needs no quotes here. Remove them": A + data('depends_on = [[-"-]terraform_data.a[-"-]]'),
    "use lower-case letters, digits and single dashes": NEEDS % ("[-My_Own-]{+my-own+}", BUILTIN),
    "Say which you want with lifecycle { destroy = true }": "removed {\nfrom = terraform_data.a\n"
    "{+lifecycle { destroy = true }+}\n}",
    "of a resource or a module. Leave out the key": "removed {\nfrom = terraform_data.a[-[0]-]\n"
    "lifecycle { destroy = false }\n}",
    "Delete either that block or this one": f"[-{A}-]removed {{\nfrom = terraform_data.a\n"
    "lifecycle { destroy = false }\n}",
    "This module declares no terraform_data.a. Add its block": CALL % ""
    + f'import {{\nto = terraform_data.a\nid = "1"\n}}\n{{+{A}+}}',
    "The configuration declares no terraform_data.a. Add its block": "import {\nto = terraform_data.a\n"
    f'id = "1"\n}}\n{{+{A}+}}',
    "that its own block uses. Leave this one out": A
    + 'import {\nto = terraform_data.a\nid = "1"\n[-provider = demo-]\n}',
    "has no identity. Import it by id": A
    + 'import {\nto = terraform_data.a\n[-identity = { id = "1" }-]{+id = "1"+}\n}',
    "make it the input of a terraform_data resource and name that": local("1")
    + "{+"
    + data("input = local.x", "a")
    + "+}"
    + data("lifecycle { replace_triggered_by = [[-local.x-]{+terraform_data.a+}] }"),
    "has no effect in an override file. Change the block itself": demo(
        'alias = "x"\nfor_each = { [-a-]{+b+} = 1 }'
    )
    + "-- override.tf\n"
    + demo('alias = "x"\n[-for_each = { b = 1 }-]'),
    'An override file cannot set "depends_on". Change the block itself': A
    + data("{+depends_on = [terraform_data.a]+}")
    + "-- override.tf\n"
    + data("[-depends_on = [terraform_data.a]-]"),
    "write ignore_changes = all": data('lifecycle { ignore_changes = [-["*"]-]{+all+} }'),
    "To ignore a key of a map, write": disk('lifecycle { ignore_changes = [tags[-.a-]{+["a"]+}] }'),
    "Remove one of them": data("count = 1\n[-for_each = {}-]"),
    "all the same, add sensitive = true": 'output "o" {\nvalue = sensitive(1)\n{+sensitive = true+}\n}',
    "With for_each, use a map whose keys are known": A
    + data("for_each = [-toset([terraform_data.a.id])-]{+{ a = terraform_data.a.id }+}"),
    "Use a map with harmless keys, and keep the secret in its values": data(
        'for_each = [-toset([sensitive("s")])-]{+{ a = sensitive("s") }+}'
    ),
    "has count, so name one instance": data("count = 1", "a")
    + data("count = 1\ninput = terraform_data.a{+[count.index]+}.id"),
    "none can come first. Remove one reference": data("input = terraform_data.b.id", "a")
    + data("[-input = terraform_data.a.id-]"),
    "Set exactly one of these arguments": data(
        'connection { host = "127.0.0.1" }\nprovisioner "remote-exec" {\ninline = []\n[-scripts = []-]\n}'
    ),
    'Windows hosts can be reached over SSH, with target_platform = "windows"': data(
        'connection {\nhost = "127.0.0.1"\n[-type = "winrm"-]{+target_platform = "windows"+}\n}\n'
        'provisioner "remote-exec" { inline = [] }'
    ),
}
PROVIDERS = {
    "Move it to the required_providers block": '[-provider "d" { version = ">= 0" }-]\n'
    'terraform {\nrequired_providers {\nd = {\nsource = "headway/demo"\n{+version = ">= 0"+}\n}\n}\n}',
    "Give this block an alias": demo('for_each = { a = 1 }\n{+alias = "x"+}'),
    "with no for_each. Leave out the key": demo('alias = "x"') + disk('provider = demo.x[-["a"]-]'),
    "Give the provider a collection that can keep the key": 'variable "kept" { default = {} }\n'
    + local("{ a = 1 }")
    + demo('alias = "x"\nfor_each = {+merge(var.kept, +}local.x{+)+}')
    + disk("for_each = local.x\nprovider = demo.x[each.key]"),
    "Give one of the blocks an alias": DEMO.replace("} }", '}\nd = { source = "headway/demo" }\n}').replace(
        "{ demo", "{\ndemo"
    )
    + demo('dir = "a"')
    + 'provider "d" {\ndir = "b"\n{+alias = "b"+}\n}',
    "Move that block to the root module, and pass it in with providers": "{+"
    + demo('dir = "a"')
    + "+}"
    + CALL % "count = 1\n{+providers = { demo = demo }+}"
    + "[-"
    + demo('dir = "a"')
    + "-]"
    + disk(),
    "Pass one in with providers": (CALL % "{+providers = { demo.x = demo }+}").replace(
        'demo" }', 'demo", configuration_aliases = [demo.x] }'
    ),
    "Give both the same source": 'module "m" {\nsource = "./m"\nproviders = { d = demo }\n}\n'
    "-- m/main.tf\n" + NEEDS % ("d", f"[-{BUILTIN}-]{{+headway/demo+}}"),
}


def complaints(site, text):
    has_its_own = "required_providers" in text.partition("-- ")[0]
    write_tree(site.path, text if has_its_own else DEMO + text)
    try:
        return site.warnings()
    except HeadwayError as fault:
        return str(fault)


@cases(SYNTAX | BLOCKS | PROVIDERS)
def test_the_edit_that_is_advised_leaves_a_plan_with_no_complaint(site, advice, edit):
    saying(complaints(site, before(edit)), advice)
    assert complaints(site, after(edit)) == ""


@pytest.mark.parametrize(
    ("encoding", "advice"),
    [("latin-1", "is not UTF-8 text (see line"), ("utf-16-le", "may be in UTF-16. Save it as UTF-8")],
)
def test_a_file_is_saved_again_as_utf_8(site, encoding, advice):
    text = 'output "o" { value = "%s" }' % ("é" if encoding == "latin-1" else "e")
    (file := site.path / "main.tf").write_text(text, encoding)
    failure(site.plan, advice, "Save it as UTF-8")
    file.write_text(file.read_text(encoding), "utf-8")
    assert site.warnings() == ""


def test_a_local_module_gets_its_dot(load):
    edit = 'module "m" { source = "{+./+}m" }\n-- m/main.tf\n'
    failure(lambda: load(before(edit)), 'If it is a local directory, start its source with "./"')
    assert ("m",) in load(after(edit)).modules


def test_a_value_is_kept_within_100_levels(work):
    def nested(levels):
        lines = "".join(f"v{at + 1} = [local.v{at}]\n" for at in range(levels))
        return f"locals {{\nv0 = 1\n{lines}}}\n" + data(f"input = local.v{levels}")

    (work := WarmWork(work.path, work.environment)).write(nested(2000), init=False)
    refusal(work, "plan", "Keep it within 100 levels")
    work.write(nested(100), init=False)
    work.apply()
    assert work.actions() == {}
