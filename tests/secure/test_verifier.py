"""Bounds hold at both ends and fail just past them, and only the verdict is opened."""

import numpy as np
import pytest
from three_parties import PASSIVE, each, together

from mpc.circuits.compare import BATCH
from mpc.circuits.verifier import Bound, CheckFailed, Verifier
from mpc.party import PARTIES, Opening

# An interval of 2^k values is tested from one side, and any other from both.
INTERVALS = [
    (0, 0),
    (0, 1),
    (0, 2),
    (-7, -3),
    (-(2**16), 2**16 - 1),
    (-(2**16), 2**16),
    (1, 2**62),
    (1, 2**62 - 1),
]


def complaint_of(verifier):
    try:
        verifier.conclude()
    except CheckFailed as failure:
        return str(failure)
    return None


def verdict(*calls, parties=None):
    """The complaint that all parties raise, or None. A call lists (values, low, high, text)."""

    def work(party, *shared):
        verifier, secrets = Verifier(party), iter(shared)
        for call in calls:
            verifier.require(*(Bound(next(secrets), *rest) for _, *rest in call))
        return complaint_of(verifier)

    secrets = [values for call in calls for values, *_ in call]
    (agreed,) = set(each(work, *secrets, parties=parties))
    return agreed


@pytest.mark.parametrize(("low", "high"), INTERVALS)
def test_values_up_to_both_ends_pass(rng, low, high):
    values = [low, high, *rng.integers(low, high + 1, 100)]
    assert verdict([(values, low, high, "out")]) is None


@pytest.mark.parametrize(("low", "high"), INTERVALS)
def test_one_value_just_past_an_end_or_far_away_fails(low, high):
    for stray in (low - 1, high + 1, -(2**63), 2**63 - 1):
        assert verdict([([low, stray, high], low, high, "out")]) == "out", stray


@pytest.mark.parametrize(("value", "expected"), [(-1, "bit"), (0, None), (1, None), (2, "bit")])
def test_a_narrow_bound_stays_exact_beside_a_wide_one(value, expected):
    assert verdict([([2**40], 0, 2**40, "wide"), ([value], 0, 1, "bit")]) == expected


@pytest.mark.parametrize("stray_at", [None, 0, BATCH + 63])
def test_one_stray_value_is_found_in_either_batch(stray_at):
    values = np.arange(BATCH + 64) == stray_at
    found = verdict([(2 * values, 0, 1, "out")], parties=PASSIVE)
    assert found == (None if stray_at is None else "out")


@pytest.mark.parametrize("calls", [[[2], [0]], [[0], [2]], [[2], [2]], [[2] * 128]])
def test_a_failure_is_neither_forgotten_nor_cancelled_by_another(calls):
    assert verdict(*([(values, 0, 1, "out")] for values in calls)) == "out"


def test_the_first_broken_bound_is_the_one_raised():
    assert verdict([([1] * 65, 0, 1, "a"), ([2], 0, 1, "b")], [([2], 0, 1, "c")]) == "b"


def test_a_bound_on_no_values_holds():
    assert verdict([([], 1, 5, "out")]) is None


def test_concluding_starts_afresh():
    def work(party, values):
        verifier = Verifier(party)
        verifier.require(Bound(values, 0, 1, "out"))
        return complaint_of(verifier), complaint_of(verifier)

    assert together(work, [2]) == ("out", None)


def test_only_coins_and_one_verdict_for_each_complaint_are_opened():
    def work(party, values):
        verifier = Verifier(party)
        verifier.require(Bound(values, 0, 1, "a"), Bound(values, 0, 500, "b"))
        verifier.require(Bound(values, 0, 2, "a"))
        complaint_of(verifier)
        return party.openings

    coin = Opening("coin for a check", PARTIES, (4,))
    assert together(work, np.arange(200)) == [coin, coin, Opening("verdicts", PARTIES, (2,))]


def test_the_widest_bounds_share_nine_rounds(rounds):
    def work(party, values):
        Verifier(party).require(Bound(values, 1, 2**62, "a"), Bound(values, 0, 1, "b"))

    assert rounds(work, 100) == 9
