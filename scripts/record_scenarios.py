"""Play the scenarios and expressions of tests/scenarios with Terraform and OpenTofu, and keep what they agree
on.

python -m scripts.record_scenarios                       # all of them
python -m scripts.record_scenarios moves --only blocked  # some of one file
"""

import argparse
import re
import tempfile
import time
from pathlib import Path

from tests.support import moto_server
from tests.support.answers import agreed, answers_file, read_answers, write_answers
from tests.support.expressions import QUESTIONS, evaluate, read_expressions
from tests.support.lab import Lab
from tests.support.scenarios import FOLDER, lab_with_moto, play, program, read_scenarios


def record_scenario(name: str, steps: list, lab: Lab, moto: str) -> list:
    """A scenario for one tool alone is played by it twice, which shows what varies."""
    tools = {"tofu": lab.tofu, "terraform": lab.terraform}
    alone = tools.get(name.partition("_")[0])
    seen = []
    for tool in [alone, alone] if alone else tools.values():
        moto_server.reset(moto)
        with tempfile.TemporaryDirectory() as scratch:
            seen.append(list(play(steps, Path(scratch), lab.environment, program(tool))))
        time.sleep(1)  # Two times that fall into one second would pass for a constant.
    return agreed(*seen)


def record_file(path: Path, only: str, lab: Lab, moto: str) -> None:
    scenarios = read_scenarios(path)
    answers = read_answers(path) if answers_file(path).exists() else {}
    for name, steps in scenarios.items():
        if re.search(only, name):
            print(f"{path.stem}: {name}", flush=True)
            answers[name] = record_scenario(name, steps, lab, moto)
    write_answers(path, {name: answers[name] for name in answers if name in scenarios})


def record_expressions(lab: Lab) -> None:
    """One on which Terraform and OpenTofu differ is left out."""
    a, b = (
        evaluate(program(tool), read_expressions(), lab.environment) for tool in (lab.tofu, lab.terraform)
    )
    write_answers(QUESTIONS, {each: a[each] for each in a if a[each] == b[each]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", help="their names, without the extension")
    parser.add_argument("--only", default="", help="the scenarios whose name matches this pattern")
    options = parser.parse_args()
    with lab_with_moto() as (lab, moto):
        for name in options.files or [*sorted(path.stem for path in FOLDER.glob("*.toml")), QUESTIONS.stem]:
            if name == QUESTIONS.stem:
                record_expressions(lab)
            else:
                record_file(FOLDER / f"{name}.toml", options.only, lab, moto)


if __name__ == "__main__":
    main()
