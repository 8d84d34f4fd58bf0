"""Arguments that are read while loading, before any name has a value: constants, keywords and references."""

from collections.abc import Sequence
from contextlib import suppress

from headway.addresses import ProviderSource, quote
from headway.config.model import LocalProvider
from headway.diagnostics import Diagnostics, HeadwayError, Range, Source, did_you_mean, error, warning
from headway.hcl import Expression, Traversal, constant, is_identifier, parse_expression
from headway.hcl.expression import NativeExpression
from headway.hcl.nodes import Literal
from headway.values import BOOL, STRING, Index, Type, Value
from headway.values.convert import ConversionError, convert
from headway.values.versions import Constraints


def text(expression: Expression) -> str:
    value = _converted(expression, STRING)
    if not isinstance(value, str):
        raise error("Unsuitable value type", "A string is required here.", expression.range)
    return value


def flag(expression: Expression) -> bool:
    value = _converted(expression, BOOL)
    if not isinstance(value, bool):
        raise error("Unsuitable value type", "Either true or false is required here.", expression.range)
    return value


def _converted(expression: Expression, type: Type) -> Value | None:
    try:
        return convert(constant(expression), type)
    except ConversionError:
        return None


def constraints(expression: Expression) -> str:
    return checked_constraints(text(expression), expression.range)


def checked_constraints(written: str, range: Range) -> str:
    try:
        Constraints.parse(written.strip())
    except ValueError as failure:
        raise error("Invalid version constraint", f"It cannot be read: {failure}.", range) from None
    return written.strip()


def items(expression: Expression, of: str) -> Sequence[Expression]:
    found = expression.as_list()
    if found is None:
        raise error(
            "Invalid expression", f"A list of {of}, written out in brackets, is required.", expression.range
        )
    return found


def reference(expression: Expression, problems: Diagnostics, example: str) -> Traversal:
    found = expression.as_traversal() or _quoted(expression, problems)
    if found is None:
        detail = f"A plain reference such as {example} is required here, with nothing to compute in it."
        raise error("Invalid reference", detail, expression.range)
    return found


def keyword(expression: Expression, problems: Diagnostics, choices: Sequence[str]) -> str:
    found = expression.as_traversal() or _quoted(expression, problems)
    if found is None or found.steps or found.root not in choices:
        hint = did_you_mean(found.root, choices) if found else ""
        raise error("Invalid keyword", f"This must be {' or '.join(choices)}.{hint}", expression.range)
    return found.root


def _quoted(expression: Expression, problems: Diagnostics) -> Traversal | None:
    """A reference in quotes, as Terraform 0.11 wrote them."""
    with suppress(HeadwayError):
        written = constant(expression)
        if isinstance(written, str) and (found := parse_expression(Source("", written)).as_traversal()):
            detail = "A reference or a keyword needs no quotes here. Remove them."
            problems.add(warning("Quoted references are deprecated", detail, expression.range))
            return Traversal(found.root, found.steps, expression.range)
    return None


def provider_reference(expression: Expression, problems: Diagnostics) -> LocalProvider:
    found = reference(expression, problems, "aws or aws.west")
    match found.steps:
        case ():
            return LocalProvider(provider_name(found.root, found.range))
        case (str(alias),):
            return LocalProvider(provider_name(found.root, found.range), alias)
    detail = (
        "A provider configuration is named by its provider, and then by a dot and its alias if it has one."
    )
    raise error("Invalid provider configuration reference", detail, expression.range)


def keyed_provider(expression: Expression, problems: Diagnostics) -> tuple[LocalProvider, Expression | None]:
    """A reference that may pick one instance of a provider with `for_each`: `aws.west[KEY]`."""
    match expression.as_indexed():
        case [str(name), str(alias), Expression() | Index() as key]:
            local = LocalProvider(provider_name(name, expression.range), alias)
            if isinstance(key, Index):
                return local, NativeExpression(Literal(expression.range, key.key))
            return local, key
    return provider_reference(expression, problems), None


def provider_name(name: str, range: Range) -> str:
    with suppress(ValueError):
        if ProviderSource.parse(name).type == name:
            return name
    detail = f"{quote(name)} cannot name a provider: use lower-case letters, digits and single dashes."
    raise error("Invalid provider local name", detail, range)


def identifier(name: str, of: str, range: Range) -> str:
    if not is_identifier(name):
        rule = "start with a letter or an underscore, and go on with letters, digits, underscores and dashes"
        raise error(f"Invalid {of}", f"{quote(name)} is not a valid name. It must {rule}.", range)
    return name
