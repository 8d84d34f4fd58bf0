"""The backend's part of `init`: settle its settings, move the state if need be, and record them."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec import Struct

from headway.addresses import quote
from headway.backends.kind import DEFAULT_WORKSPACE, Machine, Site
from headway.backends.kinds import find_kind
from headway.backends.record import Record, hash_for, read_record, record_path, write_record
from headway.backends.selection import select_workspace, selected_workspace, workspaces_at
from headway.backends.settings import LOCAL, BackendSettings, check_settings
from headway.diagnostics import Diagnostic, HeadwayError, Source, error, warning
from headway.hcl import constant, parse_expression, parse_file, read_source
from headway.install.lock_file import read_lock_file
from headway.project.runs.run import Run
from headway.project.setup.migrating import Migration
from headway.state.codec import Codec
from headway.values import BOOL, NUMBER, STRING, Value
from headway.values.json import from_untyped_data


class BackendOptions(Struct, frozen=True, kw_only=True):
    config: Sequence[str] = ()
    """Each is `NAME=VALUE`, or the path of a file of settings. A later one wins."""
    reconfigure: bool = False
    """Forget the backend that was used so far, and leave its state where it is."""
    migrate: bool = False
    force_copy: bool = False
    """Migrate, and answer every question with yes."""
    confirm: Callable[[str], bool] | None = None
    """Asks a question. Without it, the need for one is an error."""


class BackendReport(Struct, frozen=True):
    site: Site
    configured: str | None = None
    """The backend's type, if it is new to this directory."""
    copied: Sequence[str] = ()
    """The workspaces whose states were copied to it."""
    warnings: Sequence[Diagnostic] = ()


def set_up_backend(
    run: Run, machine: Machine, declared: BackendSettings | None, codec: Codec, options: BackendOptions
) -> BackendReport:
    if options.reconfigure and options.migrate:
        raise error(
            "Incompatible init options", "-migrate-state takes the state along, and -reconfigure does not."
        )
    warnings = []
    record = None if options.reconfigure else read_record(machine)
    before = record.settings() if record else None
    is_current = bool(record and declared and record.is_for(declared))
    if declared is None and options.config:
        detail = "-backend-config has no effect, since the configuration has no backend block."
        warnings.append(warning("Missing backend configuration", detail))
    wanted = (
        before
        if is_current and not options.config
        else declared and _overridden(declared, options.config, machine)
    )
    if before and wanted != before and not (options.migrate or options.force_copy):
        raise error(
            "Backend configuration changed",
            f"This directory was set up for the {quote(before.type)} backend with other settings. Run init "
            "with -migrate-state to copy the state to the new place, or with -reconfigure to leave it.",
        )
    site = (wanted or LOCAL).connect(machine)
    migration = Migration(run, machine, codec, (lambda _: True) if options.force_copy else options.confirm)
    with migration.copying(before, wanted, site) as copied:
        if wanted and declared and not (is_current and wanted == before):
            write_record(
                machine, Record(wanted.type, dict(wanted.values), hash_for(_likelier_tool(machine), declared))
            )
        elif not wanted and record_path(machine).exists() and (record or options.reconfigure):
            write_record(machine, None)
    if wanted or before:
        warnings += _check_selection(site, machine)
    return BackendReport(site, (wanted or LOCAL).type if wanted != before else None, copied, warnings)


def _overridden(declared: BackendSettings, overrides: Sequence[str], machine: Machine) -> BackendSettings:
    values = {name: from_untyped_data(data) for name, data in declared.values.items()}
    for override in overrides:
        name, is_pair, text = override.partition("=")
        if is_pair:
            values[name.strip()] = _pair_value(declared.type, name.strip(), text)
        elif override:
            values |= _file_values(override, machine)
    return check_settings(declared.type, values)


def _pair_value(kind: str, name: str, text: str) -> Value:
    if find_kind(kind).settings.get(name, STRING) in (STRING, NUMBER, BOOL):
        return from_untyped_data(text)
    try:
        return constant(parse_expression(Source(name, text)))
    except HeadwayError:
        detail = f'The value of {name} must be an expression, such as ["a"] or {{ a = "b" }}.'
        raise error("Invalid -backend-config option", detail) from None


def _file_values(name: str, machine: Machine) -> dict[str, Value]:
    try:
        body = parse_file(read_source(machine.directory / name, name))
        return {name: constant(each.expression) for name, each in body.attributes().items()}
    except HeadwayError as failure:
        # Such a file is where credentials are kept, so its lines are not shown.
        fault = failure.diagnostics[0]
        detail = f"{fault.range}: {fault.summary}." if fault.range else fault.detail
        raise error("Invalid -backend-config file", detail) from None


def _likelier_tool(machine: Machine) -> str:
    """`tofu` or `terraform`, whichever is likelier here. With -backend-config, a record suits only one."""
    with suppress(HeadwayError, OSError):
        if b'"terraform_version"' in record_path(machine).read_bytes():
            return "terraform"
    hosts = {name.partition("/")[0] for name in read_lock_file(machine.directory).entries}
    return (
        "terraform" if "registry.terraform.io" in hosts and "registry.opentofu.org" not in hosts else "tofu"
    )


def _check_selection(site: Site, machine: Machine) -> list[Diagnostic]:
    if (selected := selected_workspace(machine)) == DEFAULT_WORKSPACE or selected in (
        there := workspaces_at(site)
    ):
        return []
    missing = f"The backend has no workspace {quote(selected)}."
    if len(there) > 1:
        raise error(
            "The selected workspace does not exist",
            f"{missing} Choose one with `headway workspace select`, and run init again.",
        )
    if machine.environment.get("TF_WORKSPACE"):
        return []
    select_workspace(machine, DEFAULT_WORKSPACE)
    return [warning("The default workspace is now selected", missing)]
