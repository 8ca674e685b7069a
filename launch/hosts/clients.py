"""The clients of a real matter, whose judgements come from a person at a desk."""

import hashlib
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from launch.hosts import delivery, status
from launch.hosts.accounts import keep_producers_account, write_courts_report
from launch.hosts.host import Host
from launch.matter.agreement import extra_bits
from launch.matter.play import RoleSetup, play_client
from launch.net.network import Network
from launch.production.manifest import Stamps
from launch.result import Cost
from launch.review.desk import Answer, Desk, Task
from protocol.clients.court import Court
from protocol.clients.producer import Claims, Producer
from protocol.clients.requester import Requester
from protocol.documents.readings import Lazy
from protocol.errors import BadInput
from protocol.features.corpus import UNLABELLED, Corpus
from protocol.features.featuriser import Featuriser
from protocol.features.table import TableFeaturiser
from protocol.messaging.messages import Closing
from protocol.messaging.privilege import FIELD_BYTES, Ruling
from protocol.progress import Progress
from protocol.sealing import Document, encoded
from protocol.shelf import Spool

SUMMARY = status.SUMMARY
_INPUTS, _SCREENS = "inputs", "screens"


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


def screens(host: Host, is_asked: bool) -> bool:
    """Once she has asked to, a restart without the option must not release a batch unseen."""
    if is_asked and host.matter.format == 1:
        raise BadInput("a matter file of format 1 has no screening")
    return bool(host.state.keep(_SCREENS, b"yes") if is_asked else host.state.get(_SCREENS))


def produce(host: Host, desk: Desk, corpus: Corpus, labels: np.ndarray, progress: Progress) -> None:
    inputs = _inputs_digest(corpus, labels)

    def play(network: Network, setup: RoleSetup) -> None:
        def ask(task: Task, documents: Sequence[Document], claims: Claims = ()) -> list[Answer]:
            return _ask(host, desk, network, task, documents, corpus.featuriser, claims)

        def label(positions: np.ndarray) -> np.ndarray:
            given = labels[positions].astype(np.int8)
            blank = np.flatnonzero(given == UNLABELLED)
            if len(blank) and not setup.agreement.policy.blank_labels:
                documents = Lazy(len(blank), lambda at: corpus.document(int(positions[blank[at]])))
                given[blank] = [answer.responsive for answer in ask("label", documents)]
            return given

        def screen(documents: Sequence[Document], claims: Claims) -> Claims:
            said = zip(ask("screen", documents, claims), claims, strict=True)
            return [one.claim if one.upheld else marked for one, marked in said]

        def conclude(closing: Closing) -> None:
            count = f"{len(closing.disclosed):,} of {len(labels):,} documents were disclosed."
            report = keep_producers_account(host, producer, corpus, closing)
            _conclude(host, closing, f"{count} Your own report is {report}")

        host.state.keep(_INPUTS, inputs)
        bits = extra_bits(setup.format)
        producer = Producer(corpus, label, setup.progress, setup.memory, bits, setup.store)
        producer.reviewer = lambda documents: [one.responsive for one in ask("label", documents)]
        if screens(host, False):
            producer.screener = screen
        play_client(network, setup, producer, conclude)

    host.attend(play, progress)


def request(host: Host, desk: Desk, out: Path, bates: str | Stamps, progress: Progress) -> None:
    """He writes the production from what he has saved, and needs nobody else for that."""

    def play(network: Network, setup: RoleSetup) -> None:
        def review(documents: Sequence[Document]) -> list[bool | None]:
            assert requester.offer
            answers = _ask(host, desk, network, "review", documents, requester.offer.featuriser)
            return [answer.responsive for answer in answers]

        def conclude(closing: Closing) -> None:
            spent = time.monotonic() - started, network.rounds, network.bytes_sent
            host.state.keep(delivery.COST, msgspec.json.encode(Cost(*spent, requesters_own=True)))
            host.state.keep(status.VERDICT, closing.outcome.encode())

        started, spool = time.monotonic(), Spool(host.state.path.parent)
        agreed = setup.agreement.featuriser
        requester = Requester(review, agreed=agreed, spool=spool, store=setup.store)
        play_client(network, setup, requester, conclude)

    stamps = bates if isinstance(bates, Stamps) else delivery.stamps(host, bates, None)
    host.attend(play, progress)
    delivery.deliver(host, out, stamps)


def judge(host: Host, desk: Desk, progress: Progress) -> None:
    def play(network: Network, setup: RoleSetup) -> None:
        def ask(task: Task, documents: Sequence[Document], claims: Claims = ()) -> list[Answer]:
            assert court.offer
            return _ask(host, desk, network, task, documents, court.offer.featuriser, claims)

        def hear(documents: Sequence[Document], claims: Claims = ()) -> list[Ruling]:
            said = ask("privilege", documents, claims)
            return [Ruling(bool(one.responsive), bool(one.upheld), one.note) for one in said]

        def conclude(closing: Closing) -> None:
            report = write_courts_report(host, desk, outcome_line(host, closing.outcome))
            _conclude(host, closing, f"Your own report is {report}")

        court = Court(
            lambda documents: [answer.responsive for answer in ask("dispute", documents)],
            hear,
            setup.agreement.featuriser,
            Spool(host.state.path.parent),
            setup.store,
        )
        court.hearing = hear
        court.examiner = lambda documents: [one.responsive for one in ask("examine", documents)]
        play_client(network, setup, court, conclude)

    host.attend(play, progress)


def _ask(
    host: Host,
    desk: Desk,
    network: Network,
    task: Task,
    documents: Sequence[Document],
    featuriser: Featuriser,
    claims: Claims = (),
) -> list[Answer]:
    agreement, announced = host.matter.agreement, False
    standing = (host.state.get(status.STANDING) or b"").decode()
    if task == "privilege" and host.matter.format == 1:
        standing = f"In this matter, the log takes only the first {FIELD_BYTES} bytes of a note."

    def waiting() -> None:
        nonlocal announced
        if not announced:
            move = f"Your move: {len(documents):,} documents wait on the review page."
            host.tell(f"{move} {standing}".strip())
            announced = True
        network.check()

    return desk.ask(
        task,
        documents,
        request=agreement.request,
        columns=featuriser.columns if isinstance(featuriser, TableFeaturiser) else (),
        may_abstain=task == "screen"
        or (task not in ("dispute", "privilege") and agreement.policy.blank_labels),
        claims=claims,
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
    if corpus.claims:
        digest.update(msgspec.msgpack.encode(corpus.claims))
    for at in range(len(labels)):
        digest.update(encoded(corpus.document(at)))
    return digest.digest()
