"""The first line that a provider prints, which says how to reach it: `1|6|unix|PATH|grpc|CERTIFICATE`."""

import binascii
import ipaddress
import re

from msgspec import Struct

from headway.protocol.messages import VERSIONS

_LINE = r"1\|([0-9]{1,4})\|(\w+)\|([^|]+)(?:\|(\w*)(?:\|([^|]*).*)?)?"


class Greeting(Struct, frozen=True):
    protocol: int
    address: str | tuple[str, int]
    certificate: bytes
    """The provider's certificate in DER. It is empty if the provider serves without TLS."""


def read_greeting(line: bytes) -> Greeting:
    """Raises `ValueError` with the reason, which never quotes the line: that might be a secret."""
    found = re.fullmatch(_LINE, line.decode(errors="replace").strip())
    if not found:
        raise ValueError("its first line of output is not a plugin's handshake")
    version, network, address, framework, certificate = found.groups(default="")
    if int(version) not in VERSIONS:
        raise ValueError(
            f"it speaks version {version} of the plugin protocol, and headway speaks 5 and 6. "
            "Choose another release of the provider"
        )
    if framework != "grpc":
        raise ValueError("it does not speak gRPC")
    try:
        der = binascii.a2b_base64(certificate + "==")
    except binascii.Error:
        raise ValueError("its certificate is not in base64") from None
    return Greeting(int(version), socket_address(network, address), der)


def socket_address(network: str, text: str) -> str | tuple[str, int]:
    """The path of a Unix socket, or a loopback address and a port. Raises `ValueError` for any other."""
    if network == "unix":
        return text
    if network != "tcp":
        raise ValueError('a provider\'s network must be "unix" or "tcp"')
    host, _, port = text.rpartition(":")
    if not (port.isdecimal() and 0 < int(port) < 65536):
        raise ValueError("a provider's TCP address must end with a port")
    address = ipaddress.ip_address("127.0.0.1" if host in ("", "localhost") else host.strip("[]"))
    if address.is_unspecified:  # It listens on every address.
        address = ipaddress.ip_address("127.0.0.1" if address.version == 4 else "::1")
    if not address.is_loopback:
        raise ValueError("a provider must listen on a loopback address, since credentials go to it")
    return str(address), int(port)
