"""A matter on one machine, where the launcher answers for the people who would review."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import msgspec
import numpy as np

from launch.engine import Engine
from launch.matter.inputs import Holding, MatterInputs
from launch.matter.play import play_client, play_party
from launch.matter.samples import QUESTIONS, rehearsed_lottery, rehearsed_sampler
from launch.matter.strategies import TRUTHFUL, AskingRanker, Strategies
from launch.receipt import Receipt, receipt_of
from launch.result import DiscoveryResult, Result, make_result
from launch.session.matter_file import Agreement, Matter
from launch.session.rehearsal import Rehearsal
from launch.session.seat import RolePart, Seat
from mpc.party import Opening
from mpc.ring import Ring
from protocol import roles
from protocol.clients.reader import Court, Trainer
from protocol.errors import BadInput, Undecided
from protocol.features.featuriser import digest
from protocol.messaging.conversation import Client
from protocol.messaging.memory import decode
from protocol.messaging.messages import AskCritical, AskLeak, FromTrent
from protocol.messaging.privilege import Ruling
from protocol.messaging.wire import Packet, Received
from protocol.policies import Terms
from protocol.policies.recall_bound import RecallBoundPolicy
from protocol.progress import Progress, silent
from protocol.sealing import Document
from protocol.shelf import Spool


class ProducerWork(msgspec.Struct):
    """What the producer's process reports to the launcher."""

    solve_seconds: float
    weights: int
    """How many weights its certificates had."""
    labelled: list[int]
    """The positions that it was asked to label."""
    stopped: tuple[bool, str] | None = None
    """If the values as written stopped the matter: whether a column is to blame, and the cause."""


class _AskLabels(msgspec.Struct, tag=True):
    """The launcher plays the reviewers, so a process learns the truth only of what it is shown."""

    ids: list[str]


class _AskTraining(msgspec.Struct, tag=True):
    """A user's own learner or ranker stays in the launcher."""

    features: np.ndarray
    labels: np.ndarray


def rehearse(
    inputs: MatterInputs,
    terms: Terms,
    engine: Engine,
    deadline: float,
    progress: Progress,
    strategies: Strategies = TRUTHFUL,
) -> Result:
    """Check the terms against the inputs, play the matter, and return the requester's result.

    The errors are those of `launch.api.run`.
    """
    if strategies.ranker and not isinstance(terms, RecallBoundPolicy):
        raise BadInput("only the recall policy and the audit have a ranker")
    terms = inputs.checked(terms, on_shares=engine not in ("plaintext", "direct"))
    if engine == "direct":
        from launch.matter.direct_rehearsal import rehearse_directly  # with scipy, which is slow

        return rehearse_directly(inputs, terms, progress, strategies)
    return RehearsedMatter(inputs, terms, engine, deadline, strategies).play(progress)


class RehearsedMatter:
    """A matter that is ready to play. Only a producer's process gets data, and only its own."""

    def __init__(
        self,
        inputs: MatterInputs,
        terms: Terms,
        engine: Engine = "mpc",
        deadline: float = 60,
        strategies: Strategies = TRUTHFUL,
        learner: Trainer | None = None,
        sample: list[int] | None = None,
    ) -> None:
        """For a discovery, `learner` replaces the SVM, and the positions in `sample` the coin."""
        self._inputs, self._strategies = inputs, strategies
        self._trainer = learner or strategies.trainer()
        self._spool = Spool()  # the requester's documents must outlast its process
        holdings = inputs.producers()
        agreed = digest(holdings[0].featuriser) if holdings[0].featuriser else None
        agreement = Agreement.rehearsed(terms, agreed, inputs.scope, inputs.caption)
        clients: dict[str, RolePart] = {
            role: partial(_produce, agreement, holding)
            for role, holding in zip(roles.producers(len(holdings)), holdings, strict=True)
        }
        clients[roles.REQUESTER] = partial(_request, agreement, bool(learner), self._spool.path)
        clients[roles.COURT] = partial(_judge, agreement)
        party = partial(_sit, agreement, sample, bool(strategies.ranker))
        self.processes = Rehearsal(clients, party, engine, deadline)

    def play(self, progress: Progress = silent) -> Result:
        """Run every role, and return the requester's result."""
        inputs, processes = self._inputs, self.processes
        cost = processes.run(progress, self._answer)
        openings = processes.result(processes.parties[0], list[Opening])
        receipt = processes.result(roles.REQUESTER, Receipt)
        result = make_result(receipt, inputs.order, cost, openings, self._spool)
        scope: list[int] = []
        starts = accumulate(inputs.holdings or [0], initial=0)
        for role, start in zip(roles.producers(len(inputs.holdings) or 1), starts, strict=False):
            work = processes.result(role, ProducerWork)
            scope += [start + position for position in work.labelled]
            if result.outcome == "stopped" and work.stopped:
                is_coarse, cause = work.stopped
                raise BadInput(cause) if is_coarse else Undecided(cause)
        if isinstance(result, DiscoveryResult):
            result = replace(result, sample=[inputs.producer.ids[position] for position in scope])
        if inputs.holdings:
            _check_as_written(result, inputs, np.array(scope, np.intp), progress)
        return result

    @property
    def producer_work(self) -> ProducerWork:
        """After `play`: what the one producer did."""
        return self.processes.result(roles.PRODUCER, ProducerWork)

    def _answer(self, role: str, data: bytes) -> object:
        question: _AskLabels | _AskTraining = decode(data, _AskLabels | _AskTraining)
        if isinstance(question, _AskTraining):
            coefficients = self._trainer(question.features, question.labels)
            return None if coefficients is None else coefficients.tolist()
        return self._strategies.labels(role, question.ids, self._inputs.true_labels(question.ids))


def _sit(
    agreement: Agreement, sample: list[int] | None, own_ranker: bool, seat: Seat
) -> list[Opening]:
    sampler, lottery = rehearsed_sampler(sample), rehearsed_lottery(agreement.policy.seed)
    ranker = AskingRanker(partial(_trained, seat)) if own_ranker else None
    return play_party(seat, agreement, None, sampler, ranker, lottery).openings


def _produce(agreement: Agreement, holding: Holding, seat: Seat) -> ProducerWork:
    from protocol.clients.producer import Producer  # with scipy, which a party has no use for

    in_order = agreement.policy.oblivious
    producer = Producer(holding.corpus(), holding.labels.take, seat.progress, None, None, in_order)
    producer.reviewer = partial(_reviewed, seat)
    metered = _Metered(producer)
    play_client(seat, agreement, metered, questions=QUESTIONS)
    solving = metered.seconds[AskCritical] + metered.seconds[AskLeak]
    stopped = (isinstance(why, BadInput), str(why)) if (why := producer.why_stopped) else None
    return ProducerWork(solving, metered.words["weights"], producer.labelled, stopped)


def _request(agreement: Agreement, own_learner: bool, spool: str, seat: Seat) -> Receipt:
    from protocol.clients.requester import Requester
    from protocol.solving.max_margin import canonical_svm

    trainer = partial(_trained, seat) if own_learner else canonical_svm
    reviewer = partial(_reviewed, seat)
    requester = Requester(reviewer, trainer, agreement.featurisers, Spool(borrowed=spool))
    play_client(seat, agreement, requester)
    return receipt_of(requester, Matter.of(agreement, seat.network.roster))


def _judge(agreement: Agreement, seat: Seat) -> None:
    def uphold(documents: Sequence[Document]) -> list[Ruling]:
        # With no true label it counts as responsive, which can only lower the bound.
        return [Ruling(label is not False, True) for label in _reviewed(seat, documents)]

    play_client(seat, agreement, Court(partial(_reviewed, seat), uphold, agreement.featurisers))


def _reviewed(seat: Seat, documents: Sequence[Document]) -> list[bool | None]:
    question = _AskLabels([document.id for document in documents])
    return seat.ask_launcher(question, list[bool | None])


def _trained(seat: Seat, features: Ring, labels: np.ndarray) -> Ring | None:
    coefficients = seat.ask_launcher(_AskTraining(features, labels), list[int] | None)
    return None if coefficients is None else np.array(coefficients)


class _Metered:
    """A client, with the seconds spent on each kind of message and the size of each secret."""

    def __init__(self, client: Client) -> None:
        self.seconds = defaultdict[type, float](float)
        self.words = Counter[str]()
        self._client = client

    def handle(self, received: Received[FromTrent]) -> Packet | None:
        started = time.perf_counter()
        answer = self._client.handle(received)
        self.seconds[type(received.message)] += time.perf_counter() - started
        if answer:
            for name, secret in answer.secrets.items():
                self.words[name] += getattr(secret, "size", 0)
        return answer


def _check_as_written(
    result: Result, inputs: MatterInputs, scope: np.ndarray, progress: Progress
) -> None:
    """Hold a result of several producers to the values at these positions, which none of them has.

    Raises:
        BadInput: the rounding of a column made it wrong.
        Undecided: the oblivious solver's tolerance did.
    """
    from protocol.solving.disclosure import DisclosureSolver, too_close

    solver = DisclosureSolver(inputs.corpus(), scope, progress)
    at = {position: place for place, position in enumerate(scope.tolist())}
    shown = {sent.row: at.get(inputs.order[sent.document.id]) for sent in result.deliveries}
    labels, reviewed = inputs.producer.labels[scope] == 1, []
    for sent in result.deliveries:
        if sent.decision and (place := shown[sent.row]) is not None:
            labels[place] = bool(sent.decision.settled)
            reviewed.append(place)

    def places(rows: list[int]) -> np.ndarray:
        return np.array([shown[row] for row in rows], np.intp)

    for witness in result.steps("witness"):
        if solver.of(np.array(witness["labels"]), places(witness["rows"])):
            raise too_close("the labels are separable")
    if result.outcome == "not_separable" and not result.witnesses and solver.of(labels):
        raise too_close("the labels are separable")
    layers = [places(layer["rows"]) for layer in result.steps("layer")]
    if result.outcome in ("verified", "corrected") or layers:
        withheld = sorted(set(at.values()).difference(shown.values()))
        if not solver.uncovered(layers or [np.array(reviewed, np.intp)], labels, withheld):
            return
        if result.rounded_columns:
            raise solver.too_coarse("withholds a row that the values as written would disclose")
        raise too_close("a withheld row is not safe")
