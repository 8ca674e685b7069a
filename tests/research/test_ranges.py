"""The trial run refuses what would be wrong on shares, and nothing else."""

import numpy as np
import pytest

import minimal_disclosure as md
from minimal_disclosure.shares import (
    Shared,
    absolute,
    arg_min,
    compute,
    is_negative,
    one_hot,
    select,
)
from minimal_disclosure.shares import fixed_point as fp
from mpc.engines.clear import TrialParty
from mpc.party import OutOfRange

ONE, TOP = fp.ONE, 2**63 - 1


def tried(work, values, modular=False):
    party = TrialParty(modular)
    return party.value(work(party, party.constant(np.array(values))), "the result").tolist()


def narrow(party, x):
    return fp.product(party, x, x)


def wide(party, x):
    return fp.multiply(party, x[:, None], x) + fp.multiply(party, x[0], x[1])


def squared(party, x):
    return party.multiply(x, x)


def mantissa(party, x):
    return fp.mantissa(party, x[0], x[1], 40)


# The operation, inputs at the end of its range, their result, inputs just past it, and the message.
EDGES = [
    (narrow, [3 * ONE // 2], [9 * ONE // 4], [2 * ONE], r"fixed_point.product .* below 4.* got 4"),
    (lambda p, x: fp.multiply(p, x[0], x[1]), [2**61, ONE], 2**61, [2**61, ONE + 1], "multiply"),
    (lambda p, x: fp.multiply(p, x[0], x[1]), [0, 2**61], 0, [0, 2**61 + 1], r"up to 2\^31"),
    (squared, [3037000499], [3037000499**2], [3037000500], r"party.multiply .*2\^63"),
    (lambda p, x: p.matmul(x, x), [2**31, 0], 2**62, [2**31, 2**31], "party.matmul"),
    (lambda p, x: p.matmul(x, x) * 2**59, [3, 2], 13 * 2**59, [4, 0], "the result"),
    (lambda p, x: p.truncate(x, 4), [2**62 - 16], [2**58 - 1], [2**62 - 15], "party.truncate"),
    (lambda p, x: x + 1, [TOP - 1], [TOP], [TOP], "the result"),
    (lambda p, x: -x, [-TOP], [TOP], [-TOP - 1], "the result"),
    (lambda p, x: x[0] * 2**32, [-(2**31)], -(2**63), [2**31], "the result"),
    (lambda p, x: x.sum(0) * 2, [2**61, 0], 2**62, [2**61, 2**61], "the result"),
    (lambda p, x: x @ np.array([2, 1]), [2**61, 1], 2**62 + 1, [2**62, 0], "the result"),
    (lambda p, x: Shared.stack([x, x]).sum(0), [2**61], [2**62], [2**62], "the result"),
    (lambda p, x: x.map(np.cumsum), [TOP, 0], [TOP, TOP], [TOP, 1], "the result"),
    (lambda p, x: is_negative(p, x) * 2**62 * 2, [0], [0], [-1], "the result"),
    (lambda p, x: p.constant(p.open(x * 2, "x")), [2**61], [2**62], [2**62], "opened"),
    (lambda p, x: is_negative(p, x[0] - x[1]), [-TOP, 1], 1, [-TOP, 2], "is_negative"),
    (lambda p, x: is_negative(p, x, 8), [-128, 127], [1, 0], [128], r"\[-2\^7, 2\^7\).* got 128"),
    (absolute, [-TOP], [TOP], [-TOP - 1], "absolute"),
    (lambda p, x: absolute(p, x, 8), [-128], [128], [-129], "absolute"),
    (lambda p, x: select(p, *x), [1, TOP, -TOP], TOP, [2, 1, 0], "select .* 0 or 1"),
    (lambda p, x: arg_min(p, x, 8)[1], [1127, 1000], 1000, [1128, 1000], "arg_min"),
    (lambda p, x: arg_min(p, x)[0], [TOP, 0], [0, 1], [TOP, -1], "arg_min"),
    (lambda p, x: one_hot(p, x, 3), [2], [[0, 0, 1]], [3], r"one_hot .* range\(3\)"),
    (lambda p, x: one_hot(p, x, 3), [0], [[1, 0, 0]], [-1], "one_hot"),
    (lambda p, x: fp.magnitude(p, x, 8).length, [-255], [8], [256], "magnitude"),
    (mantissa, [3, 2**38], 3 * ONE // 4, [4, 2**38], "mantissa"),
    (
        lambda p, x: fp.reciprocal(p, x, 0.5, 1),
        [ONE // 2],
        [pytest.approx(2 * ONE, abs=4)],
        [ONE + 1],
        r"reciprocal .* \[0.5, 1\]",
    ),
    (fp.half_log_odds, [0], [pytest.approx(0, abs=256)], [-1], "half_log_odds"),
]


@pytest.mark.parametrize(("work", "inside", "result", "outside", "message"), EDGES)
def test_each_range_ends_where_it_says(work, inside, result, outside, message):
    assert tried(work, inside) == result
    with pytest.raises(OutOfRange, match=message):
        tried(work, outside)


@pytest.mark.parametrize(
    "work",
    [
        lambda p, x: is_negative(p, x, 1),
        lambda p, x: is_negative(p, x, 65),
        lambda p, x: p.truncate(x, 0),
        lambda p, x: fp.magnitude(p, x, 63),
        lambda p, x: fp.mantissa(p, x, x, 30),
    ],
)
def test_a_number_of_bits_that_no_circuit_has_is_refused(work):
    with pytest.raises(OutOfRange, match=r"takes \d+ to \d+"):
        tried(work, [0])


def test_a_sum_that_comes_back_into_the_ring_is_right():
    assert tried(lambda party, x: x + x - x, [TOP]) == [TOP]


@pytest.mark.parametrize("modular", [False, True])
def test_three_times_three_is_never_minus_seven(modular):
    with pytest.raises(md.BadInput, match=r"fixed_point.product .* got 9"):
        compute(narrow, [3 * ONE], modular=modular)


@pytest.mark.parametrize("engine", ["mpc", "plaintext", md.Parties(2)], ids=str)
def test_the_recommended_product_is_right_and_opens_nothing(engine):
    x = np.array([3, -1000.5])
    done = compute(wide, (x * ONE).astype(int), engine=engine)
    assert (done.value / ONE).tolist() == (np.outer(x, x) + x[0] * x[1]).tolist()
    assert [opening.what for opening in done.openings] == ["result"]


def test_the_ring_wraps_only_where_that_is_meant():
    large = np.array([2**63 + 3], np.uint64)
    with pytest.raises(md.BadInput, match="an input must lie"):
        compute(squared, large)
    with pytest.raises(md.BadInput, match=r"party\.multiply"):
        compute(squared, [2**40])
    assert compute(squared, large, modular=True, engine="plaintext").value.tolist() == [9]
