"""The audit policy: what it finds, and what it costs."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from launch.bench.corpora import COLLECTIONS, PublicCollection, write_synthetic_stories
from launch.bench.figure import Figure, example_data, timed
from launch.local.inputs import MatterInputs
from launch.local.rehearsal import assign, play
from mpc.ring import Ring
from plaintext_ref.audit import least_squares, rank_until_settled
from protocol.features.corpus import Corpus
from protocol.policies import Terms
from protocol.policies.audit import Audit
from protocol.progress import silent

Matter = Callable[[Corpus, np.ndarray], tuple[np.ndarray, Terms]]
"""From the documents and their true labels to the producer's labels and the terms."""

FOUND_AT_LEAST = dict(zip(COLLECTIONS, (95, 95, 95, 70, 65), strict=False))


def hide_a_fifth(features: Ring, truth: np.ndarray, seed: int | None) -> np.ndarray:
    """Labels that hide positives at random, or without a seed the least typical ones."""
    positives = np.flatnonzero(truth)
    if seed is None:
        order = np.argsort(features[positives] @ least_squares(features[truth], features[~truth]))
    else:
        order = np.random.default_rng(seed).permutation(len(positives))
    labels = truth.copy()
    labels[positives[order[: len(positives) // 5]]] = False
    return labels


def ranking_outcome(features: Ring, truth: np.ndarray, seed: int | None) -> tuple[float, float]:
    """In percent: the hidden documents that the ranking finds, and the negatives that it shows."""
    labels = hide_a_fifth(features, truth, seed)
    depth = Audit(sample=0).places(int((~labels).sum()))
    ranking = rank_until_settled(features, np.flatnonzero(labels), np.flatnonzero(truth), depth)
    shown = np.isin(np.arange(len(truth)), list(frozenset[int]().union(*ranking.shown)))
    return 100 * shown[truth & ~labels].mean(), 100 * shown[~truth].mean()


def hidden_documents_found(quick: bool) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        for name, published, path in available(quick, Path(folder), list(FOUND_AT_LEAST)):
            corpus, truth = published.load(path, Audit.dimensions)
            outcomes = [ranking_outcome(corpus.features, truth, seed) for seed in range(5)]
            found, shown = np.mean(outcomes, 0)
            worst = ranking_outcome(corpus.features, truth, None)
            yield Figure(
                f"Hidden documents found, {name}",
                found,
                "percent",
                f"with {shown:.1f}% of the negatives shown; if the least typical are hidden, "
                f"{worst[0]:.0f}% with {worst[1]:.1f}%",
                at_least=FOUND_AT_LEAST.get(name),
            )


@dataclass(frozen=True)
class _Measured:
    documents: int
    reading: float
    audit: float
    rankings: int
    memory: int


def audit_against_reading(quick: bool) -> Iterator[Figure]:
    return against_reading(quick, _audit, "Secure audit", 5, Audit.dimensions)


def _audit(corpus: Corpus, truth: np.ndarray) -> tuple[np.ndarray, Terms]:
    return hide_a_fifth(corpus.features, truth, 0), Audit.of({}, len(truth))


def against_reading(
    quick: bool, matter: Matter, title: str, at_most: float, dimensions: int
) -> Iterator[Figure]:
    measure = partial(_measure, matter, dimensions)
    with tempfile.TemporaryDirectory() as folder:
        name, published, path = next(available(quick, Path(folder), ["Reuters grain"]))
        published.load(path, 8)  # so that imports are not counted as reading
        real = measure(published, path)
        sizes = (60, 120) if quick else (9_805, 98_050)
        paths = [Path(folder, f"{size}.csv") for size in sizes]
        small, large = map(measure, map(write_synthetic_stories, paths, sizes), paths)
    yield Figure(
        title,
        real.audit / real.reading,
        "times reading and featurising",
        f"{name}, {real.documents:,} documents, {real.rankings} rankings: {real.audit:.1f} s "
        f"against {real.reading:.1f} s",
        at_most=at_most,
    )
    unit = f"times that of {small.documents:,} synthetic documents"
    times = " against ".join(
        f"{one.audit:.1f} s, {one.rankings} rankings" for one in (large, small)
    )
    yield Figure(
        f"Time for {large.documents:,}", large.audit / small.audit, unit, times, at_most=12
    )
    memory = f"all roles: {large.memory / 2**30:.2f} GiB against {small.memory / 2**30:.2f} GiB"
    yield Figure("Memory", large.memory / small.memory, unit, memory, at_most=12)


def available(
    quick: bool, folder: Path, names: list[str]
) -> Iterator[tuple[str, PublicCollection, Path]]:
    paths = {name: example_data(COLLECTIONS[name].file) for name in names if not quick}
    yield from ((name, COLLECTIONS[name], path) for name, path in paths.items() if path)
    if not any(paths.values()):
        path = folder / "stories.csv"
        yield "synthetic stories", write_synthetic_stories(path, 200 if quick else 9_805), path


def _measure(matter: Matter, dimensions: int, published: PublicCollection, path: Path) -> _Measured:
    reading, (corpus, truth) = timed(lambda: published.load(path, dimensions))
    labels, terms = matter(corpus, truth)
    simulation = assign(inputs := MatterInputs.of_corpus(corpus, labels, truth), terms, "mpc", 120)
    result = play(inputs, simulation, silent)
    assert result.audit
    memory = sum(simulation.peak_memory.values())
    return _Measured(len(truth), reading, result.cost.seconds, result.audit.rankings, memory)
