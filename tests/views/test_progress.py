"""The lines that a run writes as it goes."""

import queue
import threading
from collections import Counter

import pytest

from headway.addresses import parse_address
from headway.events import Activity, Event, Failed, Finished, ProvisionerOutput, Started
from headway.views.progress import Progress
from headway.views.style import Style

PLAIN = Style(color=False)
A, B = parse_address("disk.a"), parse_address("disk.b")
ID = ("id", "x1")


@pytest.mark.parametrize(
    ("event", "line"),
    [
        (Started(A, Activity.REFRESH, ID), "disk.a: Refreshing state... [id=x1]\n"),
        (Finished(A, Activity.REFRESH, 1, ID), ""),
        (Started(A, Activity.READ), "disk.a: Reading...\n"),
        (Finished(A, Activity.READ, 0.2, ID), "disk.a: Read complete after 0s [id=x1]\n"),
        (Started(A, Activity.CREATE), "disk.a: Creating...\n"),
        (Finished(A, Activity.CREATE, 59.7, ID), "disk.a: Creation complete after 1m0s [id=x1]\n"),
        (Started(A, Activity.UPDATE, ID), "disk.a: Modifying... [id=x1]\n"),
        (Finished(A, Activity.UPDATE, 3723, ID), "disk.a: Modifications complete after 1h2m3s [id=x1]\n"),
        (Started(A, Activity.DELETE, ("id", "\x1b\n")), "disk.a: Destroying... [id=\\x1b\\n]\n"),
        (Finished(A, Activity.DELETE, 1, ID), "disk.a: Destruction complete after 1s\n"),
        (Started(A, Activity.PROVISION, None, "local-exec"), "disk.a: Provisioning with 'local-exec'...\n"),
        (ProvisionerOutput(A, "local-exec", "\x1b[1mhi\r"), "disk.a (local-exec): \\x1b[1mhi\n"),
        (Failed(A, Activity.CREATE, 1), ""),
    ],
)
def test_each_event_has_its_line(event: Event, line: str) -> None:
    written: list[str] = []
    Progress(written.append, PLAIN)(event)
    assert "".join(written) == line


def test_only_what_succeeds_is_counted() -> None:
    progress = Progress(len, PLAIN)
    for activity in [*Activity, Activity.CREATE]:
        progress(Finished(A, activity, 0))
        progress(Failed(B, activity, 0))
    assert progress.finished == Counter([*Activity, Activity.CREATE])


def test_slow_work_is_mentioned_until_it_ends() -> None:
    written: queue.Queue[str] = queue.Queue()
    with Progress(written.put, PLAIN, interval=1) as progress:
        progress(Started(B, Activity.CREATE))
        progress(Failed(B, Activity.CREATE, 0))
        progress(Started(A, Activity.UPDATE, ID))
        lines = [written.get(timeout=10) for _ in range(4)]
    assert lines[2:] == [f"disk.a: Still modifying... [id=x1, {seconds}s elapsed]\n" for seconds in (1, 2)]
    assert "progress" not in [thread.name for thread in threading.enumerate()]
