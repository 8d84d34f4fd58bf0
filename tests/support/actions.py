"""Actions, with the local provider's `local_command`. Each script that succeeds notes its name in `ran`."""

import time

import pytest

from headway import HeadwayError, Project

HELD = "echo > begun && while test -e hold; do sleep 0.05; done"
"""A script for `User.kill`."""


def action(name, script="", more=""):
    """It fails while the file NAME.broken exists."""
    script = f"test ! -e {name}.broken && {script or f'echo {name} >> ran'}"
    config = f'config {{\ncommand = "sh"\narguments = ["-c", "{script}"]\n}}'
    return f'action "local_command" "{name}" {{\n{more}\n{config}\n}}\n'


def trigger(events, *names, more=""):
    listed = ", ".join(f"action.local_command.{name}" for name in names)
    return f"action_trigger {{\nevents = [{events}]\nactions = [{listed}]\n{more}\n}}\n"


def resource(*triggers, name="a", body="", type="terraform_data"):
    return f'resource "{type}" "{name}" {{\n{body}\nlifecycle {{\n{"".join(triggers)}}}\n}}\n'


class User:
    def __init__(self, work):
        self.work = work
        self.events = []
        self.project = Project(work.path, environment=work.environment, listener=self.events.append)

    def write(self, files):
        self.work.write(files, init=False)
        self.project.init()

    def broken(self, *names):
        for old in self.work.path.glob("*.broken"):
            old.unlink()
        for name in names:
            (self.work.path / f"{name}.broken").touch()

    def planned(self, **options):
        return [
            str(each.action).replace("action.local_command.", "") for each in self.plan(**options).invocations
        ]

    def plan(self, **options):
        return self.project.plan(**options)

    def apply(self, **options):
        with self.project.holding():
            self.project.apply(self.plan(**options))
            while plan := self.project.next_round():
                self.project.apply(plan)

    def fail(self, **options):
        with pytest.raises(HeadwayError) as failure:
            self.apply(**options)
        return str(failure.value)

    def ran(self):
        lines = self.work.lines("ran")
        (self.work.path / "ran").unlink(missing_ok=True)
        return lines

    def kill(self, arguments):
        """Run a command until something writes `begun`, and kill it while that waits for `hold` to go."""
        (self.work.path / "hold").touch()
        with self.work.start(arguments) as process:
            while not (self.work.path / "begun").exists():
                assert process.poll() is None
                time.sleep(0.02)
            process.kill()
        (self.work.path / "hold").unlink()
        (self.work.path / "begun").unlink()
