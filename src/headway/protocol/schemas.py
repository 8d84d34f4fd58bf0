"""Schemas to and from their messages. Reading raises `ValueError` for one that makes no sense."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from headway.protocol import messages
from headway.schema.model import (
    AttributeSchema,
    BlockSchema,
    Nested,
    Nesting,
    Parameter,
    ProviderFunction,
    ResourceSchema,
)
from headway.values import Type, Value
from headway.values.json import dumps, loads, type_from_data, type_to_data
from headway.values.types import without_optional

_NESTINGS = {1: Nesting.SINGLE, 2: Nesting.LIST, 3: Nesting.SET, 4: Nesting.MAP, 5: Nesting.GROUP}


def schema_from_message(message: messages.Schema, protocol: int = 6) -> ResourceSchema:
    return ResourceSchema(_read_block(message.block.SerializeToString(), protocol), message.version)


def identity_schema_from_message(message: messages.ResourceIdentitySchema) -> ResourceSchema:
    """An identity's attributes, required and optional as they are for an import."""
    attributes = {
        each.name: AttributeSchema(
            _read_type(each.type),
            required=each.required_for_import,
            optional=each.optional_for_import,
            description=each.description,
        )
        for each in message.identity_attributes
    }
    return ResourceSchema(BlockSchema(attributes), message.version)


def function_from_message(
    message: messages.Function, call: Callable[[Sequence[Value]], Value]
) -> ProviderFunction:
    return ProviderFunction(
        [_read_parameter(each) for each in message.parameters],
        _read_type(message.returns.type),
        call,
        _read_parameter(message.variadic_parameter) if message.HasField("variadic_parameter") else None,
        message.summary,
        message.description,
        message.deprecation_message,
    )


def _read_parameter(message: messages.Function.Parameter) -> Parameter:
    return Parameter(
        message.name,
        _read_type(message.type),
        message.allow_null_value,
        message.allow_unknown_values,
        message.description,
    )


@lru_cache(maxsize=1024)
def _read_block(data: bytes, protocol: int) -> BlockSchema:
    """Takes bytes so that a block is read once: some of AWS's schemas repeat one thousands of times."""
    message = messages.Schema.Block.FromString(data)
    blocks = {}
    for each in message.block_types:
        inner = _read_block(each.block.SerializeToString(), protocol)
        blocks[each.type_name] = Nested(
            _read_nesting(each.nesting), inner, each.min_items, each.max_items, each.block.computed
        )
    return BlockSchema(
        _read_attributes(message.attributes, protocol),
        blocks,
        deprecated=message.deprecated,
        description=message.description,
        markdown=message.description_kind == messages.MARKDOWN,
    )


def _read_attributes(all: Iterable[messages.Schema.Attribute], protocol: int) -> dict[str, AttributeSchema]:
    return {each.name: _read_attribute(each, protocol) for each in all}


def _read_attribute(message: messages.Schema.Attribute, protocol: int) -> AttributeSchema:
    nested = None
    if message.HasField("nested_type"):
        inner = BlockSchema(_read_attributes(message.nested_type.attributes, protocol))
        nested = Nested(_read_nesting(message.nested_type.nesting), inner)
    return AttributeSchema(
        nested.nesting.of(nested.block.type) if nested else _read_type(message.type),
        required=message.required,
        optional=message.optional,
        computed=message.computed,
        sensitive=message.sensitive,
        write_only=_write_only_in_version_5(message) if protocol == 5 else message.write_only,
        deprecated=message.deprecated,
        nested=nested,
        description=message.description,
        markdown=message.description_kind == messages.MARKDOWN,
    )


def _write_only_in_version_5(message: messages.Schema.Attribute) -> bool:
    from headway.protocol.tfplugin5_pb2 import Attribute

    return Attribute.FromString(message.SerializeToString()).write_only


@lru_cache(maxsize=1024)
def _read_type(described: bytes) -> Type:
    return without_optional(type_from_data(loads(described)))


def _read_nesting(number: int) -> Nesting:
    if number not in _NESTINGS:
        raise ValueError(f"{number} is not a way of nesting")
    return _NESTINGS[number]


def schema_to_message(schema: ResourceSchema) -> messages.Schema:
    """The schema in version 6 of the protocol."""
    return messages.Schema(version=schema.version, block=_write_block(schema.block))


def _write_block(block: BlockSchema) -> messages.Schema.Block:
    blocks = [
        messages.Schema.NestedBlock(
            type_name=name,
            block=_write_block(nested.block),
            nesting=nested.nesting.name,
            min_items=nested.min_items,
            max_items=nested.max_items,
        )
        for name, nested in block.blocks.items()
    ]
    return messages.Schema.Block(
        attributes=_write_attributes(block),
        block_types=blocks,
        description=block.description,
        description_kind=messages.MARKDOWN if block.markdown else messages.PLAIN,
        deprecated=block.deprecated,
    )


def _write_attributes(block: BlockSchema) -> list[messages.Schema.Attribute]:
    return [_write_attribute(name, attribute) for name, attribute in block.attributes.items()]


def _write_attribute(name: str, attribute: AttributeSchema) -> messages.Schema.Attribute:
    structure = None
    if nested := attribute.nested:
        structure = messages.Schema.Object(
            attributes=_write_attributes(nested.block), nesting=nested.nesting.name
        )
    return messages.Schema.Attribute(
        name=name,
        type=None if nested else dumps(type_to_data(attribute.type)),
        nested_type=structure,
        required=attribute.required,
        optional=attribute.optional,
        computed=attribute.computed,
        sensitive=attribute.sensitive,
        write_only=attribute.write_only,
        deprecated=attribute.deprecated,
        description=attribute.description,
        description_kind=messages.MARKDOWN if attribute.markdown else messages.PLAIN,
    )
