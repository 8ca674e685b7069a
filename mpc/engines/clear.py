"""One party, whose share is the secret. It hides nothing, and sends nothing."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from mpc.keystream import KeyStream, fresh_key
from mpc.party import Draw, Keep, Party, keep_nothing, kept_noise
from mpc.ring import Ring, Shape
from mpc.shared import Shared, SharedBits
from mpc.sharing import Share


class ClearParty(Party):
    @cached_property
    def dither(self) -> KeyStream:
        """It rounds as the other engines do, so that their numerics can be tested quickly."""
        return KeyStream(fresh_key())

    def zeros(self, shape: Shape) -> Shared:
        return Shared(np.zeros(shape, np.int64), True)

    def receive(self, share: Share, shape: Shape) -> Shared:
        return Shared(share.expand(shape), True)

    def noise(self, scale: float, shape: Shape, draw: Draw, keep: Keep = keep_nothing) -> Shared:
        return Shared(kept_noise(keep, draw(scale, shape)), True)

    def value(self, secret: Shared | SharedBits) -> Ring:
        """He has it anyway, so this is no opening."""
        return secret.share

    _reveal = value

    def multiply(self, left: Shared, right: Shared) -> Shared:
        return left * right.share

    def matmul(self, left: Shared, right: Shared) -> Shared:
        return left.map(lambda value: value @ right.share)

    def conjoin(self, left: SharedBits, right: SharedBits) -> SharedBits:
        return left & right.share

    def addends(
        self, secret: Shared, arrange: Callable[[Ring], Ring] = np.asarray
    ) -> list[SharedBits]:
        return [first := SharedBits(arrange(secret.share), True), first & 0]

    def to_integers(self, bits: SharedBits) -> Shared:
        return Shared(bits.share & 1, True)

    def truncate(self, secret: Shared, places: int) -> Shared:
        dither = self.dither.draw(secret.shape) & ((1 << places) - 1)
        return Shared((secret.share + dither) >> places, True)

    def announce(self, public: bytes) -> list[bytes]:
        return [public]

    def _coin(self, contribution: bytes | None, keep: Callable[[bytes], bytes]) -> Shared:
        return Shared(np.frombuffer(contribution or fresh_key(), np.int64), True)

    def _for_client(self, secret: Shared | SharedBits) -> Share:
        return Share.of(secret.share)
