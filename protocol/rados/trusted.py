"""The curator as one party who sees everything: the plaintext engine."""

from collections.abc import Iterable

import numpy as np

from mpc.engines.clear import ClearParty
from mpc.shared import Shared
from plaintext_ref.rados.boosting import radoboost
from protocol.errors import PeerFault
from protocol.rados.pooling import Curator

_FLOAT_DIGITS = 53


class TrustedCurator(Curator):
    """Computes in the clear, and boosts with the reference."""

    party: ClearParty

    def require_within(self, values: Shared, limit: int, owner: str) -> None:
        """Compares the values themselves."""
        if not self.between(values, -limit, limit).all():
            raise PeerFault(owner, "a sum is out of range")

    def between(self, values: Shared, low: int, high: int) -> np.ndarray:
        """Compares the values themselves."""
        plain = self.party.value(values)
        return (low <= plain) & (plain <= high)

    def boost(self, rados: Shared, rounds: Iterable[object], doubt: float = 0) -> Shared:
        """The reference's θ, in the committee's form."""
        boosted = radoboost(self.party.value(rados), len([*rounds]), doubt=doubt)
        fractions, exponents = np.frexp(boosted.theta)
        digits = np.ldexp(fractions, _FLOAT_DIGITS)
        return self.party.constant(np.array([digits, exponents - _FLOAT_DIGITS]).astype(np.int64))
