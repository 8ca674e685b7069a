"""Showing on shares that a sum or a product did not wrap the ring, whatever its operands' sizes.

A result that wrapped is off by a multiple of 2^64, and so is wrong modulo some odd number. So the
work is done again on the operands' residues, which are too small to wrap, for enough moduli to
leave no multiple out. Nothing is left to chance.
"""

import math

import numpy as np

from mpc.circuits.compare import BATCH
from mpc.circuits.selection import is_negative
from mpc.party import Party
from mpc.ring import spans
from mpc.shared import Shared
from mpc.tensors.guard import Guard
from mpc.tensors.spans import LIMIT, ROOM

CHECKED = LIMIT * 21 // 16
"""A result that passes is right, and is no larger than this."""
_REDONE = LIMIT // 16
"""The most that the work on residues may come to."""
_SHARP_BITS = 7


def wraps_of(party: Party, secret: Shared) -> Shared:
    """The w for which the addends, as signed integers, add up to x + w·2^64.

    For a flat secret within `ROOM`. The sum of the addends' top four bits is 16w, and -10 to 5 more
    for x and the lost carries.
    """
    most = party.count // 2
    if not (most and secret.size):
        return party.zeros(secret.shape)
    tops = secret.map(lambda addend: addend >> 60)[:, None] + 10
    ends, batches = 16 * np.arange(1 - most, most + 1), spans(secret.size, BATCH)
    short = [is_negative(party, tops[at] - ends, 6 + most).sum(1) for at in batches]
    return most - Shared.concatenate(short)


def residue(secret: Shared, wraps: Shared, modulus: int) -> Shared:
    """A small secret that equals this one modulo the modulus. It sends nothing."""
    ring = centred(np.asarray(2**64 % modulus), modulus)
    return secret.map(lambda addend: centred(addend, modulus)) - wraps * ring


def centred(words: np.ndarray, modulus: int) -> np.ndarray:
    """Residues of at most half the modulus in size."""
    rest = words % modulus
    return np.asarray(rest - modulus * (rest > modulus // 2))


def require_multiple(guard: Guard, difference: Shared, modulus: int) -> None:
    """That a result and the work on residues differ by a multiple of their modulus.

    They do exactly when the quotient in the ring is small. The bound on the quotient lets any
    result in range through, and none beyond `CHECKED`.
    """
    inverse = (pow(modulus, -1, 2**64) + 2**63) % 2**64 - 2**63
    bits = 63 - modulus.bit_length()
    guard.require(difference * inverse, 1 << bits, bits + 1, bits - _SHARP_BITS)


def moduli_for(party: Party, size: int, terms: int) -> list[int]:
    """For a result of up to this size, which adds up so many products of two residues.

    They are coprime, and lie a little above 9/8 of a power of two.
    """
    largest = math.isqrt(_REDONE // terms) * 2 // (party.count + party.count // 2)
    power = 1 << (largest * 16 // 19).bit_length() - 1
    moduli: list[int] = []
    for modulus in range(power * 9 // 8 + 1 | 1, power * 19 // 16, 2):
        if math.gcd(modulus, math.prod(moduli)) == 1:
            moduli.append(modulus)
        if math.prod(moduli) << 64 > size + ROOM:
            return moduli
    raise ValueError(f"a sum of {terms:,} terms is too long to be checked")
