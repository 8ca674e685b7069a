"""From examples to rados: a rado is the sum of the edges that its mask keeps."""

import numpy as np
from numpy.typing import ArrayLike

from plaintext_ref.rados import checks
from plaintext_ref.rados.threads import one_blas_thread

_EXACT_IN_FLOAT = 1 << 53
_TILE_RADOS, _TILE_EXAMPLES = 64, 1024  # as floats, a tile of the masks stays in the cache


def edges(features: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """y·x for each example, where y is 1 for True and -1 for False."""
    table = checks.as_numbers("features", features)
    return np.where(checks.as_labels(labels, len(table))[:, None], table, -table)


def uniform_masks(count: int, rows: int, random: np.random.Generator) -> np.ndarray:
    """Each mask keeps each example with probability ½."""
    checks.require_count("the number of rados", count)
    checks.require_count("the number of examples", rows)
    words = random.integers(1 << 64, size=(count, -(-rows // 64)), dtype=np.uint64)
    return np.unpackbits(words.view(np.uint8), axis=1, count=rows).view(bool)


def fixed_support_masks(
    count: int, rows: int, support: int, random: np.random.Generator
) -> np.ndarray:
    """Each mask keeps exactly `support` examples."""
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
    """Each keeps this part of the examples or, with None, is uniform."""
    if part is None:
        return uniform_masks(count, rows, random)
    return fixed_support_masks(count, rows, max(1, round(part * rows)), random)


def rados(edges: ArrayLike, masks: ArrayLike) -> np.ndarray:
    """One row for each mask. Exact for integers."""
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
