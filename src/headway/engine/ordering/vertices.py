"""Operations while their order is worked out, and the numbered list that a plan holds in the end."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from headway.diagnostics import HeadwayError, error
from headway.engine.graph.digraphs import Cyclic, components, in_order
from headway.plans.operations import Operation, OperationKind

_JOIN = Operation(OperationKind.JOIN)
_waits = attrgetter("waits")


class Vertex:
    """An operation, and those that it waits for so far."""

    __slots__ = ("operation", "waits")

    def __init__(self, operation: Operation, waits: Iterable[Vertex] = ()) -> None:
        self.operation = operation
        self.waits = list(waits)


def join(waits: Iterable[Vertex] = ()) -> Vertex:
    return Vertex(_JOIN, waits)


class Span(Struct, frozen=True):
    """Operations that belong together. None starts before `first`, or outlasts `last`."""

    first: Vertex
    last: Vertex


def numbered(wanted: Sequence[Vertex]) -> list[Operation]:
    """The wanted operations and all that they wait for, each after its waits. Raises for a cycle."""
    try:
        return _numbered(in_order(wanted, _waits))
    except Cyclic:
        raise _cycle(next(each for each in components(wanted, _waits) if len(each) > 1)) from None


def _numbered(vertices: Iterable[Vertex]) -> list[Operation]:
    operations: list[Operation] = []
    positions: dict[Vertex, tuple[int, ...]] = {}
    """A join of one operation, or of none, is left out. Whatever waits for it waits for that instead."""
    for vertex in vertices:
        if len(waits := vertex.waits) == 1:
            after = positions[waits[0]]
        else:
            after = tuple(dict.fromkeys([at for earlier in waits for at in positions[earlier]]))
        if vertex.operation is _JOIN and len(after) < 2:
            positions[vertex] = after
        else:
            positions[vertex] = (len(operations),)
            operations.append(replace(vertex.operation, after=after))
    return operations


def _cycle(vertices: Iterable[Vertex]) -> HeadwayError:
    operations = [each.operation for each in vertices if each.operation is not _JOIN]
    way_out = "Apply the changes in parts, with -target."
    if any(each.kind is OperationKind.INVOKE for each in operations):
        # A target brings along all that its actions name, and so the whole cycle.
        way_out = "Remove a reference from one of the actions, or on_failure from its trigger."
    names = ", ".join(sorted(set(map(_name, operations))))
    return error(f"Cycle: {names}", f"Each of these has to wait for another of them. {way_out}")


def _name(operation: Operation) -> str:
    name = str(operation.address or operation.node)
    return f"{name} (destroy)" if operation.kind is OperationKind.DELETE else name
