"""Putting off the modules that our libraries import at once, and that most runs never use.

Each gets a stand-in, which imports the real one when something first asks for a name in it. That takes a
tenth off a small plan. `importlib.util.LazyLoader` would not do, since an `import` statement sets it off.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from threading import Lock
from types import ModuleType

SELDOM_USED = (
    # Imported by asyncio.
    "asyncio.sslproto",
    "inspect",
    "linecache",
    "locale",
    "ssl",
    # Imported by pathlib.
    "ipaddress",
    # Imported by msgspec.
    "msgspec.inspect",
    # Imported by protobuf, even where it runs in C.
    "calendar",
    "google.protobuf.descriptor_database",
    "google.protobuf.internal.python_message",
    "google.protobuf.text_encoding",
)
"""None may be a package, or Python would run a module in it twice if that were imported first."""

_making_way = Lock()


class _StandIn(ModuleType):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        vars(self)["__spec__"] = ModuleSpec(name, None)

    def __getattr__(self, name: str) -> object:
        return getattr(_real(self.__name__), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(_real(self.__name__), name, value)


def _real(name: str) -> ModuleType:
    with _making_way:
        if isinstance(sys.modules.get(name), _StandIn):
            del sys.modules[name]
    return import_module(name)


def import_sparingly() -> None:
    """This is for a process of our own, since it changes how everything in it is imported."""
    for name in SELDOM_USED:
        sys.modules.setdefault(name, _StandIn(name))
    _import_without("msgspec", "typing_extensions")


def import_the_rest() -> None:
    """Replace the stand-ins, before running code that is neither ours nor tested with ours."""
    for name in SELDOM_USED:
        if isinstance(sys.modules.get(name), _StandIn):
            _real(name)


def _import_without(library: str, optional: str) -> None:
    """Have a library do as it does where one of its optional dependencies is not installed."""
    if optional not in sys.modules:
        sys.modules[optional] = None  # type: ignore[assignment]
        try:
            import_module(library)
        finally:
            del sys.modules[optional]
