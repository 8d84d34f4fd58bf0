"""The state that a provider starts its plan from: the configuration, and what it computed before."""

from collections.abc import Iterator

from headway.schema.elements import SINGULAR, ElementIndex, map_objects, objects_in, updated
from headway.schema.model import AttributeSchema, BlockSchema, Nested, Nesting
from headway.values import NULL, Container, Null, Object, Path, Set, Unknown, Value, same, value_at


def propose(block: BlockSchema, prior: Value, config: Value) -> Value:
    """What the configuration sets, with the prior value of each computed attribute that it leaves null."""
    if not isinstance(prior, Object) or not isinstance(config, Object):
        return config
    before = prior.entries
    written = config.entries
    changes = {
        name: _propose_nested(nested, before[name], written[name])
        for name, nested in block.computed.below.items()
    }
    for name, attribute in block.computed.attributes.items():
        if written[name].__class__ is Null and not _was_configured(attribute, before[name]):
            changes[name] = before[name]
    return updated(config, changes)


def leaving_blocks_open(block: BlockSchema, config: Value) -> Value:
    """The configuration for a plan call. There null says that a computed type of block is not written."""
    if not block.has_computed_blocks or not isinstance(config, Object):
        return config

    def opened(name: str, nested: Nested) -> Value:
        written = config.entries[name]
        if nested.computed and nested.nesting not in SINGULAR and _is_empty(written):
            return Null(block.type.attributes[name])
        return map_objects(nested, written, lambda _, each: leaving_blocks_open(nested.block, each))

    return updated(config, {name: opened(name, nested) for name, nested in block.blocks.items()})


def _is_empty(value: Value) -> bool:
    return isinstance(value, Container) and not any(True for _ in value.children())


def _was_configured(attribute: AttributeSchema, prior: Value) -> bool:
    """Whether a nested attribute holds something that only the user can have set, and so has now removed."""
    return attribute.optional and attribute.nested is not None and _holds_argument(attribute.nested, prior)


def _holds_argument(nested: Nested, value: Value) -> bool:
    for _, element in objects_in(nested, value):
        for name, attribute in nested.block.attributes.items():
            member = element.entries[name]
            if not attribute.computed and not isinstance(member, Null):
                return True
            if attribute.nested and _holds_argument(attribute.nested, member):
                return True
    return False


def _propose_nested(nested: Nested, prior: Value, config: Value) -> Value:
    if isinstance(config, Set):
        return _propose_set(nested.block, prior, config) if isinstance(prior, Set) else config
    return map_objects(
        nested, config, lambda path, each: propose(nested.block, value_at(prior, path) or NULL, each)
    )


def _propose_set(block: BlockSchema, prior: Set, config: Set) -> Value:
    """An element takes the place of a prior one that differs from it only in what the provider computed."""
    index = ElementIndex(prior.items)
    taken = set[int]()
    new = list[Value]()
    wanted = [(tuple(_configured_paths(block, element)), element) for element in config.items]
    # Those that say most choose first: one that says less could take the only match of another.
    for paths, element in sorted(wanted, key=lambda pair: -len(pair[0])):
        for position in index.agreeing(element, paths):
            candidate = prior.items[position]
            if position not in taken and same(propose(block, candidate, element), candidate):
                taken.add(position)
                break
        else:
            new.append(element)
    if not taken:
        return config
    if not new and len(taken) == len(prior.items):
        return prior
    return Set(config.element, [*(prior.items[position] for position in sorted(taken)), *new])


def _configured_paths(block: BlockSchema, element: Value) -> Iterator[Path]:
    """The parts of an element in which the provider has no say."""
    if not isinstance(element, Object):
        return
    computed = block.computed
    for name, member in element.entries.items():
        nested = computed.below.get(name)
        if nested is None:
            if name not in computed.attributes or not isinstance(member, Null):
                yield (name,)
        elif nested.nesting is not Nesting.SET:
            for steps, inner in objects_in(nested, member):
                yield from ((name, *steps, *path) for path in _configured_paths(nested.block, inner))


def unread_data(block: BlockSchema, config: Value) -> Value:
    """A data source that is read during apply: each computed attribute that is not set is unknown."""
    if not isinstance(config, Object):
        return config
    written = config.entries
    changes = {name: _unread_nested(nested, written[name]) for name, nested in block.computed.below.items()}
    for name, attribute in block.computed.attributes.items():
        if isinstance(written[name], Null):
            changes[name] = Unknown(attribute.type)
    return updated(config, changes)


def _unread_nested(nested: Nested, config: Value) -> Value:
    return map_objects(nested, config, lambda _, each: unread_data(nested.block, each))
