"""Discovery: classifying on shares, and a whole matter on a large corpus."""

import tempfile
from collections.abc import Iterator

from launch.bench.certified import planted_plane
from launch.bench.comparisons import among_parties
from launch.bench.figure import Figure, require
from launch.bench.party_process import OurClasses, StockClasses
from launch.local.inputs import MatterInputs
from launch.local.rehearsal import assign, play
from launch.local.rehearsed_discovery import checked_sample
from protocol.policies.discovery import Discovery
from protocol.progress import silent

_DIMENSIONS = 32


def classify_against_stock_crypten(quick: bool) -> Iterator[Figure]:
    count, repeats = (1 << 8, 1) if quick else (1 << 18, 3)
    for kind, secret in (("canonical", False), ("secret", True)):
        job = (count, _DIMENSIONS), repeats, secret
        ours, _ = among_parties(OurClasses(*job))
        with tempfile.TemporaryDirectory() as folder:
            stock, _ = among_parties(StockClasses(*job, f"{folder}/rendezvous"))
        yield Figure(
            f"Classifying with a {kind} classifier",
            stock / ours,
            "times as fast as stock CrypTen's product and comparison",
            f"{count:,} x {_DIMENSIONS}: {ours:.2f} s against {stock:.2f} s",
            at_least=3,
        )


def million_documents(quick: bool) -> Iterator[Figure]:
    few, many, sample = (100, 200, 80) if quick else (100_000, 1_000_000, 2_000)
    (small, _), (large, memory) = _matter(few, sample), _matter(many, sample)
    yield Figure(
        "Discovery, time for each document",
        (large / many) / (small / few),
        f"times that at {few:,} documents",
        f"{many:,} x {_DIMENSIONS}, sample of {sample:,}: {large:.1f} s against {small:.1f} s",
        at_most=1.3,
    )
    yield Figure(
        "A party's peak memory", memory / 2**30, "GiB", f"{many:,} x {_DIMENSIONS}", at_most=2
    )


def _matter(count: int, sample: int) -> tuple[float, int]:
    inputs = MatterInputs.of_table(*planted_plane(count, _DIMENSIONS))
    positions = checked_sample(sample, 0, inputs)[1]
    simulation = assign(inputs, Discovery(sample), "mpc", 120, sample=positions)
    result = play(inputs, simulation, silent)
    require(result.outcome == "verified", f"an honest matter ended {result.outcome}")
    return result.cost.seconds, max(simulation.peak_memory[party] for party in simulation.parties)
