"""Fixtures for every area: Terraform and OpenTofu, real providers, and a pretend AWS."""

import asyncio
import inspect
import os
import signal
import socket
from collections.abc import Iterator

import pytest

from tests.support import moto_server
from tests.support.clouds.azurite import running_azurite
from tests.support.lab import Lab, open_lab
from tests.support.places import Place, open_place
from tests.support.postgres import Postgres, running_postgres
from tests.support.site import Site, open_site
from tests.support.work import Work

# Many container images set this. Each of the suite's many runs of headway would then compile all its source.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# They set this too, which would hide faults in how output is written.
os.environ.pop("PYTHONUNBUFFERED", None)
# A shell starts a background job with SIGINT ignored, and every child would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    """Run an `async def` test in an event loop of its own."""
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None
    asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
    return True


@pytest.fixture(scope="session")
def lab(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lab]:
    # Without `moto`, AWS is a port that we hold and never listen on.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield open_lab(tmp_path_factory.mktemp("lab"), f"http://127.0.0.1:{closed.getsockname()[1]}")


@pytest.fixture(scope="session")
def moto_address(lab: Lab) -> Iterator[str]:
    with moto_server.running(lab.environment) as address:
        yield address


@pytest.fixture
def moto(lab: Lab, moto_address: str) -> dict[str, str]:
    """The lab's environment, with AWS pointing at an empty moto server."""
    moto_server.reset(moto_address)
    return lab.environment | {"AWS_ENDPOINT_URL": f"http://{moto_address}"}


@pytest.fixture(scope="session")
def azurite() -> Iterator[str]:
    with running_azurite() as address:
        yield address


@pytest.fixture(scope="session")
def postgres() -> Iterator[Postgres]:
    with running_postgres() as server:
        yield server


@pytest.fixture
def work(lab: Lab, tmp_path) -> Work:
    return Work(tmp_path, lab.environment)


@pytest.fixture
def place(request: pytest.FixtureRequest) -> Iterator[Place]:
    """A backend, of the kind that `places` names."""
    with open_place(request.param, request) as opened:
        yield opened


@pytest.fixture
def site(tmp_path, monkeypatch) -> Iterator[Site]:
    # No machine goes down here, and syncing would take most of the time.
    monkeypatch.setattr(os, "fsync", lambda _: None)
    with open_site(tmp_path) as opened:
        yield opened
