"""`init`: choose a version of each provider, put it where the peers would, and record it in the lock file."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from headway.addresses import ProviderSource
from headway.diagnostics import Diagnostic, Diagnostics, HeadwayError, error, warning
from headway.install.cli_config import Method, load_cli_config
from headway.install.hashes import Hasher
from headway.install.installed import Needs, outgrown, requirements
from headway.install.lock_file import LOCK_FILE, Locked, LockFile, read_lock_file, write_lock_file
from headway.install.packages import Package, executable_in, unpacked_path, unzip
from headway.install.search import Search, plugin_directories
from headway.install.sources import Folder
from headway.state.disk import data_directory
from headway.values.versions import Constraints


class Selected(Struct, frozen=True):
    """What init did about one provider."""

    source: ProviderSource
    version: str
    was_locked: bool
    """Whether the lock file already had this version."""
    origin: Path | None
    """Where it was installed from, or nothing if the package in the working directory was reused."""

    @property
    def reused(self) -> bool:
        return self.origin is None


class InitReport(Struct, frozen=True):
    providers: Sequence[Selected] = ()
    """Without the built-in provider and development overrides."""
    lock_file_changed: bool = False
    lock_file_created: bool = False
    warnings: Sequence[Diagnostic] = ()


def install_providers(
    directory: Path,
    needs: Needs,
    environment: Mapping[str, str],
    *,
    plugin_dirs: Sequence[str | Path] = (),
    upgrade: bool = False,
) -> InitReport:
    """The lock file is written only if every provider could be installed, and only if it changes."""
    config, old = load_cli_config(directory, environment), read_lock_file(directory)
    data, existed = data_directory(directory, environment), (directory / LOCK_FILE).exists()
    with _explaining():
        methods = [
            Method("filesystem_mirror", directory / each) for each in plugin_directories(data, plugin_dirs)
        ]
    search = Search(methods or config.methods, Folder(data / "providers"))
    installer = _Installer(search, Hasher(environment), upgrade)
    installer.problems.add(*config.warnings)
    selections, entries = [], dict[str, Locked]()
    for source, constraints in sorted(requirements(needs, old), key=lambda need: need[0].short):
        entries |= {str(entry.source): entry for entry in old.entries_for(source)}
        if source not in config.overrides:
            with installer.problems.gathering():
                results = installer.provide(source, constraints, old.entries_for(source))
                entries |= {str(entry.source): entry for entry, _ in results}
                selections.append(results[0][1])
    installer.problems.raise_errors()
    if changed := entries != old.entries:
        with _explaining():
            write_lock_file(directory, LockFile(entries, old.header))
    return InitReport(selections, changed, changed and not existed, list(installer.problems))


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except OSError as fault:
        place = f"{fault.filename}: " if fault.filename else ""
        raise error("Failed to install providers", f"{place}{fault.strerror}.") from None


class _Installer:
    def __init__(self, search: Search, hasher: Hasher, upgrade: bool) -> None:
        self._search, self._hasher, self._upgrade = search, hasher, upgrade
        self.problems = Diagnostics()

    def provide(
        self, source: ProviderSource, constraints: Constraints, entries: Sequence[Locked]
    ) -> list[tuple[Locked, Selected]]:
        """Install it under each of its spellings, since a peer sees only its own. The first one must work."""
        with _explaining():
            wanted: list[tuple[ProviderSource, Locked | None]] = [(each.source, each) for each in entries]
            if not entries:
                wanted = [(source, None)]
            elif entries[0].source.host != source.host and self._has_own_build(source, entries[0]):
                wanted.append((source, Locked(source, entries[0].version)))
            results = [self._install(*wanted[0], constraints)]
        for spelling, entry in wanted[1:]:
            try:
                with _explaining():
                    results.append(self._install(spelling, entry, constraints))
            except HeadwayError as failure:
                self.problems.add(warning(f"{spelling} was not installed", failure.diagnostics[0].detail))
        return results

    def _has_own_build(self, source: ProviderSource, entry: Locked) -> bool:
        """The other registry's checksum under this name would fail a peer's next download."""
        return any(
            offer.source.host == source.host for offer in self._search.best(source, entry.version.__eq__)
        )

    def _install(
        self, source: ProviderSource, old: Locked | None, constraints: Constraints
    ) -> tuple[Locked, Selected]:
        entry = replace(self._choose(source, old, constraints), constraints=str(constraints))
        target = unpacked_path(self._search.working.root, source, entry.version)
        origin = None
        # With no checksum to go by, what is there may be anything, so a configured source is asked first.
        if not (entry.hashes and target.is_dir() and self._hasher.of_folder(target) in entry.hashes):
            origin = self._fetch(entry, target)
        executable_in(target, source)
        entry = replace(entry, hashes=entry.hashes | {self._hasher.of_folder(target)})
        return entry, Selected(source, str(entry.version), bool(old and old.version == entry.version), origin)

    def _choose(self, source: ProviderSource, old: Locked | None, constraints: Constraints) -> Locked:
        if old and not self._upgrade:
            if not constraints.allows(old.version):
                raise error("Inconsistent dependency lock file", outgrown(old, constraints))
            return old
        offers = self._search.best(source, constraints.allows)
        if not offers:
            raise self._search.failure(
                source, f' that matches "{constraints}"' if constraints.conditions else ""
            )
        return old if old and old.version == offers[0].version else Locked(source, offers[0].version)

    def _fetch(self, entry: Locked, target: Path) -> Path | None:
        offers = self._search.best(entry.source, entry.version.__eq__)
        if not offers:
            raise self._search.failure(entry.source, f" {entry.version}, which {LOCK_FILE} selects,")
        refused = []
        for offer in offers:
            package = offer.place.fetch(offer.source, offer.version)
            if self._place(package, entry, target):
                return None if package.path == target else package.path
            refused.append(f"\n - {package.path}")
        raise error(
            "Provider does not match the lock file",
            f"No package of {entry.source.short} {entry.version} has a checksum that {LOCK_FILE} lists:"
            f"{''.join(refused)}\n\nEither it was altered, or the lock file was made for another platform or "
            "another build. If you trust the package, delete the provider's entry and run init again.",
        )

    def _place(self, package: Package, entry: Locked, target: Path) -> bool:
        """Link or unpack the package at `target`, unless the lock file rules it out."""
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{os.urandom(4).hex()}.tmp")
        try:
            if package.path.is_dir():
                real = package.path.resolve()
                if not entry.accepts(self._hasher.of_folder(real)):
                    return False
                if os.path.realpath(target) == str(real):
                    return True
                draft.symlink_to(real)
            else:
                unzip(package.path, draft)
                if not entry.accepts(self._hasher.of_folder(draft), self._hasher.of_archive(package.path)):
                    return False
            _remove(target)
            draft.rename(target)
            return True
        finally:
            _remove(draft)


def _remove(path: Path) -> None:
    """Of a link, only the link goes."""
    if path.is_dir() and not path.is_symlink():
        import shutil

        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
