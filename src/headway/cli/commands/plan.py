"""Show what would have to change."""

import shlex

from headway.cli.flags import Command, Flag, Options
from headway.cli.planning import (
    MODE_FLAGS,
    PLAN_FLAGS,
    REFUSED,
    RUN_FLAGS,
    make_plan,
    open_project,
    plan_mode,
    show_plan,
)
from headway.cli.terminal import Terminal
from headway.plans.file import save_plan
from headway.views.progress import Progress


def run(options: Options, terminal: Terminal) -> int:
    mode = plan_mode(options)
    with Progress(terminal.say, terminal.style) as progress:
        plan = make_plan(open_project(options, progress), mode, options, terminal)
    show_plan(plan, terminal)
    if path := options.text("out"):
        save_plan(plan, options.directory / path)
        if plan.has_changes:
            terminal.say(f"\nSaved the plan to: {path}\n\nTo make exactly these changes, run:\n")
            terminal.say(f"    headway apply {shlex.quote(path)}\n")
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
