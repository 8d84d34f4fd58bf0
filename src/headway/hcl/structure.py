"""What a parsed file is to its readers, whether it was written in native syntax or in JSON.

Whatever fails here raises `HeadwayError`, with a range.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias

from msgspec import Struct

from headway.diagnostics import Diagnostic, Range
from headway.values import Step, Value

if TYPE_CHECKING:
    from headway.hcl.nodes import Node


class Traversal(Struct, frozen=True, eq=False):
    """A name, and the attributes and literal keys that follow it: `aws_vpc.main[0].id`.

    Hashed by identity, so that a scope can cheaply remember what each one means.
    """

    root: str
    steps: tuple[Step, ...]
    range: Range


class CallError(Exception):
    """A function refuses its arguments. The evaluator adds the function's name and the range."""

    def __init__(
        self,
        message: str,
        argument: int | None = None,
        parameter: str = "",
        kind: type[Diagnostic] = Diagnostic,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.argument = argument
        self.parameter = parameter
        self.kind = kind


Function: TypeAlias = Callable[[Sequence[Value]], Value]
"""Checks and converts its own arguments, and raises `CallError`."""


class Volatile(Struct, frozen=True):
    """A `Function` that may give another answer to the same arguments, such as `uuid` or `file`."""

    call: Function
    by_chance: bool = True
    """False if its answer changes only with the files that it reads."""
    files: object = None
    """If set, it stands for one state of the disk: calls with an equal one find the same files."""

    def __call__(self, arguments: Sequence[Value]) -> Value:
        return self.call(arguments)


class Scope(Protocol):
    """What the names in an expression mean."""

    def resolve(self, traversal: Traversal) -> tuple[Value, int]:
        """The value that a traversal starts from, and how many of its steps went into naming it.

        What this raises is a fault of the configuration, which `try` and `can` do not catch.
        """

    def function(self, name: str) -> Function | None: ...

    def function_names(self) -> Iterable[str]:
        """Return the name of every function, for "did you mean" hints."""


class Expression(ABC):
    __slots__ = ()
    range: Range

    @abstractmethod
    def evaluate(self, scope: Scope) -> Value: ...

    @abstractmethod
    def traversals(self) -> Sequence[Traversal]:
        """Return every reference that the expression looks up in its scope."""

    @abstractmethod
    def calls(self) -> Sequence[tuple[str, Range]]:
        """The name of every function that it takes from its scope, so not `try` or `can`."""

    def literal(self) -> Expression:
        """Return the expression as read where no names exist. In JSON, strings are then not templates."""
        return self

    def unquoted(self) -> Expression:
        """Return the expression as read where a reference is required. In JSON, a string spells one."""
        return self

    def syntax(self) -> Node | None:
        """The expression's tree in native syntax, to follow a value through. `None` if it has no source."""
        return None

    # Some arguments are read for their shape, and never evaluated. Each is `None` for any other shape.

    def as_traversal(self) -> Traversal | None:
        return None

    def as_list(self) -> Sequence[Expression] | None:
        return None

    def as_map(self) -> Sequence[tuple[Expression, Expression]] | None:
        return None

    def as_call(self) -> tuple[str, Sequence[Expression]] | None:
        return None

    def as_indexed(self) -> Sequence[Step | Expression] | None:
        """Like `as_traversal`, root first, where a key may be computed: `a.b[each.key].c`."""
        return None

    def as_keyword(self) -> str | None:
        traversal = self.as_traversal()
        return traversal.root if traversal and not traversal.steps else None


class Attribute(Struct, frozen=True):
    name: str
    expression: Expression
    name_range: Range


class Block(Struct, frozen=True):
    type: str
    labels: tuple[str, ...]
    body: Body
    range: Range
    """The range of the block's header, which is its type and its labels."""


class Shape(Struct, frozen=True):
    """What a reader expects in a body. JSON cannot tell an attribute from a block without it."""

    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    blocks: Mapping[str, tuple[str, ...]] = {}
    """Each type of block, with the names of its labels."""


class Content(Struct, frozen=True):
    attributes: Mapping[str, Attribute]
    blocks: Sequence[Block]
    """The blocks, in source order."""


class Body(ABC):
    __slots__ = ()
    range: Range
    """Where to point when something is missing from it."""

    @abstractmethod
    def content(self, shape: Shape) -> Content:
        """Read the whole body. Whatever the shape does not name is an error."""

    @abstractmethod
    def partial(self, shape: Shape) -> tuple[Content, Body]:
        """Read what the shape names, and return it with a body that holds the rest."""

    @abstractmethod
    def attributes(self) -> Mapping[str, Attribute]:
        """Read a body that may hold any attribute, but no block."""

    @abstractmethod
    def uses_block_syntax(self, name: str) -> bool:
        """True if it has a block of this type, or a `dynamic` block for one. It is never true in JSON."""
