"""Hiding secrets that a resource repeats in an attribute that nothing marks.

`terraform_data` copies its `input` to its `output` without the marks. Only text views mend that: state and
the JSON plan stay as the peers write them.
"""

from headway.addresses import Resource
from headway.values import (
    SENSITIVE,
    Null,
    Object,
    Unknown,
    Value,
    has_marks,
    mark_paths,
    marked_paths,
)
from headway.views.diff.pairs import entries_of


def hide_echoes(resource: Resource, before: Value, after: Value) -> tuple[Value, Value]:
    """Both sides, with `output` marked wherever `input` is sensitive on either."""
    if resource.type != "terraform_data" or not (has_marks(before) or has_marks(after)):
        return before, after
    inputs = [entries_of(side).get("input", Null()) for side in (before, after)]
    paths = [path for value in inputs for path, _ in marked_paths(value)]

    def hidden(side: Value) -> Value:
        output = entries_of(side).get("output", Null())
        if isinstance(output, Null) or (isinstance(output, Unknown) and isinstance(before, Null)):
            return side
        return Object({**entries_of(side), "output": mark_paths(output, paths, SENSITIVE)}, ordered=True)

    return hidden(before), hidden(after)
