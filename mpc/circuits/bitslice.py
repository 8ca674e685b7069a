"""Bit planes: 64 values travel through a circuit in each machine word."""

import numpy as np

from mpc.ring import Ring, spans

LANES = 64
_CACHED_COLUMNS = 512
_STAGES = [
    (width, np.uint64(sum(1 << bit for bit in range(LANES) if not bit & width)))
    for width in (32, 16, 8, 4, 2, 1)
]


def into_lanes(values: Ring) -> Ring:
    """The values as 64 rows, padded with zeros."""
    padded = np.zeros(-(-values.size // LANES) * LANES, np.int64)
    padded[: values.size] = values.reshape(-1)
    return padded.reshape(LANES, -1)


def transpose(lanes: Ring) -> Ring:
    """Mirror the 64 × 64 bits of each column, so that row k holds bit k of every value."""
    planes = np.empty_like(lanes)
    for columns in spans(lanes.shape[1], _CACHED_COLUMNS):
        block = lanes[:, columns].astype(np.uint64, order="C")
        for width, mask in _STAGES:
            halves = block.reshape(LANES // (2 * width), 2, -1)
            low, high = halves[:, 0], halves[:, 1]
            swap = low >> width
            swap ^= high
            swap &= mask
            high ^= swap
            swap <<= width
            low ^= swap
        planes[:, columns] = block.view(np.int64)
    return planes


def out_of_lanes(plane: Ring, count: int) -> Ring:
    """One plane as `count` words of 0 or 1, in the order that `into_lanes` was given."""
    return ((plane >> np.arange(LANES)[:, None]) & 1).reshape(-1)[:count]
