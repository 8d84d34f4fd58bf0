"""Write a provider in typed Python. It runs under headway, OpenTofu and Terraform."""

from headway.sdk.errors import DeclarationError, Error, NotFound, Transient
from headway.sdk.model import Model, attribute, block, computed
from headway.sdk.operation import BlockingOperation, Operation
from headway.sdk.plan import UNKNOWN, Plan, Unknown
from headway.sdk.provider import Provider
from headway.sdk.resources import DataSource, Ephemeral, Resource
from headway.sdk.steps import each, step
from headway.sdk.waiting import GONE, Seen

__all__ = [
    "GONE",
    "UNKNOWN",
    "BlockingOperation",
    "DataSource",
    "DeclarationError",
    "Ephemeral",
    "Error",
    "Model",
    "NotFound",
    "Operation",
    "Plan",
    "Provider",
    "Resource",
    "Seen",
    "Transient",
    "Unknown",
    "attribute",
    "block",
    "computed",
    "each",
    "step",
]
