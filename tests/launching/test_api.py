import math

import numpy as np
import pytest

from launch import api
from launch.policy import AuditPolicy, RecallPolicy, policy_terms
from protocol.errors import BadInput

GOOD = {"features": [[0], [1], [2]], "labels": [-1, -1, 1], "engine": "plaintext"}


def test_plain_lists_and_default_ids():
    result = api.run(**GOOD)
    assert (result.outcome, result.documents, result.disclosed) == ("verified", 3, ["2", "3"])


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"features": [0, 1, 2]}, "a row for each document"),
        ({"features": [[0], [1, 2], [3]]}, "rectangular"),
        ({"features": [[0], ["many"], [2]]}, "real numbers"),
        ({"features": [[0], [1j], [2]]}, "real numbers"),
        ({"features": [[0], [math.nan], [2]]}, r"features\[1, 0\] is nan"),
        ({"features": [[], [], []]}, "0 features"),
        ({"labels": [0, 1]}, "each of 3 rows"),
        ({"labels": [0, 1, 2]}, r"labels\[2\] is 2"),
        ({"labels": ["no", "no", "yes"]}, "True/False"),
        ({"truth": [0, 0.5, 1]}, r"truth\[1\]"),
        ({"ids": ["a", "b", "a"]}, "'a' repeats"),
        ({"columns": ["x", "y"]}, "columns are needed"),
        ({"policy": "lenient"}, "'strict' or 'audit'"),
        ({"policy": AuditPolicy(sample=1.5)}, "a term of the policy .*sample"),
        ({"policy": RecallPolicy(0.8, 0.95, None, 0, 100)}, "a term of the policy .*in_camera"),
        ({"engine": "abacus"}, "abacus"),
        ({"deadline": 0}, "deadline"),
        ({"deadline": math.nan}, "deadline"),
    ],
)
def test_a_bad_argument_is_refused_before_anything_starts(change, complaint):
    with pytest.raises(BadInput, match=complaint):
        api.run(**GOOD | change, progress=lambda *step: pytest.fail(f"reached {step}"))


def test_a_policy_takes_numpys_numbers_and_fills_in_its_sample():
    given = AuditPolicy(1, confidence=np.float64(0.9), seed=np.int64(3), cap=np.int32(7))
    assert repr(policy_terms(given, 95)) == repr(AuditPolicy(1.0, 10, 0.9, seed=3, cap=7))
