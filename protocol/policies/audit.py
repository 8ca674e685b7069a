"""The audit: the recall policy's steps on a fixed budget, and whatever bound those give."""

import math
from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from plaintext_ref.audit import withheld_at_most
from plaintext_ref.recall_bound import Ledger
from protocol.errors import BadInput
from protocol.features.corpus import Corpus
from protocol.messaging import messages as m
from protocol.policies.assurance import Assurance, Examined, Stage
from protocol.policies.bounding import Bounding, outcome_line, remarks, undecided
from protocol.policies.examination import Examination, sample_drawn
from protocol.policies.policy import Account, Evidence, forecast_of
from protocol.policies.proceedings import Proceedings
from protocol.progress import Progress

MAX_SAMPLE = 5000
_USUAL_SAMPLE = 400


class Audit(Bounding, frozen=True, tag="audit"):
    sample: int
    depth: float = 0.05
    """The most negatives that the ranking shows, as a fraction of the unclaimed rows."""
    confidence: float = 0.95
    request: str | None = None
    rehearsal_seed: int | None = None
    request_features: list[int] | None = None
    """Only a matter file of format 1 or 2 has these, and they are part of its digest."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.sample <= MAX_SAMPLE:
            raise BadInput(f"the audit's sample holds 0 to {MAX_SAMPLE:,} documents")
        if not 0 <= self.depth <= 1:
            raise BadInput(f"the depth is a fraction from 0 to 1, not {self.depth}")

    @classmethod
    def of(cls, options: Mapping[str, Any], documents: int | None = None) -> Self:
        usual = min(_USUAL_SAMPLE, -(-documents // 10)) if documents else _USUAL_SAMPLE
        sample = usual if options.get("sample") is None else options["sample"]
        return super().of({**options, "sample": sample, "rehearsal_seed": options.get("seed")})

    def places(self, unclaimed: int) -> int:
        return math.ceil(round(self.depth * unclaimed, 6))

    def play(self, matter: Proceedings) -> m.Closing:
        exam = Examination(matter, self.confidence)
        exam.begin()
        depth = self.places(len(set(matter.readable).difference(exam.claimed)))
        # What an earlier matter's review has cleared is taken from the budget too.
        earlier = (row for one in exam.stages if one.kind == "earlier" for row in one.rows)
        left, capped = depth - sum(not exam.settled[row] for row in earlier), False
        while rest := exam.unexamined(exam.order):
            # Under a cap the sample comes before any ranking.
            places = min(left, len(rest))
            if matter.room < min(places + self.sample, exam.ledger.unexamined):
                places, capped = matter.room - self.sample, True
            if not (rows := exam.best(rest, [len(rest)], places)):
                break
            found = exam.examine("chase", rows)
            left -= len(set(rows).difference(found))
            if not found:
                break
        size = min(self.sample, exam.ledger.unexamined)
        capped |= size > matter.room
        with sample_drawn():
            if size := min(size, matter.room):
                exam.examine("sample", exam.draw(size))
            return exam.close(capped, depth)

    def missed_at_most(self, ledger: Ledger) -> int:
        """Exact, since the sample's size was fixed beforehand."""
        drawn, hits = len(ledger.draws), sum(draw.hit for draw in ledger.draws)
        spotted = hits + withheld_at_most(ledger.unexamined + drawn, drawn, hits, ledger.confidence)
        return math.ceil(spotted / ledger.spotted) - hits

    def forecast(self, corpus: Corpus, labels: np.ndarray, progress: Progress) -> tuple[str, bool]:
        others = int((labels[corpus.with_text] != 1).sum())
        shown = int((labels == 1).sum()) + min(others, self.places(others) + self.sample)
        return forecast_of(shown, labels)

    def examined(self, evidence: Evidence) -> tuple[Examined, list[m.Decision]]:
        if "stages" in (evidence.closing.audit or ()):
            return super().examined(evidence)
        return msgspec.convert(evidence.closing.audit, _StoredAudit).as_stages(evidence)

    def paragraphs(self, account: Account) -> dict[str, str]:
        audit: Assurance = account.bound
        ranking = (
            f"Ranking the rest by likeness to the responsive ones called for {audit.ranked:,} "
            f"more, of which {audit.found_by_ranking:,} were found responsive"
            f"{undecided(audit.ranked_undecided)}. It guarantees nothing, and the producer's "
            "labels influence it."
        )
        lines = {
            "Outcome": outcome_line(account),
            "Proved": "That bound, whatever the producer's labels. It comes from a random sample "
            f"of {audit.sample:,} of the {audit.population:,} documents that were left, in which "
            f"{audit.sample_hits:,} were responsive or could not be judged.",
            "Empirical": ranking if audit.ranked else "No ranking called for any document.",
        }
        return lines | remarks(account)


class _StoredAudit(msgspec.Struct, frozen=True):
    """An audit's facts in a record of format 1 or 2."""

    depth: m.Count
    batches: list[m.Count]
    """How many decisions concern the positives, then each ranking. The rest are the sample's."""
    population: m.Count
    unlabelled: m.Count
    unread: m.Count = 0
    """How many withheld rows have no text, and so were left out of that population."""
    capped: bool = False

    def as_stages(self, evidence: Evidence) -> tuple[Examined, list[m.Decision]]:
        decisions, sampled = evidence.closing.decisions, sum(self.batches)
        if evidence.format_1:  # no court ruled on his lone yes, and nobody judged a drawn blank
            decisions = [
                replace(one, settled=None)
                if one.unconfirmed
                or (at >= sampled and one.row in evidence.textless and not one.settled)
                else one
                for at, one in enumerate(decisions)
            ]
        rows = [one.row for one in decisions]
        claimed, *ranked = (rows[at:end] for at, end in pairwise([0, *accumulate(self.batches)]))
        stages = [Stage("claimed", claimed), *(Stage("chase", one) for one in ranked)]
        stages.append(Stage("sample", rows[sampled:]))
        facts = sampled + self.population, stages, self.unlabelled, self.capped
        return Examined(*facts, depth=self.depth, unread=self.unread), decisions
