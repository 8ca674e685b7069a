"""Clarkson's method: the extreme rays of a cone, in time that follows their number."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mpc.ring import Ring
from protocol.progress import Progress, silent, tracked
from protocol.solving.cone import Cone, Floats, Inside, Outside, find_axis
from protocol.solving.exact_nnls import independent_columns


@dataclass(frozen=True)
class Frame:
    """The extreme rays, and every other ray as a combination of them. All by row."""

    extreme: list[int]
    combinations: dict[int, Inside]


def extreme_rays(rays: Ring, progress: Progress = silent) -> Frame:
    """Exact, for separable rays. Of identical extreme rays, the first stands for all."""
    # Floats can prove a point inside only where the cone has volume.
    rays = rays[:, independent_columns(rays)]
    axis = find_axis(rays)
    if axis is None:
        raise ValueError("inseparable rays have no extreme ones")
    first_copy = first_copies(rays)
    distinct = np.unique(first_copy)
    distinct = distinct[_innermost_first(rays[distinct], axis)]
    found, combinations = _search(rays[distinct], axis, progress)
    extreme = _prune(rays[distinct], found, progress)

    cone, kept = Cone(rays[distinct[extreme]]), set(extreme)
    by_row = {int(distinct[at]): Inside(distinct[[at]], np.ones(1)) for at in extreme}
    for at, row in enumerate(distinct.tolist()):
        if at in combinations and kept.issuperset(combinations[at].support.tolist()):
            by_row[row] = combinations[at].among(distinct)
        elif at not in kept:
            again = cone.locate(rays[row])
            assert isinstance(again, Inside), "pruning leaves the cone as it was"
            by_row[row] = again.among(distinct[extreme])
    rows = sorted(distinct[extreme].tolist())
    others = np.setdiff1d(np.arange(len(rays)), rows).tolist()
    return Frame(rows, {row: by_row[first_copy[row]] for row in others})


def first_copies(rows: Ring) -> NDArray[np.intp]:
    """For each row, the first row that equals it."""
    whole = np.ascontiguousarray(rows).view(f"V{8 * rows.shape[1]}")[:, 0]
    _, first, group = np.unique(whole, return_index=True, return_inverse=True)
    return first[group]


def _section(rays: Ring, axis: Floats) -> Floats:
    """Where each ray crosses a plane through the cone. Extreme rays become a hull's vertices."""
    return rays / np.maximum(rays @ axis, np.finfo(float).eps)[:, None]


def _innermost_first(rays: Ring, axis: Floats) -> NDArray[np.intp]:
    """Inner rays are covered by few extreme ones, so they are cheapest to place early."""
    units = rays / np.linalg.norm(rays, axis=1)[:, None]
    leverage = np.square(np.linalg.qr(units).Q).sum(1)
    return np.argsort(leverage / np.maximum(units @ axis, np.finfo(float).eps) ** 2)


def _search(
    rays: Ring, axis: Floats, progress: Progress
) -> tuple[dict[int, Floats], dict[int, Inside]]:
    """Grow a set that spans the cone: whenever a ray sticks out, add the one furthest out.

    Each comes with a direction that, unless there was a tie, is positive on it alone.
    """
    section = _section(rays, axis)
    found = np.empty(0, np.intp)
    is_found = np.zeros(len(rays), bool)
    hunches, combinations = {}, {}
    cone = Cone(rays[found])
    for row in tracked(range(len(rays)), "Finding the critical points", progress):
        while not is_found[row]:
            place = cone.locate(rays[row])
            if isinstance(place, Inside):
                combinations[row] = place.among(found)
                break
            reach = np.where(is_found[row:], -np.inf, section[row:] @ place.direction)
            furthest = int(reach.argmax())
            runner_up = np.delete(reach, furthest).max(initial=0)
            hunches[row + furthest] = place.direction - axis * (reach[furthest] + runner_up) / 2
            found = np.append(found, row + furthest)
            is_found[found[-1]] = True
            cone = Cone(rays[found])
    return hunches, combinations


def _prune(rays: Ring, found: dict[int, Floats], progress: Progress) -> list[int]:
    """On a tie, the search may have picked a ray from the middle of a face."""
    kept = np.array(sorted(found))
    for row in tracked(kept.tolist(), "Confirming the critical points", progress):
        others = kept[kept != row]
        if not isinstance(Cone(rays[others]).locate(rays[row], found[row]), Outside):
            kept = others
    return kept.tolist()
