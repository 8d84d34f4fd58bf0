"""Driving a provider by hand, with no engine, and watching processes."""

import asyncio
import os
import sys
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from headway.addresses import Mode, ProviderSource
from headway.providers.interface import Answer, Provider, RemoteObject
from headway.providers.plugin import PluginProvider
from headway.schema.model import BlockSchema, Nesting
from headway.values import NULL, Value
from headway.values.json import from_data


@asynccontextmanager
async def started(
    executable: Path, directory: Path, environment: Mapping[str, str]
) -> AsyncIterator[PluginProvider]:
    name = executable.name.removeprefix("terraform-provider-").partition("_")[0]
    provider = PluginProvider(executable, ProviderSource.parse(name), directory, environment)
    try:
        yield provider
    finally:
        await provider.close()


def filled(block: BlockSchema, **arguments: object) -> Value:
    """What a block with only these arguments evaluates to."""
    empty = {name: [] for name, each in block.blocks.items() if each.nesting in (Nesting.LIST, Nesting.SET)}
    return from_data(empty | arguments, block.type)


async def config_of(
    provider: Provider, type: str, mode: Mode = Mode.MANAGED, /, **arguments: object
) -> Value:
    return filled((await provider.schema()).resources[mode][type].block, **arguments)


async def configure(provider: Provider, **arguments: object) -> None:
    checked = accepted(
        await provider.validate_configuration(filled((await provider.schema()).provider, **arguments))
    )
    accepted(await provider.configure(checked.value))


async def create(provider: Provider, type: str, /, **arguments: object) -> Answer:
    config = await config_of(provider, type, **arguments)
    accepted(await provider.validate(Mode.MANAGED, type, config))
    planned = accepted(await provider.plan(type, RemoteObject(NULL), config, config, NULL))
    return await provider.apply(type, NULL, planned, config, NULL)


def accepted(answer: Answer) -> RemoteObject:
    assert not answer.failed, answer.complaints
    return answer.object


def is_running(pid: int) -> bool:
    """A zombie is not: in a container, nobody may be there to reap an orphan."""
    try:
        os.kill(pid, 0)
        return sys.platform != "linux" or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except (ProcessLookupError, FileNotFoundError):
        return False


async def until(condition: Callable[[], object], seconds: float = 20) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(0.01)
