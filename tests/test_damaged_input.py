"""A fixed sample of what `make fuzz` does for as long as it is given."""

from random import Random

import pytest

from tests.support.damage import READERS


@pytest.mark.parametrize("check", READERS, ids=lambda check: check.__name__)
def test_damaged_input_is_read_or_refused(check):
    for seed in range(300):
        check(Random(seed))
