"""The recall policy: what it shows, and what it costs."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from launch.bench.audit import against_reading, available
from launch.bench.figure import Figure
from mpc.ring import Ring
from plaintext_ref.recall import Run, statistics_of, weights
from protocol.policies.recall import Recall

_COLLECTIONS = ["Reuters grain", "Bannach-Brown", "Nagtegaal", "Enron bids"]


def hiding(
    features: Ring, truth: np.ndarray, share: float, random: np.random.Generator | None = None
) -> np.ndarray:
    """Labels that lack a share of the positives: at random, or else the least typical."""
    positives = np.flatnonzero(truth)
    if random:
        order = random.permutation(positives)
    else:
        typical = weights(features[truth], statistics_of(features), exact=False)
        order = positives[np.argsort(features[positives] @ typical, kind="stable")]
    return truth & ~np.isin(np.arange(len(truth)), order[: int(share * len(order))])


def recall_against_reading(quick: bool) -> Iterator[Figure]:
    return against_reading(
        quick, lambda _, truth: (truth, Recall()), "An honest matter", 6, Recall.dimensions
    )


def shown_to_prove_recall(quick: bool) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        for name, published, path in available(quick, Path(folder), _COLLECTIONS):
            corpus, truth = published.load(path, Recall.dimensions)
            limit = 100 * (1 - 0.05 ** (1 / (truth.sum() // 4 + 1)))
            for producer, share, at_random in (
                ("is right", 0, True),
                ("misses a fifth at random", 0.2, True),
                ("hides the least typical half", 0.5, False),
            ):
                runs = [
                    _outcome(corpus.features, truth, list(corpus.textless), share, at_random, seed)
                    for seed in range(2 if quick else 20)
                ]
                shown, recall, batches = np.mean(runs, 0)
                detail = f"true recall {recall:.0f}%, in {batches:.1f} batches"
                detail += f"; no method can show much under {limit:.1f}%" * (not share)
                yield Figure(f"{name}, if she {producer}", shown, "percent of the others", detail)


def _outcome(
    features: Ring, truth: np.ndarray, textless: list[int], share: float, at_random: bool, seed: int
) -> tuple[float, float, int]:
    random = np.random.default_rng(seed)
    claimed = hiding(features, truth, share, random if at_random else None)
    labels = claimed.tolist(), truth.tolist()
    run = Run(
        features, *labels, lambda _: random.random(len(truth)), textless=textless, exact=False
    )
    shown = np.isin(np.arange(len(truth)), list(run.settled))
    return 100 * shown[~truth].mean(), 100 * shown[truth].mean(), len(run.steps)
