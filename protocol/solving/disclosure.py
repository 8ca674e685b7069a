"""Which rows the producer must disclose, judged on the table's own values.

The committee sees only the encoding's integers. Where those are rounded, only a holder of the
values can tell whether what follows from them is right.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mpc import budget
from mpc.ring import Floats
from protocol.errors import BadInput, Undecided
from protocol.features.corpus import Corpus
from protocol.features.encoding import ColumnEncoding
from protocol.features.table import TableFeaturiser
from protocol.progress import Progress, silent, tracked
from protocol.solving.certificates import Certificate, certify_labels, certify_leak
from protocol.solving.cone import Indices, RowMask, first_copies
from protocol.solving.unrounded import UnroundedRays
from protocol.solving.witnesses import find_suspects

_STEP = "Checking the values as written"
_NAMED = 8


class TooCoarse(BadInput):
    """The rounding of a column would change what the matter comes to."""


@dataclass(frozen=True)
class Disclosure:
    """What must be disclosed, by the rounded integers and by the values themselves."""

    certificate: Certificate
    """For the integers."""
    needed: set[int]
    """The rows that the values themselves call for. The first of equal ones stands for all."""

    @property
    def disclosed(self) -> list[int]:
        """The rows that either calls for, ascending."""
        return sorted(self.needed.union(self.certificate.disclosed.tolist()))


class DisclosureSolver:
    """Solves the documents at some positions of a corpus. A row is an index into those."""

    def __init__(self, corpus: Corpus, positions: Indices, progress: Progress = silent) -> None:
        self._corpus, self._positions = corpus, positions
        self._features = corpus.features[positions]
        self._progress = progress
        encoding = self._table.encoding if self._table else ()
        self._rounded: dict[int, ColumnEncoding] = {
            at: column for at, column in enumerate(encoding) if not column.lossless
        }

    @property
    def is_rounded(self) -> bool:
        """Whether the integers differ from the values as written."""
        return bool(self._rounded)

    def of(
        self,
        labels: RowMask,
        reviewed: Indices | None = None,
        aside: Sequence[int] = (),
        layers: int = 1,
    ) -> Disclosure | None:
        """The positives and the critical points; or with `reviewed`, Leak of those rows' labels.

        With outliers, some rows are set `aside` or there are more `layers`. The result is then
        for the integers, and `uncovered` has what the values as written add to it.

        Returns:
            None if the labels are not separable.

        Raises:
            TooCoarse: rounding changes whether they are, or more than a few disclosures.
            Undecided: no proof fits 64-bit shares.
        """
        everything = np.arange(len(self._features))
        if reviewed is None:
            labelled, positive = np.delete(everything, list(aside)), labels
            found = certify_labels(self._features, labels, self._progress, labelled, layers)
        else:
            labelled, positive = reviewed, np.isin(everything, reviewed[labels])
            found = certify_leak(self._features, reviewed, labels, self._progress)
        if not self._rounded:
            return Disclosure(found, set(found.disclosed.tolist())) if found else None

        rays = UnroundedRays(self._values, self._features, self._rounded, positive)
        if rays.separable(labelled, found.hyperplane if found else None) != bool(found):
            raise self.too_coarse(f"makes the labels {'' if found else 'in'}separable")
        if found is None:
            return None
        shown = set(found.disclosed.tolist())
        if len(aside) or layers > 1:
            return Disclosure(found, shown)
        if reviewed is None:
            needed = self._critical(rays, found, positive)
        else:
            needed = self._leak(rays, found, reviewed)
        self._require_close(shown, needed, any_copy=reviewed is None)
        return Disclosure(found, needed)

    def missing(self, needed: set[int], found: Iterable[int]) -> list[int]:
        """Those of the `needed` rows that are not found, and that equal no found row."""
        held = set(self._points[list(found)].tolist())
        return sorted(row for row in needed if self._points[row] not in held)

    def uncovered(self, layers: Sequence[Indices], labels: RowMask, rows: list[int]) -> list[int]:
        """Those of the rows that, as written, lie outside the cone of one of the layers."""
        rays = UnroundedRays(self._values, self._features, self._rounded, labels)
        cones = [rays.cone_of(layer) for layer in layers]
        asked = tracked(rows, _STEP, self._progress)
        return [row for row in asked if not all(holds(row) for holds in cones)]

    def suspects(
        self, labels: RowMask, reviewed: Indices, aside: Indices, depth: int, wanted: int
    ) -> Indices:
        """The unreviewed rows that `find_suspects` names among those that are not set aside."""
        rest = np.delete(np.arange(len(labels)), aside)
        rays = budget.rays(self._features[rest], labels[rest])
        return rest[find_suspects(rays, ~np.isin(rest, reviewed), depth, wanted)]

    def too_coarse(self, effect: str) -> TooCoarse:
        """The error for this effect of rounding.

        It names first the column that loses the most values, or else that keeps the least room.
        """

        def fineness(at: int) -> tuple[bool, float, float]:
            values, first = np.unique(self._values[:, at], return_index=True)
            integers = self._features[first, at]
            spread = np.ptp(np.quantile(integers, [0.25, 0.75]))
            return len(values) == 1, len(np.unique(integers)) / len(values), spread

        assert self._table
        steps = list(self._table.steps.items())
        (name, step), *others = (steps[at] for at in sorted(self._rounded, key=fineness))
        also = ""
        if others:
            also = f" Also rounded: {_first_few([repr(other) for other, _ in others])}."
        return TooCoarse(
            f"the column {name!r} must be rounded to steps of {step:.2g}, and that {effect}. Take "
            "its logarithm or cap its outliers, round it yourself to at most 100,000 steps, or "
            f"drop it if other columns determine it.{also}"
        )

    @cached_property
    def _table(self) -> TableFeaturiser | None:
        rule = self._corpus.featuriser
        return rule if isinstance(rule, TableFeaturiser) else None

    @cached_property
    def _values(self) -> Floats:
        if not self._table:  # a text's features are its values
            return self._features.astype(float)
        return self._table.mapped(list(map(self._corpus.document, self._positions.tolist())))

    @cached_property
    def _points(self) -> Indices:
        """For each row, the first that is written alike. Adding zero makes -0.0 into 0.0."""
        return first_copies(
            (self._values + 0.0).view(np.int64) if self._rounded else self._features
        )

    def _critical(self, rays: UnroundedRays, found: Certificate, positive: RowMask) -> set[int]:
        distinct = self._points == np.arange(len(positive))
        kept = np.union1d(found.disclosed, self._outside(rays, found, found.disclosed, distinct))
        kept = kept[(distinct | positive)[kept]]
        for row in tracked(kept[~positive[kept]].tolist(), _STEP, self._progress):
            if rays.cone_of(others := kept[kept != row])(row):
                kept = others
        return set(kept.tolist())

    def _leak(self, rays: UnroundedRays, found: Certificate, reviewed: Indices) -> set[int]:
        is_safe = rays.cone_of(reviewed)
        shown = tracked(found.disclosed.tolist(), _STEP, self._progress)
        leaked = {row for row in shown if not is_safe(row)}
        return leaked.union(self._outside(rays, found, reviewed, np.ones(len(self._values), bool)))

    def _outside(
        self, rays: UnroundedRays, found: Certificate, generators: Indices, asked: RowMask
    ) -> Indices:
        """The asked rows that the certificate withholds, and that are not safe as written."""
        bases = {row: basis for row, (basis, _) in found.weights.items() if asked[row]}
        # The few extreme rays settle nearly every doubt, and faster than all the generators.
        cones, outside = (rays.cone_of(found.rays), rays.cone_of(generators)), []
        doubtful = sorted(bases.keys() - rays.surely_inside(bases))
        for row in tracked(doubtful, _STEP, self._progress):
            if not any(holds(row) for holds in cones):
                outside.append(row)
            if len(outside) > 16 + len(found.disclosed) // 10:
                raise self.too_coarse("hides many rows that must be disclosed")
        return np.array(outside, np.intp)

    def _require_close(self, shown: set[int], needed: set[int], any_copy: bool) -> None:
        """The proof needs the `shown` rows, whether or not the values as written do.

        In a large table a few rows lie within a step of the boundary, however fine the step.
        With `any_copy`, an engine may show any row that has the integers of a shown one.
        """
        merged = first_copies(self._features)
        needless = shown - needed
        suspects = np.isin(merged, merged[list(shown if any_copy else needless)])
        suspects &= ~np.isin(self._points, self._points[list(needed)])
        if np.isin(merged[suspects], merged[self._points != self._points[merged]]).any():
            raise self.too_coarse("merges rows whose difference matters")
        if len(needless) > min(len(merged) // 100, 1 + len(shown) // 100):
            raise self.too_coarse("would disclose rows that the values as written do not")


def too_close(fact: str) -> Undecided:
    """The error for a fact that lies within the oblivious solver's tolerance."""
    return Undecided(f"{fact}, by less than the oblivious solver can tell; use the certified one")


def _first_few(names: list[str]) -> str:
    """The first few names, and how many more there are, for a message."""
    if len(names) <= _NAMED:
        return ", ".join(names)
    return f"{', '.join(names[:_NAMED])} and {len(names) - _NAMED:,} more"
