"""Algorithms on directed graphs, given as a function from a vertex to those that it needs. None recurses."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

V = TypeVar("V", bound=Hashable)


def reachable(starts: Iterable[V], needs: Callable[[V], Iterable[V]]) -> dict[V, None]:
    """The starts and all that they need, directly or not, as an ordered set."""
    found = dict.fromkeys(starts)
    stack = list(found)
    while stack:
        for vertex in needs(stack.pop()):
            if vertex not in found:
                found[vertex] = None
                stack.append(vertex)
    return found


class Cyclic(Exception):
    """`components` finds the members of the cycle."""


def in_order(vertices: Iterable[V], needs: Callable[[V], Iterable[V]]) -> Iterator[V]:
    """Each vertex after all that it needs. It is quicker than `components`, but raises `Cyclic`."""
    is_done: dict[V, bool] = {}
    stack: list[tuple[V, Iterator[V]]] = []
    rest = iter(vertices)
    while True:
        for vertex in rest:
            if vertex not in is_done:
                is_done[vertex] = False
                stack.append((vertex, rest))
                rest = iter(needs(vertex))
                break
            if not is_done[vertex]:
                raise Cyclic
        else:
            if not stack:
                return
            vertex, rest = stack.pop()
            is_done[vertex] = True
            yield vertex


def components(vertices: Iterable[V], needs: Callable[[V], Iterable[V]]) -> Iterator[list[V]]:
    """The strongly connected components, each after all that it needs. One of several vertices is a cycle."""
    number: dict[V, int] = {}
    lowest: dict[V, int] = {}
    """Of each vertex whose component is still open, the earliest open vertex that it reaches."""
    trail: list[V] = []
    stack: list[tuple[V, Iterator[V], int]] = []

    def enter(vertex: V) -> None:
        number[vertex] = lowest[vertex] = len(number)
        stack.append((vertex, iter(needs(vertex)), len(trail)))
        trail.append(vertex)

    for start in vertices:
        if start not in number:
            enter(start)
        while stack:
            vertex, rest, position = stack[-1]
            for other in rest:
                if other not in number:
                    enter(other)
                    break
                if other in lowest:
                    lowest[vertex] = min(lowest[vertex], lowest[other])
            else:
                stack.pop()
                if lowest[vertex] < number[vertex]:
                    parent = stack[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[vertex])
                    continue
                component = trail[position:]
                trail[position:] = []
                for member in component:
                    del lowest[member]
                yield component
