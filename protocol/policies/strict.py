"""The Critical Points Protocol: Algorithm 1 of Dong, Hartline and Vijayaraghavan."""

from typing import TYPE_CHECKING, Annotated, Literal, get_args

import numpy as np

from mpc.budget import rays
from protocol.errors import BadInput, CapReached, PeerFault
from protocol.features.arrays import UNLABELLED
from protocol.features.table import TableFeaturiser
from protocol.messaging import messages as m
from protocol.messaging.messages import Closing, Outcome, Rows
from protocol.messaging.wire import Packet
from protocol.policies.policy import Flag, Forecast, Policy
from protocol.policies.proceedings import Proceedings
from protocol.progress import Progress
from protocol.roles import PRODUCER
from protocol.trent.interface import Finding

if TYPE_CHECKING:
    from protocol.clients.prover import Prover
    from protocol.features.corpus import Corpus

Solver = Literal["certified", "oblivious"]
ForfeitAll = Annotated[
    bool, Flag("Inseparable labels disclose everything, as in the paper. By default they stop it.")
]

MAX_PRODUCERS = 16
_MOST_OBLIVIOUS = 20_000, 12


class Overlooked(m.Message, frozen=True):
    """The further rows that the values as written call for."""

    rows: Rows
    needless: m.Count
    """How many of the rows that were found only the rounding calls for."""


class Unsound(m.Message, frozen=True):
    """What was found is wrong for the values as written. Only the producer is told why."""


class AskOverlooked(m.Question, frozen=True):
    """Do the values as written call for more than was found on the integers?"""

    reviewed: Rows
    settled: list[bool]
    found: Rows | None

    asked_of = PRODUCER

    def answer(self, client: "Prover") -> Packet:
        """`Overlooked`, or `Unsound`."""
        more = client.overlooked(self.reviewed, self.settled, self.found)
        return Packet(Overlooked(*more) if more else Unsound())


def critical_points_protocol(
    matter: Proceedings, rows: Rows, forfeit_all: bool, oblivious: bool = False
) -> Outcome:
    """Run the protocol on some deposited rows, and return its outcome.

    1. Release the producer's positives, and the critical points among the negatives.
    2. Settle their labels. If none changes, the outcome is `verified`.
    3. Otherwise release every row that could still be responsive. That is `corrected`.

    Labels that are not separable give `stopped`. With `forfeit_all` they give `not_separable`,
    and what that discloses is left to the caller. Raises CapReached before it passes the cap, and
    PeerFault if the producer's proof fails.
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

    _take_labels(matter, rows)
    first = as_written(matter.trent.positives_and_critical_points(), [], [])
    if not isinstance(first, Finding):
        return first
    matter.disclosure.release(first.rows)
    matter.uncertified += first.uncertified
    matter.first_batch = len(first.rows)

    settled = list(map(bool, matter.reviews.settle(first.rows, first.claimed)))
    if settled == first.claimed:
        return "verified"

    leaked = as_written(matter.trent.leak(first.rows, settled), first.rows, settled)
    if not isinstance(leaked, Finding):
        if is_exact and not forfeit_all:
            _require_inseparable(matter, first.rows, settled)
        return leaked
    matter.disclosure.release(leaked.rows)
    matter.uncertified += leaked.uncertified
    matter.leaked = leaked.rows
    return "corrected"


def _take_labels(matter: Proceedings, rows: Rows) -> None:
    """Have Trent hold each producer's labels of these rows, in secret."""
    labels = {}
    for producer, own_rows in matter.deposits.by_producer(rows).items():
        question = m.AskLabels(own_rows)
        answer = matter.courier.ask_person(producer, "label documents", question, m.Labels)
        labels[producer] = answer.secret(matter.trent.party, "labels", (len(own_rows),))
    matter.trent.hold_labels(rows, labels)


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
    from protocol.trent.committee import REVIEWED

    if matter.trent.guarded.isdisjoint(reviewed):
        features = matter.trent.open_features(reviewed, REVIEWED)
        if find_axis(rays(features, np.array(settled))) is not None:
            raise PeerFault(PRODUCER, "calls the settled labels inseparable, and they are not")


class Strict(Policy, frozen=True, tag="strict", omit_defaults=True):
    """The Critical Points Protocol on every document. Raises BadInput for terms that cannot be."""

    solver: Annotated[
        Solver, Flag("Who solves: the producer, or the parties. Several producers need oblivious.")
    ] = "certified"
    producers: int = 1
    forfeit_all: ForfeitAll = False

    outcomes = "verified", "corrected", "not_separable", "stopped", "capped"
    complete_outcomes = "verified", "corrected", "not_separable"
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
        """Only the oblivious solver has a limit of its own."""
        rows, columns = _MOST_OBLIVIOUS
        if not self.oblivious or (documents <= rows and dimensions <= columns):
            return None
        return (
            f"the oblivious solver takes up to {rows:,} documents of {columns} features, "
            f"not {documents:,} of {dimensions:,}"
        )

    def play(self, matter: Proceedings) -> Closing:
        """The protocol on the documents with text. The producer hands over any of the rest."""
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
            matter.disclosure.release(list(range(matter.offer.documents)))
        elif textless:  # outside the proof: only the producer's word speaks for these
            matter.disclosure.release(volunteered := matter.deposits.ask_positives(textless).rows)
            matter.reviews.settle(volunteered, [True] * len(volunteered))
        return outcome

    def forecast(self, corpus: "Corpus", labels: np.ndarray, progress: Progress) -> Forecast:
        """The count is known only to a lone producer who has labelled every document with text."""
        rule = corpus.featuriser
        if self.producers > 1 and isinstance(rule, TableFeaturiser) and rule.rounded_columns:
            raise BadInput(
                f"the featuriser rounds {', '.join(map(repr, rule.rounded_columns))}, and with "
                "several producers nobody can check that against the values as written; nothing "
                "was deposited. Each producer must round those columns to at most 100,000 steps, "
                "and all must agree on a featuriser that is fitted to such values"
            )
        labelled = corpus.with_text[labels[corpus.with_text] != UNLABELLED]
        if not self.forfeit_all:
            _require_separable(corpus, labelled, labels[labelled] == 1)
        if self.producers > 1 or len(labelled) < len(corpus.with_text):
            return Forecast(is_everything=bool((labels == 1).all()))
        shown = len(undisputed_disclosure(corpus, labels == 1, progress))
        return Forecast(shown, shown == len(labels))


def undisputed_disclosure(corpus: "Corpus", positive: np.ndarray, progress: Progress) -> list[int]:
    """The positions that go out if the court changes none of these labels.

    If they are not separable, that is every position, as under `forfeit_all`. The errors are those
    of `DisclosureSolver.of`.
    """
    from protocol.solving.disclosure import DisclosureSolver  # with scipy, which is slow to load

    disclosed, rows = positive.copy(), corpus.with_text
    if len(rows):
        found = DisclosureSolver(corpus, rows, progress).of(positive[rows])
        disclosed[rows[found.disclosed] if found else slice(None)] = True
    return list(np.flatnonzero(disclosed).tolist())


def _require_separable(corpus: "Corpus", rows: np.ndarray, positive: np.ndarray) -> None:
    """Raises BadInput, naming the rows in the way or the column whose rounding is."""
    from protocol.solving.certificates import conflicting_rows
    from protocol.solving.disclosure import DisclosureSolver, first_few

    if len(conflicting_rows(corpus.features[rows], positive)):
        ids = DisclosureSolver(corpus, rows).in_the_way(positive, {})
        raise BadInput(
            "no linear rule fits the labels, so the matter would stop; nothing was deposited. "
            f"In the way: {first_few(ids)}. Check those labels, but do not change a true one: "
            "agree on the recall policy instead"
        )
