"""The Critical Points Protocol: Algorithm 1 of Dong, Hartline and Vijayaraghavan, and beyond.

The paper discloses everything where the labels are not separable. `prove` goes on instead, and
`plaintext_ref.label_errors` says why that is sound.
"""

from abc import ABC, abstractmethod
from itertools import chain
from typing import Literal

from protocol.messaging import messages as m
from protocol.messaging.messages import Rows
from protocol.trent.interface import Finding, without

Ending = Literal["verified", "corrected", "not_separable", "refuted", "doubted"]
"""`not_separable` is the paper's forfeit. `refuted`: witnesses show that more labels defy every
hyperplane than was agreed. `doubted`: the proof stands, but no hyperplane was found within that."""

_FIRST_DEPTH = 16
"""How many witnesses the first search for suspects may take out. Each later one doubles it."""
_TRIES = 3
"""A slip or two may overturn a proof. Where so many fall, Leak saves the reviewers more batches."""


class Inquiry(ABC):
    """Some labelled rows, and the steps that the protocol takes on them.

    `inquiry.LiveInquiry` takes them in a matter, and `foresight.ForeseenInquiry` in the clear.
    """

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.settled: dict[int, bool] = {}
        """The label of each reviewed row."""
        self.is_corrected = False
        self.witnesses: list[Rows] = []
        self.layers: list[Rows] = []
        """Those of a proof with outliers, once it stands."""

    @property
    def secret(self) -> set[int]:
        """The rows whose features nobody may open."""
        return set()

    def review(self, rows: Rows, claimed: list[bool]) -> bool:
        """Disclose the rows and settle their labels. Returns whether any `claimed` one changed."""
        settled = self._settle(rows, claimed)
        self.settled.update(zip(rows, settled, strict=True))
        self.is_corrected |= settled != claimed
        return settled != claimed

    def known(self, aside: Rows | None = None) -> m.Settled:
        """The settled labels, as a question states them."""
        rows = sorted(self.settled)
        return m.Settled(rows, [self.settled[row] for row in rows], aside or [])

    @abstractmethod
    def critical(self, asked: m.AskCritical) -> Finding | None:
        """The positives and the critical points. None if the labels are not separable."""

    @abstractmethod
    def leak(self) -> bool:
        """Disclose Leak of the settled labels. Returns False instead, if they are not separable."""

    @abstractmethod
    def positives(self) -> Rows:
        """The rows that the producer labels responsive."""

    @abstractmethod
    def suspects(self, asked: m.AskSuspects) -> Rows:
        """At least one unreviewed row, where the labels are not separable."""

    @abstractmethod
    def witness(self, rows: Rows) -> Rows | None:
        """A few of these reviewed rows whose labels no hyperplane fits, if there are any.

        The court reads them first, and may change a settled label.
        """

    @abstractmethod
    def fits_all_but(self, outliers: int) -> bool:
        """Whether a hyperplane is found that gets all but so many settled labels right."""

    @abstractmethod
    def _settle(self, rows: Rows, claimed: list[bool]) -> list[bool]: ...


def critical_points_protocol(inquiry: Inquiry) -> Ending:
    """The paper's Algorithm 1, but for what it discloses after `not_separable`.

    1. Release the producer's positives, and the critical points among the negatives.
    2. Settle their labels. If none changes, the outcome is `verified`.
    3. Otherwise release every row that could still be responsive. That is `corrected`.
    """
    if not (found := inquiry.critical(m.AskCritical())):
        return "not_separable"
    if not inquiry.review(found.rows, found.claimed):
        return "verified"
    return "corrected" if inquiry.leak() else "not_separable"


def prove(inquiry: Inquiry, outliers: int = 0, forfeit_all: bool = False) -> Ending:
    """Run the protocol on any labels, for a hyperplane that may get `outliers` true ones wrong.

    1. With no outliers, run the paper's protocol. Go on only where it would forfeit everything.
    2. Settle the producer's positives.
    3. Set witnesses aside. One more than the outliers refutes the assumption.
    4. While the other labels are not separable, settle some suspects, and go back to step 3.
    5. Settle one layer of rays for each witness that is lacking. If a label changes, go back too,
       or with no outliers, release Leak once that has happened a few times.

    Each turn settles a new row, so it ends.
    """
    if not outliers:
        ending = critical_points_protocol(inquiry)
        if ending != "not_separable" or forfeit_all:
            return ending
    if not inquiry.settled:
        inquiry.review(positives := inquiry.positives(), [True] * len(positives))

    depth, fallen = _FIRST_DEPTH, 0
    while (lacking := _take_witnesses(inquiry, outliers + 1)) and _withholds(inquiry):
        aside = {*chain(*inquiry.witnesses)}
        if lacking > 1:  # that one layer lies within another is checked in the clear
            aside |= inquiry.secret.intersection(inquiry.settled)
        known = inquiry.known(sorted(aside))
        if not (found := inquiry.critical(m.AskCritical(known, lacking))):
            asked = m.AskSuspects(known, min(depth + lacking - 1, len(inquiry.rows)), lacking)
            inquiry.review(suspects := inquiry.suspects(asked), [False] * len(suspects))
            depth *= 2
        elif inquiry.review(found.rows, found.claimed):
            if (fallen := fallen + 1) >= _TRIES and not outliers and inquiry.leak():
                break
        elif found.layers:
            inquiry.layers = found.layers if outliers else []
            break

    if not lacking:
        return "refuted"
    if inquiry.witnesses and not inquiry.fits_all_but(outliers):
        return "doubted"
    return "corrected" if inquiry.is_corrected else "verified"


def _take_witnesses(inquiry: Inquiry, wanted: int) -> int:
    """Add disjoint witnesses up to so many, and return how many are still lacking."""
    while len(inquiry.witnesses) < wanted:
        unused = without(sorted(inquiry.settled), [*chain(*inquiry.witnesses)])
        if not (witness := unused and inquiry.witness(unused)):
            break
        inquiry.witnesses.append(witness)
    return wanted - len(inquiry.witnesses)


def _withholds(inquiry: Inquiry) -> bool:
    return len(inquiry.settled) < len(inquiry.rows)
