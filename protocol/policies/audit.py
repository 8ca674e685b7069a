"""The audit: rank the producer's negatives, then sample what is left to bound the recall."""

import math
from collections.abc import Collection, Mapping
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from plaintext_ref.audit import withheld_at_most
from protocol.errors import BadInput
from protocol.features.corpus import Corpus
from protocol.messaging import messages as m
from protocol.policies.bounding import (
    Assurance,
    Bounding,
    copies_among,
    outcome_line,
    recall_of,
    remarks,
    sample_drawn,
    undecided,
)
from protocol.policies.policy import Account, Evidence, forecast_of
from protocol.policies.proceedings import Proceedings
from protocol.policies.ranking import LeastSquares
from protocol.progress import Progress

MAX_SAMPLE = 5000
_USUAL_SAMPLE = 400


class AuditRecord(msgspec.Struct, frozen=True, omit_defaults=True):
    depth: m.Count
    batches: list[m.Count]
    """How many decisions concern her positives, then each ranking. The rest are the sample's."""
    population: m.Count
    """How many rows the sample was drawn from."""
    confidence: float
    unlabelled: m.Count
    unread: m.Count = 0
    """How many withheld rows have no text, and so were left out of that population."""
    capped: bool = False
    """Whether the cap kept back anything that the audit called for."""


class Audit(Bounding, frozen=True, tag="audit"):
    sample: int
    depth: float = 0.05
    """How far down the ranking is shown, as a fraction of the rows that she does not claim."""
    confidence: float = 0.95
    request: str | None = None
    rehearsal_seed: int | None = None
    request_features: list[int] | None = None

    caution = (
        "An audit opens sums to every party that can give away an unusual withheld document's "
        "features. A party that the requester runs can tell him."
    )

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
        request, ranker = self.request_row(matter), matter.rules.ranker or LeastSquares()
        claim = matter.ask_positives(list(range(matter.offer.documents)))
        readable = set(matter.readable)
        hers = dict.fromkeys(claim.unlabelled) | dict.fromkeys(claim.rows, True)
        depth = self.places(len(readable.difference(claim.rows)))

        def review(rows: m.Rows) -> list[bool | None]:
            matter.disclose(rows)
            return matter.settle(rows, [hers.get(row, False) for row in rows], may_abstain=True)

        def unshown() -> m.Rows:
            return sorted(readable - matter.disclosed)

        def top(places: int) -> m.Rows:
            if len(negatives := sorted(readable.difference(positives))) <= places or not unshown():
                return unshown()
            scoring = ranker.weigh(matter.trent, sorted(readable), positives, request)
            return matter.trent.top(*scoring, negatives, places, unshown())

        # Under a cap her positives come first, then room for the sample, and then the rankings.
        handed = claim.rows[: matter.room]
        capped, batches = len(handed) < len(claim.rows), [len(handed)]
        # A label of hers that nobody reviews stays as she gave it.
        settled = zip(handed, review(handed), strict=True)
        positives = [row for row, label in settled if label is not False and row in readable]
        while (matter.trent.unguarded(positives) or request is not None) and not capped:
            batch = top(depth)
            if matter.room < len(batch) + min(self.sample, len(unshown()) - len(batch)):
                places = matter.room - self.sample
                capped, batch = True, top(places) if places > 0 else []
            batches.append(len(batch))
            found = [row for row, label in zip(batch, review(batch), strict=True) if label]
            if not found:
                break
            positives = sorted(positives + found)

        rest = unshown()
        size = min(self.sample, len(rest))
        capped |= size > matter.room
        with sample_drawn():
            review(matter.draw(rest, min(size, matter.room)))
            unread = matter.offer.documents - len(readable | matter.disclosed)
            facts = len(rest), self.confidence, len(claim.unlabelled), unread, capped
            return matter.close("audited", audit=AuditRecord(depth, batches, *facts))

    def forecast(self, corpus: Corpus, labels: np.ndarray, progress: Progress) -> tuple[str, bool]:
        others = int((labels[corpus.with_text] != 1).sum())
        shown = int((labels == 1).sum()) + min(others, self.places(others) + self.sample)
        return forecast_of(shown, labels)

    def assess(self, evidence: Evidence) -> Assurance:
        # Under format 1 no court ruled where only the requester said yes, so that is no label.
        decisions = [
            replace(one, settled=None) if evidence.format_1 and one.unconfirmed else one
            for one in evidence.closing.decisions
        ]
        upheld = {line.row for line in evidence.privilege_log if line.upheld and line.responsive}
        held = (one.row for one in decisions if one.settled and one.row not in upheld)
        record = msgspec.convert(evidence.closing.audit, AuditRecord)
        return assess(record, decisions, evidence.textless, upheld, *copies_among(evidence, held))

    def paragraphs(self, account: Account) -> dict[str, str]:
        audit: Assurance = account.bound
        unread = 0 if account.format_1 else account.textless_withheld
        counting = f", counting all {unread:,} withheld with no usable text" * bool(unread)
        ranking = (
            f"Ranking the rest by likeness to the responsive ones called for {audit.ranked:,} "
            f"more, of which {audit.found_by_ranking:,} were found responsive"
            f"{undecided(audit.ranked_undecided)}. It guarantees nothing, and the producer's "
            "labels influence it."
        )
        lines = {
            "Outcome": outcome_line(audit, counting),
            "Proved": "That bound, whatever the producer's labels. It comes from a random sample "
            f"of {audit.sample:,} of the {audit.population:,} documents that were left"
            f"{' and have text' * bool(unread)}, in which {audit.sample_hits:,} were responsive or "
            "could not be judged.",
            "Empirical": ranking if audit.ranked else "No ranking called for any document.",
        }
        return lines | remarks(audit)


def assess(
    record: AuditRecord,
    decisions: list[m.Decision],
    textless: set[int],
    upheld: Collection[int] = (),
    copies: int = 0,
    near_copies: int = 0,
) -> Assurance:
    """The `upheld` are responsive. Only format 1 samples `textless` rows, which none can judge."""
    claimed, sampled = record.batches[0], sum(record.batches)
    ranked, sample = decisions[claimed:sampled], decisions[sampled:]
    hits = sum(one.settled is not False or one.row in textless for one in sample)
    missed = record.unread + withheld_at_most(
        record.population, len(sample), hits, record.confidence
    )
    delivered = sum(bool(one.settled) and one.row not in upheld for one in decisions)
    privileged = len(upheld)
    held, withheld = delivered - copies, privileged + missed
    return Assurance(
        recall_at_least=recall_of(held, withheld),
        confidence=record.confidence,
        withheld_at_most=withheld,
        responsive=held,
        depth=record.depth,
        rankings=len(record.batches) - 1,
        ranked=len(ranked),
        found_by_ranking=sum(bool(one.settled) for one in ranked),
        population=record.population,
        sample=len(sample),
        sample_hits=hits,
        unlabelled=record.unlabelled,
        privileged=privileged,
        missed_at_most=missed,
        copies=copies,
        near_copies=near_copies,
        recall_without_near_copies=recall_of(held - near_copies, withheld),
        capped=record.capped,
        ranked_undecided=sum(one.settled is None for one in ranked),
    )
