"""`resource` and `data` blocks."""

from collections.abc import Sequence

from headway.addresses import Mode, Resource, quote
from headway.config import grammar, literals
from headway.config.model import LocalProvider, Provisioner, ResourceBlock
from headway.config.section import Section
from headway.diagnostics import Diagnostics, Range, did_you_mean, error, unsupported
from headway.hcl import Block, Traversal
from headway.values import Path

_GRAMMARS = {
    "resource": (Mode.MANAGED, grammar.RESOURCE, grammar.RESOURCE_LIFECYCLE),
    "data": (Mode.DATA, grammar.DATA, grammar.DATA_LIFECYCLE),
}


def read_resource(blocks: Sequence[Block], problems: Diagnostics) -> ResourceBlock:
    (type, name), range = blocks[0].labels, blocks[0].range
    mode, own_grammar, lifecycle_grammar = _GRAMMARS[blocks[0].type]
    section = Section(own_grammar, [block.body for block in blocks], problems)
    literals.identifier(type, "resource type", range)
    literals.identifier(name, "resource name", range)
    provider = section.read("provider", lambda each: literals.provider_reference(each, problems), None)
    lifecycle = section.lifecycle(lifecycle_grammar)
    ignored, ignore_all = _ignore_changes(lifecycle) if lifecycle else ((), False)
    provisioners = []
    for block in section.blocks("provisioner"):
        with problems.gathering():
            provisioners.append(_provisioner(block, problems))
    return ResourceBlock(
        address=Resource(mode, type, name),
        range=range,
        body=section.rest,
        repetition=section.repetition(),
        depends_on=section.depends_on(),
        provider=provider or LocalProvider(literals.provider_name(type.partition("_")[0].lower(), range)),
        create_before_destroy=lifecycle is not None and lifecycle.flag("create_before_destroy"),
        ignore_changes=ignored,
        ignore_all_changes=ignore_all,
        provisioners=provisioners,
    )


def _ignore_changes(lifecycle: Section) -> tuple[Sequence[tuple[Path, Range]], bool]:
    """As with the peers, an override can replace the list, but can neither empty it nor take back `all`."""
    paths, everything = list[tuple[Path, Range]](), False
    for layer in lifecycle.layers:
        argument = layer.attributes.get("ignore_changes")
        if argument is None:
            continue
        expression = argument.expression
        if expression.as_keyword() == "all":
            everything = True
        elif any(item.range.text == '"*"' for item in expression.as_list() or ()):
            detail = "To ignore changes to every attribute, write ignore_changes = all."
            lifecycle.report(error("Invalid ignore_changes wildcard", detail, expression.range))
        elif found := lifecycle.references(expression, 'ami or tags["Name"]'):
            paths = [((each.root, *each.steps), each.range) for each in found]
    return paths, everything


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
