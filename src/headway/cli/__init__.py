"""The command line. Each command is one file: flags in, a library call, an exit code out."""

import gc
import os
import sys


def run() -> None:
    """The `headway` program."""
    # A run builds a great many values and hardly any cycles, so collecting often would only cost time.
    gc.set_threshold(500_000, 20, 100)
    from headway.cli.main import main

    code = main(sys.argv)
    # All is written and every provider has ended. Taking the interpreter apart would add nothing but delay.
    os._exit(code)
