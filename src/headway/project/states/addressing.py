"""The objects of a state that an address names, and where `state mv` takes them. These are pure functions."""

from collections.abc import Callable, Collection
from typing import TypeAlias

from msgspec.structs import replace

from headway.addresses import (
    Address,
    ModuleInstance,
    Target,
    format_module,
    parse_action,
    parse_steps,
    quote,
    target_from_steps,
    text_of,
)
from headway.diagnostics import HeadwayError, error
from headway.state.model import State

Relocation: TypeAlias = Callable[[Address], Address | None]
"""The new address of an object, or `None` for one that stays."""


def parse_target(text: str) -> Target:
    try:
        return target_from_steps(parse_steps(text))
    except ValueError as problem:
        raise error("Invalid address", f"{quote(text)} is not an address: {problem}.") from None


def parse_target_or_action(text: str) -> Target:
    try:
        return parse_action(text)
    except ValueError:
        return parse_target(text)


def parse_instance(text: str) -> Address:
    if not isinstance(target := parse_target(text), Address):
        raise error("Invalid address", f"{text_of(target)} is a module, and a resource instance is required.")
    return target


def targets_naming(address: Address) -> set[Target]:
    """The targets that select an object: its instance, its resource, and each module around it."""
    found: set[Target] = {replace(address, deposed=None), Address(address.module, address.resource)}
    for depth, (name, key) in enumerate(address.module):
        found |= {(*address.module[:depth], (name, each)) for each in (key, None)}
    return found


def move(state: State, source: Target, destination: Target, into: State) -> None:
    """Move objects, with their deposed objects, doubts and actions. `into` may be `state` itself."""
    relocate = _relocation(state.objects, source, destination, into.objects)
    moved = {new: state.objects.pop(old) for old in list(state.objects) if (new := relocate(old))}
    # The file has one provider for all instances of a resource, and it stays that of those already there.
    providers = {(at.module, at.resource): stored.provider for at, stored in into.objects.items()}
    for new, stored in moved.items():
        provider = providers.get((new.module, new.resource), stored.provider)
        into.objects[new] = replace(stored, provider=provider) if provider.key is None else stored
    for token, doubt in list(state.doubts.items()):
        if address := relocate(doubt.address):
            del state.doubts[token]
            into.doubts[token] = replace(doubt, address=address)
    for key, entry in state.detached_actions.items():
        if entry.caller and (address := relocate(entry.caller)):
            state.detached_actions = {at: each for at, each in state.detached_actions.items() if at != key}
            into.detached_actions = {**into.detached_actions, key: entry.with_caller(address)}
    _forget_dependencies(into, source)


def _relocation(
    held: Collection[Address], source: Target, destination: Target, taken: Collection[Address]
) -> Relocation:
    if not isinstance(source, Address):
        return _module_relocation(held, source, destination, taken)
    keys = {at.key for at in held if (at.module, at.resource) == (source.module, source.resource)}
    whole = source.key is None and keys != {None}
    if not keys or (source.key is not None and source.key not in keys):
        raise _no_source(source)
    if not isinstance(destination, Address):
        raise _bad_move(source, destination, "the target must also be a resource")
    if (source.resource.mode, source.resource.type) != (destination.resource.mode, destination.resource.type):
        raise _bad_move(source, destination, "resource types don't match")
    if whole and destination.key is not None:
        raise _bad_move(source, destination, "the source is a whole resource, so the target must be one too")

    def covers(target: Address, at: Address) -> bool:
        return (at.module, at.resource) == (target.module, target.resource) and (
            whole or at.key == target.key
        )

    if any(covers(destination, at) for at in taken):
        raise _bad_move(source, destination, "the state already has something at that address")
    return lambda at: (
        replace(destination, key=at.key if whole else destination.key, deposed=at.deposed)
        if covers(source, at)
        else None
    )


def _module_relocation(
    held: Collection[Address], source: ModuleInstance, destination: Target, taken: Collection[Address]
) -> Relocation:
    depth = len(source)
    inside = {at.module for at in held if at.module[:depth] == source}
    if not inside:
        keyed = any(source in targets_naming(at) for at in held)
        raise _no_source(source, " Move its instances one by one, each with its key." * keyed)
    if isinstance(destination, Address):
        raise _bad_move(source, destination, "the target must also be a module")
    if not {at.module for at in taken}.isdisjoint(destination + module[depth:] for module in inside):
        raise _bad_move(source, destination, "the state already has that module")
    return lambda at: replace(at, module=destination + at.module[depth:]) if at.module in inside else None


def _forget_dependencies(state: State, source: Target) -> None:
    """As in Terraform, a list that names what has moved is dropped. The next apply writes it anew."""
    prefix = f"{source.block if isinstance(source, Address) else format_module(source)}."
    for address, stored in state.objects.items():
        if not address.deposed and any(f"{name}.".startswith(prefix) for name in stored.dependencies):
            state.objects[address] = replace(stored, dependencies=())


def _no_source(source: Target, hint: str = "") -> HeadwayError:
    detail = f"Cannot move {text_of(source)}: it does not match anything in the state.{hint}"
    return error("Invalid source address", detail)


def _bad_move(source: Target, destination: Target, why: str) -> HeadwayError:
    return error("Invalid target address", f"Cannot move {text_of(source)} to {text_of(destination)}: {why}.")
