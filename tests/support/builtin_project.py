"""A project that needs no provider but the built-in one, driven through the library."""

from headway import Action, Assignment, Project
from tests.support.trees import write_tree


def project_of(directory, text, **options):
    """`text` is for `write_tree`."""
    project = Project(write_tree(directory, text), environment={}, **options)
    project.init()
    return project


def applied(directory, text, **options):
    project = project_of(directory, text, **options)
    project.apply(project.plan())
    return project


def given(**variables):
    return [Assignment(name, text) for name, text in variables.items()]


def actions(plan):
    """What happens to each instance that is not left alone, with `terraform_data.` left out."""
    changed = (change for change in plan.changes if change.action is not Action.NO_OP)
    return {str(change.address).replace("terraform_data.", ""): str(change.action) for change in changed}
