"""Which packages could meet a requirement, best first."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from headway.addresses import ProviderSource
from headway.diagnostics import HeadwayError, error, unsupported
from headway.install.cli_config import Method
from headway.install.packages import PLATFORM, spellings
from headway.install.sources import Folder, Offer, PackageSource, offers_of
from headway.state.disk import PUBLIC, replace_file
from headway.values.versions import Version


def plugin_directories(data: Path, given: Sequence[str | Path]) -> list[str]:
    """The `-plugin-dir` folders, which are also recorded. An empty name removes the record.

    The peers keep that record too, but a later init of theirs does not search those folders. Nor does ours.
    """
    record, names = data / "plugin_path", [str(each) for each in given if each]
    if names:
        data.mkdir(parents=True, exist_ok=True)
        replace_file(record, json.dumps(names, indent=2).encode(), PUBLIC)
    elif given:
        record.unlink(missing_ok=True)
    return names


class Search(Struct, frozen=True):
    methods: Sequence[Method]
    working: Folder
    """The working directory's own packages, which are the last resort."""

    def best(self, source: ProviderSource, allows: Callable[[Version], bool]) -> list[Offer]:
        """Every offer of the newest version that is allowed, those with the provider's own spelling first."""
        for offers in (self._configured(source), offers_of(self.working, source)):
            if versions := [offer.version for offer in offers if allows(offer.version)]:
                newest = max(versions)
                offers = [offer for offer in offers if offer.version == newest]
                return sorted(offers, key=lambda offer: offer.source.host != source.host)
        return []

    def _configured(self, source: ProviderSource) -> list[Offer]:
        return [
            offer
            for method in self.methods
            if (place := _place_of(method))
            for offer in offers_of(place, source)
            if method.covers(offer.source)
        ]

    def failure(self, source: ProviderSource, wanted: str) -> HeadwayError:
        """Why nothing was found. `wanted` completes "has no package of hashicorp/aws"."""
        methods = [method for method in self.methods if any(map(method.covers, spellings(source)))]
        places = [place for method in methods if (place := _place_of(method))]
        offers = [*self._configured(source), *offers_of(self.working, source)]
        detail = f"No package of {source.short}{wanted} for {PLATFORM} is in any of these places:"
        detail += "".join(f"\n - {place}" for place in (*places, self.working))
        if versions := sorted({offer.version for offer in offers}):
            detail += f"\n\nThe newest that they have: {', '.join(map(str, versions[-5:]))}."
        if remote := next((method.kind for method in methods if not _place_of(method)), None):
            advice = "Put it in a filesystem_mirror, give -plugin-dir, or let `tofu init` download it."
            return unsupported(
                f'downloading providers (the "{remote}" method)', way_out=f"{detail}\n\n{advice}"
            )
        return error("Failed to find a provider", detail)


def _place_of(method: Method) -> PackageSource | None:
    """Nothing for the methods that download."""
    return Folder(method.path) if method.path else None
