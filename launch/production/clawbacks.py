"""Taking a produced document back: the producer's signed request, and the court's signed ruling.

The structs are stored and signed, so their tags and field names must not change.
"""

from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from launch.production.formats import Hex32
from launch.receipt import Receipt
from launch.session.matter_file import MAX_BATES, Matter
from protocol.messaging.messages import Count
from protocol.messaging.privilege import LogEntry, Logged
from protocol.messaging.record import signature_holds
from protocol.roles import COURT

CLAWBACKS_FORMAT = 1

# The same keys sign TLS handshakes, so nothing signed here may pass for anything else.
_DOMAIN = b"minimal-disclosure clawback 1\0"


class ClawbackRequest(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="Request"):
    """The producer's claim of privilege over a document that was already produced."""

    matter: Hex32
    producer: str
    sha256: Hex32
    """The hash of the original. Its id is not used, since an id could say what it is about."""
    basis: str
    description: str
    date: str


class Place(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Where the document is in the production, and what verifying needs once it has gone."""

    row: Count
    sealed_sha256: Hex32
    first: Annotated[int, msgspec.Meta(ge=1, le=2 * MAX_BATES)]
    """The first of its Bates numbers, of which it has `count`."""
    count: Annotated[int, msgspec.Meta(ge=1, le=100_000)]
    responsive: bool
    entry: LogEntry


class ClawbackRuling(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="Ruling"):
    """The court's answer to a request. If it is upheld, `places` has each copy that must go."""

    request: ClawbackRequest
    upheld: bool
    places: list[Place]
    date: str
    elsewhere: list[str]
    """The Bates numbers of copies within other documents, which stay."""


class Clawback(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The file that goes from the producer to the court, and from there to the requester."""

    format: Literal[1]
    request: ClawbackRequest
    producers_signature: bytes
    ruling: ClawbackRuling | None = None
    courts_signature: bytes = b""

    def fault(self, matter: Matter, ruled: bool = True) -> str | None:
        """Return why this cannot be acted on in `matter`, or None if it can.

        The producer must have signed it. With `ruled`, the court must have signed and upheld it.
        """
        request, ruling = self.request, self.ruling
        if request.matter != matter.digest or request.producer not in matter.agreement.producers:
            return "it is of another matter"
        producers_key = matter.public_key(request.producer)
        if not signature_holds(producers_key, self.producers_signature, _message(request)):
            return "the request is not as the producer signed it"
        if not ruled:
            return None
        if not ruling:
            return "the court has not ruled on it"
        is_signed = signature_holds(
            matter.public_key(COURT), self.courts_signature, _message(ruling)
        )
        if not is_signed or ruling.request != request:
            return "the ruling is not as the court signed it"
        return None if ruling.upheld else "the court has denied it"


class Clawbacks(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The whole of clawbacks.json."""

    format: int
    clawbacks: list[Clawback]


def signature(paper: ClawbackRequest | ClawbackRuling, key: Ed25519PrivateKey) -> bytes:
    """Sign a request with the producer's key, or a ruling with the court's."""
    return key.sign(_message(paper))


def _message(paper: ClawbackRequest | ClawbackRuling) -> bytes:
    return _DOMAIN + msgspec.json.encode(paper, order="sorted")


def places_in(clawbacks: Iterable[Clawback]) -> list[Place]:
    """Return the place of every document that these clawbacks take out."""
    return [place for clawback in clawbacks if clawback.ruling for place in clawback.ruling.places]


def clawed_back(receipt: Receipt, clawbacks: Iterable[Clawback]) -> Receipt:
    """Return the receipt with these documents withheld, as if each claim had come in time."""
    lines = {
        place.row: Logged(
            place.row, place.responsive, True, place.entry, clawed_back=(place.first, place.count)
        )
        for place in places_in(clawbacks)
    }
    return msgspec.structs.replace(
        receipt,
        received={row: document for row, document in receipt.received.items() if row not in lines},
        privilege_log=[*receipt.privilege_log, *lines.values()],
    )
