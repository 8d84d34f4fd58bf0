"""What the manual shows must work."""

import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import headway
from headway.cli.catalog import ROOT, commands_in
from headway.cli.flags import parse_flags

TOP = Path(__file__).parent.parent
PAGES = [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def shown_commands(page):
    lines = (line for block in blocks(page, "(?:sh|console|)") for line in block.splitlines())
    found = (re.match(r"(?:\$ )?headway ([a-z][^|>#]*)", line) for line in lines)
    return [shlex.split(each[1]) for each in found if each]


def all_commands(package=ROOT, words=()):
    for name, home in commands_in(package).items():
        if hasattr(import_module(home), "COMMAND"):
            yield (*words, name), import_module(home).COMMAND
        yield from all_commands(home, (*words, name))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


def test_every_command_that_is_shown_exists_with_those_options():
    commands, shown = dict(all_commands()), [words for page in PAGES for words in shown_commands(page)]
    assert shown
    for words in shown:
        name = tuple(words[:2]) if tuple(words[:2]) in commands else tuple(words[:1])
        parse_flags(" ".join(name), commands[name], words[len(name) :], Path())


def test_every_command_is_in_the_reference():
    reference = (TOP / "docs/commands.md").read_text()
    assert [name for name, _ in all_commands() if f"`{' '.join(name)}" not in reference] == []


def test_moving_from_tofu_and_back(work, lab):
    work.environment["PATH"] = f"{lab.tofu.parent}:{work.environment['PATH']}"
    work.write('resource "random_pet" "a" {}\n', init=False)
    work.run("init", cli=lab.tofu)
    for words in shown_commands(TOP / "docs/moving.md"):
        work.run(shlex.join(words), input="yes\n")
    assert "random_pet.a" in work.state()
    work.run("plan -detailed-exitcode", cli=lab.tofu)


def test_the_library_example_runs(tmp_path, lab):
    [example] = blocks(TOP / "docs/library.md", "python")
    done = subprocess.run(
        [sys.executable, "-c", example], cwd=tmp_path, env=lab.environment, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("terraform_data.disk create done\n", "")


def test_every_public_name_exists_and_is_documented():
    page = (TOP / "docs/library.md").read_text()
    assert [
        name for name in headway.__all__ if not getattr(headway, name) or name.lower() not in page.lower()
    ] == []
