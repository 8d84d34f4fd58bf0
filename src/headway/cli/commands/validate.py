"""Check the configuration."""

from headway.cli.flags import Command, Flag, Options
from headway.cli.terminal import Terminal
from headway.diagnostics import HeadwayError
from headway.project import Project


def run(options: Options, terminal: Terminal) -> int:
    if options.flag("json"):
        return _as_json(options, terminal)
    warnings = Project(options.directory).validate()
    terminal.report(warnings)
    terminal.say(
        f"Success! The configuration is valid{', but there are warnings above' if warnings else ''}.\n"
    )
    return 0


def _as_json(options: Options, terminal: Terminal) -> int:
    from headway.views.diagnostics_json import validation_data

    try:
        found, code = Project(options.directory).validate(), 0
    except HeadwayError as failure:
        found, code = failure.diagnostics, 1
    terminal.say_json(validation_data(list(dict.fromkeys(found))), indent=2)
    return code


COMMAND = Command(
    run,
    "Check that the configuration is consistent in itself and with the providers' schemas. This needs no "
    "variables, state or credentials.",
    (Flag("json", "Print the result as JSON."),),
    refused=("no-tests", "test-directory", "var", "var-file"),
)
