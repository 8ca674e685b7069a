"""A bound on the responsive documents that are still unexamined, which holds at any stop.

Suppose that R documents are responsive. A uniform draw from n unexamined ones, when f have been
found, is a hit (x = 1) with probability p = (R - f) / n, whatever picked the others. So a stake
that is multiplied by (1 - λx) / (1 - λp) at each draw keeps its mean, for any λ in [0, 1). By
Ville's inequality, stakes that start at 1 in all ever reach 1 / α with probability at most α. They
grow with R, so once they reach it, every larger total is ruled out too.

A reviewer who spots only a share s of the responsive documents turns p into s·p.

A document that nobody could judge is a hit, and is not found. That only lowers the stakes. They
are integers that are rounded down, so every machine gets the same bound, and never too good a one.
"""

import bisect
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain
from typing import NamedTuple

Label = bool | None

BETS = (199, 180, 140, 70)
"""Each λ, in 200ths. One near 1 wins fastest where nothing is hidden, and loses most on a hit."""
HOPEFUL = (80, 6, 8, 6)
"""The first stakes, in percent, if nothing has turned up beyond the producer's own claims."""
WARY = (10, 30, 35, 25)
"""Otherwise."""

_ONE = 1 << 96


def confidence_of_attempt(confidence: float, earlier_samples: int) -> Fraction:
    """What one matter must meet, so that it and all its renewals together meet `confidence`.

    The first to draw a sample spends nine tenths of the chance of error. The k-th after it spends
    1 / k(k + 1) of the last tenth, and those parts add up to one.
    """
    later = earlier_samples * (earlier_samples + 1)
    return 1 - (1 - Fraction(str(confidence))) * (
        Fraction(1, 10 * later) if later else Fraction(9, 10)
    )


class Draw(NamedTuple):
    unexamined: int
    found: int
    hit: bool


@dataclass
class Ledger:
    """What has been examined, in order."""

    unexamined: int
    confidence: float | Fraction
    found: int = 0
    """Settled as responsive, copies and privileged documents included."""
    draws: list[Draw] = field(default_factory=list)
    batches: int = 0
    unjudged: int = 0
    """Of the draws."""
    stakes: Sequence[int] = HOPEFUL
    spotted: Fraction = Fraction(1)
    """The share of the responsive draws that their reviewer recognises."""

    def claimed(self, labels: Sequence[Label]) -> None:
        self.unexamined -= len(labels)
        self.found += labels.count(True)

    def picked(self, labels: Sequence[Label]) -> None:
        """By any rule at all. The bets may depend on this only before they begin."""
        self.claimed(labels)
        if True in labels and not self.batches:
            self.stakes = WARY

    def drew(self, labels: Sequence[Label]) -> None:
        """Uniformly, in this order."""
        self.batches += 1
        self.unjudged += labels.count(None)
        for label in labels:
            self.draws.append(Draw(self.unexamined, self.found, label is not False))
            self.claimed([label])

    def missed_at_most(self) -> int:
        def proved(missed: int) -> bool:
            return any(self._reached(missed, self.draws))

        return bisect.bisect_left(range(self.unexamined), True, key=proved)

    def draws_to_prove(self, missed: int) -> int:
        """How many more it takes to show that no more are missed, if none of them is a hit."""
        misses = (Draw(left, self.found, False) for left in range(self.unexamined, missed, -1))
        for count, reached in enumerate(self._reached(missed, chain(self.draws, misses)), 1):
            if reached:
                return max(0, count - len(self.draws))
        return max(0, self.unexamined - missed)

    def is_hopeless(self, missed: int) -> bool:
        """Whether so many draws cannot be judged that only showing nearly all would prove it."""
        drawn = len(self.draws)
        return self.unjudged >= 5 and self.unjudged * self.unexamined > 2 * (missed + 1) * drawn

    def _reached(self, missed: int, draws: Iterable[Draw]) -> Iterator[bool]:
        """After each draw, whether the stakes against one more missed document have won."""
        total = self.found + missed + 1
        goal = math.ceil(_ONE / (1 - Fraction(str(self.confidence))))
        stakes = [_ONE * part // 100 for part in self.stakes]
        for unexamined, found, hit in draws:
            left = min(total - found, unexamined) * self.spotted.numerator
            n = unexamined * self.spotted.denominator
            stakes = [
                stake * (200 - bet * hit) * n // (200 * n - bet * left)
                for stake, bet in zip(stakes, BETS, strict=True)
            ]
            yield sum(stakes) >= goal


def may_be_missed(delivered: int, withheld: int, target: float) -> int:
    """The most that leave recall at the target, beside those that are known to be withheld.

    If those alone rule the target out, it is still proved of the other documents.
    """
    allowed = math.floor(delivered * (1 / Fraction(str(target)) - 1))
    return allowed - withheld if withheld <= allowed else allowed
