"""Show what would have to change."""

from headway.cli.flags import Command, Flag, Options
from headway.cli.options.generating import check_generated_is_new, write_generated
from headway.cli.options.planning import (
    INVOKE,
    MODE_FLAGS,
    PLAN_FLAGS,
    RUN_FLAGS,
    make_plan,
    open_project,
    plan_mode,
)
from headway.cli.options.states import STATE_FILE_FLAGS
from headway.cli.reporting import REPORT_FLAGS, Report, reporting
from headway.cli.terminal import Terminal
from headway.plans.model import Plan, PlanFailed
from headway.project import GenerationFailed, generated_text
from headway.system.reaping import reaping_at_the_end


@reaping_at_the_end()
def run(options: Options, terminal: Terminal) -> int:
    with reporting(terminal) as report:
        check_generated_is_new(options)
        _remove_earlier_plan(options)
        project = open_project(options, report.watcher)
        try:
            plan = make_plan(project, plan_mode(options), options, terminal)
        except (PlanFailed, GenerationFailed) as failure:
            if failure.plan:
                report.planned(failure.plan)
                _save(failure.plan, options)
            if isinstance(failure, GenerationFailed):
                _write_generated(failure.generated, options, report)
            raise
    report.planned(plan)
    _write_generated(generated_text(plan), options, report)
    terminal.report(plan.warnings)
    if (path := _save(plan, options)) and plan.has_changes:
        report.saved(path)
    return 2 if (plan.has_changes or plan.deferred) and options.flag("detailed-exitcode") else 0


def _remove_earlier_plan(options: Options) -> None:
    """However this run ends, nobody must take the last run's plan for its result."""
    if path := options.text("out"):
        from headway.project import remove_plan

        remove_plan(options.directory / path)


def _save(plan: Plan, options: Options) -> str | None:
    if path := options.text("out"):
        from headway.project import save_plan

        save_plan(plan, options.directory / path)
    return path


def _write_generated(text: str, options: Options, report: Report) -> None:
    if path := write_generated(text, options):
        report.generated(path)


COMMAND = Command(
    run,
    "Compare the configuration with the state and the real objects, and show what apply would do. "
    "Nothing is changed.",
    (
        *MODE_FLAGS,
        INVOKE,
        *PLAN_FLAGS,
        Flag("out", "Save the plan, for apply. The file holds secrets in clear.", "FILE"),
        Flag("generate-config-out", "Write a block for each import that has none to this new file.", "FILE"),
        Flag("detailed-exitcode", "Exit with 0 for no changes, 1 for an error and 2 for changes."),
        *RUN_FLAGS,
        *STATE_FILE_FLAGS,
        *REPORT_FLAGS,
    ),
)
