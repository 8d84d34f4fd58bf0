"""A pipe that turns what a command prints into lines, as it comes."""

import asyncio
import os
import subprocess
from codecs import getincrementaldecoder
from collections.abc import Callable
from io import IncrementalNewlineDecoder
from typing import Self

LINGER_SECONDS = 1.0
"""How long a finished command's children, such as a `tee`, may go on printing."""
TAIL_LENGTH = 8192
MAX_LINE_LENGTH = 65536
"""A longer line is given in pieces."""
_DISCARD = ("/bin/sh", "-c", "exec 3<&0 >/dev/null 2>&1; cat <&3 &")


class Output:
    """A context manager. Give `inlet` to the command to write to, and await `finish` when it has ended."""

    def __init__(self, on_line: Callable[[str], None]) -> None:
        self.tail = ""
        """The end of all that was printed."""
        self._on_line = on_line
        self._partial = ""
        self._decoder = IncrementalNewlineDecoder(getincrementaldecoder("utf-8")("replace"), translate=True)
        self._loop = asyncio.get_running_loop()
        self._ended = asyncio.Event()
        self._outlet, self.inlet = os.pipe()
        self._open = [self._outlet, self.inlet]

    def __enter__(self) -> Self:
        self._loop.add_reader(self._outlet, self._read)
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.remove_reader(self._outlet)
        for descriptor in self._open:
            os.close(descriptor)

    async def finish(self) -> None:
        os.close(self._open.pop())
        try:
            await asyncio.wait_for(self._ended.wait(), LINGER_SECONDS)
        except TimeoutError:
            self._loop.remove_reader(self._outlet)
            # A background child still holds the pipe, and would die of writing to it with no reader.
            subprocess.run(_DISCARD, stdin=self._outlet, cwd="/", env={"PATH": os.defpath}, process_group=0)
        if self._partial:
            self._on_line(self._partial)

    def _read(self) -> None:
        data = os.read(self._outlet, 65536)
        if not data:
            self._loop.remove_reader(self._outlet)
            self._ended.set()
        text = self._decoder.decode(data, final=not data)
        self.tail = (self.tail + text)[-TAIL_LENGTH:]
        *lines, self._partial = (self._partial + text).split("\n")
        if len(self._partial) > MAX_LINE_LENGTH:
            lines.append(self._partial)
            self._partial = ""
        for line in lines:
            self._on_line(line)
