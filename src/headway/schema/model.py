"""What a provider says that its resources look like."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from functools import cached_property

from msgspec import Struct

from headway.addresses import Mode
from headway.values import DYNAMIC, ListType, MapType, ObjectType, SetType, Type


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
            # Blocks with `any` inside may differ in type, so they make a tuple or an object.
            varied = nested.nesting in (Nesting.LIST, Nesting.MAP) and not nested.block.type.is_exact
            types[name] = DYNAMIC if varied else nested.nesting.of(nested.block.type)
        return ObjectType(types)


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
