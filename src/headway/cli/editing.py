"""What the commands that read or edit the state by hand share: their flags, and reaching the state."""

from collections.abc import Iterator
from contextlib import contextmanager

from headway.cli.flags import Flag, Options
from headway.cli.terminal import Terminal
from headway.project.directory import WorkingDirectory
from headway.project.state_edits import StateEdits
from headway.project.state_file import StateFileDirectory
from headway.views.progress import Progress

LOCK_FLAGS = (
    Flag("lock", "Do not lock the state. Dangerous if anyone else may run.", default=True),
    Flag("lock-timeout", "How long to wait for the state's lock.", "DURATION"),
)
STATE_FLAG = Flag("state", "Use this file, rather than the directory's own state.", "FILE")
VARIABLE_FLAGS = (
    Flag("var", "Accepted for scripts: this command needs no variables.", "NAME=VALUE"),
    Flag("var-file", "Accepted for scripts, like -var.", "FILE"),
)
IGNORE_REMOTE_VERSION = Flag(
    "ignore-remote-version", "Accepted for scripts: no backend here has a version of its own."
)
EDIT_FLAGS = (
    *LOCK_FLAGS,
    STATE_FLAG,
    Flag("backup", 'Copy the state to this file first. "-" leaves out the timestamped copy.', "FILE"),
    *VARIABLE_FLAGS,
    IGNORE_REMOTE_VERSION,
)
DRY_RUN = Flag("dry-run", "Only say what would be done.")


@contextmanager
def opened(options: Options, terminal: Terminal, state: str = "state") -> Iterator[WorkingDirectory]:
    """`state` is the flag that may name a state file."""
    lock, timeout = options.flag("lock"), options.seconds("lock-timeout")
    with Progress(terminal.say, terminal.style) as progress:
        if file := options.text(state):
            yield StateFileDirectory(
                options.directory, file, listener=progress, lock=lock, lock_timeout=timeout
            )
        else:
            yield WorkingDirectory(options.directory, listener=progress, lock=lock, lock_timeout=timeout)


@contextmanager
def editing(options: Options, terminal: Terminal) -> Iterator[StateEdits]:
    with opened(options, terminal) as directory:
        yield StateEdits(directory, backup=options.text("backup"))
