"""The audit and the recall policy on documents: what they find, what they show, what they cost."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from launch.experiments.benchmark import DEADLINE, Figure, against, amount, timed
from launch.experiments.data import (
    COLLECTIONS,
    RECALL_COLLECTIONS,
    PublicCollection,
    public_path,
    write_stories,
)
from launch.experiments.disclosure import (
    flipped,
    hiding_at_random,
    hiding_least_typical,
    least_shown,
    recall_run,
    shown_by_ranking,
)
from launch.matter.inputs import MatterInputs
from launch.matter.rehearsal import RehearsedMatter
from mpc.ring import Ring
from plaintext_ref.audit import least_squares
from protocol.features.corpus import Corpus
from protocol.policies.audit import Audit
from protocol.policies.recall import Recall

FOUND_AT_LEAST = {
    "Reuters grain": 95,
    "Reuters crude": 95,
    "Spam": 95,
    "Bannach-Brown": 70,
    "Nagtegaal": 65,
}
"""The percentage of documents hidden at random that the audit's ranking must find."""
_STORIES = 9_805
"""As many as Reuters has."""


def hide_a_fifth(features: Ring, truth: np.ndarray, seed: int | None) -> np.ndarray:
    """Labels that hide positives at random, or with no seed the least typical by least squares."""
    if seed is not None:
        return hiding_at_random(truth, 0.2, np.random.default_rng(seed))
    order = np.argsort(features[truth] @ least_squares(features[truth], features[~truth]))
    return flipped(truth, np.flatnonzero(truth)[order[: len(order) // 5]])


def ranking_outcome(features: Ring, truth: np.ndarray, seed: int | None) -> tuple[float, float]:
    """In percent: the hidden documents that the ranking finds, and the negatives that it shows."""
    claimed = hide_a_fifth(features, truth, seed)
    depth = Audit(sample=0).places(int((~claimed).sum()))
    shown = shown_by_ranking(features, claimed, truth, depth)
    return 100 * shown[truth & ~claimed].mean(), 100 * shown[~truth].mean()


def hidden_documents_found(quick: bool) -> Iterator[Figure]:
    """How much of a hidden fifth the audit's ranking finds in each collection, in the clear."""
    for name, published, path in _collections(FOUND_AT_LEAST, quick):
        corpus, truth = published.load(path, Audit.dimensions)
        outcomes = [ranking_outcome(corpus.features, truth, seed) for seed in range(5)]
        found, shown = np.mean(outcomes, 0)
        worst_found, worst_shown = ranking_outcome(corpus.features, truth, None)
        yield Figure(
            f"Hidden documents found, {name}",
            found,
            "percent",
            f"with {shown:.1f}% of the negatives shown; if the least typical are hidden, "
            f"{worst_found:.0f}% with {worst_shown:.1f}%",
            at_least=FOUND_AT_LEAST.get(name),
        )


def shown_to_prove_recall(quick: bool) -> Iterator[Figure]:
    """How many non-responsive documents the recall policy shows, by how the producer labels."""
    for name, published, path in _collections(RECALL_COLLECTIONS, quick):
        corpus, truth = published.load(path, Recall.dimensions)
        for conduct, share, at_random in (
            ("is right", 0, True),
            ("misses a fifth at random", 0.2, True),
            ("hides the least typical half", 0.5, False),
        ):
            seeds = range(2 if quick else 20)
            outcomes = [_recall_outcome(corpus, truth, share, at_random, seed) for seed in seeds]
            shown, recall, batches = np.mean(outcomes, 0)
            detail = f"true recall {recall:.0f}%, in {batches:.1f} batches"
            if not share:
                detail += f"; no method can show much under {least_shown(truth):.1f}%"
            title = f"{name}, if the producer {conduct}"
            yield Figure(title, shown, "percent of the others", detail)


def _recall_outcome(
    corpus: Corpus, truth: np.ndarray, share: float, at_random: bool, seed: int
) -> tuple[float, float, int]:
    """The percentages of the negatives and of the positives that are shown, and the batches."""
    random = np.random.default_rng(seed)
    if at_random:
        claimed = hiding_at_random(truth, share, random)
    else:
        claimed = hiding_least_typical(corpus.features, truth, share)
    shown, run = recall_run(corpus.features, claimed, truth, random, textless=corpus.textless)
    return 100 * shown[~truth].mean(), 100 * shown[truth].mean(), len(run.steps)


@dataclass(frozen=True)
class _MatterCost:
    documents: int
    reading_seconds: float
    seconds: float
    rankings: int
    gibibytes: float
    """The sum of every role's peak memory."""


def matter_against_reading(is_audit: bool, quick: bool) -> Iterator[Figure]:
    """A matter on shares, against reading and featurising its documents, and as they grow.

    It is an audit with a fifth hidden, or else an honest matter under the recall policy.
    """

    def measure(published: PublicCollection, path: Path) -> _MatterCost:
        dimensions = Audit.dimensions if is_audit else Recall.dimensions
        reading, (corpus, truth) = timed(lambda: published.load(path, dimensions))
        claimed = hide_a_fifth(corpus.features, truth, 0) if is_audit else truth
        terms = Audit.of({}, len(truth)) if is_audit else Recall()
        inputs = MatterInputs.of_corpus(corpus, claimed, truth)
        matter = RehearsedMatter(inputs, terms, deadline=DEADLINE)
        result = matter.play()
        assert result.audit
        memory = sum(matter.processes.peak_memory.values()) / 2**30
        return _MatterCost(len(truth), reading, result.cost.seconds, result.audit.rankings, memory)

    for name, published, path in _collections(["Reuters grain"], quick):
        published.load(path, 8)  # so that imports are not counted as reading
        real = measure(published, path)
        yield Figure(
            "Secure audit" if is_audit else "An honest matter",
            real.seconds / real.reading_seconds,
            "times reading and featurising",
            f"{name}, {real.documents:,} documents, {real.rankings} rankings: "
            f"{against(real.seconds, real.reading_seconds)}",
            at_most=5 if is_audit else 6,
        )
    with tempfile.TemporaryDirectory() as folder:
        sizes = (60, 120) if quick else (_STORIES, 10 * _STORIES)
        small, large = (measure(*write_stories(folder, size)) for size in sizes)
    unit = f"times that of {small.documents:,} synthetic documents"
    times = " against ".join(
        f"{amount(cost.seconds, 's')}, {cost.rankings} rankings" for cost in (large, small)
    )
    name = f"Time for {large.documents:,}"
    yield Figure(name, large.seconds / small.seconds, unit, times, at_most=12)
    memory = f"all roles: {against(large.gibibytes, small.gibibytes, 'GiB')}"
    yield Figure("Memory", large.gibibytes / small.gibibytes, unit, memory, at_most=12)


BENCHMARKS = {
    "audit": partial(matter_against_reading, True),
    "audit-recall": hidden_documents_found,
    "recall": partial(matter_against_reading, False),
    "recall-shown": shown_to_prove_recall,
}


def _collections(names: Iterable[str], quick: bool) -> Iterator[tuple[str, PublicCollection, Path]]:
    """Those of these collections that are on this machine, or else synthetic stories."""
    found = {name: path for name in names if not quick and (path := public_path(COLLECTIONS[name]))}
    for name, path in found.items():
        yield name, COLLECTIONS[name], path
    if not found:
        with tempfile.TemporaryDirectory() as folder:
            yield "synthetic stories", *write_stories(folder, 200 if quick else _STORIES)
