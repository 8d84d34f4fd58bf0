"""Modules from a registry, git, HTTP and S3, each on this machine."""

import hashlib
import json
import os
import shutil
import subprocess
import tarfile
from base64 import b64decode
from copy import copy
from pathlib import Path

import boto3
import pytest

from headway.config.load import load_config
from headway.diagnostics import HeadwayError, Range, Source
from headway.install.modules.installed import installed_modules
from headway.install.modules.installer import ModuleInstaller
from headway.install.modules.s3 import locate
from headway.install.modules.sources import parse_source
from tests.support.registry import Answer, as_json, redirect, tarred, zipped


def module(name):
    return f'resource "terraform_data" "{name}" {{}}\n'


def calls(*sources):
    """Each is a source, or a source and a version."""
    blocks = (
        f"source = {json.dumps(each, ensure_ascii=False)}"
        if isinstance(each, str)
        else 'source = "{}"\nversion = "{}"'.format(*each)
        for each in sources
    )
    return "".join(f'module "m{number}" {{\n{block}\n}}\n' for number, block in enumerate(blocks))


def get(user, *sources, upgrade=False):
    """The names of the resources in the modules, as a later run finds them."""
    user.write(calls(*sources), init=False)
    installer = ModuleInstaller(user.path, user.environment, upgrade=upgrade)
    installer.record(load_config(user.path, locate=installer))
    return loaded(user)


def loaded(user):
    config = load_config(user.path, locate=installed_modules(user.path, user.environment))
    return [each.name for node in config.root.walk() for each in node.module.resources]


def records(user):
    found = json.loads((user.path / ".terraform/modules/modules.json").read_text())["Modules"]
    return sorted(found, key=lambda record: record["Key"])


PACKAGE = {"main.tf": module("top"), "a/main.tf": calls("../b"), "b/main.tf": module("b")}


class Repository:
    def __init__(self, path, environment):
        self.path = path
        self._environment = environment
        path.mkdir()
        self.git("init", "-b", "main", "--template=")

    def git(self, *arguments):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments]
        done = subprocess.run(command, cwd=self.path, env=self._environment, check=True, capture_output=True)
        return done.stdout.decode().strip()

    def commit(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(exist_ok=True)
            (self.path / name).write_text(text)
        self.git("add", ".")
        self.git("commit", "-m", "More")
        return self.git("rev-parse", "HEAD")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    made = Repository(tmp_path_factory.mktemp("original") / "net", environment)
    made.first = made.commit(PACKAGE)
    made.git("tag", "v1")
    made.git("branch", "old/line")
    made.commit({"main.tf": module("newer")})
    return made


@pytest.fixture
def repository(home, original):
    """It stands in for acme/net at GitHub and Bitbucket. git may use no protocol but `file`."""
    made = copy(original)
    made.path = shutil.copytree(original.path, home / "net")
    names = ("https://github.com/", "ssh://git@github.com/", "https://bitbucket.org/")
    aliases = "".join(f"insteadOf = {name}acme/net.git\n" for name in names)
    (home / ".gitconfig").write_text(f'[url "file://{made.path}"]\n{aliases}')
    return made


# A registry


def test_a_version_stays_until_an_upgrade_or_a_new_constraint(user, registry):
    source = f"{registry.host}/acme/net/aws"
    for version in ("1.2.0", "v1.10.0", "1.11.0-beta", "2.0.0"):
        registry.publish_module("net", version, {"main.tf": module("v" + version.replace(".", "_"))})
    assert get(user, (source, "~> 1.0"), (source, "1.11.0-beta")) == ["vv1_10_0", "v1_11_0-beta"]
    registry.publish_module("net", "1.12.0", {"x/main.tf": module("newest")}, inside="*", in_header=False)
    registry.requests.clear()
    assert get(user, (source, ">= 1.1, < 2")) == ["vv1_10_0"] and not registry.requests
    assert get(user, (source, "~> 1.0"), upgrade=True) == ["newest"]
    assert get(user, (source, "< 1.3")) == ["v1_2_0"]
    with pytest.raises(HeadwayError, match=r"main.tf line 1.*no version that matches.*1\.12\.0, 2\.0\.0"):
        get(user, (source, "> 2"))


def test_a_package_is_downloaded_once_and_may_call_other_packages(user, registry):
    source = f"{registry.host}/acme/net/aws"
    registry.token = "hunter2"
    user.environment[f"TF_TOKEN_{registry.host}"] = "hunter2"
    registry.publish_module("net", "1.0.0", PACKAGE)
    registry.publish_module("app", "1.0.0", {"main.tf": calls(f"{source}//a")})
    assert get(user, source, f"{source}//b", f"{registry.host}/acme/app/aws") == ["top", "b", "b"]
    assert [token for path, token in registry.requests if path == "/files/net-1.0.0.tar.gz"] == [None]


def host_package(user, registry, location, *, credentials):
    """Publish a module that the registry says it serves itself, and return the module's source."""
    registry.token = "hunter2"
    user.environment[f"TF_TOKEN_{registry.host}"] = "hunter2"
    registry.publish_module("net", "1.0.0", {})
    answer = {"location": location, "use_registry_credentials": credentials}
    registry.pages["/m/acme/net/aws/1.0.0/download"] = as_json(answer)
    return f"{registry.host}/acme/net/aws"


@pytest.mark.parametrize(
    ("credentials", "path", "pack", "sent"),
    [(True, "/private/net", zipped, "Bearer hunter2"), (False, "/files/net", tarred, None)],
)
def test_a_registry_says_whether_its_token_goes_with_its_package(
    user, registry, credentials, path, pack, sent
):
    registry.pages[path] = Answer(pack(PACKAGE))
    assert get(user, host_package(user, registry, path, credentials=credentials) + "//a") == ["b"]
    assert registry.requests[-1] == (path, sent)


def test_a_registrys_token_never_goes_to_a_package_in_clear(user, registry):
    with pytest.raises(HeadwayError, match="not an HTTPS address"):
        get(user, host_package(user, registry, f"http://{registry.host}/net.zip", credentials=True))


@pytest.mark.parametrize(
    ("name", "version", "expected"),
    [("other", "1.0.0", "Module source has changed"), ("net", "2.0.0", "version requirements have changed")],
)
def test_a_changed_call_asks_for_init(user, registry, name, version, expected):
    registry.publish_module("net", "1.0.0", PACKAGE)
    get(user, f"{registry.host}/acme/net/aws")
    user.write(calls((f"{registry.host}/acme/{name}/aws", version), "github.com/acme/net"), init=False)
    with pytest.raises(HeadwayError, match=f"(?s){expected}.*headway init.*Module not installed"):
        loaded(user)


def test_a_failed_init_never_leaves_new_files_under_an_old_record(user, repository):
    get(user, "github.com/acme/net?ref=v1")
    with pytest.raises(HeadwayError, match="git checkout failed"):
        get(user, "github.com/acme/net", "github.com/acme/net?ref=none")
    assert get(user, "github.com/acme/net?ref=v1") == ["top"]


def test_a_damaged_manifest_is_made_again(user, repository):
    get(user, "github.com/acme/net")
    (user.path / ".terraform/modules/modules.json").write_text('{"Modules": [')
    with pytest.raises(HeadwayError, match="headway init"):
        loaded(user)
    assert get(user, "github.com/acme/net") == ["newer"]


# git


def test_a_ref_is_a_tag_a_branch_or_a_commit(user, repository):
    refs = ("v1", "old/line", repository.first[:10], "v1&depth=1")
    assert get(user, "github.com/acme/net", *(f"github.com/acme/net?ref={ref}" for ref in refs)) == [
        "newer",
        *["top"] * 4,
    ]


def test_the_bitbucket_shorthand_needs_no_api(user, repository):
    assert get(user, "bitbucket.org/acme/net//b") == ["b"]


def test_submodules_come_too_even_inside_a_git_hook(user, home, repository):
    outer = Repository(home / "outer", dict(user.environment))
    outer.git("submodule", "add", "https://github.com/acme/net.git", "net")
    outer.commit({"main.tf": calls("./net")})
    user.environment |= {"GIT_DIR": str(outer.path / ".git"), "GIT_INDEX_FILE": str(home / "index")}
    assert get(user, f"git::file://{outer.path}?ref=main") == ["newer"] and not (home / "index").exists()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("git::--upload-pack=touch {mark}", "not a registry address"),
        ("git::ext::touch {mark}", "not a registry address"),
        ("git::ssh://-oProxyCommand=x/repo", "not the address of a git repository"),
        ("git::ssh://git@%2DoProxyCommand=x/repo", "not the address of a git repository"),
        ("github.com/acme/net?ref=--orphan=x", '"ref" must name'),
        ("github.com/acme/net?depth=1 --bare", '"depth" must be'),
        ("github.com/acme/net?ref=$(touch {mark})", "git checkout failed"),
        ("git::file:///none;touch {mark}", "git clone failed"),
        ("github.com/acme/net?sshkey=hunter2!", "Base64"),
        ("git::https://me:hunter2@127.0.0.1/net.git?token=hunter2", "git clone failed"),
        ("git::https://me:a hunter2@127.0.0.1/net.git", "git clone failed"),
        ("github.com/acme/net?ref=v1%0A--orphan", '"ref" must name'),
        ("github.com/acme/net\r\nHost: x", "not a registry address"),
        ("github.com/acme/net?ref='\"\u20ac", "git checkout failed"),
        ("github.com/acme/net//a/../../x", "leads outside the package"),
        ("github.com/acme/net//c", 'no folder named "c"'),
        ("github.com/acme/net//*", "more than one folder"),
        ("file:///a%00", "not a registry address"),
        ("modules/net", 'starts with "./"'),
        ("hg::https://127.0.0.1/net", 'does not support fetching modules of the kind "hg"'),
        ("oci://127.0.0.1/net", 'does not support fetching modules of the kind "oci"'),
        (("github.com/acme/net", "1.0.0"), "Only a module from a registry has versions"),
    ],
)
def test_a_source_stays_text_and_a_bad_one_is_refused_at_its_call(user, home, repository, source, expected):
    with pytest.raises(HeadwayError, match=f"main.tf line .*{expected}") as failure:
        get(user, source.format(mark=home / "mark") if isinstance(source, str) else source)
    assert not (home / "mark").exists() and "hunter2" not in str(failure.value)
    assert not list(user.path.glob(".terraform/modules/*"))


# Archives


def test_archives_of_each_kind_and_pages_that_name_a_source(user, registry, repository):
    digest = hashlib.sha256(zipped(PACKAGE)).hexdigest()
    registry.pages |= {
        "/a.zip": Answer(zipped(PACKAGE)),
        "/a.tar.xz": Answer(tarred(PACKAGE, "xz")),
        "/a": Answer(tarred({"real.txt": module("linked"), "main.tf": Path("real.txt")}, "bz2")),
        "/header": Answer(status=204, headers={"X-Terraform-Get": "./a.zip//b"}),
        "/page": Answer(b'<html><head><meta name="terraform-get" content="github.com/acme/net"></head>'),
    }
    paths = (f"a.zip?checksum=sha256:{digest}", "a.tar.xz//a", "a?archive=tbz2", "header", "page")
    assert get(user, *(f"{registry.url}/{path}" for path in paths)) == ["top", "b", "linked", "b", "newer"]
    with pytest.raises(HeadwayError, match="does not have the checksum"):
        get(user, f"{registry.url}/a.tar.xz?checksum={digest}")


def header_of_a_huge_file():
    member = tarfile.TarInfo("huge")
    member.size = 1 << 40
    return member.tobuf()


def test_a_login_from_netrc_follows_a_redirect_only_on_its_own_host(user, home, registry, elsewhere):
    (home / ".netrc").write_text("machine 127.0.0.1 login me password hunter2")
    registry.pages |= {"/a.zip": redirect("/b.zip"), "/b.zip": redirect(f"{elsewhere.url}/a.zip")}
    elsewhere.pages["/a.zip"] = Answer(zipped(PACKAGE))
    assert get(user, f"{registry.url}/a.zip") == ["top"]
    assert (registry.requests, elsewhere.requests) == (
        [("/a.zip", "Basic bWU6aHVudGVyMg=="), ("/b.zip", "Basic bWU6aHVudGVyMg==")],
        [("/a.zip", None)],
    )


def test_a_login_in_the_address_arrives_to_the_byte(user, registry):
    registry.pages["/%E2%82%AC.zip"] = Answer(zipped(PACKAGE))
    assert get(user, f"https://m%0D%0Ae:\u20ac%ff@{registry.host}/\u20ac.zip") == ["top"]
    assert b64decode(registry.requests[0][1].removeprefix("Basic ")) == b"m\r\ne:\xe2\x82\xac\xff"


@pytest.mark.parametrize(
    ("name", "pack", "expected"),
    [
        ("a.zip", lambda home: zipped({"../../../../outside": ""}), "outside its own folder"),
        ("a.tgz", lambda home: tarred({"a/../../outside": ""}), "outside its own folder"),
        ("a.tgz", lambda home: tarred({f"{home}/outside": ""}), "outside its own folder"),
        ("a.tgz", lambda home: tarred({"door": home, "door/outside": ""}), "a link in the place of"),
        ("a.tgz", lambda home: tarred({"door": home, "door/outside": Path("x")}), "a link in the place of"),
        ("a.tgz", lambda home: tarred({"main.tf": Path("../../../main.tf")}), "link that leads outside"),
        ("a.tgz", lambda home: tarred(PACKAGE)[:60], "is damaged"),
        ("a.tar", lambda home: header_of_a_huge_file(), "more than 8 GiB"),
        ("a.zip", lambda home: b"<html>", "is damaged"),
        ("a?archive=rar", lambda home: b"", 'archives of the kind "rar"'),
        ("a", lambda home: b"PK<![\xff", "names no source"),
    ],
)
def test_an_archive_cannot_write_outside_its_folder(user, home, registry, tmp_path, name, pack, expected):
    registry.pages["/" + name.partition("?")[0]] = Answer(pack(home))
    with pytest.raises(HeadwayError, match=expected):
        get(user, f"{registry.url}/{name}")
    assert not list(tmp_path.rglob("outside")) and not list(user.path.glob(".terraform/modules/*"))


def test_a_package_cannot_call_the_users_own_folders(user, registry):
    user.write({"own/main.tf": module("own")}, init=False)
    registry.pages["/a.zip"] = Answer(zipped({"main.tf": calls("../../../own")}))
    with pytest.raises(HeadwayError, match="escapes module package"):
        get(user, f"{registry.url}/a.zip")


# S3


def test_an_archive_or_a_folder_in_s3(user, moto):
    user.environment |= {name: text for name, text in moto.items() if name.startswith("AWS_")}
    address = moto["AWS_ENDPOINT_URL"]
    client = boto3.Session("test", "test").client("s3", "us-east-1", endpoint_url=address)
    client.create_bucket(Bucket="modules")
    for key, body in {
        "net.zip": zipped(PACKAGE),
        "plain/main.tf": module("plain"),
        "plainer/a.tf": "{",
    }.items():
        client.put_object(Bucket="modules", Key=key, Body=body)
    assert get(user, f"s3::{address}/modules/net.zip//a", f"s3::{address}/modules/plain") == ["b", "plain"]
    with pytest.raises(HeadwayError, match=r"none\.zip: S3 answered: Not Found") as failure:
        get(user, f"s3::{address}/modules/none.zip?aws_access_key_id=a&aws_access_key_secret=hunter2")
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "AWS_CA_BUNDLE"])
def test_a_server_of_s3_is_trusted_as_the_environment_says(user, registry, variable):
    registry.pages["/bucket/net.zip"] = Answer(zipped(PACKAGE), headers={"ETag": '"1"'})
    keys = {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b", "AWS_EC2_METADATA_DISABLED": "true"}
    user.environment |= keys | {variable: user.environment.pop("SSL_CERT_FILE")}
    assert get(user, f"s3::{registry.url}/bucket/net.zip") == ["top"]


def test_a_token_for_s3_that_no_header_can_hold_is_not_shown(user, moto):
    user.environment |= moto | {"AWS_SESSION_TOKEN": "hunter2\n"}
    with pytest.raises(HeadwayError, match="no HTTP header can hold") as failure:
        get(user, f"s3::{moto['AWS_ENDPOINT_URL']}/modules/net")
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    ("url", "region"),
    [
        ("https://s3.amazonaws.com/a.b/x/net.zip", None),
        ("https://s3-eu-west-1.amazonaws.com/a.b/x/net.zip", "eu-west-1"),
        ("https://s3.eu-west-1.amazonaws.com/a.b/x/net.zip", "eu-west-1"),
        ("https://a.b.s3.eu-west-1.amazonaws.com/x/net.zip", "eu-west-1"),
    ],
)
def test_the_forms_of_an_address_at_aws(url, region):
    place = locate(url)
    assert (place.bucket, place.key, place.region, place.endpoint) == ("a.b", "x/net.zip", region, None)


# With Terraform and OpenTofu


@pytest.fixture(params=["tofu", "terraform"])
def tool(request, lab):
    return getattr(lab, request.param)


def test_we_and_another_tool_install_alike_and_use_each_others_modules(
    user, home, registry, repository, tool
):
    registry.publish_module("net", "1.0.0", {f"x/{name}": text for name, text in PACKAGE.items()}, inside="x")
    registry.pages["/a.zip"] = Answer(zipped(PACKAGE))
    sources = [
        (f"{registry.host}/acme/net/aws//a/", "~> 1.0"),
        f"{registry.url}/a.zip//./a",
        "github.com/acme/net/a?ref=v1",
        "git@github.com:acme/net.git//a?ref=old/line&depth=1",
        f"git::{repository.path}",
        str(repository.path),
    ]
    names = get(user, *sources)
    ours = records(user)
    assert f"{len(sources)} to add" in user.run("plan", cli=tool)
    user.run("get -update", cli=tool)
    assert records(user) == ours and loaded(user) == names


def test_we_select_the_versions_that_another_tool_selects(user, registry, tool):
    versions = ["3.9.0", "4.0.0", "4.2.0", "4.3.0-rc1", "5.1.0", "5.2.0+b7", "6.0.0-rc1"]
    for version in versions:
        registry.publish_module("net", version, PACKAGE)
    listed = [{"version": f"v{each}" if each == "4.2.0" else each} for each in versions]
    registry.pages["/m/acme/net/aws/versions"] = as_json({"modules": [{"versions": listed}]})
    constraints = [
        "~> 4",
        "~>v4, < 5",
        "~> 4.0",
        "~> 4.0.0",
        "4",
        "4.3.0-rc1",
        "5.2.0",
        "!= 5.2.0",
        "> 4.3.0-rc0",
    ]
    get(user, *((f"{registry.host}/acme/net/aws", each) for each in constraints))
    ours = records(user)
    user.run("get -update", cli=tool)
    assert records(user) == ours and ours[1]["Version"] == "5.2.0+b7"


def test_a_codecommit_source_goes_to_gits_helper(user, home, repository, tool):
    (helper := home / "git-remote-codecommit").write_text(
        f'#!/bin/sh\necho "$2" >> {home}/asked\nexec git remote-ext "$1" "git %s {repository.path}"\n'
    )
    helper.chmod(0o755)
    user.environment |= {"PATH": f"{home}:{os.environ['PATH']}", "GIT_ALLOW_PROTOCOL": "codecommit"}
    assert get(user, "git::codecommit::eu-west-1://me@net//a?ref=v1", "git::codecommit://net") == [
        "b",
        "newer",
    ]
    ours = records(user)
    assert (home / "asked").read_text().split() == ["eu-west-1://me@net", "codecommit://net"]
    user.run("get -update", cli=tool)
    assert records(user) == ours


def test_a_module_with_no_host_keeps_the_registry_that_another_tool_gave_it(user, home, registry, tool):
    services = f'services = {{ "modules.v1" = "{registry.url}/m/" }}'
    hosts = ("registry.opentofu.org", "registry.terraform.io")
    (home / ".terraformrc").write_text("".join(f'host "{host}" {{ {services} }}\n' for host in hosts))
    registry.publish_module("net", "1.0.0", PACKAGE)
    user.write(calls("acme/net/aws"), init=False)
    user.run("get", cli=tool)
    assert get(user, "acme/net/aws", "acme/net/aws//b") == ["top", "b"]
    assert "2 to add" in user.run("plan", cli=tool)


def test_another_tool_agrees_with_our_normal_form_of_addresses_that_are_never_fetched_here(user, tool):
    sources = [
        "s3.amazonaws.com/bucket/net.zip",
        "s3-eu-west-1.amazonaws.com/bucket/x/net.zip?version=1",
        "bucket.s3.amazonaws.com/net.zip",
        "bucket.s3-eu-west-1.amazonaws.com/net.zip",
        "bucket.s3.eu-west-1.amazonaws.com/net.zip",
        "www.googleapis.com/storage/v1/bucket/net.zip",
        "hg::https://example.invalid/net?ref=v1",
        "Example.Invalid:443/Acme/Net/aws",
    ]
    normal = [str(parse_source(each, "", Range(Source("", ""), 0, 0))[0]) for each in sources]
    listed = [{"Key": f"m{number}", "Source": each, "Dir": "there"} for number, each in enumerate(normal)]
    listed[-1]["Version"] = "1.0.0"
    manifest = json.dumps({"Modules": listed})
    user.write(
        {
            "main.tf": calls(*sources),
            "there/main.tf": module("x"),
            ".terraform/modules/modules.json": manifest,
        },
        init=False,
    )
    assert "8 to add" in user.run("plan", cli=tool) and loaded(user) == ["x"] * 8
