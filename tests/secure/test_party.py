"""Arithmetic on shares, and the one way to reveal a result."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from three_parties import DEFAULT, PASSIVE, each, reveal, together

from mpc.party import PARTIES, Opening
from mpc.shared import Shared, SharedBits

KINDS = pytest.mark.parametrize(("kind", "join"), [(Shared, np.add), (SharedBits, np.bitwise_xor)])
PUBLIC = np.arange(9).reshape(3, 3)
LINEAR = {
    "secrets": lambda x: x + x[0] - -x[1],
    "constants": lambda x: 7 - (3 + x) * 5 - 2,
    "arrays": lambda x: PUBLIC - PUBLIC * (PUBLIC + x),
    "wider array": lambda x: x[0] + PUBLIC,
    "matrix": lambda x: x @ PUBLIC,
    "vector": lambda x: x @ PUBLIC[1],
    "sum": lambda x: x.sum(1).reshape(3, 1),
}


@pytest.mark.parametrize("name", LINEAR)
def test_linear_arithmetic_matches_numpy(words, name):
    formula, values = LINEAR[name], words(3, 3)
    result = together(lambda party, x: reveal(party, formula(x)), values)
    assert_array_equal(result, formula(values), strict=True)


@pytest.mark.parametrize(
    ("name", "left", "right"),
    [
        ("multiply", (4, 5), (4, 5)),
        ("multiply", (4, 1), (5,)),
        ("matmul", (4, 5), (5, 3)),
        ("matmul", (4, 5), (5,)),
    ],
)
def test_products_are_exact_over_the_ring_in_one_round(words, rounds, name, left, right):
    def product(party, x, y):
        return getattr(party, name)(x, y)

    a, b = words(*left), words(*right)
    result = together(lambda party, x, y: reveal(party, product(party, x, y)), a, b)
    assert_array_equal(result, getattr(np, name)(a, b), strict=True)
    assert rounds(product, left, right) == 1


def test_conjoin_is_bitwise_and(words):
    a, b = words(3, 1, 5), words(3, 2, 5)

    def work(party):
        left, right = (SharedBits(shares[party.rank], party.rank == 0) for shares in (a, b))
        return reveal(party, party.conjoin(left, right))

    assert_array_equal(
        together(work, parties=PASSIVE), np.bitwise_xor.reduce(a) & np.bitwise_xor.reduce(b)
    )


@KINDS
def test_every_party_learns_a_value_opened_to_the_parties(words, kind, join):
    shares = words(3, 2, 4)
    results = each(
        lambda party: reveal(party, kind(shares[party.rank], party.rank == 0)), parties=PASSIVE
    )
    assert_array_equal(results, [join.reduce(shares)] * 3)


@KINDS
def test_a_client_gets_fresh_shares_at_every_opening(words, kind, join):
    shares = words(3, 20)

    def work(party):
        secret = kind(shares[party.rank], party.rank == 0)
        return [party.release(secret, "rows", "requester").expand((20,)) for _ in range(2)]

    first, second = np.swapaxes(each(work, parties=PASSIVE), 0, 1)
    assert_array_equal([join.reduce(first), join.reduce(second)], [join.reduce(shares)] * 2)
    assert len(np.unique([shares, first, second])) == 3 * shares.size


def test_the_parties_hear_nothing_of_an_opening_to_a_client(rounds):
    assert rounds(lambda party, x: party.release(x, "rows", "requester"), 5) == 0


def test_every_opening_is_logged_in_order(words):
    def work(party, x):
        party.release(x, "rows", "requester")
        party.open(x[0], "a row")
        return party.openings

    log = [Opening("rows", "requester", (2, 3)), Opening("a row", PARTIES, (3,))]
    assert each(work, words(2, 3)) == [log] * 3


def test_a_toss_is_common_to_the_parties_and_new_each_time():
    ((first, second),) = set(each(lambda party: (party.toss("a"), party.toss("b"))))
    assert len(first) == 32
    assert first != second


@pytest.mark.parametrize("parties", [DEFAULT, PASSIVE], ids=["active", "passive"])
def test_gathered_bytes_may_differ_in_length_up_to_a_limit(parties):
    said = [b"", b"ends in zero\0", b"0123456789" * 3]
    heard = each(lambda party: party.gather(said[party.rank], up_to=16), parties=parties)
    assert heard == [[said[0], said[1], said[2][:16]]] * 3


@pytest.mark.parametrize("kind", [Shared, SharedBits])
def test_a_secret_neither_decides_a_branch_nor_prints_its_share(kind):
    secret = kind(np.array([123456789012345678]), True)
    assert "123456789012345678" not in repr(secret)
    with pytest.raises(TypeError, match="cannot decide a branch"):
        bool(secret)
