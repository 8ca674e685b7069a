"""Playing a trial's runs on shares, and comparing each with the reference."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from launch.engine import Parties
from launch.experiments.experiment import DIFFERENCE, DIFFERENCES, RUNS, Row
from protocol.errors import PeerFault, Undecided

T = TypeVar("T")
Facts = dict[str, Any]
"""What a run came to, by name: strings, numbers, lists or arrays."""


class NoResult(Exception):
    """A run on shares gave nothing, so its trial ends with this outcome."""


def differing(found: Any, expected: Any) -> str:
    """How two results, or two sets of `Facts`, differ. It is empty if they are exactly equal."""
    if isinstance(found, Mapping) and isinstance(expected, Mapping):
        gaps = {
            name: differing(found.get(name), expected.get(name)) for name in {**found, **expected}
        }
        return ", ".join(f"{name} {gap}" for name, gap in gaps.items() if gap)
    found, expected = np.asarray(found), np.asarray(expected)
    if np.array_equal(found, expected):
        return ""
    if not found.ndim and not expected.ndim:
        return f"is {found.item()!r} where the reference has {expected.item()!r}"
    if found.shape != expected.shape:
        return f"has {found.size:,} entries where the reference has {expected.size:,}"
    return f"differs in {np.count_nonzero(found != expected):,} of {found.size:,} entries"


@dataclass
class Referee:
    """A trial that has a parameter `referee` gets one, and can then run on shares."""

    committee: Parties = field(default_factory=Parties)
    """It plays on shares. In the clear, it is the one whose noise to add."""
    on_shares: bool = False
    _gaps: list[str] = field(default_factory=list, init=False, repr=False)
    """For each run since the last row, how it differed."""

    def compared(
        self,
        what: str,
        play: Callable[[Parties], T],
        reference: Callable[[], T],
        gap: Callable[[T, T], str] = differing,
    ) -> T:
        """In the clear, the reference's result. On shares, the committee's, which is compared.

        Args:
            what: names the run in the record of a difference.
            play: from an engine, to the result of a run with it. It is called first.
            gap: from the two results, to how they differ, or to "" if they do not.

        Raises:
            NoResult: the run failed or was undecided, which is recorded as a difference.
        """
        if not self.on_shares:
            return reference()
        try:
            found = play(self.committee)
        except (PeerFault, Undecided) as error:
            self._gaps.append(f"{what}: no result, since {error}")
            raise NoResult("undecided" if isinstance(error, Undecided) else "failed") from None
        how = gap(found, reference())
        self._gaps.append(how and f"{what}: {how}")
        return found

    def columns(self) -> Row:
        """For a row of results: the runs on shares since the last row, and their differences."""
        gaps, self._gaps = self._gaps, []
        found = list(filter(None, gaps))
        row: Row = {RUNS: len(gaps), DIFFERENCES: len(found), DIFFERENCE: "; ".join(found) or None}
        return row if self.on_shares else {}
