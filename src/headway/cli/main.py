"""From the program's arguments to a command, and from its failure to a message."""

import os
import shlex
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from headway.addresses import quote
from headway.cli.flags import Command, parse_flags, usage
from headway.cli.terminal import Terminal
from headway.diagnostics import HeadwayError, did_you_mean, error, internal_error, unsupported

COMMANDS = {
    "init": "Install the providers that this directory needs",
    "validate": "Check the configuration",
    "plan": "Show what would have to change",
    "apply": "Make the changes",
    "destroy": "Destroy all that the state holds",
    "show": "Show the state, or a saved plan",
    "output": "Show the root module's outputs",
    "version": "Show the version",
}
_OF_THE_PEERS = (
    "console fmt force-unlock get graph import login logout metadata modules providers query refresh state "
    "taint test untaint workspace"
)
_ALIASES = {"-v": "version", "-version": "version", "--version": "version"}


def main(arguments: Sequence[str]) -> int:
    terminal = Terminal(program=Path(arguments[0]).name)
    try:
        return _dispatch(list(arguments[1:]), terminal)
    except HeadwayError as failure:
        terminal.report(failure.diagnostics)
    except KeyboardInterrupt:
        terminal.report(error("Interrupted", "The run was stopped at once.").diagnostics)
    except Exception as failure:
        terminal.report(internal_error(failure).diagnostics)
    return 1


def _dispatch(arguments: list[str], terminal: Terminal) -> int:
    directory = Path()
    if arguments and arguments[0].lstrip("-").partition("=")[0] == "chdir":
        directory = Path(given := arguments.pop(0).partition("=")[2])
        if not given or not directory.is_dir():
            raise error(
                "Invalid -chdir option", f"{quote(given)} is not a directory. Write -chdir=DIRECTORY."
            )
    if not arguments or arguments[0] in ("help", "-h", "-help", "--help"):
        terminal.say(_overview())
        return 0 if arguments else 1
    name = _ALIASES.get(arguments[0], arguments[0])
    if name in _OF_THE_PEERS.split():
        raise unsupported(f"the command {quote(name)}")
    if name not in COMMANDS:
        hint = did_you_mean(name, COMMANDS) or " Run `headway -help` for a list."
        raise error("Unknown command", f"headway has no command {quote(name)}.{hint}")
    command: Command = import_module(f"headway.cli.commands.{name}").COMMAND
    given_flags = [
        *_from_environment("TF_CLI_ARGS"),
        *_from_environment(f"TF_CLI_ARGS_{name}"),
        *arguments[1:],
    ]
    options = parse_flags(name, command, given_flags, directory)
    if options.flag("help"):
        terminal.say(usage(name, command))
        return 0
    if options.flag("no-color"):
        terminal.drop_color()
    return command.run(options, terminal)


def _from_environment(name: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(name, ""))
    except ValueError as problem:
        raise error("Invalid command-line option", f"{name} cannot be read: {problem}.") from None


def _overview() -> str:
    listed = "".join(f"  {name:<12}{summary}\n" for name, summary in COMMANDS.items())
    return f"Usage: headway [-chdir=DIRECTORY] COMMAND [options]\n\n{listed}\nEach command has -help.\n"
