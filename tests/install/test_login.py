"""`login` and `logout`. The test plays the user and their browser."""

import json
import re
import socket
from base64 import urlsafe_b64encode
from hashlib import sha256
from urllib.parse import parse_qsl, urlencode

import pytest

from headway.network.client import HttpClient
from tests.support.registry import Answer, as_json
from tests.support.work import Work

DISCOVERY = "/.well-known/terraform.json"
OAUTH = {"client": "cli", "authz": "/authorize?tenant=1", "token": "/token", "scopes": ["a", "b"]}


@pytest.fixture(autouse=True)
def no_browser(user):
    user.environment["BROWSER"] = "true"


@pytest.fixture
def saved(home):
    return home / ".terraform.d/credentials.tfrc.json"


@pytest.fixture
def pasting(registry):
    """A host like Terraform Enterprise, whose tokens are copied from a web page."""
    registry.pages[DISCOVERY] = as_json({"tfe.v2": "/api/v2/", "modules.v1": "/m/"})
    registry.pages["/api/v2/account/details"] = as_json({})
    return registry.host


def log_in_by_oauth(user, host, *callbacks, cli=None):
    """Returns the query of the page that the user is sent to, the status of each callback, and the output."""
    with Work(user.path, user.environment).start(f"login -no-color {host}", cli=cli) as process:
        try:
            process.stdin.write("yes\n")
            process.stdin.flush()
            page = next(found[0] for line in process.stdout if (found := re.search(r"https://\S+", line)))
            query = dict(parse_qsl(page.partition("?")[2]))
            address = query["redirect_uri"].replace("localhost", "127.0.0.1")
            visits = (f"{address}?{urlencode({'state': query['state']} | each)}" for each in callbacks)
            statuses = [HttpClient({}, 60).request("GET", each).status for each in visits]
            return query, statuses, process.stdout.read()
        finally:
            process.kill()


def test_oauth_proves_its_key_and_saves_a_token_beside_the_others(user, registry, saved):
    saved.parent.mkdir()
    saved.write_text('\ufeff{"credentials": {"other.test": {"token": "kept", "more": 1}}}\r\n')
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ports = [taken.getsockname()[1], 65535]
        registry.pages[DISCOVERY] = as_json({"login.v1": OAUTH | {"ports": ports}})
        registry.pages["/token"] = as_json({"access_token": "hunter2", "token_type": "bearer"})
        stranger = {"state": "wrong", "code": "other"}
        query, statuses, said = log_in_by_oauth(user, registry.host, stranger, {"code": "a&b"})
    [form] = registry.forms
    proof = urlsafe_b64encode(sha256(form.pop("code_verifier").encode()).digest()).decode().rstrip("=")
    assert (query["code_challenge"], query["scope"], query["tenant"], statuses) == (
        proof,
        "a b",
        "1",
        [400, 200],
    )
    assert ports[0] < int(re.fullmatch(r"http://localhost:(\d+)/login", form.pop("redirect_uri"))[1])
    assert form == {"client_id": "cli", "code": "a&b", "grant_type": "authorization_code"}
    assert "Success" in said and "hunter2" not in said and saved.stat().st_mode & 0o777 == 0o600
    other = {"other.test": {"token": "kept", "more": 1}}
    assert json.loads(saved.read_text())["credentials"] == other | {registry.host: {"token": "hunter2"}}
    user.run(f"logout {registry.host}")
    assert json.loads(saved.read_text())["credentials"] == other


@pytest.mark.parametrize(
    ("callback", "expected"),
    [({"error": "access_denied"}, "access_denied"), ({"code": "a"}, "invalid_grant")],
)
def test_a_refusal_by_the_user_or_the_host_ends_the_login(user, registry, saved, callback, expected):
    registry.pages[DISCOVERY] = as_json({"login.v1": OAUTH})
    registry.pages["/token"] = Answer(b'{"error": "invalid_grant"}', 400)
    assert expected in log_in_by_oauth(user, registry.host, callback)[2] and not saved.exists()


def test_a_pasted_token_is_checked_and_then_serves_tofu_too(user, lab, registry, pasting, saved):
    registry.mishaps["/api/v2/account/details"] = [Answer(status=401)]
    assert "did not accept the token" in user.run(f"login {pasting}", input="yes\nwrong\n", exit=1)
    assert "cancelled" in user.run(f"login {pasting}", input="no\n", exit=1) and not saved.exists()
    assert "hunter2" not in user.run(f"login {pasting}", input="yes\r\n hunter2 \r\n")
    registry.token = "hunter2"
    registry.publish_module("net", "1.0.0", {"main.tf": ""})
    user.write(f'module "a" {{ source = "{pasting}/acme/net/aws" }}')
    user.run("get -update", cli=lab.tofu)
    user.run(f"logout {pasting}", cli=lab.tofu)
    assert "headway login" in " ".join(user.run("get -update", exit=1).replace("│", "").split())


def test_login_and_logout_speak_json(user, pasting, saved):
    def last(text):
        return json.loads(text.splitlines()[-1])["@message"]

    assert "interactive command" in last(user.run(f"login -json {pasting}", exit=1))
    for command, input in (("login", "yes\nhunter2\n"), ("logout", "")):
        assert "Success!" in user.run(f"{command} -json-into=out.json {pasting}", input=input)
        written = (user.path / "out.json").read_text()
        assert "Success!" in last(written) and "hunter2" not in written
        assert ("hunter2" in saved.read_text()) == (command == "login")
    assert "Success!" in last(user.run(f"logout -json {pasting}"))


def test_a_credentials_helper_stores_and_forgets(user, home, pasting, saved):
    (home / ".tofurc").write_text('credentials_helper "safe" { args = ["-v"] }')
    (helper := home / ".terraform.d/plugins/terraform-credentials-safe").parent.mkdir(parents=True)
    helper.write_text('#!/bin/sh\necho "$* $(cat)" >> calls')
    helper.chmod(0o755)
    user.environment[f"TF_TOKEN_{pasting}"] = "old"
    assert "set in the environment" in user.run(f"login {pasting}", input="yes\nhunter2\n")
    user.run(f"logout {pasting}")
    assert user.lines("calls") == [f'-v store {pasting} {{"token": "hunter2"}}', f"-v forget {pasting} "]
    assert not saved.exists()


@pytest.mark.parametrize(
    ("services", "expected"),
    [
        ({}, "offers neither"),
        ({"login.v1": "/login"}, "is not valid"),
        ({"login.v1": OAUTH | {"ports": [80, 81]}}, "is not valid"),
        ({"login.v1": OAUTH | {"grant_types": ["password"]}}, "authz_code"),
        ({"login.v1": OAUTH | {"authz": "file:///page"}}, "not HTTPS"),
    ],
)
def test_a_host_that_offers_no_usable_login_is_explained(user, registry, services, expected):
    registry.pages[DISCOVERY] = as_json(services)
    assert expected in " ".join(user.run(f"login {registry.host}", exit=1).replace("│", "").split())


def test_what_login_did_not_write_is_left_alone(user, home, pasting, saved):
    assert "Invalid hostname" in user.run(f"logout https://{pasting}/", exit=1)
    assert "interactive" in user.run(f"login -input=false {pasting}", exit=1)
    (home / ".tofurc").write_text(f'credentials "{pasting}" {{ token = "mine" }}')
    assert "configured by hand" in user.run(f"logout {pasting}", exit=1)
    saved.parent.mkdir()
    saved.write_text('{"credentials": []}')
    assert "Cannot read the credentials" in user.run("logout other.test", exit=1)
