"""When objects are refreshed: ahead of their dependencies, or with `-minimal-refresh`, if they change."""

import asyncio
import json
from random import Random

import pytest
from msgspec.structs import replace

from headway import HeadwayError, PlanMode, Project, load_plan, save_plan
from headway.builtin.provider import BuiltinProvider
from headway.diagnostics import Severity
from headway.engine.planning.early import EarlyRefresh
from headway.providers.interface import Answer, Complaint, RemoteObject, refusal
from headway.providers.remote import RemoteProvider
from headway.values import Null, Object
from headway.views.json.plan import plan_data
from headway.views.plans.text import render_plan
from headway.views.style import Style
from tests.support.builtin_project import actions, applied, project_of
from tests.support.site import disk, open_site

TURNS = 200
"""How many turns of the loop a call takes. All that is ready starts within far fewer."""


class Service:
    """What `terraform_data` would talk to, if it talked. An object goes by its `input`."""

    def __init__(self):
        self.log = []
        self.most_at_once = 0
        self.gone = set()
        self.altered = set()
        self.refusals = []
        self.warns = False

    @property
    def reads(self):
        return sorted(name for word, name in self.log if word == "begin")

    def overlap(self, one, other):
        at = self.log.index
        return at(("begin", one)) < at(("end", other)) and at(("begin", other)) < at(("end", one))

    async def call(self, name):
        self.log.append(("begin", name))
        running = sum(1 if word == "begin" else -1 for word, _ in self.log)
        self.most_at_once = max(self.most_at_once, running)
        for _ in range(TURNS):
            await asyncio.sleep(0)
        self.log.append(("end", name))

    async def read(self, type, current, meta, *, channel=None):
        name = current.value.entries["input"]
        await self.call(name)
        if name in self.refusals:
            self.refusals.remove(name)
            return refusal("Refused", name)
        if name in self.gone:
            return Answer(RemoteObject(Null(current.value.type)))
        if name in self.altered:
            current = replace(current, value=Object({**current.value.entries, "input": "altered"}))
        return Answer(current, complaints=[Complaint(Severity.WARNING, f"About {name}")] * self.warns)


@pytest.fixture
def service(monkeypatch):
    made = Service()
    read_data = BuiltinProvider.read_data

    async def open_tunnel(*arguments, **options):
        await made.call("tunnel")
        return await read_data(*arguments, **options)

    monkeypatch.setattr(BuiltinProvider, "read", made.read)
    monkeypatch.setattr(BuiltinProvider, "read_data", open_tunnel)
    return made


def block(name, after="", more="", input=None):
    return f"""resource "terraform_data" "{name}" {{
      input      = "{input or name}"
      depends_on = [{after if "." in after or not after else f"terraform_data.{after}"}]
      {more}
    }}
    """


def chain(length):
    return "".join(block(f"n{at}", f"n{at - 1}" if at else "") for at in range(length))


@pytest.mark.parametrize(("parallelism", "most"), [(None, 10), (3, 3), (1, 1)])
def test_a_chain_is_refreshed_at_once_within_the_limit(tmp_path, service, parallelism, most):
    plan = applied(tmp_path, chain(14), parallelism=parallelism).plan()
    assert not plan.has_changes
    assert service.reads == sorted(f"n{at}" for at in range(14))
    assert service.most_at_once == most


def test_a_refresh_waits_for_a_data_source_that_it_depends_on_however_far_back(tmp_path, service):
    (tmp_path / "other").write_text(json.dumps({"version": 4, "serial": 1, "lineage": "x"}))
    tunnel = 'data "terraform_remote_state" "t" {\nbackend = "local"\nconfig = { path = "other" }\n}\n'
    text = tunnel + block("a", "data.terraform_remote_state.t") + block("b", "a") + block("c", "b")
    project = applied(tmp_path, text + block("x") + block("y", "x"))
    service.log.clear()
    project.plan()
    assert not any(service.overlap("tunnel", name) for name in "abc")
    assert service.overlap("a", "c") and service.overlap("tunnel", "y")


def test_a_refresh_waits_for_an_ephemeral_resource_that_it_depends_on(tmp_path, lab, service, monkeypatch):
    open_for_real = RemoteProvider.open

    async def open_tunnel(*arguments):
        await service.call("tunnel")
        return await open_for_real(*arguments)

    monkeypatch.setattr(RemoteProvider, "open", open_tunnel)
    tunnel = 'ephemeral "random_password" "t" { length = 8 }\n'
    text = tunnel + block("a", "ephemeral.random_password.t") + block("b", "a")
    (tmp_path / "main.tf").write_text(text)
    project = Project(tmp_path, environment=lab.environment)
    project.init()
    project.apply(project.plan())
    service.log.clear()
    project.plan()
    assert service.log[:2] == [("begin", "tunnel"), ("end", "tunnel")]
    assert service.overlap("a", "b")


def test_a_refresh_waits_for_its_providers_configuration(tmp_path, lab, service, monkeypatch):
    configure_for_real = RemoteProvider.configure
    both_reading = asyncio.Barrier(2)

    async def configure(*arguments):
        await service.call("configure")
        return await configure_for_real(*arguments)

    async def read(self, type, current, meta, *, channel=None):
        await service.call("key")
        # This ends only if the second key is read early, beside the first.
        await asyncio.wait_for(both_reading.wait(), 60)
        return Answer(current)

    monkeypatch.setattr(RemoteProvider, "configure", configure)
    monkeypatch.setattr(RemoteProvider, "read", read)
    keys = """
    provider "tls" {
      proxy { from_env = terraform_data.setting.output == "proxied" }
    }
    resource "tls_private_key" "first" { algorithm = "ECDSA" }
    resource "tls_private_key" "second" {
      algorithm  = "ECDSA"
      depends_on = [tls_private_key.first]
    }
    """
    (tmp_path / "main.tf").write_text(block("setting") + keys)
    project = Project(tmp_path, environment=lab.environment)
    project.init()
    project.apply(project.plan())
    service.log.clear()
    assert not project.plan().has_changes
    assert [name for _, name in service.log] == ["setting"] * 2 + ["configure"] * 2 + ["key"] * 4


def test_what_a_target_leaves_out_is_not_read(tmp_path, service):
    project = applied(tmp_path, chain(3) + block("many", "n0", "count = 3"))
    project.plan(targets=["terraform_data.n1", "terraform_data.many[1]"])
    assert service.reads == ["many", "n0", "n1"]


def test_a_failed_read_is_the_first_try(tmp_path, service, monkeypatch):
    monkeypatch.setattr("headway.engine.running.retries.pause_before", lambda _: 0)
    project = applied(tmp_path, chain(2), retry=1)
    service.refusals = ["n1"]
    assert not project.plan().has_changes
    assert service.reads == ["n0", "n1", "n1"]
    service.refusals = ["n1", "n1"]
    with pytest.raises(HeadwayError, match="Refused"):
        project.plan()


def outcome(project, **request):
    """All that a user is told."""
    try:
        plan = project.plan(**request)
        said = plan.warnings
    except HeadwayError as failure:
        plan = failure.plan
        said = failure.diagnostics
    return plan.changes, plan.drift, plan.prior_state.objects, plan.deferred, sorted(map(repr, said))


@pytest.mark.parametrize("seed", range(12))
def test_the_plan_is_the_very_same_as_without(tmp_path, service, monkeypatch, seed):
    chance = Random(seed)
    names = [f"n{at}" for at in range(8)]
    after = {name: chance.choice(names[:at]) if at else "" for at, name in enumerate(names)}
    applied(tmp_path, "".join(block(name, after[name]) for name in names) + block("old", "n1"))
    text = "".join(block(name, after[name], input=chance.choice([name, name, "new"])) for name in names)
    text += block("new", "n2", input="old")
    text += chance.choice(["", "moved {\nfrom = terraform_data.old\nto = terraform_data.new\n}\n"])
    text += 'import {\nto = terraform_data.found\nid = "found"\n}\n' + block("found", "n3")
    request = [{}, {"mode": PlanMode.REFRESH_ONLY}, {"defer": True}][seed % 3]
    if "defer" in request:
        text = text.replace('input      = "new"', 'input = "new"\ncount = length(timestamp()) * 0')
    project = project_of(tmp_path, text)
    service.gone, service.altered = ({chance.choice(names)} for _ in range(2))
    service.warns = True
    refusals = chance.sample(names, seed % 2)
    service.refusals = list(refusals)
    early = outcome(project, **request)
    service.refusals = list(refusals)
    monkeypatch.setattr(EarlyRefresh, "jobs", lambda *_: [])
    assert early == outcome(project, **request)


def test_an_object_in_doubt_is_settled_as_ever(tmp_path):
    with open_site(tmp_path) as site:
        site.write(disk() + disk("depends_on = [demo_disk.a]", "b"))
        site.apply()
        site.write(disk() + disk("depends_on = [demo_disk.a]\nsize = 20", "b"))
        site.killed_apply(after="resize b 20")
        for request in ({}, {"minimal_refresh": True}):
            plan = site.plan(**request)
            assert not plan.has_changes and not plan.prior_state.doubts


def test_a_minimal_refresh_reads_only_what_would_be_updated_or_replaced(tmp_path, service):
    applied(tmp_path, block("same") + block("changed", "same") + block("asked") + block("dropped"))
    project = project_of(tmp_path, block("same") + block("changed", "same", input="new") + block("asked"))
    service.gone = {"same", "changed"}
    plan = project.plan(minimal_refresh=True, replace=["terraform_data.asked"])
    assert service.reads == ["asked", "changed"]
    assert actions(plan) == {"changed": "create", "asked": "delete,create", "dropped": "delete"}
    save_plan(plan, tmp_path / "saved")
    saved = load_plan(tmp_path / "saved")
    assert "made with -minimal-refresh" in render_plan(saved, Style(color=False))
    assert plan_data(saved)["headway"]["minimal_refresh"] is True
    project.apply(saved)


@pytest.mark.parametrize("mode", [PlanMode.REFRESH_ONLY, PlanMode.NO_REFRESH, PlanMode.DESTROY_NO_REFRESH])
def test_a_minimal_refresh_goes_with_no_other_choice_about_refreshing(tmp_path, mode):
    with pytest.raises(HeadwayError, match="cannot go with -minimal-refresh"):
        project_of(tmp_path, block("a")).plan(mode=mode, minimal_refresh=True)
