import os

import pytest

from tests.support.site import open_site


@pytest.fixture
def site(tmp_path, monkeypatch):
    # No machine goes down here, and syncing would take most of the time.
    monkeypatch.setattr(os, "fsync", lambda _: None)
    with open_site(tmp_path) as opened:
        yield opened
