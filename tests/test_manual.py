"""What the manual shows must work. Each page's commands are run, in order, in a directory that suits it."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from headway import Project
from headway.cli.flags import EVERYWHERE
from headway.cli.main import main
from tests.support.commands import all_commands
from tests.support.work import HEADWAY

TOP = Path(__file__).parent.parent
PAGES = [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)

NOT_RUN = {
    "make test": "It is what runs this test.",
    "make check": "It is a part of what runs this test.",
    "make demo": "It installs from the internet. tests/cli/test_demo.py runs its script.",
    "make bench": "It takes minutes, and a quiet machine.",
    "pip install": "It needs the internet. scripts/check_install.py does it.",
    "cd your/configuration": "The test starts there.",
    "TG_TF_PATH=": "It needs a stack. tests/backends/test_with_other_tools.py runs one.",
    "headway login": "It needs a registry and a browser. tests/install/test_login.py runs it.",
    "headway query": "It needs a cloud. tests/cli/test_query.py runs it.",
    "headway provider serve": "It runs until Ctrl-C. tests/authoring/test_commands.py runs it.",
    "headway provider package": "It is slow, so only tests/demo/test_with_other_tools.py runs it.",
    "headway provider release": "It needs a key. tests/authoring/test_release.py runs it.",
    "headway [-chdir=DIRECTORY] COMMAND": "It is the synopsis.",
    "headway does not support": "It is an error message.",
    "headway plan 2": "It is the first line of a saved plan.",
}
"""By how they begin."""
TUTORIAL = "writing-a-provider.md"
"""tests/authoring/test_tutorial.py runs its blocks."""
PLACEHOLDERS = {"FILE": "terraform.tfstate", "ADDRESS": "'demo_disk.lost[\"a\"]'"}


def commands_of(page):
    """The lines of shell blocks, and whatever else calls headway: in any block, or within a sentence."""
    found = []
    parts = BLOCK.split(page.read_text())
    for prose, language, block in zip(parts[::3], [*parts[1::3], ""], [*parts[2::3], ""], strict=True):
        spans = (" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose))
        found += [span for span in spans if re.search(r"(^| )headway \S", span)]
        if language == "sh" and page.name != TUTORIAL:
            found += filter(None, (re.sub(r"(^| +)# .*", "", line) for line in block.splitlines()))
        elif language != "sh":
            found += re.findall(r"^(?:\$ |(?=headway ))(.+)", block, re.MULTILINE)
    return [each for each in dict.fromkeys(found) if not each.startswith(tuple(NOT_RUN))]


def applied(work, lab):
    work.write('resource "terraform_data" "a" {}\n', init=False)
    project = Project(work.path, environment=work.environment)
    project.apply(project.plan())


def initialized_by_tofu(work, lab):
    work.write('resource "random_pet" "a" {}\n', init=False)
    work.run("init", cli=lab.tofu)


def killed(work, lab):
    """It has a journal with results, and an object in doubt."""
    (work.path / "main.tf").write_text("")
    for name, place in ("state.json", "terraform.tfstate"), ("journal.txt", "terraform.tfstate.journal"):
        shutil.copy(TOP / "tests/fixtures/format-1" / name, work.path / place)


def with_the_pages_test_file(work, lab):
    (_, module), (_, tests), _ = BLOCK.findall((TOP / "docs/testing.md").read_text())
    work.write({"main.tf": module, "tests/report.tftest.hcl": tests, "terraform.tfvars": 'prefix = "a"'})


def with_a_changed_zone(work, lab):
    (_, module), *_ = BLOCK.findall((TOP / "docs/reading-plans.md").read_text())
    work.write(module)
    work.apply()
    work.write({"terraform.tfvars": 'zone = "west"\n'}, init=False)
    page = (TOP / "docs/reading-plans.md").read_text()
    assert work.run("why 'terraform_data.server[0]'") in page


def with_the_module_of(page, work, lab):
    (_, module), *_ = BLOCK.findall((TOP / "docs" / page).read_text())
    work.write(module)


SETTINGS = {
    "actions.md": partial(with_the_module_of, "actions.md"),
    "deferring.md": partial(with_the_module_of, "deferring.md"),
    "reading-plans.md": with_a_changed_zone,
    "doubts.md": killed,
    "moving.md": initialized_by_tofu,
    "resuming.md": killed,
    "testing.md": with_the_pages_test_file,
}


@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=lambda page: page.name)
def test_its_commands_succeed(page, work, lab, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "bin").mkdir()
    (home / ".bashrc").touch()
    path = os.pathsep.join([str(HEADWAY.parent), str(lab.tofu.parent), os.defpath])
    places = {"HOME": str(home), "ZDOTDIR": str(home), "XDG_CONFIG_HOME": str(home), "PATH": path}
    work.environment |= places
    SETTINGS.get(page.name, applied)(work, lab)
    for command in commands_of(page):
        line = re.sub(r"\b[A-Z]+\b", lambda word: PLACEHOLDERS.get(word[0], word[0]), command)
        work.run(shlex.join(["-ec", line]), cli="sh", input="yes\n")
    if page.name == "moving.md":
        assert "random_pet.a" in work.state()
        work.run("plan -detailed-exitcode", cli=lab.tofu)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_scripts_and_targets_that_it_names_exist(page):
    text = page.read_text()
    for target in re.findall(r"(?:^|`)make (\w+)(?:`| +[#A-Z]|$)", text, re.MULTILINE):
        assert f"\n{target}:" in (TOP / "Makefile").read_text()
    for module in re.findall(r"`python -m ([\w.]+)", text):
        assert list(TOP.glob(f"{module.replace('.', '/')}*")), module
    for path in re.findall(r"(?:`|`python |pytest )((?:benchmarks|scripts|src/headway)/[\w./-]+)", text):
        assert (TOP / path).exists()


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


def test_the_reference_has_every_command_with_exactly_its_options():
    rows = [line.split("|")[1:-1] for line in (TOP / "docs/commands.md").read_text().splitlines()]
    groups = {row[0].strip(): row[1] for row in rows if row and row[0].startswith(" *")}

    def options(cell):
        inner = (options(groups[name]) for name in re.findall(r"\*\w+\*", cell))
        return set(re.findall(r"`-([\w-]+)", cell)).union(*inner)

    listed = {
        name.strip(): options(row[2])
        for row in rows
        if len(row) == 3
        for name in re.findall(r"`([a-z][a-z -]*)[^`]*`", row[0])
    }
    assert listed == {name: {flag.name for flag in each.flags} for name, each in all_commands().items()}


def test_every_command_has_help_that_explains_it_and_each_option(capfd):
    def helped(*words):
        assert main(["headway", *words, "-help"]) == 0
        return capfd.readouterr().out

    for name, command in all_commands().items():
        usage, about, options = helped(*name.split()).split("\n\n")
        assert f" {name} [options]" in usage and len(about.split()) > 5
        explained = re.findall(r"^  -([\w-]+)\S* +\S", options, re.MULTILINE)
        assert explained == [flag.name for flag in (*command.flags, *EVERYWHERE)]
        assert re.search(rf"^  {name.split()[0]} +[A-Z].*\.$", helped(), re.MULTILINE)


def test_the_library_example_runs(tmp_path, lab):
    (_, example), (_, printed) = BLOCK.findall((TOP / "docs/library.md").read_text())
    done = subprocess.run(
        [sys.executable, "-c", example], cwd=tmp_path, env=lab.environment, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == (printed, "")
