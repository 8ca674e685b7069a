"""The flow of the recall policy: examine documents until the bound reaches the target."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import numpy as np

from mpc.budget import FEATURE_LIMIT
from mpc.ring import Ring
from plaintext_ref.recall import CHASE, LARGEST_BATCH, PROBE, next_size, statistics_of
from plaintext_ref.recall_bound import Label, Ledger, may_be_missed
from protocol.clients.reader import reviewed
from protocol.errors import PeerFault
from protocol.messaging import messages as m
from protocol.messaging.wire import Packet
from protocol.policies.bounding import percent, recall_of, sample_drawn
from protocol.policies.proceedings import Proceedings
from protocol.policies.ranking import AgainstStatistics, Ranker
from protocol.roles import PRODUCER

if TYPE_CHECKING:
    from protocol.clients.producer import Producer

Kind = Literal["claimed", "learn", "probe", "chase", "sample"]

_RANKED_BITS = 20
"""Scores are compared by this many leading bits of their range."""


class Statistics(m.Message, frozen=True):
    """Of each column, coarsely. They are her word, and can only make the matter dearer."""

    means: list[Annotated[int, msgspec.Meta(ge=-2 * FEATURE_LIMIT, le=2 * FEATURE_LIMIT)]]
    variances: list[Annotated[int, msgspec.Meta(ge=0, le=FEATURE_LIMIT**2)]]


class AskStatistics(m.Question, frozen=True):
    asked_of = PRODUCER

    def answer(self, client: "Producer") -> Packet:
        return Packet(Statistics(*statistics_of(client.readable_features)))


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


class Stage(msgspec.Struct, frozen=True):
    kind: Kind
    rows: m.Rows
    """Those that were examined. A sample's are in the order of their drawing."""
    her_review: m.Count
    """How many blank documents the producer labelled first."""

    def enter(self, ledger: Ledger, labels: list[Label]) -> None:
        {"claimed": ledger.claimed, "sample": ledger.drew}.get(self.kind, ledger.picked)(labels)


class Pursuit:
    def __init__(
        self,
        matter: Proceedings,
        target: float,
        confidence: float,
        in_camera: bool,
        request: Ring | None,
    ) -> None:
        self.stages: list[Stage] = []
        self._matter, self._target, self._in_camera = matter, target, in_camera
        self._request = request
        self._ledger = Ledger(matter.offer.documents, confidence)
        self._settled: dict[int, Label] = {}
        self.delivered = 0
        """Distinct responsive documents, by her count."""
        self._withheld = 0
        self._textless = set(matter.offer.textless)
        self._scoring: tuple[m.Rows, Ring, int] | None = None

        claim = matter.ask_positives(list(range(matter.offer.documents)))
        self.unlabelled = len(claim.unlabelled)
        self.claimed, self._blank = claim.rows, set(claim.unlabelled)
        self._hers: dict[int, Label] = dict.fromkeys(claim.unlabelled)
        self._hers.update(dict.fromkeys(claim.rows, True))
        self._ranker = matter.rules.ranker or self._usual_ranker()
        self._order = [row for row in self._by_lot(0) if row not in self._textless]

    def run(self) -> bool:
        """Gives whether the cap kept anything back."""
        matter = self._matter
        self._examine("claimed", handed := self.claimed[: matter.room])
        self._learn()
        self._probe()
        with sample_drawn():
            while self._needed and matter.room and not self._ledger.is_hopeless(self._allowed):
                size = min(
                    self._needed, LARGEST_BATCH, LARGEST_BATCH if self._in_camera else matter.room
                )
                rows = self._unexamined(self._by_lot(self._ledger.batches + 1))[:size]
                matter.recorder.add("sample", rows=rows)
                self._follow(self._examine("sample", rows))
        return len(handed) < len(self.claimed) or bool(self._needed and not matter.room)

    @property
    def _allowed(self) -> int:
        return may_be_missed(self.delivered, self._withheld, self._target)

    @property
    def _needed(self) -> int:
        return self._ledger.draws_to_prove(self._allowed)

    def _learn(self) -> None:
        """She reviews the best of her blank documents, and only those that she accepts go out."""
        size = CHASE
        while size:
            blank = [row for row in self._unexamined(self._order) if row in self._blank]
            if not (rows := self._best(blank, [len(blank)], min(size, self._matter.room))):
                return
            count = self._her_review(rows)
            accepted = [row for row in rows if self._hers[row]]
            size = next_size(size, len(self._examine("learn", accepted, count)))

    def _probe(self) -> None:
        """The best few of nested random halves, so place i with probability about PROBE / i.

        The halves end where a sample would be as likely to meet those places.
        """
        rest, needed = self._unexamined(self._order), self._needed
        halves = (len(rest) >> level for level in range(len(rest).bit_length()))
        sizes = [size for size in halves if size >= PROBE and size > needed > 0]
        if self._has_room(PROBE * len(sizes)) and (rows := self._best(rest, sizes, PROBE)):
            self._follow(self._examine("probe", rows))

    def _follow(self, found: m.Rows) -> None:
        """A hit that she had called not responsive is a reason to doubt her other labels."""
        if found and self._needed:
            self._learn()
        size = CHASE if any(self._hers.get(row, False) is False for row in found) else 0
        while size and self._needed and self._has_room(size):
            rest = self._unexamined(self._order)
            rows = self._best(rest, [len(rest)], size)
            size = next_size(size, len(self._examine("chase", rows))) if rows else 0

    def _has_room(self, count: int) -> bool:
        """Under a cap, the sample comes before any ranking."""
        if self._in_camera or self._matter.rules.cap is None:
            return self._matter.room > 0
        return self._matter.room >= count + self._needed

    def _examine(self, kind: Kind, rows: m.Rows, her_review: int = 0) -> m.Rows:
        """Gives those that were found. A row with no text goes to the court, and not to him."""
        matter, checking = self._matter, kind not in ("claimed", "learn")
        self._tell_standing(kind, len(rows))
        stage = Stage(kind, rows, her_review + self._her_review(rows))
        private = [row for row in rows if checking and (self._in_camera or row in self._textless)]
        matter.disclose(shown := sorted(set(rows).difference(private)))
        labels = matter.settle(shown, self._claims(shown), may_abstain=True, refer=True)
        labels += matter.settle_in_camera(private, self._claims(private))
        self._settled.update(zip(shown + private, labels, strict=True))
        self.stages.append(stage)
        stage.enter(self._ledger, [self._settled[row] for row in rows])

        received = matter.disclosed - matter.upheld.keys()
        open_rows = [row for row, label in self._settled.items() if label is not False]
        self._withheld = sum(row not in received for row in open_rows)
        if True in labels:
            held = [row for row in open_rows if self._settled[row] and row in received]
            answer = matter.trent.clients.ask(PRODUCER, AskDistinct(held), Distinct)
            self.delivered = min(answer.message.count, len(held))
        return [row for row in rows if self._settled[row]]

    def _her_review(self, rows: m.Rows) -> int:
        blank = sorted(self._blank.intersection(rows))
        labels = self._matter.review(PRODUCER, blank, AskHerReview(blank))
        self._hers.update(zip(blank, labels, strict=True))
        self._blank.difference_update(blank)
        return len(blank)

    def _claims(self, rows: m.Rows) -> list[Label]:
        return [self._hers.get(row, False) for row in rows]

    def _tell_standing(self, kind: Kind, count: int) -> None:
        if kind == "claimed":
            self._matter.standing = "Nothing is proved yet. These are the producer's own picks."
            return
        proved = recall_of(self.delivered, self._withheld + self._ledger.missed_at_most())
        left = max(self._needed - count * (kind == "sample"), 0)
        ahead = f"about {left:,} documents are left to check after" if left else "it ends with"
        self._matter.standing = (
            f"So far a recall of {percent(proved)} is proved, of the agreed "
            f"{percent(self._target)}, by the producer's count of copies. If nothing more turns "
            f"up, {ahead} this batch."
        )

    def _best(self, rows: m.Rows, sizes: list[int], depth: int) -> m.Rows:
        """Nothing, if there is no example to rank by."""
        trent, readable = self._matter.trent, self._matter.readable
        positives = [row for row in readable if self._settled.get(row)]
        if not (rows and sizes and depth) or not (
            trent.unguarded(positives) or self._request is not None
        ):
            return []
        if not self._scoring or self._scoring[0] != positives:
            weigh = partial(self._ranker.weigh, trent, readable, positives, self._request)
            weighed = self._matter.journal.once("weights", tuple[np.ndarray, int], weigh)
            self._scoring = positives, *weighed
        _, weights, bits = self._scoring
        ignored = max(bits + 1 - _RANKED_BITS, 0)
        return trent.top_of_prefixes(weights, bits, ignored, rows, sizes, min(depth, len(rows)))

    def _by_lot(self, number: int) -> m.Rows:
        lots = self._matter.rules.lottery(self._matter, number)
        return list(np.argsort(lots, kind="stable").tolist())

    def _unexamined(self, rows: m.Rows) -> m.Rows:
        return [row for row in rows if row not in self._settled]

    def _usual_ranker(self) -> Ranker:
        said = self._matter.trent.clients.ask(PRODUCER, AskStatistics(), Statistics).message
        if not len(said.means) == len(said.variances) == self._matter.offer.featuriser.dimensions:
            raise PeerFault(PRODUCER, "did not give the statistics of each column")
        return AgainstStatistics(said.means, said.variances)
