"""headway as it is without its extras, and what `pip install` then adds.

No index is asked. What pip would install is found from the requirements that are installed here, and is
linked into a folder that is all that Python sees.
"""

import os
import re
import shlex
import sys
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

from tests.support.advice import saying
from tests.support.messages import SOURCE
from tests.support.work import Work


class BareWork(Work):
    def __init__(self, work, libraries: Path):
        super().__init__(work.path, work.environment)
        self.environment["PYTHONPATH"] = os.pathsep.join([str(SOURCE.parent), str(libraries)])
        self._libraries = libraries
        self._install(_needs(Requirement("headway")))

    def start(self, arguments, *, cli=None, **options):
        return super().start(f"-S -m headway {arguments}", cli=sys.executable, **options)

    def install_as_advised(self, command, advice):
        """The command must fail with this advice. Its `pip install` is then carried out."""
        said = self.run(command, exit=1)
        saying(said, advice)
        names = shlex.split(re.search(r"pip install ([^`]*)", " ".join(said.split()))[1])
        # An index may have another project of this name.
        assert not any(name.startswith("headway") for name in names)
        self._install(map(Requirement, names))

    def _install(self, requirements):
        for need in requirements:
            installed = distribution(need.name)
            for folder in {file.parts[:2] for file in installed.files if file.parts[0] != ".."}:
                # A folder with no __init__.py, such as `google`, is shared between libraries.
                is_shared = not installed.locate_file(f"{folder[0]}/__init__.py").exists()
                name = Path(*folder) if is_shared else folder[0]
                self._link(installed, name)
            self._install(_needs(need))

    def _link(self, installed, name):
        if not os.path.lexists(link := self._libraries / name):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(installed.locate_file(name))


def _needs(wanted):
    return [
        need
        for need in map(Requirement, distribution(wanted.name).requires or ())
        if not need.marker or any(need.marker.evaluate({"extra": extra}) for extra in ("", *wanted.extras))
    ]
