"""A whole provider: its settings, how it connects, and what it offers."""

from __future__ import annotations

import os
import sys
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, TypeVar

from headway.sdk.errors import DeclarationError
from headway.sdk.functions import Function
from headway.sdk.kinds import Kind
from headway.sdk.model import Model
from headway.sdk.resources import DataSource, Ephemeral, Resource

S = TypeVar("S", bound=Model)
C = TypeVar("C")


class Provider:
    """`settings` is the model of its `provider` block. `connect` makes the client that handlers share."""

    def __init__(
        self,
        settings: type[S],
        connect: Callable[[S], Awaitable[C]] | Callable[[S], C],
        *,
        resources: Mapping[str, type[Resource[Any, C]]] = {},
        data_sources: Mapping[str, type[DataSource[Any, C]]] = {},
        ephemeral_resources: Mapping[str, type[Ephemeral[Any, C]]] = {},
        functions: Iterable[Callable[..., Any]] = (),
    ) -> None:
        if not (isinstance(settings, type) and issubclass(settings, Model)) or settings is Model:
            raise DeclarationError("A provider's settings are a class that derives from Model.")
        self._settings = settings._shape
        for name in self._settings.fields.keys() & {"alias", "version", "for_each"}:
            raise DeclarationError(f"{settings.__name__}.{name}: that name is reserved.")
        for field in self._settings.descendants():
            if field.options.computed or field.options.write_only:
                fault = "a provider's setting is never stored, so it is neither computed nor write-only"
                raise DeclarationError(f"{settings.__name__}.{field.slot}: {fault}.")
        self._connect: Callable[[Any], Any] = connect
        self._resources = {name: Kind(name, each, Resource) for name, each in resources.items()}
        self._data_sources = {name: Kind(name, each, DataSource) for name, each in data_sources.items()}
        self._ephemerals = {name: Kind(name, each, Ephemeral) for name, each in ephemeral_resources.items()}
        self._functions = {each.name: each for each in map(Function, functions)}
        self._home = _home_of(settings)

    def serve(self) -> None:
        """Be the plugin process that an engine has started, until that ends it."""
        from headway.sdk.serving import serve_plugin

        serve_plugin(self)


def _home_of(settings: type) -> str:
    """The folder of the provider's own code: that of its top package, or of its only module."""
    module = sys.modules.get(settings.__module__.partition(".")[0])
    return os.path.dirname(os.path.abspath(getattr(module, "__file__", None) or "."))
