"""`provisioner` blocks."""

from collections.abc import Sequence

from headway.addresses import quote
from headway.config import grammar
from headway.config.model import Provisioner
from headway.config.section import Section
from headway.diagnostics import Diagnostics, did_you_mean, error, unsupported
from headway.hcl import Block, Traversal


def read_provisioners(section: Section) -> Sequence[Provisioner]:
    found = []
    for block in section.blocks("provisioner"):
        with section.problems.gathering():
            found.append(_provisioner(block, section.problems))
    return found


def _provisioner(block: Block, problems: Diagnostics) -> Provisioner:
    type = block.labels[0]
    section = Section(grammar.PROVISIONER, [block.body], problems)
    if type not in grammar.PROVISIONER_TYPES:
        raise unsupported(
            f"the {quote(type)} provisioner",
            block.range,
            did_you_mean(type, grammar.PROVISIONER_TYPES).strip(),
        )
    on_destroy = section.keyword("when", ("create", "destroy")) == "destroy"
    carry_on = section.keyword("on_failure", ("fail", "continue")) == "continue"
    if on_destroy:
        detail = (
            "A destroy provisioner runs when other things may be gone already, so it may refer only to "
            "self, count.index, each.key, path and terraform."
        )
        for argument in section.rest.attributes().values():
            for traversal in argument.expression.traversals():
                if not _outlives_configuration(traversal):
                    section.report(
                        error("Invalid reference from destroy provisioner", detail, traversal.range)
                    )
    return Provisioner(type, block.range, section.rest, on_destroy, carry_on)


def _outlives_configuration(traversal: Traversal) -> bool:
    if traversal.root in ("self", "path", "terraform", "tofu"):
        return True
    return (traversal.root, *traversal.steps[:1]) in (("count", "index"), ("each", "key"))
