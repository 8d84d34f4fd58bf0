"""The library API. The command line uses nothing else."""

from headway.project.project import Applied, Project

__all__ = ["Applied", "Project"]
