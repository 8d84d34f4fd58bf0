"""Lost creates of stock providers, and the search for what they made.

One apply is killed, and each test goes on from a copy of what it left.
"""

import re
import shutil
import threading
import time
from functools import partial

import pytest
from msgspec.structs import replace

from headway import HeadwayError, PlanMode, Project
from headway.engine.resources import readiness
from headway.engine.resources.clues import digest
from headway.events import StatusChanged, Waiting
from headway.plans.model import Action
from headway.values import is_known
from tests.support import moto_server
from tests.support.advice import failure
from tests.support.clouds.server import serving_cloud
from tests.support.clouds.stock import Relay
from tests.support.journals import store_in
from tests.support.work import Work

TRUST = '{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }'
MAIN = f"""
provider "aws" {{
  max_retries = 1
}}
resource "aws_vpc" "answered" {{
  cidr_block = "10.1.0.0/16"
}}
resource "aws_vpc" "unanswered" {{
  cidr_block = "10.2.0.0/16"
  tags       = {{ Name = "payments" }}
}}
resource "aws_iam_role" "r" {{
  for_each           = toset(["unanswered", "unheard"])
  name               = each.key
  assume_role_policy = jsonencode({{ Version = "2012-10-17", Statement = [{TRUST}] }})
}}
resource "terraform_data" "user" {{
  input = aws_vpc.answered.main_route_table_id
}}
"""
VPC = "aws_vpc.answered"
EC2 = {
    "Authorization": "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/ec2/aws4_request, Signature=0",
    "Content-Type": "application/x-www-form-urlencoded",
}


def refusal(status, code):
    return status, {}, f"<Response><Errors><Error><Code>{code}</Code></Error></Errors></Response>".encode()


@pytest.fixture(scope="module")
def killed(lab, moto_address, tmp_path_factory):
    """One create was answered, two were carried out and never answered, and one never arrived."""
    moto_server.reset(moto_address)
    held = threading.Semaphore(0)
    over = threading.Event()

    def meddle(asked, forward):
        answer = None if asked.get("RoleName") == "unheard" else forward()
        if asked["Action"] in ("CreateRole", "DescribeVpcs") or asked.get("CidrBlock") == "10.2.0.0/16":
            held.release()
            over.wait()
            return 500, {}, b""
        return answer[0], {}, answer[2].replace(b"</vpc>", b"<sharedSecret>hunter2</sharedSecret></vpc>")

    with serving_cloud(Relay(moto_address)) as relay:
        work = Work(tmp_path_factory.mktemp("killed"), lab.environment | {"AWS_ENDPOINT_URL": relay.url})
        work.write(MAIN)
        relay.meddle = meddle
        with work.start("apply -auto-approve") as apply:
            assert all(held.acquire(timeout=120) for _ in range(4))
            deadline = time.monotonic() + 60
            while b'"leads"' not in (work.path / "terraform.tfstate.journal").read_bytes():
                assert time.monotonic() < deadline
                time.sleep(0.01)
            apply.kill()
        over.set()
        yield work, relay


@pytest.fixture
def relay(killed):
    killed[1].meddle = lambda asked, forward: forward()
    return killed[1]


@pytest.fixture
def left(killed, relay, tmp_path):
    shutil.copytree(killed[0].path, tmp_path / "copy", symlinks=True)
    return Work(tmp_path / "copy", killed[0].environment)


def plan_in(work, **request):
    return Project(work.path, environment=work.environment).plan(**request)


def doubts(plan):
    return {str(each.address): each for each in plan.prior_state.doubts.values()}


def doubts_in(work):
    return {str(each.address): each for each in store_in(work.path).read().doubts.values()}


def change_of(plan, address):
    return next(each for each in plan.changes if str(each.address) == address)


def test_what_can_be_found_is_and_the_rest_is_shown_wherever_the_plan_is(left):
    assert b"hunter2" not in (left.path / "terraform.tfstate.journal").read_bytes()
    shown = left.plan()
    changes = {each["address"]: each["change"] for each in shown["resource_changes"]}
    assert changes[VPC]["actions"] == ["delete", "create"]
    assert changes[VPC]["before"]["cidr_block"] == "10.1.0.0/16"
    (candidate,) = shown["headway"]["doubts"][1].pop("candidates")
    assert re.search(r"id=vpc-\w+, .*payments", candidate)
    assert shown["headway"]["doubts"] == [
        {"address": 'aws_iam_role.r["unanswered"]', "action": "create", "look_for": "name=unanswered"},
        {
            "address": "aws_vpc.unanswered",
            "action": "create",
            "look_for": "cidr_block=10.2.0.0/16, tags.Name=payments",
        },
    ]
    said = left.run("show -no-color saved")
    assert said.count("Warning:") == 1 and "2 objects are in doubt" in said and "tags.Name=payments" in said

    (left.path / "pasted.tf").write_text(re.search(r"(?ms)^( *)import \{$.*?^\1\}", said)[0] + "\n")
    left.run("recover -dismiss=aws_vpc.unanswered")
    plan = plan_in(left)
    assert not doubts(plan) and change_of(plan, 'aws_iam_role.r["unanswered"]').importing


def test_nothing_is_found_or_settled_by_a_search_that_was_refused(left, relay):
    refused = ("DescribeVpcs", "GetRole")
    relay.meddle = lambda asked, forward: refusal(403, "Denied") if asked["Action"] in refused else forward()
    plan = plan_in(left)
    assert len(doubts(plan)) == 4 and not plan.prior_state.objects
    assert plan.warnings[0].detail.count("the search for it failed") == 3


def test_nothing_is_searched_for_under_other_settings(left, relay):
    left.write(MAIN.replace("max_retries = 1", 'region = "eu-west-1"'), init=False)
    relay.meddle = lambda asked, forward: actions.append(asked["Action"]) or forward()
    actions = []
    assert len(doubts(plan_in(left))) == 4 and set(actions) == {"GetCallerIdentity"}


def test_only_the_one_object_that_can_be_the_new_one_is_found(left, relay):
    [first] = re.findall(r"vpc-[0-9a-f]+", doubts_in(left)[VPC].search.leads[0])
    every = relay.answer("POST", "/", EC2, b"Action=DescribeVpcs&Version=2016-11-15")[2].decode()
    second, third = sorted(set(re.findall(r"<vpcId>(.*?)<", every)) - {first})[:2]
    cases = {
        "a_source": ([first, second], {"source": (digest(second),)}),
        "b_taken": ([first], {}),
        "c_several": ([second, third], {}),
        "d_unknown": (["vpc-0"], {}),
        "e_named": (["vpc-0"], {}),
    }
    store = store_in(left.path)
    state = store.read()
    lost = doubts_in(left)[VPC]
    state.doubts = {
        name: replace(
            lost,
            token=name,
            address=replace(lost.address, resource=replace(lost.address.resource, name=name)),
            search=replace(lost.search, leads=tuple(leads), arguments=arguments, is_named=name == "e_named"),
        )
        for name, (leads, arguments) in cases.items()
    }
    store.write(state)
    after = {"b_taken": "depends_on = [aws_vpc.a_source]"}
    blocks = "".join(f'resource "aws_vpc" "{name}" {{\n{after.get(name, "")}\n}}\n' for name in cases)
    left.write(MAIN.partition("resource")[0] + blocks, init=False)
    plan = plan_in(left)
    assert change_of(plan, "aws_vpc.a_source").before.entries["id"] == first
    assert {name: each.search.finding for name, each in doubts(plan).items()} == {
        "aws_vpc.b_taken": None,
        "aws_vpc.c_several": "several",
        "aws_vpc.d_unknown": None,
    }


def test_a_destroy_takes_along_what_it_finds(left):
    plan = plan_in(left, mode=PlanMode.DESTROY)
    assert [(str(each.address), each.action) for each in plan.changes] == [(VPC, Action.DELETE)]


def test_a_resume_waits_until_the_object_is_ready_and_its_dependents_wait_for_that(left, relay):
    def still_pending(asked, forward):
        status, headers, body = forward()
        is_slow = asked["Action"] == "DescribeVpcs" and not ready.is_set()
        return status, headers, body.replace(b"<state>available", b"<state>pending") if is_slow else body

    def listen(event):
        if isinstance(event, StatusChanged) and event.status.state:
            seen.add((str(event.address), event.status.state, event.status.wanted))
        if isinstance(event, Waiting):
            seen.update((str(each.address), *map(str, each.after)) for each in event.waits)
        if seen >= {(VPC, "pending", "available"), ("terraform_data.user", VPC)}:
            ready.set()

    ready = threading.Event()
    seen = set()
    relay.meddle = still_pending
    project = Project(left.path, environment=left.environment, listener=listen)
    with project.holding():
        plan = project.plan(resume_all=True, targets=["terraform_data.user"])
        assert not is_known(change_of(plan, "terraform_data.user").after.entries["input"])
        project.apply(plan)
    state = left.state()
    assert ready.is_set() and "status" not in state[VPC]
    assert state["terraform_data.user"]["attributes"]["input"]["value"].startswith("rtb-")


@pytest.mark.parametrize(("status", "in_doubt"), [(500, ["aws_vpc.new"]), (403, [])])
def test_a_create_that_a_server_error_ended_is_in_doubt_and_a_refused_one_is_not(
    left, relay, status, in_doubt
):
    for name in ("terraform.tfstate", "terraform.tfstate.journal"):
        (left.path / name).unlink()
    left.write(MAIN.partition("resource")[0] + 'resource "aws_vpc" "new" {}\n', init=False)
    relay.meddle = lambda asked, forward: refusal(status, "No") if "Vpc" in asked["Action"] else forward()
    project = Project(left.path, environment=left.environment)
    with pytest.raises(HeadwayError) as failure, project.holding():
        project.apply(project.plan())
    assert list(doubts_in(left)) == in_doubt
    assert [each.summary for each in failure.value.diagnostics if "doubt" in each.summary] == [
        f"{address} is in doubt" for address in in_doubt
    ]


def test_each_way_on_from_a_resume_that_ends_unready_works(left, relay, monkeypatch):
    def reading(answer):
        def meddle(asked, forward):
            return answer(*forward()) if asked["Action"] == "DescribeVpcs" else forward()

        relay.meddle = meddle

    def showing(state):
        return lambda status, headers, body: (status, headers, body.replace(b">available", b">" + state))

    def resume(then=lambda: None):
        plan = project.plan(targets=[VPC], resume_all=True)
        then()
        project.apply(plan)

    monkeypatch.setattr(readiness, "timeout_seconds", lambda *_: 0.001)
    with (project := Project(left.path, environment=left.environment)).holding():
        reading(showing(b"failed"))
        failure(resume, "Plan without -resume, to replace it")
        assert change_of(project.plan(targets=[VPC]), VPC).action.replaces
        reading(showing(b"pending"))
        failure(resume, "Resume it again to wait longer")
        gone = partial(reading, lambda *_: refusal(400, "InvalidVpcID.NotFound"))
        failure(lambda: resume(then=gone), "It vanished before it could be resumed. Make a new plan")
        assert change_of(project.plan(targets=[VPC]), VPC).action is Action.CREATE
        reading(showing(b"available"))
        resume()
    assert "status" not in left.state()[VPC]
