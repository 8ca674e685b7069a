"""The steps that every matter is made of, as Trent takes them in either engine."""

import operator
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from itertools import compress

import msgspec
import numpy as np
from msgspec.structs import replace

from mpc.keystream import KeyStream
from mpc.ring import Ring, spans
from protocol.errors import CapReached, PeerFault
from protocol.features.featuriser import digest
from protocol.features.text import FromText
from protocol.messaging import messages as m
from protocol.messaging.conversation import M
from protocol.messaging.record import Recorder, disclosed_digest
from protocol.messaging.wire import Packet, Received
from protocol.policies.deposit import Deposit, SizeProblem, check_parcel
from protocol.policies.ranking import Ranker
from protocol.policies.renewal import Renewal, agree_on_past, checked_carried
from protocol.progress import Progress, tracked
from protocol.roles import COURT, PRODUCER, REQUESTER
from protocol.sealing import DIGEST_BYTES, KEY_WORDS
from protocol.trent.interface import Trent

Sampler = Callable[["Proceedings", m.Rows, int], m.Rows]
"""Draws so many of these rows."""


def toss_sample(matter: "Proceedings", rows: m.Rows, size: int) -> m.Rows:
    return [rows[at] for at in draw_sample(matter.toss_for_sample(), len(rows), size)]


Lottery = Callable[["Proceedings", int], Ring]
"""The n-th lot of every row. The first orders rankings, and each other draws a batch."""


def toss_lots(matter: "Proceedings", number: int) -> Ring:
    coin = matter.toss_for_sample(number) if number else matter.trent.toss("coin for the ranking")
    return KeyStream(coin).draw((matter.offer.documents,))


@dataclass(frozen=True)
class Rules:
    """What the roles agreed on, and the parts that a policy is given."""

    terms: object
    """The policy, for the record."""
    producers: Sequence[str]
    featurisers: Container[str] | None
    """The digests of those that are agreed, if any is."""
    cap: int | None
    security: str | None
    proves_on_features: bool
    ranker: Ranker | None
    """In place of the policy's own."""
    sampler: Sampler
    lottery: Lottery = toss_lots
    has_scope: bool = False
    """Whether she is to say how many documents she left out, as agreed."""
    request: str = ""
    renewal: Renewal | None = None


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
        self.disclosed: set[int] = set()
        """Every row that the protocol has called for, the upheld ones included."""
        self.upheld: dict[int, bool] = {}
        """The court's labels of the rows that stay privileged."""
        self.redacted: set[int] = set()
        """Those of them for which the requester has a substitute."""
        self.decisions: list[m.Decision] = []
        """One for each reviewed row: its latest."""
        self.carried = m.Carried()
        """What the matters that this one renews have shown."""
        self.earlier_samples = 0
        """How many of those matters drew a sample."""
        self.uncertified = 0
        self._uncarried = 0
        """Documents that an earlier matter showed, and that this one has not shown again."""
        self.first_batch = 0
        self.leaked: m.Rows = []
        self.standing = ""
        """It goes to the two sides with each turn."""
        self.journal = trent.clients.journal
        self._clients = trent.clients
        self._everyone = (*rules.producers, REQUESTER, COURT)
        self._progress, self._on_turn = progress, on_turn

    def take_deposit(self, size_problem: SizeProblem) -> None:
        """`size_problem` says why a corpus is too large for what is to be done with it."""
        rules, proves = self.rules, self.rules.proves_on_features
        self._deposit = Deposit(
            self._clients, rules.producers, rules.featurisers, size_problem, proves
        )
        self.offer = self._deposit.offer
        is_text = isinstance(self.offer.featuriser, FromText)
        self._deposit.announce(is_text and proves)
        self._left_out = self._deposit.left_out() if rules.has_scope else None
        features, keys = self._deposit.receive(self.trent.party, self._progress)
        self.recorder.add("deposit", documents=self.offer.documents, deposit=self._deposit.digest)
        self.trent.hold_deposit(features, keys, self._deposit.owners, proves)
        self.trent.guarded = set(self.offer.privileged)
        if is_text:
            self.trent.screen = lambda rows: self._screen(sorted(set(rows) - self.disclosed))
            blank = np.zeros(self.offer.featuriser.dimensions, np.int64)
            for producer, listed in self._deposit.listed.items():
                self.trent.check_listing(producer, listed, blank)
        self.trent.room, self.trent.counted = rules.cap, self.disclosed
        if rules.renewal:
            self._take_over(rules.renewal)

    def toss_for_sample(self, number: int = 0) -> bytes:
        """Every party records the toss before any can see it, so stopping cannot hide a sample."""
        self.recorder.add("coin", batch=number)
        self.journal.once("coin recorded", list[bytes], lambda: self.trent.party.gather(bytes(8)))
        return self.trent.toss("coin for the sample", number)

    def draw(self, rows: m.Rows, size: int) -> m.Rows:
        """A uniform sample of the rows. A matter has one, and a restart draws the same."""
        sample = self.rules.sampler(self, rows, size)
        self.recorder.add("sample", rows=sample)
        return sample

    @property
    def readable(self) -> m.Rows:
        """The rows that a ranking or a classifier may pick."""
        return self.offer.with_text

    @property
    def room(self) -> int:
        """How many more documents the requester may be shown."""
        shown = len(self.disclosed) - len(self.upheld) + len(self.redacted)
        cap = self.rules.cap
        return max((self.offer.documents if cap is None else cap - self._uncarried) - shown, 0)

    def within_room(self, rows: m.Rows) -> m.Rows:
        """Those of the rows that the cap lets through. The earlier come first."""
        beyond = set([row for row in rows if row not in self.disclosed][self.room :])
        return [row for row in rows if row not in beyond]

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
        notes = set(self.offer.oversized)  # nobody can be handed what these stand for
        return m.Positives(
            *([row for row in one if row not in notes] for one in (positives, unlabelled))
        )

    def disclose(self, rows: m.Rows) -> None:
        """Release to the requester those of the rows that he does not hold yet.

        One that is claimed as privileged goes to the court first, and stays back if it agrees.
        """
        barred = self.disclosed.union(self.offer.oversized)
        new = [row for row in rows if row not in barred]
        if self.within_room(new) != new:
            raise CapReached
        self.disclosed.update(new)
        with self.journal.together():
            if claimed := self._screen(new):
                self._rule_on_privilege(claimed)
        if released := [row for row in new if row not in self.upheld]:
            self.recorder.add("disclosure", rows=released)
            if PRODUCER in self.rules.producers:
                self._clients.ask(PRODUCER, m.Shown(released), m.Done)
            self._release(released, REQUESTER)
        self.trent.room = self.rules.cap and self.room

    def disclose_what_fits(self, rows: m.Rows) -> None:
        """As many as the cap lets through. A claim that is upheld makes room for another."""
        while fitting := self.within_room([row for row in rows if row not in self.disclosed]):
            self.disclose(fitting)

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
        return self._decide(self._labelled(rows, claimed, may_abstain, refer)) if rows else []

    def settle_in_camera(self, rows: m.Rows, claimed: Sequence[bool | None]) -> list[bool | None]:
        """The court labels the rows, and only responsive ones are disclosed, up to the cap."""
        if not rows:
            return []
        labels = self._examine(rows)
        self.disclose_what_fits([row for row in rows if labels[row]])
        settled = [self.upheld.get(row, labels[row]) for row in rows]
        return self._decide(list(map(m.Decision, rows, claimed, [None] * len(rows), settled)))

    def reread(self, rows: m.Rows) -> list[bool | None]:
        """The court labels rows that the requester has cleared, and its word replaces his."""
        labels, before = self._examine(rows), {one.row: one for one in self.decisions}
        return self._decide([replace(before[row], settled=labels[row]) for row in rows])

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
    ) -> m.Closing:
        """Sign the verdict, and give each client its part of it."""
        self._settle_carried()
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
        if self.offer.oversized or self.offer.unopened:
            names = "oversized", "unopened", "unopened_bytes"
            grounds |= {name: getattr(self.offer, name) for name in names}
        if set_aside := self._set_aside.intersection(rows):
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
            **grounds,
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
            self.recorder.signed_by_all(self.trent.party.gather),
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

    @property
    def _set_aside(self) -> set[int]:
        """What is settled as not responsive, but for the critical points of a table's proof."""
        keeps_proof = self.rules.proves_on_features and not self.trent.screen
        cleared = (one for one in self.decisions if one.settled is False)
        return {one.row for one in cleared if one.producer or not keeps_proof}

    def _take_over(self, renewal: Renewal) -> None:
        """The readers tell the producer, in papers that no party can open, what they have seen."""
        past = agree_on_past(self.trent.party, self.journal, renewal, self.offer.documents)
        self.earlier_samples = past.samples
        # Several producers would learn of each other's documents. Their proof finds the same again.
        if PRODUCER in self.rules.producers:
            with self.journal.together():
                for reader in (REQUESTER, COURT):
                    answer = self._clients.ask(reader, m.AskSeen(), m.Papers)
                    self._relay(answer, [0], PRODUCER, "documents seen before")
                most = self.offer.documents if past.shown is None else past.shown
                question = m.AskCarried(most, past.claimed, past.reviewed)
                said = self._clients.ask(PRODUCER, question, m.Carried).message
            self.carried = checked_carried(said, self.offer)
        facts = {"samples": past.samples, "shown": past.shown}
        self.recorder.add("renewal", matters=renewal.matters, **facts)
        carried = self.carried
        for rows in (*carried.claimed, sorted({*carried.reviewed, *carried.unreviewed})):
            self.disclose_what_fits(rows)
        for rows in carried.batches:  # put as they were, so that each desk finds its answers
            if self.disclosed.difference(self.upheld).issuperset(rows):
                self._labelled(rows, self._claims_about(rows), may_abstain=True, refer=False)
        if PRODUCER not in self.rules.producers:
            return
        # The cap is on all that he has ever been shown, whatever either side lists.
        self._uncarried = max((past.shown or 0) - len(self.disclosed - self.upheld.keys()), 0)
        self.trent.room = self.rules.cap and self.room
        missing = self._clients.ask(REQUESTER, m.AskMissing(), m.Missing).message.count
        self.recorder.add("carried", lost=max(missing, carried.lost), uncarried=self._uncarried)

    def _settle_carried(self) -> None:
        """An earlier label stands in this matter too, even if its rule did not ask for it."""
        undecided = self.disclosed - {one.row for one in self.decisions}
        if rows := sorted(undecided.intersection(self.carried.reviewed)):
            self.settle(rows, self._claims_about(rows), may_abstain=True)

    def _claims_about(self, rows: m.Rows) -> list[bool | None]:
        claim = self.ask_positives(rows)
        said = dict.fromkeys(claim.unlabelled) | dict.fromkeys(claim.rows, True)
        return [said.get(row, False) for row in rows]

    def _release(self, rows: m.Rows, reader: str) -> None:
        batches = spans(len(rows), self._deposit.rows_a_message)
        secrets = ("keys", "features") if self.offer.with_features else ("keys",)
        for batch in tracked(batches, f"Releasing keys to the {reader}", self._progress):
            released = self.trent.release(rows[batch], reader, *secrets)
            self._clients.ask(reader, Packet(m.Release(rows[batch]), released), m.Done)

    def _labelled(
        self, rows: m.Rows, claimed: Sequence[bool | None], may_abstain: bool, refer: bool
    ) -> list[m.Decision]:
        held = [row for row in rows if row not in self.upheld]
        labels = dict(zip(held, self._review(held, REQUESTER, may_abstain), strict=True))
        found = [labels.get(row) for row in rows]
        disputed = [
            said.row
            for said in map(m.Decision, rows, claimed, found, found)
            if said.disputed or said.unconfirmed
        ]
        rulings: dict[int, bool | None] = dict(self.upheld)
        if disputed:
            with self.journal.together():
                self._show_court(disputed)
                rulings.update(zip(disputed, self._review(disputed, COURT, False), strict=True))
        if refer:
            rulings.update(self._examine([row for row in held if labels[row] is None]))
        settled = [rulings.get(row, his) for row, his in zip(rows, found, strict=True)]
        return list(map(m.Decision, rows, claimed, found, settled))

    def _review(self, rows: m.Rows, reader: str, may_abstain: bool) -> list[bool | None]:
        return self.review(reader, rows, m.AskReview(rows), may_abstain)

    def _examine(self, rows: m.Rows) -> dict[int, bool | None]:
        with self.journal.together():
            if rows:
                self._show_court(rows)
            return dict(zip(rows, self.review(COURT, rows, m.AskExamination(rows)), strict=True))

    def _decide(self, decisions: list[m.Decision]) -> list[bool | None]:
        self.recorder.add("review", decisions=decisions)
        self.decisions = list({one.row: one for one in (*self.decisions, *decisions)}.values())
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
            may_know = client in (PRODUCER, REQUESTER) or client == COURT == turn.role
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
        for producer, hers in self._deposit.by_producer(rows).items():
            start = self._deposit.owners[producer].start
            self._pass_papers(producer, hers, COURT, "claim of privilege", start)
        task = f"rule on {len(rows):,} claims of privilege"
        answer = self._await(COURT, task, m.AskRulings(rows), m.Rulings)
        rulings, redacted = answer.message, answer.message.redacted
        if not len(rulings.responsive) == len(rulings.upheld) == len(redacted) == len(rows):
            raise PeerFault(COURT, "did not rule once on each claim of privilege")
        if any(map(operator.gt, redacted, rulings.upheld)):
            raise PeerFault(COURT, "gave a substitute for a document whose claim it denied")
        if any(map(operator.gt, redacted, rulings.responsive)):
            raise PeerFault(COURT, "gave a substitute for a document that is not responsive")
        self.recorder.add(
            "privilege",
            rows=rows,
            responsive=rulings.responsive,
            upheld=rulings.upheld,
            redacted=redacted,
            originals=[self._deposit.hashes[row].tobytes().hex() for row in rows],
            entries=self._pass_papers(COURT, rows, REQUESTER, "privilege log"),
        )
        self._clients.ask(REQUESTER, m.PrivilegeLog(rows, rulings), m.Done)
        ruled = zip(rows, rulings.responsive, rulings.upheld, strict=True)
        self.upheld.update((row, responsive) for row, responsive, upheld in ruled if upheld)
        self.redacted.update(compress(rows, redacted))
        self.trent.guarded -= set(rows) - self.upheld.keys()

    def _pass_papers(
        self, source: str, rows: m.Rows, reader: str, what: str, start: int = 0
    ) -> list[str]:
        """Gives their hashes. The source numbers its rows from `start`."""
        hashes = list[str]()
        while waiting := rows[len(hashes) :]:
            answer = self._clients.ask(source, m.AskPapers(waiting), m.Papers)
            hashes += self._relay(answer, waiting, reader, what, start)
        return hashes

    def _relay(
        self, answer: Received[m.Papers], asked: m.Rows, reader: str, what: str, start: int = 0
    ) -> list[str]:
        """Pass on the papers for the first of the asked rows, and open their keys to the reader."""
        party, source = self.trent.party, answer.sender
        given, digests = answer.message.rows, answer.message.digests
        is_sound = given == asked[: len(given)] and len(digests) == DIGEST_BYTES * len(given)
        if not (given and is_sound):
            raise PeerFault(source, "did not send each paper that was asked for")
        check_parcel(party, answer, digests)
        keys = answer.secret(party, "keys", (len(given), KEY_WORDS))
        papers = m.Papers([start + row for row in given], digests, source)
        secrets = {"keys": party.release(keys, what, reader)}
        self._clients.ask(reader, Packet(papers, secrets, answer.parcel), m.Done)
        return digests.hex(" ", DIGEST_BYTES).split()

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
