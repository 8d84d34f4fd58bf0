"""Install what this directory needs."""

from headway.cli.flags import Command, Flag, Options
from headway.cli.terminal import Terminal
from headway.project import Project
from headway.project.initializing import InitOptions


def run(options: Options, terminal: Terminal) -> int:
    chosen = InitOptions(plugin_dirs=options.values("plugin-dir"), upgrade=options.flag("upgrade"))
    report = Project(options.directory).init(chosen)
    for provider in report.providers:
        verb = "Using previously-installed" if provider.reused else "Installed"
        terminal.say(f"- {verb} {provider.source.short} v{provider.version}\n")
    if report.lock_file_changed:
        terminal.say(
            "\nThese versions are recorded in .terraform.lock.hcl. Keep that file in version control.\n"
        )
    terminal.report(report.warnings)
    gap = "\n" if report.providers or report.warnings else ""
    terminal.say(f"{gap}{terminal.style.product} has been successfully initialized!\n")
    return 0


COMMAND = Command(
    run,
    "Install the providers that the configuration and the state need, and record their versions in "
    ".terraform.lock.hcl. It is safe to run again.",
    (
        Flag("plugin-dir", "Look for providers only here. May be repeated.", "DIRECTORY"),
        Flag("upgrade", "Select the newest versions allowed, rather than the locked ones."),
        Flag("input", "Accepted for scripts: init asks nothing.", default=True),
        Flag("lock", "Accepted for scripts: init does not lock the state.", default=True),
    ),
    refused=(
        *("backend", "backend-config", "force-copy", "migrate-state", "reconfigure", "lock-timeout"),
        *("from-module", "get", "lockfile", "json", "var", "var-file", "test-directory"),
    ),
)
