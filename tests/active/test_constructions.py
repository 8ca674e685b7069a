"""The arithmetic behind the engine's guarantee: triples, shares of clients, and noise."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from three_parties import RANKS, each, on_peers

from mpc import sharing
from mpc.engines.active import triples
from mpc.engines.active.neighbours import Neighbours
from mpc.engines.active.party import ActiveParty
from mpc.engines.noise import discrete_gaussian
from mpc.peers import Contradiction
from mpc.ring import SUM, XOR
from mpc.sharing import Share
from protocol.messaging.conversation import Clients
from protocol.messaging.memory import Transient


@pytest.mark.parametrize(
    ("places", "rows"), [(2**20, 3), (2**20 - 1, 4), (10_322, 4), (10_321, 5), (2**10, 5), (2, 41)]
)
def test_the_rows_are_enough_and_no_more(places, rows):
    assert triples.rows_needed(places) == rows
    assert places ** (rows - 1) >= 2**40 > places ** (rows - 2)


@pytest.mark.parametrize("places", [2, 3, 5, 7, 6])
def test_errors_match_one_rotation_at_most_if_the_places_are_prime(places):
    spoiled = [(0, *rest) for rest in itertools.product(range(3), repeat=places - 1) if any(rest)]
    matches = max(sum(row == row[by:] + row[:by] for by in range(places)) for row in spoiled)
    assert (matches == 1) == (places != 6)


def test_all_the_restarts_together_stay_within_the_risk():
    assert sum(2.0 ** (40 - triples.bits_for(play)) for play in range(1, 1 << 16)) < 1


def test_a_restart_tightens_the_checks_whatever_one_party_remembers():
    memories = [Transient() for _ in RANKS]

    def begin(peers):
        Clients(
            SimpleNamespace(sharing=sharing.REPLICATED),
            party := ActiveParty(peers),
            memories[peers.rank],
        )
        return party.play

    assert [on_peers(begin) for _ in range(2)] == [[1] * 3, [2] * 3]
    memories[0].clear()
    assert on_peers(begin) == [3] * 3


def test_the_best_cheat_survives_as_often_as_the_formula_says():
    """With 5 places and 2 rows, one error in each row is missed once in five times."""

    def work(peers):
        neighbours, survived = Neighbours(peers, print), 0
        if peers.rank == 0:
            reshare = neighbours.reshare
            neighbours.reshare = lambda group, term: reshare(group, term + np.eye(1, 5, 2, int))
        for _ in range(500):
            try:
                survived += bool(triples.verified_triples(neighbours, 2, SUM, 4))
            except Contradiction:
                continue
        return survived

    assert stats.binomtest(on_peers(work)[1], 500, 1 / 5).pvalue > 1e-7


@pytest.mark.parametrize("count", [1, 2, 100, 2048])
@pytest.mark.parametrize(("group", "product"), [(SUM, np.multiply), (XOR, np.bitwise_and)])
def test_triples_are_right_and_each_addend_has_two_holders(group, product, count):
    held = np.array(
        on_peers(lambda peers: triples.verified_triples(Neighbours(peers, print), 40, group, count))
    )
    assert (held[:, :, 1] == np.roll(held[:, :, 0], -1, 0)).all()
    a, b, c = group.add.reduce(held[:, :, 0])
    assert (product(a, b) == c).all()
    assert len({*a, *b}) == 2 * count


def test_a_pool_hands_each_item_out_once():
    numbers = itertools.count()
    pool = triples.Pool(lambda count: (np.fromiter(numbers, int, count),))
    taken = np.concatenate([pool.take(count)[0] for count in (0, 5, 3000, 0, 1 << 20, 7)])
    assert len(np.unique(taken)) == len(taken) == 3012 + (1 << 20)


@pytest.mark.parametrize("rank", RANKS)
def test_a_share_that_differs_from_its_digest_is_refused(rank):
    data = bytearray(sharing.split_replicated(np.arange(4), 3, None)[rank].data)
    for at in (96, -1):
        data[at] ^= 1
        with pytest.raises(ValueError, match="other bytes than its digest"):
            sharing.read_replicated(Share(False, memoryview(data)), rank, (4,))
        data[at] ^= 1


@pytest.mark.parametrize("at", [0, -1], ids=["digest", "addend"])
@pytest.mark.parametrize("rank", RANKS)
def test_a_client_notices_an_altered_output(rank, at):
    shares = each(lambda party, x: party.release(x, "rows", "requester"), np.arange(4))
    assert sharing.join_replicated(shares, (4,)).tolist() == [0, 1, 2, 3]
    data = bytearray(shares[rank].data)
    data[at] ^= 1
    shares[rank] = Share(False, memoryview(data))
    with pytest.raises(Contradiction, match=r"^a value that they released$") as caught:
        sharing.join_replicated(shares, (4,))
    assert rank in caught.value.ranks


@pytest.mark.parametrize("up_to", [None, 16])
@pytest.mark.parametrize("cheater", RANKS)
def test_a_party_cannot_give_the_other_two_different_bytes(cheater, up_to):
    def work(peers):
        party, exchange = ActiveParty(peers), peers.exchange

        def two_faced(outgoing, incoming):
            peers.exchange = exchange
            return exchange({rank: words + rank for rank, words in outgoing.items()}, incoming)

        if peers.rank == cheater:
            peers.exchange = two_faced
        with pytest.raises(Contradiction, match="what was said to all") as caught:
            party.gather(bytes(8), up_to)
        assert peers.rank == cheater or cheater in caught.value.ranks

    on_peers(work)


@pytest.mark.parametrize("scale", [1, 3])
def test_the_noise_is_the_discrete_gaussian(scale):
    draws = discrete_gaussian(bytes(32), scale, (20_000,)).clip(-3 * scale, 3 * scale)
    support = np.arange(-60, 61)
    weights = np.exp(-(support**2) / (2 * scale**2))
    expected = np.bincount(support.clip(-3 * scale, 3 * scale) + 3 * scale, weights / weights.sum())
    assert stats.chisquare(np.bincount(draws + 3 * scale), len(draws) * expected).pvalue > 0.001


def test_the_addend_that_a_party_lacks_has_the_whole_scale():
    def draw(number, scale, shape, key):
        return discrete_gaussian(key, scale, shape)

    held = each(lambda party: party.noise(1e6, (3000,), draw).addends)
    for rank in RANKS:
        assert (held[rank][1] == held[(rank + 1) % 3][0]).all()
        assert math.isclose(held[rank][0].std(), 1e6, rel_tol=0.08)
    assert abs(np.corrcoef(held[0])[0, 1]) < 0.11
