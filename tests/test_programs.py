"""The benchmarks and scripts are too slow to run here, but must keep up with the code that they use."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MODULES = [
    f"{folder}.{file.stem}" for folder in ("benchmarks", "scripts") for file in (ROOT / folder).glob("*.py")
]


@pytest.mark.parametrize("module", sorted(MODULES))
def test_it_can_be_imported(module):
    result = subprocess.run([sys.executable, "-c", f"import {module}"], cwd=ROOT, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
