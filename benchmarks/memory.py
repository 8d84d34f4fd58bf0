"""The most memory that a command and its providers hold together: `python -m benchmarks.memory`.

It is the sum of their proportional set sizes, so a page that two of them share counts once. Linux only.
"""

import argparse
import os
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from benchmarks.timing import HEADWAY, Site, bench_lab, site

TABLE = ["tiny", "wide:1000", "paired:1000", "aws", "wide:10000"]
STEPS = ["plan", "apply", "replan"]
SECONDS_APART = 0.03


def descendants(pid: int) -> Iterator[int]:
    with suppress(OSError):
        for file in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, file.read_text().split()):
                yield child
                yield from descendants(child)


def megabytes(pid: int) -> float:
    with suppress(OSError):
        if found := re.search(r"^Pss: +(\d+) kB", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M):
            return int(found[1]) / 1024
    return 0


def peak(place: Site, cli: Path, step: str) -> float:
    servers = set(descendants(os.getpid()))
    most = 0.0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(place.step, [cli], step)
        while wait([running], SECONDS_APART).not_done:
            most = max(most, sum(map(megabytes, set(descendants(os.getpid())) - servers)))
    running.result()
    return most


def peaks(spec: str, cli: Path, environment: Mapping[str, str]) -> list[float]:
    with site(spec, cli, environment) as place:
        return [peak(place, cli, step) for step in STEPS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=TABLE, metavar="NAME[:SIZE]")
    parser.add_argument(
        "--columns", default="headway,tofu,terraform", help="a number is headway with that GOGC"
    )
    options = parser.parse_args()
    columns = options.columns.split(",")
    print(f"| Workload | Step | {' | '.join(columns)} |\n{'|---' * (len(columns) + 2)}|")
    with bench_lab() as lab:
        programs = {"tofu": lab.tofu, "terraform": lab.terraform}
        for spec in options.workloads:
            found = [
                peaks(
                    spec,
                    programs.get(name, HEADWAY),
                    lab.environment | ({"GOGC": name} if name.isdigit() else {}),
                )
                for name in columns
            ]
            for step, *row in zip(STEPS, *found, strict=True):
                print(f"| `{spec}` | {step} | {' | '.join(f'{each:.0f}' for each in row)} |", flush=True)


if __name__ == "__main__":
    main()
