"""headway plans and applies Terraform and OpenTofu configurations. `Project` is the way in."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from headway.config.inputs import Assignment, VariableFile
    from headway.diagnostics import Diagnostic, HeadwayError
    from headway.plans.model import Plan, PlanMode
    from headway.project import Applied, Project

__all__ = [
    "Applied",
    "Assignment",
    "Diagnostic",
    "HeadwayError",
    "Plan",
    "PlanMode",
    "Project",
    "VariableFile",
]

_HOMES = {
    "config.inputs": ("Assignment", "VariableFile"),
    "diagnostics": ("Diagnostic", "HeadwayError"),
    "plans.model": ("Plan", "PlanMode"),
    "project": ("Applied", "Project"),
}


def __getattr__(name: str) -> object:
    """Import on first use, so that importing one small part of the package does not load the engine."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"headway.{home}"), name)
    raise AttributeError(f"module 'headway' has no attribute {name!r}")
