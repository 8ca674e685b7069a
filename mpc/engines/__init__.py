"""The schemes of secret sharing. Each is an implementation of `Party`, and a line of `ENGINES`."""

import pkgutil
from collections.abc import Container
from dataclasses import dataclass
from typing import Literal

from mpc.party import Party
from mpc.peers import MAX_PARTIES
from mpc.sharing import ADDITIVE, REPLICATED, Sharing

Security = Literal["active", "passive"]
"""Whether a party that deviates is caught, or all must follow the protocol."""


@dataclass(frozen=True)
class Scheme:
    """What a committee and its clients need to know of one engine."""

    party: str
    """Its class, by name, since a client needs only the sharing and must never load torch."""
    counts: Container[int]
    """How many parties it takes."""
    colluders: int
    """The most that may pool what they see."""
    sharing: Sharing = ADDITIVE
    security: Security = "passive"

    def load(self) -> type[Party]:
        """Import its class of party."""
        return pkgutil.resolve_name(self.party)


ENGINES = [
    Scheme("mpc.engines.clear:ClearParty", [1], 0),
    Scheme("mpc.engines.trio:TrioParty", [3], 1),
    Scheme("mpc.engines.active.party:ActiveParty", [3], 1, REPLICATED, "active"),
    Scheme("mpc.engines.transfers:TransferParty", range(2, MAX_PARTIES + 1), MAX_PARTIES),
]


def engine_for(count: int, colluders: int | None = None, security: Security = "passive") -> Scheme:
    """The first engine for so many parties and colluders. Raises `ValueError` if there is none."""
    for engine in ENGINES:
        if (
            count in engine.counts
            and (colluders or 0) <= engine.colluders
            and security == engine.security
        ):
            return engine
    raise ValueError(f"there must be 2 to {MAX_PARTIES} parties, and 3 for active security")
