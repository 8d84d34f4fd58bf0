"""The life of a provider's process: its start, its handshake, and its end, wanted or not.

Terraform and OpenTofu always ask for mutual TLS. We first start a provider without it, which is quicker, and
as safe on a Unix socket in a private directory. One that then fails to announce itself, or that listens on
TCP, is started once more with our certificate.
"""

from __future__ import annotations

import asyncio
import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from headway.addresses import ProviderSource
from headway.diagnostics import HeadwayError, error
from headway.protocol.messages import VERSIONS
from headway.providers.greeting import read_greeting
from headway.providers.host import Handshake
from headway.providers.logs import ProviderLog, wanted_level
from headway.providers.panic import how_it_ended, missing_program, panic_trace, python_trace
from headway.providers.scratch import make_scratch, remove_scratch
from headway.providers.stderr import Listener, StderrReader
from headway.system.process_group import ProcessGroup
from headway.system.reaping import reap

if TYPE_CHECKING:
    from ssl import SSLContext

HANDSHAKE_SECONDS = 60
_MAGIC_COOKIE = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"

_need_tls: set[Path] = set()
"""Executables that were started twice, so that their further processes need not be."""


class PluginProcess:
    """Started at once. Raises `HeadwayError` if the file cannot be run at all."""

    def __init__(
        self,
        executable: Path,
        source: ProviderSource,
        directory: Path,
        environment: Mapping[str, str],
        arguments: Sequence[str] = (),
        log_settings: Mapping[str, str] = {},
        listener: Listener | None = None,
    ) -> None:
        """`log_settings` are for the provider alone. `environment` says what the user sees of its log."""
        self.source = source
        self._executable = executable.absolute()
        self._arguments = arguments
        self._directory = directory
        self._environment = {**environment, **log_settings}
        self._log_level = wanted_level(environment)
        self._listener = listener
        self._stray_socket: Path | None = None
        self._killing = threading.Lock()
        self._killed = False
        self._start(with_tls=self._executable in _need_tls)

    def _start(self, *, with_tls: bool) -> None:
        self._greeting = b""
        self._greeted = threading.Event()
        level = self._log_level
        self._log = ProviderLog(self.source, level, self._environment.get("TF_LOG_PATH")) if level else None
        try:
            self._spawn(with_tls)
        except OSError as fault:
            if self._log:
                self._log.close()
            raise self._failed_to_start(_why_it_cannot_run(fault, self._executable)) from None
        threading.Thread(target=self._drain_stdout, daemon=True).start()
        assert self._child.stderr
        self._stderr = StderrReader(self._child.stderr, self._listener, self._log)

    def _spawn(self, with_tls: bool) -> None:
        self._scratch = make_scratch(self._environment)
        self._group = ProcessGroup(self._scratch)
        self._tls: SSLContext | None = None
        environment = _plugin_environment(self._environment, self._scratch)
        try:
            if with_tls:
                self._tls, environment["PLUGIN_CLIENT_CERT"] = _client_context(self._scratch)
            self._child = subprocess.Popen(
                [self._executable, *self._arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=self._directory,
                env=environment,
                process_group=self._group.id,
                bufsize=0,
            )
        except BaseException:
            self._group.kill()
            os.rmdir(self._scratch)
            raise
        _keep_from_preempting(self._child.pid)

    def catch_up(self) -> bool:
        """Give the listener all that has been logged so far. False once the log has ended."""
        return self._stderr.catch_up()

    @property
    def pid(self) -> int:
        return self._child.pid

    async def handshake(self) -> Handshake:
        """Wait for the line that says where it listens. If that never comes or is wrong, end it and raise."""
        try:
            await self._await_greeting()
            if self._may_need_tls():
                self._end()
                self._start(with_tls=True)
                await self._await_greeting()
            if not self._greeting:
                said = self._stderr.tail()
                trace = self._trace() or python_trace(said) or missing_program(said)
                raise self._failed_to_start(f"it ended before announcing itself ({self._ending()})", trace)
            return self._accept_greeting()
        except HeadwayError:
            self.kill()
            raise

    async def _await_greeting(self) -> None:
        if not (self._greeted.is_set() or await asyncio.to_thread(self._greeted.wait, HANDSHAKE_SECONDS)):
            raise self._failed_to_start(f"it did not announce itself within {HANDSHAKE_SECONDS} seconds")
        if not self._greeting:
            await asyncio.to_thread(self.wait_for_end)

    def _may_need_tls(self) -> bool:
        """True if it failed to announce itself, or listens where any user of this machine can call it."""
        if self._tls or self._killed or self._group.wanted_terminal:
            return False
        try:
            return not isinstance(read_greeting(self._greeting).address, str)
        except ValueError:
            return True

    def _accept_greeting(self) -> Handshake:
        try:
            greeting = read_greeting(self._greeting)
        except ValueError as problem:
            if missing := missing_program(self._greeting.decode(errors="replace")):
                raise self._failed_to_start("a program that it needs is missing", missing) from None
            raise self._failed_to_start(str(problem)) from None
        if self._tls:
            _need_tls.add(self._executable)
        if isinstance(greeting.address, str):
            self._guard_socket(Path(greeting.address))
        if not greeting.certificate:
            return Handshake(greeting.protocol, greeting.address)
        tls = self._tls or _client_context(self._scratch)[0]
        try:
            tls.load_verify_locations(cadata=greeting.certificate)
        except OSError:
            raise self._failed_to_start("its certificate cannot be read") from None
        return Handshake(greeting.protocol, greeting.address, tls)

    def _guard_socket(self, socket: Path) -> None:
        """Older providers choose their own place for it, which others may be able to reach."""
        if socket.parent != Path(self._scratch) and socket.is_socket():
            self._stray_socket = socket
            with suppress(OSError):
                socket.chmod(0o600)

    def note_idle(self) -> None:
        self._group.return_terminal()

    def wait_for_end(self) -> bool:
        """Give a process that seems to be dying a moment to end. Returns False if it still runs."""
        try:
            self._child.wait(2)
        except subprocess.TimeoutExpired:
            return False
        self._end()
        self._stderr.finish()
        return True

    def crash(self) -> HeadwayError:
        """Make the error for the calls that were running. They all get an equal one, so it shows once."""
        detail = f"The provider {self.source.short} ended unexpectedly ({self._ending()})."
        if trace := self._trace():
            detail += f" This is a bug in the provider; its authors will want this trace:\n\n{trace}"
        return error("Provider crashed", detail)

    def kill(self) -> None:
        """End it and all that it started, and leave nothing behind. May be called again."""
        self._killed = True
        self._end()

    def _end(self) -> None:
        with self._killing:
            self._group.kill()
            self._child.kill()
            if self._killed:
                reap(self._child)
            else:
                self._child.wait()
            self._greeted.set()
            remove_scratch(self._scratch)
            if self._stray_socket:
                with suppress(OSError):
                    self._stray_socket.unlink()
                self._stray_socket = None
        if self._log:
            self._stderr.finish()

    def _ending(self) -> str:
        if self._group.wanted_terminal:
            return "it tried to prompt on the terminal while headway ran in the background"
        return (
            "it closed its output" if self._child.returncode is None else how_it_ended(self._child.returncode)
        )

    def _trace(self) -> str:
        return panic_trace(self._stderr.tail())

    def _failed_to_start(self, cause: str, more: str = "") -> HeadwayError:
        detail = f"Could not start {self.source.short} from {self._executable}: {cause}.\n\n{more}"
        return error("Failed to start provider", detail.strip())

    def _drain_stdout(self) -> None:
        assert self._child.stdout
        with self._child.stdout as pipe:
            self._greeting = pipe.readline(8192)
            self._greeted.set()
            while pipe.read(65536):
                pass


def _keep_from_preempting(pid: int) -> None:
    """A thread that our call wakes would take our core, before we have sent the next. Its share stays."""
    if sys.platform == "linux":
        with suppress(OSError):
            if os.sched_getscheduler(pid) == os.SCHED_OTHER:
                os.sched_setscheduler(pid, os.SCHED_BATCH, os.sched_param(0))


def _client_context(scratch: str) -> tuple[SSLContext, str]:
    from headway.protocol.tls import client_context

    return client_context(scratch)


def _plugin_environment(inherited: Mapping[str, str], scratch: str) -> dict[str, str]:
    # If we ourselves run under a plugin, its host's settings must not reach ours.
    foreign = ("PLUGIN_CLIENT_CERT", "PLUGIN_MULTIPLEX_GRPC", "PLUGIN_UNIX_SOCKET_GROUP")
    return {
        "GOGC": "400",
        **{name: text for name, text in inherited.items() if name not in foreign},
        "TF_PLUGIN_MAGIC_COOKIE": _MAGIC_COOKIE,
        "PLUGIN_PROTOCOL_VERSIONS": ",".join(map(str, VERSIONS)),
        "PLUGIN_UNIX_SOCKET_DIR": scratch,
    }


def _why_it_cannot_run(fault: OSError, executable: Path) -> str:
    if str(fault.filename) != str(executable):
        return str(fault)
    if isinstance(fault, FileNotFoundError):
        return "its interpreter or loader is missing" if executable.exists() else "there is no such file"
    if isinstance(fault, PermissionError):
        return "the file is not executable"
    return f"it is not a program for this machine ({fault.strerror})"
