"""Get a token for a registry, and save it."""

import webbrowser
from threading import Thread

from headway.cli.flags import Command, Flag, Options
from headway.cli.options.output import STREAM_FLAGS
from headway.cli.options.runs import machine_of
from headway.cli.terminal import Terminal
from headway.diagnostics import error
from headway.project import DEFAULT_LOGIN_HOST, Login, TokenStore


def run(options: Options, terminal: Terminal) -> int:
    environment = machine_of(options).environment
    turned_off = options.flag("json") or environment.get("TF_INPUT", "").lower() in ("0", "false")
    if turned_off or not options.flag("input"):
        detail = "It cannot run without input. In automation, put the token in a TF_TOKEN_ variable."
        raise error("Login is an interactive command", detail)
    store = TokenStore(next(iter(options.arguments), DEFAULT_LOGIN_HOST), options.directory, environment)
    login = Login(store.host, store.config, environment)
    question = (
        f"Log in to {store.host} with your browser?\n"
        f"  The token will be saved {store.place}.\n"
        "  Only 'yes' will be accepted to confirm."
    )
    if terminal.ask(question).lower() != "yes":
        raise error("Login cancelled", "No token was saved.")

    def browse(url: str) -> None:
        terminal.say(f"Go on in your browser. If it does not open, visit:\n\n  {url}\n\n")
        # Some browsers return only when they are closed.
        Thread(target=webbrowser.open, args=[url], daemon=True).start()

    def ask_for_token() -> str:
        return terminal.ask("Create a token on that page, and paste it here.", secret=terminal.is_interactive)

    terminal.report(store.save(login.get_token(browse, ask_for_token)))
    terminal.announce(f"Success! The token for {store.host} is saved.\n")
    return 0


COMMAND = Command(
    run,
    f"Get a token for a registry with your browser, and save it. The default host is {DEFAULT_LOGIN_HOST}.",
    (Flag("input", "With false, fail instead of asking.", default=True), *STREAM_FLAGS),
    ("[HOSTNAME]",),
)
