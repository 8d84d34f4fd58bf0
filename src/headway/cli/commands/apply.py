"""Make the changes."""

from collections.abc import Sequence
from itertools import count

from msgspec.structs import replace

from headway.cli.flags import Command, Flag, Options, invalid
from headway.cli.options.planning import (
    INVOKE,
    MODE_FLAGS,
    PLAN_FLAGS,
    RUN_FLAGS,
    TARGET_FLAGS,
    asker,
    make_plan,
    may_ask,
    open_project,
    plan_mode,
)
from headway.cli.options.states import STATE_FILE_FLAGS
from headway.cli.options.variables import given_variables
from headway.cli.reporting import REPORT_FLAGS, Report, reporting
from headway.cli.terminal import Terminal
from headway.diagnostics import Diagnostic, error
from headway.plans.model import Action, Change, Plan, PlanFailed, PlanMode
from headway.project import Applied, Project

AUTO_APPROVE = Flag("auto-approve", "Do not ask before making the changes.")
SUPPRESS_FORGET = Flag(
    "suppress-forget-errors",
    "Exit with 0 though a destroy has left objects alive, for their destroy = false.",
)
CONTINUE = Flag("continue", "Do what is left of the saved plan, which may have been applied in part.")


def run(options: Options, terminal: Terminal, *, destroy: bool = False) -> int:
    with reporting(terminal) as report:
        mode = plan_mode(options, destroy=destroy)
        saved = _saved_plan(options)
        if not saved and not destroy and options.flag("continue"):
            raise invalid("-continue needs a saved plan: headway apply -continue PLAN.")
        if not saved and not options.flag("auto-approve") and options.flag("json"):
            detail = "-json turns input off. Pass -auto-approve, or apply a saved plan."
            raise error("Plan file or auto-approve required", detail)
        project = open_project(options, report.watcher)
        with project.holding():
            if saved:
                outcome: tuple[Plan, Applied] | None = _apply_saved(saved, project, report, options, terminal)
            else:
                outcome = _plan_and_apply(mode, project, report, options, terminal)
            if outcome is None:
                terminal.say(f"{'Destroy' if mode.destroys else 'Apply'} cancelled.\n")
                return 1
    plan, applied = outcome
    told = set(plan.warnings)
    terminal.report(each for each in applied.warnings if each not in told)
    report.applied(plan)
    if plan.deferred:
        report.more_is_left(plan)
    if not plan.ui_mode.destroys:
        report.outputs(applied.outputs)
    elif not options.flag("suppress-forget-errors") and any(each.action.forgets for each in plan.changes):
        detail = "Some objects have lifecycle.destroy = false. They have left the state, and still exist."
        raise error("The destroy has left objects alive", f"{detail} -suppress-forget-errors accepts that.")
    return 0


def _plan_and_apply(
    mode: PlanMode, project: Project, report: Report, options: Options, terminal: Terminal
) -> tuple[Plan, Applied] | None:
    """Without `-defer` there is one round. Returns them all as one, or `None` if one was not approved."""
    changes: list[Change] = []
    warnings: list[Diagnostic] = []
    try:
        plan = make_plan(project, mode, options, terminal)
        for number in count(1):
            report.planned(plan)
            terminal.report(plan.warnings)
            if (
                not options.flag("auto-approve")
                and plan.has_changes
                and not _approved(plan, options, terminal)
            ):
                return None
            report.applying(plan, saved=False)
            applied = project.apply(plan)
            changes += plan.changes
            warnings += applied.warnings
            if plan.deferred:
                report.next_round(number + 1)
            if (following := project.next_round()) is None:
                break
            plan = following
    except PlanFailed as failure:
        report.planned(failure.plan)
        raise
    return replace(plan, changes=changes), replace(applied, warnings=warnings)


def _apply_saved(
    plan: Plan, project: Project, report: Report, options: Options, terminal: Terminal
) -> tuple[Plan, Applied]:
    """Returns as much of the plan as this run had to do."""
    variables = given_variables(options)
    ask = asker(options, terminal)
    shown = plan
    if continuing := options.flag("continue"):
        shown = _as_it_is_left(plan, project.changes_left(plan, variables=variables, ask=ask))
        shown = replace(shown, invocations=project.invocations_left(plan, variables=variables, ask=ask))
        report.continuing(shown)
    terminal.report(shown.warnings)
    report.applying(shown, saved=True)
    resume = options.values("resume")
    applied = project.apply(
        plan,
        variables=variables,
        ask=ask,
        continuing=continuing,
        resume=resume,
        resume_all=options.flag("resume-all"),
    )
    return shown, applied


def _as_it_is_left(plan: Plan, left: Sequence[Change]) -> Plan:
    """What is left of a plan that has begun, for display. Its moves, imports and warnings are past."""
    if list(left) == [change for change in plan.changes if change.action is not Action.NO_OP]:
        return plan
    return replace(
        plan, changes=[replace(each, moved_from=None, importing=None) for each in left], warnings=()
    )


def _saved_plan(options: Options) -> Plan | None:
    if not options.arguments:
        return None
    # -refresh=false is let through, since to apply a saved plan never refreshes.
    for flag in (*MODE_FLAGS, INVOKE, *TARGET_FLAGS):
        if flag.name in ("resume", "resume-all"):
            continue  # They go with -continue, and the project refuses them without it.
        if options.values(flag.name) and (flag.value or options.flag(flag.name) != flag.default):
            raise invalid(f"A saved plan is applied as it is, so -{flag.name} belongs to the plan command.")
    return Project(options.directory).load_plan(options.arguments[0], variables=given_variables(options))


def _approved(plan: Plan, options: Options, terminal: Terminal) -> bool:
    if not may_ask(options):
        raise error("Approval is required", "Input is turned off. Pass -auto-approve, or apply a saved plan.")
    if plan.ui_mode.destroys:
        question = "Do you really want to destroy all resources?\n  There is no undo."
    elif plan.ui_mode is PlanMode.REFRESH_ONLY:
        question = "Would you like to record these changes in the state?\n  No object will be touched."
    else:
        question = "Do you want to perform these actions?"
    return terminal.ask(f"\n{question}\n  Only 'yes' will be accepted to approve.").strip() == "yes"


COMMAND = Command(
    run,
    "Make a plan, ask for approval, and carry it out. With a saved plan, carry that out without asking.",
    (
        AUTO_APPROVE,
        CONTINUE,
        SUPPRESS_FORGET,
        *MODE_FLAGS,
        INVOKE,
        *PLAN_FLAGS,
        *RUN_FLAGS,
        *STATE_FILE_FLAGS,
        *REPORT_FLAGS,
    ),
    ("[PLAN]",),
)
