"""Provisioners: what a `provisioner` block runs."""

from collections.abc import Mapping

from headway.provisioners.interface import Provisioner
from headway.provisioners.local_exec import LocalExec

PROVISIONERS: Mapping[str, Provisioner] = {"local-exec": LocalExec()}

__all__ = ["PROVISIONERS", "Provisioner"]
