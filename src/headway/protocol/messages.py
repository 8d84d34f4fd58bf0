"""The protocol's messages, which serve both of its versions.

Protobuf is imported when the first one is named, so that providers are already booting by then.
"""

import importlib.util
import sys
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from headway.protocol.tfplugin6_pb2 import *  # noqa: F403
else:

    def __getattr__(name):
        if name.startswith("_"):
            raise AttributeError(name)
        _put_off_pure_python()
        from headway.protocol import tfplugin6_pb2

        return globals().setdefault(name, getattr(tfplugin6_pb2, name))


VERSIONS = (5, 6)


def _put_off_pure_python() -> None:
    """Protobuf imports its pure Python version even where it uses the one in C: 5% of a small plan."""
    for part in ("internal.python_message", "descriptor_database", "text_encoding"):
        name = f"google.protobuf.{part}"
        if name not in sys.modules and (spec := importlib.util.find_spec(name)) and spec.loader:
            spec.loader = importlib.util.LazyLoader(spec.loader)
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            setattr(sys.modules[spec.parent or ""], name.rpartition(".")[2], module)
            spec.loader.exec_module(module)


@cache
def method_paths(version: int) -> dict[str, str]:
    """The gRPC path of each call in this version of the protocol, by its name in version 6."""
    _put_off_pure_python()
    from headway.protocol import tfplugin5_pb2, tfplugin6_pb2

    service = (tfplugin5_pb2 if version == 5 else tfplugin6_pb2).DESCRIPTOR.services_by_name["Provider"]
    return {
        method.input_type.full_name.split(".")[1]: f"/{service.full_name}/{method.name}"
        for method in service.methods
    }
