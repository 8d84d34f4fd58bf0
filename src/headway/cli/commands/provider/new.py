"""Start a provider's project, with a resource and its tests."""

from headway.authoring.scaffold import new_project
from headway.cli.flags import Command, Options
from headway.cli.terminal import Terminal
from headway.views.style import one_line


def run(options: Options, terminal: Terminal) -> int:
    source, *directory = options.arguments
    home = new_project(source, options.directory, *directory)
    terminal.say(f"Created {one_line(str(home))}. Run pytest there, then see its README.md.\n")
    return 0


COMMAND = Command(
    run,
    "Make a working provider project. SOURCE is the name that configurations will require it by, such as "
    "example/disks. The directory is terraform-provider-TYPE unless one is given.",
    arguments=("SOURCE", "[DIRECTORY]"),
)
