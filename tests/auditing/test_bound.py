"""The confidence bound on what is still withheld."""

from functools import cache

import msgspec
import numpy as np
import pytest
from scipy.stats import hypergeom
from staging import corpus_of

from launch.matter.samples import seeded_coin
from protocol.bounds.recall import withheld_at_most
from protocol.messaging.messages import Closing, Decision
from protocol.policies.assurance import Examined, Stage
from protocol.policies.audit import Audit
from protocol.policies.policy import Evidence
from protocol.policies.proceedings import draw_sample


@pytest.mark.parametrize(("population", "sample"), [(1, 1), (30, 0), (30, 7), (200, 40), (25, 25)])
@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.999])
def test_it_covers_every_truth_as_often_as_it_claims(population, sample, confidence):
    hits = np.arange(sample + 1)
    bounds = np.array([withheld_at_most(population, sample, int(x), confidence) for x in hits])
    for total in range(population + 1):
        chances = hypergeom.pmf(hits, population, total, sample) if sample else np.ones(1)
        assert chances[total - hits > bounds].sum() <= 1 - confidence + 1e-12


def test_it_is_no_larger_than_it_must_be():
    bound = withheld_at_most(9000, 400, 2, 0.95)
    assert hypergeom.cdf(2, 9000, bound + 2, 400) > 0.05 >= hypergeom.cdf(2, 9000, bound + 3, 400)


@cache
def collection(count):
    corpus = corpus_of(np.arange(count)[:, None])
    return corpus.featuriser, [corpus.document(row) for row in range(count)]


def assessed(sample, population, confidence):
    """The bound of an audit in which 5 claimed documents were found, and then this sample."""
    found = [Decision(population + row, True, True, True) for row in range(5)]
    stages = [
        Stage(kind, [decision.row for decision in decisions])
        for kind, decisions in (("claimed", found), ("sample", sample))
    ]
    record = msgspec.to_builtins(Examined(population + 5, stages, 0, False, earlier_samples=0))
    featuriser, documents = collection(population + 5)
    received = {decision.row: documents[decision.row] for decision in (*found, *sample)}
    closing = Closing("audited", decisions=found + sample, audit=record)
    evidence = Evidence(closing, received, featuriser, set(), [])
    return Audit(sample=len(sample), confidence=confidence).assess(evidence)


@pytest.mark.parametrize("hidden", [6, 15, 60])
@pytest.mark.slow_but("15")
def test_simulated_audits_cover_the_true_recall(hidden):
    covered = []
    for seed in range(400):
        rows = draw_sample(seeded_coin(seed), 300, 60)
        said = assessed(
            [Decision(row, False, row < hidden, row < hidden) for row in rows], 300, 0.9
        )
        covered.append(said.recall_at_least <= said.responsive / (5 + hidden))
    assert np.mean(covered) >= 0.9


def test_an_undecided_row_of_the_sample_is_a_hit_and_is_not_delivered():
    sample = [Decision(0, False, None, None), *(Decision(at, False, False, False) for at in (1, 2))]
    said = assessed(sample, 50, 0.95)
    assert (said.sample_hits, said.responsive) == (1, 5)
