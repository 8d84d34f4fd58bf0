"""What `plan`, `apply`, `destroy` and `refresh` share: their flags, and making a plan."""

import os
from functools import partial

from headway.cli.flags import Flag, Options, invalid
from headway.cli.terminal import Terminal
from headway.config.inputs import Assignment, VariableFile
from headway.config.model import Variable
from headway.diagnostics import error
from headway.events import Listener
from headway.plans.model import Plan, PlanMode
from headway.project import Project
from headway.views.style import visible

MODE_FLAGS = (
    Flag("destroy", "Plan to destroy every object."),
    Flag("refresh-only", "Plan only to record what has changed outside. No object is touched."),
    Flag("replace", "Replace this instance, though nothing else calls for it. May be repeated.", "ADDRESS"),
    Flag(
        "resume", "Keep and finish this tainted instance, rather than replace it. May be repeated.", "ADDRESS"
    ),
    Flag("resume-all", "Keep and finish every object whose create or provisioner failed."),
)
PLAN_FLAGS = (
    Flag("refresh", "Trust the state, and do not look for changes made outside.", default=True),
    Flag("var", "Set a variable. May be repeated.", "NAME=VALUE"),
    Flag("var-file", "Set variables from a file. May be repeated.", "FILE"),
)
RUN_FLAGS = (
    Flag("json", "Print each event as a line of JSON. This turns input off."),
    Flag("compact-warnings", "Show only the summary of each warning, unless there is an error too."),
    Flag("input", "Fail where a question would be asked.", default=True),
    Flag("lock", "Do not lock the state. Dangerous if anyone else may run.", default=True),
    Flag("lock-timeout", "How long to wait for the state's lock.", "DURATION"),
    Flag("parallelism", "How many operations may run at once. The default is 10.", "N"),
)
REFUSED = (
    *("target", "target-file", "exclude", "exclude-file", "generate-config-out", "show-sensitive"),
    *(
        "state",
        "state-out",
        "backup",
        "consolidate-warnings",
        "consolidate-errors",
        "concise",
    ),
)


def open_project(options: Options, listener: Listener) -> Project:
    return Project(
        options.directory,
        listener=listener,
        parallelism=options.number("parallelism"),
        lock=options.flag("lock"),
        lock_timeout=options.seconds("lock-timeout"),
    )


def may_ask(options: Options) -> bool:
    turned_off = os.environ.get("TF_INPUT", "").lower() in ("0", "false")
    return options.flag("input") and not options.flag("json") and not turned_off


def plan_mode(options: Options, *, destroy: bool = False) -> PlanMode:
    destroy, refresh = destroy or options.flag("destroy"), options.flag("refresh")
    if options.flag("refresh-only"):
        if destroy or not refresh:
            other, why = ("-destroy", "changes objects") if destroy else ("-refresh=false", "skips that")
            detail = f"-refresh-only does nothing but refresh, and {other} {why}. Choose one of them."
            raise error("Incompatible plan options", detail)
        return PlanMode.REFRESH_ONLY
    if destroy:
        return PlanMode.DESTROY if refresh else PlanMode.DESTROY_NO_REFRESH
    return PlanMode.NORMAL if refresh else PlanMode.NO_REFRESH


def make_plan(project: Project, mode: PlanMode, options: Options, terminal: Terminal) -> Plan:
    return project.plan(
        mode=mode,
        variables=[_variable(flag, value) for flag, value in options.given if flag in ("var", "var-file")],
        replace=options.values("replace"),
        resume=options.values("resume"),
        resume_all=options.flag("resume-all"),
        ask=partial(_ask, terminal) if may_ask(options) and terminal.is_interactive else None,
    )


def _variable(flag: str, value: str) -> Assignment | VariableFile:
    if flag == "var-file":
        return VariableFile(value)
    name, has_value, text = value.partition("=")
    if not has_value:
        raise invalid("-var takes a name, an equals sign and a value: -var NAME=VALUE.")
    return Assignment(name, text)


def _ask(terminal: Terminal, variable: Variable) -> str:
    description = "".join(f"\n  {visible(line)}" for line in variable.description.splitlines())
    return terminal.ask(f"var.{variable.name}{description}", secret=variable.sensitive)
