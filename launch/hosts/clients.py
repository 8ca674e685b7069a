"""The clients of a real matter, whose judgements come from a person at a desk."""

import hashlib
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from launch.hosts import status
from launch.hosts.host import Host
from launch.matter.agreement import extra_bits
from launch.matter.play import RoleSetup, play_client
from launch.net.network import Network
from launch.production.writing import write_production
from launch.reporting.summary import summary
from launch.result import Cost, make_result, receipt_of
from launch.review.desk import Answer, Desk
from protocol.clients.producer import Producer
from protocol.clients.reader import Court
from protocol.clients.requester import Requester
from protocol.documents.readings import Lazy
from protocol.errors import BadInput
from protocol.features.corpus import UNLABELLED, Corpus
from protocol.features.featuriser import Featuriser
from protocol.features.table import TableFeaturiser
from protocol.messaging.messages import Closing
from protocol.messaging.privilege import Ruling
from protocol.progress import Progress
from protocol.sealing import Document, encoded
from protocol.shelf import Spool

SUMMARY = "summary"
_INPUTS = "inputs"


def has_deposited(host: Host, corpus: Corpus, labels: np.ndarray) -> bool:
    return host.state.get(_INPUTS) == _inputs_digest(corpus, labels)


def require_same_inputs(host: Host, corpus: Corpus, labels: np.ndarray) -> bool:
    """Whether she has deposited before. Other bytes under the kept keys would break the seals."""
    kept = host.state.get(_INPUTS)
    if kept and kept != _inputs_digest(corpus, labels):
        raise BadInput(
            "the documents, labels or claims of privilege differ from those deposited in this "
            "matter; restore the files and options of the first run"
        )
    return bool(kept)


def produce(host: Host, desk: Desk, corpus: Corpus, labels: np.ndarray, progress: Progress) -> None:
    inputs = _inputs_digest(corpus, labels)

    def play(network: Network, setup: RoleSetup) -> None:
        def label(positions: np.ndarray) -> np.ndarray:
            given = labels[positions].astype(np.int8)
            blank = np.flatnonzero(given == UNLABELLED)
            if len(blank) and not setup.agreement.policy.blank_labels:
                documents = Lazy(len(blank), lambda at: corpus.document(int(positions[blank[at]])))
                answers = _ask(host, desk, network, "label", documents, corpus.featuriser)
                given[blank] = [answer.responsive for answer in answers]
            return given

        def conclude(closing: Closing) -> None:
            ids = [corpus.document(at).id for at in sorted(producer.position[closing.disclosed])]
            host.state.put("disclosed", msgspec.json.encode(ids))
            host.state.put("record", msgspec.json.encode(closing.record))
            _conclude(host, closing, f"{len(ids):,} of {len(labels):,} documents were disclosed.")

        host.state.keep(_INPUTS, inputs)
        producer = Producer(corpus, label, setup.progress, setup.memory, extra_bits(setup.format))
        producer.reviewer = lambda documents: [
            answer.responsive
            for answer in _ask(host, desk, network, "label", documents, corpus.featuriser)
        ]
        play_client(network, setup, producer, conclude)

    host.attend(play, progress)


def request(host: Host, desk: Desk, out: Path, bates: str, progress: Progress) -> None:
    def play(network: Network, setup: RoleSetup) -> None:
        def review(documents: Sequence[Document]) -> list[bool | None]:
            assert requester.offer
            answers = _ask(host, desk, network, "review", documents, requester.offer.featuriser)
            return [answer.responsive for answer in answers]

        def conclude(closing: Closing) -> None:
            if not status.verdict(host.state):
                spent = time.monotonic() - started, network.rounds, network.bytes_sent
                cost = Cost(*spent, requesters_own=True).among(host.matter.committee)
                result = make_result(receipt_of(requester, host.matter), {}, cost, [])
                write_production(result, out, bates=bates, key=host.identity.key)
                host.state.put(SUMMARY, f"{summary(result)}\nThe production is in {out}".encode())
                host.state.keep(status.VERDICT, closing.outcome.encode())

        started, agreement = time.monotonic(), setup.agreement
        requester = Requester(
            review, agreed=agreement.featuriser, spool=Spool(host.state.path.parent)
        )
        play_client(network, setup, requester, conclude)

    host.attend(play, progress)


def judge(host: Host, desk: Desk, progress: Progress) -> None:
    def play(network: Network, setup: RoleSetup) -> None:
        def ask(task: str, documents: Sequence[Document]) -> list[Answer]:
            assert court.offer
            return _ask(host, desk, network, task, documents, court.offer.featuriser)

        court = Court(
            lambda documents: [answer.responsive for answer in ask("dispute", documents)],
            lambda documents: [
                Ruling(bool(answer.responsive), bool(answer.upheld), answer.note)
                for answer in ask("privilege", documents)
            ],
            setup.agreement.featuriser,
            Spool(host.state.path.parent),
        )
        court.examiner = lambda documents: [one.responsive for one in ask("examine", documents)]
        play_client(network, setup, court, lambda closing: _conclude(host, closing, ""))

    host.attend(play, progress)


def _ask(
    host: Host,
    desk: Desk,
    network: Network,
    task: str,
    documents: Sequence[Document],
    featuriser: Featuriser,
) -> list[Answer]:
    agreement, announced = host.matter.agreement, False
    standing = (host.state.get(status.STANDING) or b"").decode()

    def waiting() -> None:
        nonlocal announced
        if not announced:
            move = f"Your move: {len(documents):,} documents wait on the review page."
            host.tell(f"{move} {standing}".strip())
            announced = True
        network.check()

    return desk.ask(
        task,  # type: ignore[arg-type]
        documents,
        request=agreement.request,
        columns=featuriser.columns if isinstance(featuriser, TableFeaturiser) else (),
        may_abstain=task not in ("dispute", "privilege") and agreement.policy.blank_labels,
        standing=standing,
        waiting=waiting,
    )


def outcome_line(host: Host, outcome: str) -> str:
    """For a role that has neither the documents nor the counts that a headline needs."""
    words = host.matter.agreement.policy.title(outcome)
    return f"Outcome: {words}. Only the requester's report says what that proves and leaves out."


def _conclude(host: Host, closing: Closing, more: str) -> None:
    host.state.put(SUMMARY, f"{outcome_line(host, closing.outcome)} {more}".strip().encode())
    host.state.keep(status.VERDICT, closing.outcome.encode())


def _inputs_digest(corpus: Corpus, labels: np.ndarray) -> bytes:
    digest = hashlib.sha256(msgspec.msgpack.encode([corpus.textless, corpus.privileged]))
    digest.update(corpus.features.tobytes() + labels.astype(np.int8).tobytes())
    for at in range(len(labels)):
        digest.update(encoded(corpus.document(at)))
    return digest.digest()
