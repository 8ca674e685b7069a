"""From examples to rados, and back. A rado is the sum of the edges that its mask keeps.

Each function raises ValueError for an array of the wrong shape or type, or if a sum could overflow.
"""

from contextlib import AbstractContextManager
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from plaintext_ref.rados import checks

_EXACT_IN_FLOAT = 1 << 53
_TILE_RADOS, _TILE_EXAMPLES = 64, 1024  # as floats, a tile of the masks stays in the cache

_controller = cache(ThreadpoolController)  # finding the libraries takes milliseconds


def edges(features: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """y·x for each example, where y is 1 for True and -1 for False."""
    table = checks.as_numbers("features", features)
    return np.where(checks.as_labels(labels, len(table))[:, None], table, -table)


def uniform_masks(count: int, rows: int, random: np.random.Generator) -> np.ndarray:
    """`count` masks over `rows` examples. Each keeps each example with probability ½."""
    checks.require_count("the number of rados", count)
    checks.require_count("the number of examples", rows)
    words = random.integers(1 << 64, size=(count, -(-rows // 64)), dtype=np.uint64)
    return np.unpackbits(words.view(np.uint8), axis=1, count=rows).view(bool)


def fixed_support_masks(
    count: int, rows: int, support: int, random: np.random.Generator
) -> np.ndarray:
    """`count` masks over `rows` examples. Each keeps exactly `support` of them."""
    checks.require_count("the number of rados", count)
    checks.require_count("the number of examples", rows)
    checks.require_count("the support", support)
    if support > rows:
        raise ValueError(f"a support of {support} exceeds the {rows} examples")
    masks = np.zeros((count, rows), dtype=bool)
    for mask in masks:
        mask[random.choice(rows, support, replace=False, shuffle=False)] = True
    return masks


def draw_masks(
    count: int, rows: int, part: float | None, random: np.random.Generator
) -> np.ndarray:
    """`count` masks that each keep this `part` of the examples. With None, they are uniform."""
    if part is None:
        return uniform_masks(count, rows, random)
    return fixed_support_masks(count, rows, max(1, round(part * rows)), random)


def rados(edges: ArrayLike, masks: ArrayLike) -> np.ndarray:
    """The rado of each mask, as a row. Exact for integers."""
    table = checks.as_numbers("edges", edges)
    kept = checks.as_masks(masks, len(table))
    if table.dtype == np.float64:
        with np.errstate(over="ignore", invalid="ignore"):
            sums = _product(kept, table)
        if not np.isfinite(sums).all():
            raise ValueError("sums of these edges overflow float64")
        return sums
    if checks.peak(table) * len(table) <= _EXACT_IN_FLOAT:  # BLAS has no integer product
        return _product(kept, table.astype(np.float64)).astype(np.int64)
    if np.abs(table).sum(axis=0, dtype=object).max() >= checks.INT64_LIMIT:
        raise ValueError("sums of these edges could overflow int64")
    return _product(kept, table)


def _product(masks: np.ndarray, table: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(masks), table.shape[1]), dtype=table.dtype)
    with one_blas_thread():
        for top in range(0, len(masks), _TILE_RADOS):
            band = slice(top, top + _TILE_RADOS)
            for left in range(0, len(table), _TILE_EXAMPLES):
                examples = slice(left, left + _TILE_EXAMPLES)
                sums[band] += masks[band, examples].astype(table.dtype) @ table[examples]
    return sums


def reconstruct(masks: ArrayLike, rados: ArrayLike) -> np.ndarray:
    """The edges, from rados whose masks are known, by least squares.

    The relative error is about √(1 - n/m), and there is none once n >= m.
    """
    table = checks.as_floats("rados", rados)
    return np.linalg.lstsq(_equations(masks, len(table)), table)[0]


def recover_signs(masks: ArrayLike, rado_column: ArrayLike) -> np.ndarray:
    """A column of ±1 edges from its rados, in the same units. Works from about n = m/2.

    Finds the point of [-1, 1]^m with the least absolute residual, so noisy rados get an answer too.
    """
    from scipy import sparse
    from scipy.optimize import linprog

    sums = checks.as_floats("the rado column", rado_column, 1)
    equations = _equations(masks, len(sums))
    count, rows = equations.shape
    residuals = sparse.eye_array(count)
    solution = linprog(
        np.repeat([0, 1], [rows, 2 * count]),
        A_eq=sparse.hstack([sparse.csr_array(equations), residuals, -residuals]),
        b_eq=sums,
        bounds=[(-1, 1)] * rows + [(0, None)] * (2 * count),
        method="highs-ipm",
    )
    if not solution.success:
        raise ValueError(f"the linear program failed: {solution.message}")
    return np.where(solution.x[:rows] >= 0, 1, -1)


def _equations(masks: ArrayLike, count: int) -> np.ndarray:
    if len(kept := checks.as_masks(masks)) != count:
        raise ValueError(f"there are {len(kept)} masks for {count} rados")
    return kept.astype(np.float64)


def one_blas_thread() -> AbstractContextManager[object]:
    """A context for products of small tiles, on which BLAS threads wait longer than they work."""
    return _controller().limit(limits=1, user_api="blas")
