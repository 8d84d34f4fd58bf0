"""A test file gets advice, and passes once it is edited as advised."""

from tests.support.advice import after, before, cases, edits_beside, saying
from tests.support.site import DEMO
from tests.support.trees import write_tree
from tests.support.warm import WarmWork


@cases(edits_beside(__file__))
def test_the_edit_that_is_advised_makes_it_pass(site, advice, edit):
    work = WarmWork(site.path, site.attached("registry.opentofu.org"))
    write_tree(site.path, DEMO + before(edit))
    saying(work.run("test -no-color", exit=1), advice)
    write_tree(site.path, DEMO + after(edit))
    assert "1 passed, 0 failed" in work.run("test -no-color")
