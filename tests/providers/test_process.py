"""Providers that do not start, that crash, and that are left behind."""

import asyncio
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from headway.addresses import Mode, ProviderSource
from headway.diagnostics import HeadwayError
from headway.providers import process
from headway.providers.panic import panic_trace
from headway.providers.plugin import PluginProvider
from headway.values import NULL
from tests.support.plugins import config_of, configure, is_running, started, until


@pytest.fixture
def temporary():
    """A TMPDIR short enough for a socket, which pytest's own may not be."""
    with tempfile.TemporaryDirectory(dir="/tmp", prefix="a b%?#") as name:
        yield Path(name)


def script(directory, text):
    file = directory / "terraform-provider-odd"
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)
    return file


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("echo hunter2 >&2; exit 3", r"ended before announcing itself \(exit status 3\)"),
        ("exec python-that-is-missing", "a program that it needs may be missing"),
        (
            f"echo hunter2 >&2; exec {shlex.quote(sys.executable)} -c 'import cloud_client'",
            r"(?s)Traceback .* line 1, in <module>.*\nModuleNotFoundError: No module named 'cloud_client'$",
        ),
        ("echo hunter2; sleep 60", "not a plugin's handshake"),
        ("echo '1|4|unix|s|netrpc|'; sleep 60", "speaks version 4 of the plugin protocol"),
        ("echo '1|5|unix|s|netrpc|'; sleep 60", "does not speak gRPC"),
        ("echo '1|6|tcp|s|grpc|'; sleep 60", "must end with a port"),
        ("echo '1|6|unix|s|grpc|MIIC'; sleep 60", "its certificate cannot be read"),
    ],
)
async def test_a_bad_handshake_is_explained_to_every_caller(tmp_path, text, cause):
    async with started(script(tmp_path, text), tmp_path, {}) as provider:
        for _ in range(2):
            with pytest.raises(HeadwayError, match=cause) as raised:
                await provider.schema()
            assert "hunter2" not in str(raised.value)
        assert not is_running(provider.pid)


async def test_a_silent_program_is_not_waited_for_forever(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "HANDSHAKE_SECONDS", 0.05)
    async with started(script(tmp_path, "sleep 60"), tmp_path, {}) as provider:
        with pytest.raises(HeadwayError, match="did not announce itself"):
            await provider.schema()


@pytest.mark.parametrize(
    ("content", "mode", "cause"),
    [
        (None, 0, "there is no such file"),
        ("#!/bin/sh", 0o644, "the file is not executable"),
        ("MZ", 0o755, "it is not a program for this machine"),
        ("#!/no/such/python", 0o755, "its interpreter or loader is missing"),
    ],
)
def test_a_file_that_cannot_be_run_says_why(tmp_path, temporary, content, mode, cause):
    file = tmp_path / "provider"
    if content:
        file.write_text(content)
        file.chmod(mode)
    with pytest.raises(HeadwayError, match=cause):
        PluginProvider(file, ProviderSource.parse("odd"), tmp_path, {"TMPDIR": str(temporary)})
    assert not os.listdir(temporary)


async def test_a_crash_shows_its_panic_trace(lab, tmp_path, capfd):
    async with started(lab.provider("postgresql"), tmp_path, lab.environment) as provider:
        config = await config_of(provider, "postgresql_schemas", Mode.DATA, database="a")
        # It was never configured, so it has no client to read with.
        calls = [provider.read_data("postgresql_schemas", config, NULL) for _ in range(3)]
        failures = await asyncio.gather(*calls, return_exceptions=True)
        await provider.stop()
    [message] = {str(each) for each in failures}
    assert "hashicorp/postgresql ended unexpectedly (exit status 2)" in message
    assert "\npanic: interface conversion" in message
    assert "postgresql/helpers.go:" in message
    assert capfd.readouterr() == ("", "")


def test_logs_around_and_within_a_trace_are_left_out():
    trace = [
        "panic: boom",
        "[signal SIGSEGV: code=0x1]",
        "",
        "goroutine 7 [running]:",
        "main.(*T).f({0x1, 0x2?})",
        "\t/a/main.go:12 +0x1d",
    ]
    logs = ["panic: hunter2 was in a body", '{"@message":"hunter2"}', "[DEBUG] login(hunter2)", "\thunter2"]
    stderr = [
        *logs,
        *trace[:1],
        *logs[1:],
        *trace[1:5],
        *logs[1:],
        *trace[5:],
        "goroutine 8 [select]:",
        "main.g()",
    ]
    assert panic_trace("\n".join(stderr)) == "\n".join(trace)
    assert panic_trace("\n".join(logs)) == ""


async def test_a_killed_provider_is_an_error_that_names_the_signal(lab, tmp_path):
    async with started(lab.provider("null"), tmp_path, lab.environment) as null:
        await configure(null)
        os.kill(null.pid, signal.SIGKILL)
        with pytest.raises(HeadwayError, match="signal 9; the machine may have run out of memory"):
            await configure(null)


async def test_the_socket_is_private_and_nothing_is_left(lab, tmp_path, temporary):
    async with started(lab.provider("null"), tmp_path, lab.environment | {"TMPDIR": str(temporary)}) as null:
        await configure(null)
        [socket] = temporary.glob("*/*")
        assert socket.is_socket()
        assert socket.parent.stat().st_mode & 0o777 == 0o700
        assert os.getpgid(null.pid) != os.getpgid(0)
    await null.close()
    assert not is_running(null.pid)
    assert not os.listdir(temporary)
    with pytest.raises(HeadwayError, match="already been ended"):
        await configure(null)


async def test_a_provider_does_not_preempt_the_engine_on_linux(lab, tmp_path):
    async with started(lab.provider("null"), tmp_path, lab.environment) as null:
        assert sys.platform != "linux" or os.sched_getscheduler(null.pid) == os.SCHED_BATCH


async def test_a_provider_that_picks_its_own_socket_is_tidied_up_after(lab, tmp_path, temporary):
    old = script(tmp_path, f"unset PLUGIN_UNIX_SOCKET_DIR; exec '{lab.provider('null')}'")
    async with started(old, tmp_path, lab.environment | {"TMPDIR": str(temporary)}) as null:
        await configure(null)
        [socket] = temporary.glob("plugin*")
        assert socket.stat().st_mode & 0o777 == 0o600
    assert not os.listdir(temporary)


async def test_a_deep_temporary_directory_is_no_obstacle(lab, tmp_path):
    deep = tmp_path / ("long" * 30)
    deep.mkdir()
    async with started(lab.provider("null"), tmp_path, lab.environment | {"TMPDIR": str(deep)}) as null:
        await configure(null)
        assert not os.listdir(deep)


ENGINE = """
import asyncio, os, pathlib, sys, time
from headway.addresses import ProviderSource
from headway.providers.plugin import PluginProvider

async def main():
    await provider.schema()
    print(provider.pid, flush=True)
    time.sleep(60)

provider = PluginProvider(pathlib.Path(sys.argv[1]), ProviderSource.parse("null"), pathlib.Path(), os.environ)
asyncio.run(main())
"""


async def test_no_provider_outlives_a_killed_engine(lab, tmp_path, temporary):
    with_child = script(tmp_path, f"sleep 60 & echo $! > child; exec '{lab.provider('null')}'")
    command = [sys.executable, "-c", ENGINE, with_child]
    environment = lab.environment | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE) as engine:
        pids = int(engine.stdout.readline()), int((tmp_path / "child").read_text())
        assert all(map(is_running, pids))
        engine.kill()
    await until(lambda: not any(map(is_running, pids)))
    assert not os.listdir(temporary)
