"""The oblivious solver: against one secure LP a point in MPyC, and as the rows grow."""

import importlib.util
from collections.abc import Iterator

import numpy as np

from launch.bench.certified import planted_plane
from launch.bench.figure import INSTALLING_MPYC, Figure, require, skipped
from launch.engine import Parties
from launch.local.inputs import MatterInputs
from launch.local.rehearsal import assign, play
from launch.result import Result
from mpc import budget
from protocol.policies.strict import Strict
from protocol.progress import silent

_TIMED_PROGRAMS = 2


def solver_against_mpyc(quick: bool) -> Iterator[Figure]:
    few, many, dimensions = (8, 16, 1) if quick else (400, 4_000, 8)
    (small, _), (large, memory) = _matter(few, dimensions), _matter(many, dimensions)
    yield Figure(
        "Oblivious solver, bytes for each row",
        (large.cost.bytes / many) / (small.cost.bytes / few),
        f"times those at {few:,} rows (rows squared would give {many // few})",
        "; ".join(
            f"{one.documents:,} x {dimensions}: {one.cost.seconds:.0f} s, {one.cost.rounds:,} "
            f"rounds, {one.cost.bytes / 1e9:.1f} GB, {one.uncertified} undecided"
            for one in (small, large)
        ),
    )
    yield Figure("A party's peak memory", memory / 2**30, "GiB", f"{many:,} rows", at_most=2)
    if not importlib.util.find_spec("mpyc"):
        yield skipped("Oblivious solver against MPyC", INSTALLING_MPYC)
        return
    from launch.bench.mpyc_baseline import seconds_a_program

    values, labels = planted_plane(few, dimensions)
    rays = budget.rays(MatterInputs.of_table(values, labels).producer.corpus().features, labels)
    negatives = np.flatnonzero(~labels).tolist()
    each, safe = seconds_a_program(rays, negatives[:_TIMED_PROGRAMS])
    withheld = [str(row + 1) not in small.disclosed for row in negatives[:_TIMED_PROGRAMS]]
    require(safe == withheld, "MPyC's verdicts differ from ours")
    yield Figure(
        "Oblivious solver",
        each * len(negatives) / small.cost.seconds,
        "times as fast as one LP a point in MPyC",
        f"{few:,} x {dimensions}: {_TIMED_PROGRAMS} of MPyC's {len(negatives)} LPs were timed, at "
        f"{each:.1f} s each, and scaled",
        at_least=30,
    )


def _matter(count: int, dimensions: int) -> tuple[Result, int]:
    inputs = MatterInputs.of_table(*planted_plane(count, dimensions))
    simulation = assign(inputs, Strict("oblivious"), Parties(security="passive"), 120)  # as MPyC is
    result = play(inputs, simulation, silent)
    require(result.outcome == "verified", f"an honest matter ended {result.outcome}")
    return result, max(simulation.peak_memory[party] for party in simulation.parties)
