"""A plan in the making: the state as refreshed so far, and the changes found so far."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

from msgspec.structs import replace

from headway.addresses import Address, BlockAddress, ModuleInstance
from headway.engine.planning.imports import ImportRequest
from headway.plans.lists import ListResult
from headway.plans.model import Action, Change
from headway.state.journal import Result
from headway.state.model import Doubt, State


class Draft:
    def __init__(
        self, stored: State, moved_from: Mapping[Address, Address], follow: Callable[[Address], Address]
    ) -> None:
        """Start from the stored state with its moves made. `follow` moves an address that has no object."""
        self._stored = stored
        self.state = stored.copy()
        self.moved_from = moved_from
        self.state.objects.update({new: self.state.objects.pop(old) for new, old in moved_from.items()})
        moved_to = {old: new for new, old in moved_from.items()}

        def destination(old: Address) -> Address:
            return moved_to.get(old, old) if old in stored.objects else follow(old)

        self._doubts: dict[Address, list[Doubt]] = defaultdict(list)
        for token, doubt in self.state.doubts.items():
            doubt = replace(doubt, address=destination(doubt.address))
            self.state.doubts[token] = doubt
            self._doubts[doubt.address].append(doubt)
        self.state.done_actions = {destination(old): digests for old, digests in stored.done_actions.items()}
        self.state.detached_actions = {
            key: each.with_caller(destination(each.caller))
            if each.caller
            else replace(each, action=follow(each.action))
            for key, each in stored.detached_actions.items()
        }
        self.changes: dict[Address, Change] = {}
        self.drift: list[Change] = []
        self.imports: dict[BlockAddress, dict[Address, ImportRequest]] = defaultdict(dict)
        """The imports that are asked for."""
        self.generated: dict[Address, str] = {}
        """A block for each import that has none, if that was asked for."""
        self.lists: list[ListResult] = []
        """What the `list` blocks of a query have found."""
        self.newly_deposed: dict[BlockAddress, list[Address]] = defaultdict(list)
        self._pending: dict[BlockAddress, set[ModuleInstance]] = defaultdict(set)
        self._absent: dict[BlockAddress, set[ModuleInstance]] = defaultdict(set)
        self._altered: set[Address] = set()

    def is_in_doubt(self, address: Address) -> bool:
        return address in self._doubts

    def add_found(self, result: Result) -> None:
        """Add what the search for a lost create has found to the state."""
        result.apply_to(self.state)
        for address in result.objects:
            if address.deposed:
                self.newly_deposed[address.block].append(address)

    def settle(self, address: Address, actions: Collection[str]) -> None:
        """Drop the doubts about these calls on an object, now that we know how it stands."""
        for doubt in self._doubts.get(address, ()):
            if doubt.action in actions:
                self.state.doubts.pop(doubt.token, None)

    def restore(self, is_deferred: Callable[[Address], bool]) -> None:
        """Put the deferred objects back as they are stored: not moved, not refreshed and not imported."""
        objects = self.state.objects
        for address in list(filter(is_deferred, objects)):
            del objects[address]
        moved_to = {old: new for new, old in self.moved_from.items()}
        for old, stored in self._stored.objects.items():
            if is_deferred(new := moved_to.get(old, old)):
                objects[new if old in objects else old] = stored
        for doubts in self._doubts.values():
            for doubt in doubts:
                if is_deferred(doubt.address):
                    self.state.doubts[doubt.token] = self._stored.doubts[doubt.token]
        stored_actions = self._stored.detached_actions
        self.state.detached_actions = {
            key: stored_actions.get(key, each) if each.caller and is_deferred(each.caller) else each
            for key, each in self.state.detached_actions.items()
        }
        self.drift = [change for change in self.drift if not is_deferred(change.address)]

    def add(self, change: Change) -> None:
        address = change.address
        self.changes[address] = change
        if change.action.creates:
            self.note_absent(address)
        elif change.action is not Action.NO_OP:
            self._pending[address.block].add(address.module)
        if change.action.alters:
            self._altered.add(Address(address.module, address.resource))

    def note_absent(self, address: Address) -> None:
        """Note that the object which the configuration describes does not exist yet."""
        block = address.block
        self._pending[block].add(address.module)
        self._absent[block].add(address.module)

    def is_altered(self, resource: Address) -> bool:
        """Whether any instance of a resource is to be updated or replaced."""
        return resource in self._altered

    def has_pending(
        self, blocks: Iterable[BlockAddress], asker: Address, *, only_absent: bool = False
    ) -> bool:
        """Whether any of the blocks has a change. Other instances of the asker's own module do not count."""
        path = asker.block.module
        pending = self._absent if only_absent else self._pending
        return any(
            asker.module in modules if block.module == path else True
            for block in blocks
            if (modules := pending.get(block))
        )
