"""Finding providers and modules, putting them in the working directory, and keeping the lock file."""

from headway.install.installed import Installed, Needs, find_installed
from headway.install.installer import InitReport, Selected, install_providers

__all__ = ["InitReport", "Installed", "Needs", "Selected", "find_installed", "install_providers"]
