"""The advice of provisioners is followed, against a real OpenSSH server on loopback."""

import json
import resource
import shutil
import subprocess

import pytest

from headway import HeadwayError
from tests.support.advice import refusal
from tests.support.bare import BareWork
from tests.support.sshd import program
from tests.support.warm import WarmWork


def test_a_command_runs_over_ssh_with_just_the_library_that_is_asked_for(work, sshd, tmp_path_factory):
    login = sshd.login() | {"script_path": f"{work.path}/script.sh", "agent": False}
    connection = "\n".join(f"{name} = {json.dumps(each)}" for name, each in login.items())
    command = f'provisioner "remote-exec" {{ inline = ["echo in > {work.path}/ran"] }}'
    work.write(
        f'resource "terraform_data" "a" {{\nconnection {{\n{connection}\n}}\n{command}\n}}', init=False
    )
    bare = BareWork(work, tmp_path_factory.mktemp("libraries"))
    bare.install_as_advised(
        "apply -auto-approve",
        "provisioner needs asyncssh. In headway's environment, run: pip install asyncssh",
    )
    assert not (work.path / "terraform.tfstate").exists()
    bare.apply()
    assert work.lines("ran") == ["in"]


async def test_a_key_is_given_as_text_and_decrypted(remote, sshd, tmp_path):
    def change_passphrase(old, new):
        subprocess.run(
            [program("ssh-keygen"), "-q", "-p", "-a", "1", "-P", old, "-N", new, "-f", key], check=True
        )

    shutil.copy(sshd.home / "client", key := tmp_path / "key")
    change_passphrase("", "hunter2")
    with pytest.raises(HeadwayError, match="Give the key's text, as file"):
        await remote.execute(private_key=str(key))
    with pytest.raises(HeadwayError, match="Decrypt it, or add it to the SSH agent"):
        await remote.execute(private_key=key.read_text())
    change_passphrase("hunter2", "")
    assert await remote.execute("echo in", private_key=key.read_text()) == ["in"]


def test_commands_that_run_out_of_descriptors_succeed_with_less_parallelism(work):
    work = WarmWork(work.path, work.environment)
    work.write(
        'resource "terraform_data" "a" {\ncount = 12\nprovisioner "local-exec" { command = "true" }\n}',
        init=False,
    )
    few = [(resource.RLIMIT_NOFILE, 40)]
    refusal(work, "apply -auto-approve -parallelism=12", "Try a lower -parallelism", limits=few)
    work.apply("-parallelism=1", limits=few)
    assert work.actions() == {}
