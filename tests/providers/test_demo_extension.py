"""Both ends of the extension protocol together: our client, and the demo provider on the SDK."""

import asyncio
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from headway.addresses import ProviderSource
from headway.providers.interface import RemoteObject
from headway.providers.plugin import PluginProvider
from headway.values import NULL
from tests.support.plugins import Recorder, accepted, config_of, configure, create, until


@asynccontextmanager
async def demo(directory):
    source = ProviderSource.parse("demo")
    provider = PluginProvider(Path(sys.executable), source, directory, {}, ["-m", "headway.demo"])
    try:
        await configure(provider, dir="cloud")
        yield provider
    finally:
        await provider.close()


async def test_a_disk_reports_its_wait_and_is_made_once_for_a_token(tmp_path):
    channel = Recorder("token")
    async with demo(tmp_path) as provider:
        first = await create(provider, "demo_disk", channel, name="abc", seconds=1)
        again = await create(provider, "demo_disk", Recorder("token"), name="abc", seconds=1)
        id = accepted(first).value.entries["id"]
        read = accepted(await provider.read("demo_disk", first.object, NULL, channel=Recorder()))
    assert (read.value.entries["name"], accepted(again).value.entries["id"]) == ("abc", id)
    assert again.token_honoured
    assert "formatting" in {status.phase for status in channel.statuses}
    (reached, unfinished), loan = channel.happened[:2]
    assert (reached.value.entries["id"], unfinished.step, loan) == (id, "become_ready", "lend")


async def test_a_stopped_create_gives_the_disk_as_unfinished(tmp_path):
    channel = Recorder("token")
    async with demo(tmp_path) as provider:
        config = await config_of(provider, "demo_disk", name="abc", seconds=60)
        planned = accepted(
            await provider.plan("demo_disk", RemoteObject(NULL), config, config, NULL, channel=Recorder())
        )
        creating = asyncio.create_task(
            provider.apply("demo_disk", NULL, planned, config, NULL, channel=channel)
        )
        await until(lambda: "lend" in channel.happened)
        await provider.stop()
        answer = await asyncio.wait_for(creating, 20)
    assert (answer.failed, answer.unfinished.step) == (True, "become_ready")
    assert answer.object.value.entries["name"] == "abc"
