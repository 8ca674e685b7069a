"""Breaking any one function, of the product or of its twin in the reference, fails a comparison.

If the two shared a function, both would change alike, and the comparison would still pass.
"""

import importlib
import pkgutil
from collections import defaultdict
from contextlib import ExitStack
from functools import partial, wraps

import pytest
from auditing import test_ranking
from breaking import broken, functions_of, wrapped
from oracle import test_twins
from recall import test_committee

from protocol import bounds
from protocol.bounds.privacy import noise_multiplier

TWINS = [
    *(module.name for module in pkgutil.iter_modules(bounds.__path__, "protocol.bounds.")),
    "protocol.rados.boosting",
    "plaintext_ref.audit",
    "plaintext_ref.recall",
    "plaintext_ref.recall_bound",
    "plaintext_ref.rados.accounting",
    "plaintext_ref.rados.boosting",
]
FUNCTIONS = {
    name: place
    for module in TWINS
    for name, place in functions_of(importlib.import_module(module)).items()
}
DIRECT = [test for name, test in vars(test_twins).items() if name.startswith("test_")]
FLOWS = {
    "recall": [
        *(
            partial(test_committee.test_matters_equal_the_reference, labels, "plaintext")
            for labels in ("hiding", "labels a few", "honest")
        ),
        test_committee.test_unjudged_and_privileged_draws_equal_the_reference,
    ],
    "audit": [partial(test_ranking.test_matters_equal_the_reference, 9, "plaintext")],
}
forget_multipliers = noise_multiplier.cache_clear


@pytest.fixture(scope="module")
def callers():
    """The comparisons that reach each function. They all pass while nothing is broken."""
    found = defaultdict(dict)

    def noted(name, function):
        @wraps(function)
        def stand_in(*arguments, **options):
            found[name][comparison] = True
            return function(*arguments, **options)

        return stand_in

    with ExitStack() as stack:
        for name, place in FUNCTIONS.items():
            stack.enter_context(wrapped(*place, partial(noted, name)))
        for comparison in *DIRECT, *FLOWS["recall"], *FLOWS["audit"]:
            comparison()
    return found


def fails(comparison, name):
    with wrapped(*FUNCTIONS[name], broken):
        forget_multipliers()
        try:
            comparison()
        except NotImplementedError:
            raise
        except (Exception, pytest.fail.Exception):
            return True
        finally:
            forget_multipliers()
    return False


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_comparison_fails_if_this_is_broken(name, callers):
    assert any(fails(comparison, name) for comparison in callers[name])


@pytest.mark.parametrize(
    ("flow", "name"),
    [
        ("recall", "protocol.bounds.recall.next_size"),
        ("recall", "plaintext_ref.recall.next_size"),
        ("recall", "protocol.bounds.recall.Ledger.missed_at_most"),
        ("recall", "plaintext_ref.recall_bound.History.missed_at_most"),
        ("recall", "protocol.bounds.ranking.statistics_of"),
        ("recall", "plaintext_ref.recall.statistics_of"),
        ("audit", "protocol.bounds.ranking.statistics_of"),
        ("audit", "plaintext_ref.recall.statistics_of"),
    ],
)
def test_a_whole_matter_differs_from_the_reference_if_this_is_broken(flow, name):
    def statistics(function):
        """Every column's mean is moved by its deviation. A list of the wrong length is refused."""

        def stand_in(features):
            means, variances = function(features)
            moved = zip(means, variances, strict=True)
            return [mean + round(variance**0.5) for mean, variance in moved], variances

        return stand_in

    wrap = statistics if "statistics" in name else broken
    with wrapped(*FUNCTIONS[name], wrap), pytest.raises(AssertionError):
        [comparison() for comparison in FLOWS[flow]]
