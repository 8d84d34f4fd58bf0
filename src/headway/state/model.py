"""What we know of the real world: every object that we manage, and the root module's outputs."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct, field

from headway.addresses import Address, ProviderAddress
from headway.values import Path, Value
from headway.values.json import Data


class Identity(Struct, frozen=True):
    """What a provider finds an object by. We hand it back as it came."""

    version: int
    data: Data


class StoredObject(Struct, frozen=True):
    provider: ProviderAddress
    attributes: bytes
    """JSON, in the layout of `schema_version`. Only the provider can bring that up to date."""
    schema_version: int = 0
    sensitive: tuple[Path, ...] = ()
    private: bytes = b""
    identity: Identity | None = None
    tainted: bool = False
    dependencies: tuple[str, ...] = ()
    """The text of each `BlockAddress` that it depended on, directly or not. Sorted."""
    create_before_destroy: bool = False
    extra: Mapping[str, Data] = {}
    """Fields of the instance that we do not understand, and so keep."""
    resource_extra: Mapping[str, Data] = {}
    """The same, of the resource around it."""


class StoredOutput(Struct, frozen=True):
    value: Value
    """Without marks."""
    sensitive: bool = False
    extra: Mapping[str, Data] = {}


class State(Struct):
    lineage: str = ""
    """Empty until it is first written."""
    serial: int = 0
    objects: dict[Address, StoredObject] = field(default_factory=dict)
    outputs: dict[str, StoredOutput] = field(default_factory=dict)
    extra: Mapping[str, Data] = {}
    """Top-level fields that we do not understand, and so keep."""

    def copy(self) -> State:
        return State(self.lineage, self.serial, dict(self.objects), dict(self.outputs), self.extra)
