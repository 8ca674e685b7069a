"""What the benchmarks need of the runner, until it offers these itself."""

from collections.abc import Callable
from dataclasses import dataclass

from launch.engine import Cost, Parties
from launch.matter.discovery import checked_sample
from launch.matter.inputs import MatterInputs
from launch.matter.rehearsal import RehearsedMatter
from launch.net.network import Network
from launch.result import Result
from launch.session.rehearsal import Rehearsal
from protocol.policies import Terms
from protocol.policies.discovery import Discovery


def on_each_party(
    function: Callable[[Network], list[float]], engine: Parties, deadline: float
) -> tuple[list[list[float]], Cost]:
    """What the function returns in each party, by rank, and the cost of the run."""
    parties = Rehearsal({}, lambda seat: function(seat.network), engine, deadline)
    cost = parties.run()
    return [parties.result(party, list[float]) for party in parties.parties], cost


@dataclass(frozen=True)
class Usage:
    """What a rehearsal's roles used."""

    peak_memory: dict[str, int]
    solve_seconds: float
    weights: int


def metered(
    inputs: MatterInputs, terms: Terms, engine: Parties, deadline: float
) -> tuple[Result, Usage]:
    """A rehearsal's result, and what its roles used."""
    sample = checked_sample(terms.sample, 0, inputs)[1] if isinstance(terms, Discovery) else None
    matter = RehearsedMatter(inputs, terms, engine, deadline, sample=sample)
    result, work = matter.play(), matter.producer_work
    return result, Usage(matter.processes.peak_memory, work.solve_seconds, work.weights)
