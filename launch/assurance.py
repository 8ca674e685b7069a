"""What an audit's decisions say about recall."""

from collections.abc import Collection
from dataclasses import dataclass

from plaintext_ref.audit import withheld_at_most
from protocol.messages import AuditRecord, Decision


@dataclass(frozen=True)
class Assurance:
    recall_at_least: float
    """The part of the responsive documents that he holds, with the stated confidence."""
    confidence: float
    withheld_at_most: int
    """Responsive documents, with the same confidence: the privileged ones, and those missed."""
    responsive: int
    """How many were received and settled as responsive. Equal documents count once."""
    depth: int
    rankings: int
    ranked: int
    """How many documents the rankings called for."""
    found_by_ranking: int
    population: int
    """How many documents the sample was drawn from."""
    sample: int
    sample_hits: int
    """Sampled documents that were not settled as not responsive."""
    unlabelled: int
    """How many documents the producer says that she had not reviewed."""
    privileged: int = 0
    """How many the court found responsive, and upheld as privileged."""
    missed_at_most: int = 0
    """The sample's bound, and every withheld document with no usable text."""
    copies: int = 0
    """How many further responsive documents were received that equal another."""
    near_copies: int = 0
    """How many of `responsive` are left out if each group of near copies counts once."""
    recall_without_near_copies: float = 0
    capped: bool = False


def assess(
    record: AuditRecord,
    decisions: list[Decision],
    textless: set[int],
    upheld: Collection[int] = (),
    copies: int = 0,
    near_copies: int = 0,
) -> Assurance:
    """Only a matter of format 1 samples `textless` rows. Nobody can vouch for those."""
    claimed, sampled = record.batches[0], sum(record.batches)
    ranked, sample = decisions[claimed:sampled], decisions[sampled:]
    hits = sum(one.settled is not False or one.row in textless for one in sample)
    missed = record.unread + withheld_at_most(
        record.population, len(sample), hits, record.confidence
    )
    found = [one.row for one in decisions if one.settled]
    privileged = sum(row in upheld for row in found)
    held, withheld = len(found) - privileged - copies, privileged + missed
    return Assurance(
        recall_at_least=_recall(held, withheld),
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
        recall_without_near_copies=_recall(held - near_copies, withheld),
        capped=record.capped,
    )


def _recall(held: int, withheld: int) -> float:
    return held / (held + withheld) if withheld else 1.0
