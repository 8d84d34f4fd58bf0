"""The advice of init, get, login and the providers' commands is followed, against a registry on loopback."""

import hashlib
import re
import shutil
import subprocess

import boto3
import pytest

from headway.install.packages import PLATFORM
from tests.support.advice import after, before, follow, refusal, saying
from tests.support.bare import BareWork
from tests.support.registry import Answer, as_json, zipped
from tests.support.sdk_plugins import requiring

MODULE = {"main.tf": 'output "o" { value = 1 }'}
USE = 'module "m" {\n%s\n}\noutput "o" { value = module.m.o }\n'


def is_installed(user):
    return "o = 1" in user.run("plan -no-color")


@pytest.fixture
def lock(user, registry):
    """The lock file, in a directory that needs the registry's provider `thing` and has installed it."""
    registry.publish("thing", "1.0.0")
    user.write(requiring("thing", f"{registry.host}/acme/thing"))
    return user.path / ".terraform.lock.hcl"


def test_a_lock_file_is_completed_without_readonly(user, lock):
    whole = lock.read_text()
    lock.write_text(re.sub(r'.*"zh:.*\n', "", whole))
    shutil.rmtree(user.path / ".terraform")
    said = saying(user.run("init -lockfile=readonly"), "and run init without -lockfile=readonly")
    shutil.rmtree(re.search(r"delete (\S+)", said)[1])
    user.run("init")
    assert lock.read_text() == whole and "Warning" not in user.run("init -lockfile=readonly")


def test_an_altered_package_is_installed_again(user, lock):
    [program] = user.path.glob(".terraform/providers/**/terraform-provider-*")
    program.write_text("altered")
    follow(user, refusal(user, "validate", "so it was not run. Run `headway init`"))
    assert program.read_text() == f"thing 1.0.0 {PLATFORM}"


def test_a_release_that_was_replaced_is_trusted_by_deleting_its_entry(user, registry, lock):
    registry.publish("thing", "1.0.0", {"terraform-provider-thing_v1.0.0": "new"}, platforms=[PLATFORM])
    refusal(
        user, "providers lock", "If you trust the new packages, delete the provider's entry and try again"
    )
    lock.write_text(re.sub(r"(?s)provider \".*", "", lock.read_text()))
    user.run("providers lock")
    user.run("init -lockfile=readonly")
    assert [each.read_text() for each in user.path.glob(".terraform/providers/**/terraform-provider-*")] == [
        "new"
    ]


def test_a_provider_that_was_running_is_installed_by_the_next_init(user, registry):
    registry.publish("thing", "1.0.0")
    address = f'{{"Network": "unix", "String": "{user.path}/socket"}}'
    user.environment["TF_REATTACH_PROVIDERS"] = f'{{"{registry.host}/acme/thing": {{"Addr": {address}}}}}'
    user.write(requiring("thing", f"{registry.host}/acme/thing"), init=False)
    saying(user.run("init"), "Run init again before you work without it")
    del user.environment["TF_REATTACH_PROVIDERS"]
    assert "acme/thing v1.0.0" in user.run("init")


def test_a_provider_moves_from_an_oci_mirror_to_a_folder(user, lock, home):
    user.run(f"providers mirror {home}/mirror")
    shutil.rmtree(user.path / ".terraform")
    folder = f'filesystem_mirror {{ path = "{home}/mirror" }}'
    methods = "provider_installation {\n[-oci_mirror {}-]{+" + folder + "+}\n}"
    (home / ".tofurc").write_text(before(methods))
    refusal(user, "init", "in a filesystem_mirror or a network_mirror")
    (home / ".tofurc").write_text(after(methods), "utf-16")
    refusal(user, "init", "it is not UTF-8 text; save it as UTF-8")
    (home / ".tofurc").write_text(after(methods))
    assert "acme/thing v1.0.0" in user.run("init")


# Modules


def test_a_module_is_installed_and_installed_again_when_its_call_changes(user, registry):
    for version in ("1.0.0", "2.0.0"):
        registry.publish_module("net", version, MODULE)
    call = USE % f'source = "{registry.host}/acme/net/aws"\nversion = "[-1-]{{+2+}}.0.0"'
    user.write(before(call), init=False)
    follow(user, refusal(user, "plan", "is not installed. Run `headway init`"))
    user.write(after(call), init=False)
    follow(user, refusal(user, "plan", 'The module "m"', "Run `headway init`"))
    assert is_installed(user)


SOURCES = {
    'or a path that starts with "./" or "../"': ("plan", 'source = "{+./+}modules/net"'),
    'If that is a local directory, start it with "./"': ("get", 'source = "{+./+}HOST/acme/net/aws"'),
    "Add ?archive=zip if it is one": ("get", 'source = "https://HOST/files/net{+?archive=zip+}"'),
    'Write it like "?checksum=sha256:HEX"': (
        "get",
        'source = "https://HOST/files/net?archive=zip&checksum=[-file:./sums-]{+sha256:DIGEST+}"',
    ),
    "Select a git revision with ?ref= instead": (
        "get",
        'source = "git::file://HERE/modules/net{+?ref=v1+}"\n[-version = "1.0.0"-]',
    ),
}


@pytest.mark.parametrize("advice", SOURCES)
def test_a_source_is_written_as_advised(user, registry, advice):
    command, call = SOURCES[advice]
    registry.pages["/files/net"] = Answer(archive := zipped(MODULE))
    user.write(
        {f"{each}/main.tf": MODULE["main.tf"] for each in ("modules/net", f"{registry.host}/acme/net/aws")},
        init=False,
    )
    author = "-c user.name=a -c user.email=a@example.com"
    tagging = f"git init -q && git add . && git {author} commit -qm a && git tag v1"
    subprocess.run(tagging, shell=True, cwd=user.path / "modules/net", env=user.environment, check=True)
    for name, text in {
        "HOST": registry.host,
        "HERE": str(user.path),
        "DIGEST": hashlib.sha256(archive).hexdigest(),
    }.items():
        call = call.replace(name, text)
    user.write(USE % before(call), init=False)
    refusal(user, command, advice)
    user.write(USE % after(call))
    assert is_installed(user)


def test_tofu_fetches_a_kind_of_module_that_headway_cannot(user, lab, registry, home):
    """A script plays Mercurial."""
    (hg := home / "hg").write_text(
        f"#!/bin/sh\n[ $1 = clone ] || exit 0\nfor to; do :; done\n"
        f"mkdir -p $to; echo '{MODULE['main.tf']}' > $to/main.tf"
    )
    hg.chmod(0o755)
    user.environment["PATH"] = f"{home}:{user.environment['PATH']}"
    user.write(USE % f'source = "hg::{registry.url}/net"', init=False)
    said = refusal(user, "init", "or let `tofu get` install it")
    user.run(re.search("`tofu (.*)`", said)[1], cli=lab.tofu)
    user.run("init")
    assert is_installed(user)


def test_a_module_comes_from_s3_with_just_the_library_that_is_asked_for(user, moto, tmp_path):
    user.environment |= {name: text for name, text in moto.items() if name.startswith("AWS_")}
    client = boto3.Session("test", "test").client("s3", "us-east-1", endpoint_url=moto["AWS_ENDPOINT_URL"])
    client.create_bucket(Bucket="modules")
    client.put_object(Bucket="modules", Key="net.zip", Body=zipped(MODULE))
    user.write(USE % f'source = "s3::{moto["AWS_ENDPOINT_URL"]}/modules/net.zip"', init=False)
    bare = BareWork(user, tmp_path / "libraries")
    bare.install_as_advised("get", "A module in S3 needs boto3")
    bare.run("get")
    assert is_installed(user)


# Tokens


@pytest.fixture
def private(user, registry):
    """A registry that needs the token hunter2, which its user copies from a web page."""
    services = as_json({"tfe.v2": "/api/", "modules.v1": "/m/"})
    answer = registry.answer
    registry.answer = lambda path, token: services if ".well-known" in path else answer(path, token)
    registry.pages["/api/account/details"] = as_json({})
    registry.token = "hunter2"
    registry.publish_module("net", "1.0.0", MODULE)
    user.environment["BROWSER"] = "true"
    user.write(USE % f'source = "{registry.host}/acme/net/aws"', init=False)
    return registry.host


def test_a_token_is_given_by_logging_in(user, private, home):
    said = refusal(user, "init", "Give a token for", "with `headway login")
    refusal(user, f"login https://{private}/", "Give a host's name alone")
    (home / ".tofurc").write_text(f'credentials "{private}" {{ token = "old" }}')
    saying(follow(user, said, exit=1), "has a credentials block for", "Remove it first")
    (home / ".tofurc").write_text("")
    saying(follow(user, said, input="yes\nhunter2\n"), "Create a token on that page, and paste it here")
    user.run("init")
    assert is_installed(user)


def test_a_token_is_given_in_the_variable_that_is_named(user, private):
    refusal(user, f"login -input=false {private}", "In automation, put the token in a TF_TOKEN_ variable")
    name = re.search(r"or in (\S+)\.", refusal(user, "init"))[1]
    user.environment[name] = "hunter2"
    user.run("init")
    assert is_installed(user)


def test_a_release_with_an_older_protocol_gives_way_to_another(user, registry, lab):
    programs = {
        "1.0.0": "echo '1|4|unix|/nowhere|grpc|'; sleep 60",
        "2.0.0": f"exec '{lab.provider('null')}'",
    }
    for version, script in programs.items():
        registry.publish("null", version, {f"terraform-provider-null_v{version}": f"#!/bin/sh\n{script}\n"})
    edit = requiring("null", f"{registry.host}/acme/null").replace(" }", ', version = "[-1-]{+2+}.0.0" }', 1)
    user.write(before(edit) + 'resource "null_resource" "a" {}')
    refusal(user, "plan", "Choose another release of the provider")
    user.write(after(edit) + 'resource "null_resource" "a" {}', init=False)
    user.run("init -upgrade")
    assert "1 to add" in user.run("plan")
