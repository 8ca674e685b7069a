"""Who stands in for the paper's trusted party."""

from dataclasses import dataclass
from typing import Literal

from launch.net.roster import Distance
from mpc.engines import Security
from mpc.peers import MAX_PARTIES
from protocol.errors import BadInput

Preprocessing = Literal["auto", "ot"]


@dataclass(frozen=True)
class Parties:
    """A committee. Three parties need no oblivious transfer, but then no two may collude."""

    count: int = 3
    preprocessing: Preprocessing = "auto"
    """With "ot", three parties use oblivious transfer, as any other number does."""
    distance: Distance | None = None
    """A delay and a bandwidth cap to simulate on every link."""
    security: Security | None = None
    """Active security catches a party that deviates, and is the default wherever it can be had."""
    deviate: tuple[int, int] | None = None
    """For an experiment: this party, from 1, flips a bit in its n-th message to another party."""

    def __post_init__(self) -> None:
        if self.count not in range(2, MAX_PARTIES + 1):
            raise BadInput(f"a committee has 2 to {MAX_PARTIES} parties, not {self.count}")
        if self.preprocessing not in ("auto", "ot"):
            raise BadInput(f"the preprocessing is 'auto' or 'ot', not {self.preprocessing!r}")
        possible = (self.count, self.preprocessing) == (3, "auto")
        if self.security is None:
            object.__setattr__(self, "security", "active" if possible else "passive")
        if self.security not in ("active", "passive"):
            raise BadInput(f"the security is 'active' or 'passive', not {self.security!r}")
        if self.security == "active" and not possible:
            raise BadInput(
                "active security needs three parties without oblivious transfer: it rests on every "
                "share having two holders, of whom one is honest. Committees on oblivious transfer "
                "are secure against curiosity only"
            )
        if self.deviate and not (1 <= self.deviate[0] <= self.count and self.deviate[1] >= 1):
            raise BadInput(
                f"the party that deviates is 1 to {self.count}, and its message is 1 or more"
            )

    @property
    def colluders(self) -> int:
        """How many may pool what they see and still learn nothing."""
        return 1 if (self.count, self.preprocessing) == (3, "auto") else self.count - 1


Engine = Literal["mpc", "plaintext"] | Parties
"""The name "mpc" stands for `Parties()`, and "plaintext" for one trusted party."""
