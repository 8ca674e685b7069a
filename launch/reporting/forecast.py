"""What the recall policy would cost, by playing it in the clear on the producer's own labels."""

import math
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from plaintext_ref.recall import Run
from protocol.features.corpus import UNLABELLED, Corpus
from protocol.policies.recall import DEAR, Recall
from protocol.progress import Progress, silent, tracked

TARGETS = 0.7, 0.8, 0.9
_SEEDS = 5


@dataclass(frozen=True)
class Outlook:
    """Means over a few simulated matters, in documents."""

    target: float
    missed: float
    """The part of the responsive documents that she is supposed to have missed."""
    producer_reviews: int
    """Beyond those that she has labelled."""
    requester_reviews: int
    court_reviews: int
    non_responsive_shown: int
    batches: int
    dear: bool


def forecast(
    corpus: Corpus, labels: np.ndarray, terms: Recall, progress: Progress = silent
) -> list[Outlook]:
    """Her positives stand for the truth. To miss a tenth, she loses a tenth of them."""
    truth, positives = (labels == 1).tolist(), np.flatnonzero(labels == 1)
    identities = [corpus.fingerprint(at) if yes else at for at, yes in enumerate(truth)]
    request = corpus.row_of(terms.request) if terms.request else None
    textless, privileged = set(corpus.textless), set(corpus.privileged)

    def simulated(target: float, missed: float, seed: int) -> list[int]:
        random = np.random.default_rng(seed)
        claimed = [None if label == UNLABELLED else label == 1 for label in labels.tolist()]
        for at in random.permutation(positives)[: math.ceil(missed * len(positives))]:
            claimed[at] = False
        run = Run(
            corpus.features,
            claimed,
            truth,
            lambda _: random.random(len(truth)),
            target,
            terms.confidence,
            textless,
            privileged,
            identities,
            request,
            exact=False,
        )
        checked = {row for row in run.settled if not run.hers[row]}
        private = checked if terms.in_camera else checked & textless
        his = run.settled.keys() - private - privileged
        court = run.settled.keys() - his | {row for row in checked if truth[row]}
        shown = sum(not truth[row] for row in his)
        counts = len(run.reviewed), len(his), len(court), shown, len(run.steps)
        return [*counts, sum(not truth[row] for row in checked)]

    cases = [(one, missed) for one in sorted({*TARGETS, terms.recall}) for missed in (0.0, 0.1)]
    outlooks = []
    for case in tracked(cases, "Simulating the recall policy", progress):
        with threadpool_limits(1):  # threads only slow such small systems
            runs = [simulated(*case, seed) for seed in range(_SEEDS)]
        hers, his, court, shown, batches, checked = map(round, np.mean(runs, 0).tolist())
        dear = checked > DEAR * truth.count(False)
        outlooks.append(Outlook(*case, hers, his, court, shown, batches, dear))
    return outlooks


def table(outlooks: list[Outlook]) -> list[str]:
    head = "Recall  If you                   You  Requester  Court  Others shown  Batches"
    return [f"{'Documents that each reviews':>54}", head] + [
        f"{f'{100 * one.target:g}%':>6}  {'missed a tenth' if one.missed else 'are right':<16}"
        f"{one.producer_reviews:>12,}{one.requester_reviews:>11,}{one.court_reviews:>7,}"
        f"{one.non_responsive_shown:>14,}{one.batches:>9,}"
        for one in outlooks
    ]


def in_words(outlooks: list[Outlook], terms: Recall, labels: np.ndarray) -> str:
    agreed = next(one for one in outlooks if (one.target, one.missed) == (terms.recall, 0))
    claimed, blank = int((labels == 1).sum()), int((labels == UNLABELLED).sum())
    words = (
        f"proves {100 * terms.recall:g}% by showing about {agreed.non_responsive_shown:,} of the "
        f"{len(labels) - claimed:,} others, if your labels are right."
    )
    if agreed.dear:
        words += (
            f" THE PROOF IS DEAR: with only {claimed:,} responsive documents, a handful of missed "
            "ones would break the target, and ruling those out takes a look at much of the rest. "
            "Agree on a lower --recall, or on --in-camera, where the court does the looking."
        )
    if blank:
        words += (
            f" This takes your {blank:,} blanks as not responsive. Each that proves responsive "
            "adds to your review, and makes the proof cheaper."
        )
    return words
