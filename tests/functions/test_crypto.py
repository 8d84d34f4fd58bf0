import base64

import bcrypt
import pytest
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from headway.diagnostics import HeadwayError
from headway.functions import Functions
from tests.support.function_cases import answer, evaluate


@pytest.fixture
def applying(tmp_path):
    return Functions(tmp_path, plan_timestamp="2024-02-29T13:05:09Z", applying=True)


def test_impure_functions_answer_during_apply(applying):
    assert evaluate("length(distinct([uuid(), uuid()]))", applying) == 2
    assert evaluate("plantimestamp()", applying) == "2024-02-29T13:05:09Z"
    assert evaluate("timecmp(timestamp(), plantimestamp())", applying) == 1


def test_bcrypt_hashes_at_the_given_cost(applying):
    hashed = evaluate('bcrypt("secret", 4)', applying)
    assert hashed.startswith("$2a$04$")
    assert bcrypt.checkpw(b"secret", hashed.encode())
    assert answer('bcrypt("secret", 31)', applying) == "error"
    assert answer('bcrypt(format("%73s", ""), 4)', applying) == "error"


@pytest.mark.parametrize(
    "form", [PrivateFormat.TraditionalOpenSSL, PrivateFormat.PKCS8, PrivateFormat.OpenSSH]
)
def test_rsadecrypt_needs_the_right_key(applying, form):
    right, wrong = (rsa.generate_private_key(65537, 1024) for _ in range(2))
    ciphertext = base64.b64encode(right.public_key().encrypt(b"password", padding.PKCS1v15())).decode()

    def decrypt(key):
        pem = key.private_bytes(Encoding.PEM, form, NoEncryption()).decode()
        return evaluate("rsadecrypt(ciphertext, pem)", applying, ciphertext=ciphertext, pem=pem)

    assert decrypt(right) == "password"
    with pytest.raises(HeadwayError, match="not made for this key"):
        decrypt(wrong)
