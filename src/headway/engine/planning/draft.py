"""A plan in the making: the state as refreshed so far, and the changes found so far."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from headway.addresses import Address, BlockAddress, ModuleInstance
from headway.plans.model import Action, Change
from headway.state.model import Doubt, State


class Draft:
    def __init__(self, stored: State, moved_from: Mapping[Address, Address]) -> None:
        self.state = stored.copy()
        self.moved_from = moved_from
        self.state.objects.update({new: self.state.objects.pop(old) for new, old in moved_from.items()})
        moved_to = {old: new for new, old in moved_from.items()}
        self._doubts: dict[Address, list[Doubt]] = defaultdict(list)
        for token, doubt in self.state.doubts.items():
            self.state.doubts[token] = doubt = replace(
                doubt, address=moved_to.get(doubt.address, doubt.address)
            )
            self._doubts[doubt.address].append(doubt)
        self.changes: list[Change] = []
        self.drift: list[Change] = []
        self._pending: dict[BlockAddress, set[ModuleInstance]] = defaultdict(set)

    def settle(self, address: Address, actions: Collection[str]) -> None:
        """Drop the doubts about these calls on an object, now that we know how it stands."""
        for doubt in self._doubts.get(address, ()):
            if doubt.action in actions:
                self.state.doubts.pop(doubt.token, None)

    def add(self, change: Change) -> None:
        self.changes.append(change)
        if change.action is not Action.NO_OP:
            self.note_pending(change.address)

    def note_pending(self, address: Address) -> None:
        self._pending[address.block].add(address.module)

    def has_pending(self, blocks: Iterable[BlockAddress], asker: Address) -> bool:
        """Whether any of the blocks has a change. Other instances of the asker's own module do not count."""
        path = asker.block.module
        return any(
            asker.module in modules if block.module == path else True
            for block in blocks
            if (modules := self._pending.get(block))
        )
