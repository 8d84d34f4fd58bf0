"""The command line. Each command is one file: flags in, a library call, an exit code out."""

import gc
import os
import signal
import sys


def run() -> None:
    """The `headway` program."""
    # A run builds a great many values and hardly any cycles, so collecting often would only cost time.
    gc.set_threshold(500_000, 20, 100)
    # At a prompt too, SIGTERM must unwind, or a lock in a backend would stay held.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    from headway.cli.main import main

    code = main(sys.argv)
    # All is written and every provider has ended. Taking the interpreter apart would add nothing but delay.
    os._exit(code)
