"""Making a working directory ready: its modules, its state and its providers."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from headway.install import InitReport, install_providers, record_modules
from headway.project.directory import WorkingDirectory, providers_needed


class InitOptions(Struct, frozen=True, kw_only=True):
    plugin_dirs: Sequence[str | Path] = ()
    upgrade: bool = False


def initialize(directory: WorkingDirectory, options: InitOptions) -> InitReport:
    path, environment, config = directory.path, directory.environment, directory.load_config()
    needs = providers_needed(config, directory.open_store().read())
    report = install_providers(
        path, needs, environment, plugin_dirs=options.plugin_dirs, upgrade=options.upgrade
    )
    calls = [(node.path, node.call.source, node.module.directory) for node in config.root.walk() if node.call]
    record_modules(path, environment, calls)
    return replace(report, warnings=[*config.warnings, *report.warnings])
