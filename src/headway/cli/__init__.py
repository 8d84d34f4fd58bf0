"""The command line. Each command is one file: flags in, a library call, an exit code out."""

import enum
import gc
import os
import sys
import warnings

from headway.system.descriptors import allow_many_files, reserve_standard_descriptors
from headway.system.imports import import_sparingly
from headway.system.signals import interrupt_on_signals


def run() -> None:
    """The `headway` program."""
    try:
        _set_up_process()
        from headway.cli.main import main

        # All is written and every provider has ended. Taking the interpreter apart would only add delay.
        os._exit(main(sys.argv))
    except KeyboardInterrupt:
        os._exit(1)


def _set_up_process() -> None:
    interrupt_on_signals()
    reserve_standard_descriptors()
    if sys.getfilesystemencoding() != "utf-8":
        # Arguments, variables and file names are UTF-8 whatever the locale, and Python settles that at start.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    allow_many_files()
    import_sparingly()
    # A run builds a great many values and hardly any cycles, so collecting often would only cost time.
    gc.set_threshold(2_000_000, 20, 100)
    # This hook, which Python 3.12 has dropped, is never reached but slows every look at an enum's member.
    if "__getattr__" in vars(enum.EnumType):
        delattr(enum.EnumType, "__getattr__")
    # A second signal cancels jobs that have not begun.
    warnings.filterwarnings("ignore", "coroutine .* was never awaited")
