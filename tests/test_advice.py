"""No advice goes untried, and none names a command or a flag that headway lacks.

A message with advice is followed by a test in a `test_advice.py`, or by a case in the `advice.txt` beside
one. That quotes at least three of its words, and enough to tell it from every shorter message. If not, it is
listed here.
"""

import re
from pathlib import Path

from headway.cli.flags import EVERYWHERE
from tests.support.advice import edits_beside
from tests.support.commands import all_commands
from tests.support.messages import gives_advice, messages, texts_in

TESTS = Path(__file__).parent

RESCUE = "engine/resuming/test_rescue.py::"
STOPPING = "engine/resuming/test_stopping.py::"
LOOKUPS = "engine/resuming/test_lookups.py::"
SIGNING_IN = "backends/kinds/test_s3_signing_in.py::test_each_way_to_sign_in_that_is_advised_works"
UNREADY = LOOKUPS + "test_each_way_on_from_a_resume_that_ends_unready_works"

FOLLOWED_ELSEWHERE = {
    "Remove the cause, and make a new plan": STOPPING + "test_with_no_room_for_the_first_snapshot",
    "No copy could be written either": STOPPING + "test_with_no_room_anywhere",
    "All that was done is in the state": STOPPING + "test_with_no_room_for_the_journal",
    "that the state lacks. Run `headway recover`": RESCUE + "test_after_a_swap_for_an_unrelated_state",
    "`headway recover` merges the two": RESCUE + "test_two_applies_that_overlap_without_a_lock",
    "If the one that exists is yours": LOOKUPS + "test_what_can_be_found_is",
    "Resume it again to wait longer": UNREADY,
    "Plan without -resume, to replace it": UNREADY,
    "It vanished before it could be resumed": UNREADY,
    "Override {} too": "testing/tftest/test_advice.py::test_the_edit_that_is_advised_makes_it_pass",
    "Ctrl-C ends the wait": RESCUE + "test_ctrl_c_ends_the_wait_for_a_backend_and_recover_stores_all",
    "Signal again to stop that too": "engine/resuming/test_retrying.py::test_the_second_signal_of_a_drain",
    "or set AWS_PROFILE": SIGNING_IN,
    "and name no profile in the block": SIGNING_IN,
    "End that run first": "backends/kinds/test_s3_stores.py::test_a_journal_that_never_stands_still",
    "Run pytest there": "authoring/test_tutorial.py::test_the_reader_gets_a_short_provider",
    "Publish that part as a library": "authoring/test_release.py::test_compiled_code_is_released_once",
    "Go on in your browser": "install/test_login.py::test_oauth_proves_its_key",
}
NEWER = "There is no newer headway to use."
NOT_FOLLOWED = {
    "that a newer headway wrote. Use that one": NEWER,
    "was written by a newer headway. Use that one": NEWER,
    "was written by a newer headway{}. Use that one": NEWER,
    "Use the headway that wrote it": NEWER,
    "Apply the changes in parts, with -target": "No configuration is known to give this cycle.",
    "can still plan here, with the state that": "A cloud block needs HCP Terraform.",
    "Pass the option that answers the question": "No command that takes -json gets as far as asking.",
    "Check it yourself": "It is done in the cloud's own console.",
    "Keep that file in version control": "It is done outside headway.",
    "Keep this file in version control": "It is done outside headway.",
    "from the imported objects. Review it": "It is a comment, for a person to act on.",
    "from the results of a query. Review it": "It is a comment, for a person to act on.",
}
NOT_ADVICE = (
    "Write a value as an expression",
    "Write an object as a .tfvars file",
    "`headway history` may not show it",
    "Apply complete!",
    ": look for {}",
    "Destroy complete!",
)


def quotations():
    files = TESTS.glob("*/**/test_advice.py")
    texts = [text for path in files for _, text in texts_in(path)]
    texts += [words for path in TESTS.glob("**/advice.txt") for words in edits_beside(path)]
    return {text for text in texts if len(text.split()) >= 3}


def quoted_by(words, advice):
    """The shortest message that has these words, and those of which they hold a whole piece."""
    yield from sorted((text for text in advice if words in " ".join(text.split())), key=len)[:1]
    for text in advice:
        pieces = (" ".join(piece.split()).strip(". ") for piece in text.split("{}"))
        if any(len(piece) >= 14 and piece in words for piece in pieces):
            yield text


def test_all_advice_is_followed_by_a_test_or_listed():
    advice = list(filter(gives_advice, messages()))
    known = {text for words in quotations() for text in quoted_by(words, advice)}
    for words in (*FOLLOWED_ELSEWHERE, *NOT_FOLLOWED, *NOT_ADVICE):
        found = set(quoted_by(words, advice))
        assert found, f"No message says: {words}"
        known |= found
    untried = [f"{messages()[text]}: {text}" for text in advice if text not in known]
    assert not untried, "\n".join(untried)


def test_the_tests_that_are_listed_exist():
    for test in FOLLOWED_ELSEWHERE.values():
        file, name = test.split("::")
        assert f"def {name}" in (TESTS / file).read_text()


def test_each_command_and_flag_that_advice_names_exists():
    commands = all_commands()
    flags = {name: {flag.name for flag in command.flags} for name, command in commands.items()}
    anywhere = set().union(*flags.values(), {"help", "chdir", *(flag.name for flag in EVERYWHERE)})
    for text in filter(gives_advice, messages()):
        assert set(re.findall(r"(?<![\w}-])-([a-z][a-z-]+)", text)) <= anywhere, text
        for line in re.findall(r"""(?:[`"]|: |\n +)headway ([a-z][^`"\n]*)""", text):
            name = max(
                (each for each in commands if f"{line} ".startswith(f"{each} ")), key=len, default=None
            )
            assert name and set(re.findall(r" -([a-z-]+)", line)) <= flags[name], text
