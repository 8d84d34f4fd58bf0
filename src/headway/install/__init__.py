"""Finding providers, linking them into the working directory, and keeping the dependency lock file."""

from headway.install.installed import Installed, Needs, find_installed
from headway.install.installer import InitReport, Selected, install_providers
from headway.install.local_modules import record_modules

__all__ = [
    "InitReport",
    "Installed",
    "Needs",
    "Selected",
    "find_installed",
    "install_providers",
    "record_modules",
]
