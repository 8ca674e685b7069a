"""The main job: the producer's solver, the committee's checks, and starting up."""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog

from launch import api
from launch.bench.figure import Figure, require, timed
from launch.engine import Parties
from launch.local.inputs import MatterInputs
from launch.local.parts import ProducerWork
from launch.local.rehearsal import assign, play
from launch.net.roster import Distance
from mpc import budget
from mpc.engines import Security
from protocol.features.encoding import encode, fit_encoding
from protocol.policies.strict import Strict
from protocol.progress import silent
from protocol.roles import PRODUCER
from protocol.solving.certificates import certify_labels


def planted_plane(count: int, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """Gaussian points, of which the 5% furthest along a random direction are responsive."""
    random = np.random.default_rng(0)
    values = random.normal(size=(count, dimensions))
    scores = values @ random.normal(size=dimensions)
    return values, scores > np.quantile(scores, 0.95)


def solver_against_highs(quick: bool) -> Iterator[Figure]:
    from sklearn.datasets import load_digits
    from sklearn.decomposition import PCA
    from threadpoolctl import threadpool_limits

    images, digits = load_digits(return_X_y=True)
    count = 60 if quick else len(digits)
    values = PCA(16, svd_solver="full").fit_transform(images)[:count]
    features, zero = encode(values, fit_encoding(values)), digits[:count] == 0
    rays = budget.rays(features, zero) / budget.FEATURE_LIMIT

    def critical(row: int) -> bool:
        others = np.delete(rays, row, 0)
        return not linprog(np.zeros(len(others)), A_eq=others.T, b_eq=rays[row]).success

    with threadpool_limits(1):
        ours, certificate = timed(lambda: certify_labels(features, zero))
        highs, by_highs = timed(lambda: sum(map(critical, np.flatnonzero(~zero).tolist())))
    assert certificate
    found = len(certificate.disclosed) - zero.sum()
    yield Figure(
        "Producer's solver",
        highs / ours,
        "times as fast as one HiGHS LP a point",
        f"digits, {count:,} x 16: {found} critical points in {ours:.2f} s, "
        f"against {by_highs} in {highs:.1f} s",
        at_least=20,
    )


@dataclass(frozen=True)
class _Measured:
    solve: float
    committee: float
    """All the rest of the matter: sealing, sharing, checking, releasing and reviewing."""
    weights: int
    party_memory: int

    @property
    def whole(self) -> float:
        return self.solve + self.committee

    @property
    def per_weight(self) -> float:
        return self.committee / self.weights


def committee_against_solver(quick: bool) -> Iterator[Figure]:
    few, many, repeats = (100, 200, 1) if quick else (10_000, 100_000, 3)
    pairs = [(_matter(few, "active"), _matter(few, "passive")) for _ in range(repeats)]
    small, passive = sorted(pairs, key=lambda pair: pair[0].whole / pair[1].whole)[repeats // 2]
    large = _matter(many, "active")
    yield Figure(
        "An active matter",
        small.whole / passive.whole,
        "times a passive one",
        f"{few:,} x 16, whole: {small.whole:.2f} s against {passive.whole:.2f} s",
        at_most=2.5,
    )
    yield Figure(
        "A passive committee's part",
        passive.committee / passive.solve,
        "times the producer's solve",
        f"{few:,} x 16, {small.weights:,} weights: "
        f"{passive.committee:.2f} s against {passive.solve:.2f} s",
        at_most=1.5,
    )
    yield Figure(
        "Time for each weight",
        large.per_weight / small.per_weight,
        f"times that at {few:,} rows",
        f"{many:,} x 16, {large.weights:,} weights: {large.per_weight * 1e6:.2f} µs "
        f"against {small.per_weight * 1e6:.2f} µs",
        at_most=1,
    )
    yield Figure(
        "A party's peak memory", large.party_memory / 2**30, "GiB", f"{many:,} x 16", at_most=1
    )


def _matter(count: int, security: Security) -> _Measured:
    inputs = MatterInputs.of_table(*planted_plane(count, 16))
    simulation = assign(inputs, Strict(), Parties(security=security), 120)
    result = play(inputs, simulation, silent)
    outcome, cost = result.outcome, result.cost
    require(outcome == "verified", f"an honest matter ended {outcome}")
    work: ProducerWork = simulation.result(PRODUCER, ProducerWork)
    memory = max(simulation.peak_memory[party] for party in simulation.parties)
    return _Measured(work.solve_seconds, cost.seconds - work.solve_seconds, work.weights, memory)


def rounds_of_a_matter(quick: bool) -> Iterator[Figure]:
    count = 100 if quick else 5_000
    far = Parties(distance=Distance(0.04, 100e6))
    near, distant = (
        api.run(*planted_plane(count, 10), engine=one).cost for one in (Parties(), far)
    )
    yield Figure(
        "An undisputed matter",
        near.rounds,
        "rounds",
        f"{count:,} x 10, {near.bytes / 1e6:,.0f} MB: {near.seconds:.1f} s on loopback, and "
        f"{distant.seconds:.1f} s over simulated links of 40 ms and 100 Mbit/s",
        at_most=199,
    )


def demo_against_import(quick: bool) -> Iterator[Figure]:
    def seconds(*arguments: str) -> float:
        command = [sys.executable, "-P", *arguments]
        return timed(lambda: subprocess.run(command, check=True, capture_output=True))[0]

    pairs = [
        (seconds("-m", "launch", "demo", "--only", "honest"), seconds("-c", "import torch"))
        for _ in range(1 if quick else 3)
    ]
    demo, torch = map(statistics.median, zip(*pairs, strict=True))
    yield Figure(
        "One demo matter",
        demo / torch,
        "times importing torch",
        f"whole processes: {demo:.2f} s against {torch:.2f} s",
        at_most=3,
    )
