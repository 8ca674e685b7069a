"""The recall policy: examine documents until a random sample proves the agreed recall."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import msgspec
import numpy as np

from protocol.bounds.recall import (
    CHASE,
    LARGEST_BATCH,
    PROBE,
    Ledger,
    confidence_of_attempt,
    may_be_missed,
    next_size,
    probe_sizes,
)
from protocol.errors import BadInput
from protocol.messaging import messages as m
from protocol.policies.assurance import Assurance, Examined, StageKind, recall_of
from protocol.policies.examination import Examination, LiveExamination, sample_drawn
from protocol.policies.policy import Evidence, Flag, Forecast
from protocol.policies.proceedings import Proceedings
from protocol.policies.recall_bound import Confidence, RecallBoundPolicy, RehearsalSeed, RequestText
from protocol.progress import Progress
from protocol.requests import Request, Tagging, require_distinct
from protocol.sealing import Document

if TYPE_CHECKING:
    from protocol.features.corpus import Corpus

AgreedRecall = Annotated[float, Flag("The recall to prove, as a fraction.", "R")]


def requests_from(
    given: str | Path | Iterable[str | Request], first: int = 1
) -> tuple[Request, ...]:
    """From the path of a table, or from texts, which are numbered from `first`."""
    if isinstance(given, str | Path):
        from protocol.documents.request_table import read_requests  # slow to load

        return read_requests(Path(given), first)
    numbered = enumerate(given, first)
    return tuple(Request(str(n), one) if isinstance(one, str) else one for n, one in numbered)


@dataclass(frozen=True)
class RecallAssurance(Assurance):
    """The bound, beside the recall that was agreed."""

    target: float = 0
    reached: bool = False
    in_camera: bool = False
    miscounted: bool = False
    """Whether the producer counted fewer copies than there are, which stops a matter early."""


@dataclass(frozen=True)
class UnderRequest:
    """The figures of one of several requests. They hold together, at the matter's confidence."""

    name: str
    delivered: int
    """Responsive, and tagged so. Equal documents count once."""
    recall_at_least: float
    """If every document that may be missed answers this request."""
    target: float | None
    reached: bool | None
    only_producer: int
    """How many more the producer tags so, and the requester does not."""


class Recall(RecallBoundPolicy, frozen=True, tag="recall"):
    """Examine documents until the agreed part of the responsive ones is proved delivered.

    Raises BadInput for a term that is out of range.
    """

    recall: AgreedRecall = 0.8
    confidence: Confidence = 0.95
    request: RequestText = None
    seed: RehearsalSeed = msgspec.field(default=None, name="rehearsal_seed")
    in_camera: Annotated[
        bool, Flag("The court does the checking, and passes on only what is responsive.")
    ] = False
    requests: Annotated[
        tuple[Request, ...] | None,
        Flag("Several requests: a table of their name, text and any recall.", "FILE", Path),
    ] = None

    reviews_blanks = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.recall <= 1:
            raise BadInput(f"the recall is a fraction above 0 and up to 1, not {self.recall}")
        msgspec.structs.force_setattr(self, "recall", float(self.recall))  # as a file reads back
        if self.requests is not None:
            require_distinct(self.requests)

    @classmethod
    def of(cls, options: Mapping[str, Any], documents: int | None = None) -> Self:
        """`requests` may be anything that `requests_from` takes."""
        given = options.get("requests")
        return super().of({**options, "requests": given and requests_from(given)}, documents)

    def may_be_missed(self, delivered: int, withheld: int, under: Callable[[str], int]) -> int:
        """How many unexamined documents may be responsive, if every target is still to be met.

        `under` gives how many are delivered under a request. Any that is missed may answer it, so
        one bound serves all requests, and their figures hold together.
        """
        own = ((under(one.name), one.recall) for one in self.requests or () if one.recall)
        targets = (delivered, self.recall), *own
        return min(may_be_missed(held, withheld, target) for held, target in targets)

    def play(self, matter: Proceedings) -> m.Closing:
        """See `RecallProof`."""
        exam = LiveExamination(matter, self.confidence, self.in_camera, reviews_blanks=True)
        return exam.close(capped=RecallProof(exam, self, matter.courier.note_standing).run())

    def missed_at_most(self, ledger: Ledger) -> int:
        """The bound holds wherever the sampling stops."""
        return ledger.missed_at_most()

    def forecast(
        self, corpus: "Corpus", labels: np.ndarray, progress: Progress, earlier_samples: int = 0
    ) -> Forecast:
        """How many draws would prove the recall of the producer's positives."""
        others = int((labels != 1).sum())
        draws = self.draws(corpus, labels, others, earlier_samples)
        is_everything = others == 0 or (draws == others and not self.in_camera)
        return Forecast(None, is_everything, draws)

    def draws(
        self, corpus: "Corpus", labels: np.ndarray, unexamined: int, earlier_samples: int = 0
    ) -> int:
        """How many draws prove the recall, if none is a hit and every mark is upheld."""
        held = np.setdiff1d(np.flatnonzero(labels == 1), corpus.privileged).tolist()
        under = Counter(name for at in held for name in corpus.tags.get(at, ()))
        ledger = Ledger(unexamined, confidence_of_attempt(self.confidence, earlier_samples))
        return ledger.draws_to_prove(self.may_be_missed(len(held), 0, under.__getitem__))

    def assess(self, evidence: Evidence) -> RecallAssurance:
        """The bound, and whether it reaches the target."""
        bound, record = super().assess(evidence), msgspec.convert(evidence.closing.audit, Examined)
        return RecallAssurance(
            **vars(bound),
            target=self.recall,
            reached=bound.withheld_at_most <= may_be_missed(bound.responsive, 0, self.recall),
            in_camera=self.in_camera,
            miscounted=record.distinct > bound.responsive + bound.clawed_back,
        )

    def under_requests(
        self, held: Mapping[int, Document], tagging: Tagging, withheld: int
    ) -> list[UnderRequest]:
        """From the responsive documents that were delivered, and the bound on all the others."""
        from protocol.documents.copies import count_copies  # with the readers of every format

        figures = []
        for name, _, target in map(msgspec.structs.astuple, self.requests or ()):
            rows = [row for row in held if name in tagging.of(row)]
            count = len(rows) - count_copies(held[row] for row in rows)[0]
            reached = withheld <= may_be_missed(count, 0, target) if target else None
            more, recall = (
                len(tagging.by_either(name, held)) - len(rows),
                recall_of(count, withheld),
            )
            figures.append(UnderRequest(name, count, recall, target, reached, more))
        return figures


class RecallProof:
    """The recall policy's choice of what to examine next. Only the sample proves anything.

    1. claimed, earlier: the producer's positives, and what a renewed matter had examined.
    2. learn: the producer reviews its blanks, best-ranked first, and hands over the responsive.
    3. probe: a few well-ranked documents, in case the producer has missed some.
    4. sample: uniform draws, until the bound reaches the target.

    Whenever a probe or a sample finds something, step 2 is repeated. If the producer had called
    that document not responsive, a chase then follows the ranking for as long as it finds more.
    """

    def __init__(
        self, exam: Examination, terms: Recall, tell: Callable[[m.Standing], None] | None = None
    ) -> None:
        """Before each batch, `tell` is given how far the proof has come."""
        self._exam, self._terms, self._tell = exam, terms, tell
        self._known_need: int | None = None

    def run(self) -> bool:
        """Examine until the target is proved or out of reach. Returns whether the cap ended it."""
        exam = self._exam
        self._tell_standing("claimed", 0)
        for kind, rows in exam.first_batches():
            self._examine(kind, rows)
        self._learn()
        self._probe()
        with sample_drawn():
            while self._needed and exam.room and not exam.ledger.is_hopeless(self._allowed):
                most = LARGEST_BATCH if self._terms.in_camera else min(LARGEST_BATCH, exam.room)
                self._follow(self._examine("sample", exam.draw(min(self._needed, most))))
        return bool(self._needed and not exam.room)

    @property
    def _allowed(self) -> int:
        """How many responsive documents may stay unexamined."""
        exam = self._exam
        return self._terms.may_be_missed(exam.delivered, exam.withheld, exam.delivered_under)

    @property
    def _needed(self) -> int:
        """How many more draws prove the target, if none of them is responsive."""
        if self._known_need is None:  # it is slow to work out, and only a batch changes it
            self._known_need = self._exam.ledger.draws_to_prove(self._allowed)
        return self._known_need

    def _examine(self, kind: StageKind, rows: m.Rows, producer_reviews: int = 0) -> m.Rows:
        self._tell_standing(kind, len(rows))
        self._known_need = None
        return self._exam.examine(kind, rows, producer_reviews)

    def _learn(self) -> None:
        exam, size = self._exam, CHASE
        while size and exam.blank:
            blank = exam.unexamined([row for row in exam.order if row in exam.blank])
            if not (rows := exam.best(blank, [len(blank)], min(size, exam.room))):
                return
            count = exam.review_blanks(rows)
            accepted = [row for row in rows if exam.producer_labels[row]]
            size = next_size(size, len(self._examine("learn", accepted, count)))

    def _probe(self) -> None:
        """The best few of nested random halves, so place i with probability about PROBE / i."""
        rest = self._exam.unexamined(self._exam.order)
        sizes = probe_sizes(len(rest), self._needed)
        if self._has_room(PROBE * len(sizes)) and (rows := self._exam.best(rest, sizes, PROBE)):
            self._follow(self._examine("probe", rows))

    def _follow(self, found: m.Rows) -> None:
        exam = self._exam
        if found and self._needed:
            self._learn()
        size = CHASE if any(exam.producer_labels.get(row, False) is False for row in found) else 0
        while size and self._needed and self._has_room(size):
            rest = exam.unexamined(exam.order)
            rows = exam.best(rest, [len(rest)], size)
            size = next_size(size, len(self._examine("chase", rows))) if rows else 0

    def _has_room(self, count: int) -> bool:
        """For a ranking of so many. Under a cap, the sample comes before any ranking."""
        if self._terms.in_camera or self._terms.cap is None:
            return self._exam.room > 0
        return self._exam.room >= count + self._needed

    def _tell_standing(self, kind: StageKind, batch: int) -> None:
        if not self._tell:
            return
        exam, target = self._exam, self._terms.recall
        if kind in ("claimed", "earlier"):
            self._tell(m.Standing(kind, target))
            return
        proved = recall_of(exam.delivered, exam.withheld + exam.ledger.missed_at_most())
        left = max(self._needed - batch, 0) if kind == "sample" else self._needed
        self._tell(m.Standing(kind, target, proved, left))
