"""Short ways to write a schema, and values of it."""

from headway.diagnostics import Source
from headway.hcl import FixedScope, parse_file
from headway.schema.decode import Decoder
from headway.schema.model import AttributeSchema, BlockSchema, Nested, Nesting
from headway.values import STRING, UNKNOWN, Type, Value


def attribute(flags: str = "optional", type: Type | Nested = STRING) -> AttributeSchema:
    """A `Nested` as the type makes a nested attribute."""
    chosen = dict.fromkeys(flags.split(), True)
    if isinstance(type, Nested):
        return AttributeSchema(type.nesting.of(type.block.type), nested=type, **chosen)
    return AttributeSchema(type, **chosen)


def block(**members: AttributeSchema | Nested) -> BlockSchema:
    attributes = {name: each for name, each in members.items() if isinstance(each, AttributeSchema)}
    return BlockSchema(attributes, {name: each for name, each in members.items() if isinstance(each, Nested)})


def nested(nesting: str, least: int = 0, most: int = 0, /, **members: AttributeSchema | Nested) -> Nested:
    return Nested(Nesting(nesting), block(**members), least, most)


def decoder(schema: BlockSchema, text: str, name: str = "main.tf") -> Decoder:
    """A semicolon in the text ends a line."""
    return Decoder(parse_file(Source(name, text.replace(";", "\n"))), schema)


def value(schema: BlockSchema, text: str, **names: Value) -> Value:
    """The value of a body, in which `unknown` is unknown."""
    return decoder(schema, text).evaluate(FixedScope({"unknown": UNKNOWN, **names}))
