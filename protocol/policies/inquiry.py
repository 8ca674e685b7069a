"""The steps of the Critical Points Protocol in a matter, held to the values as written."""

from dataclasses import replace
from typing import TYPE_CHECKING

from protocol.errors import PeerFault
from protocol.messaging import messages as m
from protocol.messaging.messages import Rows
from protocol.messaging.wire import Packet
from protocol.policies.critical_points import Inquiry
from protocol.policies.proceedings import Proceedings
from protocol.roles import PRODUCER
from protocol.trent.interface import REVIEWED, Finding

if TYPE_CHECKING:
    from protocol.clients.prover import Prover


class Stopped(Exception):
    """The values as written do not bear a finding out. The policy ends the matter in good order."""


class Overlooked(m.Message, frozen=True):
    """The further rows that the values as written call for."""

    rows: Rows
    needless: m.Count
    """How many of the rows that were found only the rounding calls for."""


class Unsound(m.Message, frozen=True):
    """What was found is wrong for the values as written. Only the producer is told why."""


class AskOverlooked(m.Question, frozen=True):
    """Do the values as written call for more than was found on the integers?"""

    asked: m.AskCritical | m.AskLeak
    found: Rows | None
    layers: list[Rows]

    asked_of = PRODUCER

    def answer(self, client: "Prover") -> Packet:
        """`Overlooked`, or `Unsound`."""
        more = client.overlooked(self.asked, self.found, self.layers)
        return Packet(Overlooked(*more) if more else Unsound())


class LiveInquiry(Inquiry):
    """The inquiry into some rows of a deposit.

    Any step may raise Stopped, CapReached before it passes the cap, or PeerFault.
    """

    def __init__(self, matter: Proceedings, rows: Rows, oblivious: bool) -> None:
        """Have Trent hold each producer's labels of these rows, in secret."""
        super().__init__(rows)
        self._matter, self._trent, self._oblivious = matter, matter.trent, oblivious
        self._owes_witness = False
        labels = {}
        for producer, own_rows in matter.deposits.by_producer(rows).items():
            question = m.AskLabels(own_rows)
            answer = matter.courier.ask_person(producer, "label documents", question, m.Labels)
            labels[producer] = answer.secret(matter.trent.party, "labels", (len(own_rows),))
        matter.trent.hold_labels(rows, labels)

    @property
    def secret(self) -> set[int]:
        """Those that may be privileged."""
        return self._trent.guarded

    def critical(self, asked: m.AskCritical) -> Finding | None:
        found = self._as_written(asked, self._trent.positives_and_critical_points(asked))
        if found:
            self._release(found)
            if asked == m.AskCritical():
                self._matter.first_batch = len(found.rows)
        return found

    def leak(self) -> bool:
        known = self.known()
        asked = m.AskLeak(known.rows, known.labels)
        if found := self._as_written(asked, self._trent.leak(known.rows, known.labels)):
            self._release(found)
            self._matter.leaked = found.rows
        self._owes_witness = not (found or self._oblivious)
        return bool(found)

    def positives(self) -> Rows:
        return self._trent.positives()

    def suspects(self, asked: m.AskSuspects) -> Rows:
        rows = self._trent.suspects(asked.settled, asked.depth, asked.wanted)
        self._trent.require_room(rows)
        self._matter.recorder.add("suspects", rows=rows)
        return rows

    def witness(self, rows: Rows) -> Rows | None:
        """The sides' agreement is not enough, since either may gain by one wrong label here.

        The record has the witness, and for a table its features, which the production holds anyway.
        """
        matter = self._matter
        while found := self._trent.witness(rows, [self.settled[row] for row in rows]):
            self._owes_witness, labels = False, list(map(bool, matter.reviews.confirm(found)))
            if labels == [self.settled[row] for row in found]:
                break
            self.settled.update(zip(found, labels, strict=True))
            self.is_corrected = True
        if self._owes_witness:  # the producer has said that there is one
            raise PeerFault(PRODUCER, "calls the settled labels inseparable, and they are not")
        if not found:
            return None
        self._as_written(m.AskLeak(found, labels), None)
        features = None
        if not matter.deposits.are_texts:
            features = self._trent.open_features(found, REVIEWED).tolist()
            matter.witnessed.update(found)
        matter.recorder.add("witness", rows=found, labels=labels, features=features)
        return found

    def fits_all_but(self, outliers: int) -> bool:
        known = self.known()
        return self._trent.fits_all_but(known.rows, known.labels, outliers)

    def _settle(self, rows: Rows, claimed: list[bool]) -> list[bool]:
        self._matter.disclosure.release(rows)
        return list(map(bool, self._matter.reviews.settle(rows, claimed)))

    def _release(self, found: Finding) -> None:
        self._matter.disclosure.release(found.rows)
        self._matter.uncertified += found.uncertified

    def _as_written(
        self, asked: m.AskCritical | m.AskLeak, found: Finding | None
    ) -> Finding | None:
        """With the rows that rounding, or the oblivious solver's tolerance, has overlooked."""
        matter = self._matter
        is_exact = not (self._oblivious or matter.offer.featuriser.rounded_columns)
        if is_exact or PRODUCER not in matter.rules.producers:  # none of several holds all values
            return found
        question = AskOverlooked(
            asked, found.rows if found else None, (found and found.layers) or []
        )
        more = self._trent.clients.ask(PRODUCER, question, Overlooked | Unsound).message
        if isinstance(more, Unsound):
            raise Stopped
        if not found:
            return None
        allowed = set(self.rows).difference(self.settled, found.rows)
        if len(allowed.intersection(more.rows)) != len(more.rows):
            raise PeerFault(PRODUCER, "a row that is not in question is disclosed")
        rows = sorted(found.rows + more.rows)
        labels = dict(zip(found.rows, found.claimed, strict=False))  # Leak comes with none
        claimed = [labels.get(row, False) for row in rows]  # every positive was found
        uncertified = min(found.uncertified + more.needless, len(rows))
        return replace(found, rows=rows, claimed=claimed, uncertified=uncertified)
