"""Deciding when the demo's disks are ready, so that a test never races a clock."""

import json
import time

FOREVER = 3600
"""The `seconds` of a disk that formats until it is told to finish."""


def finish_formatting(directory, count=1):
    """Have that many such disks be ready, as soon as each exists."""
    deadline = time.monotonic() + 60
    while count > 0:
        assert time.monotonic() < deadline
        for file in (directory / "cloud/disks").glob("*.json"):
            if (disk := json.loads(file.read_text()))["seconds"] == FOREVER:
                (draft := file.with_suffix(".ready")).write_text(json.dumps(disk | {"seconds": 0}))
                draft.replace(file)
                count -= 1
        time.sleep(0.01)
