"""Reading and editing the state by hand. No provider is called, and no real object is touched."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from headway.addresses import PUBLIC_REGISTRIES, Address, Mode, ProviderSource, Target, quote, text_of
from headway.backends import Store
from headway.backends.local import LocalBackend
from headway.diagnostics import HeadwayError, error
from headway.project.runs.run import RunOptions, running
from headway.project.states.addressing import (
    move,
    parse_instance,
    parse_target,
    parse_target_or_action,
    targets_naming,
)
from headway.project.states.recovery import carry_journal
from headway.state.codec import CLEAR
from headway.state.compare import same_content
from headway.state.disk import PRIVATE, replace_file
from headway.state.model import State
from headway.state.rescue import Rescue
from headway.values.json import Data, loads

_OVERTAKEN = (
    "Another run has written the state since {} was rescued, and pushing would undo its work. With that file "
    "in the working directory, `headway recover` merges the two. To overwrite all the same, pass -force."
)


class StateEdits:
    """Each edit takes the lock. Those that move or drop something first copy a local state to a backup."""

    def __init__(
        self, store: Store, options: RunOptions, *, backup: Path | Literal[False] | None = None
    ) -> None:
        """`backup` names that copy, in place of STATE.TIME.backup; `False` asks for none."""
        self._store = store
        self._options = options
        self._backup = backup

    def read(self) -> State:
        return self._store.read()

    def pull(self) -> bytes:
        """The state as a file, with all that the journal adds. Empty if there is none."""
        state = self.read()
        return CLEAR.encode(state) if state.lineage or state.objects else b""

    def instances(self, addresses: Iterable[str] = (), *, id: str | None = None) -> list[Address]:
        """The instances at or under the addresses, or all of them; with `id`, those that have it."""
        return _matching(_existing(self.read()), addresses, id)

    def identities(self, addresses: Iterable[str] = (), *, id: str | None = None) -> dict[Address, Data]:
        """The identity of each of those instances that has one."""
        state = _existing(self.read())
        found = ((at, state.objects.get(at)) for at in _matching(state, addresses, id))
        return {at: stored.identity.data for at, stored in found if stored and stored.identity}

    def only(self, address: str) -> State:
        """A state that holds just this instance, for `describe`."""
        at = parse_instance(address)
        state = _existing(self.read())
        if at not in state.objects:
            raise _no_instance(state, at)
        return State(objects={at: state.objects[at]})

    def taint(self, address: str, *, allow_missing: bool = False) -> bool:
        """Have the next plan replace an instance, even one that it could resume. False if missing."""
        return self._set_tainted(parse_instance(address), True, allow_missing)

    def untaint(self, address: str, *, allow_missing: bool = False) -> bool:
        """Remove an instance's taint, so that it is neither replaced nor resumed. False if it is missing."""
        return self._set_tainted(parse_instance(address), False, allow_missing)

    def _set_tainted(self, address: Address, tainted: bool, allow_missing: bool) -> bool:
        if address.resource.mode is not Mode.MANAGED:
            raise error(
                "Invalid address", f"Only a managed resource can be tainted, and {address} is not one."
            )
        with self._editing("taint" if tainted else "untaint") as (store, state):
            if (stored := state.objects.get(address)) is None:
                if allow_missing:
                    return False
                raise _no_instance(state, address)
            if not tainted and not stored.tainted:
                raise error("Resource instance is not tainted", f"{address} has no taint to remove.")
            state.objects[address] = replace(stored, tainted=tainted, unfinished=None)
            if self._backup:
                self._back_up(store)
            store.write(state)
        return True

    def remove(self, addresses: Iterable[str], *, dry_run: bool = False) -> list[Address]:
        """Forget the instances at or under the addresses, and return them.

        An address may also name an action that is pending after a destroy or an `-invoke`.
        """
        targets = [parse_target_or_action(text) for text in addresses]
        with self._editing("state-rm") as (store, state):
            selected = _select(_existing(state), targets)
            pending = state.detached_actions
            actions = [e.action for e in pending.values() if not targets_naming(e.action).isdisjoint(targets)]
            if not dry_run:
                if not selected and not actions:
                    raise error(
                        "Invalid target address", "No matching objects found. See `headway state list`."
                    )
                for address in selected:
                    del state.objects[address]
                # An object that is forgotten was not destroyed, so no action follows, and none is run for it.
                state.detached_actions = {
                    key: each
                    for key, each in pending.items()
                    if each.action not in actions
                    and (each.follows_a_known_destroy or each.caller not in selected)
                }
                # No refresh will settle an update or a delete now. A lost create may have left an orphan.
                state.doubts = {
                    token: doubt
                    for token, doubt in state.doubts.items()
                    if doubt.action == "create" or doubt.address in state.objects
                }
                self._save(store, state)
        return _instances([*selected, *actions])

    def move(
        self, source: str, destination: str, *, into: "StateEdits | None" = None, dry_run: bool = False
    ) -> None:
        """Give an instance, a resource or a module another address, in this state or in that of `into`."""
        old = parse_target(source)
        new = parse_target(destination)
        if into and into._place() == self._place():
            into = None
        with ExitStack() as stack:
            store, state = stack.enter_context(self._editing("state-mv"))
            other_store, other = stack.enter_context(into._editing("state-mv")) if into else (store, state)
            move(_existing(state), old, new, other)
            if not dry_run:
                # In this order, a crash leaves an object in both states rather than in neither.
                if into:
                    into._save(other_store, other)
                self._save(store, state)

    def replace_provider(
        self,
        old: str,
        new: str,
        approve: Callable[[ProviderSource, ProviderSource, Sequence[Address]], bool] = lambda *_: True,
    ) -> list[Address] | None:
        """Hand one provider's resources to another, and return them; or `None` if `approve` says no."""
        before = _provider(old)
        after = _provider(new)
        with self._editing("state-replace-provider") as (store, state):
            found = {at: each for at, each in state.objects.items() if each.provider.source == before}
            if not found:
                return []
            before = next(iter(found.values())).provider.source
            after = _spelled(after, state)
            resources = sorted({Address(at.module, at.resource) for at in found}, key=Address.order)
            if not approve(before, after, resources):
                return None
            for address, stored in found.items():
                state.objects[address] = replace(stored, provider=replace(stored.provider, source=after))
            self._back_up(store)
            # Two spellings of a provider are equal, so the store would see no change.
            store.write(state, bump=True)
        return resources

    def push(self, data: bytes, name: str, *, force: bool = False) -> None:
        """Replace the state with a later one of the same lineage; with `force`, with any."""
        if not data.strip():
            raise error("Cannot read the state", f"{name} is empty.")
        with self._locked("state-push") as store:
            pushed = store.codec.decode_given(data, name)
            replayed = store.inspect()
            if rescue := Rescue.from_file(pushed, name):
                if rescue.is_overtaken(replayed) and not force:
                    raise error("Cannot push this state", _OVERTAKEN.format(name))
                pushed = rescue.state.copy()
                # The file knows how the calls ended that the journal has in doubt.
                for token in rescue.changes.settled:
                    replayed.state.doubts.pop(token, None)
            if not force:
                _check_succeeds(pushed, replayed.state)
            carry_journal(store.read_snapshot(), replayed, pushed)
            newer = pushed.serial > replayed.state.serial
            store.write(pushed, bump=newer or _hosts(pushed) != _hosts(replayed.state))

    def _place(self) -> str:
        return os.path.realpath(self._store.backend.name)

    @contextmanager
    def _locked(self, command: str) -> Iterator[Store]:
        with running(command, self._options) as run, run.lock(self._store):
            yield self._store

    @contextmanager
    def _editing(self, command: str) -> Iterator[tuple[Store, State]]:
        with self._locked(command) as store:
            yield store, store.read()

    def _save(self, store: Store, state: State) -> None:
        self._back_up(store)
        store.write(state)

    def _back_up(self, store: Store) -> None:
        if self._backup is False or not (self._backup or isinstance(store.backend, LocalBackend)):
            return
        state = store.read()
        if not state.lineage:
            return
        names = (Path(f"{store.backend.name}.{second}.backup") for second in count(int(time.time())))
        path = self._backup or next(name for name in names if not name.exists())
        try:
            replace_file(path, store.codec.encode(state), PRIVATE)
        except OSError as fault:
            raise error(
                "Cannot write the backup", f"{path}: {fault.strerror}. Nothing was changed."
            ) from None


def _matching(state: State, addresses: Iterable[str], id: str | None) -> list[Address]:
    targets = [parse_target(text) for text in addresses]
    selected = _select(state, targets) if targets else list(state.objects)
    known = set[Target]().union(*map(targets_naming, selected)) if targets else ()
    for target in targets:
        if target not in known:
            raise _unknown(target)
    if id:
        selected = [at for at in selected if loads(state.objects[at].attributes).get("id") == id]
    return _instances(selected)


def _existing(state: State) -> State:
    if not state.lineage and not state.objects:
        raise error("No state file was found", "Nothing has been applied here, in this workspace.")
    return state


def _select(state: State, targets: Iterable[Target]) -> list[Address]:
    wanted = set(targets)
    return [address for address in state.objects if not wanted.isdisjoint(targets_naming(address))]


def _instances(objects: Iterable[Address]) -> list[Address]:
    return sorted({replace(address, deposed=None) for address in objects}, key=Address.order)


def _unknown(target: Target) -> HeadwayError:
    kind = (
        "module" if isinstance(target, tuple) else "resource" if target.key is None else "resource instance"
    )
    return error(f"Unknown {kind}", f"The state has no {kind} {text_of(target)}. Apply is what adds one.")


def _no_instance(state: State, address: Address) -> HeadwayError:
    siblings = _instances(_select(state, [Address(address.module, address.resource)]))
    hint = f"Name one instance, such as {siblings[0]}." if siblings else "See `headway state list`."
    return error("No such resource instance", f"The state has no object at {address}. {hint}")


def _provider(text: str) -> ProviderSource:
    try:
        return ProviderSource.parse(text)
    except ValueError as problem:
        raise error("Invalid provider", f"{quote(text)} is not a provider: {problem}.") from None


def _spelled(source: ProviderSource, state: State) -> ProviderSource:
    """A source with no host gets the registry of the tool that has been using this state."""
    used = (each.provider.source.host for each in state.objects.values())
    return replace(source, host=source.host or next((host for host in used if host in PUBLIC_REGISTRIES), ""))


def _hosts(state: State) -> dict[Address, str]:
    return {address: stored.provider.source.host for address, stored in state.objects.items()}


def _check_succeeds(pushed: State, current: State) -> None:
    if not current.objects and not current.outputs:
        return
    if current.lineage and pushed.lineage != current.lineage:
        why = f"Its lineage is {quote(pushed.lineage)}, and the stored one is {quote(current.lineage)}"
    elif pushed.serial < current.serial:
        why = f"Its serial is {pushed.serial}, and the stored state is newer, with {current.serial}"
    elif pushed.serial == current.serial and not same_content(pushed, current):
        why = f"It differs from the stored state, which has the same serial, {current.serial}"
    else:
        return
    raise error("Cannot push this state", f"{why}. To overwrite the stored state all the same, pass -force.")
