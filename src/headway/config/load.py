"""Loading a whole configuration: the root module, and each module that it calls."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from headway.addresses import ModulePath, ProviderSource, quote
from headway.config.calls import check_arguments
from headway.config.files import Disk, Files, Snapshot, join, link_entry
from headway.config.model import Config, Module, ModuleCall, ModuleNode
from headway.config.module import is_configuration, read_module
from headway.config.wiring import Wiring
from headway.diagnostics import Diagnostics, error


def load_config(directory: Path) -> Config:
    """Raises one `HeadwayError` with all that is wrong. A directory with no files is an empty module."""
    try:
        return _Loader(Disk(directory)).load()
    except OSError as failure:
        raise error(
            "Unreadable module directory", f"{directory} cannot be read: {failure.strerror}."
        ) from None


def load_snapshot(files: Mapping[str, str]) -> Config:
    """Load a configuration again from its `Config.files`."""
    return _Loader(Snapshot(files)).load()


class _Loader:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._problems = Diagnostics()
        self._texts: dict[str, str] = {}
        self._modules: dict[str, Module] = {}
        self._faulty: set[Module] = set()
        """These may lack some of their blocks, so a check that involves one could raise a false alarm."""

    def load(self) -> Config:
        module = self._module(".")
        wiring = None if module in self._faulty else Wiring((), module, None, self._problems)
        root = self._node((), (module,), None, wiring)
        self._problems.raise_errors()
        modules = {node.path: node for node in root.walk()}
        return Config(
            root, modules, self._texts, _provider_versions(self._modules.values()), list(self._problems)
        )

    def _module(self, directory: str) -> Module:
        if directory not in self._modules:
            sources, problems = [], Diagnostics()
            for name in filter(is_configuration, self._files.names(directory)):
                with problems.gathering():
                    sources.append(self._files.read(join(directory, name)))
            self._texts.update((source.name, source.text) for source in sources)
            self._modules[directory] = read_module(directory, sources, problems)
            self._problems.add(*problems)
            if problems.failed:
                self._faulty.add(self._modules[directory])
        return self._modules[directory]

    def _node(
        self, path: ModulePath, chain: tuple[Module, ...], call: ModuleCall | None, wiring: Wiring | None
    ) -> ModuleNode:
        """`chain` has the modules from the root down to this one."""
        providers, children = wiring.used() if wiring else {}, {}
        for name, inner in chain[-1].calls.items():
            with self._problems.gathering():
                child, below = self._called(inner, chain), None
                if child not in self._faulty:
                    check_arguments(inner, child, self._problems)
                    below = Wiring((*path, name), child, (wiring, inner), self._problems) if wiring else None
                children[name] = self._node((*path, name), (*chain, child), inner, below)
        return ModuleNode(path, chain[-1], call, children, providers)

    def _called(self, call: ModuleCall, chain: tuple[Module, ...]) -> Module:
        written = join(chain[-1].directory, call.source.replace("\\", "/"))
        try:
            child = self._module(self._files.locate(written))
        except (OSError, ValueError) as failure:
            reason = failure.strerror if isinstance(failure, OSError) else failure
            detail = f'The directory {quote(written)} of module "{call.name}" cannot be read: {reason}.'
            raise error("Unreadable module directory", detail, call.range) from None
        if child.directory != written:
            self._texts[link_entry(written)] = child.directory
        if child in chain:
            circle = " -> ".join(each.directory for each in (*chain[chain.index(child) :], child))
            raise error(
                "Module calls itself", f"These directories call each other without end: {circle}.", call.range
            )
        return child


def _provider_versions(modules: Iterable[Module]) -> dict[ProviderSource, list[str]]:
    needs: dict[ProviderSource, list[str]] = {}
    for module in modules:
        named = [
            *((name, each.versions) for name, each in module.requirements.items()),
            *((local.name, each.versions) for local, each in module.providers.items()),
            *((each.provider.name, "") for each in module.resources.values()),
        ]
        for name, versions in named:
            constraints = needs.setdefault(module.source_of(name), [])
            if versions and versions not in constraints:
                constraints.append(versions)
    return needs
