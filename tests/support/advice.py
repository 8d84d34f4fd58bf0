"""Reading a message as its user does, and doing what it says.

An edit is written as `git diff --word-diff` shows it: `[-removed-]` and `{+added+}`.
"""

import re
from pathlib import Path

import pytest

from headway import HeadwayError

_REMOVED = re.compile(r"\[-(.*?)-\]", re.DOTALL)
_ADDED = re.compile(r"\{\+(.*?)\+\}", re.DOTALL)


def before(edit):
    return _REMOVED.sub(r"\1", _ADDED.sub("", edit))


def after(edit):
    return _ADDED.sub(r"\1", _REMOVED.sub("", edit))


def added(edit):
    return " ".join(_ADDED.findall(edit))


def edits_beside(test):
    """The table in the advice.txt beside a test. A line `== WORDS` quotes advice, and its edit follows."""
    _, *parts = re.split(r"(?m)^== (.+)\n", Path(test).with_name("advice.txt").read_text())
    return dict(zip(parts[::2], parts[1::2], strict=True))


def cases(table):
    """Run a test for each entry of a table, with the advice's words as `advice` and the rest as `edit`."""
    return pytest.mark.parametrize(("advice", "edit"), table.items(), ids=list(table))


def saying(text, *advice):
    """The text on one line, once it is known to hold these words."""
    said = " ".join(text.replace("│", "").split())
    for words in advice:
        assert words in said, said
    return said


def refusal(work, command, *advice, **options):
    return saying(work.run(command, exit=1, **options), *advice)


def failure(call, *advice, kind=HeadwayError):
    with pytest.raises(kind) as raised:
        call()
    return saying(str(raised.value), *advice)


def command_in(said):
    """The first command that a message spells out, less the program's name."""
    return re.search(r"""[`"]headway ([^`"]+)""", said)[1]


def follow(work, said, flags="", **options):
    return work.run(f"{command_in(said)} {flags}", **options)


def flags_in(said, name):
    """Each use of a flag in a message, with the quotes that it has there for the shell."""
    pattern = rf"""'{name}=[^']*'|"{name}=(?:\\.|[^"])*"|{name}=(?:'[^']*'|"(?:\\.|[^"])*"|\S*[^\s.,])"""
    return " ".join(re.findall(pattern, said))
