"""From a body to a value of its schema.

A block is read once and evaluated once per instance, so all that depends only on its shape happens when the
`Decoder` is built, and so does the evaluation of its constant arguments.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from headway.diagnostics import Diagnostic, Diagnostics, HeadwayError, Range, did_you_mean, error
from headway.hcl import Block, Body, Content, Expression, FixedScope, Scope, Shape, Traversal
from headway.schema.blocks import EvaluatedBlock, check_count, collect
from headway.schema.dynamic import Dynamic
from headway.schema.elements import SINGULAR
from headway.schema.model import AttributeSchema, BlockSchema, Nested, Nesting
from headway.values import (
    DYNAMIC,
    NO_MARKS,
    Index,
    ListType,
    Marks,
    Object,
    ObjectType,
    Path,
    Set,
    SetType,
    Type,
    Unknown,
    Value,
    all_marks,
    mark,
    unmark,
)
from headway.values.convert import ConversionError, convert


class Decoder:
    """A body, checked against its schema.

    An attribute that is only computed may be set here. It is the provider that refuses it.
    """

    def __init__(self, body: Body, block: BlockSchema) -> None:
        self._range = body.range
        self._schema = block
        self._arguments: dict[str, _Argument] = {}
        self._blocks: dict[str, _Blocks] = {}
        self._read(body)
        parts: list[_Argument | _Blocks] = [*self._arguments.values(), *self._blocks.values()]
        self.traversals: Sequence[Traversal] = [each for part in parts for each in part.traversals]
        """Every name that it takes from its scope."""
        self.calls: Sequence[tuple[str, Range]] = [each for part in parts for each in part.calls]
        """The name of every function that it calls."""
        constants = {part.name: value for part in parts if (value := _constant(part)) is not None}
        self._base = Object({**block.empty.entries, **constants}, ordered=True)
        self._parts = parts
        self._varying = [part for part in parts if part.name not in constants]

    def evaluate(self, scope: Scope, marks: Marks = NO_MARKS) -> Value:
        """The object that the body gives in this scope. Each argument that is written also gets `marks`."""
        parts = self._parts if marks else self._varying
        if not parts:
            return self._base
        entries = dict(self._base.entries)
        problems: list[Diagnostic] = []
        for part in parts:
            try:
                entries[part.name] = part.evaluate(scope, marks)
            except HeadwayError as failure:
                problems += failure.diagnostics
        if problems:
            raise HeadwayError(problems)
        return Object(entries, ordered=True)

    @property
    def names(self) -> list[str]:
        """The names of the arguments and the types of block that are written."""
        return [part.name for part in self._parts]

    def expression_of(self, name: str) -> Expression | None:
        """What is written for an argument, if anything is."""
        return self._arguments[name].expression if name in self._arguments else None

    def blocks_of(self, name: str) -> Sequence[BlockSource]:
        """The nested blocks of one type, as they are written."""
        return self._blocks[name].sources if name in self._blocks else ()

    def range_of(self, path: Path) -> Range:
        """The source of the part at `path`, or of the nearest thing around it that is written."""
        step = path[0] if path else None
        name = step.key if isinstance(step, Index) else step
        if not isinstance(name, str):
            return self._range
        if name in self._arguments:
            return self._arguments[name].expression.range
        blocks = self._blocks.get(name)
        return blocks.range_of(path[1:]) if blocks and blocks.sources else self._range

    def placeholder(self, marks: Marks) -> Value:
        """The object with all that is written unknown, for a block that may or may not come to exist."""
        types = self._schema.type.attributes
        unknowns = {part.name: mark(Unknown(types[part.name]), marks) for part in self._parts}
        return Object({**self._schema.empty.entries, **unknowns}, ordered=True)

    def schema_with_sets(self, scopes: Sequence[Scope]) -> BlockSchema:
        """The schema, where each list of blocks that a `dynamic` block makes from a set is a set too."""
        written = (
            part for part in self._parts if isinstance(part, _Blocks) and part.name in self._schema.blocks
        )
        blocks = {part.name: part.nested_with_sets(scopes) for part in written}
        return replace(self._schema, blocks={**self._schema.blocks, **blocks})

    def _read(self, body: Body) -> None:
        schema = self._schema
        problems = Diagnostics()
        kinds = {**schema.blocks, **attributes_as_blocks(body, schema)}
        content = _content(body, schema, kinds, problems)
        for name, attribute in content.attributes.items():
            self._arguments[name] = _Argument(
                name, attribute.expression, _constraint(schema.attributes[name])
            )
        written: dict[str, list[Block]] = {name: [] for name, nested in kinds.items() if nested.min_items}
        for block in content.blocks:
            name = block.labels[0] if _is_dynamic(block, kinds) else block.type
            if name in kinds:
                written.setdefault(name, []).append(block)
            else:
                detail = f'Blocks of type "{name}" are not expected here.{did_you_mean(name, kinds)}'
                problems.add(*error("Unsupported block type", detail, block.range).diagnostics)
        for name, blocks in written.items():
            with problems.gathering():
                sources = _sources(blocks, kinds, kinds[name])
                self._blocks[name] = _Blocks(
                    name, kinds[name], sources, schema.empty.entries[name], body.range
                )
        problems.raise_errors()


class _Argument(Struct, frozen=True):
    name: str
    expression: Expression
    constraint: Type

    @property
    def traversals(self) -> Sequence[Traversal]:
        return self.expression.traversals()

    @property
    def calls(self) -> Sequence[tuple[str, Range]]:
        return self.expression.calls()

    def evaluate(self, scope: Scope, marks: Marks) -> Value:
        value = self.expression.evaluate(scope)
        if marks:
            value = mark(value, marks)
        try:
            return convert(value, self.constraint)
        except ConversionError as failure:
            detail = f'The value does not suit the argument "{self.name}": {failure}.'
            raise error("Incorrect attribute value type", detail, self.expression.range) from None


class BlockSource(Struct, frozen=True):
    """A nested block as it is written: one block, or with `dynamic`, any number."""

    block: Block
    decoder: Decoder
    dynamic: Dynamic | None

    def expressions(self) -> list[Expression]:
        """The `for_each` and the label of a dynamic block."""
        dynamic = self.dynamic
        return [each for each in (dynamic.for_each, dynamic.label) if each] if dynamic else []

    def traversals(self) -> Sequence[Traversal]:
        dynamic = self.dynamic
        if dynamic is None:
            return self.decoder.traversals
        inside = [*(dynamic.label.traversals() if dynamic.label else ()), *self.decoder.traversals]
        return [*dynamic.for_each.traversals(), *(each for each in inside if each.root != dynamic.iterator)]


class _Blocks:
    """All the nested blocks of one type in a body."""

    def __init__(
        self, name: str, nested: Nested, sources: Sequence[BlockSource], absent: Value, around: Range
    ) -> None:
        self.name = name
        self.sources = sources
        self._nested = nested
        self._absent = absent
        self._around = around
        self._static = all(source.dynamic is None for source in sources)
        self.traversals = [each for source in sources for each in source.traversals()]
        self.calls = [each for source in sources for each in source.decoder.calls]
        self.calls += [call for source in sources for each in source.expressions() for call in each.calls()]
        if self._static:
            check_count(name, nested, [source.block.range for source in sources], around)

    def evaluate(self, scope: Scope, marks: Marks) -> Value:
        written: list[EvaluatedBlock] = []
        problems = Diagnostics()
        known = True
        for source in self.sources:
            try:
                known &= self._expand(source, scope, marks, written)
            except HeadwayError as failure:
                problems.add(*failure.diagnostics)
        problems.raise_errors()
        if not known:
            return self._undecided(written)
        if not self._static:
            check_count(self.name, self._nested, [each.range for each in written], self._around)
        return collect(self.name, self._nested, written) if written else self._absent

    def _expand(self, source: BlockSource, scope: Scope, marks: Marks, written: list[EvaluatedBlock]) -> bool:
        """Add the blocks that a source stands for, and say whether their number is known."""
        block = source.block
        decoder = source.decoder
        dynamic = source.dynamic
        if dynamic is None:
            written.append(
                EvaluatedBlock(decoder.evaluate(scope), block.labels[0] if block.labels else "", block.range)
            )
            return True
        scopes, own = dynamic.expand(scope)
        if scopes is None:
            written.append(EvaluatedBlock(decoder.placeholder(own), "", block.range))
            return False
        for inner in scopes:
            written.append(EvaluatedBlock(decoder.evaluate(inner, own), dynamic.label_in(inner), block.range))
        return True

    def nested_with_sets(self, scopes: Sequence[Scope]) -> Nested:
        nested = self._nested
        for source in self.sources:
            inner = scopes
            if dynamic := source.dynamic:
                inner = [each for scope in scopes for each in dynamic.expand(scope)[0] or ()]
                collections = (unmark(dynamic.for_each.evaluate(scope))[0] for scope in scopes)
                if nested.nesting is Nesting.LIST and any(isinstance(each, Set) for each in collections):
                    nested = replace(nested, nesting=Nesting.SET)
            nested = replace(
                nested, block=_with_sets_of(nested.block, source.decoder.schema_with_sets(inner))
            )
        return nested

    def _undecided(self, written: Sequence[EvaluatedBlock]) -> Value:
        if self._nested.nesting in SINGULAR:
            return written[0].value
        marks = NO_MARKS.union(*(all_marks(each.value) for each in written))
        type = DYNAMIC if self._nested.varied else self._nested.nesting.of(self._nested.block.type)
        return mark(Unknown(type), marks)

    def range_of(self, path: Path) -> Range:
        source = self.sources[0]
        if path and isinstance(path[0], Index):
            key = path[0].key
            path = path[1:]
            if self._static and self._nested.nesting is not Nesting.SET:
                found = (each for at, each in enumerate(self.sources) if key in (at, *each.block.labels))
                source = next(found, source)
            elif len(self.sources) > 1:
                return source.block.range
        return source.decoder.range_of(path) if path else source.block.range


def _constant(part: _Argument | _Blocks) -> Value | None:
    """The value of a part that is the same in every scope. One that fails is left for `evaluate`."""
    if not part.traversals and not part.calls:
        with suppress(HeadwayError):
            return part.evaluate(FixedScope(), NO_MARKS)
    return None


def _content(body: Body, schema: BlockSchema, kinds: Mapping[str, Nested], problems: Diagnostics) -> Content:
    """As much of the body as fits, so that a stray argument hides no fault of the blocks beside it."""
    attributes = {name: each.required for name, each in schema.attributes.items() if name not in kinds}
    blocks: dict[str, tuple[str, ...]] = {} if "dynamic" in attributes else {"dynamic": ("type",)}
    blocks |= {name: ("key",) if nested.nesting is Nesting.MAP else () for name, nested in kinds.items()}
    required = tuple(name for name, needed in attributes.items() if needed)
    optional = tuple(name for name, needed in attributes.items() if not needed)
    with problems.gathering():
        return body.content(Shape(required, optional, blocks))
    with problems.gathering():
        return body.partial(Shape((), tuple(attributes), blocks))[0]
    raise HeadwayError(problems)


def _is_dynamic(block: Block, kinds: Mapping[str, Nested]) -> bool:
    return block.type == "dynamic" and "dynamic" not in kinds


def _sources(blocks: Sequence[Block], kinds: Mapping[str, Nested], nested: Nested) -> list[BlockSource]:
    sources = []
    problems = Diagnostics()
    for block in blocks:
        with problems.gathering():
            labelled = nested.nesting is Nesting.MAP
            dynamic = Dynamic.read(block, labelled=labelled) if _is_dynamic(block, kinds) else None
            sources.append(
                BlockSource(block, Decoder(dynamic.content if dynamic else block.body, nested.block), dynamic)
            )
    problems.raise_errors()
    return sources


def _constraint(attribute: AttributeSchema) -> Type:
    """The type to convert an argument to. A nested attribute may leave out members that are not required."""
    if attribute.nested is None:
        return attribute.type
    members = attribute.nested.block.attributes
    optional = frozenset(name for name, member in members.items() if not member.required)
    types = {name: _constraint(member) for name, member in members.items()}
    return attribute.nested.nesting.of(ObjectType(types, optional))


def attributes_as_blocks(body: Body, schema: BlockSchema) -> dict[str, Nested]:
    """The lists and sets of objects that this body writes as blocks, as the old SDK allows for `ingress`."""
    found = {}
    for name, attribute in schema.attributes.items():
        type = attribute.type
        if attribute.nested or not isinstance(type, ListType | SetType):
            continue
        if isinstance(type.element, ObjectType) and type.is_exact and body.uses_block_syntax(name):
            members = {
                key: AttributeSchema(each, optional=True) for key, each in type.element.attributes.items()
            }
            found[name] = Nested(
                Nesting.SET if isinstance(type, SetType) else Nesting.LIST, BlockSchema(members)
            )
    return found


def _with_sets_of(block: BlockSchema, other: BlockSchema) -> BlockSchema:
    """Of two forms of one schema, the one that has a set wherever either has."""
    blocks = {
        name: replace(
            nested if nested.nesting is Nesting.SET else other.blocks[name],
            block=_with_sets_of(nested.block, other.blocks[name].block),
        )
        for name, nested in block.blocks.items()
        if nested is not other.blocks[name]
    }
    return replace(block, blocks={**block.blocks, **blocks})
