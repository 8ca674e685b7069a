"""The curator as one party who sees everything: the plaintext engine."""

from collections.abc import Iterable

import numpy as np

from mpc.engines.clear import ClearParty
from mpc.shared import Shared
from plaintext_ref.rados.boosting import radoboost
from protocol.rados.pooling import Curator

_FLOAT_DIGITS = 53


class TrustedCurator(Curator):
    """Boosts with the reference."""

    party: ClearParty

    def boost(self, rados: Shared, rounds: Iterable[object], doubt: float = 0) -> Shared:
        """The reference's θ, in the committee's form."""
        boosted = radoboost(self.party.value(rados), len([*rounds]), doubt=doubt)
        fractions, exponents = np.frexp(boosted.theta)
        digits = np.ldexp(fractions, _FLOAT_DIGITS)
        return self.party.constant(np.array([digits, exponents - _FLOAT_DIGITS]).astype(np.int64))
