"""Privacy mechanisms, on an integer grid so that sensitivities hold exactly.

For those that add noise, neighbours differ in one record and the number of records is public. The
scale of the noise is z times the sensitivity Δ. Masks and noise are arguments, so that the same
draws give the same result. Bad input raises ValueError.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from plaintext_ref.rados import checks
from plaintext_ref.rados.accounting import feature_window
from plaintext_ref.rados.crafting import rados

GRID = 2**16
"""The integer that stands for 1."""

NoiseSource = Callable[[float, tuple[int, ...]], np.ndarray]
"""From a scale and a shape, to discrete Gaussian noise as int64."""


def committee_noise(draws: Sequence[NoiseSource], colluders: int, active: bool) -> NoiseSource:
    """The sum of a draw for each party. Those that the colluders lack have the whole variance.

    A passive party knows its own draw. With active security it knows its neighbour's too.
    """
    checks.require_count("the number of colluders", colluders)
    if (unknown := len(draws) - colluders * (2 if active else 1)) < 1:
        raise ValueError(f"{colluders} of {len(draws)} parties would know all of the noise")

    def noise(scale: float, shape: tuple[int, ...]) -> np.ndarray:
        total = np.zeros(shape, np.int64)
        for draw in draws:
            total = _perturbed(total, scale / math.sqrt(unknown), draw)
        return total

    return noise


def feature_wise(edges: ArrayLike, masks: ArrayLike, column: int, epsilon: float) -> np.ndarray:
    """The rados of those masks that fall in the window: perhaps none. Masks must be uniform.

    It protects that column alone: the other columns can give the masks away, and then this one.
    """
    table = checks.as_integers("edges", edges)
    if not isinstance(column, int | np.integer) or not 0 <= column < table.shape[1]:
        raise ValueError(f"there is no column {column!r} among {table.shape[1]}")
    if (np.abs(table[:, column]) != GRID).any():
        raise ValueError(f"the sensitive column {column} is not binary: it must hold ±{GRID}")
    window = feature_window(len(table), epsilon)
    candidates = rados(table, masks)
    counts = candidates[:, column] // GRID + np.count_nonzero(table[:, column] < 0)
    return candidates[np.isin(counts, window)]


def noisy_examples(edges: ArrayLike, masks: ArrayLike, z: float, noise: NoiseSource) -> np.ndarray:
    """Rados of noisy edges: Δ = 2."""
    checks.require_positive("z", z)
    table = _in_unit_ball(edges)
    kept = checks.as_masks(masks, len(table))
    return rados(_perturbed(table, 2 * z * GRID, noise), kept)


def noisy_rados(edges: ArrayLike, masks: ArrayLike, z: float, noise: NoiseSource) -> np.ndarray:
    """Rados plus noise: Δ = 2√c if no record is in more than c. Masks must not depend on data."""
    checks.require_positive("z", z)
    exact = rados(_in_unit_ball(edges), masks)
    appearances = max(1, np.count_nonzero(masks, axis=0).max())
    return _perturbed(exact, 2 * math.sqrt(appearances) * z * GRID, noise)


def noisy_moments(
    edges: ArrayLike, z: float, noise: NoiseSource, weights: ArrayLike | None = None
) -> np.ndarray:
    """s = Σ e in units of GRID, then the upper triangle of M = Σ e·eᵀ in units of GRID².

    With `weights` from 0 to GRID, s = Σ w·e in units of GRID². The pair (s, M/√2) has Δ = 2, and
    an entry off the diagonal counts twice in that norm.
    """
    checks.require_positive("z", z)
    table = _in_unit_ball(edges)
    if len(table) * GRID**2 >= checks.INT64_LIMIT:
        raise ValueError(f"the moments of {len(table)} examples could overflow int64")
    first, second = np.triu_indices(table.shape[1])
    triangle, diagonal = (table.T @ table)[first, second], first == second
    if weights is None:
        sums = _perturbed(table.sum(axis=0), 2 * z * GRID, noise)
    elif 0 <= (w := checks.as_integers("weights", weights, 1)).min() <= w.max() <= GRID:
        sums = _perturbed(w @ table, 2 * z * GRID**2, noise)
    else:
        raise ValueError(f"weights must lie between 0 and {GRID}")
    triangle[diagonal] = _perturbed(triangle[diagonal], 2 * math.sqrt(2) * z * GRID**2, noise)
    triangle[~diagonal] = _perturbed(triangle[~diagonal], 2 * z * GRID**2, noise)
    return np.concatenate([sums, triangle])


def _in_unit_ball(edges: ArrayLike) -> np.ndarray:
    table = checks.as_integers("edges", edges)
    # The peak comes first because the squares of larger entries can wrap.
    if checks.peak(table) > GRID or np.einsum("ik,ik->i", table, table).max() > GRID**2:
        raise ValueError(f"an edge has a norm above {GRID}: clip the edges first")
    return table


def _perturbed(values: np.ndarray, scale: float, noise: NoiseSource) -> np.ndarray:
    drawn = np.asarray(noise(scale, values.shape))
    if drawn.dtype != np.int64 or drawn.shape != values.shape:
        raise ValueError(f"noise must be int64 {values.shape}, not {drawn.dtype} {drawn.shape}")
    if values.size and checks.peak(values) + checks.peak(drawn) >= checks.INT64_LIMIT:
        raise ValueError("adding the noise could overflow int64")
    return values + drawn
