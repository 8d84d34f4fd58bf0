"""Every command of the command line."""

from importlib import import_module

from headway.cli.catalog import ROOT, commands_in


def all_commands(package=ROOT, prefix=""):
    """Each `Command`, by its name: `plan`, `state mv`."""
    found = {}
    for name, home in commands_in(package).items():
        if command := getattr(import_module(home), "COMMAND", None):
            found[prefix + name] = command
        found |= all_commands(home, f"{prefix}{name} ")
    return found
