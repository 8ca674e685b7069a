"""The paper's theorems, on grids so coarse that ties and duplicates are the rule."""

from itertools import combinations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from plaintext_ref.algorithm1 import critical_points_protocol
from plaintext_ref.critical_points import critical_points, leak


def examples(count):
    return settings(max_examples=count, derandomize=True, deadline=None, database=None)


@st.composite
def matters(draw, most_points=12, labellings=1):
    """Points, followed by the positive rows of one or more linear classifiers."""
    vectors = st.tuples(*[st.integers(-2, 2)] * draw(st.integers(1, 3)))
    points = draw(st.lists(vectors, min_size=3, max_size=most_points - 2))
    points = np.array(
        draw(st.permutations(points + draw(st.lists(st.sampled_from(points), max_size=2))))
    )

    def positives():
        scores = points @ draw(vectors.filter(any))
        threshold = draw(st.sampled_from([*np.unique(scores), scores.max() + 1]))
        return frozenset(np.flatnonzero(scores >= threshold).tolist())

    return points, *(positives() for _ in range(labellings))


@examples(60)
@given(matters())
def test_theorem_7_nothing_leaks_beyond_the_critical_points(matter):
    points, positives = matter
    critical = critical_points(points, positives)
    assert leak(points, positives, critical) == positives | critical


@examples(30)
@given(matters())
def test_every_critical_point_is_needed(matter):
    points, positives = matter
    critical = critical_points(points, positives)
    assert not critical & positives
    for row in critical:
        assert row in leak(points, positives, critical - {row})


def is_linear(points, positives):
    """By HiGHS, which shares nothing with the reference and is reliable on so small a grid."""
    signs = np.where(np.isin(np.arange(len(points)), list(positives)), 1, -1)
    signed = signs[:, None] * np.column_stack([points, np.ones(len(points))])
    found = linprog(np.zeros(signed.shape[1]), -signed, -np.ones(len(points)), bounds=(None, None))
    assert found.status in (0, 2)  # solved, or infeasible
    return found.status == 0


@examples(60)
@given(matters())
def test_theorem_6_the_truth_discloses_only_what_any_correct_protocol_must(matter):
    """A negative must be shown if the truth might as well have been that it alone is hidden.

    Nothing else tells those two worlds apart. One copy of each such point is enough.
    """
    points, truth = matter
    result = critical_points_protocol(points, truth, truth)
    assert result.outcome == "verified"
    assert result.disclosed >= truth
    needed = [
        point
        for point in {tuple(x) for row, x in enumerate(points) if row not in truth}
        if is_linear(points, truth | set(np.flatnonzero((points == point).all(1))))
    ]
    assert sorted(tuple(points[row]) for row in result.disclosed - truth) == sorted(needed)


@examples(60)
@given(matters(labellings=2))
def test_theorem_6_a_separable_lie_is_corrected_and_gains_nothing(matter):
    points, truth, report = matter
    result = critical_points_protocol(points, report, truth)
    assert result.outcome == ("verified" if report == truth else "corrected")
    assert result.disclosed >= truth | critical_points(points, truth)


@examples(15)
@given(matters(most_points=6))
def test_theorem_6_no_report_at_all_beats_the_truth(matter):
    points, truth = matter
    truthful = critical_points_protocol(points, truth, truth).disclosed
    rows = range(len(points))
    for report in (subset for size in range(len(rows) + 1) for subset in combinations(rows, size)):
        result = critical_points_protocol(points, report, truth)
        assert result.disclosed >= truth
        # This holds for rows, not just for vectors: copies are shown all together or by the first.
        assert result.disclosed >= truthful
        assert (result.outcome == "verified") == (set(report) == truth)


@examples(30)
@given(matters(), st.sampled_from([10**9, -(10**400)]), st.sampled_from([-3, 10**30]))
def test_shifting_and_scaling_a_column_changes_nothing(matter, shift, scale):
    points, positives = matter
    moved = [[first * scale + shift, *rest] for first, *rest in points.tolist()]
    assert critical_points(moved, positives) == critical_points(points, positives)
