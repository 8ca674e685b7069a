"""What the benchmarks need of the runner, until it offers these itself."""

from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection

import cloudpickle
import msgspec

from launch.engine import Parties
from launch.local import role_process
from launch.local.fork_server import shared_fork_server
from launch.local.inputs import MatterInputs
from launch.local.parts import ProducerWork, RoleContext
from launch.local.rehearsal import assign, play
from launch.local.rehearsed_discovery import checked_sample
from launch.local.simulation import Simulation
from launch.net.network import Network
from launch.result import Cost, Result
from protocol.policies import Terms
from protocol.policies.discovery import Discovery
from protocol.progress import silent
from protocol.roles import PRODUCER, committee


class _Call(msgspec.Struct, tag=True):
    function: bytes

    def play(self, context: RoleContext) -> list[float]:
        return cloudpickle.loads(self.function)(context.network)


def main(launcher: Connection) -> None:
    """The life of a party's process."""
    role_process.main(launcher, _Call)


def on_each_party(
    function: Callable[[Network], list[float]], engine: Parties, deadline: float
) -> tuple[list[list[float]], Cost]:
    """What the function returns in each party, by rank, and the cost of the run."""
    part = shared_fork_server(__name__, "mpc.engines.trio"), _Call(cloudpickle.dumps(function))
    names = committee(engine.count)
    simulation = Simulation(dict.fromkeys(names, part), names, deadline, None, engine)
    cost = simulation.run(lambda role, ids: [], silent)
    return [simulation.result(party, list[float]) for party in names], cost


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
    simulation = assign(inputs, terms, engine, deadline, sample=sample)
    result = play(inputs, simulation, silent)
    work = simulation.result(PRODUCER, ProducerWork)
    return result, Usage(simulation.peak_memory, work.solve_seconds, work.weights)
