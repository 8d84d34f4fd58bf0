"""What each reader makes of lines that the real providers write only against a real cloud, or rarely."""

import json
import random
import sys
from pathlib import Path

import pytest

from headway.addresses import ProviderSource
from headway.events import Activity
from headway.providers.evidence import Evidence
from headway.providers.inference.attribution import Inference
from headway.providers.inference.aws import bodies
from headway.providers.inference.calls import APPLY, Call
from headway.providers.inference.choice import Choice, choose, log_settings
from headway.schema.model import AttributeSchema, BlockSchema
from headway.values import NULL, STRING, ListType, Object
from tests.support.plugins import Recorder

METAS = {
    "aws": BlockSchema({"user_agent": AttributeSchema(ListType(STRING), optional=True)}),
    "google": BlockSchema({"module_name": AttributeSchema(STRING, optional=True)}),
}


class Log:
    def __init__(self, cloud="", *, logs_status=False):
        self.inference = Inference(Choice(cloud, logs_status))
        self.inference.hear([logged("before", **{"@message": "Received request"})])
        self._meta = METAS.get(cloud)
        self.calls = []

    async def begin(self, action=Activity.CREATE, type="disk", meta=NULL, **values):
        channel = Recorder()
        channel.evidence = Evidence()
        self.calls.append(call := Call(APPLY, type, action, Object(values), channel))
        self.sent = await self.inference.begin(call, meta, self._meta)
        return channel

    def write(self, *entries):
        for entry in entries:
            self.inference.hear((entry if isinstance(entry, bytes) else entry.encode()).split(b"\n"))
        self.inference.end(Call("", "", Activity.READ, NULL, None))  # The end of any call reads all so far.


def logged(id, **fields):
    fields = {"tf_req_id": id, "tf_rpc": APPLY, "tf_resource_type": "disk", **fields}
    return json.dumps(fields, separators=(",", ":")).encode()


def aws_call(method, body="", status=200):
    request = logged("a", **{"rpc.method": method, "http.user_agent": "sdk headway-op/1"})
    answer = logged("a", **{"rpc.method": method, "http.status_code": status, "http.response.body": body})
    return request + b"\n" + answer


def instance(state):
    item = f"<instancesSet><item><instanceState><name>{state}</name></instanceState></item></instancesSet>"
    return aws_call("EC2/DescribeInstances", f"<R><reservationSet><item>{item}</item></reservationSet></R>")


def volume(state):
    return aws_call(
        "EC2/DescribeVolumes", f"<R><volumeSet><item><status>{state}</status></item></volumeSet></R>"
    )


def error_of(method, code):
    return aws_call(method, f"<R><Errors><Error><Code>{code}</Code></Error></Errors></R>", 400)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([aws_call("EC2/RunInstances"), instance("pending")], "pending, waiting for running"),
        ([aws_call("EC2/StopInstances"), instance("stopping")], "stopping, waiting for stopped"),
        ([aws_call("EC2/TerminateInstances"), instance("running")], "running, waiting for terminated"),
        ([aws_call("EC2/AttachVolume"), volume("available")], "available, waiting for in-use"),
        ([aws_call("EC2/ModifyVolume"), volume("in-use")], "called EC2/DescribeVolumes"),
        ([aws_call("EC2/RunInstances"), volume("creating")], "called EC2/DescribeVolumes"),
        ([aws_call("EC2/RunInstances"), instance("not a state")], "called EC2/DescribeInstances"),
        (
            [aws_call("EC2/RunInstances"), instance("pending"), instance("running")],
            "polling EC2/DescribeInstances (2 calls)",
        ),
        (
            [error_of("EC2/DeleteVpc", "DependencyViolation"), volume("x")],
            "DependencyViolation from EC2/DeleteVpc",
        ),
        ([error_of("EC2/DeleteVpc", "InUse"), aws_call("EC2/DeleteVpc")], "polling EC2/DeleteVpc (2 calls)"),
        ([error_of("EC2/DeleteVpc", "the password is x")], "HTTP 400 from EC2/DeleteVpc"),
        ([error_of("EC2/DescribeVpcs", "InvalidVpcID.NotFound")], "called EC2/DescribeVpcs"),
    ],
)
async def test_aws_says_the_most_telling_thing_that_is_still_true(lines, message):
    log = Log("aws", logs_status=True)
    channel = await log.begin()
    log.write(*lines)
    assert channel.messages[-1] == message


@pytest.mark.parametrize(
    ("body", "path"),
    [
        ("<R><t><d><s>hunter2</s></d><s>CREATING</s><more>and so on</more></t></R>", "t/s"),
        ('{"t": {"d": [{"s": "hunter2"}], "x": "\\"s\\": \\"hunter2", "s": "CREATING", "more": [1]}}', "t/s"),
    ],
)
def test_a_body_that_is_cut_anywhere_gives_its_state_or_nothing(body, path):
    found = [bodies.state_at(body[:cut] + "\n[truncated...]", path) for cut in range(len(body) + 1)]
    assert set(found) == {None, "CREATING"} and found[-8] == "CREATING"


def test_leads_are_ids_and_names_and_nothing_else():
    answer = {
        "Key": {
            "Name": "n",
            "Arn": "arn:k",
            "KeyId": "k",
            "Inner": {"GroupId": "g"},
            "Tags": [{"Name": "t"}],
        },
        "SecretAccessKey": "hunter2",
        "MasterUsername": "hunter2",
        "Valid": "hunter2",
        "UploadUrl": "https://example.com/?signature=hunter2",
        "RequestId": "r",
    }
    assert bodies.leads(json.dumps(answer)) == ["k", "arn:k", "n", "g"]


def google_dump(kind, head, body=""):
    return f"[DEBUG] Google API Details:\n---[ {kind} ]-----\n{head}\r\n\r\n{body}\n{'-' * 53}"


async def test_google_follows_a_long_running_operation_in_a_chunked_answer():
    log = Log("google")
    channel = await log.begin(meta=Object({"module_name": "acme/net"}))
    assert log.sent.entries["module_name"] == "acme/net headway-op/1"
    name = "projects/p/locations/l/operations/op-1"
    body = json.dumps({"name": name, "metadata": {"target": "projects/p/instances/i"}}, indent=2)
    chunked = f"10\r\n{body[:16]}\r\n{len(body) - 16:x}\r\n{body[16:]}\r\n0\r\n"
    log.write(
        google_dump("RESPONSE", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked", chunked),
        google_dump("REQUEST", f"GET /v1/{name}?alt=json HTTP/1.1\r\nUser-Agent: acme/net headway-op/1"),
        google_dump("RESPONSE", "HTTP/2.0 200 OK", json.dumps({"name": "op-1", "status": "hunter2"})),
    )
    assert (channel.messages, channel.evidence.leads) == (
        ["RUNNING, waiting for DONE"],
        ("projects/p/instances/i",),
    )


async def test_an_object_that_was_there_before_is_no_lead():
    google = Log("google")
    aws = Log("aws", logs_status=True)
    channels = [await google.begin(name="i"), await aws.begin()]
    operation = {
        "name": "o",
        "operationType": "insert",
        "status": "RUNNING",
        "targetLink": "projects/p/disks/i",
    }
    google.write(
        google_dump("RESPONSE", "HTTP/2.0 200 OK", json.dumps(operation)),
        google_dump("REQUEST", "GET /operations/o HTTP/1.1\r\nUser-Agent: headway-op/1"),
    )
    aws.write(aws_call("IAM/TagSomething"))
    assert [(each.evidence.leads, each.evidence.is_named) for each in channels] == [
        (("projects/p/disks/i",), True),
        ((), False),
    ]
    failed = operation | {"status": "DONE", "error": {"errors": [{"code": "RESOURCE_ALREADY_EXISTS"}]}}
    google.write(google_dump("RESPONSE", "HTTP/2.0 200 OK", json.dumps(failed)))
    aws.write(error_of("IAM/CreateRole", "EntityAlreadyExists"))
    assert not any(each.evidence.may_have_created for each in channels)


GROUP = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network"


def azure_call(method, path, status=200, state="Updating"):
    body = json.dumps({"properties": {"provisioningState": state}, "error": {"code": "InUse"}})
    request = f"[DEBUG] AzureRM Request: \n{method} {GROUP}/{path}?v=1 HTTP/1.1\r\n\r\n"
    response = f"[DEBUG] AzureRM Response for https://h{GROUP}/{path}?v=1: \nHTTP/2.0 {status} X\r\n\r\n"
    return f"{request}\n{response}{body}"


async def test_azure_tells_namesakes_apart_by_their_parents_or_says_nothing():
    log = Log("azurerm")
    same = {"name": "x", "resource_group_name": "G"}
    subnets = [await log.begin(type="azurerm_subnet", virtual_network_name=each, **same) for each in "ab"]
    unclear = [await log.begin(type=type, **same) for type in ("azurerm_lb", "azurerm_firewall")]
    log.write(azure_call("PUT", "virtualNetworks/b/subnets/x"), azure_call("PUT", "loadBalancers/x"))
    assert [each.messages for each in (*subnets, *unclear)] == [
        [],
        ["Updating, waiting for Succeeded"],
        [],
        [],
    ]


async def test_azure_gives_a_create_no_object_that_was_there_before():
    log = Log("azurerm")
    channel = await log.begin(type="azurerm_lb", name="x", resource_group_name="g")
    log.write(azure_call("GET", "networkInterfaces/x"), azure_call("PUT", "networkInterfaces/x"))
    assert not channel.statuses and not channel.evidence.may_have_created


async def test_azure_knows_a_delete_by_its_id():
    log = Log("azurerm")
    channel = await log.begin(Activity.DELETE, id=f"{GROUP}/loadBalancers/x".upper())
    log.write(
        *(
            azure_call(*each)
            for each in [("DELETE", "loadBalancers/x", 409), ("DELETE", "loadBalancers/x", 202, "Deleting")]
        )
    )
    assert channel.messages == ["InUse from DELETE", "Deleting, waiting for deleted"]


async def test_the_old_sdk_is_believed_only_while_one_call_runs():
    log = Log()
    alone = await log.begin()
    log.write(
        *(f"[DEBUG] Waiting for state to become: [{each}]" for each in ("success", "up ready", "a=b", ""))
    )
    second = await log.begin()
    log.write("2026/01/02 03:04:05 [DEBUG] Waiting for state to become: [up]")
    assert (alone.messages, second.messages) == (["waiting for up or ready", "waiting for deleted"], [])


async def test_a_line_at_info_with_a_phase_is_its_own_calls_status():
    log = Log(logs_status=True)
    channels = []
    for id in "ab":
        channels.append(await log.begin())
        log.write(logged(id, **{"@message": "Received request"}))
    line = {"@level": "info", "@message": "copying b", "progress_phase": "copying", "password": "hunter2"}
    others = [
        line | {"@level": "debug"},
        line | {"progress_phase": 1},
        {"@level": "info", "@message": json.dumps(line)},
    ]
    log.write(*(logged("b", **each) for each in others), logged("c", **line))
    log.write(
        logged("b", **line, progress_percent=40, progress_step="copy"),
        logged("b", **line, progress_percent="x"),
    )
    assert not channels[0].statuses
    assert [
        (each.phase, each.message, each.percent, each.step, each.source) for each in channels[1].statuses
    ] == [
        ("copying", "copying b", 40, "copy", "provider"),
        ("copying", "copying b", None, None, "provider"),
    ]


@pytest.mark.parametrize("cloud", ["", "aws", "google", "azurerm", "kubernetes"])
async def test_damaged_lines_are_passed_over(cloud):
    whole = [
        aws_call("EC2/RunInstances", '{"Id": "i"}') + b"\n" + instance("pending"),
        azure_call("PUT", "loadBalancers/x").encode(),
        google_dump("REQUEST", "GET /operations/o HTTP/1.1\r\nUser-Agent: headway-op/1").encode(),
        google_dump(
            "RESPONSE", "HTTP/1.1 200 OK", '{"name": "o", "operationType": "", "status": "A"}'
        ).encode(),
        b'[DEBUG] Waiting for state to become: [up]\n[DEBUG] Pods x status received: "Pending"',
        logged("a", progress_phase="p", **{"@level": "info"}),
    ]
    log = Log(cloud, logs_status=True)
    channel = await log.begin(name="x", resource_group_name="g")
    log.write(*whole)
    assert channel.statuses
    dice = random.Random(cloud)
    for _ in range(1000):
        entry = dice.choice(whole)
        at = dice.randrange(len(entry))
        log.write(
            entry[:at]
            + dice.choice([b"", b"\n", b"\xff", b"[", b" ", b'"'])
            + entry[at + dice.randrange(30) :]
        )


def test_only_a_program_that_may_log_a_status_pays_for_it(lab, tmp_path):
    source = ProviderSource.parse("null")
    naming = tmp_path / "naming"
    naming.write_bytes(lab.provider("null").read_bytes().replace(b"Received reque", b"progress_phase"))
    levels = [
        log_settings(source, choose(source, program, None, {}), {})["TF_LOG_PROVIDER_NULL"]
        for program in (lab.provider("null"), naming, Path(sys.executable))
    ]
    assert levels == ["OFF", "INFO", "INFO"]
    for _ in ("searched", "remembered"):
        assert choose(source, lab.provider("null"), tmp_path / "null", {}) is None
        assert choose(source, naming, tmp_path / "naming", {}) == Choice(logs_status=True)
