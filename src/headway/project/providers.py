"""Which providers a directory needs, and how each of them is started."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from headway.addresses import BUILTIN_PROVIDER, DEMO_PROVIDER, ProviderSource
from headway.backends.kind import Machine
from headway.builtin import store
from headway.config.model import Config
from headway.diagnostics import Diagnostic
from headway.engine.providers.pool import ProviderPool
from headway.install.installed import Needs, find_installed
from headway.project.stores import remote_state_reader
from headway.providers.interface import Provider
from headway.state.model import State

if TYPE_CHECKING:
    from headway.encryption import Encryption


def providers_needed(config: Config | None, state: State | None) -> Needs:
    """The state's providers come first, so that its spelling of them wins."""
    needs: dict[ProviderSource, Sequence[str]] = {}
    if state:
        needs |= {stored.provider.source: () for stored in state.objects.values()}
    needs |= config.provider_versions if config else {}
    if store.is_used(config, state):
        needs[BUILTIN_PROVIDER] = (store.VERSION,)
    return needs


def offer_providers(
    pool: ProviderPool, machine: Machine, needs: Needs, encryption: "Encryption | None" = None
) -> tuple[dict[ProviderSource, str], list[Diagnostic]]:
    """Start the installed providers. Returns their versions, and warnings.

    `encryption` serves `terraform_remote_state`.
    """
    attached = running_providers(machine)
    packaged = {source: versions for source, versions in needs.items() if source not in attached}
    installed, warnings = find_installed(machine.directory, packaged, machine.environment)
    if BUILTIN_PROVIDER in needs:
        with_store = store.VERSION in needs[BUILTIN_PROVIDER]
        pool.offer(BUILTIN_PROVIDER, partial(_built_in, machine, encryption, with_store=with_store))
    for source in needs:
        if source in attached:
            pool.offer(source, attached[source])
        elif found := installed.get(source):
            launch = partial(
                _launch,
                machine,
                found.source,
                found.executable,
                checksum=found.checksum,
                plugin_cache=found.plugin_cache,
            )
            pool.offer(found.source, launch)
        elif source == DEMO_PROVIDER:
            launch = partial(_launch, machine, source, Path(sys.executable), "-P", "-m", "headway.demo")
            pool.offer(source, launch)
    return {source: found.version for source, found in installed.items()}, warnings


def running_providers(machine: Machine) -> Mapping[ProviderSource, Callable[[], Provider]]:
    """How to reach each provider that is running already, and so needs no package."""
    if not machine.environment.get("TF_REATTACH_PROVIDERS"):
        return {}
    from headway.providers.reattach import reattached

    return reattached(machine.environment)


def _built_in(machine: Machine, encryption: "Encryption | None", *, with_store: bool) -> Provider:
    from headway.builtin.provider import BuiltinProvider

    return BuiltinProvider(remote_state_reader(machine, encryption), with_store=with_store)


def _launch(
    machine: Machine,
    source: ProviderSource,
    executable: Path,
    *arguments: str,
    checksum: str = "",
    plugin_cache: Path | None = None,
) -> Provider:
    from headway.providers.plugin import PluginProvider

    return PluginProvider(
        executable, source, machine.directory, machine.environment, arguments, checksum, plugin_cache
    )
