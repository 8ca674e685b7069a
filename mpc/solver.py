"""The oblivious solver: finding weights and extreme rays on shares, with no help from a client.

`search` is the dual simplex method with no objective: the most negative weight leaves the basis,
and the column that gives the largest pivot enters. That rule needs no ratio test and suits fixed
point, but may in theory cycle. So nothing here is trusted: a result counts only if its weights
pass an exact test, and a search that runs out of steps or range merely finds nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mpc import budget
from mpc.circuits import fixed_point as fp
from mpc.circuits.compare import less_than_zero
from mpc.circuits.selection import all_true, arg_min, is_negative, one_hot
from mpc.party import Party
from mpc.ring import spans
from mpc.shared import Shared

_INPUT = 16
"""Fractional bits of a ray, whose entries are at most 1."""
_INVERSE = 24
"""Fractional bits of a basis's inverse. Its entries then have room up to 2^14."""
_RESIDUAL_DROP = 10
_NEGLIGIBLE_WEIGHT = 16
_SMALLEST_PIVOT = 1 << (_INPUT + _INVERSE - 14)
_PIVOT_BITS = _INPUT + _INVERSE + 18


def max_steps(width: int) -> int:
    """The most pivots that a search takes, for rays of this many coordinates."""
    return 6 * width + 4


@dataclass(frozen=True)
class Search:
    """What `search` found, for each target. All of it is secret."""

    reached: Shared
    """1 if the weights are in range and reach it within the tolerance, and else 0."""
    weights: Shared
    columns: Shared
    """Which column each weight belongs to."""
    direction: Shared
    """If it was not reached: likely negative on the target, and on no column."""

    def dense_weights(self, party: Party, count: int) -> Shared:
        """The weights, with an entry for each of the `count` columns. At most 11 rounds."""
        return party.matmul(self.weights[:, None], one_hot(party, self.columns, count))[:, 0]


def search(
    party: Party,
    targets: Shared,
    columns: Shared,
    tolerance: int,
    allowed: Shared | None = None,
    refine: bool = False,
) -> Search:
    """Look for non-negative weights on the columns that reach each target.

    1. Begin with a basis of artificial columns, and its inverse.
    2. Find the weights, and the slot whose weight is worst.
    3. Swap in the column that gives the largest pivot, update the inverse, and go back to step 2.
    4. Drop the negative and artificial weights, and test exactly whether the rest reach the target.

    Every target does the same work in each of at most `max_steps` steps, of about 120
    rounds. All that is opened, to the parties, is whether all the targets have finished.

    Args:
        targets, columns: a ray in each row, with entries within ±2^16.
        tolerance: the most by which a coordinate may be missed, in units of a weight's last bit.
        allowed: for each target, 1 for each column that it may use, and 0 for the others.
        refine: whether the weights get the `EXTRA_BITS` that `checks.in_cone` expects.
    """
    count, width = targets.shape
    identity = np.tile(np.eye(width, dtype=np.int64), (count, 1, 1))
    inverse = party.constant(identity << _INVERSE)
    # A basis has a row for each slot: its column, 1 while that is artificial, and its number.
    basis = party.constant(np.dstack([identity << _INPUT, np.tile([1, 0], (count, width, 1))]))
    tags = np.column_stack([np.zeros(len(columns), np.int64), np.arange(len(columns))])
    entrants = Shared.concatenate([columns, party.constant(tags)], axis=1)

    for step in range(max_steps(width)):
        weights = _weights(party, targets, basis[..., :width], inverse)
        leaving, direction = _leaving(party, weights, basis[..., width], inverse)
        scores = party.matmul(direction, columns.map(lambda share: share.T.copy()))
        if allowed is not None:
            scores = party.multiply(scores, allowed)
        entering, pivot = _least_below(party, scores, -_SMALLEST_PIVOT)
        moves = entering.sum(1)
        if step + 1 == max_steps(width) or (step >= width and _none(party, moves)):
            break
        entrant = party.matmul(entering, entrants)
        slot = party.multiply(leaving, moves[:, None])
        basis = basis + party.multiply(slot[..., None], entrant[:, None] - basis)
        inverse = _pivoted(party, inverse, entrant[:, :width], slot, direction, pivot)
        inverse = _refreshed(party, inverse, basis[..., :width])

    scale = 1
    if refine:
        weights = _refined(party, targets, basis[..., :width], inverse, weights)
        scale = 1 << budget.EXTRA_BITS
    usable = party.multiply(1 - is_negative(party, weights), 1 - basis[..., width])
    weights = party.multiply(weights, usable)
    residuals = _residuals(party, targets * scale, basis[..., :width], weights)
    largest = budget.MAX_WEIGHT // width * scale
    slacks = [largest - weights, tolerance - residuals, residuals + tolerance]
    within = ~less_than_zero(party, Shared.concatenate(slacks, axis=1))
    return Search(party.to_integers(all_true(party, within)), weights, basis[..., -1], direction)


def _weights(party: Party, targets: Shared, basis: Shared, inverse: Shared) -> Shared:
    """With one step of refinement against the exact residual."""
    rough = party.truncate(_apply(party, inverse, targets), _INPUT + _INVERSE - fp.BITS)
    missed = party.truncate(_residuals(party, targets, basis, rough), _RESIDUAL_DROP)
    return rough + party.truncate(
        _apply(party, inverse, missed), _INPUT + _INVERSE - _RESIDUAL_DROP
    )


def _refined(
    party: Party, targets: Shared, basis: Shared, inverse: Shared, weights: Shared
) -> Shared:
    """The weights with more bits. A residual is small, so it is exact even where products wrap."""
    missed = _residuals(party, targets, basis, weights)
    change = party.truncate(_apply(party, inverse, missed), _INPUT + _INVERSE - budget.EXTRA_BITS)
    weights = weights * (1 << budget.EXTRA_BITS) + change
    missed = _residuals(party, targets * (1 << budget.EXTRA_BITS), basis, weights)
    return weights + party.truncate(_apply(party, inverse, missed), _INPUT + _INVERSE)


def _residuals(party: Party, targets: Shared, basis: Shared, weights: Shared) -> Shared:
    return targets * budget.WEIGHT_ONE - party.matmul(weights[:, None], basis)[:, 0]


def _leaving(
    party: Party, weights: Shared, artificial: Shared, inverse: Shared
) -> tuple[Shared, Shared]:
    """The worst slot, if any is bad, and its row of the inverse. An artificial weight must be 0."""
    faults = Shared.concatenate([weights, -party.multiply(artificial, weights)], axis=1)
    worst, _ = _least_below(party, faults, -_NEGLIGIBLE_WEIGHT)
    too_low, too_high = worst[:, : weights.shape[1]], worst[:, weights.shape[1] :]
    return too_low + too_high, party.matmul((too_low - too_high)[:, None], inverse)[:, 0]


def _least_below(party: Party, values: Shared, limit: int) -> tuple[Shared, Shared]:
    """As `arg_min`, but where no value is below the limit, all zeros and the limit."""
    limits = party.constant(np.full((len(values), 1), limit))
    winners, least = arg_min(party, Shared.concatenate([limits, values], axis=1))
    return winners[:, 1:], least


def _pivoted(
    party: Party, inverse: Shared, entrant: Shared, slot: Shared, direction: Shared, pivot: Shared
) -> Shared:
    """Unchanged where the entrant and the slot are zero."""
    size = fp.magnitude(party, pivot, _PIVOT_BITS)
    digits = fp.reciprocal(party, fp.mantissa(party, -pivot, size.factor, _PIVOT_BITS), 0.5, 1)
    # 1/pivot can be 2^14, so the row is shifted first and only then multiplied by the digits.
    shifted = party.truncate(party.multiply(direction, size.factor[:, None]), 18)
    high = party.truncate(digits, 15)
    parts = party.multiply(shifted, Shared.stack([high, digits - high * (1 << 15)])[..., None])
    row = -party.truncate(parts[0] + party.truncate(parts[1], 15), 15)
    change = party.truncate(_apply(party, inverse, entrant), _INPUT) - slot * (1 << _INVERSE)
    return inverse - party.truncate(party.multiply(change[..., None], row[:, None]), _INVERSE)


def _refreshed(party: Party, inverse: Shared, basis: Shared) -> Shared:
    """A step of Newton and Schulz, without which rounding would soon pass for a pivot."""
    identity = np.eye(basis.shape[1], dtype=np.int64) << (_INPUT + _INVERSE)
    product = party.matmul(inverse, basis.map(lambda share: share.transpose(0, 2, 1).copy()))
    error = party.truncate(identity - product, 8)
    return inverse + party.truncate(party.matmul(error, inverse), _INPUT + _INVERSE - 8)


def _apply(party: Party, matrices: Shared, vectors: Shared) -> Shared:
    return party.matmul(matrices, vectors[..., None])[..., 0]


def _none(party: Party, bits: Shared) -> bool:
    none = less_than_zero(party, bits[None].sum(1) - 1, len(bits).bit_length() + 2)
    return bool(party.open(none, "whether all rows are done")[0])


FIRST_POOL = 160
POOL_STEP = 32
MAX_POOL = 2048
_CELLS_A_BATCH = 1 << 20


class PoolOverflow(Exception):
    """Testing the pool against itself would take too much memory."""


def batch_rows(columns: int, width: int) -> int:
    """How many targets one `search` among so many columns can take, within its memory."""
    return max(1, _CELLS_A_BATCH // (columns + 2 * width * width))


def extreme_rows(
    party: Party, rays: Shared, tolerance: int, advance: Callable[[int], None]
) -> Shared:
    """The secret numbers of the extreme rays: from 1, ascending, and then zeros.

    The rays must be separable, with entries within ±2^16. Of identical rays the first is named, and
    so is any ray that the search cannot decide. The cost is about rows times extreme rays.

    1. Begin a secret pool with the first rays.
    2. Search for each ray of the pool, and of a block of new rays, among the rest of the pool.
    3. Keep those that are not reached, and go back to step 2. The rays seen triple each time.
    4. Test the last pool against itself.

    Besides what `search` opens, the parties learn each pool's size, rounded up to `POOL_STEP`.
    `advance` is told how many rays have been seen. Raises `PoolOverflow` past `MAX_POOL`.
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
    return 1 - Shared.concatenate([result.reached for result in found])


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
        room = POOL_STEP * (1 + int(party.open(exceeded, "size of the pool")[0]))
    if room > MAX_POOL:
        raise PoolOverflow(f"over {MAX_POOL:,} rows may be critical")
    filled = is_negative(party, np.arange(room)[:, None] - ranks[None], bits)
    return party.matmul(filled.map(lambda share: np.diff(share, prepend=0)), rows)
