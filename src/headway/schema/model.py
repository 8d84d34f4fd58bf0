"""What a provider says that its resources look like."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cached_property

from msgspec import Struct

from headway.addresses import Mode
from headway.values import (
    DYNAMIC,
    List,
    ListType,
    Map,
    MapType,
    Null,
    Object,
    ObjectType,
    Path,
    Set,
    SetType,
    Tuple,
    Type,
    Value,
)


class Nesting(StrEnum):
    SINGLE = "single"
    GROUP = "group"
    """Like single, but never null: an absent block is an object of empty values."""
    LIST = "list"
    SET = "set"
    MAP = "map"

    def of(self, element: Type) -> Type:
        """The type that holds objects of type `element` in this way."""
        if self is Nesting.LIST:
            return ListType(element)
        if self is Nesting.SET:
            return SetType(element)
        return MapType(element) if self is Nesting.MAP else element


class Nested(Struct, frozen=True):
    """A type of nested block, or the structure of an attribute that has attributes of its own."""

    nesting: Nesting
    block: BlockSchema
    min_items: int = 0
    max_items: int = 0
    """Zero for no limit."""
    computed: bool = False
    """Of a type of block: where none is written, the provider may plan any."""

    @property
    def varied(self) -> bool:
        """Blocks with `any` inside may differ in type, so they make a tuple or an object."""
        return self.nesting in (Nesting.LIST, Nesting.MAP) and not self.block.type.is_exact

    @property
    def absent(self) -> Value:
        """The value of a type of block where none is written."""
        element = self.block.type
        match self.nesting:
            case Nesting.SINGLE:
                return Null(element)
            case Nesting.GROUP:
                return self.block.empty
            case Nesting.LIST:
                return Tuple() if self.varied else List(element)
            case Nesting.SET:
                return Set(element)
            case Nesting.MAP:
                return Object({}) if self.varied else Map(element, {})


class AttributeSchema(Struct, frozen=True):
    type: Type
    """With `nested`, this is `nested.nesting.of(nested.block.type)`."""
    required: bool = False
    optional: bool = False
    computed: bool = False
    sensitive: bool = False
    write_only: bool = False
    deprecated: bool = False
    nested: Nested | None = None
    description: str = ""
    markdown: bool = False


class Flagged(Struct, frozen=True):
    """Where a schema has attributes with some flag, so that a walk over a value can pass by the rest."""

    attributes: Mapping[str, AttributeSchema]
    """Its own attributes that have the flag."""
    below: Mapping[str, Nested]
    """The blocks and nested attributes that have such an attribute inside, at any depth."""

    def __bool__(self) -> bool:
        return bool(self.attributes or self.below)


class BlockSchema(Struct, frozen=True, eq=False, dict=True):
    attributes: Mapping[str, AttributeSchema] = {}
    blocks: Mapping[str, Nested] = {}
    deprecated: bool = False
    description: str = ""
    markdown: bool = False

    @cached_property
    def type(self) -> ObjectType:
        """The type of its values on the wire and in state."""
        types = {name: attribute.type for name, attribute in self.attributes.items()}
        for name, nested in self.blocks.items():
            types[name] = DYNAMIC if nested.varied else nested.nesting.of(nested.block.type)
        return ObjectType(types)

    @cached_property
    def empty(self) -> Object:
        """The value of a body with nothing in it."""
        nulls = {name: Null(attribute.type) for name, attribute in self.attributes.items()}
        return Object(nulls | {name: nested.absent for name, nested in self.blocks.items()})

    @cached_property
    def nested(self) -> Mapping[str, Nested]:
        """Every member that has a schema of its own: nested attributes, and blocks."""
        return {**{name: each.nested for name, each in self.attributes.items() if each.nested}, **self.blocks}

    @cached_property
    def computed(self) -> Flagged:
        return self._flagged(lambda attribute: attribute.computed, lambda block: block.computed)

    @cached_property
    def has_computed_blocks(self) -> bool:
        return any(each.computed or each.block.has_computed_blocks for each in self.blocks.values())

    @cached_property
    def sensitive(self) -> Flagged:
        return self._flagged(lambda attribute: attribute.sensitive, lambda block: block.sensitive)

    @cached_property
    def write_only(self) -> Flagged:
        return self._flagged(lambda attribute: attribute.write_only, lambda block: block.write_only)

    def members_along(self, path: Path) -> Iterator[AttributeSchema | BlockSchema]:
        """Each attribute and nested block that a path into a value passes, as far as the schema goes."""
        block = self
        for name in (step for step in path if isinstance(step, str)):
            if attribute := block.attributes.get(name):
                yield attribute
            if (nested := block.nested.get(name)) is None:
                return
            block = nested.block
            yield block

    def _flagged(
        self, here: Callable[[AttributeSchema], bool], inside: Callable[[BlockSchema], Flagged]
    ) -> Flagged:
        return Flagged(
            {name: attribute for name, attribute in self.attributes.items() if here(attribute)},
            {name: nested for name, nested in self.nested.items() if inside(nested.block)},
        )


class ResourceSchema(Struct, frozen=True):
    block: BlockSchema
    version: int = 0


class ProviderSchema(Struct, frozen=True):
    provider: BlockSchema
    resources: Mapping[Mode, Mapping[str, ResourceSchema]]
    """Has every mode. The inner mappings may decode each schema when it is first asked for."""
    meta: BlockSchema | None = None
    plans_destroy: bool = False
    """Whether it wants to be asked to plan a delete."""
    identities: Mapping[str, ResourceSchema] = {}
    """What an import can find an object by, for each type of resource that has an identity."""


class Parameter(Struct, frozen=True):
    name: str
    type: Type
    allow_null: bool = False
    allow_unknown: bool = False
    """Without this, an unknown at any depth makes the result unknown, and the function is not called."""
    description: str = ""


class ProviderFunction(Struct, frozen=True):
    parameters: Sequence[Parameter]
    returns: Type
    call: Callable[[Sequence[Value]], Value]
    """Blocks, and raises `CallError`. It takes the right number of arguments, converted and unmarked."""
    variadic: Parameter | None = None
    summary: str = ""
    description: str = ""
    deprecation: str = ""
