"""Check the configuration."""

from headway.cli.flags import Command, Options
from headway.cli.terminal import Terminal
from headway.project import Project


def run(options: Options, terminal: Terminal) -> int:
    warnings = Project(options.directory).validate()
    terminal.report(warnings)
    terminal.say(
        f"Success! The configuration is valid{', but there are warnings above' if warnings else ''}.\n"
    )
    return 0


COMMAND = Command(
    run,
    "Check that the configuration is consistent in itself and with the providers' schemas. This needs no "
    "variables, state or credentials.",
    refused=("json", "no-tests", "test-directory", "var", "var-file"),
)
