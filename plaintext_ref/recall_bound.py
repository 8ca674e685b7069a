"""A bound on the responsive documents that are still unexamined, which holds at any stop.

Suppose that R documents are responsive. A uniform draw from n unexamined ones, when f have been
found, is a hit (x = 1) with probability p = s·(R - f) / n, where s is the share that their reviewer
spots. For each bet λ, the product of (1 - λx) / (1 - λp) over the draws is a martingale of mean 1,
and so is a mixture of them. By Ville's inequality the mixture ever reaches 1 / α with probability
at most α. If it does, R is ruled out, and so is every larger total.

A producer chooses which privileged documents to claim, so each bet is on a set that it cannot
change. The two boldest leave out whatever could be claimed: they put R - F in place of R - f, for
the F that are found in the end. The others take it all in, so x = 1 for a privileged hit too.
"""

import bisect
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from flint import fmpq

Judgement = bool | None
"""Whether a document is responsive. None if nobody could judge it."""

BETS = 0.995, 0.9, 0.7, 0.35
HOPEFUL_MIXTURE = 0.8, 0.06, 0.08, 0.06
"""The weight of each bet, if no ranking found anything before the first sample."""
WARY_MIXTURE = 0.1, 0.3, 0.35, 0.25


@dataclass
class History:
    """The steps of a matter, and what they prove of its `documents`."""

    documents: int
    confidence: float | Fraction
    spotted: Fraction = Fraction(1)
    exact: bool = True
    """False computes in floats, for the experiments that play thousands of matters."""
    steps: list[tuple[str, list[Judgement]]] = field(default_factory=list)
    """Each step's kind and settled labels. Any kind but "claimed" and "sample" is a ranking."""
    excused: set[int] = field(default_factory=set)
    """The n of each draw that is responsive and privileged, and so has the label False."""

    def unexamined(self) -> int:
        """n, after all the steps."""
        return self.documents - sum(len(labels) for _, labels in self.steps)

    def found(self) -> int:
        """f, after all the steps."""
        return sum(labels.count(True) for _, labels in self.steps)

    def draws(self) -> Iterator[tuple[int, int, Judgement]]:
        """n, f and the label, for each sampled document in turn."""
        n, f = self.documents, 0
        for kind, labels in self.steps:
            for label in labels:
                if kind == "sample":
                    yield n, f, label
                n, f = n - 1, f + (label is True)

    def mixture(self) -> tuple[float, ...]:
        """The weight of each bet. It depends only on what came before the first sample."""
        for kind, labels in self.steps:
            if kind == "sample":
                break
            if kind != "claimed" and True in labels:
                return WARY_MIXTURE
        return HOPEFUL_MIXTURE

    def rules_out(self, total: int, draws: Iterable[tuple[int, int, Judgement]]) -> Iterator[bool]:
        """After each of the draws, whether the martingale for R = `total` is at 1 / α or above."""
        number: Callable[[Any], Any] = _rational if self.exact else float
        alpha, s = 1 - number(self.confidence), number(self.spotted)
        bets, capitals = [*map(number, BETS)], [*map(number, self.mixture())]
        found = self.found()
        for n, f, label in draws:
            for i, bet in enumerate(bets):
                is_bold = i < 2
                # A document that nobody could judge is a hit.
                x = int(label is not False or (n in self.excused and not is_bold))
                p = s * min(total - (found if is_bold else f), n) / n
                capitals[i] *= (1 - bet * x) / (1 - bet * p)
            yield alpha * sum(capitals) >= 1

    def missed_at_most(self) -> int:
        """The most responsive documents that can be among the unexamined."""
        draws, f = list(self.draws()), self.found()
        totals = range(f + 1, f + 1 + self.unexamined())
        return bisect.bisect_left(totals, True, key=lambda total: any(self.rules_out(total, draws)))

    def draws_to_prove(self, missed: int) -> int:
        """The fewest further draws after which, with no hit among them, at most `missed` are."""
        n, f, past = self.unexamined(), self.found(), list(self.draws())
        enough = max(n - missed, 0)  # after so many, no more than `missed` are even left

        def with_clean_draws() -> Iterator[tuple[int, int, Judgement]]:
            yield from past
            for more in range(enough):
                yield n - more, f, False

        for count, is_ruled_out in enumerate(self.rules_out(f + missed + 1, with_clean_draws()), 1):
            if is_ruled_out:
                return max(count - len(past), 0)
        return enough

    def is_hopeless(self, missed: int) -> bool:
        """Whether five or more unjudged draws point to over 2·(missed + 1) more in the rest."""
        labels = [label for _, _, label in self.draws()]
        if labels.count(None) < 5:
            return False
        return Fraction(labels.count(None), len(labels)) * self.unexamined() > 2 * (missed + 1)


def confidence_of_attempt(confidence: float, earlier_samples: int) -> Fraction:
    """1 - α_k for a matter that renews k others which drew a sample. The α_k add up to α."""
    alpha, k = 1 - Fraction(str(confidence)), earlier_samples
    share = Fraction(9, 10) if k == 0 else (Fraction(1, k) - Fraction(1, k + 1)) / 10
    return 1 - share * alpha


def may_be_missed(delivered: int, withheld: int, target: float) -> int:
    """The largest u with delivered / (delivered + withheld + u) >= target.

    If there is none, the withheld documents are left out of the count.
    """
    most_responsive = math.floor(delivered / Fraction(str(target)))
    if delivered + withheld > most_responsive:
        return most_responsive - delivered
    return most_responsive - delivered - withheld


def _rational(value: float | Fraction) -> fmpq:
    """As it is written. On long numbers, FLINT's fractions are far quicker than Python's."""
    return fmpq(*Fraction(str(value)).as_integer_ratio())
