"""Past each limit in docs/limits.md comes a quick, clear refusal, with a cap on memory and on time."""

import gzip
import os
import resource
import socket
import tarfile
from base64 import b64encode

import pytest

from tests.support.state_servers import Service, serving
from tests.support.warm import WarmWork

CAPS = ((resource.RLIMIT_AS, 1500 << 20), (resource.RLIMIT_CPU, 20))


@pytest.fixture
def work(lab, tmp_path):
    return WarmWork(tmp_path, lab.environment)


def output(expression):
    return f'output "o" {{ value = {expression} }}\n'


def chain(length, first, step):
    """Locals that each build on the one before, for which `@` stands."""
    steps = "".join(f"a{at + 1} = {step.replace('@', f'local.a{at}')}\n" for at in range(length))
    return f"locals {{\na0 = {first}\n{steps}}}\n" + output(f"local.a{length}")


def modules(depth, calls):
    """Each directory calls the next one several times."""
    return {
        f"{at or '.'}/main.tf": "".join(
            f'module "m{n}" {{ source = "{".." if at else "."}/{at + 1}" }}\n'
            for n in range(calls * (at < depth))
        )
        for at in range(depth + 1)
    }


def laughs():
    lines = [f"a{at + 1}: &a{at + 1} [{', '.join([f'*a{at}'] * 9)}]" for at in range(12)]
    return "\n".join(["a0: &a0 x", *lines])


DEEP = "[" * 50_000 + "]" * 50_000
SYNTAX = {
    "brackets.tf": (output(DEEP), "at most 100 levels"),
    "blocks.tf": ("a {\n" * 50_000, "at most 100 levels"),
    "json.tf.json": (DEEP, "at most 100 levels"),
    "number.tf": (output("1e999999999"), "1e4000"),
    "tiny.tf": (output("1e-999999999"), "1e4000"),
}
CALLS = {
    'templatefile("template", {})': "more than 32 deep",
    'indent(1e10, "a\\nb")': "268,435,456 characters",
    'join(format("%999999s", ""), range(999))': "268,435,456 characters",
    'replace(format("%999999s", ""), " ", format("%999999s", ""))': "268,435,456 characters",
    'format(join("", [for _ in range(999) : "%[1]s"]), format("%999999s", ""))': "268,435,456 characters",
    '[for a in [format("%999999s", "")] : "%{for _ in range(999)}${a}%{endfor}"]': "268,435,456",
    'parseint(format("%09999d", 1), 10)': "4000 digits",
    'file("/dev/zero")': "268,435,456 bytes",
    'base64gunzip(file("gzip"))': "268,435,456 characters",
    'format("%9999999999d", 1)': "1,000,000",
    "range(1e12)": "1024",
    "setproduct(range(999), range(999), range(999))": "1,000,000",
    'yamldecode(file("yaml"))': "5,000,000",
    f'fileset(".", "{"{a,b}" * 40}")': "10,000",
    "1e3000 * 1e3000": "too large",
    "1e-3000 * 1e-3000": "too small",
}
RUNS = {
    "computed value": (chain(2000, "1", "[@]"), "nested too deeply"),
    "state": (
        {"main.tf": "", "terraform.tfstate": f'{{"version": 4, "serial": 1, "outputs": {DEEP}}}'},
        "nested too deeply",
    ),
    "count": ('resource "terraform_data" "a" { count = 1e12 }', "at most 100,000 instances"),
    "for_each": (
        'resource "terraform_data" "a" {\n'
        '  for_each = merge([for a in range(101) : {for b in range(1000) : "${a}-${b}" => b}]...)\n}',
        "at most 100,000 instances",
    ),
    "module that calls itself": ('module "m" { source = "./" }', "without end"),
    "depth of modules": (modules(70, 1), "64 deep"),
    "number of modules": (modules(30, 2), "20,000 module calls"),
    "CLI configuration": ({"main.tf": "", "tfrc": "a = " + DEEP}, "at most 50 levels"),
    "bcrypt": (output('bcrypt("a", 31)'), "20"),
    "doubling string": (chain(60, '"x"', '"${@}${@}"'), "268,435,456 characters"),
    "doubling list": (chain(60, "[1]", "concat(@, @)"), "5,000,000 elements"),
}


def refusal(work, command, **options):
    said = work.run(command, exit=1, limits=CAPS, **options)
    assert len(said) < 12_000 and "Out of memory" not in said, said[:12_000]
    return " ".join(said.split())


@pytest.mark.parametrize("name", RUNS)
def test_a_configuration_past_a_limit_is_refused(work, name):
    files, words = RUNS[name]
    work.write(files, init=False)
    work.environment["TF_CLI_CONFIG_FILE"] = "tfrc" if "tfrc" in files else os.devnull
    assert words in refusal(work, "apply -auto-approve")


def test_a_huge_file_is_refused_without_being_read(work):
    (work.path / "main.tf").touch()
    os.truncate(work.path / "main.tf", 4 << 30)
    assert "limit of 64 MiB" in refusal(work, "validate")


def about(said, place):
    """The details of the one error at this place."""
    [message] = [each for each in said.split("Error: ") if f" on {place}" in each]
    return message.rpartition("^")[2]


def test_text_past_a_limit_is_refused(work):
    work.write({name: text for name, (text, _) in SYNTAX.items()}, init=False)
    said = refusal(work, "validate")
    for name, (_, words) in SYNTAX.items():
        assert words in about(said, name)


def test_a_result_past_a_limit_is_refused(work):
    files = {
        "main.tf": "".join(f'output "o{at}" {{ value = {call} }}\n' for at, call in enumerate(CALLS)),
        "template": '${templatefile("template", {})}' * 2,
        "gzip": b64encode(gzip.compress(bytes(1 << 20)) * 2000).decode(),
        "yaml": laughs(),
    }
    work.write(files, init=False)
    said = refusal(work, "apply -auto-approve")
    for line, words in enumerate(CALLS.values(), 1):
        assert words in about(said, f"main.tf line {line}:")


class Excessive(Service):
    def answer(self, method, path, headers, body):
        if path.startswith("/answer"):
            return 200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(1 << 20)) * 2000
        if path.startswith("/circle"):
            return 302, {"Location": path}, b""
        (member := tarfile.TarInfo("huge")).size = 1 << 40
        return 200, {}, member.tobuf()


def test_a_download_past_a_limit_is_refused(work):
    paths = {"answer": "larger than 64 MiB", "circle": "more than 10 times", "a.tar": "more than 8 GiB"}
    with serving(Excessive()) as server:
        calls = (f'module "m{at}" {{ source = "{server.url}/{path}" }}\n' for at, path in enumerate(paths))
        work.write("".join(calls), init=False)
        said = refusal(work, "get")
    for line, words in enumerate(paths.values(), 1):
        assert words in about(said, f"main.tf line {line}:")


def test_a_provider_that_never_announces_itself_is_given_up(work):
    files = {
        "main.tf": 'resource "mute_thing" "a" {}',
        "terraform-provider-mute": "#!/bin/sh\nexec sleep 600",
        "tfrc": 'provider_installation { dev_overrides { "hashicorp/mute" = "." } }',
    }
    work.write(files, init=False)
    (work.path / "terraform-provider-mute").chmod(0o755)
    work.environment["TF_CLI_CONFIG_FILE"] = "tfrc"
    said = refusal(work, "validate", patches={"headway.providers.process.HANDSHAKE_SECONDS": 0.1})
    assert "did not announce itself within 0.1 seconds" in said


def test_a_silent_http_backend_is_given_up(work):
    work.write('terraform {\nbackend "http" { retry_max = 0 }\n}', init=False)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        work.environment["TF_HTTP_ADDRESS"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
        said = refusal(work, "init", patches={"headway.backends.kinds.http.client.TIMEOUT_SECONDS": 0.1})
    assert "silent for 0.1 seconds" in said


def test_a_value_as_deep_as_a_file_may_be_is_applied_and_read_back(work):
    work.write(chain(100, "1", "[@]") + 'resource "terraform_data" "a" { input = local.a100 }', init=False)
    work.apply()
    assert work.actions() == {}
