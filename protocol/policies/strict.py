"""The Critical Points Protocol: Algorithm 1 of Dong, Hartline and Vijayaraghavan."""

import math
from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from protocol.errors import BadInput, CapReached
from protocol.features.corpus import Corpus
from protocol.messaging.messages import Closing, Outcome, Rows
from protocol.policies.policy import (
    CAPPED,
    Account,
    Headline,
    Policy,
    count_of_documents,
    forecast_of,
)
from protocol.policies.proceedings import Proceedings
from protocol.progress import Progress

Solver = Literal["certified", "oblivious"]

MAX_PRODUCERS = 16
_MOST_OBLIVIOUS = 20_000, 12
_PROVED = ("verified", "corrected", "not_separable")
_STORIES = {
    "verified": "The court changed no label that the proof rests on.",
    "corrected": "The court overturned some of the producer's labels, so every document with text "
    "that could still be responsive was called for too.",
    "not_separable": "No linear rule was found that fits the labels, so nothing could be "
    "proved safe to withhold, and every document that is not privileged was disclosed.",
    "stopped": "No linear rule was found that fits the producers' labels, so the matter "
    "stopped. RESPONSIVE DOCUMENTS MAY BE WITHHELD, even ones labelled so.",
    "capped": f"{CAPPED} RESPONSIVE DOCUMENTS MAY BE WITHHELD, even ones labelled so.",
}


def critical_points_protocol(matter: Proceedings, rows: Rows) -> Outcome:
    """Run on some deposited rows. What `not_separable` discloses is left to the caller."""
    matter.take_labels(rows)
    first = matter.trent.positives_and_critical_points()
    if first is None:
        return "not_separable"
    matter.disclose(first.rows)
    matter.uncertified += first.uncertified
    matter.first_batch = len(first.rows)

    settled = matter.settle(first.rows, first.claimed)
    if settled == first.claimed:
        return "verified"

    leaked = matter.trent.leak(first.rows, list(map(bool, settled)))
    if leaked is None:
        return "not_separable"
    matter.disclose(leaked.rows)
    matter.uncertified += leaked.uncertified
    matter.leaked = leaked.rows
    return "corrected"


class Strict(Policy, frozen=True, tag="strict", omit_defaults=True):
    """That protocol on every document."""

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
        if self.producers > 1 and not self.oblivious:
            raise BadInput("several producers need the oblivious solver: none holds all the rows")

    @property
    def producer_count(self) -> int:
        return self.producers

    @property
    def oblivious(self) -> bool:
        return self.solver == "oblivious"

    def size_problem(self, documents: int, dimensions: int) -> str | None:
        rows, columns = _MOST_OBLIVIOUS
        if not self.oblivious or (documents <= rows and dimensions <= columns):
            return None
        return (
            f"the oblivious solver takes up to {rows:,} documents of {columns} features, "
            f"not {documents:,} of {dimensions:,}"
        )

    def play(self, matter: Proceedings) -> Closing:
        try:
            return matter.close(self._prove_and_disclose(matter))
        except CapReached:
            return matter.close("capped")

    def _prove_and_disclose(self, matter: Proceedings) -> Outcome:
        textless, with_text = matter.offer.textless, matter.offer.with_text
        outcome = critical_points_protocol(matter, with_text) if with_text else "verified"
        if outcome == "not_separable" and self.producers > 1 and not self.forfeit_all:
            return "stopped"  # one producer's labels must not expose the others' documents
        if outcome == "not_separable":
            matter.disclose(list(range(matter.offer.documents)))
        elif textless:  # outside the proof: only her own word speaks for these
            matter.disclose(volunteered := matter.ask_positives(textless).rows)
            matter.settle(volunteered, [True] * len(volunteered))
        return outcome

    def forecast(self, corpus: Corpus, labels: np.ndarray, progress: Progress) -> tuple[str, bool]:
        if self.producers == 1:
            return forecast_of(len(undisputed_disclosure(corpus, labels == 1, progress)), labels)
        return (
            f"Your {(labels == 1).sum():,} responsive documents will be disclosed, and whichever "
            "others are critical among all the producers' rows.",
            bool((labels == 1).all()),
        )

    def headline(self, account: Account) -> Headline:
        missed = account.textless_withheld if account.outcome in _PROVED else account.unseen
        return replace(super().headline(account), possibly_missed=missed)

    def title(self, outcome: str, textless_withheld: int = 0) -> str:
        if outcome in _PROVED and textless_withheld:
            return (
                f"{outcome}, except for {count_of_documents(textless_withheld)} with no usable text"
            )
        return outcome

    def paragraphs(self, account: Account) -> dict[str, str]:
        missed = f"Possibly missed: {self.headline(account).possibly_missed:,}"
        story, partly = _STORIES[account.outcome], account.partly_read
        if account.outcome not in ("verified", "corrected"):
            return {"Outcome": f"{missed}. {story}"}
        exceptions = {
            "the {:,} withheld as privileged": account.privileged,
            "any among the {:,} withheld with no usable text": account.textless_withheld,
            "any whose unread part is responsive, among {:,} by her count": partly,
        }
        left_out = [words.format(count) for words, count in exceptions.items() if count]
        unread = f", and any of {partly:,} partly read" * bool(partly)
        apart = f", apart from {' and '.join(left_out)}" * bool(left_out)
        return {
            "Outcome": f"{missed}, on the conditions of the proof{unread}. {story}",
            "Proved": f"{account.conditions}, no responsive document was withheld{apart}.",
        }


def undisputed_disclosure(corpus: Corpus, positive: np.ndarray, progress: Progress) -> list[int]:
    """The positions that go out if the court changes none of these labels."""
    from protocol.solving.certificates import certify_labels  # with scipy, which is slow to load

    disclosed, rows = positive.copy(), corpus.with_text
    if len(rows):
        found = certify_labels(corpus.features[rows], positive[rows], progress)
        disclosed[rows[found.disclosed] if found else slice(None)] = True
    return list(np.flatnonzero(disclosed).tolist())


def oblivious_estimate(documents: int, dimensions: int) -> tuple[int, int]:
    """Rounds and bytes of three passive parties, with five rays a dimension and no correction."""
    width = dimensions + 1
    steps, rays = 2.5 * width, 5 * width
    passes = 3 + (documents > 160) + max(0, math.ceil(math.log(documents / 160, 3)))
    cells = 2 * documents * (1.3 * rays + width * width) + 2 * min(documents, 160) ** 2
    return round(passes * steps * 200), round(steps * cells * 1400)
