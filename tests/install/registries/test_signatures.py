"""Keys of the kinds that registries hold. GnuPG made those in signed/, and each has signed `DOCUMENT`."""

import random
from pathlib import Path

import pytest

from headway.install.registries.signatures import signer_of

DOCUMENT = b"hello\n"


def signed(name):
    stem = Path(__file__).with_name("signed") / name
    return stem.with_suffix(".sig").read_bytes(), stem.with_suffix(".asc").read_text()


@pytest.mark.parametrize("name", ["subkey", "sha1", "expired"])
def test_a_key_that_the_other_tools_accept_vouches_for_its_own_document_only(name):
    signature, key = signed(name)
    assert signer_of(DOCUMENT, signature, ["not a key", key]).expired == (name == "expired")
    assert signer_of(b"hullo\n", signature, [key]) is None


def test_a_revoked_key_vouches_for_nothing():
    signature, key = signed("revoked")
    assert signer_of(DOCUMENT, signature, [key]) is None


def test_no_damage_to_a_signature_makes_it_fit_another_document():
    signature, key = signed("subkey")
    chance = random.Random(1)
    for _ in range(300):
        damaged = bytearray(signature[: chance.choice([len(signature), chance.randrange(1, 60)])])
        damaged[chance.randrange(min(len(damaged), 60))] = chance.randrange(256)
        assert signer_of(b"hullo\n", bytes(damaged), [key]) is None
