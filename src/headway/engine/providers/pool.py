"""The providers' processes: one for each configuration, kept from a plan to its apply where that is safe.

A provider is started as soon as it is offered, so that it boots while the configuration is read. That
first process answers the calls that need no configuration, and the first configuration takes it over.
A process can be configured only once, so a configuration that has changed gets a new one.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from headway.addresses import Address, ProviderAddress, ProviderSource
from headway.diagnostics import Diagnostics
from headway.providers.interface import Provider
from headway.schema.model import ProviderFunction, ProviderSchema
from headway.system.reaping import reaping_at_the_end
from headway.values import Value, is_known, same


class Configuration(Protocol):
    address: ProviderAddress
    settings: Value
    allows_deferral: bool

    async def configure(self, provider: Provider, diagnostics: Diagnostics) -> None: ...


class _Process(Struct):
    provider: Provider
    configuration: Configuration
    configuring: asyncio.Task[Provider]


class ProviderPool:
    def __init__(self) -> None:
        self.schemas: dict[ProviderSource, ProviderSchema] = {}
        self._launchers: dict[ProviderSource, Callable[[], Provider]] = {}
        self._spellings: dict[ProviderSource, ProviderSource] = {}
        self._running: list[Provider] = []
        self._first: dict[ProviderSource, Provider] = {}
        self._unconfigured: dict[ProviderSource, Provider] = {}
        self._configured: dict[ProviderAddress, _Process] = {}
        self._serving_functions: list[Provider] = []
        self._worn: dict[ProviderAddress, _Process] = {}

    def offer(self, source: ProviderSource, launch: Callable[[], Provider]) -> None:
        """Say how to start a provider, and start it. `source` is spelled as the state is to spell it."""
        self._launchers[source] = launch
        self._spellings[source] = source
        self.any_of(source)

    def spelling(self, source: ProviderSource) -> ProviderSource:
        return self._spellings[source]

    def _launch(self, source: ProviderSource) -> Provider:
        self._running.append(provider := self._launchers[source]())
        return provider

    def any_of(self, source: ProviderSource) -> Provider:
        """A provider for the calls that need no configuration."""
        if source not in self._first:
            self._first[source] = self._unconfigured[source] = self._launch(source)
        return self._first[source]

    async def load_schemas(self) -> Mapping[ProviderSource, ProviderSchema]:
        missing = {source: self.any_of(source) for source in self._launchers if source not in self.schemas}
        found = await asyncio.gather(*(provider.schema() for provider in missing.values()))
        self.schemas.update(zip(missing, found, strict=True))
        return self.schemas

    async def functions(self, source: ProviderSource) -> Mapping[str, ProviderFunction]:
        """A provider's functions, which can be called until the next `retire`."""
        self._serving_functions.append(provider := self.any_of(source))
        return await provider.functions()

    def configured(
        self, configuration: Configuration, diagnostics: Diagnostics, instance: Address | None = None
    ) -> Awaitable[Provider]:
        """`instance` is what it is wanted for, so that a test's pool can answer with a mock."""
        process = self._configured.get(configuration.address)
        if process is None or process.configuration is not configuration:
            process = self._process_for(configuration, process, diagnostics)
            process.provider.allow_deferral(configuration.allows_deferral)
        return process.configuring

    def _process_for(
        self, configuration: Configuration, earlier: _Process | None, diagnostics: Diagnostics
    ) -> _Process:
        settings = configuration.settings
        if earlier and is_known(settings) and same(earlier.configuration.settings, settings):
            earlier.configuration = configuration
            return earlier
        source = configuration.address.source
        provider = self._unconfigured.pop(source, None) or self._launch(source)
        worn = self._worn.pop(configuration.address, None)
        if worn and is_known(settings) and same(worn.configuration.settings, settings):
            provider.succeed(worn.provider)

        async def configure() -> Provider:
            if earlier:
                await self._close(earlier)
            await configuration.configure(provider, diagnostics)
            return provider

        process = _Process(provider, configuration, asyncio.create_task(configure()))
        self._configured[configuration.address] = process
        return process

    async def retire(self, outdated: Collection[ProviderAddress] | None = None) -> None:
        """Between two phases, close the processes of these provider blocks, or with `None`, of all.

        A process that has answered very many calls is closed too, since it holds on to their memory.
        """
        self._serving_functions.clear()
        self._worn.clear()
        for address, process in list(self._configured.items()):
            is_outdated = outdated is None or replace(address, key=None) in outdated
            if is_outdated or process.provider.is_worn:
                if not is_outdated:
                    self._worn[address] = process
                del self._configured[address]
                await self._close(process)

    async def _close(self, process: _Process) -> None:
        provider = process.provider
        source = process.configuration.address.source
        if provider not in self._serving_functions:
            if self._first.get(source) is provider:
                del self._first[source]
            await provider.close()
            self._running.remove(provider)

    async def stop(self) -> None:
        """Ask all running calls to end soon. A provider that was asked to stop is not configured again."""
        await asyncio.gather(*(provider.stop() for provider in self._running))
        self._configured.clear()
        self._unconfigured.clear()

    async def close(self) -> None:
        with reaping_at_the_end():
            await asyncio.gather(*(provider.close() for provider in self._running))
