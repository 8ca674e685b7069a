"""An owner's rados. Masks are drawn a block at a time and never kept."""

from collections.abc import Iterator

import numpy as np

from mpc.keystream import KeyStream
from mpc.ring import Ring, spans
from protocol.progress import Progress, silent, tracked

_BLOCK_BITS = 1 << 19
_STEP = "Crafting rados"


def uniform_rados(edges: Ring, count: int, stream: KeyStream, progress: Progress = silent) -> Ring:
    """Each rado keeps each edge with probability ½."""
    total = np.zeros((count, edges.shape[1]), np.int64)
    for rows, masks in _uniform_masks(len(edges), count, stream, progress):
        # Exact, since a block's sums stay below 2^53; and far faster than an integer product.
        total += (edges[rows].T.astype(float) @ masks).T.astype(np.int64)
    return total


def fixed_support_rados(
    edges: Ring, count: int, support: int, stream: KeyStream, progress: Progress = silent
) -> Ring:
    """Each rado keeps exactly `support` edges."""
    kept = _fixed_supports(len(edges), count, support, stream, progress)
    return np.array([edges[rows].sum(0) for rows in kept])


def overlap(rows: int, count: int, support: int | None, stream: KeyStream) -> int:
    """The largest number of rados that one edge is in, for a stream with the same key."""
    if support is None:
        blocks = _uniform_masks(rows, count, stream, silent)
        return int(max(masks.sum(1).max() for _, masks in blocks))
    uses = np.zeros(rows, np.int64)
    for kept in _fixed_supports(rows, count, support, stream, silent):
        uses[kept] += 1
    return int(uses.max())


def _uniform_masks(
    rows: int, count: int, stream: KeyStream, progress: Progress
) -> Iterator[tuple[slice, np.ndarray]]:
    """Blocks with a row for each edge and a column for each rado. The buffer is reused."""
    height = min(max(1, _BLOCK_BITS // count), 1 << 12)
    buffer = np.empty((height, count))
    for block in tracked(spans(rows, height), _STEP, progress):
        masks = buffer[: block.stop - block.start]
        packed = stream.draw((-(-masks.size // 64),)).view(np.uint8)
        np.copyto(masks.reshape(-1), np.unpackbits(packed, count=masks.size))
        yield block, masks


def _fixed_supports(
    rows: int, count: int, support: int, stream: KeyStream, progress: Progress
) -> Iterator[np.ndarray]:
    for _ in tracked(range(count), _STEP, progress):
        yield np.argpartition(stream.draw((rows,)), support - 1)[:support]
