"""Which commands there are. Each is a file, so a run imports only its own."""

import os
from importlib import import_module

ROOT = "headway.cli.commands"


def commands_in(package: str) -> dict[str, str]:
    """Each command of a package, with its module. A command with subcommands is a package itself."""
    folders = getattr(import_module(package), "__path__", [])
    names = (entry.partition(".")[0] for folder in folders for entry in sorted(os.listdir(folder)))
    return {name.replace("_", "-"): f"{package}.{name}" for name in names if not name.startswith("_")}
