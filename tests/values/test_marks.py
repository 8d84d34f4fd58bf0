"""Marks, and the paths that say where they are."""

from headway.values import (
    EPHEMERAL,
    SENSITIVE,
    STRING,
    Index,
    format_path,
    mark,
    mark_paths,
    paths_with,
    plain,
    same,
    set_of,
    unmark,
    value_at,
)
from tests.support.language import evaluate, spell


def test_marks_can_be_stored_as_paths_and_put_back():
    value = evaluate('{ a = [1, sensitive(2)], b = tomap({ "k" = sensitive(3) }), c = 4 }')
    paths = paths_with(value, SENSITIVE)
    assert [format_path(each) for each in paths] == ["a[1]", 'b["k"]']
    assert [value_at(plain(value), each) for each in paths] == [2, 3]
    assert same(mark_paths(plain(value), [*paths, ("gone", Index(0))], SENSITIVE), value)


def test_a_set_takes_over_the_marks_of_its_elements():
    assert spell(set_of(STRING, ["b", mark("a", SENSITIVE), "b"])) == 'sensitive(set(string)["a", "b"])'


def test_marks_add_up_and_hide_the_value_from_repr():
    value = mark(mark("hunter2", SENSITIVE), EPHEMERAL)
    assert unmark(value) == ("hunter2", SENSITIVE | EPHEMERAL)
    assert "hunter2" not in repr(value)
