"""Problems are gathered, told once, and say where they are."""

import pytest

from headway.diagnostics import Diagnostics, HeadwayError, Range, Source, did_you_mean, error, warning

SOURCE = Source("main.tf", "a = 1\nbé = 2\n")


def test_a_position_counts_lines_and_characters_from_one():
    assert [SOURCE.position(offset) for offset in (0, 5, 6, 9)] == [(1, 1), (1, 6), (2, 1), (2, 4)]


def test_independent_problems_are_raised_together_and_each_once():
    found = Diagnostics()
    found.add(warning("Old"))
    found.raise_errors()
    for summary in ("One", "Two", "One"):
        with found.gathering():
            raise error(summary, "Why.", Range(SOURCE, 6, 8))
    with pytest.raises(HeadwayError) as raised:
        found.raise_errors()
    assert str(raised.value) == "Old\nmain.tf line 2: One: Why.\nmain.tf line 2: Two: Why."


def test_only_a_close_name_is_suggested():
    assert did_you_mean("contnet", ["filename", "content"]) == ' Did you mean "content"?'
    assert did_you_mean("zone", ["filename", "content"]) == ""
