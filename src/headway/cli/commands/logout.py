"""Remove the token that login has saved."""

from headway.cli.flags import Command, Options
from headway.cli.options.output import STREAM_FLAGS
from headway.cli.options.runs import machine_of
from headway.cli.terminal import Terminal
from headway.project import DEFAULT_LOGIN_HOST, TokenStore


def run(options: Options, terminal: Terminal) -> int:
    host = next(iter(options.arguments), DEFAULT_LOGIN_HOST)
    store = TokenStore(host, options.directory, machine_of(options).environment)
    terminal.report(store.forget())
    terminal.announce(f"Success! No token for {store.host} is saved on this machine any more.\n")
    return 0


COMMAND = Command(
    run,
    f"Remove a host's saved token, which stays valid on the host. The default host is {DEFAULT_LOGIN_HOST}.",
    STREAM_FLAGS,
    ("[HOSTNAME]",),
)
