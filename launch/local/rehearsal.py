"""A matter on one machine, where the launcher answers for the people who would review."""

from collections.abc import Mapping
from dataclasses import replace

from launch.engine import Engine, Parties
from launch.local.explaining import explained
from launch.local.fork_server import ForkServer, client_fork_server, party_fork_server
from launch.local.inputs import MatterInputs
from launch.local.parts import CourtPart, Part, ProducerWork, RequesterPart, TrentPart
from launch.local.simulation import Simulation
from launch.local.strategies import Strategies
from launch.matter.agreement import Agreement
from launch.result import DiscoveryResult, Receipt, Result, make_result
from mpc.party import Opening
from protocol import roles
from protocol.clients.reader import Trainer
from protocol.errors import BadInput
from protocol.features.corpus import UNLABELLED
from protocol.features.featuriser import digest
from protocol.policies import Terms
from protocol.policies.bounding import Bounding
from protocol.progress import Progress
from protocol.shelf import Spool

TRUTHFUL = Strategies()


def rehearse(
    inputs: MatterInputs,
    terms: Terms,
    engine: Engine,
    deadline: float,
    progress: Progress,
    strategies: Strategies = TRUTHFUL,
) -> Result:
    if (ranks := bool(strategies.ranker)) and not isinstance(terms, Bounding):
        raise BadInput("only the recall policy and the audit have a ranker")
    simulation = assign(inputs, inputs.checked(terms), engine, deadline, own_ranker=ranks)
    return play(inputs, simulation, progress, strategies.trainer(), strategies)


def assign(
    inputs: MatterInputs,
    terms: Terms,
    engine: Engine,
    deadline: float,
    own_learner: bool = False,
    sample: list[int] | None = None,
    own_ranker: bool = False,
) -> Simulation:
    """A matter that is ready to run. Only a producer's process is given data, and only her own."""
    producers = inputs.producers()
    agreed = digest(producers[0].featuriser) if producers[0].featuriser else None
    clients: dict[str, Part] = {
        **dict(zip(roles.producers(len(producers)), producers, strict=True)),
        roles.REQUESTER: RequesterPart(own_learner, (spool := Spool()).path),
        roles.COURT: CourtPart(),
    }
    agreement = Agreement.rehearsed(terms, agreed, inputs.scope, inputs.caption)
    simulation = assign_parts(clients, TrentPart(sample, own_ranker), engine, deadline, agreement)
    simulation.spool = spool
    return simulation


def play(
    inputs: MatterInputs,
    simulation: Simulation,
    progress: Progress,
    trainer: Trainer | None = None,
    strategies: Strategies = TRUTHFUL,
) -> Result:
    def judge(role: str, shown: list[str]) -> list[bool | None]:
        found = inputs.truth[[inputs.order[name] for name in shown]].tolist()
        truth = [None if label == UNLABELLED else bool(label) for label in found]
        return strategies.labels(role, shown, truth)

    cost = simulation.run(judge, progress, trainer)
    openings = simulation.result(simulation.parties[0], list[Opening])
    receipt = simulation.result(roles.REQUESTER, Receipt)
    result = make_result(receipt, inputs.order, cost, openings, simulation.spool)
    if isinstance(result, DiscoveryResult):
        labelled = simulation.result(roles.PRODUCER, ProducerWork).labelled
        result = replace(result, sample=[inputs.producer.ids[at] for at in labelled])
    return explained(result, inputs, inputs.producer.labels, progress)


def assign_parts(
    clients: Mapping[str, object],
    trent: object,
    engine: Engine,
    deadline: float,
    agreement: Agreement | None = None,
) -> Simulation:
    committee = Parties() if engine == "mpc" else engine
    if committee != "plaintext" and not isinstance(committee, Parties):
        raise BadInput(f"the engine is 'mpc' or 'plaintext', or a Parties, not {engine!r}")
    if not 1 <= deadline <= 86_400:
        raise BadInput(f"the deadline is 1 to 86,400 seconds, not {deadline}")
    secure = committee if isinstance(committee, Parties) else None
    parties = roles.committee(secure.count) if secure else (roles.TRUSTED,)
    fork_server = party_fork_server() if secure else client_fork_server()
    parts: dict[str, tuple[ForkServer, object]] = {
        **{role: (client_fork_server(), part) for role, part in clients.items()},
        **dict.fromkeys(parties, (fork_server, trent)),
    }
    return Simulation(parts, parties, deadline, agreement, secure)
