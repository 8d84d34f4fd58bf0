"""The record of a run as text: what `headway status` and `headway history` print."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from headway.events import Outcome, duration, roughly
from headway.project.records.model import PastApply, PastChange, RunError, RunStatus, RunSummary
from headway.project.records.status import seconds_since
from headway.views.runs import words
from headway.views.style import Style, one_line, visible

_MOST_LISTED = 20


def render_status(status: RunStatus, style: Style) -> str:
    if (run := status.run) is None:
        return "No apply is running.\n"
    operations = [
        (
            each.address,
            each.provisioner or each.invoked or each.action,
            duration(each.seconds),
            words.status_line(each.status) if each.status else "",
        )
        for each in status.operations
    ]
    waits = [(each.address, f"for {', '.join(each.after) or 'its turn'}") for each in status.waiting]
    sections = [
        _section("Running" if status.state == "running" else "Running when last heard", operations, style),
        _section("Waiting", waits, style, most=_MOST_LISTED),
        render_errors(status.errors, style),
    ]
    return render_heading(run, style, alive=status.state == "running") + _progress(run) + "".join(sections)


def render_heading(run: RunSummary, style: Style, *, alive: bool = True) -> str:
    ago = duration(seconds_since(run.last_heard))
    if alive:
        title = style.paint(one_line(f"The apply {run.id} is running."), "bold", "green")
    else:
        text = f"The apply {run.id} has been silent for {ago}, so it has probably died."
        title = style.paint(one_line(text), "bold", "red")
    return f"{title}\n{_origin(run)}"


def _origin(run: RunSummary | PastApply) -> str:
    return _facts(("Who", run.who), ("Job", run.job_url or ""), ("Started", _time(run.started)))


def _progress(run: RunSummary) -> str:
    failed = f", {run.failed} failed" if run.failed else ""
    return _facts(
        ("Last heard", f"{duration(seconds_since(run.last_heard))} ago"),
        ("Done", f"{run.done} of {run.total} operations{failed}"),
        ("Estimate", f"about {roughly(run.expected_seconds)} in all" if run.expected_seconds else ""),
    )


def _facts(*facts: tuple[str, str]) -> str:
    return "".join(f"  {name + ':':<12}{one_line(text)}\n" for name, text in facts if text)


def render_history(applies: Sequence[PastApply], style: Style) -> str:
    if not applies:
        return "No apply has been recorded.\n"
    rows = [
        (each.id, _time(each.started), duration(each.seconds), each.outcome, _count(each), each.who)
        for each in applies
    ]
    title, _, rest = _columns([("ID", "STARTED", "TOOK", "OUTCOME", "CHANGES", "WHO"), *rows], "").partition(
        "\n"
    )
    return f"{style.paint(title, 'bold')}\n{rest}"


def render_ending(apply: PastApply, style: Style) -> str:
    verb = "was interrupted" if apply.outcome is Outcome.INTERRUPTED else apply.outcome
    title = one_line(f"The apply {apply.id} {verb} after {duration(apply.seconds)}.")
    return style.paint(title, "bold", "green" if apply.outcome is Outcome.SUCCEEDED else "red") + "\n"


def render_past_apply(apply: PastApply, style: Style) -> str:
    omitted = f"  and {apply.omitted} quicker ones, which the history has left out\n" if apply.omitted else ""
    parts = [
        render_ending(apply, style),
        _origin(apply),
        _section("Changes", list(_change_rows(apply.changes)), style) + omitted,
        _section("The longest chain", list(_change_rows(apply.longest_chain)), style),
        render_errors(apply.errors, style),
    ]
    return "".join(parts)


def render_errors(errors: Sequence[RunError], style: Style) -> str:
    parts = []
    for each in errors:
        about = f" ({each.address})" if each.address else ""
        parts.append(f"\n{style.paint('Error:', 'bold', 'red')} {one_line(each.summary + about)}\n")
        parts += (f"  {line}".rstrip() + "\n" for line in visible(each.detail).splitlines())
    return "".join(parts)


def _change_rows(changes: Sequence[PastChange]) -> Iterator[tuple[str, ...]]:
    for each in changes:
        yield each.address, each.invoked or each.action, duration(each.seconds), each.error or ""


def _count(apply: PastApply) -> str:
    failed = sum(each.error is not None for each in apply.changes)
    return f"{len(apply.changes) + apply.omitted}{f' ({failed} failed)' if failed else ''}"


def _section(title: str, rows: Sequence[Sequence[str]], style: Style, most: int | None = None) -> str:
    if not rows:
        return ""
    shown = rows[:most]
    more = f"  and {len(rows) - len(shown)} more\n" if len(shown) < len(rows) else ""
    return f"\n{style.paint(f'{title}:', 'bold')}\n{_columns(shown)}{more}"


def _columns(rows: Sequence[Sequence[str]], indent: str = "  ") -> str:
    """Anyone who can write the backend can write a record, so each cell is made safe for a terminal."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "".join(f"{indent}{'  '.join(map(str.ljust, row, widths)).rstrip()}\n" for row in cells)


def _time(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
