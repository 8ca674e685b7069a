"""What kind of matter is played. Everyone agrees on this before it starts."""

import math
from typing import Literal, get_args

import msgspec

from mpc.budget import FEATURE_LIMIT
from protocol.errors import BadInput
from protocol.limits import MAX_DOCUMENTS

MAX_AUDIT_SAMPLE = 5000

MAX_PRODUCERS = 16

Solver = Literal["certified", "oblivious"]
Check = Literal["canonical", "agreement"]


class _Terms(
    msgspec.Struct, frozen=True, kw_only=True, tag_field="name", forbid_unknown_fields=True
):
    cap: int | None = None
    """The most documents that the requester may be shown."""

    def __post_init__(self) -> None:
        if self.cap is not None and not 1 <= self.cap <= MAX_DOCUMENTS:
            raise BadInput(f"the cap is 1 to {MAX_DOCUMENTS:,} documents, not {self.cap:,}")


class Strict(_Terms, frozen=True, tag="strict", omit_defaults=True):
    """The Critical Points Protocol on every document."""

    solver: Solver = "certified"
    """Who finds the certificates: the producer in the clear, or the parties on shares."""
    producers: int = 1
    forfeit_all: bool = False
    """Whether several producers accept that inseparable labels disclose every document."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.solver not in get_args(Solver):
            raise BadInput(f"the solver is 'certified' or 'oblivious', not {self.solver!r}")
        if not 1 <= self.producers <= MAX_PRODUCERS:
            raise BadInput(f"a matter has 1 to {MAX_PRODUCERS} producers")
        if self.producers > 1 and self.solver != "oblivious":
            raise BadInput("several producers need the oblivious solver: none holds all the rows")


class Discovery(_Terms, frozen=True, tag="discover"):
    """The protocol on a sample, and the requester's classifier on the rest."""

    sample: int
    check: Check = "canonical"
    """What the classifier must be: the canonical SVM, or any that agrees with the labels."""
    rehearsed_sample: list[int] | None = None
    """Positions in the producer's input, in place of the coin. Only for a simulation."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sample < 1:
            raise BadInput("a discovery needs a sample of at least 1 document")


class Audit(_Terms, frozen=True, tag="audit"):
    """For any labels: a ranking, and then a sample that bounds what is still withheld."""

    sample: int
    depth: float = 0.05
    """How far down the ranking is shown, as a fraction of the rows that she does not claim."""
    confidence: float = 0.95
    request: str | None = None
    """A text that counts as a first positive."""
    rehearsal_seed: int | None = None
    """In place of the coin. Only for a simulation."""
    request_features: list[int] | None = None
    """That text's row. It is agreed, so that no side can steer the ranking."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.sample <= MAX_AUDIT_SAMPLE:
            raise BadInput(f"the audit's sample holds 0 to {MAX_AUDIT_SAMPLE:,} documents")
        if any(abs(value) >= FEATURE_LIMIT for value in self.request_features or ()):
            raise BadInput("a feature of the request is out of range")
        if not 0 <= self.depth <= 1:
            raise BadInput(f"the depth is a fraction from 0 to 1, not {self.depth}")
        if not 0.5 <= self.confidence < 1:
            raise BadInput(f"the confidence is at least 0.5 and below 1, not {self.confidence}")
        if not 0 <= (self.rehearsal_seed or 0) < 1 << 63:
            raise BadInput("the seed is a whole number from 0 to 2^63 - 1")

    def places(self, unclaimed: int) -> int:
        return math.ceil(round(self.depth * unclaimed, 6))


def default_audit_sample(documents: int) -> int:
    return min(400, -(-documents // 10))


Terms = Strict | Discovery | Audit
