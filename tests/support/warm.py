"""Runs of headway that are forked from a process which has its modules loaded already.

Starting Python is most of what a short run costs. Each run is still a process of its own, with its own
directory and environment. A test of start-up, signals or the terminal wants the plain `Work`.
"""

import multiprocessing
import os
import resource
import shlex
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.work import HEADWAY, Work

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, "tests.support.preloaded"])


class WarmWork(Work):
    def run(self, arguments, *, exit=0, cli=None, input="", limits=(), patches=None):
        """`limits` pairs each `resource.RLIMIT_` with its value. `patches` sets constants by name."""
        if cli:
            return super().run(arguments, exit=exit, cli=cli, input=input)
        with TemporaryDirectory() as scratch:
            Path(scratch, "input").write_text(input, "utf-8")
            given = shlex.split(arguments), self.path, self.environment, limits, patches or {}, scratch
            (process := _FORKS.Process(target=_run, args=given)).start()
            try:
                process.join(180)
            finally:
                process.kill()
            output = Path(scratch, "output").read_text("utf-8")
        assert process.exitcode == exit, output
        assert "Internal error" not in output and "Traceback" not in output, output
        return output


def _run(arguments, directory, environment, limits, patches, scratch):
    from headway.cli import run

    os.dup2(os.open(Path(scratch, "input"), os.O_RDONLY), 0)
    sys.stdin = os.fdopen(0)
    output = os.open(Path(scratch, "output"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for descriptor in (1, 2):
        os.dup2(output, descriptor)
    for kind, most in limits:
        resource.setrlimit(kind, (most, most))
    for name, value in patches.items():
        pytest.MonkeyPatch().setattr(name, value)
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = [str(HEADWAY), *arguments]
    run()
