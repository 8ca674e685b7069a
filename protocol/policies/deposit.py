"""Taking the producers' deposits as one. Each producer's rows follow those of the one before."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import astuple, replace

from mpc.party import Party
from mpc.shared import Shared
from protocol import limits
from protocol.documents.scope import LeftOut
from protocol.errors import PeerFault
from protocol.features.featuriser import digest
from protocol.messaging import messages as m
from protocol.messaging.conversation import Clients
from protocol.messaging.wire import Packet, Received
from protocol.progress import Progress
from protocol.roles import COURT, REQUESTER
from protocol.sealing import DIGEST_BYTES, KEY_WORDS, digests

SizeProblem = Callable[[int, int], str | None]

_WORDS_A_MESSAGE = 1 << 19


def check_parcel(party: Party, answer: Received[m.Message], hashes: bytes) -> None:
    """Only the first party relays parcels, so it answers for one that reaches a reader altered."""
    if party.rank == 0 and not answer.is_recalled and digests(answer.parcel) != hashes:
        raise PeerFault(answer.sender, "a sealed document differs from its deposited hash")


class Deposit:
    def __init__(
        self,
        clients: Clients,
        producers: Sequence[str],
        featuriser: str | None,
        size_problem: SizeProblem,
    ) -> None:
        """Hear the offers. `featuriser` is the digest of the agreed one, if there is one."""
        self.owners: dict[str, slice] = {}
        self.listed: dict[str, m.Rows] = {}
        """Each producer's rows with no text, as she numbers them."""
        self._clients = clients
        total, partly_read, textless, privileged = 0, 0, [], []
        for producer in producers:
            offer = clients.ask(producer, m.AskOffer(), m.Offer).message
            if (featuriser := featuriser or digest(offer.featuriser)) != digest(offer.featuriser):
                raise PeerFault(producer, "her featuriser is not the agreed one")
            self.owners[producer] = slice(total, total + offer.documents)
            self.listed[producer] = offer.textless
            textless += [total + row for row in offer.textless]
            privileged += [total + row for row in offer.privileged]
            total += offer.documents
            partly_read += min(offer.partly_read, offer.documents)
            size = total, offer.featuriser.dimensions
            if problem := limits.size_problem(*size) or size_problem(*size):
                raise PeerFault(producer, problem)
        holdings = [rows.stop - rows.start for rows in self.owners.values() if producers[1:]]
        self.offer = m.Offer(total, offer.featuriser, textless, privileged, partly_read, holdings)
        self.hashes = np.empty((total, DIGEST_BYTES), np.uint8)
        self.rows_a_message = _WORDS_A_MESSAGE // (offer.featuriser.dimensions + KEY_WORDS)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.hashes.tobytes()).hexdigest()

    def announce(self, wait: bool) -> None:
        """With `wait`, until both readers have found that they read documents as she does."""
        for reader in (REQUESTER, COURT):
            self._clients.tell(reader, replace(self.offer, privileged=[]))
            if wait:
                self._clients.ask(reader, m.AskReady(), m.Done)

    def left_out(self) -> LeftOut:
        said = (self._clients.ask(one, m.AskLeftOut(), m.OutOfScope) for one in self.owners)
        return LeftOut(*map(sum, zip(*(astuple(one.message.counts) for one in said), strict=True)))

    def receive(self, party: Party, progress: Progress) -> tuple[Shared, Shared]:
        """The features and keys. The sealed documents go to the requester."""
        total = self.offer.documents
        features = party.zeros((total, self.offer.featuriser.dimensions))
        keys = party.zeros((total, KEY_WORDS))
        start = 0
        for producer, hers in self.owners.items():
            while start < hers.stop:
                progress("Depositing", start, total)
                with self._clients.journal.together():
                    start = self._receive_some(party, producer, start, features, keys)
        progress("Depositing", total, total)
        return features, keys

    def _receive_some(
        self, party: Party, producer: str, start: int, features: Shared, keys: Shared
    ) -> int:
        """Gives the row after the last."""
        hers = self.owners[producer]
        at_most = min(hers.stop - start, self.rows_a_message)
        answer = self._clients.ask(producer, m.AskDeposit(start - hers.start, at_most), m.Deposit)
        count, odd = divmod(len(hashes := answer.message.digests), DIGEST_BYTES)
        if odd or not 1 <= count <= at_most:
            raise PeerFault(producer, f"sent other than the 1 to {at_most} hashes asked for")
        rows = slice(start, start + count)
        features[rows] = answer.secret(party, "features", (count, features.shape[1]))
        keys[rows] = answer.secret(party, "keys", (count, KEY_WORDS))
        self.hashes[rows] = np.frombuffer(hashes, np.uint8).reshape(count, -1)
        check_parcel(party, answer, hashes)
        # Every party waits for the receipt, or a reader who stops reading would get the sender
        # blamed for the silence.
        sealed = m.Sealed(list(range(rows.start, rows.stop)), hashes, producer)
        self._clients.ask(REQUESTER, Packet(sealed, parcel=answer.parcel), m.Done)
        return start + count

    def by_producer(self, rows: m.Rows) -> dict[str, m.Rows]:
        """Each one's part of these rows, as she numbers them. Those with none are left out."""
        parts = {
            producer: [row - hers.start for row in rows if hers.start <= row < hers.stop]
            for producer, hers in self.owners.items()
        }
        return {producer: part for producer, part in parts.items() if part}
