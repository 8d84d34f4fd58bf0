"""A provider that is a process of our own."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from headway.addresses import ProviderSource
from headway.providers.cache import cache_file
from headway.providers.link import Link
from headway.providers.process import PluginProcess
from headway.providers.remote import RemoteProvider


class PluginProvider(RemoteProvider):
    """Making one starts its process, and raises `HeadwayError` if the file cannot be run at all."""

    def __init__(
        self,
        executable: Path,
        source: ProviderSource,
        directory: Path,
        environment: Mapping[str, str],
        arguments: Sequence[str] = (),
    ) -> None:
        # With arguments the file is an interpreter, which stays the same while the provider changes.
        remembered = None if arguments else cache_file(executable, environment)
        self._process = PluginProcess(executable, source, directory, environment, arguments)
        super().__init__(Link(self._process, remembered))

    @property
    def pid(self) -> int:
        return self._process.pid

    def kill(self) -> None:
        """End the process now. Needs no event loop."""
        self._link.kill()
