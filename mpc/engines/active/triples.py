"""Multiplication triples that are verified before they are used.

A cheater can add an error of its choice to each product that it helps to make, and nothing else.

Element-wise triples are checked against others that are then thrown away, as by Furukawa, Lindell,
Nof and Weinstein (Eurocrypt 2017): a check passes exactly when the two errors are equal. They pair
the triples by a shuffle. A rotation is enough, and costs next to nothing:

1. Make B rows of M triples, where M is prime. The first triple of the first row is (0, 0, 0).
2. Toss a coin, which rotates each other row.
3. Check every row against the first, place by place, and keep the first.

If the first row has an error, its errors are not all alike, since one is zero. M is prime, so its
M rotations all differ, and another row's errors can match at most one. The cheat survives with
probability at most M^-(B - 1).
"""

from collections.abc import Callable

import numpy as np
from flint import fmpz

from mpc.engines.active.neighbours import Neighbours
from mpc.engines.beaver import matmul
from mpc.ring import SUM, XOR, Group, Product, Ring, Shape, Triple

SECURITY_BITS = 40

_LEAST_BATCH = 1 << 11
_MOST_BATCH = 1 << 18


def bits_for(play: int) -> int:
    """A cheater who sees a check coming can drop the link, and try again after a restart.

    So the n-th play of a matter allows it only 1 / n(n + 1) of the risk. Those add up to 1.
    """
    return SECURITY_BITS + (play * (play + 1) - 1).bit_length()


def rows_needed(places: int, bits: int = SECURITY_BITS) -> int:
    """The least B for which a cheat survives with probability at most 2^-bits."""
    rows = 2
    while places ** (rows - 1) < 1 << bits:
        rows += 1
    return rows


def verified_triples(neighbours: Neighbours, bits: int, group: Group, count: int) -> Triple:
    """Both addends of `count` random a, b and a·b, in four rounds, by the steps above.

    A wrong one raises `Contradiction`, except with probability 2^-bits. A place is a word of a
    product, or a byte of ANDs, which makes M larger.
    """
    product, unit = (np.bitwise_and, np.uint8) if group is XOR else (np.multiply, np.int64)
    per_word = 8 // np.dtype(unit).itemsize
    places = (count + 1) * per_word
    while not fmpz(places).is_prime():
        places += 1
    rows, words = rows_needed(places, bits), -(-places // per_word)

    a, b = neighbours.random((rows, words)), neighbours.random((rows, words))
    c = neighbours.reshare(group, _cross_terms(group, product, a, b))
    for addend in (*a, *b, *c):
        addend[0, 0] = 0
    shifts = (neighbours.coin().draw((rows - 1,)) % places).tolist()

    def less_the_others(held: Ring, out: Ring) -> None:
        """The first row less each other one, rotated. Any bytes past the last place stay put."""
        kept = held[0].view(unit)
        for other, shift, into in zip(held[1:].view(unit), shifts, out.view(unit), strict=True):
            cut = places - shift
            group.subtract(kept[:cut], other[shift:places], out=into[:cut])
            group.subtract(kept[cut:places], other[:shift], out=into[cut:places])
            group.subtract(kept[places:], other[places:], out=into[places:])

    gaps = np.empty((2, 2, rows - 1, words), np.int64)
    for addend in (0, 1):
        less_the_others(a[addend], gaps[addend, 0])
        less_the_others(b[addend], gaps[addend, 1])
    rho, sigma = neighbours.reveal(group, gaps[0], gaps[1])

    # For the other row's c′ = (a - ρ)(b - σ), this is c - c′ - σa - ρ(b - σ).
    errors, term = gaps[:, 0], gaps[0, 1]
    for addend, error in enumerate(errors):
        less_the_others(c[addend], error)
        group.subtract(error, product(sigma, a[addend, 0], out=term), out=error)
        factor = b[addend, 0]
        if neighbours.leads[addend]:
            factor = group.subtract(factor, sigma, out=term)
        group.subtract(error, product(rho, factor, out=term), out=error)
    neighbours.require_zero(group, errors[0], errors[1])
    usable = slice(1, count + 1)
    return a[:, 0, usable], b[:, 0, usable], np.stack([addend[0, usable] for addend in c])


def verified_matrix_triple(neighbours: Neighbours, bits: int, left: Shape, right: Shape) -> Triple:
    """Both addends of random stacks of matrices A and B, and of C = A·B, in four rounds.

    1. Make C, and C′ = A·B′ for a random B′ of `bits` columns.
    2. Toss a public matrix R.
    3. Open D = B·R - B′, which B′ masks.
    4. Raise `Contradiction` unless C·R - C′ - A·D is zero.

    Modulo 2^64 a column of R catches an error with probability only 1/2, which is why it has many.
    """
    columns = right[-1]
    if left[-2] > columns:  # the transpose sends less
        flipped = verified_matrix_triple(neighbours, bits, _flipped(right), _flipped(left))
        b, a, c = (part.swapaxes(-1, -2) for part in flipped)
        return a, b, c
    a, b = neighbours.random(left), neighbours.random((*right[:-1], columns + bits))
    c = np.stack(neighbours.reshare(SUM, _cross_terms(SUM, matmul, a, b)))
    mixer = neighbours.coin().draw((columns, bits))
    gap = neighbours.reveal(SUM, *(matmul(b[..., :columns], mixer) - b[..., columns:]))
    errors = matmul(c[..., :columns], mixer) - c[..., columns:] - matmul(a, gap)
    neighbours.require_zero(SUM, *errors)
    return a, b[..., :columns], c[..., :columns]


def _cross_terms(group: Group, product: Product, a: Ring, b: Ring) -> Ring:
    """This party's three of the nine terms of a·b."""
    term = product(a[0], group.add(b[0], b[1]))
    return np.asarray(group.add(term, product(a[1], b[0]), out=term))


def _flipped(shape: Shape) -> Shape:
    return (*shape[:-2], shape[-1], shape[-2])


class Pool:
    """Randomness that is made in batches, since a large batch is cheaper and saves rounds."""

    def __init__(self, make: Callable[[int], tuple[Ring, ...]]) -> None:
        """`make(n)` gives arrays whose last axis has n items."""
        self._make, self._made = make, 0
        self._stock: tuple[Ring, ...] = ()

    def take(self, count: int) -> list[Ring]:
        """The next `count` items of each array. None is handed out twice."""
        pieces: list[list[Ring]] = []
        while count or not pieces:
            if not self._stock or (count and not self._stock[0].shape[-1]):
                # A circuit's first layer is about a third of it.
                batch = min(max(3 * count, self._made // 2, _LEAST_BATCH), _MOST_BATCH)
                self._stock, self._made = self._make(batch), self._made + batch
            pieces.append([part[..., :count] for part in self._stock])
            self._stock = tuple(part[..., count:] for part in self._stock)
            count -= pieces[-1][0].shape[-1]
        if len(pieces) == 1:
            return pieces[0]
        return [np.concatenate(parts, axis=-1) for parts in zip(*pieces, strict=True)]
