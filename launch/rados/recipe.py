"""From what a user asks for to the terms of a pooling, and the privacy that is true of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from launch.frames import require_same_names
from launch.rados.stored import Class, Privacy
from mpc.ring import Floats
from protocol.bounds import privacy as accounting
from protocol.errors import BadInput
from protocol.features.arrays import checked_names
from protocol.rados.pooling import MAX_CANDIDATES
from protocol.rados.terms import BY_MOMENTS, Mechanism, Pooling, Scaling, Window

MAX_RADOS = 20_000
MAX_RADO_CELLS = 1 << 22
MAX_STEPS = 10
_NOISY = ("noisy-examples", "noisy-rados", *BY_MOMENTS)

Made = Literal["model", "rados"]
_BEST: dict[Made, Mechanism] = {"model": "noisy-newton", "rados": "noisy-moments"}
"""By test error in the experiment `rado-privacy`. Newton's method makes no rados."""

UNCHOSEN = (
    "rados are not private by themselves. Give --epsilon and public --bounds, or go without "
    "privacy with --not-private. In Python, that is Recipe(epsilon=..., bounds=...) or "
    'Recipe(mechanism="none")'
)


def mechanism_for(made: Made, named: Mechanism | None, epsilon: float | None) -> Mechanism:
    """The one that is named; else the best for what is made, or "none" if there is no epsilon."""
    return named or ("none" if epsilon is None else _BEST[made])


@dataclass(frozen=True)
class Recipe:
    """How rados or a model are made, and with what privacy.

    Raises BadInput if a setting is out of range, or does not fit the others.
    """

    count: int | None = None
    """By default, half the examples and at most 1,000."""
    support: float | None = None
    """The fraction of the examples in each rado. By default, each is in with probability ½."""
    mechanism: Mechanism | None = None
    """By default the best for the epsilon. With no epsilon, `craft` and `train` need "none"."""
    epsilon: float | None = None
    """For the whole run; for the feature-wise mechanism, for each rado."""
    delta: float = 1e-5
    bounds: ArrayLike | Mapping[str, tuple[float, float]] | None = None
    """Public: by name, as pairs, or as (lows, highs). Without them, features are standardised."""
    sensitive: str | None = None
    """The column that the feature-wise mechanism protects."""
    columns: Sequence[str] | None = None
    """By default, those of the first owner's DataFrame."""
    steps: int = 3
    """Of noisy-newton. They share the epsilon."""
    intercept: bool = True
    """The paper has none. With bounds and no sensitive column, there always is one."""
    classes: tuple[Class, Class] | None = None
    """The negative label and the positive one. By default they are read from the labels."""

    def __post_init__(self) -> None:
        if self.mechanism not in (None, *get_args(Mechanism)):
            raise BadInput(f"the mechanism is one of {', '.join(get_args(Mechanism))}")
        if self.mechanism and (self.epsilon is None) != (self.mechanism == "none"):
            raise BadInput("a privacy mechanism and an epsilon go together: give both or neither")
        if self.epsilon is not None and not 0.001 <= self.epsilon <= 1000:
            raise BadInput(f"epsilon lies between 0.001 and 1,000, unlike {self.epsilon}")
        if not 1e-15 <= self.delta < 1:
            raise BadInput(f"delta is at least 1e-15 and below 1, unlike {self.delta}")
        if (self.sensitive is None) == (self.mechanism == "feature-wise"):
            raise BadInput("the feature-wise mechanism and a sensitive column go together")
        if self.is_noisy:
            self.require_bounds()
        if self.support is not None and self.mechanism in ("feature-wise", *BY_MOMENTS):
            raise BadInput(f"{self.mechanism} cannot use a fixed support")
        if self.support is not None and not 0 < self.support <= 1:
            raise BadInput(f"the support is a fraction above 0 and up to 1, not {self.support}")
        if self.steps not in range(1, MAX_STEPS + 1):
            raise BadInput(f"Newton's method takes 1 to {MAX_STEPS} steps, not {self.steps}")
        if self.classes is not None:
            plain = (name.item() if isinstance(name, np.generic) else name for name in self.classes)
            object.__setattr__(self, "classes", tuple(plain))
        if self.classes is not None and not len(self.classes) == len(set(self.classes)) == 2:
            raise BadInput("the classes are two labels: the negative one, and then the positive")

    def making(self, made: Made) -> Self:
        """The recipe with its mechanism named. Raises BadInput if its settings do not fit that."""
        return replace(self, mechanism=mechanism_for(made, self.mechanism, self.epsilon))

    @property
    def is_noisy(self) -> bool:
        """Whether its mechanism adds noise."""
        return mechanism_for("model", self.mechanism, self.epsilon) in _NOISY

    def require_bounds(self) -> None:
        """Raises BadInput if the scaling, which is saved, would be read off the data."""
        if self.bounds is None:
            raise BadInput(
                f"{self.mechanism or 'a mechanism'} needs public bounds for every feature "
                "(--bounds): scaling by the data's own statistics would not be private"
            )

    def scaling(self, values: Floats) -> Scaling:
        """The scaling for the pooled examples: by the bounds, or else by their own statistics.

        Raises BadInput if the bounds or the sensitive column do not fit the examples.
        """
        columns = checked_names(self.columns, values.shape[1], "columns")
        if self.bounds is None:
            centres, scales = values.mean(0), values.std(0)
            # A constant column must become exactly zero, or boosting would magnify the residue.
            constant = (np.ptp(values, axis=0) == 0) | (scales == 0)
            centres[constant], scales[constant] = values[0, constant], 1
        else:
            low, high = _lows_and_highs(self.bounds, columns)
            centres, scales = (low + high) / 2, np.maximum((high - low) / 2, math.ulp(0))
        sensitive = self._sensitive_column(values, columns)
        if sensitive is not None:  # its statistics are what must not show
            centres[sensitive], scales[sensitive] = 0, 1
        unit = self.bounds is not None and sensitive is None
        if self.bounds is not None and not unit and np.abs((values - centres) / scales).max() > 99:
            raise BadInput("a feature lies far outside its bounds")
        centres, scales = tuple(centres.tolist()), tuple(scales.tolist())
        intercept = self.intercept and not unit
        return Scaling(tuple(columns), centres, scales, unit, sensitive, intercept)

    def terms(self, rows: Sequence[int], scaling: Scaling, rounds: int) -> tuple[Pooling, Privacy]:
        """The terms of the pooling and its privacy, for a recipe whose mechanism is named.

        `rows` has each owner's number of examples, and `rounds` are those of boosting on shares.
        Raises BadInput if so many rados cannot be made.
        """
        assert self.mechanism
        examples = sum(rows)
        count = max(1, min(1000, examples // 2)) if self.count is None else self.count
        most = min(MAX_RADOS, MAX_RADO_CELLS // scaling.dimensions)
        if not isinstance(count, Integral) or not 1 <= (count := int(count)) <= most:
            raise BadInput(f"with these features, 1 to {most:,} rados can be made, not {count}")
        multiplier, window = 0.0, None
        if self.epsilon is None:
            privacy = Privacy("none", None, None, "not private")
        elif scaling.sensitive is None:
            multiplier = accounting.noise_multiplier(self.epsilon, self.delta)
            protects = (
                "the features and label of any one example, if the bounds were not taken from "
                "the data; each owner's number of examples is public"
            )
            privacy = Privacy(self.mechanism, float(self.epsilon), self.delta, protects)
        else:
            window = _window(examples, self.epsilon, count, scaling.sensitive)
            protects = (
                f"one example's {self.sensitive!r} in that column of the rados, taken alone. "
                "Whoever knows the other columns can recover it, and they are not private"
            )
            guarantee = accounting.feature_wise_guarantee(examples, self.epsilon, count)
            privacy = Privacy(self.mechanism, *guarantee, protects)
            if guarantee[1] > 0.99:
                privacy = Privacy(self.mechanism, None, None, "not private: delta is about 1")
        steps = int(self.steps) if self.mechanism == "noisy-newton" else 0
        terms = Pooling(
            tuple(rows),
            scaling.dimensions,
            count,
            None if self.support is None else float(self.support),
            self.mechanism,
            multiplier * math.sqrt(steps or 1),  # the steps share the epsilon
            window,
            rounds,
            steps=steps,
        )
        return terms, privacy

    def _sensitive_column(self, values: Floats, columns: list[str]) -> int | None:
        if self.sensitive is None:
            return None
        # One column of a category is given away by its siblings.
        stem, is_level, _ = self.sensitive.partition("=")
        siblings = sum(name.startswith(f"{stem}=") for name in columns)
        if self.sensitive not in columns and not siblings:
            raise BadInput(f"the sensitive column {self.sensitive!r} is not among the features")
        if self.sensitive in columns and not (is_level and siblings > 1):
            found = set(np.unique(values[:, columns.index(self.sensitive)]).tolist())
            if found <= {0, 1} or found <= {-1, 1}:
                return columns.index(self.sensitive)
        raise BadInput(
            f"the sensitive column {self.sensitive!r} must be binary; code it as 0/1 or -1/+1"
        )


def _window(examples: int, epsilon: float, count: int, column: int) -> Window:
    low, high, acceptance = accounting.feature_window(examples, epsilon)
    if (count + 100) / acceptance > MAX_CANDIDATES / 4:
        raise BadInput(f"the window accepts only {acceptance:.2g} of rados; raise epsilon")
    return Window(column, low, high)


def _lows_and_highs(bounds: Any, columns: list[str]) -> Floats:
    """Public bounds, in any form that people write them, as a row of lows and a row of highs."""
    try:
        readings = _readings(bounds, columns)
    except BadInput:
        raise
    except (TypeError, ValueError):
        readings = []
    sound = [
        table
        for table in readings
        if table.shape == (2, len(columns))
        and np.abs(table).max() < 1e300
        and (table[0] < table[1]).all()
    ]
    if not sound:
        raise BadInput(
            f"{len(columns)} features need finite bounds with low < high: give "
            "{name: (low, high)}, a list with a (low, high) for each, or a tuple (lows, highs)"
        )
    if not np.array_equal(sound[0], sound[-1]):
        raise BadInput(
            "these bounds could be two pairs, or (lows, highs); give {name: (low, high)}"
        )
    return sound[0]


def _readings(bounds: Any, columns: list[str]) -> list[Floats]:
    """Each way to read the bounds. Only two features leave a doubt."""
    if hasattr(bounds, "columns"):  # a DataFrame, with the features either way round
        bounds = bounds.T if set(map(str, bounds.index)) == set(columns) else bounds
    if isinstance(bounds, Mapping) or hasattr(bounds, "iloc"):
        return [_by_name(bounds, columns).T]
    if isinstance(bounds, tuple | list) and len(bounds) == 2:
        if all(isinstance(side, Mapping) or hasattr(side, "iloc") for side in bounds):
            return [np.array([_by_name(side, columns) for side in bounds])]
        if any(np.ndim(side) == 0 for side in bounds):
            return [np.array([np.broadcast_to(side, len(columns)) for side in bounds], float)]
    table = np.array(bounds, float)
    if isinstance(bounds, list) and all(isinstance(pair, tuple) for pair in bounds):
        return [table.T]
    if isinstance(bounds, np.ndarray) and table.shape != (2, 2):
        return [table.reshape(2, 1) if table.shape == (2,) else table.T]
    return [table.T, table]


def _by_name(named: Any, columns: list[str]) -> Floats:
    require_same_names([str(name) for name, _ in named.items()], columns, "the bounds")
    found = {str(name): value for name, value in named.items()}
    return np.array([found[name] for name in columns], float)
