"""Bounds on the responsive documents that are still unexamined, and the sizes of batches.

The recall policy's bound holds at any stop. It bets against each candidate total R of responsive
documents. A uniform draw from n unexamined documents, when f have been found, is a hit (x = 1)
with probability p = (R - f) / n, whatever picked the others. So a stake that is multiplied by
(1 - λx) / (1 - λp) at each draw keeps its mean, for any λ in [0, 1). By Ville's inequality, stakes
that start at 1 in all ever reach 1 / α with probability at most α. They grow with R, so once they
reach it, every larger total is ruled out too.

A reviewer who spots only a share s of the responsive documents turns p into s·p. A drawn document
that nobody could judge counts as a hit and is not found, which only lowers the stakes.

Privileged documents are not among the R. But a producer could claim those that are drawn, and later
waive the others, which would make the draws look lucky. So each bet is on a set that it cannot
change. The bold ones leave out all that could be claimed, and count no find after the draw, which
might be a waiver. The others take all of that in: they count every find, and a privileged hit too.

Stakes are integers that are rounded down, so every machine gets the same bound, and never too good
a one. Stored productions are verified against these figures, so the constants here are a format.
"""

import bisect
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain
from typing import NamedTuple

Label = bool | None
"""Responsive, not responsive, or not judged."""

HOPEFUL = (80, 6, 8, 6)
"""The first stake on each bet, in percent, if nothing turned up beyond the producer's claims."""
WARY = (10, 30, 35, 25)
"""The first stakes if a ranking found something before the first sample."""
LOOKED_AGAIN = (10, 60, 25, 5)
"""In place of `WARY` in a direct matter, where the producer's second look leaves few to find."""

PROBE = 5
"""How many documents the probe takes from each half."""
CHASE = 10
"""The smallest batch of a chase."""
LARGEST_BATCH = 500

_BETS = (199, 180, 140, 70)
"""Each λ, in 200ths. One near 1 wins fastest where nothing is hidden, and loses most on a hit."""
_ONE = 1 << 96


class Draw(NamedTuple):
    """One sampled document, with the ledger's counts from just before it was drawn."""

    unexamined: int
    found: int
    hit: bool
    excused: bool = False
    """Whether it is responsive, and no hit because it is privileged."""


@dataclass
class Ledger:
    """What a matter has examined, in order, and the bound that follows from it."""

    unexamined: int
    confidence: float | Fraction
    found: int = 0
    """Entered as responsive, copies included."""
    draws: list[Draw] = field(default_factory=list)
    batches: int = 0
    """How many samples the draws came in."""
    unjudged: int = 0
    """How many of the draws nobody could judge."""
    stakes: Sequence[int] = HOPEFUL
    spotted: Fraction = Fraction(1)
    """The share of the responsive draws that their reviewer recognises."""
    bold: int = 2
    """How many of the bets are bold. None is, in a record that counts privilege as withheld."""

    def claimed(self, labels: Sequence[Label]) -> None:
        """Enters the settled labels of documents that the producer handed over unasked."""
        self.unexamined -= len(labels)
        self.found += labels.count(True)

    def picked(self, labels: Sequence[Label]) -> None:
        """Enters the settled labels of documents that a ranking, or any other rule, chose."""
        self.claimed(labels)
        if True in labels and not self.batches:  # once the bets have begun, they must not change
            self.stakes = WARY

    def drew(self, labels: Sequence[Label]) -> None:
        """Enters the settled labels of one uniform sample, in the order of its drawing."""
        self.batches += 1
        self.unjudged += labels.count(None)
        for label in labels:
            self.draws.append(Draw(self.unexamined, self.found, label is not False))
            self.claimed([label])

    def missed_at_most(self) -> int:
        """The most responsive documents that can be unexamined, at the ledger's confidence."""

        def is_proved(missed: int) -> bool:
            return self._winning_draw(missed, self.draws) is not None

        return bisect.bisect_left(range(self.unexamined), True, key=is_proved)

    def draws_to_prove(self, missed: int) -> int:
        """How many more draws, none of them a hit, would bring the bound down to `missed`."""
        clean = (Draw(left, self.found, False) for left in range(self.unexamined, missed, -1))
        won_at = self._winning_draw(missed, chain(self.draws, clean))
        return max(0, self.unexamined - missed if won_at is None else won_at - len(self.draws))

    def is_hopeless(self, missed: int) -> bool:
        """Whether so many draws went unjudged that proving `missed` would show nearly all."""
        drawn = len(self.draws)
        return self.unjudged >= 5 and self.unjudged * self.unexamined > 2 * (missed + 1) * drawn

    def _winning_draw(self, missed: int, draws: Iterable[Draw]) -> int | None:
        """After how many draws the stakes against one more missed document have won, if ever."""
        total = self.found + missed + 1
        goal = math.ceil(_ONE / _risk(self.confidence))
        stakes = [_ONE * percent // 100 for percent in self.stakes]
        for count, (unexamined, found, hit, excused) in enumerate(draws, 1):
            n = unexamined * self.spotted.denominator
            for at, bet in enumerate(_BETS):
                left, x = (missed + 1, hit) if at < self.bold else (total - found, hit or excused)
                hits = min(left, unexamined) * self.spotted.numerator  # so p = hits / n
                stakes[at] = stakes[at] * (200 - bet * x) * n // (200 * n - bet * hits)
            if sum(stakes) >= goal:
                return count
        return None


def withheld_at_most(population: int, sample: int, hits: int, confidence: float | Fraction) -> int:
    """The audit's bound on the responsive documents outside a uniform sample of a fixed size.

    It is exact: the largest number at which so few `hits` had a chance above 1 - `confidence`.
    It needs 0 <= hits <= sample <= population.
    """
    from flint import fmpz  # every command imports this module, and FLINT is slow to load

    risk = _risk(confidence)
    allowed = fmpz.bin_uiui(population, sample) * risk.numerator

    def is_ruled_out(total: int) -> bool:
        others = population - total
        ways = term = fmpz.bin_uiui(total, hits) * fmpz.bin_uiui(others, sample - hits)
        for k in range(hits, 0, -1):  # from the samples with k hits to those with k - 1
            term = term * k * (others - sample + k) // ((total - k + 1) * (sample - k + 1))
            ways += term
        return bool(ways * risk.denominator <= allowed)

    totals = range(hits + 1, hits + 1 + population - sample)
    return bisect.bisect_left(totals, True, key=is_ruled_out)


def confidence_of_attempt(confidence: float, earlier_samples: int) -> Fraction:
    """The confidence that one matter needs, so that it and all its renewals have `confidence`.

    The first to draw a sample spends nine tenths of the chance of error. The k-th after it spends
    1 / k(k + 1) of the last tenth, and those parts add up to one.
    """
    if not earlier_samples:
        return 1 - _risk(confidence) * 9 / 10
    return 1 - _risk(confidence) / (10 * earlier_samples * (earlier_samples + 1))


def may_be_missed(delivered: int, withheld: int, target: float) -> int:
    """How many unexamined documents may be responsive, if recall is still to reach `target`.

    `withheld` are known to be kept back. If they alone rule the target out, they are not counted,
    so that the target is still proved of the other documents.
    """
    part, whole = Fraction(str(target)).as_integer_ratio()
    allowed = delivered * (whole - part) // part
    return allowed - withheld if withheld <= allowed else allowed


def next_size(size: int, found: int) -> int:
    """The size of a chase's next batch, after one of `size` with `found` hits. 0 ends the chase."""
    if not found:
        return 0
    return max(CHASE, min(2 * size, 4 * found, LARGEST_BATCH))


def probe_sizes(unexamined: int, needed: int) -> list[int]:
    """The sizes of the nested halves of the unexamined documents that the probe looks into.

    They end where a sample of the `needed` size would be as likely to meet the same places in the
    ranking. If no sample is needed, there are none.
    """
    halves = (unexamined >> level for level in range(unexamined.bit_length()))
    return [size for size in halves if size >= PROBE and size > needed > 0]


def _risk(confidence: float | Fraction) -> Fraction:
    """Exactly 1/20 for 0.95, and not the nearest float."""
    return 1 - Fraction(str(confidence))
