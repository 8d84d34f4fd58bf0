"""Putting marks (sensitive, ephemeral) on values, and taking them off."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from headway.values.model import NO_MARKS, Container, Marked, Marks, Set, Value, has_marks
from headway.values.paths import Path, Step, map_children, steps_into
from headway.values.types import Type


def mark(value: Value, marks: Marks) -> Value:
    if not marks:
        return value
    if isinstance(value, Marked):
        return Marked(value.value, value.marks | marks)
    return Marked(value, marks)


def unmark(value: Value) -> tuple[Value, Marks]:
    """The value without its own marks, and those marks. Its parts keep theirs."""
    return (value.value, value.marks) if isinstance(value, Marked) else (value, NO_MARKS)


def plain(value: Value) -> Value:
    """The value with no mark at any depth."""
    if not has_marks(value):
        return value
    if isinstance(value, Marked):
        return plain(value.value)
    assert isinstance(value, Container)
    return map_children(value, lambda _, child: plain(child))


def all_marks(value: Value) -> Marks:
    """Every mark that it has at any depth."""
    if not has_marks(value):
        return NO_MARKS
    return NO_MARKS.union(*(marks for _, marks in marked_paths(value)))


def marked_paths(value: Value, path: Path = ()) -> Iterator[tuple[Path, Marks]]:
    if isinstance(value, Marked):
        yield path, value.marks
        value = value.value
    if isinstance(value, Container) and has_marks(value):
        for step, child in steps_into(value):
            yield from marked_paths(child, (*path, step))


def paths_with(value: Value, wanted: Marks) -> list[Path]:
    return [path for path, marks in marked_paths(value) if marks & wanted] if has_marks(value) else []


def mark_paths(value: Value, paths: Iterable[Path], marks: Marks) -> Value:
    """Mark the parts at `paths`, passing over those that lead nowhere. A path into a set marks the set."""
    below: dict[object, list[Path]] = defaultdict(list)
    here = False
    for path in paths:
        if path:
            below[_key(path[0])].append(path[1:])
        else:
            here = True
    inner, own = unmark(value)
    if below and isinstance(inner, Set):
        here = here or bool(inner.items)
    elif below and isinstance(inner, Container):

        def descend(step: Step, child: Value) -> Value:
            rest = below.get(_key(step))
            return mark_paths(child, rest, marks) if rest else child

        value = mark(map_children(inner, descend), own)
    return mark(value, marks) if here else value


def _key(step: Step) -> object:
    return step if isinstance(step, str) else step.key


def set_of(element: Type, items: Iterable[Value]) -> Value:
    """A set of items that may have marks. Elements have no path, so their marks move to the set."""
    items = tuple(items)
    return mark(Set(element, map(plain, items)), NO_MARKS.union(*map(all_marks, items)))
