"""The curator on shares: one party's side of it."""

from collections.abc import Iterable

import numpy as np

from mpc.circuits.compare import less_than_zero
from mpc.circuits.verifier import Bound, CheckFailed, Verifier
from mpc.radoboost import radoboost
from mpc.shared import Shared
from protocol.errors import PeerFault
from protocol.rados.pooling import Curator


class CuratingCommittee(Curator):
    def require_within(self, values: Shared, limit: int, owner: str) -> None:
        verifier = Verifier(self.party)
        verifier.require(Bound(values, -limit, limit, "a sum is out of range"))
        try:
            verifier.conclude()
        except CheckFailed as failure:
            raise PeerFault(owner, str(failure)) from None

    def between(self, values: Shared, low: int, high: int) -> np.ndarray:
        outside = less_than_zero(self.party, Shared.stack([values - low, high - values]))
        # At most one side is missed, and which one stays secret.
        return self.party.open(outside[0] ^ outside[1], "which rados are kept") == 0

    def boost(self, rados: Shared, rounds: Iterable[object], doubt: float = 0) -> Shared:
        return radoboost(self.party, rados, rounds, doubt)
