"""The Critical Points Protocol: Algorithm 1 of Dong, Hartline and Vijayaraghavan."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from mpc.budget import rays
from protocol.errors import BadInput, CapReached, PeerFault
from protocol.features.corpus import UNLABELLED, Corpus
from protocol.features.table import TableFeaturiser
from protocol.messaging.messages import Closing, Count, Message, Outcome, Question, Rows
from protocol.messaging.wire import Packet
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
from protocol.roles import PRODUCER
from protocol.trent.committee import REVIEWED
from protocol.trent.interface import Finding

if TYPE_CHECKING:
    from protocol.clients.prover import Prover

Solver = Literal["certified", "oblivious"]

MAX_PRODUCERS = 16
STOPPED = (
    "No linear rule was found that fits the labels and the values as written, so the matter "
    "stopped, and nothing is proved. The producer can bring that about."
)
_MOST_OBLIVIOUS = 20_000, 12
_PROVED = ("verified", "corrected", "not_separable")
_STORIES = {
    "verified": "The court changed no label that the proof rests on.",
    "corrected": "The court overturned some of the producer's labels, so every document with text "
    "that could still be responsive was called for too.",
    "not_separable": "No linear rule was found that fits the labels, so nothing could be "
    "proved safe to withhold, and every document that is not privileged was disclosed.",
    "stopped": f"{STOPPED} RESPONSIVE DOCUMENTS MAY BE WITHHELD, even ones labelled so.",
    "capped": f"{CAPPED} RESPONSIVE DOCUMENTS MAY BE WITHHELD, even ones labelled so.",
}


class Overlooked(Message, frozen=True):
    rows: Rows
    needless: Count
    """How many of the rows that were found only the rounding calls for."""


class Unsound(Message, frozen=True):
    """What was found is wrong for the values as written. Only the producer is told why."""


class AskOverlooked(Question, frozen=True):
    """Do the values as written call for more than was found on the integers?"""

    reviewed: Rows
    settled: list[bool]
    found: Rows | None

    asked_of = PRODUCER

    def answer(self, client: "Prover") -> Packet:
        more = client.overlooked(self.reviewed, self.settled, self.found)
        return Packet(Overlooked(*more) if more else Unsound())


def critical_points_protocol(
    matter: Proceedings, rows: Rows, forfeit_all: bool, oblivious: bool = False
) -> Outcome:
    """Run on some deposited rows.

    Labels that are not separable give `stopped`. With `forfeit_all` they give `not_separable`,
    and what that discloses is left to the caller.
    """
    inseparable: Outcome = "not_separable" if forfeit_all else "stopped"
    is_exact = not (oblivious or matter.offer.featuriser.rounded_columns)

    def as_written(found: Finding | None, reviewed: Rows, settled: list[bool]) -> Finding | Outcome:
        if is_exact or PRODUCER not in matter.rules.producers:  # none of several holds all values
            return found or inseparable
        question = AskOverlooked(reviewed, settled, found.rows if found else None)
        answer = matter.trent.clients.ask(PRODUCER, question, Overlooked | Unsound).message
        if isinstance(answer, Unsound):
            return "stopped"
        return _completed(found, answer, set(rows) - set(reviewed)) if found else inseparable

    matter.take_labels(rows)
    first = as_written(matter.trent.positives_and_critical_points(), [], [])
    if not isinstance(first, Finding):
        return first
    matter.disclose(first.rows)
    matter.uncertified += first.uncertified
    matter.first_batch = len(first.rows)

    settled = list(map(bool, matter.settle(first.rows, first.claimed)))
    if settled == first.claimed:
        return "verified"

    leaked = as_written(matter.trent.leak(first.rows, settled), first.rows, settled)
    if not isinstance(leaked, Finding):
        if is_exact and not forfeit_all:
            _require_inseparable(matter, first.rows, settled)
        return leaked
    matter.disclose(leaked.rows)
    matter.uncertified += leaked.uncertified
    matter.leaked = leaked.rows
    return "corrected"


def _completed(found: Finding, more: Overlooked, allowed: set[int]) -> Finding:
    if len(allowed.difference(found.rows).intersection(more.rows)) != len(more.rows):
        raise PeerFault(PRODUCER, "a row that is not in question is disclosed")
    rows = sorted(found.rows + more.rows)
    labels = dict(zip(found.rows, found.claimed, strict=False))  # Leak comes with none
    claimed = [labels.get(row, False) for row in rows]  # every positive was found
    return Finding(rows, claimed, min(found.uncertified + more.needless, len(rows)))


def _require_inseparable(matter: Proceedings, reviewed: Rows, settled: list[bool]) -> None:
    """The reviewed rows are open, so a producer who was caught cannot stop by just saying so."""
    from protocol.solving.cone import find_axis  # with scipy, which is slow to load

    if matter.trent.guarded.isdisjoint(reviewed):
        features = matter.trent.open_features(reviewed, REVIEWED)
        if find_axis(rays(features, np.array(settled))) is not None:
            raise PeerFault(PRODUCER, "calls the settled labels inseparable, and they are not")


class Strict(Policy, frozen=True, tag="strict", omit_defaults=True):
    """That protocol on every document."""

    solver: Solver = "certified"
    """Who finds the certificates: the producer in the clear, or the parties on shares."""
    producers: int = 1
    forfeit_all: bool = False
    """Whether inseparable labels disclose every document, as in the paper, or stop the matter."""

    questions = (AskOverlooked,)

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
        outcome: Outcome = "verified"
        if with_text:
            outcome = critical_points_protocol(matter, with_text, self.forfeit_all, self.oblivious)
        if outcome == "stopped":
            return outcome
        if outcome == "not_separable":
            matter.disclose(list(range(matter.offer.documents)))
        elif textless:  # outside the proof: only her own word speaks for these
            matter.disclose(volunteered := matter.ask_positives(textless).rows)
            matter.settle(volunteered, [True] * len(volunteered))
        return outcome

    def forecast(self, corpus: Corpus, labels: np.ndarray, progress: Progress) -> tuple[str, bool]:
        """Raises BadInput for a matter that would stop before it disclosed anything."""
        rule = corpus.featuriser
        if self.producers > 1 and isinstance(rule, TableFeaturiser) and rule.rounded_columns:
            raise BadInput(
                f"the featuriser rounds {', '.join(map(repr, rule.rounded_columns))}, and with "
                "several producers nobody can check that against the values as written; nothing "
                "was deposited. Each producer must round those columns to at most 100,000 steps, "
                "and all must agree on a featuriser that is fitted to such values"
            )
        if not self.forfeit_all:
            _require_separable(corpus, labels)
        if self.producers == 1 and (labels[corpus.with_text] != UNLABELLED).all():
            return forecast_of(len(undisputed_disclosure(corpus, labels == 1, progress)), labels)
        among = "among all the producers' rows" if self.producers > 1 else "once all are labelled"
        return (
            f"Your {(labels == 1).sum():,} responsive documents will be disclosed, and whichever "
            f"others are critical {among}.",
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
    """The positions that go out if the court changes none of these labels.

    If they are not separable, that is all, as under `forfeit_all`. Raises as `Obligations.of` does.
    """
    from protocol.solving.obligations import Obligations  # with scipy, which is slow to load

    disclosed, rows = positive.copy(), corpus.with_text
    if len(rows):
        found = Obligations(corpus, rows, progress).of(positive[rows])
        disclosed[rows[found.disclosed] if found else slice(None)] = True
    return list(np.flatnonzero(disclosed).tolist())


def _require_separable(corpus: Corpus, labels: np.ndarray) -> None:
    """Raises BadInput, naming the rows in the way or the column whose rounding is."""
    from protocol.solving.misfits import in_the_way
    from protocol.solving.obligations import Obligations, listed

    known = corpus.with_text[labels[corpus.with_text] != UNLABELLED]
    if len(in_the_way(corpus.features[known], positive := labels[known] == 1)):
        ids = Obligations(corpus, known).in_the_way(positive, {})
        raise BadInput(
            "no linear rule fits the labels, so the matter would stop; nothing was deposited. "
            f"In the way: {listed(ids)}. Check those labels, but do not change a true one: agree "
            "on the recall policy instead"
        )


def oblivious_estimate(documents: int, dimensions: int) -> tuple[int, int]:
    """Rounds and bytes of three passive parties, with five rays a dimension and no correction."""
    width = dimensions + 1
    steps, rays = 2.5 * width, 5 * width
    passes = 3 + (documents > 160) + max(0, math.ceil(math.log(documents / 160, 3)))
    cells = 2 * documents * (1.3 * rays + width * width) + 2 * min(documents, 160) ** 2
    return round(passes * steps * 200), round(steps * cells * 1400)
