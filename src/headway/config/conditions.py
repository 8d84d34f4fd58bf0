"""Conditions: `validation`, `precondition`, `postcondition`, and `check` with its `assert`."""

from collections.abc import Sequence

from headway.config import grammar, literals
from headway.config.model import Check, Condition
from headway.config.section import Section, not_overridable
from headway.diagnostics import Diagnostics, error
from headway.hcl import Block


def read_conditions(section: Section, type: str) -> Sequence[Condition]:
    for layer in section.layers[1:]:
        for block in layer.blocks:
            if block.type == type:
                section.report(not_overridable(type, block.range))
    found = []
    for block in section.layers[0].blocks:
        if block.type == type:
            with section.problems.gathering():
                found.append(_condition(block, section.problems))
    return found


def _condition(block: Block, problems: Diagnostics) -> Condition:
    arguments = Section(grammar.CONDITION, [block.body], problems).arguments
    condition = arguments["condition"].expression
    if not condition.traversals():
        detail = "The condition must refer to something in the configuration, or it checks nothing."
        subject = (
            "variable validation condition" if block.type == "validation" else f"{block.type} expression"
        )
        raise error(f"Invalid {subject}", detail, condition.range)
    return Condition(condition, arguments["error_message"].expression, block.range)


def read_check(block: Block, problems: Diagnostics) -> tuple[Check, Block | None]:
    """The check, and the data block in it."""
    section = Section(grammar.CHECK, [block.body], problems)
    name = literals.identifier(block.labels[0], "check name", block.range)
    if not section.blocks("assert"):
        section.report(error("Zero assert blocks", "A check needs at least one assert block.", block.range))
    check = Check(name, read_conditions(section, "assert"), block.range)
    return check, section.at_most_one("data", section.layers[0])
