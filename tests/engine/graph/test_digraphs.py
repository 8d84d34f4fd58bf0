"""Walks over graphs."""

from random import Random

import pytest

from headway.engine.graph.digraphs import Cyclic, components, in_order


@pytest.mark.parametrize("seed", range(40))
def test_the_quick_order_is_that_of_the_components_or_there_is_a_cycle(seed):
    random = Random(seed)
    needs = {at: random.sample(range(at), min(at, random.randrange(4))) for at in range(30)}
    if seed % 2:
        needs[random.randrange(10)] += random.sample(range(10, 30), 3)
    starts = random.sample(range(30), 20)
    found = list(components(starts, needs.get))
    if any(len(members) > 1 for members in found):
        with pytest.raises(Cyclic):
            list(in_order(starts, needs.get))
    else:
        assert [[vertex] for vertex in in_order(starts, needs.get)] == found


def test_a_long_chain_needs_no_recursion():
    assert list(in_order([5000], lambda at: [at - 1] if at else [])) == list(range(5001))
