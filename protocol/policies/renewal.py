"""What the parties of a renewed matter take over from the matters before it."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import chain

import msgspec

from mpc.party import Party
from protocol.errors import PeerFault
from protocol.limits import MAX_PUBLIC_BYTES
from protocol.messaging import messages as m
from protocol.messaging.conversation import Clients
from protocol.messaging.journal import Journal
from protocol.policies.courier import Courier
from protocol.roles import COURT, PRODUCER, REQUESTER


class Past(msgspec.Struct, frozen=True):
    """What a party remembers of the earlier matters."""

    samples: m.Count = 0
    """How many of them tossed a coin for a sample."""
    shown: m.Count | None = 0
    """How many documents the requester had been sent. None if nobody knows."""
    documents: m.Count = 0
    """How many the last deposit had. With another number, the shuffle and the rows differ."""
    claimed: list[m.Rows] = []
    reviewed: list[m.Rows] = []
    """The last matter's batches: of claims before the court, and of the requester's review."""


@dataclass(frozen=True)
class Renewal:
    """What one party brings to a renewed matter."""

    matters: tuple[str, ...]
    """The digests of the earlier matter files, the first one first."""
    past: Past | None
    """As this party saved it. None if it took no part in the last of them."""
    colluders: int = 1


def agree_on_past(party: Party, journal: Journal, renewal: Renewal, documents: int) -> Past:
    """The past that the parties' memories add up to, for a new deposit of so many documents.

    A party that lies can make the bound dearer or stop the matter, and no more. Unless an honest
    party is sure to remember, every earlier matter is taken to have drawn a sample.
    """
    own, liars = msgspec.msgpack.encode(renewal.past), renewal.colluders
    heard = journal.once(
        "past", list[bytes], partial(party.gather, own, up_to=MAX_PUBLIC_BYTES // 8)
    )
    known = list(filter(None, map(_past_in, heard)))
    samples = len(renewal.matters)
    if len(known) > liars:
        samples = min(max(past.samples for past in known), samples)
    counts = sorted(past.shown for past in known if past.shown is not None)
    shown = counts[-1 - liars :][0] if counts else None
    alike = [past for past in known if past.documents == documents]
    claimed = _vouched([past.claimed for past in alike], liars)
    # The producer checks these against the requester's hashes, so one party's word will do.
    reviewed = _vouched([past.reviewed for past in alike], 0)
    return Past(samples, shown, documents, claimed, reviewed)


def ask_carried(clients: Clients, courier: Courier, past: Past, offer: m.Offer) -> m.Carried:
    """Which rows of the new deposit the earlier matters showed.

    The readers tell the producer, in papers that no party can open, what they have seen. Raises
    PeerFault if the producer then names rows that cannot be those.
    """
    with clients.journal.together():
        for reader in (REQUESTER, COURT):
            answer = clients.ask(reader, m.AskSeen(), m.Papers)
            courier.relay(answer, [0], PRODUCER, "documents seen before")
        at_most = offer.documents if past.shown is None else past.shown
        question = m.AskCarried(at_most, past.claimed, past.reviewed)
        said = clients.ask(PRODUCER, question, m.Carried).message
    lists = *said.claimed, *said.batches, said.reviewed, said.unreviewed, said.examined
    is_sound = all(rows == sorted(set(rows)) for rows in lists)
    named = set(chain(*lists))
    if not is_sound or max(named, default=0) >= offer.documents or named & set(offer.oversized):
        raise PeerFault(PRODUCER, "did not name the rows that earlier matters showed")
    return said


def _past_in(said: bytes) -> Past | None:
    try:
        return msgspec.msgpack.decode(said, type=Past | None)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


def _vouched(reports: list[list[m.Rows]], liars: int) -> list[m.Rows]:
    """The batches that more than so many parties report."""
    votes = Counter(batch for report in reports for batch in dict.fromkeys(map(tuple, report)))
    return [list(batch) for batch, count in votes.items() if count > liars]
