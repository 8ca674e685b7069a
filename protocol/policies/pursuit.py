"""The flow of the recall policy: examine documents until the bound reaches the target."""

from plaintext_ref.recall import CHASE, LARGEST_BATCH, PROBE, next_size
from plaintext_ref.recall_bound import may_be_missed
from protocol.messaging import messages as m
from protocol.policies.assurance import Kind, recall_of
from protocol.policies.examination import Examination, percent, sample_drawn
from protocol.policies.proceedings import Proceedings


class Pursuit(Examination):
    def __init__(
        self, matter: Proceedings, target: float, confidence: float, in_camera: bool
    ) -> None:
        super().__init__(matter, confidence, in_camera, reviews_blanks=True)
        self._target = target

    def run(self) -> m.Closing:
        matter = self.matter
        self._tell_standing("claimed", 0)
        self.begin()
        self._learn()
        self._probe()
        with sample_drawn():
            while self._needed and matter.room and not self.ledger.is_hopeless(self._allowed):
                most = LARGEST_BATCH if self.in_camera else min(LARGEST_BATCH, matter.room)
                self._follow(self.examine("sample", self.draw(min(self._needed, most))))
        return self.close(capped=bool(self._needed and not matter.room))

    def examine(self, kind: Kind, rows: m.Rows, her_review: int = 0) -> m.Rows:
        self._tell_standing(kind, len(rows))
        return super().examine(kind, rows, her_review)

    @property
    def _allowed(self) -> int:
        return may_be_missed(self.delivered, self.withheld, self._target)

    @property
    def _needed(self) -> int:
        return self.ledger.draws_to_prove(self._allowed)

    def _learn(self) -> None:
        """The producer reviews the best of her blanks, and only those that she accepts go out."""
        size = CHASE
        while size:
            blank = [row for row in self.unexamined(self.order) if row in self.blank]
            if not (rows := self.best(blank, [len(blank)], min(size, self.matter.room))):
                return
            count = self.review_blanks(rows)
            accepted = [row for row in rows if self.producer_labels[row]]
            size = next_size(size, len(self.examine("learn", accepted, count)))

    def _probe(self) -> None:
        """The best few of nested random halves, so place i with probability about PROBE / i.

        The halves end where a sample would be as likely to meet those places.
        """
        rest, needed = self.unexamined(self.order), self._needed
        halves = (len(rest) >> level for level in range(len(rest).bit_length()))
        sizes = [size for size in halves if size >= PROBE and size > needed > 0]
        if self._has_room(PROBE * len(sizes)) and (rows := self.best(rest, sizes, PROBE)):
            self._follow(self.examine("probe", rows))

    def _follow(self, found: m.Rows) -> None:
        """A hit that the producer had called not responsive casts doubt on her other labels."""
        if found and self._needed:
            self._learn()
        size = CHASE if any(self.producer_labels.get(row, False) is False for row in found) else 0
        while size and self._needed and self._has_room(size):
            rest = self.unexamined(self.order)
            rows = self.best(rest, [len(rest)], size)
            size = next_size(size, len(self.examine("chase", rows))) if rows else 0

    def _has_room(self, count: int) -> bool:
        """Under a cap, the sample comes before any ranking."""
        if self.in_camera or self.matter.rules.cap is None:
            return self.matter.room > 0
        return self.matter.room >= count + self._needed

    def _tell_standing(self, kind: Kind, count: int) -> None:
        if kind in ("claimed", "earlier"):
            whose = "the producer's own picks" if kind == "claimed" else "from before the renewal"
            self.matter.standing = f"Nothing is proved yet. These are {whose}."
            return
        proved = recall_of(self.delivered, self.withheld + self.ledger.missed_at_most())
        left = max(self._needed - count * (kind == "sample"), 0)
        ahead = f"about {left:,} documents are left to check after" if left else "it ends with"
        self.matter.standing = (
            f"So far a recall of {percent(proved)} is proved, of the agreed "
            f"{percent(self._target)}, by the producer's count of copies. If nothing more turns "
            f"up, {ahead} this batch."
        )
