"""Taking the producers' deposits as one. Each producer's rows follow those of the one before."""

import hashlib
from collections.abc import Callable, Container, Sequence

import numpy as np
from msgspec.structs import astuple, replace

from mpc.party import Party
from mpc.shared import Shared
from protocol import limits
from protocol.documents.scope import LeftOut
from protocol.errors import PeerFault
from protocol.features.featuriser import digest
from protocol.features.fitted import Fitted
from protocol.features.table import TableFeaturiser
from protocol.messaging import messages as m
from protocol.messaging.conversation import Clients
from protocol.messaging.wire import Packet, Received
from protocol.progress import Progress
from protocol.roles import COURT, REQUESTER
from protocol.sealing import DIGEST_BYTES, KEY_WORDS, digests

SizeProblem = Callable[[int, int], str | None]

_WORDS_A_MESSAGE = 1 << 19
_MARKS = "textless", "privileged", "oversized", "unopened"


def check_parcel(party: Party, answer: Received[m.Message], hashes: bytes) -> None:
    """Only the first party relays parcels, so it answers for one that reaches a reader altered."""
    if party.rank == 0 and not answer.is_recalled and digests(answer.parcel) != hashes:
        raise PeerFault(answer.sender, "a sealed document differs from its deposited hash")


class Deposit:
    def __init__(
        self,
        clients: Clients,
        producers: Sequence[str],
        agreed: Container[str] | None,
        size_problem: SizeProblem,
        for_a_proof: bool,
    ) -> None:
        """Hear the offers. `agreed` has the digests of the featurisers that may be offered."""
        self.owners: dict[str, slice] = {}
        self.listed: dict[str, m.Rows] = {}
        """Each producer's rows with no text, as she numbers them."""
        self._clients = clients
        total = partly_read = unopened_bytes = 0
        marks: dict[str, m.Rows] = {name: [] for name in _MARKS}
        for producer in producers:
            offer = clients.ask(producer, m.AskOffer(for_a_proof), m.Offer).message
            if isinstance(offer.featuriser, Fitted):
                raise PeerFault(producer, "her featuriser has axes that were fitted on documents")
            if agreed is not None and digest(offer.featuriser) not in agreed:
                raise PeerFault(producer, "her featuriser is not the agreed one")
            agreed = {digest(offer.featuriser)}
            self.owners[producer] = slice(total, total + offer.documents)
            self.listed[producer] = offer.textless
            for name, marked in marks.items():
                marked += [total + row for row in getattr(offer, name)]
            unopened_bytes += offer.unopened_bytes
            total += offer.documents
            partly_read += min(offer.partly_read, offer.documents)
            size = total, offer.featuriser.dimensions
            if problem := limits.size_problem(*size) or size_problem(*size):
                raise PeerFault(producer, problem)
        holdings = [rows.stop - rows.start for rows in self.owners.values() if producers[1:]]
        self.offer = replace(
            offer,
            documents=total,
            partly_read=partly_read,
            holdings=holdings,
            unopened_bytes=min(unopened_bytes, 1 << 62),
            with_features=for_a_proof or isinstance(offer.featuriser, TableFeaturiser),
            **marks,
        )
        self.hashes = np.empty((total, DIGEST_BYTES), np.uint8)
        self.rows_a_message = _WORDS_A_MESSAGE // (offer.featuriser.dimensions + KEY_WORDS)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.hashes.tobytes()).hexdigest()

    def announce(self, wait: bool) -> None:
        """With `wait`, until both readers have found that they can check her features."""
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
