"""Show what would have to change."""

from headway.cli.flags import Command, Flag, Options
from headway.cli.planning import (
    MODE_FLAGS,
    PLAN_FLAGS,
    REFUSED,
    RUN_FLAGS,
    make_plan,
    open_project,
    plan_mode,
)
from headway.cli.reporting import reporting
from headway.cli.terminal import Terminal
from headway.plans.file import save_plan


def run(options: Options, terminal: Terminal) -> int:
    with reporting(options, terminal) as report:
        plan = make_plan(open_project(options, report.watcher), plan_mode(options), options, terminal)
    report.planned(plan)
    terminal.report(plan.warnings)
    if path := options.text("out"):
        save_plan(plan, options.directory / path)
        if plan.has_changes:
            report.saved(path)
    return 2 if plan.has_changes and options.flag("detailed-exitcode") else 0


COMMAND = Command(
    run,
    "Compare the configuration with the state and the real objects, and show what apply would do. "
    "Nothing is changed.",
    (
        *MODE_FLAGS,
        *PLAN_FLAGS,
        Flag("out", "Save the plan, for apply. The file holds secrets in clear.", "FILE"),
        Flag("detailed-exitcode", "Exit with 0 for no changes, 1 for an error and 2 for changes."),
        *RUN_FLAGS,
    ),
    refused=REFUSED,
)
