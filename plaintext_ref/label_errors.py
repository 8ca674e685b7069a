"""The Critical Points Protocol where labels are not separable, which the paper leaves open.

A *witness* is a set of reviewed rows whose settled labels no hyperplane fits. A *layer* is a set of
reviewed rows such that a hyperplane which fits their labels calls every withheld row negative.

Suppose that some hyperplane gets all but K true labels right. Of K + 1 disjoint sets, each a
witness or a layer, it gets one wholly right, and that one is a layer. So each responsive row that
is withheld is one of its K errors, and each witness holds another.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from plaintext_ref.algorithm1 import critical_points_protocol
from plaintext_ref.critical_points import critical_points, leak
from plaintext_ref.points import Points, PointsLike, RowsLike, as_points, as_rows, dot, select
from plaintext_ref.separability import Hyperplane, Overlap, certify

Labels = Mapping[int, bool]
"""By row."""
Rows = frozenset[int]


@dataclass(frozen=True)
class Ended:
    """How a run ended. After the last two outcomes, the matter goes on to prove a recall."""

    outcome: Literal["verified", "corrected", "refuted", "doubted"]
    """`refuted`: there are K + 1 witnesses. `doubted`: there are fewer, and yet no hyperplane gets
    all but K settled labels right."""
    disclosed: Rows
    witnesses: list[Rows]


def witness_among(s: Points, labels: Labels) -> Rows | None:
    """At most d + 2 of these rows whose labels are not separable. None if all are."""
    found, rows = _certified(s, labels)
    if isinstance(found, Hyperplane):
        return None
    weights = found.positive_weights + found.negative_weights
    return frozenset(row for row, weight in zip(rows, weights, strict=True) if weight)


def suspects_among(
    s: Points, labels: Labels, reviewed: Collection[int], depth: int = 16, wanted: int = 1
) -> Rows:
    """The unreviewed rows to look at next, where the labels are not separable.

    Take the unreviewed rows of one witness after another out, until a hyperplane fits the rest. Of
    each witness, name the row on which it errs most. If `depth` witnesses do not get that far, name
    the `wanted` first ones whole.
    """
    rest, taken = dict(labels), list[Rows]()
    while len(taken) < depth and (witness := witness_among(s, rest)):
        taken.append(witness.difference(reviewed))
        rest = _without(rest, taken[-1])
    if isinstance(plane := _certified(s, rest)[0], Overlap):
        return frozenset().union(*taken[:wanted])

    def error(row: int) -> int:
        return (dot(plane.normal, s[row]) - plane.offset) * (-1 if labels[row] else 1)

    return frozenset(max(sorted(rows), key=error) for rows in taken)


def critical_among(s: Points, labels: Labels, label: bool = False) -> Rows:
    """Of the rows with this label, those that the other rows do not determine."""
    rows = sorted(labels)
    others = [at for at, row in enumerate(rows) if labels[row] != label]
    return frozenset(rows[at] for at in critical_points(select(s, rows), others))


def fits_all_but(s: Points, labels: Labels, outliers: int) -> bool:
    """Whether some hyperplane gets all but so many labels right. It errs within every witness."""
    if (witness := witness_among(s, labels)) is None:
        return True
    without_one = (_without(labels, {row}) for row in witness if outliers)
    return any(fits_all_but(s, rest, outliers - 1) for rest in without_one)


def protocol_with_errors(
    points: PointsLike,
    alleged_positives: RowsLike,
    true_positives: RowsLike,
    outliers: int = 0,
    suspects: Callable[[Points, Labels, Rows], Iterable[int]] = suspects_among,
    witness: Callable[[Points, Labels], Iterable[int] | None] = witness_among,
) -> Ended:
    """Play the protocol on any report, under the assumption of at most `outliers` errors.

    The guarantee holds for any choice of `suspects` and of `witness`. Raises ValueError if the
    first names no new row, or the second is wrong.
    """
    s = as_points(points)
    alleged, truth = as_rows(alleged_positives, s), as_rows(true_positives, s)
    reviewed, witnesses, fallen = alleged, list[Rows](), 0

    # Step 1: the paper's protocol, as far as it goes.
    if not outliers:
        run = critical_points_protocol(s, alleged, truth)
        if run.outcome != "not_separable":
            return Ended(run.outcome, run.disclosed, [])
        reviewed |= run.reviewed

    while True:
        # Every alleged positive is reviewed, so any other row is alleged to be negative.
        labels = {row: row in reviewed and row in truth for row in range(len(s))}

        # Step 2: take witnesses out, for as long as the settled labels hold any.
        settled = _without({row: labels[row] for row in reviewed}, *witnesses)
        if witness_among(s, settled):
            found = frozenset(witness(s, settled) or ())
            if not found <= settled.keys() or not witness_among(s, {r: labels[r] for r in found}):
                raise ValueError("that is no witness")
            witnesses.append(found)
            if len(witnesses) > outliers:
                return Ended("refuted", reviewed, witnesses)
            continue

        # Step 3: while the rest is not separable, review suspects.
        if witness_among(s, rest := _without(labels, *witnesses)):
            if not (named := frozenset(suspects(s, rest, reviewed)) - reviewed):
                raise ValueError("no new row is put forward")
            reviewed |= named
            continue

        # Step 4: review the layers. Each lies in the cone of the one before.
        named = frozenset()
        for _ in range(outliers - len(witnesses)):
            named |= (layer := critical_among(s, rest) | critical_among(s, rest, True))
            rest = _without(rest, layer)
        named = (named | critical_among(s, rest)) - reviewed
        reviewed |= named
        if named.isdisjoint(truth):
            break

        # Step 5: a label has changed. From the third time on, Leak follows, as in the paper.
        is_separable = not witness_among(s, {row: row in truth for row in reviewed})
        if (fallen := fallen + 1) >= 3 and not outliers and is_separable:
            return Ended("corrected", leak(s, reviewed & truth, reviewed - truth), [])

    if not fits_all_but(s, {row: labels[row] for row in reviewed}, outliers):
        return Ended("doubted", reviewed, witnesses)
    return Ended("corrected" if reviewed & truth != alleged else "verified", reviewed, witnesses)


def _certified(s: Points, labels: Labels) -> tuple[Hyperplane | Overlap, list[int]]:
    """With the rows in the order of its weights."""
    plus, minus = ([row for row in sorted(labels) if labels[row] == side] for side in (True, False))
    return certify(select(s, plus), select(s, minus)), plus + minus


def _without(labels: Labels, *sets: Collection[int]) -> dict[int, bool]:
    gone = frozenset().union(*sets)
    return {row: label for row, label in labels.items() if row not in gone}
