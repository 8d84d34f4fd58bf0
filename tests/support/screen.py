"""A command in a real pseudo-terminal, with the screen that a user would see."""

import fcntl
import os
import pty
import re
import select
import struct
import termios
import time

import pyte


class Screen:
    def __init__(self, work, arguments, *, cli=None, columns=100, lines=30):
        self._own, theirs = pty.openpty()
        self._screen = pyte.HistoryScreen(columns, lines, history=10_000)
        self._stream = pyte.ByteStream(self._screen)
        self.raw = b""
        self.resize(columns, lines)
        self._process = work.start(
            arguments,
            cli=cli,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._own)

    def resize(self, columns, lines):
        self._screen.resize(lines, columns)
        fcntl.ioctl(self._own, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))

    def type(self, text):
        os.write(self._own, text.encode())

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self._screen.display).rstrip()

    def wait_for(self, pattern):
        """The screen, as soon as it matches."""
        deadline = time.monotonic() + 60
        while not re.search(pattern, self.text, re.MULTILINE):
            assert self._read() and time.monotonic() < deadline, f"never saw {pattern}:\n{self.text}"
        return self.text

    def finish(self, exit=0):
        """All that is left once the command has ended, with what has scrolled away."""
        deadline = time.monotonic() + 60
        while self._read():
            assert time.monotonic() < deadline, self.text
        assert self._process.wait() == exit, self.text
        columns = range(self._screen.columns)
        above = ["".join(line[at].data for at in columns).rstrip() for line in self._screen.history.top]
        return "\n".join([*above, self.text])

    def _read(self):
        """Take all that has come, so that no frame is seen half drawn. False once the command has gone."""
        wait = 1
        while select.select([self._own], [], [], wait)[0]:
            try:
                data = os.read(self._own, 65536)
            except OSError:
                data = b""
            if not data:
                return wait < 1
            self.raw += data
            self._stream.feed(data)
            wait = 0.005
        return True
