"""The protocol's messages, which serve both of its versions.

Protobuf is imported when the first one is named, so that providers are already booting by then.
"""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from headway.protocol.tfplugin6_pb2 import *  # noqa: F403
else:

    def __getattr__(name):
        if name.startswith("_"):
            raise AttributeError(name)
        from headway.protocol import tfplugin6_pb2

        return globals().setdefault(name, getattr(tfplugin6_pb2, name))


VERSIONS = (5, 6)


@cache
def method_paths(version: int) -> dict[str, str]:
    """The gRPC path of each call in this version of the protocol, by its name in version 6."""
    from headway.protocol import tfplugin5_pb2, tfplugin6_pb2

    service = (tfplugin5_pb2 if version == 5 else tfplugin6_pb2).DESCRIPTOR.services_by_name["Provider"]
    return {
        method.input_type.full_name.split(".")[1]: f"/{service.full_name}/{method.name}"
        for method in service.methods
    }
