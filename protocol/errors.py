"""The ways in which a matter can end without an outcome."""

from protocol.roles import is_client


class DisclosureError(Exception):
    """Anything that the product reports in one plain message."""


class BadInput(DisclosureError, ValueError):
    """The user's own file, array or option cannot be used."""


class NotSetUp(BadInput):
    """This machine lacks something. No file and no peer is at fault."""


class PeerFault(DisclosureError):
    """Another role failed a check, sent something illegal, died or stalled."""

    def __init__(
        self, role: str, reason: str, witness: str | None = None, hearsay: bool = False
    ) -> None:
        """Blame a role, in words that say how far that can be believed.

        Args:
            role: where nothing shows which of some parties it was, their names with "or" between.
            witness: the role that saw it, if that was not this one.
            hearsay: whether the witness's word is unverified, as a client's always is.
        """
        text = f"{role} is at fault: {reason}"
        if witness and witness != role and (hearsay or is_client(witness)):
            text = (
                f"{role} is accused: {reason} (so says {witness}, who stopped the matter; this is "
                "not verified, and the accuser may be the one who cheats)"
            )
        elif witness not in (None, role):
            text += f" (reported by {witness})"
        super().__init__(text)
        self.witness, self.hearsay = witness, hearsay
        self.role = role
        self.reason = reason


class LinkLost(PeerFault):
    """A role died, stalled or left. A real matter goes on when it returns."""


class Refused(PeerFault):
    """A role came with the wrong files. A real matter goes on when it brings the right ones."""


class CapReached(Exception):
    """The next disclosure would pass the agreed cap. The policy ends the matter in good order."""


class Undecided(DisclosureError):
    """The matter cannot be proved within the number budget. Nobody is to blame."""


LOCAL_FAULTS = MemoryError, NotSetUp
"""Whoever catches every error of a damaged file lets these through."""
