"""The table of running operations, laid out to fit a terminal."""

from collections.abc import Sequence
from functools import lru_cache
from io import StringIO
from os import terminal_size
from time import monotonic

from msgspec import Struct
from msgspec.structs import replace
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from headway.views import words
from headway.views.style import Style, one_line
from headway.views.watching import Running

MOST_ROWS = 20
_ROOMY_COLUMNS = 100
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class Tally(Struct, frozen=True):
    done: int
    waiting: int | None
    """Not known while planning."""
    failed: int


def render_table(running: Sequence[Running], tally: Tally, size: terminal_size, style: Style) -> list[str]:
    """At most half the screen's lines, each narrower than the screen."""
    width = max(size.columns - 1, 1)
    shown = _most_telling(running, max(min(size.lines // 2 - 2, MOST_ROWS), 1))
    console = _console(width, style.color)
    with console.capture() as capture:
        if shown:
            console.print(_rows(shown, width))
        console.print(_totals(tally, len(running), len(shown)), no_wrap=True, overflow="ellipsis")
    return capture.get().splitlines()


@lru_cache(maxsize=1)
def _console(width: int, color: bool) -> Console:
    return Console(file=StringIO(), width=width, height=MOST_ROWS, color_system="standard" if color else None)


def _most_telling(running: Sequence[Running], room: int) -> Sequence[Running]:
    """If not all fit: those that retry, then those with any status, and of each kind the oldest."""
    if len(running) <= room:
        return running
    ranked = sorted(running, key=lambda each: 2 if not each.status else each.status.phase != "retrying")
    return sorted(ranked[:room], key=lambda each: each.since)


def _rows(shown: Sequence[Running], width: int) -> Table:
    bar_width = 14 if width >= _ROOMY_COLUMNS else 6
    addresses = [one_line(str(each.start.address)) for each in shown]
    actions = [each.start.provisioner or each.start.activity for each in shown]
    gauges = [_gauge(each, bar_width) for each in shown]
    times = [words.duration(int(each.seconds)) for each in shown]
    action_width, gauge_width = max(map(len, actions)), max(map(len, gauges))
    time_width = max(3, *map(len, times))
    shared = max(width - action_width - gauge_width - time_width - 4, 2)
    statuses = list(map(_status, shown))
    # The status keeps what it needs, up to three fifths of the room.
    for_status = min(max(1, *map(cell_len, statuses)), shared * 3 // 5)
    address_width = min(max(map(cell_len, addresses)), shared - for_status)

    table = Table.grid(padding=(0, 1, 0, 0))
    for column in (address_width, action_width, gauge_width, shared - address_width):
        table.add_column(width=column, no_wrap=True, overflow="ellipsis")
    table.add_column(width=time_width, no_wrap=True, justify="right")
    for each, address, action, gauge, status, time in zip(
        shown, addresses, actions, gauges, statuses, times, strict=True
    ):
        retries = each.status is not None and each.status.phase == "retrying"
        table.add_row(
            Text(_shortened(address, address_width), "bold"),
            Text(action),
            gauge,
            Text(status, "yellow" if retries else ""),
            Text(time, "dim"),
        )
    return table


def _status(running: Running) -> str:
    """The gauge has the percentage."""
    return one_line(replace(running.status, percent=None).summary) if running.status else ""


def _gauge(running: Running, width: int) -> Text:
    if running.status is None or (percent := running.status.percent) is None:
        return Text(_SPINNER[int(monotonic() * 10) % len(_SPINNER)], "cyan")
    full = int(width * percent / 100)
    return Text.assemble(("━" * full, "green"), ("─" * (width - full), "dim"), f"{percent:4.0f}%")


def _shortened(address: str, width: int) -> str:
    """Its end is what tells an instance from its neighbours."""
    if cell_len(address) <= width:
        return address
    return "…" + set_cell_size(address[::-1], width - 1)[::-1]


def _totals(tally: Tally, running: int, shown: int) -> Text:
    parts = [
        Text(f"{tally.done} done", "green"),
        Text(f"{running} running{f' ({shown} shown)' if shown < running else ''}", "cyan"),
        *([] if tally.waiting is None else [Text(f"{tally.waiting} waiting")]),
        Text(f"{tally.failed} failed", "red" if tally.failed else ""),
    ]
    return Text(", ").join(parts)
