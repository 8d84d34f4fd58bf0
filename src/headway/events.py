"""What happened, as data. Every view, and every program that uses the library, reads this one stream."""

from collections.abc import Callable
from enum import StrEnum
from typing import TypeAlias

from msgspec import Struct

from headway.addresses import Address


class Activity(StrEnum):
    REFRESH = "refresh"
    READ = "read"
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"
    PROVISION = "provision"


class Started(Struct, frozen=True):
    address: Address
    activity: Activity
    label: tuple[str, str] | None = None
    """An attribute that tells people which object it is, as name and value. Never a sensitive one."""
    provisioner: str = ""


class Finished(Struct, frozen=True):
    address: Address
    activity: Activity
    seconds: float
    label: tuple[str, str] | None = None
    provisioner: str = ""


class Failed(Struct, frozen=True):
    """The diagnostics come at the end, with the result."""

    address: Address
    activity: Activity
    seconds: float
    provisioner: str = ""


class ProvisionerOutput(Struct, frozen=True):
    address: Address
    provisioner: str
    line: str


class Stopping(Struct, frozen=True):
    """We were asked to stop: nothing new starts, and what runs is asked to end."""


Event: TypeAlias = Started | Finished | Failed | ProvisionerOutput | Stopping
Listener: TypeAlias = Callable[[Event], None]
