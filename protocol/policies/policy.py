"""What a policy supplies: the terms that everyone agrees on, the flow, and its outcome in words."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from typing import Any, ClassVar, Self

import msgspec
import numpy as np

from protocol.errors import BadInput
from protocol.features.corpus import DIMENSIONS, Corpus
from protocol.features.featuriser import Featuriser
from protocol.limits import MAX_DOCUMENTS
from protocol.messaging.messages import Closing, Outcome, Question
from protocol.messaging.privilege import Logged
from protocol.policies.proceedings import Proceedings
from protocol.progress import Progress
from protocol.sealing import Document

CAPPED = (
    "The next disclosure would have passed the agreed cap, so the matter stopped before it. The "
    "producer can bring that about, for example by saying that no rule fits her labels."
)


@dataclass(frozen=True)
class Headline:
    """Counts of responsive documents, copies included."""

    found: int
    """Settled as responsive: the next two together."""
    delivered: int
    withheld_as_privileged: int
    possibly_missed: int
    """How many more may be withheld, if what the policy assumes is true."""


@dataclass(frozen=True)
class Evidence:
    """What the requester holds at the end, from which a policy may bound the recall."""

    closing: Closing
    received: Mapping[int, Document]
    featuriser: Featuriser
    textless: set[int]
    privilege_log: list[Logged]
    format_1: bool
    """Whether the matter was played under the rules of that format."""


@dataclass(frozen=True)
class Account:
    """What became of the documents, for a policy to put into words."""

    outcome: Outcome
    delivered: int
    """Received, and settled as responsive."""
    unreviewed: int
    """Received, and never labelled."""
    privileged: int
    """Responsive, and upheld."""
    unseen: int
    """Seen by neither the requester nor the court."""
    textless_withheld: int
    partly_read: int
    unopened: int
    tolerance: dict[str, float]
    rounded: bool
    checked_as_written: bool
    """Whether the producer's process held the proof to the values before rounding."""
    sample: int
    bound: Any
    """What `Policy.assess` gave."""
    for_a_judge: bool = False
    """Whether to do without the words of geometry."""

    @property
    def conditions(self) -> str:
        """Those of the Critical Points Protocol's proof, as the start of a sentence."""
        margins = sorted(self.tolerance.items(), key=lambda pair: -pair[1])
        up = Context(prec=1, rounding=ROUND_CEILING).create_decimal_from_float
        widest = [f"{float(up(size)):g} in {name}" for name, size in margins[:3]]
        widest += ["no more in the other columns"] * bool(margins[3:])
        margin = f" with a margin ({', '.join(widest)})" * bool(widest)
        rule = (
            "one weighting of the documents' features tells all the responsive ones from the rest"
            if self.for_a_judge
            else "the true labels are separable"
        )
        rounding = " on the rounded values" if self.rounded and not self.checked_as_written else ""
        checking = ""
        if self.rounded and self.checked_as_written:
            checking = " and ran the check of the rounded columns unmodified"
        return (
            f"If {rule}{rounding}{margin}, and the producer deposited every document with its true "
            f"features{checking}"
        )


class Policy(
    msgspec.Struct, frozen=True, kw_only=True, tag_field="name", forbid_unknown_fields=True
):
    """Its fields are the terms. They go into the matter file, and its tag is its name."""

    cap: int | None = None
    """The most documents that the requester may be shown."""

    questions: ClassVar[tuple[type[Question], ...]] = ()
    """The messages that its flow adds."""
    blank_labels: ClassVar[bool] = False
    """Whether either side may leave a document without a label."""
    labels_on_request: ClassVar[bool] = False
    """Whether the producer labels only what she is asked about, after the deposit."""
    reviews_blanks: ClassVar[bool] = False
    """Whether she labels, as the matter goes on, those of her blanks that it calls for."""
    samples_textless: ClassVar[bool] = False
    """Whether its bound covers the documents with no text, which the court then examines."""
    proves_on_features: ClassVar[bool] = True
    """Whether its guarantee rests on the features. If not, they only steer a ranking."""
    dimensions: ClassVar[int] = DIMENSIONS
    """How many features a text gets by default."""

    def __post_init__(self) -> None:
        if self.cap is not None and not 1 <= self.cap <= MAX_DOCUMENTS:
            raise BadInput(f"the cap is 1 to {MAX_DOCUMENTS:,} documents, not {self.cap:,}")

    @classmethod
    def of(cls, options: Mapping[str, Any], documents: int | None = None) -> Self:
        """From those of a user's options that it has a term for. None means not given."""
        given = {name: options.get(name) for name in cls.__struct_fields__}
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except TypeError as error:
            raise BadInput(f"the policy lacks one of its terms: {error}") from None

    @property
    def producer_count(self) -> int:
        return 1

    @property
    def oblivious(self) -> bool:
        """Whether the parties find the certificates themselves."""
        return False

    @property
    def seed(self) -> int | None:
        """If it is set, a rehearsal draws the sample from it, and a real matter is refused."""
        return None

    def size_problem(self, documents: int, dimensions: int) -> str | None:
        """Why a corpus is too large for this policy, if it is."""
        return None

    def play(self, matter: Proceedings) -> Closing:
        """The flow, from when the deposit has been taken."""
        raise NotImplementedError

    def forecast(self, corpus: Corpus, labels: np.ndarray, progress: Progress) -> tuple[str, bool]:
        """For the producer: what a deposit would disclose, and whether that is everything."""
        raise NotImplementedError

    def assess(self, evidence: Evidence) -> Any:
        """A dataclass with the bound on recall, if the policy gives one."""
        return None

    def headline(self, account: Account) -> Headline:
        found = account.delivered + account.privileged
        return Headline(found, account.delivered, account.privileged, account.unseen)

    def title(self, outcome: str, textless_withheld: int = 0) -> str:
        return outcome

    def paragraphs(self, account: Account) -> dict[str, str]:
        """By heading. `Outcome` comes first, and goes on from the counts of what was found."""
        raise NotImplementedError

    def assumptions(self, common: list[str]) -> list[str]:
        """By default, those of the Critical Points Protocol."""
        return [
            "A linear rule over the documents' features tells the responsive ones from the rest "
            "without error. If none does, responsive documents may be withheld unnoticed.",
            "The producer deposited each document's true features. That is checked for the "
            "documents that were shown, and is her word for the rest.",
            *common,
        ]


def forecast_of(shown: int, labels: np.ndarray) -> tuple[str, bool]:
    total, claimed = len(labels), int((labels == 1).sum())
    return (
        f"If the court changes no label and fills in no blank, {shown:,} of {total:,} documents "
        f"will be disclosed: your {claimed:,} responsive ones and {shown - claimed:,} others.",
        shown == total,
    )


def count_of_documents(count: int) -> str:
    return f"{count:,} document{'s' * (count != 1)}"
