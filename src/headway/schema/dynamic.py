"""`dynamic` blocks: what one is made of, and the blocks that it stands for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec import Struct

from headway.diagnostics import error
from headway.hcl import Block, Body, ChildScope, Expression, Scope, Shape
from headway.values import (
    DYNAMIC,
    STRING,
    Keyed,
    Marks,
    Null,
    Object,
    Sequential,
    Set,
    Unknown,
    Value,
    mark,
    type_of,
    unmark,
)
from headway.values.convert import ConversionError, convert
from headway.values.types import Primitive

_UNLABELLED = Shape(required=("for_each",), optional=("iterator",), blocks={"content": ()})
_LABELLED = Shape(required=("for_each", "labels"), optional=("iterator",), blocks={"content": ()})


class Dynamic(Struct, frozen=True):
    for_each: Expression
    iterator: str
    label: Expression | None
    content: Body

    @classmethod
    def read(cls, block: Block, *, labelled: bool) -> Dynamic:
        content = block.body.content(_LABELLED if labelled else _UNLABELLED)
        if len(content.blocks) != 1:
            place = content.blocks[1] if content.blocks else block
            raise error(
                "Invalid dynamic block", 'A dynamic block has exactly one "content" block.', place.range
            )
        given = {name: attribute.expression for name, attribute in content.attributes.items()}
        iterator = _iterator(given["iterator"]) if "iterator" in given else block.labels[0]
        label = _label(given["labels"]) if labelled else None
        return cls(given["for_each"], iterator, label, content.blocks[0].body)

    def expand(self, scope: Scope) -> tuple[Sequence[Scope] | None, Marks]:
        """The scope of each block, or `None` while that is unknown, and the marks of `for_each`."""
        collection, marks = unmark(self.for_each.evaluate(scope))
        type = type_of(collection)
        if isinstance(collection, Null) or (isinstance(type, Primitive) and type is not DYNAMIC):
            found = "null" if isinstance(collection, Null) else f"a {type.name}"
            detail = f"The for_each of a dynamic block must be a list, set or map, but this is {found}."
            raise error("Invalid dynamic for_each value", detail, self.for_each.range)
        if isinstance(collection, Unknown):
            return None, marks
        items = (
            Object({"key": mark(key, marks), "value": mark(value, marks)}, ordered=True)
            for key, value in _pairs(collection)
        )
        return [ChildScope(scope, {self.iterator: item}) for item in items], marks

    def label_in(self, scope: Scope) -> str:
        """The label of one of its blocks, if they have labels."""
        if self.label is None:
            return ""
        with suppress(ConversionError):
            if isinstance(text := convert(self.label.evaluate(scope), STRING), str):
                return text
        detail = "A label must be a string that is known during plan, and is neither null nor sensitive."
        raise error("Invalid dynamic block label", detail, self.label.range)


def _pairs(collection: Value) -> Iterable[tuple[Value, Value]]:
    if isinstance(collection, Keyed):
        return collection.entries.items()
    assert isinstance(collection, Sequential)
    return (
        ((item, item) for item in collection.items)
        if isinstance(collection, Set)
        else enumerate(collection.items)
    )


def _iterator(expression: Expression) -> str:
    if name := expression.as_keyword():
        return name
    raise error(
        "Invalid dynamic iterator name", "The iterator is a single name, without quotes.", expression.range
    )


def _label(expression: Expression) -> Expression:
    labels = expression.as_list()
    if labels is None or len(labels) != 1:
        detail = "Blocks of this type have one label, so this must be a list of one string, in brackets."
        raise error("Invalid dynamic block labels", detail, expression.range)
    return labels[0]
