"""Finding the extreme rays of secret rays, at a cost of about rows times extreme rays.

A secret pool holds every ray that is not yet known to be a combination of others. Each pass tests
the pool and a block of new rays against the pool, and the rays seen triple each time.
"""

from collections.abc import Callable

import numpy as np

from mpc.circuits.selection import is_negative
from mpc.party import PARTIES, Party
from mpc.pivoting import search
from mpc.ring import spans
from mpc.shared import Shared

FIRST_POOL = 160
POOL_STEP = 32
MAX_POOL = 2048
_CELLS_A_BATCH = 1 << 20


class PoolOverflow(Exception):
    """Testing the pool against itself would take too much memory."""


def batch_rows(columns: int, width: int) -> int:
    return max(1, _CELLS_A_BATCH // (columns + 2 * width * width))


def extreme_rows(
    party: Party, rays: Shared, tolerance: int, advance: Callable[[int], None]
) -> Shared:
    """Row numbers from 1, ascending, and then zeros. Of identical rays the first is named.

    The rays must be separable. A ray that cannot be decided is named.
    """
    numbers = party.constant(np.arange(1, len(rays) + 1)[:, None])
    tagged = Shared.concatenate([rays, numbers], axis=1)
    pool, seen = tagged[:FIRST_POOL], FIRST_POOL
    if seen < len(rays):  # so that the first block meets a small pool
        pool = _compacted(party, pool, _needed(party, pool, tagged[:0], tolerance))
    while seen < len(rays):
        advance(seen)
        block, seen = tagged[seen : 3 * seen], 3 * seen
        needed = _needed(party, pool, block, tolerance)
        pool = _compacted(party, Shared.concatenate([pool, block]), needed)
    needed = _needed(party, pool, tagged[:0], tolerance)
    return _compacted(party, pool[:, -1:], needed, len(pool))[:, 0]


def _needed(party: Party, pool: Shared, block: Shared, tolerance: int) -> Shared:
    """1 for each ray, of the pool and then of the block, that the rest of the pool misses."""
    columns, targets = pool[:, :-1], Shared.concatenate([pool, block])[:, :-1]
    everything = party.constant(np.ones((len(block), len(pool)), np.int64))
    allowed = Shared.concatenate([_may_use(party, columns), everything])
    batches = spans(len(targets), batch_rows(*columns.shape))
    found = [search(party, targets[at], columns, tolerance, allowed[at]) for at in batches]
    return 1 - Shared.concatenate([one.reached for one in found])


def _may_use(party: Party, rays: Shared) -> Shared:
    """A ray may not lean on itself or on a later copy, or every copy would vouch for another."""
    products = party.matmul(rays, rays.map(lambda share: share.T.copy()))
    squares = products.map(np.diagonal)
    identical = is_negative(party, squares[:, None] + squares[None] - 2 * products - 1, 48)
    return 1 - identical * np.triu(np.ones(products.shape, np.int64))


def _compacted(party: Party, rows: Shared, keep: Shared, room: int | None = None) -> Shared:
    """The kept rows in their order, and then zeros. Without `room` it opens how much is needed."""
    bits = (len(rows) + POOL_STEP).bit_length() + 1
    ranks = keep.map(np.cumsum)
    if room is None:
        marks = np.arange(POOL_STEP, len(rows) + POOL_STEP, POOL_STEP)
        exceeded = is_negative(party, marks - ranks[-1:], bits)[None].sum(1)
        room = POOL_STEP * (1 + int(party.open(exceeded, "size of the pool", PARTIES)[0]))
    if room > MAX_POOL:
        raise PoolOverflow(f"over {MAX_POOL:,} rows may be critical")
    filled = is_negative(party, np.arange(room)[:, None] - ranks[None], bits)
    return party.matmul(filled.map(lambda share: np.diff(share, prepend=0)), rows)
