"""The bound on recall, as it follows from a record's stages and labels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import msgspec

from plaintext_ref.recall_bound import HOPEFUL, WARY, Label, Ledger, confidence_of_attempt
from protocol.messaging import messages as m

Kind = Literal["claimed", "earlier", "learn", "probe", "chase", "sample"]
RANKED = "probe", "chase"


class Stage(msgspec.Struct, frozen=True):
    kind: Kind
    rows: m.Rows
    """Those that were examined. A sample's are in the order of their drawing."""
    her_review: m.Count = 0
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
    """Of the delivered, by the producer's count."""
    depth: m.Count = 0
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

    def ledger(self, labels: Mapping[int, Label], confidence: float, spotted: Fraction) -> Ledger:
        needed: float | Fraction = confidence
        if self.earlier_samples is not None:
            needed = confidence_of_attempt(confidence, self.earlier_samples)
        ledger = Ledger(self.documents - self.excluded, needed, spotted=spotted)
        entries = {"claimed": ledger.claimed, "earlier": ledger.claimed, "sample": ledger.drew}
        for stage in self.stages:
            entries.get(stage.kind, ledger.picked)([labels[row] for row in stage.rows])
        if self.wary is not None:  # a later reading must not change the bets
            ledger.stakes = WARY if self.wary else HOPEFUL
        return ledger


class Misses(NamedTuple):
    """Of the responsive documents that did not depend on the requester's yes to be found."""

    missed: int
    tested: int

    @classmethod
    def of(cls, decisions: Iterable[m.Decision]) -> "Misses":
        said = [
            one.requester
            for one in decisions
            if one.settled and (one.requester is False or (one.requester and one.producer))
        ]
        return cls(said.count(False), len(said))

    def are_too_many(self, confidence: float) -> bool:
        """If so, the court reads again whatever the requester clears."""
        return self.missed > (1 - Fraction(str(confidence))) * self.tested

    def spotted(self, confidence: float, in_camera: bool) -> Fraction:
        """The share of the responsive draws that a sample is taken to reveal."""
        if in_camera or not self.missed or self.are_too_many(confidence):
            return Fraction(1)
        return 1 - Fraction(self.missed, self.tested)


@dataclass(frozen=True)
class Assurance:
    recall_at_least: float
    """The part of the responsive documents that the requester holds, with the stated confidence."""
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
    """How many documents the producer says that she has not reviewed."""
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
    """Of so many documents that were settled as responsive, he had called that many not so."""
    reread: int = 0
    """How many that he had cleared the court read again."""
    earlier_samples: int = 0
    """How many of the matters that this one renews share its chance of error."""
    steps: list[dict[str, Any]] = field(default_factory=list)


def recall_of(held: int, withheld: int) -> float:
    return held / (held + withheld) if withheld else 1.0
