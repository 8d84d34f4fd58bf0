"""Install the modules that the configuration calls."""

from headway.cli.dependencies import open_dependencies
from headway.cli.flags import Command, Flag, Options
from headway.cli.terminal import Terminal
from headway.cli.variables import VARIABLE_FLAGS


def run(options: Options, terminal: Terminal) -> int:
    with open_dependencies(options, terminal) as dependencies:
        warnings = dependencies.get_modules(update=options.flag("update"))
    terminal.report(warnings)
    return 0


COMMAND = Command(
    run,
    "Download the modules that are not installed yet, as init does, and do nothing else.",
    (Flag("update", "Download every module again, in the newest version that is allowed."), *VARIABLE_FLAGS),
    refused=("json", "test-directory"),
)
