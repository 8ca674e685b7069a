"""What the policies that bound recall have in common: terms, counts, and words for them."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from msgspec.structs import replace

from mpc.budget import FEATURE_LIMIT
from mpc.ring import Ring
from protocol.errors import BadInput, PeerFault
from protocol.features.featuriser import Featuriser
from protocol.features.text import FromText
from protocol.policies.policy import Account, Evidence, Headline, Policy
from protocol.policies.proceedings import Proceedings
from protocol.roles import PRODUCER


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
    ranked_undecided: int = 0
    """Of those that the rankings called for, how many nobody labelled."""


class Bounding(Policy, frozen=True):
    """It needs no labels to be separable."""

    if TYPE_CHECKING:  # each policy has these among its terms, in an order of its own

        @property
        def confidence(self) -> float: ...

        @property
        def rehearsal_seed(self) -> int | None: ...

        @property
        def request_features(self) -> list[int] | None:
            """The row of the request's text. It is agreed, so no side can steer the ranking."""

    blank_labels = True
    proves_on_features = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(abs(value) >= FEATURE_LIMIT for value in self.request_features or ()):
            raise BadInput("a feature of the request is out of range")
        if not 0.5 <= self.confidence < 1:
            raise BadInput(f"the confidence is at least 0.5 and below 1, not {self.confidence}")
        if not 0 <= (self.seed or 0) < 1 << 63:
            raise BadInput("the seed is a whole number from 0 to 2^63 - 1")

    @property
    def seed(self) -> int | None:
        return self.rehearsal_seed

    def with_request(self, request: str, featuriser: Featuriser) -> Self:
        row = featuriser.row_of(request) if isinstance(featuriser, FromText) else None
        return replace(self, request_features=row)

    def request_row(self, matter: Proceedings) -> Ring | None:
        if self.request_features is None:
            return None
        if len(self.request_features) != matter.offer.featuriser.dimensions:
            raise PeerFault(PRODUCER, "her featuriser does not fit the agreed request")
        return np.array(self.request_features)

    def headline(self, account: Account) -> Headline:
        held, missed = account.bound.responsive, account.bound.missed_at_most
        return Headline(held + account.privileged, held, account.privileged, missed)

    def assumptions(self, common: list[str]) -> list[str]:
        once = "This audit was run once. Repeating it until it looks good voids the bound."
        return [*common, once]


@contextmanager
def sample_drawn() -> Iterator[None]:
    """A side that stops the matter in here may have disliked the sample."""
    try:
        yield
    except PeerFault as fault:
        reason = f"{fault.reason}, after the audit's sample was drawn"
        raise type(fault)(fault.role, reason, fault.witness, fault.hearsay) from None


def copies_among(evidence: Evidence, rows: Iterable[int]) -> tuple[int, int]:
    """How many of these received rows are copies, and how many others near copies."""
    from protocol.documents.copies import count_copies  # with the readers of every format

    held, rule = (evidence.received[row] for row in rows), evidence.featuriser
    return count_copies(held, lambda one: rule.features([one]).tobytes(), rule.extractor)


def outcome_line(audit: Assurance, counting: str = "") -> str:
    return (
        f"Possibly missed: at most {audit.missed_at_most:,}{counting}, with "
        f"{100 * audit.confidence:g}% confidence. So the requester holds at least "
        f"{percent(audit.recall_at_least)} of the responsive documents that were deposited."
    )


def remarks(audit: Assurance) -> dict[str, str]:
    from protocol.documents.copies import NEAR

    lines = {}
    if audit.capped:
        lines["Capped"] = "The agreed cap kept back documents that the policy called for."
    if audit.copies:
        lines["Copies"] = (
            f"{audit.copies:,} more responsive documents came that equal another. They count once."
        )
    if audit.near_copies:
        lines["Near copies"] = (
            f"{audit.near_copies:,} of the delivered share {NEAR:.0%} of their wording with "
            "another. If each such group counts once, the bound is "
            f"{percent(audit.recall_without_near_copies)}."
        )
    if audit.unlabelled:
        lines["Unlabelled"] = (
            f"The producer says that she had not reviewed {audit.unlabelled:,} documents."
        )
    return lines


def undecided(count: int) -> str:
    return f", with {count:,} left undecided" * bool(count)


def recall_of(held: int, withheld: int) -> float:
    return held / (held + withheld) if withheld else 1.0


def percent(bound: float) -> str:
    return f"{math.floor(round(1000 * bound, 9)) / 10:g}%"  # a lower bound is never rounded up
