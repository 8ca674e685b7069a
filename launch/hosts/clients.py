"""The clients of a real matter, whose judgements come from a person at a desk."""

import time
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from launch.hosts import answers, delivery, status
from launch.hosts.accounts import RELEASED, keep_producers_account, write_courts_report
from launch.hosts.deposit import Deposit
from launch.hosts.host import Host
from launch.hosts.renewal import LISTS_RELEASED, SCREENS, inherited
from launch.matter.play import RoleSetup, play_client
from launch.net.network import Network
from launch.production.manifest import Stamps
from launch.result import Cost
from launch.review.desk import Answer, Desk, Task, former_keys
from protocol.clients.court import Court
from protocol.clients.producer import Before, Producer
from protocol.clients.requester import Requester
from protocol.clients.screening import Claims
from protocol.documents.readings import Lazy
from protocol.documents.redaction import PrivilegeClaim
from protocol.features.corpus import UNLABELLED
from protocol.features.featuriser import Featuriser
from protocol.features.table import TableFeaturiser
from protocol.messaging.messages import Closing
from protocol.messaging.privilege import Ruling
from protocol.progress import Progress
from protocol.sealing import Document, identity
from protocol.shelf import Spool

Screens = Literal["all", "unclaimed", "none"]
"""What the producer screens. The unclaimed are those that she has not called responsive."""


def screens(host: Host, is_asked: bool | None) -> Screens:
    """Once she has asked to screen all, a restart without the option does not screen fewer."""
    if is_asked is False:
        return "none"
    asked = host.state.keep(SCREENS, b"yes") if is_asked else host.state.get(SCREENS)
    return "all" if asked else "unclaimed"


def produce(
    host: Host, desk: Desk, deposit: Deposit, screening: Screens, progress: Progress
) -> None:
    corpus, labels, state = deposit.corpus, deposit.labels, host.state
    if not host.matter.agreement.renews:
        state.keep(LISTS_RELEASED, b"yes")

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
            claimed, waived, doubted = desk.claims(), unscreened(), producer.screening.doubted

            def is_asked(at: int, one: Document) -> bool:
                name = identity(one.id, one.content)
                is_due = claims[at] is not None or one.id in doubted or name not in waived
                return (is_due and screening != "none") or name in claimed

            places = [at for at, one in enumerate(documents) if is_asked(at, one)]
            asked = Lazy(len(places), lambda at: documents[places[at]])
            said = zip(places, ask("screen", asked, [claims[at] for at in places]), strict=True)
            made = {at: one.claim or PrivilegeClaim() for at, one in said if one.upheld}
            return [made.get(at, claim) for at, claim in enumerate(claims)]

        def conclude(closing: Closing) -> None:
            if status.verdict(state):  # the account may hold a clawback by now
                return
            count = f"{len(closing.disclosed):,} of {len(labels):,} documents were disclosed."
            report = keep_producers_account(host, producer, deposit, closing)
            _, why = producer.why_stopped(closing)
            _conclude(host, closing, f"{why} {count} Your own report is {report}".strip())

        producer = Producer(corpus, label, setup.progress, setup.memory, store=setup.store)
        producer.reviewer = lambda documents: [one.responsive for one in ask("label", documents)]
        producer.screener, producer.on_release = screen, note_released
        producer.before = _before(host, deposit)
        play_client(network, setup, producer, conclude)

    def unscreened() -> set[bytes]:
        """After a renewal, her file of labels may take back what she said on the page."""
        if screening != "unclaimed":
            return set()
        said, places = desk.called_responsive(), deposit.positions
        return positives() | {one for one in said if one not in places or labels[places[one]]}

    @cache
    def positives() -> set[bytes]:
        documents = map(corpus.document, np.flatnonzero(labels == 1).tolist())
        return {identity(one.id, one.content) for one in documents}

    def note_released(documents: Sequence[Document]) -> None:
        with state.transaction():
            for one in documents:
                state.put(RELEASED + identity(one.id, one.content).hex(), b"")

    host.attend(play, progress)


def _before(host: Host, deposit: Deposit) -> Before:
    known = inherited(host.state)
    return Before(
        deposit.positions,
        None if known.released is None else set(known.released),
        partial(former_keys, "review"),
    )


def request(host: Host, desk: Desk, out: Path, stamps: Stamps, progress: Progress) -> None:
    """He writes the production from what he has saved, and needs nobody else for that."""

    def play(network: Network, setup: RoleSetup) -> None:
        def review(documents: Sequence[Document]) -> list[bool | None]:
            assert requester.offer
            said = _ask(host, desk, network, "review", documents, requester.offer.featuriser)
            return [answer.responsive for answer in said]

        def conclude(closing: Closing) -> None:
            spent = time.monotonic() - started, network.rounds, network.bytes_sent
            host.state.keep(delivery.COST, msgspec.json.encode(Cost(*spent, requesters_own=True)))
            host.state.keep(status.VERDICT, closing.outcome.encode())

        started, spool = time.monotonic(), Spool(host.state.path.parent)
        agreed = setup.agreement.featurisers
        requester = Requester(review, agreed=agreed, spool=spool, store=setup.store)
        requester.seen = inherited(host.state).seen
        play_client(network, setup, requester, conclude)

    if status.verdict(host.state):  # at once, even if another role waits to be served
        delivery.deliver(host, out, stamps)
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
            setup.agreement.featurisers,
            Spool(host.state.path.parent),
            setup.store,
        )
        court.hearing, court.seen = hear, inherited(host.state).seen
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

    def waiting() -> None:
        nonlocal announced
        if not announced:
            move = f"Your move: {len(documents):,} documents wait on the review page."
            host.tell(f"{move} {standing}".strip())
            announced = True
        network.check()

    return answers.ask(
        host,
        desk,
        task,
        documents,
        request=agreement.request,
        columns=featuriser.columns if isinstance(featuriser, TableFeaturiser) else (),
        may_abstain=task in ("label", "review", "examine") and agreement.policy.blank_labels,
        claims=claims,
        standing=standing,
        waiting=waiting,
    )


def outcome_line(host: Host, outcome: str) -> str:
    """For a role that has neither the documents nor the counts that a headline needs."""
    words = host.matter.agreement.policy.title(outcome)
    return f"Outcome: {words}. Only the requester's report says what that proves and leaves out."


def _conclude(host: Host, closing: Closing, more: str) -> None:
    host.state.put(status.SUMMARY, f"{outcome_line(host, closing.outcome)} {more}".strip().encode())
    host.state.keep(status.VERDICT, closing.outcome.encode())
