"""Running Terraform's or OpenTofu's CLI in a test."""

import subprocess
from collections.abc import Mapping
from pathlib import Path


def run_other_tool(
    cli: Path, command: str, directory: Path, environment: Mapping[str, str], *, code: int = 0
) -> str:
    """Everything that it printed, once it has ended with the expected exit code."""
    done = subprocess.run(
        [cli, *command.split(), "-no-color"],
        cwd=directory,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )
    assert done.returncode == code, done.stdout
    return done.stdout
