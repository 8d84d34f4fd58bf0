"""The advice of backends, locks and workspaces is followed, and the state is then whole."""

import json
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from headway import Project
from headway.backends import Store
from headway.backends.local import LocalBackend
from headway.project.setup.backend import BackendOptions
from headway.project.setup.initializing import InitOptions
from tests.support.advice import failure, follow, refusal, saying
from tests.support.applies import GATE, Checkout, eventually
from tests.support.bare import BareWork
from tests.support.clouds import azure
from tests.support.places import WITH_JOURNAL, made, names_in, places, state_with
from tests.support.warm import WarmWork

A = 'resource "terraform_data" "a" {}\n'
ELSEWHERE = 'terraform {\nbackend "local" { path = "%s" }\n}\n'
APPLICATION = {"tenant_id": "tenant", "client_id": "client", "client_secret": "secret"}


@pytest.fixture
def work(lab, tmp_path):
    (work := WarmWork(tmp_path, lab.environment)).write(A, init=False)
    return work


@places("s3-lockfile", "azurerm", "gcs", "pg")
def test_a_backend_works_with_just_the_libraries_that_are_asked_for(place, tmp_path):
    place.store().write(state_with("a"))
    work = BareWork(place.work(init=False), tmp_path)
    work.install_as_advised(
        "init", "Its library is not installed. In headway's environment, run: pip install"
    )
    assert "successfully" in work.run("init")


# Locks


@places("local", "http")
def test_a_lock_is_waited_for(place):
    work = place.work(A)
    advice = {"local": "Try again when it has ended", "http": "Wait for it with -lock-timeout"}
    waiting = threading.Event()
    project = Project(
        work.path, environment=work.environment, lock_timeout=60, listener=lambda _: waiting.set()
    )
    with ThreadPoolExecutor() as pool, place.store().lock("apply"):
        refusal(work, "plan", advice[place.type])
        planning = pool.submit(project.plan)
        assert waiting.wait(60)
    assert planning.result().changes


@places("s3-lockfile")
def test_a_holder_is_looked_at_spared_and_then_cut_off_and_its_journal_recovered(place):
    ours = Checkout(place, GATE, HEADWAY_HEARTBEAT="5")
    work = WarmWork(Checkout(place, GATE).path, ours.environment)
    with ours.at_the_gate():
        said = refusal(work, "plan", "`headway status` says more")
        assert "is running" in follow(work, said[said.index("`headway status") :])
        unlock = "force-unlock " + re.search(r"ID: (\S+)", said)[1]
        refusal(work, unlock, "The lock was left as it is", input="no\n")
        refusal(work, "plan", "If that run is dead, free its lock")
        said = saying(work.run(unlock, input="yes\n"), "Before another tool uses this state, run")
        follow(work, said[said.index("Before another") :])
        assert "first" in names_in(place.store().read_snapshot())


@places("s3-lockfile")
def test_a_plan_whose_apply_could_not_be_heard_is_continued(place):
    ours = Checkout(place, GATE, HEADWAY_HEARTBEAT="0.2")
    plan = ours.project().plan()
    with ours.at_the_gate(lambda: ours.project().apply(plan)) as applying:
        place.service.denies = lambda method, path: method == "PUT" and path.endswith(".run")
        eventually(lambda: (status := ours.project().status()) and status.state == "silent")
    failure(applying.result, "Remove the cause, and apply again: a saved plan with -continue")
    place.service.denies = lambda method, path: False
    ours.environment["HEADWAY_HEARTBEAT"] = "60"
    ours.project().apply(plan, continuing=True)
    assert names_in(place.store().read_snapshot()) == ["first", "gate", "last"]


@places("pg")
def test_a_holder_that_is_still_connected_is_terminated(place):
    with place.store().lock("apply"):
        said = failure(lambda: place.store().backend.force_unlock("any"), "pg_terminate_backend ends that")
        place.sql(f"SELECT pg_terminate_backend({re.search(r'(?:pid|process|ID:) ([0-9]+)', said)[1]}, 5000)")
        with (store := place.store()).lock("apply"):
            store.write(state_with("a"))


@places("azurerm")
def test_a_lease_with_no_note_is_broken(place):
    place.service.container.upload_blob("team/app", b"").acquire_lease()
    failure(place.store().lock("apply").__enter__, "If that lasts, run `az storage blob lease break`")
    place.break_lock()
    with (store := place.store()).lock("apply"):
        store.write(state_with("a"))


# Permissions


@places(*WITH_JOURNAL)
def test_a_journal_is_read_once_that_is_granted(place):
    (store := place.store()).write(state_with("a"), continuing=True)
    store.append(made("b"))
    place.confine()
    said = failure(lambda: place.store().read(), "To go on, this run needs")
    if place.type == "pg":
        saying(said, "An apply may have been cut off in")
        rights, table = re.search(r"needs (.*) on the table (\S+),", said).groups()
        place.sql(f"GRANT {rights.replace(' and', ',')} ON {table} TO runner_{place.folder.name}")
    else:
        saying(said, "An apply was cut off in")
        place.service.denies = lambda method, path: False
    with (store := place.store()).lock("apply"):
        store.write(store.read(), continuing=True)
        store.append(made("c"))
    assert not store.remark and names_in(place.store().read()) == ["a", "b", "c"]


@places("s3-lockfile")
def test_a_write_succeeds_once_just_what_is_named_is_granted(place):
    granted = set()
    place.service.denies = lambda method, path: method == "PUT" and path not in granted

    def grant(said):
        granted.update(f"/{each}" for each in re.findall(r"arn:aws:s3:::(\S*[^\s.,])", said))

    grant(failure(lambda: place.store().write(state_with("a")), "This run needs s3:PutObject on"))
    (store := place.store(machine := place.machine())).write(state_with("a"), continuing=True)
    grant(saying(store.remark, "To keep it in the backend, this run needs"))
    (store := place.store(machine)).write(store.read(), continuing=True)
    store.append(made("b"))
    assert not store.remark and names_in(place.store().read()) == ["a", "b"]


@places("s3-lockfile")
def test_a_journal_is_cleared_once_that_is_granted(place):
    def finish():
        with (store := place.store()).lock("apply"):
            store.write(store.read())

    (store := place.store()).write(state_with("a"), continuing=True)
    store.append(made("b"))
    place.service.denies = lambda method, path: method != "GET" and path.endswith(".journal")
    failure(finish, "has a journal that this run may not change. It needs s3:")
    place.service.denies = lambda method, path: False
    finish()
    assert names_in(place.store().read_snapshot()) == ["a", "b"]


@places("pg")
def test_a_role_works_with_just_the_rights_that_are_listed(place):
    def write():
        with (store := place.store(conn_str=place.server.url(place.database, "newcomer"))).lock("apply"):
            store.write(state_with("a", "b"))

    place.store().write(state_with("a"))
    place.sql("CREATE ROLE newcomer LOGIN")
    said = failure(write, "A run needs USAGE on the schema and on the sequence")
    sequence, rights = re.search(r"the sequence (\S+), and (.*?) on the table of states", said).groups()
    schema = "terraform_remote_state"
    for grant in (f"USAGE ON SCHEMA {schema}", f"USAGE ON {sequence}", f"{rights} ON {schema}.states"):
        place.sql(f"GRANT {grant.replace(' and', ',')} TO newcomer")
    write()
    assert names_in(place.store().read()) == ["a", "b"]


@places("azurerm", "gcs")
def test_a_write_succeeds_once_its_role_is_granted(place):
    """These stand-ins have no roles, so this cannot show that the role which is named is enough."""
    advice = {"azurerm": "This run needs the", "gcs": "there, as the role Storage Object User has"}
    place.service.denies = lambda method, path: method in ("PUT", "POST")
    failure(lambda: place.store().write(state_with("a")), advice[place.type])
    place.service.denies = lambda method, path: False
    place.store().write(state_with("a"))
    assert names_in(place.store().read()) == ["a"]


@places("azurerm")
def test_the_keys_are_listed_once_that_is_granted(place):
    place.settings |= {
        "access_key": None,
        "subscription_id": "sub",
        "resource_group_name": "group",
    } | APPLICATION
    place.service.denies = lambda method, path: path.endswith("/listKeys")
    failure(lambda: place.store().read(), "This run needs Microsoft.Storage/storageAccounts/listKeys/action")
    place.service.denies = lambda method, path: False
    assert names_in(place.store().read()) == []


@places("s3-dynamodb")
def test_the_digest_of_a_state_that_was_removed_is_deleted(place, monkeypatch):
    monkeypatch.setattr("headway.backends.kinds.s3.backend.DIGEST_PAUSES", (0,))
    place.store().write(state_with("a"))
    place.aws("s3", "delete_object", Bucket="states", Key="team/app")
    said = failure(lambda: place.store().read(), "on purpose, delete the item")
    place.aws(
        "dynamodb", "delete_item", TableName="locks", Key={"LockID": {"S": re.search('"(.*)"', said)[1]}}
    )
    assert names_in(place.store().read()) == []


# Settings


def mended(place, advice, wrong, right):
    place.store().write(state_with("a"))
    failure(lambda: place.store(**wrong).read(), advice)
    assert names_in(place.store(**wrong | right).read()) == ["a"]


@places("azurerm")
def test_azures_settings_are_mended(place):
    entra = {"access_key": None, "use_azuread_auth": True}
    mended(place, "Write it as the container lists it", {"key": "team/./app"}, {"key": "team/app"})
    mended(place, "Check the credentials, and that", {"access_key": "hunter22"}, {"access_key": azure.KEY})
    for way in ({"access_key": azure.KEY}, {"sas_token": azure.sas_token()}, APPLICATION):
        mended(place, "It has no way to sign in. Give an access_key", entra, way)
    answer = place.service.answer
    refused = 403, {"x-ms-error-code": "KeyBasedAuthenticationNotPermitted"}, b""
    place.service.answer = lambda method, path, headers, body: (
        refused if "SharedKey" in headers.get("authorization", "") else answer(method, path, headers, body)
    )
    for given in (
        place.settings,
        APPLICATION | {"access_key": None, "subscription_id": "sub", "resource_group_name": "group"},
    ):
        failure(place.store(**given).read, "Set use_azuread_auth, and give no access_key or sas_token")
        assert names_in(place.store(**given | APPLICATION | entra).read()) == ["a"]


@places("gcs")
def test_googles_settings_and_logins_are_mended(place, tmp_path):
    def login(token):
        fields = {"type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": token}
        return json.dumps(fields | {"token_uri": f"{place.service.url}/token"})

    def read(**environment):
        machine = place.machine(CLOUDSDK_CONFIG=str(tmp_path), **environment)
        return names_in(place.store(machine, access_token=None).read())

    wrong = {"access_token": None, "credentials": login("good"), "universe_domain": "cloud.test"}
    mended(
        place,
        "is for googleapis.com. Set universe_domain to that",
        wrong,
        {"universe_domain": "googleapis.com"},
    )
    answer = place.service.answer
    others = {"/computeMetadata": (404, {}, b""), "/portal": (200, {}, b"<html>")}
    place.service.answer = lambda method, path, *rest: (
        others.get(re.match(r"(?:http://[^/]+)?(/\w*)", path)[1]) or answer(method, path, *rest)
    )
    endpoint = "storage_custom_endpoint"
    wrong = {endpoint: f"{place.service.url}/portal/storage/v1/"}
    mended(place, "Check storage_custom_endpoint and any proxy", wrong, {endpoint: place.settings[endpoint]})
    failure(read, "Run `gcloud auth application-default login`, or set GOOGLE_CREDENTIALS")
    assert read(GOOGLE_CREDENTIALS=login("good")) == ["a"]
    # This file is all that gcloud's login leaves.
    (saved := tmp_path / "application_default_credentials.json").write_text(login("hunter2"))
    failure(read, "Run `gcloud auth application-default login` again")
    saved.write_text(login("good"))
    assert read() == ["a"]


@places("http")
def test_a_password_is_corrected_and_given_through_the_environment(place):
    answer = place.service.answer
    place.service.answer = lambda method, path, headers, body: (
        answer(method, path, headers, body)
        if headers.get("authorization") == "Basic YTpi"
        else (401, {}, b"")
    )
    place.settings |= {"username": "a", "password": "b"}
    mended(place, "Check the username and the password", {"password": "c"}, {"password": "b"})
    work = place.work(init=False)
    work.write({"backend.tf": place.block().replace('"b"', 'sensitive("b")')}, init=False)
    refusal(work, "init", "Give credentials through the backend's environment variables")
    work.environment["TF_HTTP_PASSWORD"] = "b"
    work.write({"backend.tf": place.block(password=None)})
    assert work.run("state list") == "terraform_data.a\n"


@places("pg")
def test_a_parameter_of_gos_driver_is_replaced(place):
    url = place.settings["conn_str"]
    mended(
        place,
        "conn_str. Use krbsrvname.",
        {"conn_str": f"{url}&krbspn=a"},
        {"conn_str": f"{url}&krbsrvname=a"},
    )


# Moving the state, and workspaces


def test_a_migration_that_another_run_has_raced_is_made_again_and_keeps_both_states(work):
    work.apply()
    work.write(A + ELSEWHERE % "there", init=False)
    theirs = '{"version": 4, "lineage": "theirs", "outputs": {"o": {"value": 1, "type": "number"}}}'

    def race(question):
        return (work.path / "there").write_text(theirs) > 0

    project = Project(work.path, environment=work.environment)
    failure(
        lambda: project.init(InitOptions(backend=BackendOptions(confirm=race))),
        "Another run has written",
        "Run init again",
    )
    saying(work.run("init", input="yes\n"), "would be overwritten")
    assert work.run("state list") == "terraform_data.a\n"
    assert any("theirs" in each.read_text() for each in work.path.glob("*.backup"))


@pytest.mark.parametrize("flag", ["-migrate-state", "-reconfigure"])
def test_init_takes_the_state_along_or_leaves_it(work, flag):
    work.write(A + ELSEWHERE % "one")
    work.apply()
    work.write(A + ELSEWHERE % "two", init=False)
    refusal(work, "init", "Run init with -migrate-state to copy the state to the new place", flag)
    work.run(f"init {flag}", input="yes\n")
    assert work.actions() == ({} if flag == "-migrate-state" else {"terraform_data.a": "create"})
    assert "terraform_data" in (work.path / "one").read_text()


def test_a_selection_that_cannot_stand_is_changed(work):
    work.write(A + ELSEWHERE % "state")
    work.run("workspace new blue")
    work.apply()
    refusal(work, "workspace delete blue", "Select another one first")
    work.environment["TF_WORKSPACE"] = "blue"
    refusal(work, "workspace select default", "Change or unset it")
    del work.environment["TF_WORKSPACE"]
    (selection := work.path / ".terraform/environment").write_text("a/b")
    said = refusal(work, "workspace show", "Delete that file to select the default workspace")
    assert str(selection) in said
    selection.unlink()
    assert work.run("workspace show") == "default\n"
    selection.write_text("gone")
    said = refusal(work, "init", "and run init again", "Choose one with `headway workspace select`")
    follow(work, said, "blue")
    work.run("init")
    work.run("destroy -auto-approve")
    work.run("workspace select default")
    work.run("workspace delete blue")


def test_a_run_goes_on_from_the_file_that_has_a_journal(work):
    (store := Store(LocalBackend(work.path / "out"), work.path)).write(state_with(), continuing=True)
    store.append(made("a"))
    refusal(work, "apply -auto-approve -state-out=out", "Go on from that file, by naming it with -state")
    assert "0 added" in work.apply("-state=out -state-out=out")


@places("http")
def test_a_rescue_file_is_taken_along_to_another_machine(place):
    (store := place.store(place.machine(HEADWAY_BACKEND_PATIENCE="0"))).write(
        state_with("a"), continuing=True
    )
    place.go_away()
    said = failure(lambda: store.write(state_with("a", "b")), "To do so elsewhere, take the file along")
    place.come_back()
    work = place.work()
    shutil.copy(re.search(r"the whole state is in (\S+)\.", said)[1], work.path)
    follow(work, said)
    assert names_in(place.store().read_snapshot()) == ["a", "b"]
