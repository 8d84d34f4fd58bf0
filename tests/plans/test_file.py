import os
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import msgspec
import pytest
from msgspec.structs import replace

from headway.addresses import Mode, parse_address, parse_provider
from headway.diagnostics import HeadwayError, warning
from headway.plans.file import is_plan_file, load_plan, save_plan
from headway.plans.model import Action, Change, OutputChange, Plan, PlanMode, Reason
from headway.schema.model import AttributeSchema, BlockSchema, Nested, Nesting, ResourceSchema
from headway.state.model import Identity, State, StoredObject, StoredOutput
from headway.values import (
    DYNAMIC,
    EPHEMERAL,
    NULL,
    NUMBER,
    SENSITIVE,
    STRING,
    UNKNOWN,
    Index,
    List,
    ListType,
    Map,
    Null,
    Object,
    Set,
    Tuple,
    Unknown,
    mark,
    parse_number,
    same,
)

PROVIDER = parse_provider('module.m.provider["registry.terraform.io/hashicorp/aws"].west')
ADDRESS = parse_address('module.m["k"].aws_instance.web[0]')
EMPTY = Plan((), {}, (), State(), {}, {}, {}, "2030-01-01T00:00:00Z")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.plan"


def reloaded(plan, path):
    save_plan(plan, path)
    return load_plan(path)


def test_every_field_but_the_warnings_is_saved(path):
    before = Object({"id": "1", "key": mark("a", SENSITIVE)})
    after = Object({"id": Unknown(STRING), "key": "b"})
    change = Change(
        replace(ADDRESS, deposed="0000abcd"),
        PROVIDER,
        Action.CREATE_THEN_DELETE,
        before,
        after,
        reason=Reason.CANNOT_UPDATE,
        replace_paths=(("tags", Index("a")), ("rule", Index(Object({"port": 1})))),
        private=b"\xff",
        provisioners=(0, 2),
        moved_from=parse_address("aws_instance.old"),
    )
    stored = StoredObject(
        PROVIDER,
        b'{"id":"1"}',
        2,
        (("key",),),
        identity=Identity(1, {"n": Decimal("0.1")}),
        extra={"x": [None]},
    )
    plan = replace(
        EMPTY,
        changes=(change,),
        outputs={"o": OutputChange(Action.UPDATE, 1, True)},
        drift=(Change(ADDRESS, PROVIDER, Action.DELETE, before, NULL),),
        prior_state=State("l", 7, {ADDRESS: stored}, {"o": StoredOutput(1, True)}, {"check_results": []}),
        variables={"v": mark("secret", SENSITIVE)},
        files={"m/main.tf": "# é"},
        provider_versions={PROVIDER.source: "6.0.0"},
        empties_state=True,
        ui_mode=PlanMode.DESTROY,
        relevant=((ADDRESS, ("tags", Index("a"))),),
    )
    loaded = reloaded(replace(plan, warnings=[warning("Not saved")]), path)
    assert loaded == plan
    assert loaded.outputs["o"].after is True and loaded.changes[0].action is Action.CREATE_THEN_DELETE
    assert str(loaded.changes[0].provider) == str(PROVIDER)
    assert path.stat().st_mode & 0o777 == 0o600 and os.listdir(path.parent) == [path.name]


def test_schemas_are_saved(path):
    inner = BlockSchema({"key": AttributeSchema(STRING, optional=True, sensitive=True)})
    block = BlockSchema(
        {"ids": AttributeSchema(ListType(STRING))}, {"rule": Nested(Nesting.SET, inner, 1, 2)}
    )
    key = PROVIDER.source, Mode.DATA, "aws_ami"
    schema = reloaded(replace(EMPTY, schemas={key: ResourceSchema(block, 3)}), path).schemas[key]
    assert schema.version == 3 and schema.block.type is block.type
    assert schema.block.blocks["rule"].block.attributes == inner.attributes


@pytest.mark.parametrize(
    "value",
    [
        parse_number("0.1"),
        0.1,
        2**200,
        Null(ListType(STRING)),
        List(DYNAMIC),
        Tuple([NULL, UNKNOWN, 1, True]),
        Set(STRING, ["a", Unknown(STRING), Unknown(STRING)]),
        mark(Set(STRING, ["a"]), SENSITIVE),
        mark(Map(STRING, {"a": mark("b", EPHEMERAL | SENSITIVE), "c": "d"}), SENSITIVE),
        List(STRING, ["a", mark(Unknown(STRING), SENSITIVE), mark(Null(STRING), SENSITIVE)]),
    ],
)
def test_values_come_back_with_their_types_and_marks(path, value):
    assert same(reloaded(replace(EMPTY, variables={"v": value}), path).variables["v"], value)


@pytest.mark.parametrize(
    "unknown",
    [
        Unknown(STRING, not_null=True, prefix="arn:"),
        Unknown(ListType(STRING), min_length=1, max_length=3),
        Unknown(NUMBER, lower=(0, True), upper=(10, False)),
    ],
)
def test_unknowns_keep_their_refinements(path, unknown):
    loaded = reloaded(replace(EMPTY, variables={"v": Tuple([unknown])}), path)
    assert loaded.variables["v"].items == (unknown,)


def test_a_file_cut_or_altered_anywhere_is_refused(path):
    save_plan(EMPTY, path)
    data = path.read_bytes()
    for at in range(0, len(data), 7):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(HeadwayError, match="Make a new plan"):
                load_plan(path)


def test_another_tools_plan_is_called_what_it_is(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("tfplan", "")
    assert is_plan_file(path)
    with pytest.raises(HeadwayError, match="Terraform and OpenTofu"):
        load_plan(path)


def test_a_plan_of_another_headway_is_refused(path):
    save_plan(EMPTY, path)
    header, body = path.read_bytes().split(b"\n", 1)
    path.write_bytes(b"headway plan 99\n" + body)
    with pytest.raises(HeadwayError, match="a newer headway"):
        load_plan(path)
    layout, *rest = msgspec.msgpack.decode(zlib.decompress(body))
    layout["Change"].append("importing")
    path.write_bytes(header + b"\n" + zlib.compress(msgspec.msgpack.encode([layout, *rest])))
    with pytest.raises(HeadwayError, match="another version of headway"):
        load_plan(path)


def test_a_state_or_a_missing_file_is_no_plan(path):
    assert not is_plan_file(path)
    with pytest.raises(HeadwayError, match="No such file"):
        load_plan(path)
    path.write_text('{"version": 4}')
    assert not is_plan_file(path)
    with pytest.raises(HeadwayError, match="is not a plan file"):
        load_plan(path)


def test_saving_to_a_missing_folder_says_so(path):
    with pytest.raises(HeadwayError, match="Cannot write the plan file"):
        save_plan(EMPTY, path / "inside")


def test_a_pipe_is_written_to_and_not_replaced(path):
    os.mkfifo(path)
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(load_plan, path)
        save_plan(EMPTY, path)
        assert reading.result() == EMPTY and path.is_fifo()
