"""The runner of `.tftest.hcl` files: `run_tests(directory, reporter)`."""

from headway.testing.tftest.results import Leftovers, Reporter, RunResult, Status, Summary
from headway.testing.tftest.runner import run_tests

__all__ = ["Leftovers", "Reporter", "RunResult", "Status", "Summary", "run_tests"]
