import numpy as np
import pytest
from known_cases import EXPECTED, load_case

from plaintext_ref.algorithm1 import Disclosed, critical_points_protocol

LINE = [[0], [1], [2], [3], [4], [5]]
EVERYTHING = frozenset(range(6))


@pytest.mark.parametrize("name", EXPECTED)
def test_known_case(name):
    case = load_case(name)
    result = critical_points_protocol(
        case.features, np.flatnonzero(case.labels), np.flatnonzero(case.truth)
    )
    assert result.outcome == case.outcome
    assert [case.ids[row] for row in sorted(result.disclosed)] == case.disclosed
    assert result.overturned <= result.reviewed <= result.disclosed


@pytest.mark.parametrize(
    ("alleged", "truth", "expected"),
    [
        pytest.param({4, 5}, {4, 5}, ("verified", {3, 4, 5}, {3, 4, 5}, set()), id="truthful"),
        pytest.param({5}, {4, 5}, ("corrected", EVERYTHING, {4, 5}, {4}), id="hides one"),
        pytest.param({4, 5}, {5}, ("corrected", {3, 4, 5}, {3, 4, 5}, {4}), id="claims too many"),
        pytest.param({2}, {5}, ("not_separable", EVERYTHING, set(), set()), id="absurd report"),
        pytest.param(
            {4, 5}, {4}, ("not_separable", EVERYTHING, {3, 4, 5}, {5}), id="inseparable review"
        ),
    ],
)
def test_each_way_to_end(alleged, truth, expected):
    assert critical_points_protocol(LINE, alleged, truth) == Disclosed(*expected)


def test_an_inseparable_truth_can_go_unnoticed():
    result = critical_points_protocol(LINE, alleged_positives={5}, true_positives={1, 5})
    assert (result.outcome, result.disclosed) == ("verified", {4, 5})


def test_no_documents():
    result = critical_points_protocol([], [], [])
    assert (result.outcome, result.disclosed) == ("verified", set())
