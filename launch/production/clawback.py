"""Taking a produced document back: the producer's signed request, and the court's signed ruling."""

from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from launch.matter.agreement import MAX_BATES, Matter
from launch.production.manifest import Hex32
from launch.result import Receipt
from protocol.messaging.messages import Count
from protocol.messaging.privilege import Entry, Logged
from protocol.messaging.record import holds
from protocol.roles import COURT

# The same keys sign TLS handshakes, so nothing signed here may pass for anything else.
_DOMAIN = b"minimal-disclosure clawback 1\0"

_Number = Annotated[int, msgspec.Meta(ge=1, le=2 * MAX_BATES)]


class Request(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag=True):
    matter: Hex32
    producer: str
    sha256: Hex32
    """Of the original. Its id could say what it is about."""
    basis: str
    description: str
    date: str


class Place(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Where the document is in the production, and what verifying needs once it has gone."""

    row: Count
    sealed_sha256: Hex32
    first: _Number
    count: Annotated[int, msgspec.Meta(ge=1, le=100_000)]
    responsive: bool
    entry: Entry


class Ruling(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag=True):
    request: Request
    upheld: bool
    places: list[Place]
    date: str
    elsewhere: list[str]
    """The Bates numbers of copies within other documents, which stay."""


class Clawback(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The file that goes from the producer to the court, and from there to the requester."""

    format: Literal[1]
    request: Request
    producers_signature: bytes
    ruling: Ruling | None = None
    courts_signature: bytes = b""

    def fault(self, matter: Matter, ruled: bool = True) -> str | None:
        """With `ruled`, it must be upheld too."""
        request, ruling = self.request, self.ruling
        if request.matter != matter.digest or request.producer not in matter.agreement.producers:
            return "it is of another matter"
        if not holds(
            matter.public_key(request.producer), self.producers_signature, _signed(request)
        ):
            return "the request is not as the producer signed it"
        if not ruled:
            return None
        if not ruling:
            return "the court has not ruled on it"
        is_signed = holds(matter.public_key(COURT), self.courts_signature, _signed(ruling))
        if not is_signed or ruling.request != request:
            return "the ruling is not as the court signed it"
        return None if ruling.upheld else "the court has denied it"


class Clawbacks(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: int
    clawbacks: list[Clawback]


def signature(paper: Request | Ruling, key: Ed25519PrivateKey) -> bytes:
    return key.sign(_signed(paper))


def _signed(paper: Request | Ruling) -> bytes:
    return _DOMAIN + msgspec.json.encode(paper, order="sorted")


def places_in(clawbacks: Iterable[Clawback]) -> list[Place]:
    return [place for one in clawbacks if one.ruling for place in one.ruling.places]


def clawed_back(receipt: Receipt, clawbacks: Iterable[Clawback]) -> Receipt:
    """From then on they count as withheld, as if the claims had been upheld in time."""
    lines = {
        one.row: Logged(
            one.row, one.responsive, True, one.entry, clawed_back=(one.first, one.count)
        )
        for one in places_in(clawbacks)
    }
    return msgspec.structs.replace(
        receipt,
        received={row: one for row, one in receipt.received.items() if row not in lines},
        privilege_log=[*receipt.privilege_log, *lines.values()],
    )
