"""The steps that every matter is made of, as Trent takes them in either engine."""

import operator
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import compress

import msgspec
import numpy as np

from mpc.keystream import KeyStream
from mpc.ring import Ring, spans
from protocol.errors import CapReached, PeerFault
from protocol.features.featuriser import digest
from protocol.features.text import FromText
from protocol.messaging import messages as m
from protocol.messaging.conversation import M
from protocol.messaging.privilege import ENTRY_WORDS
from protocol.messaging.record import FORMAT, Recorder, disclosed_digest
from protocol.messaging.wire import Packet, Received
from protocol.policies.deposit import Deposit, SizeProblem, check_parcel
from protocol.policies.ranking import Ranker
from protocol.progress import Progress, tracked
from protocol.roles import COURT, PRODUCER, REQUESTER
from protocol.sealing import DIGEST_BYTES, KEY_WORDS
from protocol.trent.interface import Trent

Sampler = Callable[["Proceedings", m.Rows, int], m.Rows]
"""Draws so many of these rows."""


def toss_sample(matter: "Proceedings", rows: m.Rows, size: int) -> m.Rows:
    coin = matter.trent.toss("coin for the sample")
    return [rows[at] for at in draw_sample(coin, len(rows), size)]


Lottery = Callable[["Proceedings", int], Ring]
"""The n-th lot of every row. The first orders rankings, and each other draws a batch."""


def toss_lots(matter: "Proceedings", number: int) -> Ring:
    coin = matter.trent.toss("coin for the sample" if number else "coin for the ranking", number)
    return KeyStream(coin).draw((matter.offer.documents,))


@dataclass(frozen=True)
class Rules:
    """What the roles agreed on, and the parts that a policy is given."""

    terms: object
    """The policy, for the record."""
    producers: Sequence[str]
    featuriser: str | None
    """The digest of the agreed one, if there is one."""
    cap: int | None
    security: str | None
    format: int
    """A restart must repeat a matter's steps exactly, so format 1 keeps its own rules."""
    ranker: Ranker | None
    """In place of the policy's own."""
    sampler: Sampler
    lottery: Lottery = toss_lots
    has_scope: bool = False
    """Whether she is to say how many documents she left out, as agreed."""


class Proceedings:
    offer: m.Offer
    _deposit: Deposit

    def __init__(
        self,
        trent: Trent,
        recorder: Recorder,
        rules: Rules,
        progress: Progress,
        on_turn: Callable[[m.Turn], None],
    ) -> None:
        self.trent, self.recorder, self.rules = trent, recorder, rules
        self.format_1 = rules.format == 1
        self.disclosed: set[int] = set()
        """Every row that the protocol has called for, the upheld ones included."""
        self.upheld: dict[int, bool] = {}
        """The court's labels of the rows that stay privileged."""
        self.redacted: set[int] = set()
        """Those of them for which the requester has a substitute."""
        self.decisions: list[m.Decision] = []
        self.uncertified = 0
        self.first_batch = 0
        self.leaked: m.Rows = []
        self.standing = ""
        """It goes to the two sides with each turn."""
        self.journal = trent.clients.journal
        self._clients = trent.clients
        self._everyone = (*rules.producers, REQUESTER, COURT)
        self._progress, self._on_turn = progress, on_turn

    def take_deposit(self, size_problem: SizeProblem, in_range: bool = True) -> None:
        """`size_problem` says why a corpus is too large for what is to be done with it."""
        rules = self.rules
        self._deposit = Deposit(self._clients, rules.producers, rules.featuriser, size_problem)
        self.offer = self._deposit.offer
        self._deposit.announce(isinstance(self.offer.featuriser, FromText) and not self.format_1)
        self._left_out = self._deposit.left_out() if rules.has_scope else None
        features, keys = self._deposit.receive(self.trent.party, self._progress)
        self.recorder.add("deposit", documents=self.offer.documents, deposit=self._deposit.digest)
        self.trent.hold_deposit(features, keys, self._deposit.owners, in_range)
        self.trent.room = rules.cap
        self.trent.guarded = set() if self.format_1 else set(self.offer.privileged)
        if isinstance(rule := self.offer.featuriser, FromText) and not self.format_1:
            self.trent.screen = self._screen
            for producer, listed in self._deposit.listed.items():
                self.trent.check_listing(producer, listed, rule.blank)

    def draw(self, rows: m.Rows, size: int) -> m.Rows:
        """A uniform sample of the rows. A matter has one, and a restart draws the same."""
        sample = self.rules.sampler(self, rows, size)
        self.recorder.add("sample", rows=sample)
        return sample

    @property
    def readable(self) -> m.Rows:
        """The rows that a ranking, a sample or a classifier may pick."""
        return list(range(self.offer.documents)) if self.format_1 else self.offer.with_text

    @property
    def room(self) -> int:
        """How many more documents the requester may be shown."""
        shown = len(self.disclosed) - len(self.upheld) + len(self.redacted)
        return (self.rules.cap or self.offer.documents) - shown

    def take_labels(self, rows: m.Rows) -> None:
        labels = {}
        for producer, hers in self._deposit.by_producer(rows).items():
            answer = self._await(producer, "label documents", m.AskLabels(hers), m.Labels)
            labels[producer] = answer.secret(self.trent.party, "labels", (len(hers),))
        self.trent.hold_labels(rows, labels)

    def ask_positives(self, rows: m.Rows) -> m.Positives:
        positives, unlabelled = [], []
        for producer, hers in self._deposit.by_producer(rows).items():
            claim = self._clients.ask(producer, m.AskPositives(hers), m.Positives).message
            named = claim.rows + claim.unlabelled
            if len(set(named).intersection(hers)) != len(named) or claim.rows != sorted(claim.rows):
                raise PeerFault(
                    producer, "her positives must be rows in question, once each, in order"
                )
            start = self._deposit.owners[producer].start
            positives += [start + row for row in claim.rows]
            unlabelled += [start + row for row in claim.unlabelled]
        return m.Positives(positives, unlabelled)

    def disclose(self, rows: m.Rows) -> None:
        """Release to the requester those of the rows that he does not hold yet.

        One that is claimed as privileged goes to the court first, and stays back if it agrees.
        """
        new = [row for row in rows if row not in self.disclosed]
        if len(new) > self.room:
            raise CapReached
        self.disclosed.update(new)
        with self.journal.together():
            if claimed := self._screen(new):
                self._rule_on_privilege(claimed)
        if released := [row for row in new if row not in self.upheld]:
            self.recorder.add("disclosure", rows=released)
            self._release(released, REQUESTER)
        self.trent.room = self.rules.cap and self.room

    def lend_features(self, rows: m.Rows, reader: str) -> None:
        """Open to him the features of these rows, and not their keys."""
        for batch in spans(len(rows), self._deposit.rows_a_message):
            features = self.trent.release(rows[batch], reader, "features")
            self._clients.ask(reader, Packet(m.Features(rows[batch]), features), m.Done)

    def settle(
        self,
        rows: m.Rows,
        claimed: Sequence[bool | None],
        may_abstain: bool = False,
        refer: bool = False,
    ) -> list[bool | None]:
        """The requester labels the rows, and the court rules where he and the producer differ.

        It also rules where he alone says yes, or he could steer a ranking to every document. With
        `refer` it labels what he leaves undecided, where that too would bring him more.
        """
        if not rows:
            return []
        held = [row for row in rows if row not in self.upheld]
        labels = dict(zip(held, self._review(held, REQUESTER, may_abstain), strict=True))
        found = [labels.get(row) for row in rows]
        disputed = [
            said.row
            for said in map(m.Decision, rows, claimed, found, found)
            if said.disputed or (said.unconfirmed and not self.format_1)
        ]
        rulings: dict[int, bool | None] = dict(self.upheld)
        if disputed:
            with self.journal.together():
                self._show_court(disputed)
                rulings.update(zip(disputed, self._review(disputed, COURT, False), strict=True))
        if refer:
            rulings.update(self._examine([row for row in held if labels[row] is None]))
        settled = [rulings.get(row, his) for row, his in zip(rows, found, strict=True)]
        return self._decide(list(map(m.Decision, rows, claimed, found, settled)))

    def settle_in_camera(self, rows: m.Rows, claimed: Sequence[bool | None]) -> list[bool | None]:
        """The court labels the rows, and only responsive ones are disclosed, up to the cap."""
        if not rows:
            return []
        labels = self._examine(rows)
        self.disclose([row for row in rows if labels[row]][: self.room])
        settled = [self.upheld.get(row, labels[row]) for row in rows]
        return self._decide(list(map(m.Decision, rows, claimed, [None] * len(rows), settled)))

    def review(
        self, role: str, rows: m.Rows, question: m.Message, may_abstain: bool = True
    ) -> list[bool | None]:
        """A person's label for each row."""
        if not rows:
            return []
        answer = self._await(role, f"review {len(rows):,} documents", question, m.Review)
        if len(labels := answer.message.responsive) != len(rows):
            raise PeerFault(role, f"gave {len(labels)} labels for {len(rows)} documents")
        if None in labels and not may_abstain:
            raise PeerFault(role, "left a document without a label")
        return labels

    def close(
        self,
        outcome: m.Outcome,
        produced: Sequence[int] = (),
        audit: msgspec.Struct | None = None,
        sample: int = 0,
        set_aside: Collection[int] = (),
    ) -> m.Closing:
        """Rows that are `set_aside` stay out of the production, so their hashes are recorded."""
        rows = sorted(self.disclosed - self.upheld.keys())
        produced = [row for row in produced if row not in self.upheld]
        grounds = {
            "policy": self.rules.terms,
            "security": self.rules.security,
            "featuriser": digest(self.offer.featuriser),
            "textless_rows": self.offer.textless,
            "partly_read": self.offer.partly_read,
            "uncertified": self.uncertified,
            "sample": sample,
            "produced": produced,
        }
        if self._left_out:
            grounds["left_out"] = self._left_out
        if set_aside:
            hashes = self._deposit.hashes
            grounds["set_aside"] = [(row, hashes[row].tobytes().hex()) for row in sorted(set_aside)]
        self.recorder.add(
            "verdict",
            matter=self.recorder.matter,
            deposit=self._deposit.digest,
            documents=self.offer.documents,
            outcome=outcome,
            disclosed=len(rows),
            disclosed_digest=disclosed_digest(
                (row, self._deposit.hashes[row].tobytes()) for row in rows
            ),
            privileged=sorted(self.upheld),
            textless=len(self.offer.textless),
            audit=audit,
            **({} if self.format_1 else grounds),
        )
        closing = m.Closing(
            outcome,
            rows,
            self.decisions,
            self.uncertified,
            self.first_batch,
            self.leaked,
            produced,
            msgspec.to_builtins(audit),
            sample,
            self.recorder.signed_by_all(self.trent.party.gather, 1 if self.format_1 else FORMAT),
            self._left_out,
        )
        endings = dict.fromkeys(self._everyone, m.Closing(outcome)) | {REQUESTER: closing}
        if PRODUCER in endings:
            endings[PRODUCER] = closing
        else:  # each of several producers is told of her own rows alone
            for producer, hers in self._deposit.by_producer(rows).items():
                endings[producer] = m.Closing(outcome, hers)
        with self.journal.together():
            for client, ending in endings.items():
                self._clients.tell(client, ending)
            for client in endings:
                self._clients.hear(client, m.Done)
        for client in endings:
            self._clients.tell(client, m.Farewell())
        return closing

    def _release(self, rows: m.Rows, reader: str) -> None:
        batches = spans(len(rows), self._deposit.rows_a_message)
        for batch in tracked(batches, f"Releasing keys to the {reader}", self._progress):
            released = self.trent.release(rows[batch], reader, "keys", "features")
            self._clients.ask(reader, Packet(m.Release(rows[batch]), released), m.Done)

    def _review(self, rows: m.Rows, reader: str, may_abstain: bool) -> list[bool | None]:
        return self.review(reader, rows, m.AskReview(rows), may_abstain)

    def _examine(self, rows: m.Rows) -> dict[int, bool | None]:
        with self.journal.together():
            if rows:
                self._show_court(rows)
            return dict(zip(rows, self.review(COURT, rows, m.AskExamination(rows)), strict=True))

    def _decide(self, decisions: list[m.Decision]) -> list[bool | None]:
        self.recorder.add("review", decisions=decisions)
        self.decisions += decisions
        return [one.settled for one in decisions]

    def _await(self, role: str, task: str, question: m.Message, answer: type[M]) -> Received[M]:
        """Ask what a person may take days to answer."""
        self._announce(m.Turn(role, task))
        received = self._clients.ask(role, question, answer)
        self._announce(m.Turn("the committee", "compute"))
        return received

    def _announce(self, turn: m.Turn) -> None:
        if not self.journal.is_recalling:
            self._on_turn(turn)
        for client in self._everyone:
            # The task holds counts, which speak of documents that are not this client's business.
            may_know = client in (PRODUCER, REQUESTER) or (
                client == COURT and (self.format_1 or turn.role == COURT)
            )
            standing = self.standing if client in (PRODUCER, REQUESTER) else ""
            self._clients.tell(
                client, m.Turn(turn.role, turn.task if may_know else "act", standing)
            )

    def _screen(self, rows: m.Rows) -> m.Rows:
        """Those that she marked at the deposit or claims now. No party opens their features."""
        claimed = set(rows).intersection(self.offer.privileged)
        if self.trent.screen:
            for producer, hers in self._deposit.by_producer(sorted(rows)).items():
                task = f"screen {len(hers):,} documents for privilege"
                named = self._await(producer, task, m.AskScreening(hers), m.Chosen).message.rows
                if not set(named) <= set(hers):
                    raise PeerFault(producer, "claims privilege over a row that is not in question")
                claimed.update(self._deposit.owners[producer].start + row for row in named)
            self.trent.guarded = self.trent.guarded.difference(rows) | claimed
        return sorted(claimed)

    def _rule_on_privilege(self, rows: m.Rows) -> None:
        self._show_court(rows)
        for producer, hers in {} if self.format_1 else self._deposit.by_producer(rows).items():
            start = self._deposit.owners[producer].start
            self._pass_papers(producer, hers, COURT, "claim of privilege", start)
        task = f"rule on {len(rows):,} claims of privilege"
        answer = self._await(COURT, task, m.AskRulings(rows), m.Rulings)
        rulings, secrets = answer.message, {}
        redacted = [False] * len(rows) if self.format_1 else rulings.redacted
        if not len(rulings.responsive) == len(rulings.upheld) == len(redacted) == len(rows):
            raise PeerFault(COURT, "did not rule once on each claim of privilege")
        if any(map(operator.gt, redacted, rulings.upheld)):
            raise PeerFault(COURT, "gave a substitute for a document whose claim it denied")
        facts = {"rows": rows, "responsive": rulings.responsive, "upheld": rulings.upheld}
        if self.format_1:
            log = answer.secret(self.trent.party, "log", (len(rows), ENTRY_WORDS))
            secrets["log"] = self.trent.party.release(log, "privilege log", REQUESTER)
        else:
            facts["redacted"] = redacted
            facts["originals"] = [self._deposit.hashes[row].tobytes().hex() for row in rows]
            facts["entries"] = self._pass_papers(COURT, rows, REQUESTER, "privilege log")
        self.recorder.add("privilege", **facts)
        self._clients.ask(REQUESTER, Packet(m.PrivilegeLog(rows, rulings), secrets), m.Done)
        ruled = zip(rows, rulings.responsive, rulings.upheld, strict=True)
        self.upheld.update((row, responsive) for row, responsive, upheld in ruled if upheld)
        self.redacted.update(compress(rows, redacted))
        self.trent.guarded -= set(rows) - self.upheld.keys()

    def _pass_papers(
        self, source: str, rows: m.Rows, reader: str, what: str, start: int = 0
    ) -> list[str]:
        """Gives their hashes. The source numbers its rows from `start`."""
        party, hashes = self.trent.party, list[str]()
        while waiting := rows[len(hashes) :]:
            answer = self._clients.ask(source, m.AskPapers(waiting), m.Papers)
            given, digests = answer.message.rows, answer.message.digests
            is_sound = given == waiting[: len(given)] and len(digests) == DIGEST_BYTES * len(given)
            if not (given and is_sound):
                raise PeerFault(source, "did not send a paper for each claim of privilege")
            check_parcel(party, answer, digests)
            keys = answer.secret(party, "keys", (len(given), KEY_WORDS))
            papers = m.Papers([start + row for row in given], digests, source)
            secrets = {"keys": party.release(keys, what, reader)}
            self._clients.ask(reader, Packet(papers, secrets, answer.parcel), m.Done)
            hashes += digests.hex(" ", DIGEST_BYTES).split()
        return hashes

    def _show_court(self, rows: m.Rows) -> None:
        waiting = rows
        while waiting:
            answer = self._clients.ask(REQUESTER, m.AskSealed(waiting), m.Forwarded)
            count = answer.message.count
            if not 1 <= count <= len(waiting):
                raise PeerFault(REQUESTER, "did not hand the disputed documents to the court")
            sealed = m.Sealed(
                waiting[:count], self._deposit.hashes[waiting[:count]].tobytes(), REQUESTER
            )
            check_parcel(self.trent.party, answer, sealed.digests)
            self._clients.ask(COURT, Packet(sealed, parcel=answer.parcel), m.Done)
            waiting = waiting[count:]
        self._release(rows, COURT)


def draw_sample(coin: bytes, population: int, size: int) -> list[int]:
    """A uniform subset of range(population), ascending. The same on every machine."""
    lots = KeyStream(coin).draw((population,))
    return list(np.sort(np.argsort(lots, kind="stable")[:size]).tolist())
