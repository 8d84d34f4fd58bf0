"""The library API. The command line uses nothing else."""

from headway.project.planning import Applied, GenerationFailed
from headway.project.project import Project

__all__ = ["Applied", "GenerationFailed", "Project"]
