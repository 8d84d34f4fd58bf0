"""A wrong declaration fails at import and names the field; a wrong configuration is refused at its path."""

from typing import Any, Literal

import pytest

from headway import sdk
from tests.support.sdk_driver import Driver, Failure, NoSettings, obedient


class Part(sdk.Model):
    label: str


class WithBlock(sdk.Model):
    parts: list[Part] = sdk.block()


class WithSecret(sdk.Model):
    key: str = sdk.attribute(write_only=True)


@pytest.mark.parametrize(
    ("hint", "value", "said"),
    [
        (bytes, sdk.attribute(), "bytes is not a type of attribute"),
        (list, sdk.attribute(), "list is not a type"),
        (int | str, sdk.attribute(), "is not a type"),
        (dict[int, str], sdk.attribute(), "is not a type"),
        ("Later", sdk.attribute(), "name 'Later' is not defined"),
        (list[Any], sdk.attribute(), "Any cannot be inside a collection"),
        (list[list[Part]], sdk.attribute(), "a model of its own"),
        (set[WithSecret], sdk.attribute(), "cannot hold write-only"),
        (int, "ten", "must be int, not str"),
        (int, True, "must be int, not bool"),
        (int, None, "needs `| None`"),
        (str, sdk.attribute(default="x", write_only=True), "cannot have a default"),
        (str, sdk.attribute(replaces=True, write_only=True), "cannot replace"),
        (str, sdk.block(), "a block is a model"),
        (list[Part], sdk.block(min_items=2, max_items=1), "min_items is above"),
        (WithBlock, sdk.attribute(), "must be a block too"),
    ],
)
def test_a_wrong_field(hint, value, said):
    with pytest.raises(sdk.DeclarationError) as raised:
        type("Disk", (sdk.Model,), {"__annotations__": {"size": hint}, "size": value})
    assert "Disk.size" in str(raised.value)
    assert said in str(raised.value)


class Disk(sdk.Model):
    name: str = sdk.attribute(replaces=True)
    size: int = 1


def step(*owns, mark=sdk.step):
    return mark(*owns)(lambda self, op, disk, *element: None)


@pytest.mark.parametrize(
    ("members", "said"),
    [
        ({"grow": step("sise")}, 'Obedient.grow: Disk has no attribute "sise"'),
        ({"a": step("size"), "b": step("size")}, "Obedient.b: size already belongs to the step a"),
        ({"a": step("name")}, "name never changes in an update"),
        ({"a": step("size", mark=sdk.each)}, "size is not a dict or a set"),
        ({"update": sdk.Resource.update}, "Disk.size: nothing would carry out a change of it"),
        ({"read": sdk.Resource.read}, "Obedient.read: this handler is missing"),
        ({"read": lambda self, disk: None}, "Obedient.read: it must take 2 arguments"),
        ({"version": 1}, "Obedient.upgrade: this handler is missing"),
        ({"identity": ("size",)}, "size could change"),
        ({"timeouts": {"create": "soon"}}, "Obedient.timeouts: a duration is written like"),
        ({"timeouts": {"make": "1s"}}, 'no operation "make"'),
    ],
)
def test_a_wrong_resource(members, said):
    with pytest.raises(sdk.DeclarationError, match=said):
        sdk.Provider(NoSettings, lambda _: None, resources={"it": obedient(Disk, **members)})


def test_other_wrong_declarations():
    class Counted(sdk.Model):
        count: int

    def shout(text) -> str:
        return text.upper()

    with pytest.raises(sdk.DeclarationError, match=r"Counted\.count: that name is reserved"):
        Driver(obedient(Counted))
    with pytest.raises(sdk.DeclarationError, match=r"shout\(text\): it needs a type annotation"):
        sdk.Provider(NoSettings, lambda _: None, functions=[shout])
    with pytest.raises(sdk.DeclarationError, match=r"Bare\.size: it needs a type annotation"):
        type("Bare", (sdk.Model,), {"size": sdk.attribute()})
    with pytest.raises(sdk.DeclarationError, match="with parentheses"):
        sdk.step(shout)


def even(number):
    if number % 2:
        raise ValueError(f"{number} is odd")


class Rule(sdk.Model):
    port: int = sdk.attribute(default=80, validate=even)


class Firewall(sdk.Model):
    """Keeps people out."""

    name: str
    """What it is called."""
    mode: Literal["allow", "deny"] = "deny"
    hosts: list[str] | None = None
    rules: list[Rule] = sdk.block(max_items=3)
    ports: set[Rule] | None = None
    pin: int | None = sdk.attribute(default=None, sensitive=True, validate=even)
    from_: str | None = sdk.attribute(default=None, deprecated="Use hosts.")
    id: str = sdk.computed()


def no_hosts_when_denying(_, op, plan):
    hosts = plan.at(lambda f: f.hosts)
    if plan.at(lambda f: f.mode).config == "deny" and hosts.config is not None:
        hosts.error("a firewall that denies has no hosts")


@pytest.mark.parametrize(
    ("config", "path", "said"),
    [
        ({"name": None}, "name", "it must not be null"),
        ({"mode": "maybe"}, "mode", 'it must be one of "allow", "deny"'),
        ({"hosts": ["a", None]}, "hosts[1]", "it must not be null"),
        ({"rules": [{"port": 1.5}]}, "rules[0].port", "it must be a whole number"),
        ({"rules": [{}, {"port": 3}]}, "rules[1].port", "3 is odd"),
        ({"ports": [{}, {"port": 80}]}, "ports", "two of its elements mean the same"),
        ({"pin": 12345}, "pin", r"\(sensitive value\) is odd"),
        ({"timeouts": {"create": "5 minutes"}}, "timeouts.create", "a duration is written like"),
        ({"mode": "deny", "hosts": []}, "hosts", "a firewall that denies has no hosts"),
    ],
)
def test_a_wrong_configuration(config, path, said):
    driver = Driver(obedient(Firewall, validate=no_hosts_when_denying))
    with pytest.raises(Failure, match=said):
        driver.validate({"name": "a"} | config)
    assert driver.paths == [path]


def test_validators_see_no_unknown_and_a_deprecated_argument_warns():
    driver = Driver(obedient(Firewall))
    driver.validate({"name": sdk.UNKNOWN, "rules": [{"port": sdk.UNKNOWN}], "from": "here"})
    assert driver.warnings == ["Deprecated argument from: Use hosts."]


def test_annotations_and_docstrings_are_the_schema():
    block = Driver(obedient(Firewall)).block
    flags = {name: (each.required, each.optional, each.computed) for name, each in block.attributes.items()}
    assert [flags[name] for name in ("name", "mode", "hosts", "id")] == [
        (True, False, False),
        (False, True, True),
        (False, True, False),
        (False, False, True),
    ]
    assert (block.description, block.attributes["name"].description) == (
        "Keeps people out.",
        "What it is called.",
    )
    assert block.blocks["rules"].max_items == 3
    assert block.attributes["pin"].sensitive


def test_a_model_guards_its_names_and_its_secrets():
    firewall = Firewall(name="a", pin=1234)
    assert "1234" not in repr(firewall)
    assert firewall == Firewall(name="a", pin=1234, mode="deny") != Firewall(name="b")
    with pytest.raises(AttributeError, match=r"Firewall\.id has no value yet"):
        _ = firewall.id
    with pytest.raises(AttributeError, match="Firewall has no attribute nmae"):
        firewall.nmae = "b"
    with pytest.raises(TypeError, match="needs a value for name"):
        Firewall()
