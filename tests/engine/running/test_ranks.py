"""Who gets a free slot, and a provider's own limit."""

import asyncio

import pytest

from headway import Finished, HeadwayError, Project, Started
from headway.addresses import ProviderSource
from headway.builtin.provider import BuiltinProvider
from headway.cli.commands.plan import COMMAND
from headway.cli.flags import parse_flags
from headway.cli.options.runs import run_options
from headway.engine.running.jobs import Job, Scheduler
from tests.support.builtin_project import project_of

SLOW, OTHER = (ProviderSource.parse(f"acme/{name}") for name in ("slow", "other"))


def applying(directory, text, **options):
    """The names of the blocks, as their operations begin."""
    events = []
    project = project_of(directory, text, listener=events.append, **options)
    plan = project.plan()
    events.clear()
    project.apply(plan)
    return [each.address.resource.name for each in events if isinstance(each, Started)]


@pytest.mark.parametrize(("parallelism", "slots"), [(None, 10), (2, 2)])
def test_with_no_history_a_chain_is_never_kept_waiting(tmp_path, monkeypatch, parallelism, slots):
    apply = BuiltinProvider.apply

    async def slowly(*arguments, **options):
        await asyncio.sleep(0.01)
        return await apply(*arguments, **options)

    monkeypatch.setattr(BuiltinProvider, "apply", slowly)
    text = 'resource "terraform_data" "free" { count = 90 }\nresource "terraform_data" "link0" {}\n'
    for at in range(1, 4):
        text += f'resource "terraform_data" "link{at}" {{ input = terraform_data.link{at - 1}.id }}\n'
    order = applying(tmp_path, text, parallelism=parallelism)
    # The last link has no longer a way to go than any other.
    assert order[0] == "link0" and order.index("link2") < 5 * slots


def test_what_took_longest_before_goes_first(tmp_path, monkeypatch):
    apply = BuiltinProvider.apply

    async def unevenly(provider, type, prior, planned, *others, **options):
        await asyncio.sleep(0.5 if planned.value.entries["triggers_replace"] == "slow" else 0)
        return await apply(provider, type, prior, planned, *others, **options)

    def text(version, kind):
        return f"""
        resource "terraform_data" "a" {{ input = {version} }}
        resource "terraform_data" "b" {{ input = terraform_data.a.output }}
        resource "terraform_data" "z" {{
          input            = {version}
          triggers_replace = "{kind}"
        }}
        """

    monkeypatch.setattr(BuiltinProvider, "apply", unevenly)
    applying(tmp_path, text(1, "slow"), parallelism=1)
    assert applying(tmp_path, text(2, "slow"), parallelism=1)[0] == "a"
    assert applying(tmp_path, text(3, "slow"), parallelism=1)[0] == "z"


@pytest.mark.parametrize(
    ("total", "own", "running"), [(None, 2, (2, 10)), (None, 15, (15, 10)), (5, 2, (2, 3))]
)
async def test_a_provider_at_its_limit_holds_up_no_other(total, own, running):
    scheduler = Scheduler(total, provider_parallelism={"slow": own})
    scheduler.limit_providers({"slow": SLOW}.get)
    begun = []
    go_on = asyncio.Event()

    async def operation(provider):
        async with scheduler.slot_later(provider) as slot:
            await slot.begin()
            begun.append(provider)
            await go_on.wait()

    tasks = [asyncio.create_task(operation(each)) for each in [SLOW] * 60 + [OTHER] * 60]
    for _ in range(50):
        await asyncio.sleep(0)
    assert (begun.count(SLOW), begun.count(OTHER)) == running
    go_on.set()
    await asyncio.wait_for(asyncio.gather(*tasks), 5)


@pytest.mark.parametrize("name", ["clock", "time", "hashicorp/time"])
def test_the_limit_holds_in_a_plan_and_an_apply(lab, tmp_path, name):
    (tmp_path / "main.tf").write_text("""
        terraform {
          required_providers { clock = { source = "hashicorp/time" } }
        }
        resource "time_sleep" "a" {
          provider        = clock
          count           = 8
          create_duration = "20ms"
        }
    """)
    running = [0]

    def listen(event):
        if isinstance(event, Started | Finished):
            running.append(running[-1] + (1 if isinstance(event, Started) else -1))

    project = Project(tmp_path, environment=lab.environment, listener=listen, provider_parallelism={name: 2})
    project.init()
    project.apply(project.plan())
    project.plan()
    assert (max(running), len(running)) == (2, 33)


def test_a_limit_for_a_provider_that_is_not_used_is_refused(tmp_path):
    project = project_of(tmp_path, 'resource "terraform_data" "a" {}', provider_parallelism={"asw": 2})
    with pytest.raises(HeadwayError, match='"asw" names no provider'):
        project.plan()


def test_the_flag_takes_a_total_and_any_number_of_providers(tmp_path):
    def parsed(*values):
        return run_options(parse_flags("plan", COMMAND, [f"-parallelism={v}" for v in values], tmp_path))

    options = parsed("aws=2", "30", "acme/dns=1", "aws=4")
    assert (options.parallelism, options.provider_parallelism) == (30, {"aws": 4, "acme/dns": 1})
    for value, words in {"aws=0": "1 or more", "aws=": "whole number", "aws": "whole number"}.items():
        with pytest.raises(HeadwayError, match=words):
            parsed(value)


async def test_many_jobs_start_by_rank_and_the_first_go_on_meanwhile():
    scheduler = Scheduler()
    story = []

    def job(rank):
        async def work():
            story.append(("asks", rank))
            async with scheduler.slot():
                await asyncio.sleep(0)
                story.append(("works", rank))

        made = Job(rank, work)
        made.way_to_go = rank
        return made

    assert await scheduler.run([job(rank) for rank in range(1000)])
    assert [rank for what, rank in story if what == "works"] == list(reversed(range(1000)))
    assert story.index(("works", 999)) < story.index(("asks", 0))
