"""`module` blocks."""

from collections.abc import Mapping, Sequence

from headway.addresses import quote
from headway.config import grammar, literals
from headway.config.model import LocalProvider, Module, ModuleCall
from headway.config.section import Section, duplicate
from headway.diagnostics import Diagnostics, Range, did_you_mean, error, unsupported
from headway.hcl import Block, Expression


def read_call(blocks: Sequence[Block], problems: Diagnostics) -> ModuleCall:
    name, range = blocks[0].labels[0], blocks[0].range
    section = Section(grammar.MODULE, [block.body for block in blocks], problems)
    section.lifecycle(grammar.MODULE_LIFECYCLE)
    providers: Mapping[LocalProvider, LocalProvider] = {}
    for layer in section.layers:
        if "providers" in layer.attributes:
            with problems.gathering():
                # As with the peers, an empty map in an override takes nothing back.
                providers = _providers(layer.attributes["providers"].expression, problems) or providers
    return ModuleCall(
        repetition=section.repetition(),
        depends_on=section.depends_on(),
        name=literals.identifier(name, "module name", range),
        range=range,
        source=_source(section.arguments["source"].expression),
        arguments=section.rest.attributes(),
        providers=providers,
    )


def _source(expression: Expression) -> str:
    if expression.traversals() or expression.calls():
        raise unsupported("variables or functions in a module's source", expression.range)
    source = literals.text(expression)
    if not source.startswith(("./", "../", ".\\", "..\\")):
        way_out = 'Only local modules can be called, and their source starts with "./" or "../".'
        raise unsupported("remote module sources", expression.range, way_out)
    return source


def _providers(expression: Expression, problems: Diagnostics) -> dict[LocalProvider, LocalProvider]:
    pairs = expression.as_map()
    if pairs is None:
        detail = "A map written out in braces is required, such as { aws = aws.west }."
        raise error("Invalid providers argument", detail, expression.range)
    passed, places = {}, dict[LocalProvider, Range]()
    for key, value in pairs:
        with problems.gathering():
            inner = literals.provider_reference(key, problems)
            if inner in places:
                raise duplicate(f"provider {inner}", key.range, places[inner])
            places[inner], passed[inner] = key.range, literals.provider_reference(value, problems)
    return passed


def check_arguments(call: ModuleCall, child: Module, problems: Diagnostics) -> None:
    for name, argument in call.arguments.items():
        if name not in child.variables:
            hint = did_you_mean(name, [*child.variables, *grammar.MODULE.optional])
            detail = f"The module in {child.directory} has no variable named {quote(name)}.{hint}"
            problems.add(*error("Unsupported argument", detail, argument.name_range).diagnostics)
    for name, variable in child.variables.items():
        if variable.default is None and name not in call.arguments:
            detail = f'The argument "{name}" is required, since that variable of the module has no default.'
            problems.add(*error("Missing required argument", detail, call.range).diagnostics)
