"""Apply random histories of a configuration, and hold headway to the order that Terraform and OpenTofu keep.

    python -m scripts.orders [--seeds 1-30] [--show SEED]

A history is four versions of six blocks (counts, modules, references, depends_on and
create_before_destroy come and go) and a destroy. At each step the actions, their reasons and the
dependencies in state must be Terraform's and OpenTofu's. Where their apply graphs put one
operation before another, headway must finish the first before it starts the second, as read from its plain
output. Every step must succeed, also where the other tools stop with "Cycle" (about one history in six).
"""

import argparse
import json
import re
import tempfile
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from tests.support.answers import agreed, differences
from tests.support.histories import VERSIONS, configuration, history
from tests.support.lab import Lab
from tests.support.scenarios import by_address, headway, lab_with_moto, program, stored_state, write_files

NODE = re.compile(r"(\S*time_sleep\.\S+)( \(destroy.*\))?")
LINE = re.compile(r"^(\S+)(?: \(deposed object \w+\))?: (Creat|Modif|Destr)\w*(\.\.\.| complete)", re.M)
Order = set[tuple[str, str]]  # (first, second), each "write ADDRESS" or "delete ADDRESS"


def required_order(dot: str) -> Order:
    """Every pair of operations that Terraform's or OpenTofu's apply graph orders, directly or not."""
    waits: dict[str, set[str]] = {}
    for second, first in re.findall(r'"\[root\] (.+)" -> "\[root\] (.+)"', dot):
        waits.setdefault(second, set()).add(first)
    for node in list(TopologicalSorter(waits).static_order()):
        direct = waits.get(node, set())
        waits[node] = direct.union(*(waits[first] for first in direct))
    name = {n: f"{'delete' if m[2] else 'write'} {m[1]}" for n in waits if (m := NODE.fullmatch(n))}
    return {(name[first], name[second]) for second in name for first in waits[second] if first in name}


def play(cli, seed: int, environment, *, graphs: bool) -> list[tuple[dict[str, Any], Order, str]]:
    """Per step, up to the first that fails: what was planned and stored, the graph's order, the output."""
    steps = []
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        run = partial(cli, root=root, environment=environment)
        for blocks in [*history(seed), None]:
            if blocks is not None:
                write_files(root, configuration(blocks))
            if run("init")[0] or run(f"plan -out=saved {'-destroy' * (blocks is None)}")[0]:
                break
            changes = by_address(json.loads(run("show -json saved")[1]).get("resource_changes", []))
            order = required_order(run("graph -plan=saved")[1]) if graphs else set()
            failed, output, _ = run("apply -no-color saved")
            if failed:
                break
            objects = stored_state(root)["objects"]
            seen = {
                "changes": {a: [*c["change"]["actions"], c.get("action_reason")] for a, c in changes.items()},
                "state": {a: [o["dependencies"], "create_before_destroy" in o] for a, o in objects.items()},
            }
            steps.append((seen, order, output))
    return steps


def disorder(order: Order, output: str) -> list[str]:
    lines = [
        (f"{'delete' if verb == 'Destr' else 'write'} {address}", end)
        for address, verb, end in LINE.findall(output)
    ]
    started = {name: at for at, (name, end) in enumerate(lines) if end == "..."}
    ended = {name: at for at, (name, end) in enumerate(lines) if end != "..."}
    return [
        f"`{first}` must end before `{second}` starts"
        for first, second in sorted(order)
        if not ended.get(first, len(lines)) < started.get(second, -1)
    ]


def judge(lab: Lab, seed: int) -> tuple[list[str], int]:
    """The faults of the first bad step, and how many ordered pairs were checked."""
    ours = play(headway, seed, lab.environment, graphs=False)
    pairs = 0
    theirs = [play(program(tool), seed, lab.environment, graphs=True) for tool in (lab.tofu, lab.terraform)]
    for step, ((got, _, output), a, b) in enumerate(zip(ours, *theirs, strict=False)):
        want = agreed(a[0], b[0])
        idle = {f"write {address}" for address, change in a[0]["changes"].items() if change[0] == "no-op"}
        order = {pair for pair in a[1] & b[1] if not idle.intersection(pair)}
        pairs += len(order)
        if found := [*differences(want, got), *disorder(order, output)]:
            return [f"seed {seed} step {step + 1}: {fault}" for fault in found[:4]], pairs
    return [f"seed {seed} step {len(ours) + 1}: the plan or the apply failed"] * (
        len(ours) <= VERSIONS
    ), pairs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", default="1-30", metavar="FIRST-LAST")
    parser.add_argument(
        "--show", type=int, metavar="SEED", help="write that history's versions to ./seed-SEED"
    )
    args = parser.parse_args()
    if args.show is not None:
        for step, blocks in enumerate(history(args.show), 1):
            write_files(Path(f"seed-{args.show}", str(step)), configuration(blocks))
        return 0
    first, _, last = args.seeds.partition("-")
    seeds = range(int(first), int(last or first) + 1)
    held = 0
    checked = 0
    with lab_with_moto() as (lab, _):
        for seed in seeds:
            found, pairs = judge(lab, seed)
            for fault in found:
                print(fault, flush=True)
            held = held + (not found)
            checked = checked + pairs
    print(f"{held} of {len(seeds)} histories hold, on {checked} ordered pairs")
    return int(held < len(seeds) or not checked)


if __name__ == "__main__":
    raise SystemExit(main())
