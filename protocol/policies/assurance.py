"""The facts of a bound on recall: those that the parties sign, and those that follow from them."""

from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import msgspec

from protocol.bounds.recall import HOPEFUL, LOOKED_AGAIN, WARY, Label, Ledger, confidence_of_attempt
from protocol.messaging import messages as m

StageKind = Literal["claimed", "earlier", "known", "learn", "probe", "chase", "sample"]
"""Why a batch was examined. `recall.RecallProof` explains each, but a direct matter's `known`."""
RANKED = "probe", "chase"


class Stage(msgspec.Struct, frozen=True):
    """One batch of examined documents."""

    kind: StageKind
    rows: m.Rows
    """A sample's are in the order of their drawing."""
    producer_reviews: m.Count = msgspec.field(default=0, name="her_review")
    """How many blank documents the producer labelled first."""


class Examined(msgspec.Struct, frozen=True):
    """What the verdict says of a matter that bounds recall. With the labels, it gives the bound."""

    documents: m.Count
    stages: list[Stage]
    unlabelled: m.Count
    capped: bool
    claimed: m.Count = 0
    """The first stage, and those of the producer's positives that the cap kept from any stage."""
    distinct: m.Count = 0
    """How many distinct responsive documents were delivered, by the producer's count."""
    depth: m.Count = 0
    """In an audit, how many non-responsive documents the ranking was allowed to show."""
    excluded: m.Count = 0
    """How many documents no sample could draw."""
    unread: m.Count = 0
    """How many of those count as missed."""
    earlier_samples: m.Count | None = None
    """How many of the matters that this one renews drew a sample. Record format 2 has no count."""
    wary: bool | None = None
    """Whether a ranking had found anything when the first sample was drawn."""
    reread: m.Rows = []
    """The rows that the court read again after the requester had cleared them."""
    privilege_apart: bool = False
    """Whether privileged documents count on neither side of the recall. Else they are withheld."""
    direct: bool = False
    """Whether it is a direct matter, which has its own wary stakes."""

    def ledger(
        self,
        labels: Mapping[int, Label],
        confidence: float,
        spotted: Fraction,
        privileged: Container[int] = (),
    ) -> Ledger:
        """The stages, entered with their settled `labels`. `spotted` is as in `Ledger`."""
        drawn = (row for stage in self.stages if stage.kind == "sample" for row in stage.rows)
        excused = [
            self.privilege_apart and row in privileged and bool(labels[row]) for row in drawn
        ]
        if self.privilege_apart:
            labels = {row: row not in privileged and label for row, label in labels.items()}
        needed: float | Fraction = confidence
        if self.earlier_samples is not None:
            needed = confidence_of_attempt(confidence, self.earlier_samples)
        ledger = Ledger(self.documents - self.excluded, needed, spotted=spotted)
        for stage in self.stages:
            enter(ledger, stage.kind, [labels[row] for row in stage.rows])
        draws = zip(ledger.draws, excused, strict=True)
        ledger.draws = [draw._replace(excused=is_excused) for draw, is_excused in draws]
        if not self.privilege_apart:
            ledger.bold = 0
        # Once the bets have begun, a later reading must not change them.
        is_wary = ledger.stakes == WARY if self.wary is None else self.wary
        ledger.stakes = (LOOKED_AGAIN if self.direct else WARY) if is_wary else HOPEFUL
        return ledger


def enter(ledger: Ledger, kind: StageKind, labels: list[Label]) -> None:
    """Add the settled labels of one stage to the ledger."""
    if kind in ("claimed", "earlier"):
        ledger.claimed(labels)
    elif kind == "sample":
        ledger.drew(labels)
    else:
        ledger.picked(labels)


class RequesterMisses(NamedTuple):
    """How many responsive documents the requester called not responsive, and out of how many.

    Only documents that would have been found without the requester's yes can test that.
    """

    missed: int
    tested: int

    @classmethod
    def of(cls, decisions: Iterable[m.Decision]) -> "RequesterMisses":
        """Count them in the latest decision on each row."""
        labels = [
            decision.requester
            for decision in decisions
            if decision.settled
            and (decision.requester is False or (decision.requester and decision.producer))
        ]
        return cls(labels.count(False), len(labels))

    def are_too_many(self, confidence: float) -> bool:
        """Whether the court must read again whatever the requester clears."""
        return self.missed > (1 - Fraction(str(confidence))) * self.tested

    def spotted(self, confidence: float, in_camera: bool) -> Fraction:
        """The share of the responsive draws that a sample is taken to reveal."""
        if in_camera or not self.missed or self.are_too_many(confidence):
            return Fraction(1)
        return 1 - Fraction(self.missed, self.tested)


def doubted(
    decisions: Collection[m.Decision], stages: list[Stage], confidence: float, also: Iterable[int]
) -> set[int]:
    """The examined rows that only the requester's no has cleared, and that the court must read.

    A hit in the sample casts doubt on a ranked row too: by denying hits in a ranking, the
    requester could make the sample grow. The rows in `also` are in doubt whatever else happens.
    """
    misses, found = RequesterMisses.of(decisions), {said.row for said in decisions if said.settled}
    drawn = (row for stage in stages if stage.kind == "sample" for row in stage.rows)
    kinds: set[str] = set()
    if misses.missed or not found.isdisjoint(drawn):
        kinds.update(RANKED)
    if misses.are_too_many(confidence):
        kinds.update(("sample", "earlier", "known"))
    rows = {row for stage in stages if stage.kind in kinds for row in stage.rows}.union(also)
    return rows.intersection(
        said.row
        for said in decisions
        if said.settled is False and said.requester is False and not said.disputed
    )


@dataclass(frozen=True)
class Assurance:
    """A bound on recall, with the counts behind it. It is `Result.audit`."""

    recall_at_least: float
    """The part that the requester holds of the responsive documents that are not privileged.

    Without `Examined.privilege_apart`, it is the part of all the responsive ones.
    """
    confidence: float
    withheld_at_most: int
    """The rest of those documents, with the same confidence."""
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
    """Sampled documents that were neither settled as not responsive nor counted apart."""
    unlabelled: int
    """How many documents the producer has not reviewed, by its own account."""
    privileged: int = 0
    """How many the court found responsive, and upheld as privileged."""
    missed_at_most: int = 0
    """The sample's bound, and every withheld document that nobody could judge."""
    copies: int = 0
    """How many further responsive documents were received that equal another."""
    near_copies: int = 0
    """How many of `responsive` are left out if each group of near copies counts once."""
    recall_without_near_copies: float = 0
    capped: bool = False
    ranked_undecided: int = 0
    """Of those that the rankings called for, how many nobody labelled."""
    unjudged: int = 0
    """Examined documents that even the court left undecided."""
    unread: int = 0
    """Documents that no sample could draw, and that count as missed."""
    set_aside: int = 0
    """Shown, and settled as not responsive. The production leaves them out."""
    known_and_capped: int = 0
    """Called responsive by the producer or the court, and kept back by the cap."""
    clawed_back: int = 0
    requester_missed: int = 0
    requester_tested: int = 0
    """These two are `RequesterMisses`."""
    reread: int = 0
    """How many documents the court read again after the requester had cleared them."""
    earlier_samples: int = 0
    """How many of the matters that this one renews share its chance of error."""
    steps: list[dict[str, Any]] = field(default_factory=list)


def recall_of(held: int, withheld: int) -> float:
    """The recall, from counts of responsive documents. With none withheld it is 1."""
    return held / (held + withheld) if withheld else 1.0
