"""A test file gets advice, and passes once it is edited as advised."""

from tests.support.advice import after, before, cases, saying
from tests.support.site import DEMO, disk
from tests.support.trees import write_tree
from tests.support.warm import WarmWork

TEST = "\n-- a.tftest.hcl\n"
RUN = 'run "it" {}\n'
ID_IS_SET = 'assert {\ncondition = demo_disk.a.id != ""\nerror_message = "No id."\n}\n'
RULE = 'variable "n" {\nvalidation {\ncondition = var.n > 0\nerror_message = "Too few."\n}\n}'
CALL = 'module "m" {\nsource = "./m"\ncount = 2\n}\noutput "o" { value = module.m[*].o }\n'
MODULE = '-- m/main.tf\noutput "o" { value = 1 }'
OVERRIDE = "override_module {\ntarget = module.m[%d]\noutputs = { o = 2 }\n}\n"
OTHER = (
    '-- m/main.tf\nterraform {\nrequired_providers { %s = { source = "terraform.io/builtin/terraform" } }\n}'
)

EDITS = {
    "Say it in required_providers": TEST + 'provider "demo" {\n[-version = ">= 0"-]\n}\n' + RUN,
    "has one instance. Give this block an alias": TEST
    + 'mock_provider "demo" {\nfor_each = { a = 1 }\n{+alias = "x"+}\n}\n'
    + RUN,
    "in another. Rename one": OTHER % "[-demo-]{+own+}"
    + TEST
    + 'provider "demo" {}\nrun "it" {\nmodule { source = "./m" }\n}',
    "or give the runs a providers argument": OTHER % "demo"
    + TEST
    + 'provider "demo" {}\nprovider "terraform" {}\n'
    'run "it" {\nmodule { source = "./m" }\n{+providers = { demo = terraform }+}\n}',
    "Use command = apply": disk() + TEST + f'run "it" {{\ncommand = [-plan-]{{+apply+}}\n{ID_IS_SET}}}',
    "or give the value with an override": disk()
    + TEST
    + '{+override_resource {\ntarget = demo_disk.a\nvalues = { id = "a" }\n}+}\n'
    f'run "it" {{\ncommand = plan\n{ID_IS_SET}}}',
    "so the run fails. Give it command = plan": RULE
    + TEST
    + 'run "it" {\n{+command = plan+}\nvariables { n = 0 }\nexpect_failures = [var.n]\n}',
    "some instances of a module. Override module.m[1] too": CALL
    + MODULE
    + TEST
    + OVERRIDE % 0
    + "{+"
    + OVERRIDE % 1
    + "+}"
    + RUN,
}


@cases(EDITS)
def test_the_edit_that_is_advised_makes_it_pass(site, advice, edit):
    work = WarmWork(site.path, site.attached("registry.opentofu.org"))
    write_tree(site.path, DEMO + before(edit))
    saying(work.run("test -no-color", exit=1), advice)
    write_tree(site.path, DEMO + after(edit))
    assert "1 passed, 0 failed" in work.run("test -no-color")
