"""The advice of encryption is followed, and the state is then whole and encrypted."""

import re
from base64 import b64encode

import pytest

from headway import Project
from headway.backends.kind import Machine
from headway.backends.kinds.s3.aws import Aws
from tests.support.advice import after, before, cases, failure, follow, refusal, saying
from tests.support.bare import BareWork
from tests.support.clouds.server import document
from tests.support.encryption import block, is_encrypted, pbkdf2, target
from tests.support.state_servers import Service, serving

A = 'resource "terraform_data" "a" {}\n'
KEY = pbkdf2()
OLD = pbkdf2("old", '"the passphrase of last year"')
CLEAR = 'method "unencrypted" "old" {}\n'


class User:
    def __init__(self, path):
        self.path = path
        self.state = path / "terraform.tfstate"

    def plan(self, encryption, **environment):
        (self.path / "main.tf").write_text(A + (encryption and block(encryption)))
        self.project = Project(self.path, environment=environment)
        return self.project.plan()

    def apply(self, encryption, **environment):
        plan = self.plan(encryption, **environment)
        self.project.apply(plan)
        return plan

    def is_refused(self, encryption, *advice):
        stored = self.state.read_bytes()
        said = failure(lambda: self.plan(encryption), *advice)
        assert self.state.read_bytes() == stored
        return said

    def has_it_all(self, encryption, **environment):
        plan = self.plan(encryption, **environment)
        return is_encrypted(self.state) and plan.prior_state.objects and not plan.warnings


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)


def test_encryption_is_turned_on_with_the_blocks_that_the_error_spells_out(user):
    user.apply("")
    said = user.is_refused(KEY + target(), "To turn encryption on, declare method")
    method, fallback = re.search("declare (.*) and give that block (.*) for one apply", said).groups()
    plan = user.apply(f"{KEY}{method}\nstate {{\nmethod = method.aes_gcm.main\n{fallback}\n}}\n")
    saying(plan.warnings[0].detail, "Remove it once encryption has been turned on or off")
    assert user.has_it_all(KEY + target())


def test_a_key_that_is_missing_is_given_and_one_that_has_changed_is_the_fallback(user):
    user.apply(OLD + target("aes_gcm.old"))
    user.is_refused("", "Give its key in the encryption block, or in TF_ENCRYPTION")
    assert user.has_it_all("", TF_ENCRYPTION=OLD + target("aes_gcm.old"))
    user.is_refused(
        KEY + target(),
        "no configured method opens it. It was left as it is",
        "name the old method as a fallback",
    )
    user.apply(KEY + OLD + target(fallback="aes_gcm.old"))
    assert user.has_it_all(KEY + target())


def test_a_key_provider_that_was_renamed_gets_an_alias(user):
    user.apply(KEY + target())
    renamed = pbkdf2("new") + target("aes_gcm.new")
    said = user.is_refused(renamed, "A renamed one needs")
    old, argument = re.search(r"but for '(.*?)'\. A renamed one needs (\w+)", said).groups()
    assert user.has_it_all(renamed.replace("passphrase =", f'{argument} = "{old}"\npassphrase ='))


def test_a_damaged_state_is_restored_from_its_backup(user):
    user.apply(KEY + target())
    user.project.apply(user.project.plan(replace=["terraform_data.a"]))
    user.state.write_text(user.state.read_text().replace('"meta"', '"meta": 1, "x"'))
    user.is_refused(KEY + target(), "is encrypted, but damaged. Restore it from a backup")
    user.state.write_bytes(user.state.with_suffix(".tfstate.backup").read_bytes())
    assert user.has_it_all(KEY + target())


@cases(
    {
        "Name a method block, as in method.aes_gcm.main": KEY
        + "state { method = {+method.+}aes_gcm.main }\n",
        "Give this block a method, here or in TF_ENCRYPTION": KEY
        + "state {\nenforced = true\n{+method = method.aes_gcm.main+}\n}\n",
    }
)
def test_a_block_is_mended(user, advice, edit):
    failure(lambda: user.plan(before(edit)), advice)
    user.apply(after(edit))
    assert is_encrypted(user.state)


def test_a_key_comes_from_kms_with_just_the_library_that_is_asked_for(work, moto, tmp_path_factory):
    work.environment |= moto
    key = Aws({}, Machine(work.path, moto), "moto").call("kms", "create_key")["KeyMetadata"]["KeyId"]
    kms = f'key_provider "aws_kms" "main" {{\nkms_key_id = "{key}"\nkey_spec = "AES_256"\n}}\n'
    work.write(
        A + block(kms + 'method "aes_gcm" "main" { keys = key_provider.aws_kms.main }\n' + target()),
        init=False,
    )
    bare = BareWork(work, tmp_path_factory.mktemp("libraries"))
    bare.install_as_advised("apply -auto-approve", "its library is not installed. In headway's environment")
    bare.apply()
    assert is_encrypted(work.path / "terraform.tfstate")


class Bao(Service):
    """It answers every request for a key with the same one."""

    def answer(self, method, path, headers, body):
        return document({"data": {"plaintext": b64encode(b"k" * 32).decode(), "ciphertext": "vault:v1:a"}})


def test_a_state_whose_key_provider_headway_lacks_is_compared(work, lab):
    with serving(Bao()) as bao:
        settings = f'address = "{bao.url}"\ntoken = "t"\nkey_name = "k"'
        method = 'method "aes_gcm" "main" { keys = key_provider.openbao.main }\n'
        work.write(
            A + block(f'key_provider "openbao" "main" {{\n{settings}\n}}\n' + method + target()), init=False
        )
        work.apply(cli=lab.tofu)
        said = refusal(work, "plan", '"headway compare" works as it is')
        assert "same: 1 instance" in follow(work, said, f"-with={lab.tofu}")
