"""Print the state's file."""

from headway.cli.editing import editing
from headway.cli.flags import Command, Options
from headway.cli.terminal import Terminal
from headway.cli.variables import BACKEND_VARIABLE_FLAGS


def run(options: Options, terminal: Terminal) -> int:
    with editing(options, terminal) as edits:
        terminal.say(edits.pull().decode())
    return 0


COMMAND = Command(
    run,
    "Print the state, wherever it is kept, with all that the journal adds. It holds secrets in clear.",
    BACKEND_VARIABLE_FLAGS,
)
