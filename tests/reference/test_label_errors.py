"""The guarantees where labels are not separable, by brute force on small sets."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference.test_theorems import examples, is_linear, matters

from plaintext_ref.algorithm1 import critical_points_protocol
from plaintext_ref.label_errors import fits_all_but, protocol_with_errors
from plaintext_ref.points import as_points


def subsets(count, most=None):
    sizes = range((count if most is None else most) + 1)
    return [frozenset(rows) for size in sizes for rows in combinations(range(count), size)]


def fewest_errors(points, truth):
    """By trying every set of labels to flip, with a solver that the reference does not trust."""
    return next(len(flips) for flips in subsets(len(points)) if is_linear(points, truth ^ flips))


@examples(4)
@given(matters(most_points=6))
def test_no_report_withholds_anything_or_beats_the_truth(matter):
    points, truth = matter
    truthful = critical_points_protocol(points, truth, truth).disclosed
    for report in subsets(len(points)):
        ended = protocol_with_errors(points, report, truth)
        assert ended.outcome == ("verified" if report == truth else "corrected")
        assert ended.disclosed >= truthful >= truth


@examples(30)
@given(matters(), st.randoms(use_true_random=False))
def test_nor_does_any_choice_of_suspects(matter, lots):
    points, truth = matter

    def suspects(_, labels, reviewed):
        """Any row, but a responsive one only when no other is left."""
        unreviewed = sorted(labels.keys() - reviewed)
        return [lots.choice([row for row in unreviewed if row not in truth] or unreviewed)]

    report = {row for row in range(len(points)) if lots.random() < 0.3}
    ended = protocol_with_errors(points, report, truth, suspects=suspects)
    assert ended.outcome in ("verified", "corrected")
    assert ended.disclosed >= critical_points_protocol(points, truth, truth).disclosed


@pytest.mark.parametrize(
    "outliers", [1, *(pytest.param(count, marks=pytest.mark.long) for count in (0, 2))]
)
@pytest.mark.slow
def test_the_theorem_on_outliers_for_every_truth(outliers):
    """The producer hides all, so whatever arrives is the proof's doing."""
    points = np.array([[0, 0], [4, 0], [0, 4], [4, 4], [2, 1], [2, 2], [2, 2]])
    tight = 0
    for truth in subsets(len(points), 4):
        ended = protocol_with_errors(points, [], truth, outliers)
        if fewest_errors(points, truth) <= outliers:
            assert ended.outcome in ("verified", "corrected")
            most = outliers - len(ended.witnesses)
            assert len(truth - ended.disclosed) <= most
            tight += len(truth - ended.disclosed) == most
    assert tight


@examples(20)
@given(matters(), st.integers(1, 3), st.randoms(use_true_random=False))
def test_the_theorem_on_outliers_for_any_report(matter, outliers, lots):
    points, linear = matter
    truth = linear.symmetric_difference(lots.sample(range(len(points)), outliers))
    report = {row for row in range(len(points)) if (row in truth) == (lots.random() < 0.7)}
    ended = protocol_with_errors(points, report, truth, outliers)
    assert ended.outcome in ("verified", "corrected")
    assert len(truth - ended.disclosed) <= outliers - len(ended.witnesses)


def test_the_bound_on_outliers_can_be_reached():
    """Two responsive rows deep among the others are what two outliers allow."""
    points = [[x] for x in range(20)]
    ended = protocol_with_errors(points, range(16, 20), [5, 6, *range(16, 20)], outliers=2)
    assert (ended.outcome, ended.disclosed) == ("verified", set(range(13, 20)))


def test_only_settled_labels_refute_and_each_witness_is_one():
    points, truth = np.array([[x] for x in range(12)]), {1, 4, 7, 10}
    for outliers, outcome in (0, "refuted"), (1, "refuted"), (4, "verified"):
        ended = protocol_with_errors(points, truth, truth, outliers)
        assert (ended.outcome, len(ended.witnesses) > outliers) == (outcome, outcome == "refuted")
        for witness in map(sorted, ended.witnesses):
            assert ended.disclosed >= set(witness)
            assert not is_linear(points[witness], np.flatnonzero(np.isin(witness, [*truth])))


def test_more_errors_than_witnesses_leave_the_assumption_in_doubt():
    points, truth = [[x] for x in range(5)], {1, 3}
    assert not fits_all_but(as_points(points), {row: row in truth for row in range(5)}, 1)
    assert protocol_with_errors(points, truth, truth, 1).outcome == "doubted"


def test_a_choice_that_makes_no_progress_is_refused():
    points = [[0], [1], [2]]
    with pytest.raises(ValueError, match="no new row"):
        protocol_with_errors(points, [1], [1], suspects=lambda *_: [1])
    with pytest.raises(ValueError, match="no witness"):
        protocol_with_errors(points, [1], [1], witness=lambda *_: [0, 1])
