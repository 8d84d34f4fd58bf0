"""Whether a provider keeps the rules: its plan follows the configuration, and its result follows the plan.

The values have lost their marks, so any of them may be a secret, and so may the keys of a map. A fault
names neither.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from headway.schema.elements import SINGULAR, ElementIndex
from headway.schema.model import AttributeSchema, BlockSchema, Nested, Nesting
from headway.values import (
    NULL,
    UNKNOWN,
    Container,
    Index,
    Keyed,
    Null,
    Object,
    Path,
    Sequential,
    Set,
    Step,
    Unknown,
    Value,
    child_at,
    format_path,
    is_known,
    same,
    steps_into,
)
from headway.values.refinements import admits

_Faults: TypeAlias = Iterator[tuple[Path, str]]


def plan_faults(block: BlockSchema, prior: Value, config: Value, planned: Value) -> list[str]:
    """Where a plan departs from the configuration.

    It may keep the prior value of an argument, which says that the two mean the same, and may choose
    anything for a computed attribute or block that is not set.
    """
    return _describe(_planned_object(block, prior, config, planned, ()))


def result_faults(block: BlockSchema, planned: Value, actual: Value) -> list[str]:
    """Where a later plan, or the result of apply, breaks what `planned` promised."""
    return _describe(_actual_object(block, planned, actual, ()))


def _describe(faults: Iterable[tuple[Path, str]]) -> list[str]:
    return [f"{format_path(tuple(map(_hide_key, path))) or 'the object'} {fault}" for path, fault in faults]


def _hide_key(step: Step) -> Step:
    return Index(UNKNOWN) if isinstance(step, Index) and isinstance(step.key, str) else step


def _child(value: Value, step: Step) -> Value:
    child = child_at(value, step)
    return NULL if child is None else child


def _same_places(a: Container, b: Container) -> bool:
    """Whether two containers have the same keys, or the same length."""
    if isinstance(a, Keyed) and isinstance(b, Keyed):
        return a.entries.keys() == b.entries.keys()
    return isinstance(a, Sequential) and isinstance(b, Sequential) and len(a.items) == len(b.items)


# A plan against the configuration.


def _planned_object(block: BlockSchema, prior: Value, config: Value, planned: Value, path: Path) -> _Faults:
    if not isinstance(config, Object) or not isinstance(planned, Object):
        yield from _planned_presence(config, planned, path)
        return
    written = config.entries
    answered = planned.entries
    for name, attribute in block.attributes.items():
        given = written[name]
        answer = answered[name]
        if given.__class__ is Null and (attribute.computed or answer.__class__ is Null):
            continue
        if attribute.write_only or attribute.nested or not same(answer, given):
            yield from _planned_attribute(attribute, _child(prior, name), given, answer, (*path, name))
    for name, nested in block.blocks.items():
        if nested.computed and _lacks_collection(nested, answered[name]):
            yield (*path, name), "is null in the plan, where no blocks are an empty collection"
        elif not (nested.computed and isinstance(written[name], Null)):
            yield from _planned_nested(
                nested, _child(prior, name), written[name], answered[name], (*path, name)
            )


def _lacks_collection(nested: Nested, value: Value) -> bool:
    return nested.nesting not in SINGULAR and isinstance(value, Null)


def _planned_presence(config: Value, planned: Value, path: Path) -> _Faults:
    """Check a planned value against its configuration, where one is null or unknown."""
    if config.__class__ is not planned.__class__:
        yield path, f"is {_presence(config)} in the configuration, but {_presence(planned)} in the plan"


def _presence(value: Value) -> str:
    return "absent" if isinstance(value, Null) else "unknown" if isinstance(value, Unknown) else "set"


def _planned_attribute(
    attribute: AttributeSchema, prior: Value, config: Value, planned: Value, path: Path
) -> _Faults:
    if attribute.write_only:
        if not isinstance(planned, Null):
            yield path, "is write-only, but the plan has a value for it"
    elif isinstance(config, Null):
        yield path, "is neither set nor computed, but the plan has a value for it"
    elif not isinstance(prior, Null) and same(planned, prior):
        return
    elif attribute.nested:
        if isinstance(config, Set) and isinstance(planned, Set) and not _may_be_as_long(config, planned):
            yield path, "has another number of elements in the plan than in the configuration"
        yield from _planned_nested(attribute.nested, prior, config, planned, path)
    elif not same(planned, config) and not (isinstance(config, Unknown) and isinstance(planned, Unknown)):
        yield path, "is planned with a value that is neither the configured one nor the prior one"


def _may_be_as_long(a: Set, b: Set) -> bool:
    """Elements with unknowns may turn out equal, so such a set may shrink, though never to nothing."""
    shorter, longer = sorted((a, b), key=lambda each: len(each.items))
    return len(shorter.items) == len(longer.items) or (bool(shorter.items) and not longer.has_known_length)


def _planned_nested(nested: Nested, prior: Value, config: Value, planned: Value, path: Path) -> _Faults:
    if nested.nesting in SINGULAR:
        yield from _planned_object(nested.block, prior, config, planned, path)
    elif not isinstance(config, Container) or not isinstance(planned, Container):
        yield from _planned_presence(config, planned, path)
    elif isinstance(config, Set) and isinstance(planned, Set):
        # Nothing says which element answers which, so their contents cannot be judged.
        if _has_unknown_element(planned) and not _has_unknown_element(config):
            yield path, "has an element that is unknown as a whole in the plan"
    elif not _same_places(config, planned):
        yield path, "has other elements in the plan than in the configuration"
    else:
        for (step, given), answer in zip(steps_into(config), planned.children(), strict=True):
            yield from _planned_object(nested.block, _child(prior, step), given, answer, (*path, step))


def _has_unknown_element(value: Set) -> bool:
    return any(isinstance(element, Unknown) for element in value.items)


# A result against the plan.


def _actual_object(block: BlockSchema, planned: Value, actual: Value, path: Path) -> _Faults:
    if planned is actual:
        return
    if not isinstance(planned, Object) or not isinstance(actual, Object):
        yield from _actual_value(planned, actual, path)
        return
    promised = planned.entries
    found = actual.entries
    for name, attribute in block.attributes.items():
        before = promised[name]
        after = found[name]
        if before is after or _keeps(before, after):
            continue
        if attribute.nested:
            yield from _actual_nested(attribute.nested, before, after, (*path, name))
        else:
            yield from _actual_value(before, after, (*path, name))
    for name, nested in block.blocks.items():
        if nested.computed and _lacks_collection(nested, found[name]):
            yield (*path, name), "is now null, where no blocks are an empty collection"
        elif not _is_excused(nested, promised[name], found[name]):
            yield from _actual_nested(nested, promised[name], found[name], (*path, name))


def _is_excused(nested: Nested, planned: Value, actual: Value) -> bool:
    """Whether a type of block changed in a way that says nothing against the provider."""
    if nested.nesting not in SINGULAR:
        # Providers say null or unknown for blocks that they compute, which is allowed.
        return not isinstance(planned, Container) or not isinstance(actual, Container)
    # A `dynamic` block with an unknown `for_each` is planned as one block of unknowns, and may make none.
    return isinstance(actual, Null) and isinstance(planned, Object) and _is_placeholder(planned)


def _is_placeholder(block: Object) -> bool:
    members = block.entries.values()
    return not is_known(block) and all(isinstance(each, Null | Unknown | Container) for each in members)


def _actual_nested(nested: Nested, planned: Value, actual: Value, path: Path) -> _Faults:
    if nested.nesting in SINGULAR:
        yield from _actual_object(nested.block, planned, actual, path)
    elif nested.nesting is Nesting.SET and isinstance(planned, Sequential) and isinstance(actual, Sequential):
        if not _keeps(planned, actual) and not _keeps_blocks(nested.block, planned, actual):
            yield path, "has another value than was planned"
    elif not isinstance(planned, Container) or not isinstance(actual, Container):
        yield from _actual_value(planned, actual, path)
    elif not _same_places(planned, actual):
        yield path, "has other elements than were planned"
    else:
        for (step, before), after in zip(steps_into(planned), actual.children(), strict=True):
            yield from _actual_object(nested.block, before, after, (*path, step))


def _keeps_blocks(block: BlockSchema, planned: Sequential, actual: Sequential) -> bool:
    """Pair up the blocks of a set by the rules for blocks, which excuse a `dynamic` block within one."""

    def paths(element: Value) -> tuple[Path, ...]:
        arguments = (((name,), _child(element, name)) for name in block.attributes)
        return tuple(path for path, argument in arguments if is_known(argument))

    def keeps(before: Value, after: Value) -> bool:
        return not any(_actual_object(block, before, after, ()))

    return _pairs_up(planned, actual, paths, keeps)


def _actual_value(planned: Value, actual: Value, path: Path) -> _Faults:
    if _keeps(planned, actual):
        return
    if isinstance(planned, Unknown):
        yield path, "was unknown in the plan, but is not the kind of value that the plan promised"
    elif _presence(planned) != _presence(actual):
        yield path, f"was {_presence(planned)} in the plan, but is now {_presence(actual)}"
    else:
        yield path, "has another value than was planned"


def _keeps(planned: Value, actual: Value) -> bool:
    """Whether `actual` is `planned`, with any of its unknowns decided."""
    if isinstance(planned, Null):
        return isinstance(actual, Null)
    if isinstance(planned, Unknown):
        return isinstance(actual, Unknown) or admits(planned, actual)
    if same(planned, actual):
        return True
    if not isinstance(planned, Container) or not isinstance(actual, planned.__class__):
        return False
    if isinstance(planned, Set) and isinstance(actual, Set):
        return _pairs_up(planned, actual, _known_paths, _keeps)
    return _same_places(planned, actual) and all(map(_keeps, planned.children(), actual.children()))


def _pairs_up(
    planned: Sequential,
    actual: Sequential,
    paths: Callable[[Value], tuple[Path, ...]],
    keeps: Callable[[Value, Value], bool],
) -> bool:
    """Each planned element became an actual one, and each actual one was planned. Several may have merged.

    `paths` gives the parts of a planned element that cannot have changed, by which its match is looked up.
    """
    if len(actual.items) > len(planned.items):
        return False
    index = ElementIndex(actual.items)
    unexplained = set(range(len(actual.items)))
    for element in _distinct(planned.items):
        candidates = index.agreeing(element, paths(element))
        matches = [position for position in candidates if keeps(element, actual.items[position])]
        if not matches:
            return False
        unexplained.difference_update(matches)
    return not unexplained


def _distinct(elements: Iterable[Value]) -> Iterable[Value]:
    """The elements without repeats, so that a thousand unknown ids are checked once."""
    return {repr(element): element for element in elements}.values()


def _known_paths(element: Value) -> tuple[Path, ...]:
    """The parts by which a planned element can be looked up."""
    if is_known(element):
        return ((),)
    if isinstance(element, Set) or not isinstance(element, Container):
        return ()
    return tuple((step, *path) for step, child in steps_into(element) for path in _known_paths(child))
