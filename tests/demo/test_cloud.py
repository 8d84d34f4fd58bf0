"""The pretend cloud keeps its contract."""

import pytest

from headway import sdk
from headway.demo.cloud import Cloud


def test_a_token_that_was_seen_before_finds_its_disk(tmp_path):
    cloud = Cloud(str(tmp_path))
    assert cloud.create("a", 0, "one") == cloud.create("a", 0, "one") != cloud.create("a", 0, "two")
    assert (tmp_path / "calls.log").read_text() == "create a\n" * 2


def test_an_id_is_never_a_path(tmp_path):
    (tmp_path / "disks").mkdir()
    (tmp_path / "other.json").write_text("{}")
    with pytest.raises(sdk.NotFound):
        Cloud(str(tmp_path)).get("../other")
