"""All that a role of a pooling draws at random. It rests on that role's secrets alone."""

from itertools import count

import numpy as np

from mpc.engines import noise
from mpc.ring import Ring, Shape
from protocol.bounds.privacy import discrete_gaussian
from protocol.messaging.memory import Memory, decode, derived_key, encode

_NOISE = "noise"


class Draws:
    """One role's noise and masks. With the same memory they are the same, and else unforeseeable.

    Only a subclass can read or supply them, and no option, file or public function takes one.
    """

    def __init__(self, memory: Memory) -> None:
        self._memory, self._addends, self._batches = memory, count(1), count()

    def addend(self, number: int, scale: float, shape: Shape, key: bytes | None) -> Ring:
        """For a party: the next draw of this addend of the committee's noise."""
        key = key or derived_key(self._memory, f"noise {next(self._addends)}")
        return noise.discrete_gaussian(key, scale, shape)

    def owners_noise(self, scale: float, shape: Shape) -> Ring:
        """For an owner: the noise on its edges. It is saved at once."""
        drawn = self._memory.get(_NOISE) or encode(discrete_gaussian(scale, shape))
        return decode(self._memory.keep(_NOISE, drawn), np.ndarray)

    def mask_key(self) -> bytes:
        """For an owner: the key of its next batch of masks. Only a window asks for a second."""
        return derived_key(self._memory, "masks", str(next(self._batches) or "").encode())
