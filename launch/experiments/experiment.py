"""What a sweep declares: its data, its grid, one trial and its plot."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from launch.experiments.data import Dataset
from launch.frames import frame
from protocol.features.corpus import DIMENSIONS

Value = str | int | float | None
Row = dict[str, Value]

RUNS, DIFFERENCES, DIFFERENCE = "runs_on_shares", "differences", "difference"
"""The columns that a sweep gains on shares: two counts, and the differences in words."""


class Rows(list[Row]):
    """An experiment's results, with a dictionary for each observation."""

    def __repr__(self) -> str:
        return f"<{len(self):,} rows of {', '.join(self.columns)}>"

    @property
    def columns(self) -> list[str]:
        """Every key that a row has, in the order of first appearance."""
        return list(dict.fromkeys(column for row in self for column in row))

    @property
    def runs_on_shares(self) -> int:
        """How many runs were played on shares, and compared with the reference."""
        return sum(int(row.get(RUNS) or 0) for row in self)

    @property
    def differences(self) -> int:
        """How many of them differed from it."""
        return sum(int(row.get(DIFFERENCES) or 0) for row in self if RUNS in row)

    def to_frame(self) -> Any:
        """The rows as a pandas DataFrame."""
        return frame(self)


@dataclass(frozen=True)
class Axis:
    """A column of the results, as an axis of a plot."""

    column: str
    label: str
    log: bool = False
    shared: bool = True
    """Whether the panels that have it as y get one scale."""


@dataclass(frozen=True)
class Panel:
    """The mean of y against x, with its confidence interval. Rows with no x are a baseline."""

    x: Axis
    y: Axis
    where: Mapping[str, Value] = field(default_factory=dict)
    """Only the rows with these values are drawn."""
    title: str = ""
    bars: bool = False
    along: str | None = None
    """If x is measured too: the column whose values make the points of a line."""


@dataclass(frozen=True)
class Plot:
    """A figure of one or more panels, with one legend."""

    title: str
    series: str
    """The column that picks a colour."""
    panels: Sequence[Panel]
    facet: str | None = None
    """The panels are repeated for each value of this column."""


@dataclass(frozen=True)
class Experiment:
    """A sweep: `trial` is run `repeats` times at each point of the grid, on each data set."""

    summary: str
    data: Sequence[str | Dataset]
    """Your own data sets, or the names of built-in ones. A quick run takes only the first."""
    grid: Callable[[Dataset, bool], Iterable[Row]]
    """The points to try on a data set, given whether the run is quick."""
    trial: Callable[..., Iterable[Row]]
    """Takes the data set, a random generator and a point's entries by name, and yields rows.

    To run on shares too, it takes a `referee` by name, and has it play each run.
    """
    plot: Plot
    repeats: int = 5
    timed: bool = False
    """Trials then run one at a time, so that none slows another."""
    dimensions: int = DIMENSIONS
    """How many features a public collection's documents get."""
    noisy: bool = False
    """Whether its trials, in the clear, add the noise of the referee's committee."""
    own_committees: bool = False
    """Whether it always runs on shares, with committees that its grid names."""


@dataclass(frozen=True)
class Trial:
    """One call of an experiment's `trial`. A manifest holds a hash of these fields, by name."""

    data: str
    point: Row
    repeat: int


def crossed(**choices: Iterable[Value]) -> list[Row]:
    """A grid with a point for every combination of the choices."""
    return [dict(zip(choices, point, strict=True)) for point in product(*choices.values())]
