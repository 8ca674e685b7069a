"""What the parties of a renewed matter take over from the matters before it."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain

import msgspec

from mpc.party import Party
from protocol.errors import PeerFault
from protocol.limits import MAX_PUBLIC_BYTES
from protocol.messaging import messages as m
from protocol.messaging.journal import Journal
from protocol.roles import PRODUCER


class Past(msgspec.Struct, frozen=True):
    samples: m.Count = 0
    """How many of the earlier matters tossed a coin for a sample."""
    shown: m.Count | None = 0
    """How many documents the requester had been sent. None if nobody knows."""
    documents: m.Count = 0
    """How many the last deposit had. With another number, the shuffle and the rows differ."""
    claimed: list[m.Rows] = []
    reviewed: list[m.Rows] = []
    """The last matter's batches: of claims before the court, and of the requester's review."""


@dataclass(frozen=True)
class Renewal:
    matters: tuple[str, ...]
    """The digests of the earlier matter files, the first one first."""
    past: Past | None
    """As this party saved it. None if it took no part in the last of them."""
    colluders: int = 1


def agree_on_past(party: Party, journal: Journal, renewal: Renewal, documents: int) -> Past:
    """A party that lies can make the bound dearer or stop the matter, and no more.

    Unless an honest party is sure to remember, every earlier matter is taken to have drawn.
    """
    own = msgspec.msgpack.encode(renewal.past)
    heard = journal.once("past", list[bytes], lambda: _gathered(party, own))
    known = list(filter(None, map(_past_in, heard)))
    most = len(renewal.matters)
    samples = min(max(one.samples for one in known), most) if known[renewal.colluders :] else most
    counts = sorted(one.shown for one in known if one.shown is not None)
    shown = counts[-1 - renewal.colluders :][0] if counts else None
    alike = [one for one in known if one.documents == documents]
    claimed = _vouched([one.claimed for one in alike], renewal.colluders)
    # The producer checks these against the requester's hashes, so one party's word will do.
    return Past(samples, shown, documents, claimed, _vouched([one.reviewed for one in alike], 0))


def _gathered(party: Party, own: bytes) -> list[bytes]:
    """As `Party.gather`, for bytes of any length. Too long a message is cut, and so unreadable."""
    lengths = [int.from_bytes(one) for one in party.gather(len(own).to_bytes(8))]
    width = -(-min(max(lengths), MAX_PUBLIC_BYTES // 8) // 8) * 8
    heard = party.gather(own[:width].ljust(width, b"\0"))
    return [one[:length] for one, length in zip(heard, lengths, strict=True)]


def _past_in(said: bytes) -> Past | None:
    try:
        return msgspec.msgpack.decode(said, type=Past | None)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


def _vouched(each: list[list[m.Rows]], liars: int) -> list[m.Rows]:
    """The batches that more than so many parties report."""
    votes = Counter(batch for one in each for batch in dict.fromkeys(map(tuple, one)))
    return [list(batch) for batch, count in votes.items() if count > liars]


def checked_carried(said: m.Carried, offer: m.Offer) -> m.Carried:
    """Raises PeerFault unless each of its lists has deposited rows, once each and in order."""
    lists = *said.claimed, *said.batches, said.reviewed, said.unreviewed, said.examined
    is_sound = all(rows == sorted(set(rows)) for rows in lists)
    named = set(chain(*lists))
    if not is_sound or max(named, default=0) >= offer.documents or named & set(offer.oversized):
        raise PeerFault(PRODUCER, "did not name the rows that earlier matters showed")
    return said
