"""The configuration, as a tree of typed modules. Expressions, and bodies that need a schema, stay unread."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from headway.addresses import BUILTIN_PROVIDER, ModulePath, ProviderAddress, ProviderSource, Resource
from headway.diagnostics import Diagnostic, Range
from headway.hcl.structure import Attribute, Body, Expression, Traversal
from headway.hcl.type_expressions import Constraint
from headway.values import Path, Value


class Condition(Struct, frozen=True):
    condition: Expression
    error_message: Expression
    range: Range


class Variable(Struct, frozen=True):
    name: str
    range: Range
    constraint: Constraint
    has_type: bool = False
    default: Value | None = None
    """Already converted. `None` makes the variable required."""
    nullable: bool = True
    sensitive: bool = False
    description: str = ""
    validations: Sequence[Condition] = ()


class Output(Struct, frozen=True):
    name: str
    range: Range
    value: Expression
    sensitive: bool = False
    description: str = ""
    depends_on: Sequence[Traversal] = ()


class Repetition(Struct, frozen=True):
    """A block's `count` or `for_each`."""

    keyword: str
    expression: Expression


class LocalProvider(Struct, frozen=True):
    """A provider configuration as one module names it: `aws` or `aws.west`."""

    name: str
    alias: str | None = None

    def __str__(self) -> str:
        return f"{self.name}.{self.alias}" if self.alias else self.name


class Provisioner(Struct, frozen=True):
    type: str
    range: Range
    body: Body
    on_destroy: bool = False
    continue_on_failure: bool = False


class ResourceBlock(Struct, frozen=True, eq=False):
    address: Resource
    range: Range
    body: Body
    """Without the arguments and blocks below."""
    provider: LocalProvider
    repetition: Repetition | None = None
    depends_on: Sequence[Traversal] = ()
    create_before_destroy: bool = False
    ignore_changes: Sequence[tuple[Path, Range]] = ()
    ignore_all_changes: bool = False
    provisioners: Sequence[Provisioner] = ()


class ModuleCall(Struct, frozen=True, eq=False):
    name: str
    range: Range
    source: str
    arguments: Mapping[str, Attribute]
    """Checked against the child's variables."""
    repetition: Repetition | None = None
    depends_on: Sequence[Traversal] = ()
    providers: Mapping[LocalProvider, LocalProvider] = {}
    """The child's name for each, to this module's."""


class ProviderBlock(Struct, frozen=True):
    local: LocalProvider
    range: Range
    body: Body
    versions: str = ""
    """From the deprecated `version` argument."""


class Requirement(Struct, frozen=True):
    """An entry of `required_providers`."""

    source: ProviderSource
    range: Range
    versions: str = ""
    aliases: Sequence[str] = ()
    """Those that a caller must pass in. An empty one stands for the default configuration."""


def implied_source(name: str) -> ProviderSource:
    """The provider that a local name stands for where no source is given."""
    return BUILTIN_PROVIDER if name == "terraform" else ProviderSource("", "hashicorp", name)


class Module(Struct, frozen=True, eq=False):
    """The files of one directory, with overrides merged. Calls with the same source share one."""

    directory: str
    """From the root module, as `path.module` gives it."""
    variables: Mapping[str, Variable] = {}
    locals: Mapping[str, Attribute] = {}
    outputs: Mapping[str, Output] = {}
    resources: Mapping[Resource, ResourceBlock] = {}
    calls: Mapping[str, ModuleCall] = {}
    providers: Mapping[LocalProvider, ProviderBlock] = {}
    requirements: Mapping[str, Requirement] = {}
    provider_metas: Mapping[str, Body] = {}

    def source_of(self, name: str) -> ProviderSource:
        """The provider that a local name stands for."""
        if name in self.requirements:
            return self.requirements[name].source
        return implied_source(name)


class ModuleNode(Struct, frozen=True, eq=False):
    """A module at one place in the tree."""

    path: ModulePath
    module: Module
    call: ModuleCall | None
    children: Mapping[str, ModuleNode]
    providers: Mapping[LocalProvider, ProviderAddress]
    """The configuration behind each provider that its resources use, inheritance and `providers` followed.

    A default configuration that no block declares belongs to the root module, and is empty.
    """

    def walk(self) -> Iterator[ModuleNode]:
        """This node and all below it, parents first."""
        yield self
        for child in self.children.values():
            yield from child.walk()


class Config(Struct, frozen=True, eq=False):
    root: ModuleNode
    modules: Mapping[ModulePath, ModuleNode]
    files: Mapping[str, str]
    """The text of every file that was read, by its path from the root module.

    A module's directory that is reached through a symbolic link has an entry too: `PATH/`, to where it leads.
    """
    provider_versions: Mapping[ProviderSource, Sequence[str]]
    """Every provider that it needs, declared or implied, with all the constraints on its version."""
    warnings: Sequence[Diagnostic] = ()
