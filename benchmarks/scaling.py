"""How time and the engine's memory grow with ten times the size: `python -m benchmarks.scaling`."""

import argparse
import sys
from collections.abc import Iterator, Mapping

from benchmarks.timing import HEADWAY, STEPS, bench_lab, site

LARGE = ["wide:10000", "paired:10000", "modules:10000", "expressions:10000", "chain:2000"]

# The usage that a parent is told of includes the providers', so the engine notes its own as it leaves.
NOTING_MEMORY = """
import os, pathlib, resource
from headway.cli import run

def leave(code, leave=os._exit):
    pathlib.Path("memory").write_text(str(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
    leave(code)

os._exit = leave
run()
"""
MEGABYTE = 1 << 20 if sys.platform == "darwin" else 1 << 10


def costs(spec: str, environment: Mapping[str, str]) -> Iterator[tuple[float, float]]:
    """Seconds and megabytes, for each step."""
    with site(spec, HEADWAY, environment) as place:
        for step in STEPS:
            seconds = place.step([sys.executable, "-c", NOTING_MEMORY], step)
            yield seconds, int((place.directory / "memory").read_text()) / MEGABYTE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=LARGE, metavar="NAME:SIZE")
    workloads = parser.parse_args().workloads
    print(f"| Workload | {' | '.join(STEPS)} | Most memory |\n{'|---' * (len(STEPS) + 2)}|")
    with bench_lab() as lab:
        for spec in workloads:
            name, _, size = spec.partition(":")
            small, large = (
                list(costs(each, lab.environment)) for each in (f"{name}:{int(size) // 10}", spec)
            )
            cells = [
                f"{big:.1f} s, {big / little:.1f}x"
                for (little, _), (big, _) in zip(small, large, strict=True)
            ]
            least, most = (max(memory for _, memory in found) for found in (small, large))
            print(f"| `{spec}` | {' | '.join(cells)} | {most:.0f} MB, {most / least:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
