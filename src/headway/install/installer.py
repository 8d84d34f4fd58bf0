"""`init`: choose a version of each provider, install it, and record it in the lock file."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from headway.addresses import ProviderSource
from headway.diagnostics import Diagnostic, Diagnostics, HeadwayError, error, warning
from headway.events import Listener
from headway.install.cli_config import Method, load_cli_config, plugin_cache
from headway.install.drafts import explaining
from headway.install.hashes import Hasher
from headway.install.installed import Needs, requirements, version_conflict
from headway.install.lock_file import LOCK_FILE, Locked, LockFile, read_lock_file, write_lock_file
from headway.install.online import Online
from headway.install.packages import executable_in, unpacked_path
from headway.install.placing import Placer
from headway.install.search import Search, plugin_directories
from headway.install.sources import Folder
from headway.state.disk import data_directory
from headway.values.versions import Constraints

_FAILED = "Failed to install providers"


class Selected(Struct, frozen=True):
    """What init did about one provider."""

    source: ProviderSource
    version: str
    origin: str | None
    """Where it was installed from, or None if the package in the working directory was reused."""
    signer: str | None = None
    """The ID of the key that signed it, if it came from a registry."""

    @property
    def reused(self) -> bool:
        return self.origin is None


class InitReport(Struct, frozen=True):
    providers: Sequence[Selected] = ()
    """Built-in providers and development overrides are left out."""
    lock_file_changed: bool = False
    warnings: Sequence[Diagnostic] = ()


def install_providers(
    directory: Path,
    needs: Needs,
    environment: Mapping[str, str],
    *,
    plugin_dirs: Sequence[str | Path] = (),
    upgrade: bool = False,
    readonly: bool = False,
    running: Collection[ProviderSource] = (),
    listener: Listener | None = None,
) -> InitReport:
    """Install every provider. The lock file is written only if all succeed, and only if it changes.

    A provider that is `running` already, or that has a development override, is not installed and keeps
    its entry in the lock file. `listener` is called from several threads, but one at a time.
    """
    check_options(upgrade=upgrade, readonly=readonly)
    config = load_cli_config(directory, environment)
    old = read_lock_file(directory)
    data = data_directory(directory, environment)
    required = dict(sorted(requirements(needs, old, config.overrides), key=lambda need: need[0].short))
    supplied = {*config.overrides, *running}
    wanted = [need for need in required.items() if need[0] not in supplied]
    entries = {str(entry.source): entry for source in required for entry in old.entries_for(source)}
    if readonly:
        _check_unchanged([source for source, _ in wanted], old, entries)
    with explaining(_FAILED):
        folders = plugin_directories(data, plugin_dirs)
    methods = [Method("filesystem_mirror", directory / each) for each in folders] or config.methods
    problems = Diagnostics()
    problems.add(*config.warnings, *(_running_warning(each) for each in required if each in running))
    with closing(Online(config, environment, listener)) as online:
        search = Search(methods, online, working=Folder(data / "providers"))
        placer = Placer(search, Hasher(environment), plugin_cache(config, directory, environment))
        installer = _Installer(placer, data / "providers", old, upgrade)
        results = online.in_parallel(lambda need: installer.install(*need), wanted, problems)
    for result in results:
        entries |= {str(entry.source): entry for entry in result.entries}
        problems.add(*result.warnings)
    changed = entries != old.entries and not readonly
    if changed:
        with explaining(_FAILED):
            write_lock_file(directory, LockFile(entries, old.header))
    elif entries != old.entries:
        # Checksums come with a download, and what is installed is not downloaded again.
        detail = (
            f"{LOCK_FILE} lacks some checksums or constraints. To add them, delete {data / 'providers'} "
            "and run init without -lockfile=readonly."
        )
        problems.add(warning("Provider lock file not updated", detail))
    return InitReport([each.selected for each in results], changed, list(problems))


def check_options(*, upgrade: bool, readonly: bool) -> None:
    if upgrade and readonly:
        raise error(
            "Incompatible options", "-upgrade changes the lock file, which -lockfile=readonly forbids."
        )


def _running_warning(source: ProviderSource) -> Diagnostic:
    detail = f"TF_REATTACH_PROVIDERS names {source.short}. Run init again before you work without it."
    return warning("A running provider was not installed", detail)


def _check_unchanged(wanted: Sequence[ProviderSource], lock: LockFile, kept: Mapping[str, Locked]) -> None:
    changes = [f"\n - {source.short} is not in it" for source in wanted if not lock.entries_for(source)]
    changes += [f"\n - {name} is no longer needed" for name in lock.entries if name not in kept]
    if changes:
        detail = f"-lockfile=readonly forbids a change to {LOCK_FILE}, but:{''.join(changes)}"
        raise error("Provider dependency changes detected", detail)


class _Outcome(Struct, frozen=True):
    selected: Selected
    entries: list[Locked]
    warnings: list[Diagnostic]


class _Installer(Struct, frozen=True):
    placer: Placer
    root: Path
    lock: LockFile
    upgrade: bool

    def install(self, source: ProviderSource, constraints: Constraints) -> _Outcome:
        """Install a provider under each registry that the lock file names for it.

        Terraform and OpenTofu each see only their own registry's copy. Only the first has to succeed.
        """
        entries = self.lock.entries_for(source)
        first = next(iter(entries), None)
        others = entries[1:]
        with explaining(_FAILED):
            outcome = self._install(first.source if first else source, first, constraints)
        if first and first.source.host != source.host:
            others.append(Locked(source, first.version))
        for other in others:
            try:
                with explaining(_FAILED):
                    if str(other.source) in self.lock.entries or self._has_own_build(other):
                        outcome.entries.extend(self._install(other.source, other, constraints).entries)
            except HeadwayError as failure:
                outcome.warnings.append(
                    warning(f"{other.source} was not installed", failure.diagnostics[0].detail)
                )
        return outcome

    def _has_own_build(self, entry: Locked) -> bool:
        """Whether the package on offer is this registry's own build.

        Locking the other registry's checksum under this name would make Terraform's next download fail.
        """
        best = next(self.placer.search.offers(entry.source, entry.version), None)
        return best is not None and best.source.host == entry.source.host

    def _install(self, source: ProviderSource, old: Locked | None, constraints: Constraints) -> _Outcome:
        entry = choose(self.placer.search, source, constraints, old, upgrade=self.upgrade)
        target = unpacked_path(self.root, source, entry.version)
        package = self.placer.place(entry, target)
        executable_in(target, source)
        hashes = (
            entry.hashes
            | {self.placer.hasher.of_folder(target)}
            | (package.trusted_hashes if package else set())
        )
        origin, signer = (package.origin, package.signer) if package else (None, None)
        selected = Selected(source, str(entry.version), origin, signer)
        return _Outcome(
            selected, [replace(entry, hashes=hashes)], [unsigned_warning(entry)] if signer == "" else []
        )


def choose(
    search: Search,
    source: ProviderSource,
    constraints: Constraints,
    old: Locked | None,
    *,
    upgrade: bool = False,
) -> Locked:
    """Choose a version, and return the provider's lock file entry as it is before any download."""
    if old and not upgrade:
        if not constraints.allows(old.version):
            raise error("Inconsistent dependency lock file", version_conflict(old, constraints))
        return replace(old, constraints=str(constraints))
    version = search.newest(source, constraints)
    return Locked(
        source, version, str(constraints), old.hashes if old and old.version == version else frozenset()
    )


def unsigned_warning(entry: Locked) -> Diagnostic:
    return warning(
        "Provider is not signed",
        f"{entry.source.host} has no key for {entry.source.short}, so only its checksum was verified. "
        "OPENTOFU_ENFORCE_GPG_VALIDATION=true makes this an error.",
    )
