"""The passive trio's products and shares of zero, made with no dealer."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from three_parties import on_peers

from mpc.engines import trio
from mpc.engines.trio import TrioParty
from mpc.ring import SUM, XOR, KeyStream

PRODUCTS = {
    "product": (SUM, np.multiply, (4, 5), (4, 5)),
    "broadcast product": (SUM, np.multiply, (4, 1), (5,)),
    "matrix by matrix": (SUM, np.matmul, (4, 5), (5, 3)),
    "matrix by vector": (SUM, np.matmul, (4, 5), (5,)),
    "and": (XOR, np.bitwise_and, (4, 5), (4, 5)),
    "broadcast and": (XOR, np.bitwise_and, (1, 5), (2, 5)),
}


def prepared(work):
    return on_peers(lambda peers: work(TrioParty(peers)))


@pytest.mark.parametrize("kind", PRODUCTS)
def test_a_product_is_right_and_freshly_shared(words, kind):
    group, product, left, right = PRODUCTS[kind]
    a, b = words(3, *left), words(3, *right)

    def work(party):
        return [party._product(group, product, a[party.rank], b[party.rank]) for _ in range(2)]

    shares = np.array(prepared(work))
    expected = product(group.add.reduce(a), group.add.reduce(b))
    assert_array_equal(group.add.reduce(shares), [expected] * 2)
    assert len(np.unique(shares)) == shares.size


def test_after_the_keys_a_product_sends_only_its_factors():
    def play(peers):
        party = TrioParty(peers)
        party._zero(SUM, (5,))
        party._product(SUM, np.matmul, np.zeros((4, 5), int), np.zeros((5, 3), int))
        return peers.heard

    assert on_peers(play) == [[4, 20 + 15]] * 3


def test_each_key_has_two_holders_and_no_mask_is_a_bare_word_of_one(monkeypatch):
    keys = []
    monkeypatch.setattr(trio, "KeyStream", lambda key: keys.append(key) or KeyStream(key))
    held = prepared(lambda party: party._zero(SUM, (40,)))
    assert [keys.count(key) for key in set(keys)] == [2, 2, 2]
    assert not np.isin(held, [KeyStream(key).draw((1000,)) for key in keys]).any()


@pytest.mark.parametrize("group", [SUM, XOR], ids=["sum", "xor"])
def test_shares_of_zero_are_random_and_cancel(group):
    shares = prepared(lambda party: party._zero(group, (50,)))
    assert not group.add.reduce(shares).any()
    assert len(np.unique(shares)) == 150


def test_folding_moves_a_sum_to_two_parties_under_a_mask(words):
    shares = words(3, 4, 5)
    folded = on_peers(lambda peers: TrioParty(peers)._fold(shares[peers.rank]))
    assert_array_equal(folded[0] + folded[1], shares.sum(0))
    assert not folded[2].any()
    assert (folded[1] - shares[1] != shares[2]).all()


HELD = pytest.mark.parametrize(("group", "product"), [(SUM, np.multiply), (XOR, np.bitwise_and)])


@HELD
def test_the_product_of_what_two_parties_hold(words, group, product):
    held = words(3, 4, 5)

    def play(peers):
        party = TrioParty(peers)
        return [party._product_of_held(group, product, held[peers.rank]) for _ in range(2)]

    shares = np.array(on_peers(play))
    assert_array_equal(group.add.reduce(shares), [product(held[0], held[1])] * 2)


@HELD
def test_a_held_factor_travels_under_a_key_that_its_receiver_lacks(monkeypatch, group, product):
    known = {}

    class Recorded(KeyStream):
        def __init__(self, key):
            super().__init__(key)
            known.setdefault(threading.current_thread(), []).extend(KeyStream(key).draw((500,)))

    def play(peers):
        party, heard, exchange = TrioParty(peers), [], peers.exchange

        def tapped(outgoing, incoming):
            heard.extend((answer := exchange(outgoing, incoming))[1 - peers.rank])
            return answer

        peers.exchange = tapped
        zeros = np.zeros(20, np.int64)  # so that what travels is the bare mask
        shares = [party._product_of_held(group, product, zeros) for _ in range(2)]
        return heard, known[threading.current_thread()], shares

    monkeypatch.setattr(trio, "KeyStream", Recorded)
    first, second, third = on_peers(play)
    assert third[0] == []
    for heard, drawable, _ in (first, second):
        assert len(set(heard)) == 40
        assert set(heard) <= set(third[1]) - set(drawable)
    assert len(np.unique([first[2], second[2], third[2]])) == 120


@pytest.mark.parametrize("count", [2, 4])
def test_any_number_of_parties_but_three_is_refused(count):
    with pytest.raises(ValueError, match=f"needs 3 parties, not {count}"):
        TrioParty(SimpleNamespace(rank=0, count=count))
