"""What the requester holds when a matter ends. `launch.result.make_result` works out the rest."""

from typing import TYPE_CHECKING

import msgspec

from launch.session.matter_file import Matter
from protocol.features.featuriser import Featuriser
from protocol.messaging.messages import Closing
from protocol.messaging.privilege import Logged
from protocol.shelf import Entry

if TYPE_CHECKING:
    from protocol.clients.requester import Requester


class Receipt(msgspec.Struct):
    """All that a result follows from. Documents are given by their rows in the deposit."""

    documents: int
    """How many were deposited."""
    featuriser: Featuriser
    closing: Closing
    received: dict[int, Entry]
    unneeded: int
    """How many of those the protocol did not call for, by the requester's own count."""
    classifier: list[int] | None = None
    textless: list[int] = []
    keys: dict[int, bytes] = {}
    privilege_log: list[Logged] = []
    matter: Matter | None = None
    """None if a single party did everything."""
    partly_read: int = 0


def receipt_of(requester: "Requester", matter: Matter) -> Receipt:
    """The receipt of a requester who has played this matter to its end."""
    offer, closing = requester.offer, requester.closing
    assert offer
    assert closing
    return Receipt(
        offer.documents,
        offer.featuriser,
        closing,
        requester.documents.entries,
        requester.unneeded,
        None if requester.classifier is None else requester.classifier.tolist(),
        offer.textless,
        requester.keys,
        requester.privilege_log,
        matter,
        offer.partly_read,
    )
