"""The names of things: modules, resources, their instances and objects, and providers."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import TypeAlias
from unicodedata import normalize

from msgspec import Struct

from headway.values import Index, Step

Key: TypeAlias = int | str | None
"""What tells instances apart: a `count` index, a `for_each` key, or nothing."""
ModulePath: TypeAlias = tuple[str, ...]
"""A module of the configuration, given as the names of the calls that lead to it."""
ModuleInstance: TypeAlias = tuple[tuple[str, Key], ...]
"""One instance of a module: each call that leads to it, with its key."""

_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t", "${": "$${", "%{": "%%{"}
_NOT_PLAIN = re.compile(r'[$%]\{|["\\]|[^ -~]')


@lru_cache(maxsize=1 << 14)
def quote(text: str) -> str:
    """Write text as a string literal of the language."""
    return f'"{_NOT_PLAIN.sub(_escape, text)}"'


def _escape(found: re.Match[str]) -> str:
    if (known := _ESCAPES.get(found[0])) or found[0].isprintable():
        return known or found[0]
    code = ord(found[0])
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def format_key(key: Key) -> str:
    if key is None:
        return ""
    return f"[{key}]" if isinstance(key, int) else f"[{quote(key)}]"


def key_order(key: Key) -> tuple[int, int | str]:
    return (0, 0) if key is None else (1, key) if isinstance(key, int) else (2, key)


@lru_cache(maxsize=1024)
def format_module(module: ModuleInstance) -> str:
    return ".".join(f"module.{name}{format_key(key)}" for name, key in module)


@lru_cache(maxsize=1024)
def module_path(module: ModuleInstance) -> ModulePath:
    return tuple(name for name, _ in module)


@lru_cache(maxsize=1024)
def path_prefix(path: ModulePath) -> str:
    """Return a prefix such as `module.a.module.b.`, which is empty for the root module."""
    return "".join(f"module.{name}." for name in path)


class Mode(StrEnum):
    MANAGED = "managed"
    DATA = "data"
    EPHEMERAL = "ephemeral"
    ACTION = "action"
    LIST = "list"


class Resource(Struct, frozen=True, cache_hash=True):
    """A `resource`, `data`, `ephemeral`, `action` or `list` block, as its own module names it."""

    mode: Mode
    type: str
    name: str

    def __str__(self) -> str:
        return f"{'' if self.mode is Mode.MANAGED else f'{self.mode}.'}{self.type}.{self.name}"


class BlockAddress(Struct, frozen=True, cache_hash=True):
    """A resource block in the module tree, with no keys. State lists dependencies in this form."""

    module: ModulePath
    resource: Resource

    def __str__(self) -> str:
        return f"{path_prefix(self.module)}{self.resource}"


class Address(Struct, frozen=True, cache_hash=True):
    """One instance of a resource, or with `deposed`, an old object of it that waits to be deleted."""

    module: ModuleInstance
    resource: Resource
    key: Key = None
    deposed: str | None = None

    @property
    def block(self) -> BlockAddress:
        return BlockAddress(module_path(self.module), self.resource)

    @property
    def instance(self) -> str:
        """The address as users write it, which says nothing of a deposed object."""
        return _format_block(self.module, self.resource) + format_key(self.key)

    def order(self) -> tuple[object, ...]:
        """Return a key that sorts instances as Terraform and OpenTofu list them."""
        return *_block_order(self.module, self.resource), key_order(self.key), self.deposed or ""

    def __str__(self) -> str:
        return f"{self.instance} (deposed object {self.deposed})" if self.deposed else self.instance


@lru_cache(maxsize=1024)
def _format_block(module: ModuleInstance, resource: Resource) -> str:
    return f"{format_module(module)}.{resource}" if module else str(resource)


@lru_cache(maxsize=1024)
def _block_order(module: ModuleInstance, resource: Resource) -> tuple[object, ...]:
    calls = tuple((name, key_order(key)) for name, key in module)
    return len(calls), calls, resource.mode, resource.type, resource.name


Target: TypeAlias = Address | ModuleInstance
"""What an option or a block may name: a resource, an instance of one, or a module."""


def text_of(target: Target) -> str:
    return target.instance if isinstance(target, Address) else format_module(target)


DEFAULT_REGISTRY = "registry.opentofu.org"
PUBLIC_REGISTRIES = (DEFAULT_REGISTRY, "registry.terraform.io")


class ProviderSource(Struct, frozen=True, eq=False, dict=True):
    """A provider's source address. The two public registries count as one, but the spelling is kept."""

    host: str
    """This is empty if the configuration names no host."""
    namespace: str
    type: str

    @cached_property
    def _identity(self) -> tuple[str, str, str]:
        return "" if self.host in PUBLIC_REGISTRIES else self.host, self.namespace, self.type

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ProviderSource) and self._identity == other._identity

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._identity)

    def __str__(self) -> str:
        return f"{self.host or DEFAULT_REGISTRY}/{self.namespace}/{self.type}"

    @cached_property
    def short(self) -> str:
        """The address without its host if that is a public registry, as in `hashicorp/aws`."""
        return "/".join(filter(None, self._identity))

    @classmethod
    def parse(cls, text: str) -> ProviderSource:
        """Read `[[HOST/]NAMESPACE/]TYPE`. Raises `ValueError`."""
        name = r"[^\W_]+(?:-[^\W_]+)*"
        namespace = r"\w+(?:-\w+)*"
        found = re.fullmatch(rf"(?:(?:(\w[\w.-]*(?::\d+)?)/)?({namespace}|-)/)?({name})", text.lower())
        if not found:
            raise ValueError("a provider source is written [HOST/]NAMESPACE/TYPE, such as hashicorp/aws")
        return cls(found[1] or "", "hashicorp" if found[2] in (None, "-") else found[2], found[3])


BUILTIN_PROVIDER = ProviderSource("terraform.io", "builtin", "terraform")
DEMO_PROVIDER = ProviderSource("", "headway", "demo")


class ProviderAddress(Struct, frozen=True, cache_hash=True):
    """One configuration of a provider, and so one process."""

    module: ModulePath
    source: ProviderSource
    alias: str | None = None
    key: Key = None

    def __str__(self) -> str:
        alias = f".{self.alias}" if self.alias else ""
        return f'{path_prefix(self.module)}provider["{self.source}"]{alias}{format_key(self.key)}'


# Parsing. Every function below raises `ValueError`, with a message for the user.

_STEP = r'\s*(?:\.\s*([^\W\d][\w-]*)|\[\s*(?:([0-9]{1,18})|"((?:[^"\\\n]|\\.)*)")\s*\])\s*'


def parse_steps(text: str) -> list[Step]:
    """Split `a.b["c"][0]` into its names and keys."""
    text = f".{text}"
    at = 0
    steps = list[Step]()
    while at < len(text):
        found = re.compile(_STEP).match(text, at)
        if not found:
            hint = "; a string key needs double quotes, which a shell may remove" if text[at] == "[" else ""
            raise ValueError(f"it cannot be read from {json.dumps(text[max(at, 1) :])} on{hint}")
        name, number, quoted = found.groups()
        steps.append(name or Index(int(number) if number else _unquote(quoted)))
        at = found.end()
    return steps


def _unquote(text: str) -> str:
    plain = {escaped: raw for raw, escaped in _ESCAPES.items()}

    def unescape(found: re.Match[str]) -> str:
        if found[0] in plain:
            return plain[found[0]]
        if len(found[0]) == 2:
            raise ValueError(f"{found[0]} is not an escape sequence")
        return chr(int(found[0][2:], 16))

    return normalize("NFC", re.sub(r"\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}|\\.|\$\$\{|%%\{", unescape, text))


def _take_key(steps: Sequence[Step]) -> tuple[Key, Sequence[Step]]:
    if not steps or isinstance(steps[0], str):
        return None, steps
    key = steps[0].key
    if isinstance(key, bool) or not isinstance(key, int | str):
        raise ValueError("an instance key must be a whole number or a string")
    return key, steps[1:]


def split_module(steps: Sequence[Step]) -> tuple[ModuleInstance, Sequence[Step]]:
    """The leading `module.NAME[KEY]` parts, and the steps after them."""
    module: ModuleInstance = ()
    while steps and steps[0] == "module":
        if len(steps) < 2 or not isinstance(name := steps[1], str):
            raise ValueError('"module" must be followed by the name of a module call')
        key, steps = _take_key(steps[2:])
        module += ((name, key),)
    return module, steps


def target_from_steps(steps: Sequence[Step]) -> Address | ModuleInstance:
    """The resource, instance or module that the steps name."""
    module, steps = split_module(steps)
    if module and not steps:
        return module
    mode = Mode.MANAGED
    if steps and steps[0] in ("data", "ephemeral", "resource"):
        mode = Mode.MANAGED if steps[0] == "resource" else Mode(str(steps[0]))
        steps = steps[1:]
    match steps:
        case [str(type), str(name), *more]:
            key, rest = _take_key(more)
            if rest:
                raise ValueError("nothing may follow the resource's name and its key")
            return Address(module, Resource(mode, type, name), key)
    raise ValueError("a resource is named by its type and its name, such as aws_instance.web")


def parse_address(text: str) -> Address:
    target = target_from_steps(parse_steps(text))
    if not isinstance(target, Address):
        raise ValueError("it names a module, where a resource is required")
    return target


def parse_action(text: str) -> Address:
    module, steps = split_module(parse_steps(text))
    match steps:
        case ["action", str(type), str(name), *more] if not _take_key(more)[1]:
            return Address(module, Resource(Mode.ACTION, type, name), _take_key(more)[0])
    raise ValueError("an action is named like action.TYPE.NAME or module.NAME.action.TYPE.NAME[KEY]")


def parse_module(text: str) -> ModuleInstance:
    module, rest = split_module(parse_steps(text)) if text else ((), ())
    if rest:
        raise ValueError("a module is named like module.NAME or module.NAME[KEY]")
    return module


def parse_provider(text: str) -> ProviderAddress:
    """Read a provider configuration as state names it: `module.a.provider["SOURCE"].alias`."""
    module, steps = split_module(parse_steps(text))
    match steps:
        case ["provider", Index(key=str(source)), *more]:
            alias = more.pop(0) if more and isinstance(more[0], str) else None
            key, rest = _take_key(more)
            if not rest and not isinstance(alias, Index):
                return ProviderAddress(module_path(module), ProviderSource.parse(source), alias, key)
    raise ValueError('a provider configuration is named like provider["HOST/NAMESPACE/TYPE"]')
