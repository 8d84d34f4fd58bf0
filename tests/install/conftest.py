import os

import pytest

from tests.support.registry import Authority, serving
from tests.support.warm import WarmWork


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def registry(authority):
    with serving(authority) as running:
        yield running


@pytest.fixture
def elsewhere(authority):
    """A second server, which is another host since its port differs."""
    with serving(authority) as running:
        yield running


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def user(tmp_path, home, authority, lab):
    """A working directory whose user has no CLI configuration, and can reach nothing but loopback."""
    for name in ("work", "tmp"):
        (tmp_path / name).mkdir()
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "TMPDIR": str(tmp_path / "tmp"),
        "XDG_DATA_DIRS": str(home / "share"),
        "SSL_CERT_FILE": str(authority.certificates),
        "CHECKPOINT_DISABLE": "1",
        "GIT_ALLOW_PROTOCOL": "file",
        "GIT_CONFIG_NOSYSTEM": "1",
        # The lab holds this port, and never listens on it.
        **dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), lab.environment["AWS_ENDPOINT_URL"]),
    }
    return WarmWork(tmp_path / "work", environment)
