"""Objects that change their address: by `moved` blocks, or because `count` came or went."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from headway.addresses import (
    Address,
    Key,
    Mode,
    ModuleInstance,
    ModulePath,
    Resource,
    format_module,
    module_path,
)
from headway.config.model import Config, Move, Repetition
from headway.diagnostics import Diagnostic, Diagnostics, error, warning
from headway.engine.digraphs import components
from headway.engine.repetition import is_keyed
from headway.engine.scope import Frame

End = Address | ModuleInstance


class Statement(Struct, frozen=True, eq=False):
    """A `moved` block, which holds in every instance of its module."""

    within: ModulePath
    move: Move

    @property
    def is_whole(self) -> bool:
        """Whether it moves every instance, each keeping its key. So it does if neither end has a key."""
        return _last_key(self.move.source) is None and _last_key(self.move.target) is None

    def place(self, end: End) -> tuple[ModulePath, Resource | None]:
        """Where in the configuration an end is."""
        if isinstance(end, Address):
            return self.within + module_path(end.module), end.resource
        return self.within + module_path(end), None

    def apply(self, address: Address) -> Address | None:
        """Where it takes an object that is at the place of its source, if anywhere."""
        source, target, depth = self.move.source, self.move.target, len(self.within)
        outer, inner = address.module[:depth], address.module[depth:]
        if isinstance(source, Address) and isinstance(target, Address):
            if inner != source.module or not (self.is_whole or address.key == source.key):
                return None
            key = address.key if self.is_whole else target.key
            return Address(outer + target.module, target.resource, key, address.deposed)
        assert isinstance(source, tuple) and isinstance(target, tuple)
        last = len(source) - 1
        if inner[:last] != source[:last] or not (self.is_whole or inner[last] == source[last]):
            return None
        step = (target[-1][0], inner[last][1]) if self.is_whole else target[-1]
        return replace(address, module=(*outer, *target[:-1], step, *inner[last + 1 :]))


def _last_key(end: End) -> Key:
    return end.key if isinstance(end, Address) else end[-1][1]


def _text(end: End) -> str:
    return str(end) if isinstance(end, Address) else format_module(end)


class Moves:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.statements = [
            Statement(node.path, move) for node in config.root.walk() for move in node.module.moves
        ]
        self._by_source: dict[tuple[ModulePath, Resource | None], list[Statement]] = defaultdict(list)
        for statement in sorted(self.statements, key=lambda each: each.is_whole):
            self._by_source[statement.place(statement.move.source)].append(statement)
        self._mentioned = {s.place(end) for s in self.statements for end in (s.move.source, s.move.target)}

    def plan(self, addresses: Iterable[Address], diagnostics: Diagnostics) -> dict[Address, Address]:
        """Each new address, with the old one. An object never moves onto one that stays."""
        self._check_statements(diagnostics)
        objects = defaultdict(list)
        for address in addresses:
            objects[replace(address, deposed=None) if address.deposed else address].append(address)
        routes = {instance: route for instance in objects if (route := self._route(instance))}
        taken, moved_from = set(objects), dict[Address, Address]()
        # Those nearest to the end of a chain go first, and make room for the others.
        for instance, route in sorted(routes.items(), key=lambda pair: len(pair[1])):
            if route[-1] in taken:
                diagnostics.add(_blocked(instance, route[-1]))
            if new := next((stop for stop in reversed(route) if stop not in taken), None):
                taken.remove(instance)
                taken.add(new)
                moved_from |= {replace(new, deposed=old.deposed): old for old in objects[instance]}
        return moved_from

    def destination(self, address: Address) -> Address:
        return [address, *self._route(address)][-1]

    def _route(self, address: Address) -> list[Address]:
        """Each address that the statements take an instance to, in turn."""
        route, used = [address], set[Statement]()
        while self.statements and (step := next(self._steps(route[-1], used), None)):
            used.add(step[0])
            route.append(step[1])
        return route[1:] or self._implied(address)

    def _steps(self, address: Address, used: set[Statement]) -> Iterator[tuple[Statement, Address]]:
        """The statements that apply, the most particular first."""
        path = module_path(address.module)
        for place in ((path, address.resource), *((path[:depth], None) for depth in range(len(path), 0, -1))):
            for statement in self._by_source.get(place, ()):
                if statement not in used and (new := statement.apply(address)):
                    yield statement, new

    def _implied(self, address: Address) -> list[Address]:
        """Adding `count`, or removing it, keeps the first instance."""
        if address.key not in (None, 0) or address.resource.mode is not Mode.MANAGED:
            return []
        within = self._config.modules.get(module_path(address.module))
        if not within or (within.path, address.resource) in self._mentioned:
            return []
        block = within.module.resources.get(address.resource)
        key = _only_key(block.repetition, address.key) if block else address.key
        return [replace(address, key=key)] if key != address.key else []

    def _check_statements(self, diagnostics: Diagnostics) -> None:
        onward: dict[tuple[ModulePath, End], Statement] = {}
        back: dict[tuple[ModulePath, End], Statement] = {}
        for statement in self.statements:
            within, move = statement.within, statement.move
            for seen, end, how in ((onward, move.source, "from"), (back, move.target, "to")):
                other = seen.setdefault((within, end), statement).move
                if (other.source, other.target) != (move.source, move.target):
                    detail = f"The moved block at {other.range} also moves something {how} {_text(end)}."
                    diagnostics.add(*error("Ambiguous move statements", detail, move.range).diagnostics)

        def following(statement: Statement) -> list[Statement]:
            return [found] if (found := onward.get((statement.within, statement.move.target))) else []

        for circle in components(self.statements, following):
            if len(circle) > 1 or circle[0].move.source == circle[0].move.target:
                detail = (
                    f"These lead back to where they start: {', '.join(_text(s.move.source) for s in circle)}."
                )
                diagnostics.add(
                    *error("Cyclic dependency in move statements", detail, circle[0].move.range).diagnostics
                )
        diagnostics.raise_errors()

    def check_vacated(self, exists: Callable[[Statement], bool]) -> None:
        """What has moved must no longer be declared, or it would be made anew and move again on every run."""
        problems = Diagnostics()
        for statement in filter(exists, self.statements):
            move = statement.move
            detail = f"{_text(move.source)} is said to have moved, but it is still declared."
            problems.add(*error("Moved object still exists", detail, move.range).diagnostics)
        problems.raise_errors()


def _only_key(repetition: Repetition | None, key: Key) -> Key:
    if not is_keyed(repetition):
        return None
    return 0 if repetition and repetition.keyword == "count" else key


def _blocked(old: Address, new: Address) -> Diagnostic:
    detail = (
        f"{old} cannot move to {new}, where the state has another object. The plan treats it as left over."
    )
    return warning("Unresolved resource instance address changes", detail)


def is_declared(statement: Statement, frames: Sequence[Frame]) -> bool:
    """Whether the source of a statement still exists in any of these instances of its module."""
    source = statement.move.source
    calls = source.module if isinstance(source, Address) else source[:-1] if statement.is_whole else source
    for name, key in calls:
        frames = [child for frame in frames if (child := frame.children.get(name, {}).get(key))]
    if not isinstance(source, Address):
        return any(not statement.is_whole or source[-1][0] in frame.node.children for frame in frames)
    if statement.is_whole:
        return any(source.resource in frame.node.module.resources for frame in frames)
    return any(frame.has_instance(source.resource, source.key) for frame in frames)
