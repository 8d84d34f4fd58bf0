"""What `plan`, `apply`, `destroy` and `refresh` share: their flags, and making a plan."""

import os
import re
from collections.abc import Callable

from msgspec.structs import asdict

from headway.cli.flags import Flag, Options, invalid
from headway.cli.options.locking import LOCK_FLAGS
from headway.cli.options.runs import machine_of, run_options
from headway.cli.options.states import STATE_FILE_FLAGS, store_in_named_files
from headway.cli.options.variables import VARIABLE_FLAGS, given_variables
from headway.cli.terminal import Terminal
from headway.diagnostics import error
from headway.events import Listener
from headway.plans.model import Plan, PlanMode
from headway.project import Project, ProjectWithStore, Variable
from headway.views.style import visible

MINIMAL_REFRESH = Flag("minimal-refresh", "Refresh only the objects that would be updated or replaced.")
MODE_FLAGS = (
    Flag("destroy", "Plan to destroy every object."),
    Flag("refresh-only", "Plan only to record what has changed outside. No object is touched."),
    MINIMAL_REFRESH,
    Flag("replace", "Replace this instance, though nothing else calls for it. May be repeated.", "ADDRESS"),
    Flag(
        "resume", "Keep and finish this tainted instance, rather than replace it. May be repeated.", "ADDRESS"
    ),
    Flag("resume-all", "Keep and finish every object whose create or provisioner failed."),
    Flag("defer", "Leave for a later round what has an unknown count, for_each or provider configuration."),
)
INVOKE = Flag("invoke", "Run this action, and change nothing else.", "ADDRESS")
REFRESH = Flag("refresh", "Trust the state, and do not look for changes made outside.", default=True)
TARGET_FLAGS = (
    Flag("target", "Keep to this resource or module, and what it needs. May be repeated.", "ADDRESS"),
    Flag("target-file", "Like -target, with one address to a line. # begins a comment.", "FILE"),
    Flag("exclude", "Leave out this resource or module, and what needs it. May be repeated.", "ADDRESS"),
    Flag("exclude-file", "Like -exclude, with one address to a line. # begins a comment.", "FILE"),
)
PLAN_FLAGS = (REFRESH, *TARGET_FLAGS, *VARIABLE_FLAGS)
RUN_FLAGS = (
    Flag("input", "Fail where a question would be asked.", default=True),
    *LOCK_FLAGS,
    Flag(
        "parallelism",
        "How many operations may run at once: 10 by default. PROVIDER=N gives one provider its own limit.",
        "N",
    ),
    Flag("retry", "Try an instance that fails up to N more times, with a growing pause.", "N"),
    Flag("retry-on", "Retry only the errors whose text matches. May be repeated.", "REGEX"),
    Flag("drain", "At Ctrl-C or SIGTERM, let running operations finish. The next signal asks them to stop."),
)

_UP_TO_A_COMMENT = r'(?:[^"#]|"(?:[^"\\]|\\.)*"?)*'


def open_project(options: Options, listener: Listener | None = None) -> Project:
    if any(options.text(flag.name) for flag in STATE_FILE_FLAGS):
        return ProjectWithStore(
            machine_of(options), run_options(options, listener), store_in_named_files(options)
        )
    return Project(options.directory, **asdict(run_options(options, listener)))


def may_ask(options: Options) -> bool:
    turned_off = os.environ.get("TF_INPUT", "").lower() in ("0", "f", "false")
    return options.flag("input") and not options.flag("json") and not turned_off


def plan_mode(options: Options, *, destroy: bool = False) -> PlanMode:
    destroy = destroy or options.flag("destroy")
    refresh = options.flag("refresh")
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
        variables=given_variables(options),
        replace=options.values("replace"),
        resume=options.values("resume"),
        resume_all=options.flag("resume-all"),
        targets=_addresses("target", options),
        excludes=_addresses("exclude", options),
        generate_config=options.text("generate-config-out") or False,
        ask=asker(options, terminal),
        invoke=_action_to_invoke(options),
        minimal_refresh=options.flag("minimal-refresh"),
        defer="defer" in options.flags and options.flag("defer"),
    )


def _action_to_invoke(options: Options) -> str | None:
    named = options.values("invoke") if "invoke" in options.flags else []
    if len(named) > 1:
        raise invalid("Only one action can be invoked at a time.")
    return named[0] if named else None


def _addresses(flag: str, options: Options) -> list[str]:
    addresses = options.values(flag)
    for name in options.values(f"{flag}-file"):
        try:
            text = (options.directory / name).read_bytes().decode("utf-8-sig")
        except (OSError, UnicodeError) as fault:
            reason = fault.strerror if isinstance(fault, OSError) else "it is not UTF-8 text"
            raise error("Cannot read the file", f"-{flag}-file={name}: {reason}.") from None
        lines = (re.findall(_UP_TO_A_COMMENT, line)[0].strip() for line in text.split("\n"))
        addresses += filter(None, lines)
    if flag == "target" and options.values("target-file") and not addresses:
        raise invalid("-target-file lists no address, and no targets would mean everything.")
    return addresses


def asker(options: Options, terminal: Terminal) -> Callable[[Variable], str] | None:
    def ask(variable: Variable) -> str:
        description = "".join(f"\n  {visible(line)}" for line in variable.description.splitlines())
        return terminal.ask(
            f"var.{variable.name}{description}", secret=variable.sensitive or variable.ephemeral
        )

    return ask if may_ask(options) and terminal.is_interactive else None
