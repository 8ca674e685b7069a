import numpy as np
import pytest
from three_parties import on_peers

from mpc.engines import engine_for


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def words(rng):
    """`words(*shape)` is uniform over the whole ring."""
    return lambda *shape: rng.integers(-(2**63), 2**63, shape, np.int64)


@pytest.fixture
def rounds():
    """`rounds(work, *shapes)` counts the rounds of `work(party, *shared)` at the busiest party."""

    def count(work, *shapes):
        def play(peers):
            party = engine_for(peers.count, None).load()(peers)
            peers.heard.clear()
            work(party, *(party.shared(np.zeros(shape, np.int64)) for shape in shapes))
            return len(peers.heard)

        return max(on_peers(play))

    return count
