"""Modules that are not local: fetching them into the working directory, and finding them there again."""

from headway.install.modules.installed import installed_modules
from headway.install.modules.installer import ModuleInstaller

__all__ = ["ModuleInstaller", "installed_modules"]
