"""Letting headway and the peers run a provider that is a Python module."""

import shlex
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
PLUGIN_ENVIRONMENT = {
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": "5,6",
}


def override(work, name, *arguments):
    """Have `example/NAME` be `python -m ARGUMENTS` in this directory, with no init."""
    home = work.path / "plugins"
    home.mkdir()
    program = home / f"terraform-provider-{name}"
    program.write_text(f"#!/bin/sh\nexec {shlex.join([sys.executable, '-m', *map(str, arguments)])}\n")
    program.chmod(0o755)
    (home / "tfrc").write_text(
        f'provider_installation {{\n  dev_overrides {{ "example/{name}" = "{home}" }}\n}}\n'
    )
    work.environment |= {"TF_CLI_CONFIG_FILE": str(home / "tfrc"), "PYTHONPATH": str(REPOSITORY)}
    (work.path / "versions.tf").write_text(requiring(name, f"example/{name}"))


def requiring(name, source):
    return f'terraform {{\n  required_providers {{\n    {name} = {{ source = "{source}" }}\n  }}\n}}\n'
