"""A process group for a provider or a command, which ends when we do, however we end.

A group of its own keeps the terminal's Ctrl-C from a child until we have decided what to do about it.
Its leader is a watchdog: a shell that reads from a pipe which only we hold, and kills the group once the
kernel closes that. It is there before any other member, so no moment is unguarded, and until we reap it
the group's id cannot pass to strangers.
"""

import os
import signal
import subprocess
from contextlib import suppress

# A member that reads the terminal would stop the whole group for good, so that ends it too.
_WATCHDOG = """
trap '' HUP INT QUIT TERM
trap 'echo terminal; kill -9 0' TTIN TTOU
read line
[ -z "$1" ] || rm -rf -- "$1"
kill -9 0
"""


class ProcessGroup:
    """Start members with `process_group=group.id`. If we are killed, the directory `scratch` goes too."""

    def __init__(self, scratch: str = "") -> None:
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "headway-watchdog", scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": os.defpath},
            process_group=0,
        )
        self.id = self._watchdog.pid
        self.wanted_terminal = False
        """Whether it was ended for trying to prompt the user. Known once it is killed or released."""
        self._over = False

    def terminate(self) -> None:
        """Ask every member to end."""
        self._signal(signal.SIGTERM)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)
        self.release()

    def release(self) -> None:
        """Stop watching, and let what still runs go on. After this, `kill` does nothing."""
        if not self._over:
            self._over = True
            self._watchdog.kill()
            self._watchdog.wait()
            self.wanted_terminal = bool(self._watchdog.communicate()[0])

    def _signal(self, number: int) -> None:
        if not self._over:
            # With only dead members left, macOS says that it is not permitted.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.id, number)
