"""Test a provider with pytest: `rig = testing.fixture(provider, "example/disks")`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from headway.testing.rig import Change, Rig, fixture

__all__ = ["Change", "Rig", "fixture"]


def __getattr__(name: str) -> object:
    """Import on first use, so that other parts of this package do not load the SDK."""
    if name in __all__:
        return getattr(import_module("headway.testing.rig"), name)
    raise AttributeError(f"module 'headway.testing' has no attribute {name!r}")
