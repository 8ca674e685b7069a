"""Words of 64 bits, the two ways in which shares of them combine, and batches of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Ring = NDArray[np.int64]
"""Integers modulo 2^64, read as signed. numpy's arithmetic wraps, which is the ring's."""

Shape = tuple[int, ...]

Product = Callable[[Ring, Ring], Ring]


@dataclass(frozen=True)
class Group:
    add: np.ufunc
    subtract: np.ufunc


SUM = Group(np.add, np.subtract)
XOR = Group(np.bitwise_xor, np.bitwise_xor)


def as_ring(secret: np.ndarray) -> Ring:
    """A copy. Fractions are refused, since dropping them would change the secret."""
    if secret.dtype.kind not in "biu":
        raise TypeError(
            f"only integers can be shared, not {secret.dtype}: scale them by 2**k, and round them "
            "with numpy.rint(...).astype(int)"
        )
    return secret.astype(np.int64)


def spans(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` (and at least one) that cover `count` items."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
