"""The discrete Gaussian of Canonne, Kamath and Steinke (2020), exactly, from a key.

Two parties must draw the same noise, and the libraries that sample exactly take no seed.
"""

import math
from fractions import Fraction

import numpy as np

from mpc.ring import KeyStream, Ring, Shape


def discrete_gaussian(key: bytes, scale: float, shape: Shape) -> Ring:
    """P(k) is proportional to exp(-k² / 2σ²), where σ² is scale² rounded up."""
    chance, variance = _Chance(key), math.ceil(Fraction(scale) ** 2)
    draws = [chance.gaussian(variance) for _ in range(math.prod(shape))]
    return np.array(draws, np.int64).reshape(shape)


class _Chance:
    def __init__(self, key: bytes) -> None:
        self._stream, self._bits, self._held = KeyStream(key), 0, 0

    def below(self, bound: int) -> int:
        size = (bound - 1).bit_length()
        while True:
            while self._held < size:
                fresh = int.from_bytes(self._stream.draw((16,)).tobytes())
                self._bits, self._held = self._bits | fresh << self._held, self._held + 1024
            drawn = self._bits & ((1 << size) - 1)
            self._bits, self._held = self._bits >> size, self._held - size
            if drawn < bound:
                return drawn

    def decays(self, top: int, bottom: int) -> bool:
        """True with probability exp(-top / bottom)."""
        while top > bottom:
            if not self.decays(1, 1):
                return False
            top -= bottom
        tries = 1
        while self.below(bottom * tries) < top:
            tries += 1
        return tries % 2 == 1

    def laplace(self, scale: int) -> int:
        while True:
            if not self.decays(size := self.below(scale), scale):
                continue
            while self.decays(1, 1):
                size += scale
            if not (negative := self.below(2)) or size:
                return -size if negative else size

    def gaussian(self, variance: int) -> int:
        scale = math.isqrt(variance) + 1
        while True:
            gap = abs(drawn := self.laplace(scale)) * scale - variance
            if self.decays(gap * gap, 2 * variance * scale * scale):
                return drawn
