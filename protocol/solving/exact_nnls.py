"""Non-negative least squares in rational arithmetic, for the calls too close for floats."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpz, fmpz_mat

from mpc.ring import Ring
from protocol.spreading import apart

_LONG = 200
"""With fewer unknowns, a solution takes a small part of a second."""


@dataclass(frozen=True)
class Projection:
    """The point of a cone that is nearest to a target."""

    weights: dict[int, Any]
    """Positive rationals, by generator. These generators are linearly independent."""
    residual: list[int]
    """A positive multiple of the target less that point."""


def project(generators: Ring, target: Ring, guess: Sequence[int] = ()) -> Projection:
    """The point nearest to the target in the cone of the generators, which are rows.

    It is Lawson and Hanson's method. A good guess at the support saves nearly all its steps.
    """
    weights = _positive_fit(generators, target, list(guess))
    matrix = None
    while any(residual := _residual(generators, target, weights)) and len(generators):
        if matrix is None:
            matrix = fmpz_mat(generators.tolist())
        gains = (matrix * fmpz_mat(len(residual), 1, residual)).entries()
        best = max(range(len(gains)), key=gains.__getitem__)
        if gains[best] <= 0:
            break
        weights = _descend(generators, target, {**weights, best: fmpq(0)})
    return Projection(weights, residual)


def independent_columns(rows: Ring) -> list[int]:
    """Columns that determine all the others. Entries are at most 2^16 in size."""

    def pivots() -> bytes:
        gram = fmpz_mat(np.einsum("ij,ik->jk", rows, rows).tolist())
        return np.array(pivot_columns(gram), np.int64).tobytes()

    return list(np.frombuffer(apart(pivots, rows.shape[1] >= _LONG), np.int64).tolist())


def pivot_columns(matrix: fmpz_mat) -> list[int]:
    """The columns that do not depend on earlier ones."""
    echelon, _, rank = matrix.rref()
    return [next(at for at, entry in enumerate(row) if entry) for row in echelon.tolist()[:rank]]


def solved(system: fmpz_mat, column: fmpz_mat) -> fmpq_mat:
    """The exact solution of a square system. Raises `ZeroDivisionError` if it is singular."""
    if system.nrows() < _LONG:
        return system.solve(column)

    def as_text() -> bytes:
        with suppress(ZeroDivisionError):
            numerators, denominator = system.solve(column).numer_denom()
            return " ".join(map(str, [denominator, *numerators.entries()])).encode()
        return b"0"

    denominator, *numerators = map(fmpz, apart(as_text, True).decode().split())
    if not denominator:
        raise ZeroDivisionError
    return fmpq_mat(len(numerators), 1, [fmpq(numerator, denominator) for numerator in numerators])


def guessed_weights(columns: np.ndarray, target: np.ndarray) -> np.ndarray | None:
    """Non-negative least squares in floats. None if that does not converge."""
    from scipy.optimize import nnls  # a party has no use for it

    def weights() -> bytes:
        with suppress(RuntimeError):
            return nnls(columns, target, maxiter=50 * len(target))[0].tobytes()
        return b""

    found = apart(weights, columns.size * min(columns.shape) >= 1 << 28)
    return np.frombuffer(found) if found else None


def _descend(generators: Ring, target: Ring, weights: dict[int, Any]) -> dict[int, Any]:
    """Move towards the unconstrained fit, and drop each weight that reaches zero on the way."""
    while True:
        fit = _fit(generators, target, list(weights))
        steps = [old / (old - fit[at]) for at, old in weights.items() if fit[at] <= 0]
        if not steps:
            return fit
        step = min(steps)
        moved = {at: old + step * (fit[at] - old) for at, old in weights.items()}
        weights = {at: weight for at, weight in moved.items() if weight > 0}


def _positive_fit(generators: Ring, target: Ring, support: list[int]) -> dict[int, Any]:
    while True:
        try:
            fit = _fit(generators, target, support)
        except ZeroDivisionError:  # the guess is linearly dependent
            return {}
        support = [at for at, weight in fit.items() if weight > 0]
        if len(support) == len(fit):
            return fit


def _fit(generators: Ring, target: Ring, support: list[int]) -> dict[int, Any]:
    if not support:
        return {}
    basis = fmpz_mat(generators[support].tolist())
    solution = solved(basis * basis.transpose(), basis * fmpz_mat(target[:, None].tolist()))
    return dict(zip(support, solution.entries(), strict=True))


def _residual(generators: Ring, target: Ring, weights: dict[int, Any]) -> list[int]:
    if not weights:
        return target.tolist()
    numerators, denominator = fmpq_mat([list(weights.values())]).numer_denom()
    reached = numerators * fmpz_mat(generators[list(weights)].tolist())
    return [int(entry) for entry in (fmpz_mat([target.tolist()]) * denominator - reached).entries()]
