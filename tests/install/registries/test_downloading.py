"""Providers from a registry and a network mirror. The packages are make-believe, and are never run."""

import hashlib
import json
import shutil
import threading
from pathlib import Path

import pytest

from headway.addresses import DEMO_PROVIDER, ProviderSource
from headway.diagnostics import HeadwayError
from headway.events import DownloadAdvanced, DownloadEnded, DownloadStarted
from headway.install.installed import find_installed
from headway.install.installer import install_providers
from headway.install.lock_file import read_lock_file
from headway.install.mirroring import mirror_providers
from headway.install.packages import PLATFORM
from tests.support import state_servers
from tests.support.registry import OTHER_PLATFORM, Answer, as_json, new_key, redirect, signature, zipped
from tests.support.work import Work

STEM = "/files/terraform-provider-thing_1.0.0"
DISCOVERY = "/.well-known/terraform.json"
VERSIONS = "/p/acme/thing/versions"


@pytest.fixture
def thing(registry):
    return ProviderSource.parse(f"{registry.host}/acme/thing")


@pytest.fixture
def init(user, thing):
    def run(*constraints, source=thing, **options):
        return install_providers(user.path, {source: constraints}, user.environment, **options)

    return run


def program(user, source):
    return find_installed(user.path, {source: ()}, user.environment)[0][source].executable


def hashes(user):
    [entry] = read_lock_file(user.path).entries.values()
    return entry.hashes


def kinds(user):
    return sorted(each[:2] for each in hashes(user))


def files_in(*folders):
    return [
        each for folder in folders for each in folder.rglob("*") if each.is_file() and each.suffix != ".lock"
    ]


def as_default_registry(home, registry, host="registry.opentofu.org"):
    services = f'services = {{ "providers.v1" = "{registry.url}/p/" }}'
    (home / ".tofurc").write_text(f'host "{host}" {{ {services} }}')
    return ProviderSource.parse("acme/thing")


def test_the_newest_allowed_version_is_downloaded_once_and_locked_for_every_platform(
    user, registry, init, thing
):
    for version in ("1.0.0", "1.10.0", "1.9.0", "1.11.0-rc1", "2.0.0"):
        registry.publish("thing", version)
    events = []
    [selected] = init("~> 1.0", listener=events.append).providers
    assert (selected.version, selected.signer) == ("1.10.0", registry.key.key_id.upper())
    assert program(user, thing).read_text() == f"thing 1.10.0 {PLATFORM}"
    assert kinds(user) == ["h1", "zh", "zh"]
    assert [type(each) for each in events] == [DownloadStarted, DownloadAdvanced, DownloadEnded]
    assert events[1].received == events[1].total

    registry.publish("thing", "1.12.0")
    registry.requests.clear()
    assert init("~> 1.0").providers[0].reused and not registry.requests
    assert init("~> 1.0", upgrade=True).providers[0].version == "1.12.0" and kinds(user) == ["h1", "zh", "zh"]


def test_providers_are_downloaded_at_the_same_time(user, registry):
    names = ("one", "two", "three")
    together = threading.Barrier(3, timeout=20)
    archives = [registry.publish(name, "1.0.0") for name in names]
    registry.on_request = lambda path: path in archives and together.wait()
    needs = {ProviderSource.parse(f"{registry.host}/acme/{name}"): () for name in names}
    assert len(install_providers(user.path, needs, user.environment).providers) == 3


def test_the_demo_provider_is_never_looked_for(user, init):
    assert not init(source=DEMO_PROVIDER).providers
    assert find_installed(user.path, {DEMO_PROVIDER: ()}, user.environment) == ({}, [])


def test_a_provider_in_a_standard_folder_is_not_looked_for_in_its_registry(user, registry, init, thing):
    archive = registry.publish("thing", "1.0.0")
    registry.publish("thing", "2.0.0")
    (folder := user.path / "terraform.d/plugins" / str(thing)).mkdir(parents=True)
    (folder / Path(archive).name).write_bytes(registry.pages[archive].body)
    assert init().providers[0].version == "1.0.0" and not registry.requests


def test_excluding_one_tools_registry_excludes_the_others(home, registry, init):
    source = as_default_registry(home, registry)
    with (home / ".tofurc").open("a") as file:
        file.write('provider_installation { direct { exclude = ["registry.terraform.io/acme/*"] } }')
    with pytest.raises(HeadwayError, match="No package of acme/thing"):
        init(source=source)
    assert not registry.requests


def test_a_lock_file_of_terraforms_keeps_to_terraforms_registry(user, home, registry, init):
    registry.publish("thing", "1.0.0")
    source = as_default_registry(home, registry, "registry.terraform.io")
    user.write(
        {".terraform.lock.hcl": 'provider "registry.terraform.io/acme/thing" { version = "1.0.0" }'},
        init=False,
    )
    assert init(source=source).providers[0].origin == "registry.terraform.io"


def test_checksums_that_the_registry_gives_for_other_platforms_are_recorded(user, registry, init):
    registry.publish("thing", "1.0.0")
    other = hashlib.sha256(registry.pages[f"{STEM}_{OTHER_PLATFORM}.zip"].body).hexdigest()
    builds = {OTHER_PLATFORM: {"hashes": [f"zh:{other}", "h1:signed"]}, "a_b": {"hashes": ["zh:0", "h1:not"]}}
    registry.amend("thing", "1.0.0", packages=builds)
    init()
    assert "h1:signed" in hashes(user) and not {"h1:not", "zh:0"} & hashes(user)


# Tampering

EVIL = zipped({"terraform-provider-thing_v1.0.0": "evil"})
EVIL_SUM = hashlib.sha256(EVIL).hexdigest()
EVIL_LIST = f"{EVIL_SUM}  terraform-provider-thing_1.0.0_{PLATFORM}.zip\n".encode()


@pytest.mark.parametrize(
    ("depth", "expected"),
    [
        (1, "does not have the checksum that was published"),
        (2, "not in its author's list"),
        (3, "not signed by a valid key"),
        (4, "not signed by a valid key"),
    ],
    ids=["archive", "and registry", "and list", "and signature"],
)
def test_a_tampered_archive_is_refused_and_nothing_of_it_is_left(
    user, home, registry, thing, depth, expected
):
    registry.pages[registry.publish("thing", "1.0.0")] = Answer(EVIL)
    if depth > 1:
        registry.amend("thing", "1.0.0", shasum=EVIL_SUM)
    if depth > 2:
        registry.pages[f"{STEM}.sums"] = Answer(EVIL_LIST)
    if depth > 3:
        registry.pages[f"{STEM}.sig"] = Answer(signature(new_key(), EVIL_LIST))
    user.environment["TF_PLUGIN_CACHE_DIR"] = str(home / "plugins")
    user.write(requiring(thing), init=False)
    assert expected in " ".join(user.run("init", exit=1).replace("│", "").split())
    assert files_in(user.path.parent) == [user.path / "main.tf"]
    assert "headway init" in user.run("plan", exit=1)


def test_an_archive_must_have_the_size_that_the_registry_gives(user, registry, init):
    size = len(registry.pages[registry.publish("thing", "1.0.0")].body)
    registry.amend("thing", "1.0.0", packages={PLATFORM: {"package_size": size + 1}})
    with pytest.raises(HeadwayError, match=f"has {size} bytes, and the registry says {size + 1}"):
        init()
    assert not files_in(user.path / ".terraform")
    registry.amend("thing", "1.0.0", packages={PLATFORM: {"package_size": size}})
    assert init().providers


def requiring(source):
    return f'terraform {{\n required_providers {{\n thing = {{ source = "{source}" }}\n }}\n}}\n'


def test_a_release_that_was_replaced_and_signed_again_does_not_match_the_lock_file(user, registry, init):
    registry.publish("thing", "1.0.0")
    init()
    before = hashes(user)
    shutil.rmtree(user.path / ".terraform")
    registry.publish("thing", "1.0.0", {"terraform-provider-thing_v1.0.0": "evil"})
    with pytest.raises(HeadwayError, match="does not match the lock file"):
        init()
    assert hashes(user) == before and not files_in(user.path / ".terraform")


def test_only_opentofus_registry_may_have_no_key(user, home, registry, init):
    registry.publish("thing", "1.0.0")
    registry.amend("thing", "1.0.0", signing_keys={"gpg_public_keys": None})
    with pytest.raises(HeadwayError, match="has no key"):
        init()
    source = as_default_registry(home, registry)
    user.environment["OPENTOFU_ENFORCE_GPG_VALIDATION"] = "true"
    with pytest.raises(HeadwayError, match="has no key"):
        init(source=source)
    del user.environment["OPENTOFU_ENFORCE_GPG_VALIDATION"]
    assert [each.summary for each in init(source=source).warnings] == ["Provider is not signed"]


# Failures


def test_a_download_that_fails_or_breaks_off_is_tried_again(user, registry, init, thing):
    archive = registry.publish("thing", "1.0.0")
    events = []
    registry.mishaps = {
        VERSIONS: [Answer(status=429)],
        archive: [Answer(status=503), Answer(b"PK", cut_short=True)],
    }
    init(listener=events.append)
    assert program(user, thing).read_text() == f"thing 1.0.0 {PLATFORM}"
    assert [each.attempt for each in events if isinstance(each, DownloadStarted)] == [1, 2]


def test_retries_end_and_the_message_has_no_signed_address(user, registry, init):
    archive = registry.publish("thing", "1.0.0")
    registry.amend(
        "thing", "1.0.0", download_url=f"https://me:hunter2@{registry.host}{archive}?signature=hunter2"
    )
    registry.pages[archive] = Answer(status=502)
    user.environment["TF_PROVIDER_DOWNLOAD_RETRY"] = "1"
    with pytest.raises(HeadwayError, match=r"\.zip: the server answered with status 502") as failure:
        init()
    assert registry.count(".zip") == 2 and "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    ("path", "answer", "expected"),
    [
        (DISCOVERY, Answer(status=404), 'does not offer the service "providers.v1"'),
        (DISCOVERY, Answer(b"<html>"), "Invalid answer from a registry"),
        (DISCOVERY, as_json({"providers.v1": "http://127.0.0.1/p/"}), "not an HTTPS address"),
        (DISCOVERY, as_json({"providers.v1": "https://[/"}), "malformed"),
        (DISCOVERY, redirect("http://127.0.0.1/"), "which is not HTTPS"),
        (DISCOVERY, redirect(DISCOVERY), "more than 10 times"),
        (VERSIONS, Answer(status=404), "No package of"),
        (VERSIONS, as_json({"versions": [{"version": 1}]}), r"Expected `str`"),
        (VERSIONS, as_json({"versions": [{"version": "../1"}]}), "No package of"),
        (VERSIONS, as_json({"versions": [{"version": "3.0.0"}]}), f"no package of it for {PLATFORM}"),
        (f"{STEM}.sig", Answer(b"nonsense"), "not signed by a valid key"),
        (f"{STEM}.sig", Answer(), "not signed by a valid key"),
        (f"{STEM}.sums", Answer(status=403), "status 403"),
    ],
)
def test_a_registry_that_misbehaves_is_explained(user, registry, init, path, answer, expected):
    registry.publish("thing", "1.0.0")
    registry.pages[path] = answer
    with pytest.raises(HeadwayError, match=expected):
        init()
    assert not files_in(user.path)


def test_a_provider_for_an_old_protocol_is_not_downloaded(registry, init):
    registry.publish("thing", "1.0.0")
    registry.amend("thing", "1.0.0", protocols=["4.0"])
    with pytest.raises(HeadwayError, match="plugin protocol"):
        init()
    assert not registry.count(".zip")


def test_a_server_that_is_not_trusted_or_not_there_is_explained(user, registry, init):
    user.environment["TF_REGISTRY_DISCOVERY_RETRY"] = "0"
    closed = user.environment["HTTPS_PROXY"].removeprefix("http://")
    with pytest.raises(HeadwayError, match="Connection refused"):
        init(source=ProviderSource.parse(f"{closed}/acme/thing"))
    with pytest.raises(HeadwayError, match="the proxy cannot be reached"):
        init(source=ProviderSource.parse("registry.invalid/acme/thing"))
    del user.environment["SSL_CERT_FILE"]
    with pytest.raises(HeadwayError, match="certificate is not trusted"):
        init()
    assert not registry.requests


def test_a_proxy_gets_its_login_in_any_script_and_a_malformed_one_is_named(user, init):
    user.environment["TF_REGISTRY_DISCOVERY_RETRY"] = "0"
    with state_servers.serving(state_servers.StateServer()) as proxy:
        for login, expected in (("me:\u20ac%0A", "would not connect"), ("me:hunter2/", "HTTPS_PROXY")):
            user.environment["HTTPS_PROXY"] = proxy.url.replace("//", f"//{login}@")
            with pytest.raises(HeadwayError, match=expected) as failure:
                init(source=ProviderSource.parse("registry.invalid/acme/thing"))
            assert "hunter2" not in str(failure.value)
    assert [headers["proxy-authorization"] for *_, headers in proxy.requests] == ["Basic bWU64oKsCg=="]


# Tokens


def in_environment(user, home, host):
    (home / ".tofurc").write_text(f'credentials "{host}" {{ token = "stale" }}')
    user.environment[f"TF_TOKEN_{host.replace('.', '_')}"] = "hunter2"


def in_configuration(user, home, host):
    (home / ".terraformrc").write_text(f'credentials "{host}" {{ token = "hunter2" }}')


def from_login(user, home, host):
    (home / ".terraform.d").mkdir()
    (home / ".terraform.d/credentials.tfrc.json").write_text(
        json.dumps({"credentials": {host: {"token": "hunter2"}}})
    )


def from_helper(user, home, host):
    (home / ".tofurc").write_text('credentials_helper "safe" { args = ["a b"] }')
    (helper := home / ".terraform.d/plugins/terraform-credentials-safe").parent.mkdir(parents=True)
    helper.write_text(f'#!/bin/sh\n[ "$1|$2|$3" = "a b|get|{host}" ] && echo \'{{"token": "hunter2"}}\'')
    helper.chmod(0o755)


@pytest.mark.parametrize("give", [in_environment, in_configuration, from_login, from_helper])
def test_a_token_goes_to_the_registrys_api_and_not_with_downloads(user, home, registry, init, give):
    registry.publish("thing", "1.0.0")
    registry.token = "hunter2"
    with pytest.raises(HeadwayError, match=r"status 401\. Give a token"):
        init()
    give(user, home, registry.host)
    init()
    assert {token for path, token in registry.requests if path.startswith("/files/")} == {None}


def test_a_token_follows_a_redirect_only_on_its_own_host(home, user, registry, elsewhere, init):
    for server in (registry, elsewhere):
        server.publish("thing", "1.0.0")
    in_configuration(user, home, registry.host)
    registry.token = "hunter2"
    registry.pages |= {VERSIONS: redirect("/moved"), "/moved": redirect(elsewhere.url + VERSIONS)}
    init()
    assert elsewhere.requests == [(VERSIONS, None)]


def test_a_token_goes_to_the_api_host_that_discovery_names(home, user, registry, elsewhere, init):
    elsewhere.publish("thing", "1.0.0")
    elsewhere.token = "hunter2"
    registry.pages[DISCOVERY] = as_json({"providers.v1": f"{elsewhere.url}/p/"})
    in_configuration(user, home, registry.host)
    init()
    assert {token for path, token in elsewhere.requests if path.startswith("/files/")} == {None}


def test_a_login_from_netrc_goes_with_downloads_and_not_to_the_registrys_api(home, registry, init):
    registry.publish("thing", "1.0.0")
    (home / ".netrc").write_bytes(b"default login a password b\r\nmachine 127.0.0.1 login me password x\r\n")
    init()
    assert {(path.startswith("/files/"), login) for path, login in registry.requests} == {
        (True, "Basic bWU6eA=="),
        (False, None),
    }


def test_a_provider_may_be_listed_with_a_v(registry, init):
    registry.publish("thing", "1.0.0")
    registry.pages[VERSIONS] = as_json({"versions": [{"version": "v1.0.0"}]})
    assert init().providers[0].version == "1.0.0"


@pytest.mark.parametrize("token", ["hunter2", "hunter2\nX-Other: header", "hunter2\u20ac", "hunter2\udcff"])
def test_a_bad_token_is_not_shown(user, registry, init, token):
    registry.token = "another"
    user.environment[f"TF_TOKEN_{registry.host}"] = token
    with pytest.raises(HeadwayError, match=f"The token for {registry.host}") as failure:
        init()
    assert "hunter2" not in str(failure.value)


# -lockfile=readonly


def test_a_readonly_lock_file_is_used_but_never_changed(user, registry, init):
    registry.publish("thing", "1.0.0")
    with pytest.raises(HeadwayError, match="acme/thing is not in it"):
        init(readonly=True)
    init()
    lock = user.path / ".terraform.lock.hcl"
    lock.write_text(text := "".join(each for each in lock.read_text().splitlines(True) if "zh:" not in each))
    shutil.rmtree(user.path / ".terraform")
    assert [each.summary for each in init(readonly=True).warnings] == ["Provider lock file not updated"]
    with pytest.raises(HeadwayError, match="-upgrade changes the lock file"):
        init(readonly=True, upgrade=True)
    with pytest.raises(HeadwayError, match="no longer needed"):
        install_providers(user.path, {}, user.environment, readonly=True)
    assert lock.read_text() == text


# Network mirrors


@pytest.fixture
def mirror(user, home, registry, elsewhere, thing):
    registry.publish("thing", "1.0.0", {"terraform-provider-thing_v1.0.0": "mirrored"})
    mirror_providers(
        user.path, {thing: ()}, user.environment, home / "m", platforms=[PLATFORM, OTHER_PLATFORM]
    )
    elsewhere.serve_folder(home / "m", "/mirror/")
    (home / ".tofurc").write_text(
        f'provider_installation {{ network_mirror {{ url = "{elsewhere.url}/mirror/" }} }}'
    )
    registry.requests.clear()
    return elsewhere


def test_a_network_mirror_stands_in_for_the_registry(user, home, registry, mirror, init, thing):
    init()
    assert program(user, thing).read_text() == "mirrored" and kinds(user) == ["h1"] and not registry.requests
    trusting = (home / ".tofurc").read_text().replace("url =", "trust_all_hashes = true, url =")
    (home / ".tofurc").write_text(trusting)
    shutil.rmtree(user.path / ".terraform")
    init()
    assert kinds(user) == ["h1", "h1"]


@pytest.mark.parametrize("where", ["url", "netrc"])
def test_a_mirror_gets_its_login_with_every_request(home, mirror, init, where):
    if where == "url":
        (home / ".tofurc").write_text((home / ".tofurc").read_text().replace("//", "//me:x@"))
    else:
        (home / ".netrc").write_text(f"machine {mirror.host} login me password x")
    assert "me:" not in init().providers[0].origin
    assert [login for _, login in mirror.requests] == ["Basic bWU6eA=="] * 3


def test_a_mirrors_archive_must_match_its_index(user, mirror, init, thing):
    mirror.pages[f"/mirror/{thing}/terraform-provider-thing_1.0.0_{PLATFORM}.zip"] = Answer(EVIL)
    with pytest.raises(HeadwayError, match="none of the checksums that the mirror lists"):
        init()
    assert not files_in(user.path)


# The plugin cache


def test_the_cache_serves_only_what_the_lock_file_vouches_for(user, home, registry, init, thing):
    registry.publish("thing", "1.0.0")
    (home / ".tofurc").write_text('plugin_cache_dir = "$HOME/plugins"')
    init()
    cached = program(user, thing).resolve()
    assert cached.is_relative_to(home / "plugins")

    shutil.rmtree(user.path / ".terraform")
    assert init().providers[0].origin == "the plugin cache" and registry.count(".zip") == 1

    cached.write_text("altered")
    init()
    assert cached.read_text() == f"thing 1.0.0 {PLATFORM}" and registry.count(".zip") == 2

    inode = cached.stat().st_ino
    (user.path / ".terraform.lock.hcl").unlink()
    init()
    assert registry.count(".zip") == 3 and cached.stat().st_ino == inode

    (user.path / ".terraform.lock.hcl").unlink()
    user.environment["TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE"] = "1"
    init()
    assert registry.count(".zip") == 3 and kinds(user) == ["h1"]


def test_parallel_runs_share_one_download_through_the_cache(user, home, registry, init, thing):
    registry.publish("thing", "1.0.0")
    init()
    registry.requests.clear()
    files = {
        "main.tf": requiring(thing),
        ".terraform.lock.hcl": (user.path / ".terraform.lock.hcl").read_text(),
    }
    environment = user.environment | {"TF_PLUGIN_CACHE_DIR": str(home / "plugins")}
    others = [Work(home / f"unit{number}", environment) for number in range(4)]
    for other in others:
        other.write(files, init=False)
    for process in [other.start("init") for other in others]:
        output, _ = process.communicate(timeout=60)
        assert process.returncode == 0, output
    assert len({program(other, thing).resolve() for other in others}) == 1 and registry.count(".zip") == 1
