"""The credentials that S3 is asked with are those that AWS's SDK for Go would pick."""

import json
import re
from datetime import UTC, datetime, timedelta
from hashlib import sha1, sha256

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from headway.backends.kind import Machine
from headway.backends.settings import BackendSettings
from headway.diagnostics import HeadwayError
from tests.support.advice import failure
from tests.support.clouds.server import document, serving_cloud
from tests.support.state_servers import Service

ROLE = "arn:aws:iam::210987654321:role"
LATER = "2999-01-01T00:00:00Z"


class Amazon(Service):
    """Every service that gives credentials. The access key says where it came from."""

    def answer(self, method, path, headers, body):
        if action := re.search(r"Action=(\w+).*role%2F(\w+)", body.decode()):
            expiry = f"{datetime.now(UTC) + timedelta(minutes=15):%FT%TZ}"
            fields = keys(f"{action[2]}.by.{signer(headers)}", "SessionToken", expiry)
            inner = "".join(f"<{name}>{text}</{name}>" for name, text in fields.items())
            return (
                200,
                {},
                f"<R><{action[1]}Result><Credentials>{inner}</Credentials></{action[1]}Result></R>".encode(),
            )
        match path.partition("?")[0]:
            case "/container":
                return document(keys("CONTAINER"))
            case "/latest/api/token" | "/latest/meta-data/iam/security-credentials/":
                return 200, {}, b"role"
            case "/latest/meta-data/iam/security-credentials/role":
                return document(keys("INSTANCE"))
            case "/federation/credentials":
                given = {
                    "accessKeyId": "SSO",
                    "secretAccessKey": "x",
                    "sessionToken": "x",
                    "expiration": 2**42,
                }
                return document({"roleCredentials": given})
            case "/v1/token" if "dpop" in headers:
                given = {"accessKeyId": "RENEWED", "secretAccessKey": "x", "sessionToken": "x"}
                return document(
                    {"accessToken": given, "expiresIn": 900, "refreshToken": "r", "tokenType": "aws_sigv4"}
                )
        return 404, {}, b"<Error><Code>NoSuchKey</Code></Error>"


def keys(name, token="Token", expiry=LATER):
    return {"AccessKeyId": name, "SecretAccessKey": "x", token: "x", "Expiration": expiry}


def signer(headers):
    return (
        found[1] if (found := re.search("Credential=([^/]+)", headers.get("authorization", ""))) else "nobody"
    )


def profile(name, key):
    return f"[{name}]\naws_access_key_id = {key}\naws_secret_access_key = x\n"


@pytest.fixture
def amazon():
    with serving_cloud(Amazon()) as service:
        yield service


@pytest.fixture
def key_used(amazon, tmp_path):
    def read_twice(files, environment=None, **settings):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        usual = {"HOME": str(tmp_path), "AWS_ENDPOINT_URL": amazon.url, "AWS_EC2_METADATA_DISABLED": "true"}
        block = BackendSettings("s3", {"bucket": "states", "key": "app", "region": "us-east-1", **settings})
        backend = block.connect(Machine(tmp_path, usual | (environment or {}))).open("default")
        assert backend.read_state() == backend.read_state() == b""
        return signer(amazon.requests[-1][2])

    return read_twice


CONFIG = ".aws/config"
CREDENTIALS = ".aws/credentials"
IN_ENVIRONMENT = {"AWS_ACCESS_KEY_ID": "ENV", "AWS_SECRET_ACCESS_KEY": "x"}
WEB = {"AWS_ROLE_ARN": f"{ROLE}/web", "AWS_WEB_IDENTITY_TOKEN_FILE": "token"}
PROCESS = f"credential_process = echo '{json.dumps(keys('PROCESS', 'SessionToken'))}' | cat\n"
CASES = {
    "an empty AWS_PROFILE is none": ({CREDENTIALS: profile("default", "A")}, {"AWS_PROFILE": ""}, "A"),
    "the old names of the keys": ({}, {"AWS_ACCESS_KEY": "OLD", "AWS_SECRET_KEY": "x"}, "OLD"),
    "half a pair is no pair": ({CREDENTIALS: profile("default", "A")}, {"AWS_ACCESS_KEY_ID": "HALF"}, "A"),
    "keys before AWS_PROFILE": (
        {CREDENTIALS: profile("ci", "A")},
        IN_ENVIRONMENT | {"AWS_PROFILE": "ci"},
        "ENV",
    ),
    "a web identity before AWS_PROFILE": (
        {CREDENTIALS: profile("ci", "A"), "token": "a.b.c"},
        WEB | {"AWS_PROFILE": "ci"},
        "web.by.nobody",
    ),
    "the last of two sections": ({CREDENTIALS: profile("default", "A") + profile("default", "B")}, {}, "B"),
    "a file as people save it": (
        {CREDENTIALS: "\ufeffstray\n" + profile("default", '"A" # mine').replace("\n", "\r\n")},
        {},
        "A",
    ),
    "keys before a process": ({CONFIG: profile("default", "A") + PROCESS}, {}, "A"),
    "a process runs in a shell": ({CONFIG: f"[default]\n{PROCESS}"}, {}, "PROCESS"),
    "roles in a chain": (
        {
            CREDENTIALS: profile("me", "A"),
            CONFIG: f"[default]\nrole_arn = {ROLE}/two\nsource_profile = one\n"
            f"[profile one]\nrole_arn = {ROLE}/one\nsource_profile = me\n",
        },
        {},
        "two.by.one.by.A",
    ),
    "a profile that is its own source": (
        {CONFIG: profile("default", "A") + f"role_arn = {ROLE}/own\nsource_profile = default\n"},
        {},
        "own.by.A",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_order_is_the_go_sdks(key_used, case):
    files, environment, expected = CASES[case]
    assert key_used(files, environment) == expected


def test_the_block_comes_before_the_environment_and_may_name_many_files(key_used):
    files = {"a": profile("ci", "A"), "b": profile("other", "B")}
    assert key_used(files, IN_ENVIRONMENT, profile="ci", shared_credentials_files=["a", "b"]) == "A"
    files = {CONFIG: f"[profile ci]\nrole_arn = {ROLE}/ci\ncredential_source = Environment\n"}
    assert key_used(files, IN_ENVIRONMENT, profile="ci") == "ci.by.ENV"


def test_a_role_of_fifteen_minutes_is_assumed_once(key_used, amazon):
    assert (
        key_used({}, IN_ENVIRONMENT, assume_role={"role_arn": f"{ROLE}/ci", "duration": "15m"}) == "ci.by.ENV"
    )
    assert [method for method, *_ in amazon.requests] == ["POST", "GET", "GET"]


def test_a_container_or_an_instance_has_a_role(key_used, amazon):
    assert key_used({}, {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{amazon.url}/container"}) == "CONTAINER"
    assert key_used({}, skip_metadata_api_check=False, ec2_metadata_service_endpoint=amazon.url) == "INSTANCE"


def test_a_session_of_sso_is_used(key_used, amazon):
    files = {
        CONFIG: "[default]\nsso_session = work\nsso_account_id = 1\nsso_role_name = ci\n"
        f"[sso-session work]\nsso_start_url = {amazon.url}\nsso_region = us-east-1\n",
        f".aws/sso/cache/{sha1(b'work').hexdigest()}.json": json.dumps(
            {"accessToken": "a", "expiresAt": LATER}
        ),
    }
    assert key_used(files, endpoints={"sso": amazon.url}) == "SSO"


@pytest.mark.parametrize(("expiry", "expected"), [(LATER, "CACHED"), ("2020-01-01T00:00:00Z", "RENEWED")])
def test_a_session_of_aws_login_is_used_and_renewed(key_used, expiry, expected):
    key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    token = {"accessKeyId": "CACHED", "secretAccessKey": "x", "sessionToken": "x", "accountId": "1"}
    cached = {
        "accessToken": token | {"expiresAt": expiry},
        "refreshToken": "r",
        "clientId": "c",
        "dpopKey": key.decode(),
    }
    files = {
        CONFIG: f"[default]\nlogin_session = {ROLE}/me\n",
        f".aws/login/cache/{sha256(f'{ROLE}/me'.encode()).hexdigest()}.json": json.dumps(cached),
    }
    assert key_used(files) == expected


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("", "No credentials were found"),
        (f"role_arn = {ROLE}/a\nsource_profile = default", "leads back to it"),
        (f"role_arn = {ROLE}/a\nsource_profile = gone", '"gone" could not be found'),
        (f"role_arn = {ROLE}/a\nmfa_serial = phone", "mfa_serial"),
        ("credential_source = Moon", "must be one of"),
        ("credential_process = echo hunter2", "printed no credentials"),
        ("credential_process = exit 3", "exit code 3"),
        ("login_session = me", "login"),
        ("aws_access_key_id = a\n hunter2\naws_secret_access_key = b", "one line"),
    ],
)
def test_a_profile_that_does_not_work_is_explained(key_used, config, expected):
    with pytest.raises(HeadwayError, match=expected) as failure:
        key_used({CONFIG: f"[default]\n{config}\n"})
    assert "hunter2" not in str(failure.value)


def test_each_way_to_sign_in_that_is_advised_works(key_used):
    files = {
        CONFIG: f"[profile mfa]\nrole_arn = {ROLE}/a\nmfa_serial = phone\n" + profile("profile work", "WORK")
    }
    failure(lambda: key_used(files), "or set AWS_PROFILE")
    assert key_used(files, {"AWS_PROFILE": "work"}) == "WORK"
    session = {"AWS_ACCESS_KEY_ID": "SESSION", "AWS_SECRET_ACCESS_KEY": "x", "AWS_SESSION_TOKEN": "x"}
    failure(lambda: key_used(files, session, profile="mfa"), "and name no profile in the block")
    assert key_used(files, session | {"AWS_PROFILE": "mfa"}) == "SESSION"
