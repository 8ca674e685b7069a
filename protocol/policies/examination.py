"""The steps of the policies that bound recall: rank, draw, have labelled, and keep the books."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated

import msgspec
import numpy as np

from mpc.budget import FEATURE_LIMIT
from mpc.ring import Ring
from plaintext_ref.recall import statistics_of
from plaintext_ref.recall_bound import WARY, Label, Ledger
from protocol.clients.reader import reviewed
from protocol.errors import PeerFault
from protocol.messaging import messages as m
from protocol.messaging.wire import Packet
from protocol.policies.assurance import RANKED, Examined, Kind, Misses, Stage
from protocol.policies.proceedings import Proceedings
from protocol.policies.ranking import AgainstStatistics, Ranker
from protocol.roles import PRODUCER

if TYPE_CHECKING:
    from protocol.clients.producer import Producer

_RANKED_BITS = 20
"""Scores are compared by this many leading bits of their range."""

_Feature = Annotated[int, msgspec.Meta(ge=-2 * FEATURE_LIMIT, le=2 * FEATURE_LIMIT)]


class Statistics(m.Message, frozen=True):
    """Of each column, coarsely. Nothing checks them, and they can only make the matter dearer."""

    means: list[_Feature]
    variances: list[Annotated[int, msgspec.Meta(ge=0, le=FEATURE_LIMIT**2)]]


class AskStatistics(m.Question, frozen=True):
    asked_of = PRODUCER

    def answer(self, client: "Producer") -> Packet:
        return Packet(Statistics(*statistics_of(client.readable_features)))


class RequestRow(m.Message, frozen=True):
    features: list[_Feature] | None


class AskRequestRow(m.Question, frozen=True):
    """Only the producer can give a text the features by which documents are ranked."""

    request: str

    asked_of = PRODUCER

    def answer(self, client: "Producer") -> Packet:
        return Packet(RequestRow(client.row_of(self.request)))


class AskHerReview(m.Question, frozen=True):
    rows: m.Rows

    asked_of = PRODUCER

    def answer(self, client: "Producer") -> Packet:
        return reviewed(client.reviewer, client.documents(self.rows))


class Distinct(m.Message, frozen=True):
    """It decides only when to stop. The bound counts the copies that the requester holds."""

    count: m.Count


class AskDistinct(m.Question, frozen=True):
    rows: m.Rows

    asked_of = PRODUCER

    def answer(self, client: "Producer") -> Packet:
        return Packet(Distinct(client.count_distinct(self.rows)))


QUESTIONS = AskStatistics, AskRequestRow, AskHerReview, AskDistinct


class Examination:
    def __init__(
        self,
        matter: Proceedings,
        confidence: float,
        in_camera: bool = False,
        reviews_blanks: bool = False,
    ) -> None:
        self.matter, self.in_camera = matter, in_camera
        self._confidence, self._reviews_blanks = confidence, reviews_blanks
        self.stages: list[Stage] = []
        self.settled: dict[int, Label] = {}
        self.delivered = 0
        """Distinct responsive documents, by the producer's count."""
        self._reread: m.Rows = []
        self._wary: bool | None = None
        self._scoring: tuple[m.Rows, Ring, int] | None = None
        self._textless = set(matter.offer.textless)
        self._excluded = set(matter.offer.oversized)
        self._containers = self._textless.intersection(matter.offer.unopened)
        """Delivering one that stayed shut adds nothing to the recall."""

        claim = matter.ask_positives(list(range(matter.offer.documents)))
        self.claimed = claim.rows
        self.blank = set(claim.unlabelled)
        self.producer_labels: dict[int, Label] = dict.fromkeys(claim.unlabelled)
        self.producer_labels.update(dict.fromkeys(claim.rows, True))
        self._request = self._request_row()
        self._ranker = matter.rules.ranker or self._usual_ranker()
        self.order = [row for row in self._by_lot(0) if row not in self._textless]
        """The rows that can be ranked. Of two that tie, the earlier wins."""
        self.ledger = self._new_ledger()

    @property
    def withheld(self) -> int:
        """How many documents are known to be withheld, and may be responsive."""
        received = self.matter.disclosed - self.matter.upheld.keys()
        open_rows = (row for row, label in self.settled.items() if label is not False)
        return sum(row not in received for row in open_rows) + len(self.matter.offer.oversized)

    def begin(self) -> None:
        """Hand over the producer's positives, and whatever earlier matters have examined."""
        matter, carried = self.matter, self.matter.carried
        matter.disclose_what_fits(self.claimed)
        self.examine("claimed", [row for row in self.claimed if row in matter.disclosed])
        before = matter.disclosed.union(carried.examined) - self._excluded
        if rows := self.unexamined(sorted(before)):
            self.examine("earlier", rows)

    def close(self, capped: bool, depth: int = 0) -> m.Closing:
        """`capped` is whether the cap cut a ranking or a sample short."""
        capped |= bool(self.unexamined(self.claimed))
        return self.matter.close("audited", audit=self._record(capped, depth))

    def examine(self, kind: Kind, rows: m.Rows, her_review: int = 0) -> m.Rows:
        """Gives the rows that were found responsive, which may include some that were cleared."""
        matter, before = self.matter, {row for row, label in self.settled.items() if label}
        stage = Stage(kind, rows, her_review + self.review_blanks(rows))
        private = [row for row in rows if self._goes_to_court(kind, row)]
        matter.disclose(shown := sorted(set(rows).difference(private)))
        labels = matter.settle(shown, self._claims(shown), may_abstain=True, refer=True)
        labels += matter.settle_in_camera(private, self._claims(private))
        self.settled.update(zip(shown + private, labels, strict=True))
        self.stages.append(stage)
        while doubted := self._doubted():
            self._reread += doubted
            self.settled.update(zip(doubted, matter.reread(doubted), strict=True))
        self.ledger = self._new_ledger()

        responsive = [row for row, label in self.settled.items() if label]
        if found := [row for row in responsive if row not in before]:
            received = matter.disclosed - matter.upheld.keys()
            held = [row for row in responsive if row in received and row not in self._containers]
            answer = matter.trent.clients.ask(PRODUCER, AskDistinct(held), Distinct)
            self.delivered = min(answer.message.count, len(held))
        return found

    def draw(self, size: int) -> m.Rows:
        """The next batch of the sample, from a coin of its own."""
        if self._wary is None:
            self._wary = self.ledger.stakes == WARY
        drawable = (
            row for row in self._by_lot(self.ledger.batches + 1) if row not in self._excluded
        )
        rows = self.unexamined(list(drawable))[:size]
        self.matter.recorder.add("sample", rows=rows)
        return rows

    def review_blanks(self, rows: m.Rows) -> int:
        """Has the producer label those that she left blank, if the policy does. Gives how many."""
        blank = sorted(self.blank.intersection(rows)) if self._reviews_blanks else []
        labels = self.matter.review(PRODUCER, blank, AskHerReview(blank))
        self.producer_labels.update(zip(blank, labels, strict=True))
        self.blank.difference_update(blank)
        return len(blank)

    def best(self, rows: m.Rows, sizes: list[int], depth: int) -> m.Rows:
        """The `depth` best of the first n rows, for each n. Nothing, if there is no example."""
        matter, trent = self.matter, self.matter.trent
        # The ranker opens its examples, so they must have been screened and released.
        positives = [row for row in matter.readable if self.settled.get(row)]
        positives = [row for row in positives if row in matter.disclosed]
        has_example = trent.unguarded(positives) or self._request is not None
        if not (rows and sizes and depth > 0 and has_example):
            return []
        if not self._scoring or self._scoring[0] != positives:
            weigh = partial(self._ranker.weigh, trent, matter.readable, positives, self._request)
            self._scoring = (
                positives,
                *matter.journal.once("weights", tuple[np.ndarray, int], weigh),
            )
        _, weights, bits = self._scoring
        ignored = max(bits + 1 - _RANKED_BITS, 0)
        return trent.top_of_prefixes(weights, bits, ignored, rows, sizes, min(depth, len(rows)))

    def unexamined(self, rows: m.Rows) -> m.Rows:
        return [row for row in rows if row not in self.settled]

    def _goes_to_court(self, kind: Kind, row: int) -> bool:
        """In place of the requester. Only the court sees a drawn document that has no text."""
        if kind == "earlier":
            return row not in self.matter.disclosed
        return kind not in ("claimed", "learn") and (self.in_camera or row in self._textless)

    def _doubted(self) -> m.Rows:
        """The rows that only the requester's no has cleared, and that the court must now read.

        A hit in the sample casts doubt on a ranked row too: by denying hits in a ranking, he could
        make the sample grow.
        """
        misses = Misses.of(self.matter.decisions)
        drawn = (row for stage in self.stages if stage.kind == "sample" for row in stage.rows)
        kinds: set[str] = set()
        if misses.missed or any(map(self.settled.get, drawn)):
            kinds.update(RANKED)
        if misses.are_too_many(self._confidence):
            kinds.update(("sample", "earlier"))
        rows = {row for stage in self.stages if stage.kind in kinds for row in stage.rows}
        rows |= self.settled.keys() & self.matter.carried.examined
        cleared = {
            one.row
            for one in self.matter.decisions
            if one.settled is False and one.requester is False and not one.disputed
        }
        return sorted(rows.intersection(cleared).difference(self._reread))

    def _record(self, capped: bool = False, depth: int = 0) -> Examined:
        offer = self.matter.offer
        return Examined(
            offer.documents,
            self.stages,
            [*self.producer_labels.values()].count(None),
            capped,
            len(self.stages[0].rows) + len(self.unexamined(self.claimed)) if self.stages else 0,
            self.delivered,
            depth,
            len(self._excluded),
            len(offer.oversized),
            self.matter.earlier_samples,
            self._wary,
            self._reread,
        )

    def _new_ledger(self) -> Ledger:
        spotted = Misses.of(self.matter.decisions).spotted(self._confidence, self.in_camera)
        return self._record().ledger(self.settled, self._confidence, spotted)

    def _claims(self, rows: m.Rows) -> list[Label]:
        return [self.producer_labels.get(row, False) for row in rows]

    def _by_lot(self, number: int) -> m.Rows:
        lots = self.matter.rules.lottery(self.matter, number)
        return list(np.argsort(lots, kind="stable").tolist())

    def _request_row(self) -> Ring | None:
        if not (request := self.matter.rules.request):
            return None
        row = self.matter.trent.clients.ask(PRODUCER, AskRequestRow(request), RequestRow)
        if (features := row.message.features) is None:
            return None
        if len(features) != self.matter.offer.featuriser.dimensions:
            raise PeerFault(PRODUCER, "did not give each feature of the request")
        return np.array(features)

    def _usual_ranker(self) -> Ranker:
        said = self.matter.trent.clients.ask(PRODUCER, AskStatistics(), Statistics).message
        if not len(said.means) == len(said.variances) == self.matter.offer.featuriser.dimensions:
            raise PeerFault(PRODUCER, "did not give the statistics of each column")
        return AgainstStatistics(said.means, said.variances)


@contextmanager
def sample_drawn() -> Iterator[None]:
    """A side that stops the matter in here may have disliked the sample."""
    try:
        yield
    except PeerFault as fault:
        reason = f"{fault.reason}, after the audit's sample was drawn"
        raise type(fault)(fault.role, reason, fault.witness, fault.hearsay) from None


def percent(bound: float) -> str:
    return f"{math.floor(round(1000 * bound, 9)) / 10:g}%"  # a lower bound is never rounded up
