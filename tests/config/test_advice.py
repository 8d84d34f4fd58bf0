"""A mistake in the files gets advice, and the edit that it asks for leaves nothing to complain of."""

import pytest

from headway import HeadwayError
from tests.support.advice import after, before, cases, edits_beside, failure, refusal, saying
from tests.support.site import DEMO
from tests.support.trees import write_tree
from tests.support.warm import WarmWork

A = 'resource "terraform_data" "a" {}\n'


def local(expression):
    return f"locals {{\nx = {expression}\n}}\n"


def data(body):
    return f'resource "terraform_data" "b" {{\n{body}\n}}\n'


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


def complaints(site, text):
    has_its_own = "required_providers" in text.partition("-- ")[0]
    write_tree(site.path, text if has_its_own else DEMO + text)
    try:
        return site.warnings()
    except HeadwayError as fault:
        return str(fault)


@cases(SYNTAX | edits_beside(__file__))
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
