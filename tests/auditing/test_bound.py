"""The confidence bound on what is still withheld."""

import numpy as np
import pytest
from scipy.stats import hypergeom

from launch.local.samples import seeded_coin
from plaintext_ref.audit import withheld_at_most
from protocol.messaging.messages import Decision
from protocol.policies.audit import AuditRecord, assess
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


@pytest.mark.parametrize("hidden", [6, 15, 60])
def test_simulated_audits_cover_the_true_recall(hidden):
    found = [Decision(1000 + row, True, True, True) for row in range(50)]
    covered = []
    for seed in range(400):
        rows = draw_sample(seeded_coin(seed), 300, 60)
        sample = [Decision(row, False, row < hidden, row < hidden) for row in rows]
        said = assess(AuditRecord(0, [50], 300, 0.9, 0), found + sample, set())
        covered.append(said.recall_at_least <= said.responsive / (50 + hidden))
    assert np.mean(covered) >= 0.9


def test_an_unreviewed_or_textless_row_of_the_sample_counts_as_responsive():
    sample = [Decision(0, False, None, None), *(Decision(at, False, False, False) for at in (1, 2))]
    said = assess(AuditRecord(0, [0], 50, 0.95, 0), sample, textless={1, 9})
    assert (said.sample_hits, said.responsive) == (2, 0)
