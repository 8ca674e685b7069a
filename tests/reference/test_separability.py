from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plaintext_ref import separability
from plaintext_ref.points import as_points
from plaintext_ref.separability import Hyperplane, Overlap, certify, separable, solve_exactly

APART = [(2, 2), (3, 1)], [(0, 0), (1, 1), (0, 2)]
CROSSED = [(0, 0), (1, 1)], [(0, 1), (1, 0)]


@st.composite
def two_classes(draw):
    coordinate = st.integers(-2, 2)
    if draw(st.booleans()):
        coordinate = st.builds(lambda coarse, fine: coarse * 10**20 + fine, coordinate, coordinate)
    points = st.lists(st.tuples(*[coordinate] * draw(st.integers(0, 4))), min_size=1, max_size=7)
    return draw(points), draw(points)


def noisy_plane(noise):
    random = np.random.default_rng(0)
    points = random.integers(-(2**16), 2**16, (120, 10))
    positive = points.sum(axis=1) + noise * random.normal(size=120) > 0
    return as_points(points[positive]), as_points(points[~positive])


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(two_classes())
def test_the_simplex_alone_proves_the_same_answer(classes):
    hinted, exact = certify(*classes), solve_exactly(*classes)
    assert hinted.holds_for(*classes)
    assert exact.holds_for(*classes)
    assert type(hinted) is type(exact)


@pytest.mark.parametrize(("noise", "kind"), [(0, Hyperplane), (10**6, Overlap)])
def test_the_simplex_copes_with_many_pivots(noise, kind):
    classes = noisy_plane(noise)
    certificate = solve_exactly(*classes)
    assert isinstance(certificate, kind)
    assert certificate.holds_for(*classes)


@pytest.mark.parametrize(("noise", "expected"), [(0, True), (10**6, False)])
@pytest.mark.parametrize("offset", [0, 10**30])
def test_ordinary_data_never_needs_the_simplex(monkeypatch, noise, expected, offset):
    monkeypatch.delattr(separability, "solve_exactly")
    classes = (np.array(points, dtype=object) + offset for points in noisy_plane(noise))
    assert separable(*classes) == expected


@pytest.mark.parametrize("size", [10**9, 10**15, 10**400], ids=["1e9", "1e15", "1e400"])
@pytest.mark.parametrize(("height", "expected"), [(1, True), (0, False), (-1, False)])
def test_one_unit_decides_at_any_scale(size, height, expected):
    triangle = [(-size, -size), (size, size), (size, -size)]
    assert separable([(7, 7 + height)], triangle) == expected


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint64])
def test_the_ends_of_a_numpy_type_do_not_overflow(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    points = np.array([[low], [high - 1], [high]], dtype=dtype)
    assert separable(points[[2]], points[[0, 1]])
    assert not separable(points[[1]], points[[0, 2]])


@pytest.mark.parametrize("classes", [([], [(1, 2)]), ([(1, 2)], []), ([], [])])
def test_an_empty_class_is_separable(classes):
    assert separable(*classes)
    assert certify(*classes).holds_for(*classes)


@pytest.mark.parametrize("value", [0.0, 1.0, -1.0, 1e308, np.nan, np.inf])
@pytest.mark.parametrize("success", [True, False])
def test_a_lying_or_failing_solver_changes_no_answer(monkeypatch, success, value):
    calls = []

    def linprog(costs, b_eq, **_):
        calls.append(costs)
        duals = SimpleNamespace(marginals=np.full(len(b_eq), value))
        return SimpleNamespace(success=success, x=np.full(len(costs), value), eqlin=duals)

    monkeypatch.setattr("scipy.optimize.linprog", linprog)
    assert separable(*APART)
    assert not separable(*CROSSED)
    assert len(calls) == 2


def test_even_the_simplex_is_not_believed(monkeypatch):
    monkeypatch.setattr(separability, "guess_certificates", lambda *_: [])
    monkeypatch.setattr(separability, "solve_exactly", lambda *_: Hyperplane((1, 1), 1))
    with pytest.raises(RuntimeError, match="false certificate"):
        separable(*CROSSED)


def test_floats_are_refused_rather_than_rounded():
    with pytest.raises(TypeError, match="integer"):
        separable(np.array([[0.25]]), np.array([[0.5]]))


@pytest.mark.parametrize("classes", [([(1,), (1, 2)], []), ([(1,)], [(1, 2)])])
def test_mixed_dimensions_are_refused(classes):
    with pytest.raises(ValueError, match="number of coordinates"):
        separable(*classes)
