"""The producer's solver against `plaintext_ref`, with which it shares no code."""

import numpy as np
import pytest
from staging import corpus_of, honest, random_matter, stage

from mpc import budget
from plaintext_ref.critical_points import critical_points, leak
from plaintext_ref.separability import separable
from protocol.errors import Undecided
from protocol.solving.certificates import certify_labels, certify_leak
from protocol.solving.cone import Cone, Inside


def assert_holds(certificate, features, positive):
    rays = budget.rays(features, positive).astype(object)
    for row, (support, weights) in certificate.weights.items():
        assert set(support) <= set(certificate.rays)
        assert (weights >= 0).all()
        one = budget.WEIGHT_ONE << budget.EXTRA_BITS
        residual = weights.astype(object) @ rays[support] - rays[row] * one
        assert abs(residual).max() <= budget.max_residual(features.shape[1])


@pytest.mark.parametrize("seed", range(100, 160))
def test_critical_points_and_leak_on_degenerate_data(seed):
    values, labels, truth = random_matter(seed)
    features = corpus_of(values).features
    first = certify_labels(features, labels)
    assert (first is not None) == separable(features[labels], features[~labels])
    if first:
        positives = set(np.flatnonzero(labels))
        assert set(first.disclosed) == positives | critical_points(features, positives)
        assert_holds(first, features, labels)

        reviewed, settled = first.disclosed, truth[first.disclosed]
        second = certify_leak(features, reviewed, settled)
        expected = leak(features, reviewed[settled], reviewed[~settled])
        assert {*second.disclosed, *reviewed} == expected
        assert_holds(second, features, truth & np.isin(np.arange(len(truth)), reviewed))


@pytest.mark.parametrize("hunch", [(1, -1), (-1, 1), (1, 1), (-1, -1), (0, 0), (np.nan, 1)])
@pytest.mark.parametrize(
    ("point", "inside"), [((5, 3), True), ((2, 2), True), ((4, 0), True), ((2, 3), False)]
)
def test_a_hunch_never_changes_where_a_point_lies(point, inside, hunch):
    place = Cone(np.array([[1, 0], [1, 1]])).locate(np.array(point), np.array(hunch, float))
    assert isinstance(place, Inside) == inside


def test_a_row_whose_weights_do_not_fit_is_disclosed_and_counted():
    # The third point is 100,000 times the gap between the first two away from them.
    values, labels = [[50_001], [50_000], [-50_000]], [1, 0, 0]
    matter = stage(honest(values, labels), labels)
    assert (matter.outcome, matter.disclosed) == ("verified", {0, 1, 2})
    assert matter.requester.closing.uncertified == 1


def test_large_weights_get_all_their_bits():
    features, labels = np.array([[30_002], [29_999], [-30_000]]), np.array([True, False, False])
    certificate = certify_labels(features, labels)
    assert (list(certificate.disclosed), certificate.uncertified) == ([0, 1], 0)
    assert_holds(certificate, features, labels)


def test_a_margin_too_thin_for_the_ring_stops_with_no_blame():
    # Each pair of rows forces a coefficient to be 60,000 times the one before.
    values, labels = [[0] * 5, [1, 0, 0, 0, 0]], [0, 1]
    for axis in range(4):
        for sign in (1, -1):
            values.append(np.roll([-60_000 * sign, sign, 0, 0, 0], axis).tolist())
            labels.append(sign > 0)
    features, positive = corpus_of(values).features, np.array(labels, bool)
    assert separable(features[positive], features[~positive])
    matter = stage(honest(values, labels), labels)
    assert all(isinstance(ending, Undecided) for ending in matter.endings.values())
    assert not matter.disclosed
