"""The clients of a real matter, whose judgements come from a person at a desk."""

import hashlib
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from launch.cost import Cost
from launch.engine import Parties
from launch.matter import status
from launch.matter.agreement import extra_bits
from launch.matter.office import Office
from launch.net.network import Network
from launch.output import write_production
from launch.play import Seat, play_client
from launch.receipt import receipt_of
from launch.result import make_result
from launch.review.desk import Answer, Desk
from launch.summary import summary
from launch.verdict import outcome_words
from protocol.corpus import UNLABELLED, Corpus
from protocol.court import Court
from protocol.errors import BadInput
from protocol.features.featuriser import Featuriser
from protocol.features.table import TableFeaturiser
from protocol.messages import Closing
from protocol.privilege import Ruling
from protocol.producer import Producer
from protocol.progress import Progress
from protocol.requester import Requester
from protocol.sealing import Document
from protocol.terms import Audit

SUMMARY = "summary"
_INPUTS = "inputs"


def has_deposited(office: Office, corpus: Corpus, labels: np.ndarray) -> bool:
    return office.state.get(_INPUTS) == _inputs_digest(corpus, labels)


def require_same_inputs(office: Office, corpus: Corpus, labels: np.ndarray) -> bool:
    """Whether she has deposited before. Other bytes under the kept keys would break the seals."""
    kept = office.state.get(_INPUTS)
    if kept and kept != _inputs_digest(corpus, labels):
        raise BadInput(
            "the documents, labels or claims of privilege differ from those deposited in this "
            "matter; restore the files and options of the first run"
        )
    return bool(kept)


def produce(
    office: Office, desk: Desk, corpus: Corpus, labels: np.ndarray, progress: Progress
) -> None:
    inputs = _inputs_digest(corpus, labels)

    def play(network: Network, seat: Seat) -> None:
        def label(positions: np.ndarray) -> np.ndarray:
            given = labels[positions].astype(np.int8)
            blank = np.flatnonzero(given == UNLABELLED)
            if len(blank) and not isinstance(seat.agreement.policy, Audit):
                documents = [corpus.document(at) for at in positions[blank].tolist()]
                answers = _ask(office, desk, network, "label", documents, corpus.featuriser)
                given[blank] = [answer.responsive for answer in answers]
            return given

        def conclude(closing: Closing) -> None:
            ids = [corpus.document(at).id for at in sorted(producer.position[closing.disclosed])]
            office.state.put("disclosed", msgspec.json.encode(ids))
            office.state.put("record", msgspec.json.encode(closing.record))
            _conclude(office, closing, f"{len(ids):,} of {len(labels):,} documents were disclosed.")

        office.state.keep(_INPUTS, inputs)
        producer = Producer(
            corpus, label, seat.progress, False, seat.memory, extra_bits(seat.format)
        )
        play_client(network, seat, producer, conclude)

    office.attend(play, progress)


def request(office: Office, desk: Desk, out: Path, bates: str, progress: Progress) -> None:
    def play(network: Network, seat: Seat) -> None:
        def review(documents: Sequence[Document]) -> list[bool | None]:
            assert requester.offer
            answers = _ask(office, desk, network, "review", documents, requester.offer.featuriser)
            return [answer.responsive for answer in answers]

        def conclude(closing: Closing) -> None:
            if not status.verdict(office.state):
                colluders = office.matter.colluders or Parties(network.count).colluders
                spent = time.monotonic() - started, network.rounds, network.bytes_sent
                cost = Cost(*spent, network.count, colluders, requesters_own=True)
                result = make_result(receipt_of(requester, office.matter), {}, cost, [])
                write_production(result, out, bates=bates, key=office.identity.key)
                office.state.put(SUMMARY, f"{summary(result)}\nThe production is in {out}".encode())
                office.state.keep(status.VERDICT, closing.outcome.encode())

        started, agreement = time.monotonic(), seat.agreement
        requester = Requester(review, agreed=agreement.featuriser)
        play_client(network, seat, requester, conclude)

    office.attend(play, progress)


def judge(office: Office, desk: Desk, progress: Progress) -> None:
    def play(network: Network, seat: Seat) -> None:
        def ask(task: str, documents: Sequence[Document]) -> list[Answer]:
            assert court.offer
            return _ask(office, desk, network, task, documents, court.offer.featuriser)

        court = Court(
            lambda documents: [answer.responsive for answer in ask("dispute", documents)],
            lambda documents: [
                Ruling(bool(answer.responsive), bool(answer.upheld), answer.note)
                for answer in ask("privilege", documents)
            ],
            seat.agreement.featuriser,
        )
        play_client(network, seat, court, lambda closing: _conclude(office, closing, ""))

    office.attend(play, progress)


def _ask(
    office: Office,
    desk: Desk,
    network: Network,
    task: str,
    documents: Sequence[Document],
    featuriser: Featuriser,
) -> list[Answer]:
    agreement, announced = office.matter.agreement, False

    def waiting() -> None:
        nonlocal announced
        if not announced:
            office.tell(f"Your move: {len(documents):,} documents wait on the review page.")
            announced = True
        network.check()

    return desk.ask(
        task,  # type: ignore[arg-type]
        documents,
        request=agreement.request,
        columns=featuriser.columns if isinstance(featuriser, TableFeaturiser) else (),
        may_abstain=task == "review" and isinstance(agreement.policy, Audit),
        waiting=waiting,
    )


def outcome_line(office: Office, outcome: str) -> str:
    """For a role that has neither the documents nor the counts that a headline needs."""
    words = outcome_words(outcome, office.matter.agreement.policy)
    return f"Outcome: {words}. Only the requester's report says what that proves and leaves out."


def _conclude(office: Office, closing: Closing, more: str) -> None:
    office.state.put(SUMMARY, f"{outcome_line(office, closing.outcome)} {more}".strip().encode())
    office.state.keep(status.VERDICT, closing.outcome.encode())


def _inputs_digest(corpus: Corpus, labels: np.ndarray) -> bytes:
    digest = hashlib.sha256(msgspec.msgpack.encode([corpus.textless, corpus.privileged]))
    digest.update(corpus.features.tobytes() + labels.astype(np.int8).tobytes())
    for at in range(len(labels)):
        digest.update(msgspec.msgpack.encode(corpus.document(at)))
    return digest.digest()
