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
from protocol.features.text import FromText
from protocol.messaging import messages as m
from protocol.messaging.record import Recorder
from protocol.messaging.wire import Packet, Received
from protocol.progress import Progress
from protocol.roles import COURT, REQUESTER
from protocol.sealing import DIGEST_BYTES, KEY_WORDS, digests
from protocol.trent.interface import Trent

SizeProblem = Callable[[int, int], str | None]
"""Says why so many documents of so many features are too many, or gives None."""

_WORDS_A_MESSAGE = 1 << 19
_MARKS = "textless", "privileged", "oversized", "unopened"


def check_parcel(party: Party, answer: Received[m.Message], hashes: bytes) -> None:
    """Raises PeerFault unless the sealed documents that came with the answer have these hashes.

    Only the first party relays parcels, so it answers for one that reaches a reader altered.
    """
    if party.rank == 0 and not answer.is_recalled and digests(answer.parcel) != hashes:
        raise PeerFault(answer.sender, "a sealed document differs from its deposited hash")


class Deposits:
    """What the producers have put in. Its methods raise PeerFault for an answer that is unsound."""

    def __init__(
        self,
        trent: Trent,
        producers: Sequence[str],
        agreed: Container[str] | None,
        size_problem: SizeProblem,
        for_a_proof: bool,
    ) -> None:
        """Hear the offers. `agreed` has the digests of the featurisers that may be offered."""
        self.owners: dict[str, slice] = {}
        """Each producer's rows."""
        self.left_out: LeftOut | None = None
        """How many documents the agreed scope kept out, by the producers' count."""
        self._trent, self._clients, self._for_a_proof = trent, trent.clients, for_a_proof
        self._textless: dict[str, m.Rows] = {}
        total = partly_read = unopened_bytes = 0
        marks: dict[str, m.Rows] = {name: [] for name in _MARKS}
        for producer in producers:
            offer = self._clients.ask(producer, m.AskOffer(for_a_proof), m.Offer).message
            if isinstance(offer.featuriser, Fitted):
                raise PeerFault(producer, "the featuriser has axes that were fitted on documents")
            if agreed is not None and digest(offer.featuriser) not in agreed:
                raise PeerFault(producer, "the featuriser is not the agreed one")
            agreed = {digest(offer.featuriser)}
            self.owners[producer] = slice(total, total + offer.documents)
            self._textless[producer] = offer.textless
            for name, marked in marks.items():
                marked += [total + row for row in getattr(offer, name)]
            unopened_bytes += offer.unopened_bytes
            total += offer.documents
            partly_read += min(offer.partly_read, offer.documents)
            size = total, offer.featuriser.dimensions
            if problem := limits.size_problem(*size) or size_problem(*size):
                raise PeerFault(producer, problem)
        holdings = [rows.stop - rows.start for rows in self.owners.values()]
        self.offer = replace(
            offer,
            documents=total,
            partly_read=partly_read,
            holdings=holdings if len(producers) > 1 else [],
            unopened_bytes=min(unopened_bytes, 1 << 62),
            with_features=for_a_proof or isinstance(offer.featuriser, TableFeaturiser),
            **marks,
        )
        self.are_texts = isinstance(offer.featuriser, FromText)
        self.hashes = np.empty((total, DIGEST_BYTES), np.uint8)
        """Of each row's sealed document."""
        self.rows_a_message = _WORDS_A_MESSAGE // (offer.featuriser.dimensions + KEY_WORDS)

    @property
    def digest(self) -> str:
        """One hash, in hex, that fixes every sealed document."""
        return hashlib.sha256(self.hashes.tobytes()).hexdigest()

    def take(self, recorder: Recorder, has_scope: bool, progress: Progress) -> None:
        """Have Trent hold and check the features and keys, and the requester the sealed documents.

        With `has_scope`, each producer first says how many documents it left out.
        """
        trent, total, dimensions = self._trent, len(self.hashes), self.offer.featuriser.dimensions
        for reader in (REQUESTER, COURT):
            self._clients.tell(reader, replace(self.offer, privileged=[]))
            if self.are_texts and self._for_a_proof:
                self._clients.ask(reader, m.AskReady(), m.Done)
        if has_scope:
            self.left_out = self._ask_left_out()

        features = trent.party.zeros((total, dimensions))
        keys = trent.party.zeros((total, KEY_WORDS))
        start = 0
        for producer, owned in self.owners.items():
            while start < owned.stop:
                progress("Depositing", start, total)
                with self._clients.journal.together():
                    start = self._receive_some(producer, start, features, keys)
        progress("Depositing", total, total)

        recorder.add("deposit", documents=total, deposit=self.digest)
        trent.hold_deposit(features, keys, self.owners, self._for_a_proof)
        if self.are_texts:
            for producer, listed in self._textless.items():
                trent.check_listing(producer, listed, np.zeros(dimensions, np.int64))

    def by_producer(self, rows: m.Rows) -> dict[str, m.Rows]:
        """For each producer that owns any of these rows: which, counted from its own first row."""
        parts = {
            producer: [row - owned.start for row in rows if owned.start <= row < owned.stop]
            for producer, owned in self.owners.items()
        }
        return {producer: part for producer, part in parts.items() if part}

    def ask_positives(self, rows: m.Rows) -> m.Positives:
        """Which of these rows their producers openly call responsive, and which they left blank."""
        positives, unlabelled = [], []
        for producer, own_rows in self.by_producer(rows).items():
            claim = self._clients.ask(producer, m.AskPositives(own_rows), m.Positives).message
            named = claim.rows + claim.unlabelled
            are_in_question = len(set(named).intersection(own_rows)) == len(named)
            if not are_in_question or claim.rows != sorted(claim.rows):
                raise PeerFault(
                    producer, "the positives must be rows in question, once each, in order"
                )
            start = self.owners[producer].start
            positives += [start + row for row in claim.rows]
            unlabelled += [start + row for row in claim.unlabelled]
        oversized = set(self.offer.oversized)  # only a note was deposited, so nobody can have them
        return m.Positives(
            [row for row in positives if row not in oversized],
            [row for row in unlabelled if row not in oversized],
        )

    def ask_claims(self, rows: m.Rows) -> list[bool | None]:
        """As `ask_positives`, but as a label for each row. None stands for a blank."""
        claim = self.ask_positives(rows)
        labels = dict.fromkeys(claim.unlabelled) | dict.fromkeys(claim.rows, True)
        return [labels.get(row, False) for row in rows]

    def _ask_left_out(self) -> LeftOut:
        each = [
            astuple(self._clients.ask(producer, m.AskLeftOut(), m.OutOfScope).message.counts)
            for producer in self.owners
        ]
        return LeftOut(*map(sum, zip(*each, strict=True)))

    def _receive_some(self, producer: str, start: int, features: Shared, keys: Shared) -> int:
        """Fill in the rows from `start` that one message brings, and return the row after them."""
        party, owned = self._trent.party, self.owners[producer]
        at_most = min(owned.stop - start, self.rows_a_message)
        answer = self._clients.ask(producer, m.AskDeposit(start - owned.start, at_most), m.Deposit)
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
