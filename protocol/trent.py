"""What the protocol asks of the paper's trusted third party.

`Committee` does it on shares. `TrustedTrent` does it in the clear, with `plaintext_ref`.
"""

from dataclasses import dataclass
from typing import Protocol

from mpc.keystream import Ring
from mpc.opening import Opening
from protocol.conversation import Clients
from protocol.messages import Rows
from protocol.terms import Check


@dataclass(frozen=True)
class Finding:
    """Rows that must be disclosed."""

    rows: Rows
    claimed: list[bool]
    """The producer's labels of those rows, where they go to review."""
    uncertified: int = 0


class Trent(Protocol):
    """Arrays are as Trent holds them: shares, or plain values. Bad ones raise `PeerFault`."""

    clients: Clients

    @property
    def openings(self) -> list[Opening]: ...

    def hold_deposit(self, features: Ring, keys: Ring, owners: dict[str, slice]) -> None:
        """`owners` has each producer's rows."""
        ...

    def check_listing(self, listed: dict[str, Rows], blank: Ring) -> None:
        """Of each producer's rows, as she numbers them, exactly the listed ones equal `blank`."""
        ...

    def hold_labels(self, rows: Rows, labels: dict[str, Ring]) -> None:
        """From here on, the protocol concerns these rows alone. `labels` is by producer."""
        ...

    def positives_and_critical_points(self) -> Finding | None:
        """None if the producer's labels are not separable."""
        ...

    def leak(self, reviewed: Rows, settled: list[bool]) -> Finding | None:
        """The unreviewed rows in Leak. None if the settled labels are not separable."""
        ...

    def toss(self, what: str) -> bytes:
        """A key that no client, and no single party, can foresee or choose. One for each name."""
        ...

    def gather(self, public: bytes) -> list[bytes]:
        """What each party gives here, in order."""
        ...

    def claims(self, rows: Rows) -> list[bool]:
        """The producer's labels of disclosed rows, which ascend."""
        ...

    def classify(self, classifier: Ring, rows: Rows, settled: list[bool], check: Check) -> Rows:
        """Check the requester's classifier against settled rows, then apply it to the deposit."""
        ...

    def top_ranked(
        self, rows: Rows, positives: Rows, request: Ring | None, depth: int, unshown: Rows
    ) -> Rows:
        """Rank the rows but the positives, which leaves more than `depth`. Name the unshown top.

        `rows` is the same in every call.
        """
        ...

    def release(self, rows: Rows, receiver: str, *names: str) -> dict[str, Ring]:
        """The `keys` or `features` of these rows, or both, to send to the receiver."""
        ...

    def relay(self, secret: Ring, what: str, receiver: str) -> Ring:
        """What one client gave for another, to send there. It is logged like any opening."""
        ...
