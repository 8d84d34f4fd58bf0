"""The SDK's advice to a provider's author is followed, and so is its advice to that provider's users."""

import asyncio
from contextlib import chdir
from typing import Any

import pytest

from headway import Project, sdk
from headway.addresses import parse_address
from headway.engine.resources.clues import digest
from headway.state.journal import Result
from headway.state.model import Doubt, Search
from headway.testing.fixtures import open_rig
from headway.values import STRING, Null, Object, fingerprint
from tests.support.advice import after, before, failure, follow, refusal, saying
from tests.support.journals import interrupted
from tests.support.sdk_driver import Driver, Failure, NoSettings, obedient
from tests.support.sdk_plugins import hosted
from tests.support.warm import WarmWork


class Part(sdk.Model):
    label: str


class Parts(sdk.Model):
    parts: list[Part]


class Labels(sdk.Model):
    labels: list[str]


class Secret(sdk.Model):
    label: str = sdk.attribute(write_only=True)


class Folded(sdk.Model):
    label: str = sdk.attribute(compare_as=str.lower)


def model(hint, **options):
    return type("Disk", (sdk.Model,), {"__annotations__": {"it": hint}, "it": sdk.attribute(**options)})


FIELDS = {
    "is not a type of attribute. Use str, int": ((bytes, {}), str, "a"),
    "Make the whole attribute Any": ((list[Any], {}), Any, "a"),
    "put the inner collection of models in a model of its own": (
        (list[list[Part]], {}),
        list[Parts],
        [{"parts": [{"label": "a"}]}],
    ),
    "a set cannot hold collections. Put them in a model": (
        (set[list[str]], {}),
        set[Labels],
        [{"labels": ["a"]}],
    ),
    "mark the attributes inside it as write-only": ((Part, {"write_only": True}), Secret, {"label": "a"}),
    "give compare_as to the attributes inside it": (
        (Part, {"compare_as": str.lower}),
        Folded,
        {"label": "a"},
    ),
}


@pytest.mark.parametrize("advice", FIELDS)
def test_a_field_is_declared_as_advised(advice):
    (wrong, options), right, value = FIELDS[advice]
    failure(lambda: model(wrong, **options), advice, kind=sdk.DeclarationError)
    assert Driver(obedient(model(right))).apply({"it": value})["it"]


def do_nothing(self, op, disk, prior=None):
    pass


@pytest.mark.parametrize("way", ["step", "update", "replaces", "state_only"])
def test_a_change_is_carried_out_in_each_way_that_is_offered(way):
    no_update = {"update": sdk.Resource.update}
    failure(
        lambda: Driver(obedient(model(int), **no_update)),
        "a step that owns it or an update, or say",
        way,
        kind=sdk.DeclarationError,
    )
    members = {"update": {}, "step": no_update | {"grow": sdk.step("it")(lambda *_: None)}}.get(
        way, no_update
    )
    driver = Driver(
        obedient(model(int, **{way: True} if way in ("replaces", "state_only") else {}), **members)
    )
    driver.apply({"it": 1})
    assert driver.apply({"it": 2})["it"] == 2


def test_a_step_gets_its_parentheses_and_a_resource_its_model():
    handlers = dict.fromkeys(("create", "read", "update", "delete"), do_nothing)
    failure(lambda: sdk.step(do_nothing), "write @step(), with parentheses", kind=sdk.DeclarationError)
    failure(
        lambda: Driver(type("Disks", (sdk.Resource,), handlers)),
        "name its model, as in Resource[Disk, Client]",
        kind=sdk.DeclarationError,
    )

    class Disks(sdk.Resource[Part, None]):
        create = read = update = delete = do_nothing

        @sdk.step()
        def boot(self, op, part):
            booted.append(part.label)

    booted = []
    Driver(Disks).apply({"label": "a"})
    assert booted == ["a"]


class Tagged(sdk.Model):
    size: int
    tags: set[str]
    note: str | None = sdk.computed()


MODIFIERS = {
    "compare it with sdk.UNKNOWN first": (
        lambda plan: plan.at(lambda it: it.size).config and None,
        lambda plan: (size := plan.at(lambda it: it.size).config) is not sdk.UNKNOWN and size and None,
    ),
    "For a set, use each()": (
        lambda plan: plan.at(lambda it: it.tags[0]),
        lambda plan: list(plan.at(lambda it: it.tags).each()),
    ),
}


@pytest.mark.parametrize("advice", MODIFIERS)
def test_a_modifier_is_mended(advice):
    def plan(modifier):
        resource = obedient(Tagged, plan=lambda self, op, plan: modifier(plan) and None)
        return Driver(resource).plan({"size": sdk.UNKNOWN, "tags": ["a"]})

    wrong, right = MODIFIERS[advice]
    failure(lambda: plan(wrong), advice, kind=Failure)
    assert plan(right)["size"] is sdk.UNKNOWN


def test_a_computed_attribute_is_assigned_none():
    (driver := Driver(obedient(Tagged, create=do_nothing))).apply({"size": 1, "tags": []})
    saying(driver.warnings[0], "Where there is nothing to assign, it should assign None")
    (driver := Driver(obedient(Tagged, create=lambda self, op, it: setattr(it, "note", None)))).apply(
        {"size": 1, "tags": []}
    )
    assert not driver.warnings


# What users are told


class Settings(sdk.Model):
    region: str = "north"


class Machine(sdk.Model):
    zone: str = sdk.attribute(default="z", replaces=True)
    name: str = sdk.attribute(default="a", replaces=True)
    size: int = 1
    state: str = sdk.computed()


class Cloud:
    def __init__(self):
        self.machines = {}
        self.creates = 0
        self.trouble = None
        self.hangs = False


class Machines(sdk.Resource[Machine, Cloud]):
    identity = ("zone", "name")

    async def create(self, op, machine):
        self.client.machines[machine.name] = 1
        self.client.creates += 1
        if self.client.hangs:
            await asyncio.Event().wait()

    @sdk.step("size")
    async def resize(self, op, machine):
        if self.client.trouble:
            raise self.client.trouble
        self.client.machines[machine.name] = machine.size

    async def read(self, op, machine):
        if machine.name not in self.client.machines:
            raise sdk.NotFound
        machine.size = self.client.machines[machine.name]
        machine.state = "on"

    async def delete(self, op, machine):
        self.client.machines.pop(machine.name, None)


MACHINE = 'resource "my_machine" "a" {\nsize = %d\n%s\n}\n'
IMPORT = "import {\nto = my_machine.a\n%s\n}\n"
BY_IDENTITY = IMPORT % 'identity = { zone = "z", name = "a" }'


@pytest.fixture
def cloud():
    return Cloud()


@pytest.fixture
def provider(cloud):
    return sdk.Provider(Settings, lambda _: cloud, resources={"my_machine": Machines})


@pytest.fixture
def rig(provider, tmp_path):
    with open_rig(provider, "example/my", tmp_path, virtual_clock=True) as rig, chdir(rig.directory):
        yield rig


def replace_it(rig):
    project = Project(rig.directory, environment=rig.environment)
    project.apply(project.plan(replace=["my_machine.a"]))
    assert rig.plan() == {}


def test_an_object_that_cannot_be_changed_is_replaced(rig, cloud):
    rig.apply(MACHINE % (1, ""))
    cloud.trouble = sdk.CannotFinish("It is corrupt")
    failure(
        lambda: rig.apply(MACHINE % (2, "")), "Unless the next plan replaces the object, apply with -replace"
    )
    cloud.trouble = None
    replace_it(rig)
    assert (cloud.machines, cloud.creates) == ({"a": 2}, 2)


def test_a_new_object_that_is_really_gone_is_replaced(rig, cloud):
    class Forgetful(dict):
        def __contains__(self, name):
            return False

    cloud.machines = Forgetful()
    failure(lambda: rig.apply(MACHINE % (1, "")))
    cloud.machines = {}
    rig.plan()
    saying(" ".join(each.detail for each in rig.warnings), "If it is really gone, apply with -replace")
    replace_it(rig)
    assert cloud.machines == {"a": 1}


def test_an_object_whose_create_was_cut_off_is_imported_by_its_identity(rig, cloud):
    cloud.hangs = True
    failure(lambda: rig.apply(MACHINE % (1, 'timeouts { create = "10ms" }')), "If it has, import it")
    failure(lambda: rig.plan(MACHINE % (1, "") + IMPORT % 'id = "a"'), "Give its identity: zone, name")
    wrong = MACHINE % (1, "") + BY_IDENTITY.replace('"a"', '"b"')
    failure(lambda: rig.plan(wrong), "Check its id, and the account and the region")
    rig.apply(MACHINE % (1, "") + BY_IDENTITY)
    assert cloud.creates == 1


@pytest.mark.parametrize("way", ["-target", "-defer"])
def test_what_a_providers_settings_need_is_applied_first(rig, way):
    rig.apply(MACHINE % (1, ""))
    settings = 'resource "terraform_data" "region" {}\nprovider "my" { region = terraform_data.region.id }\n'
    failure(lambda: rig.plan(MACHINE % (2, "") + settings), "Apply those first, with -target")
    work = WarmWork(rig.directory, rig.environment)
    work.apply("-target=terraform_data.region" if way == "-target" else way)
    assert rig.apply()["my_machine.a"]["size"] == 2


def test_under_tofu_an_object_that_stays_unfinished_is_made_anew(work, lab, provider, cloud):
    with hosted(work, "my", provider):
        work.write(MACHINE % (2, ""), init=False)
        cloud.trouble = sdk.Error("Not now")
        refusal(work, "apply -auto-approve -no-color", "run `untaint` on this resource", cli=lab.tofu)
        work.run("untaint my_machine.a", cli=lab.tofu)
        refusal(
            work,
            "apply -auto-approve -no-color",
            "left this unfinished too. To make the object anew",
            cli=lab.tofu,
        )
        cloud.trouble = None
        work.apply("-replace=my_machine.a", cli=lab.tofu)
    assert (cloud.machines, cloud.creates) == ({"a": 2}, 2)


def test_a_state_from_a_newer_release_is_read_by_a_newer_release(work, cloud, provider, tmp_path_factory):
    newer = type("Newer", (Machines,), {"version": 1, "upgrade": lambda self, version, state: None})
    releases = {
        "old": provider,
        "new": sdk.Provider(Settings, lambda _: cloud, resources={"my_machine": newer}),
    }

    def plan_with(release):
        with open_rig(releases[release], "example/my", tmp_path_factory.mktemp("rig")) as rig:
            return rig.apply(
                MACHINE % (1, "") + f'terraform {{\nbackend "local" {{ path = "{work.path}/state" }}\n}}'
            )

    plan_with("new")
    failure(lambda: plan_with("old"), "Use a newer release of the provider")
    assert plan_with("new") and cloud.creates == 1


def test_a_reserved_setting_goes_into_an_escaping_block_and_a_deprecated_attribute_is_left(tmp_path):
    class Sourced(sdk.Model):
        source: str

    class Host(sdk.Model):
        ip: str = sdk.computed(deprecated="Use address.")
        address: str = sdk.computed()

    seen = []
    provider = sdk.Provider(Sourced, lambda it: seen.append(it.source), resources={"my_host": obedient(Host)})
    setting = 'provider "my" {\n{+_ {+}\nsource = "a"\n{+}+}\n}\nresource "my_host" "a" {}\n'
    output = 'output "o" { value = my_host.a.[-ip-]{+address+} }'
    with open_rig(provider, "example/my", tmp_path) as rig:
        failure(lambda: rig.plan(before(setting)), "If it is for the provider, put it in a _ block")
        rig.apply(after(setting) + before(output))
        saying(" ".join(each.detail for each in rig.warnings), "for what to use instead")
        rig.apply(after(setting) + after(output))
        assert (set(seen), rig.warnings) == ({"a"}, [])


def test_a_long_list_gets_a_limit_and_shows_the_candidates_that_a_doubt_leaves_out(work, cloud):
    class Everything(sdk.ListResource[NoSettings, Cloud]):
        async def find(self, op, query):
            for name in cloud.machines:
                yield sdk.Found({"zone": "z", "name": name})

    cloud.machines = {f"m{number}": 1 for number in range(101)}
    lists = {"my_machine": Everything}
    provider = sdk.Provider(
        Settings, lambda _: cloud, resources={"my_machine": Machines}, list_resources=lists
    )
    query = 'list "my_machine" "all" {\nprovider = my\n{+limit = 200+}\n}'
    with hosted(work := WarmWork(work.path, work.environment), "my", provider):
        work.write({"a.tfquery.hcl": before(query)}, init=False)
        saying(work.run("query"), "To see whether there are more, set its limit")
        work.write({"a.tfquery.hcl": after(query)}, init=False)
        said = work.run("query")
        assert "m100" in said and "incomplete" not in said
        work.write(MACHINE % (1, ""), init=False)
        search = Search(digest("example/my " + fingerprint(Object({"region": Null(STRING)}))))
        interrupted(
            work.path, {}, Result(doubts=[Doubt(parse_address("my_machine.a"), "create", "a", search=search)])
        )
        assert "m100" in follow(work, saying(work.run("plan"), "more, which `headway query` can list"))


# What the test rig says


def test_the_rig_is_given_an_applied_object_and_an_id(tmp_path):
    class Numbered(sdk.Model):
        number: int = sdk.attribute(replaces=True)

    class Hosts(obedient(Numbered)):
        def import_id(self, op, host, id):
            host.number = int(id)

    provider = sdk.Provider(NoSettings, lambda _: None, resources={"my_host": Hosts})
    with open_rig(provider, "example/my", tmp_path) as rig:
        rig.apply('resource "my_host" "other" { number = 1 }')
        failure(
            lambda: rig.check_import("my_host.a"),
            "Apply a configuration that has it first",
            kind=AssertionError,
        )
        rig.apply('resource "my_host" "a" { number = 7 }')
        failure(
            lambda: rig.check_import("my_host.a"),
            "Give the id by which headway is to import",
            kind=AssertionError,
        )
        rig.check_import("my_host.a", "7")
