"""Objects that change their address: adding `count` to a block, or removing it, keeps the first instance."""

from collections.abc import Iterator

from msgspec.structs import replace

from headway.addresses import Address, Mode
from headway.config.model import Config
from headway.state.model import State


def implied_moves(config: Config, state: State) -> dict[Address, Address]:
    """Each new address, with the old one. Deposed objects go along with their instance."""
    occupied = {replace(address, deposed=None) if address.deposed else address for address in state.objects}
    return {new: old for old, new in _candidates(config, state) if replace(new, deposed=None) not in occupied}


def _candidates(config: Config, state: State) -> Iterator[tuple[Address, Address]]:
    for address in state.objects:
        if address.key not in (None, 0) or address.resource.mode is not Mode.MANAGED:
            continue
        within = config.modules.get(address.block.module)
        if within and (block := within.module.resources.get(address.resource)):
            if block.repetition is None and address.key == 0:
                yield address, replace(address, key=None)
            elif block.repetition and block.repetition.keyword == "count" and address.key is None:
                yield address, replace(address, key=0)
