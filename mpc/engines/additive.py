"""The base of the passive engines, in which each party holds one addend of a secret."""

import math
from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from mpc.engines.beaver import Beaver
from mpc.party import Keep, NoiseSource, Party, keep_nothing, kept_noise
from mpc.peers import Peers, Tally, broadcast
from mpc.ring import SUM, Group, Product, Ring, Shape, Triple, fresh_key
from mpc.shared import Shared, SharedBits
from mpc.sharing import Share


class AdditiveParty(Party):
    """Products are Beaver's. A subclass supplies the correlated randomness, and the carries."""

    _holders: int
    """How many parties, counting from the first, hold a secret after `_fold`."""

    def __init__(
        self, peers: Peers, colluders: int | None = None, tally: Tally | None = None
    ) -> None:
        super().__init__(peers, colluders, tally)
        with self._meter.charging():
            self._agree_on_keys()
        self._beaver = Beaver(self.rank == 0, self._charged_triple, self._open_factors)

    def shared(self, share: Ring) -> Shared:
        """The secret of which this party holds the given share."""
        return Shared(share, self.rank == 0)

    def noise(
        self, scale: float, shape: Shape, draw: NoiseSource, keep: Keep = keep_nothing
    ) -> Shared:
        """The parts of the parties outside any coalition are enough by themselves."""
        drawn = draw(scale / math.sqrt(self.count - self.colluders), shape)
        return self.shared(kept_noise(keep, drawn))

    def zeros(self, shape: Shape) -> Shared:
        return self.shared(np.zeros(shape, np.int64))

    def receive(self, share: Share, shape: Shape) -> Shared:
        return self.shared(share.expand(shape))

    def multiply(self, left: Shared, right: Shared) -> Shared:
        return self.shared(self._beaver.multiply(left.share, right.share))

    def matmul(self, left: Shared, right: Shared) -> Shared:
        return self.shared(self._beaver.matmul(left.share, right.share))

    def conjoin(self, left: SharedBits, right: SharedBits) -> SharedBits:
        return SharedBits(self._beaver.conjoin(left.share, right.share), left.leads)

    def addends(
        self, secret: Shared, arrange: Callable[[Ring], Ring] = np.asarray
    ) -> list[SharedBits]:
        """Party i holds all of the i-th."""
        held = self._fold(secret.share)
        return [
            SharedBits(arrange(held) if self.rank == holder else np.zeros_like(held), secret.leads)
            for holder in range(self._holders)
        ]

    def truncate(self, secret: Shared, places: int) -> Shared:
        """As `Party.truncate`. Unlike CrypTen's truncation, it cannot fail.

        1. Add an offset that makes x non-negative.
        2. Each holder shifts its own addend.
        3. Put back what that loses where the addends wrap the ring, and take the offset away.
        """
        offset = 1 << 62
        held = self._fold((secret + (offset + (1 << places) - 1)).share)
        shifted = self.shared((held.view(np.uint64) >> np.uint64(places)).view(np.int64))
        return shifted + self._correction(held, places) - (offset >> places)

    @abstractmethod
    def _agree_on_keys(self) -> None: ...

    @abstractmethod
    def _zero(self, group: Group, shape: Shape) -> Ring:
        """A fresh share of zero. It sends nothing."""

    @abstractmethod
    def _triple(self, group: Group, product: Product, left: Shape, right: Shape) -> Triple:
        """Shares of random a and b of these shapes, and of product(a, b)."""

    @abstractmethod
    def _fold(self, share: Ring, group: Group = SUM) -> Ring:
        """The same secret, freshly shared among the first `_holders` parties."""

    @abstractmethod
    def _correction(self, held: Ring, places: int) -> Shared:
        """What the shifted addends lack of the truncated sum, which is below 2^63."""

    def _charged_triple(self, group: Group, product: Product, left: Shape, right: Shape) -> Triple:
        with self._meter.charging():
            return self._triple(group, product, left, right)

    def _open_factors(self, group: Group, masked: list[Ring]) -> list[Ring]:
        total = self._sum_of_all(group, np.concatenate([factor.reshape(-1) for factor in masked]))
        opened = np.split(total, [masked[0].size])
        return [value.reshape(factor.shape) for value, factor in zip(opened, masked, strict=True)]

    def _coin(self, contribution: bytes | None, keep: Callable[[bytes], bytes]) -> Shared:
        return self.shared(np.frombuffer(contribution or fresh_key(), np.int64))

    def _sum_of_all(self, group: Group, own: Ring) -> Ring:
        total, *others = broadcast(self._peers, own.reshape(-1))
        for share in (own.reshape(-1), *others):
            group.add(total, share, out=total)
        return total.reshape(own.shape)

    def _reveal(self, secret: Shared | SharedBits) -> Ring:
        return self._sum_of_all(secret.group, self._refreshed(secret))

    def _for_client(self, secret: Shared | SharedBits) -> Share:
        return Share.of(self._refreshed(secret))

    def _refreshed(self, secret: Shared | SharedBits) -> Ring:
        """Without a fresh zero, the shares could tell how the value came about."""
        zero = self._zero(secret.group, secret.shape)
        return np.asarray(secret.group.add(secret.share, zero))
