"""How Trent deals with the clients: saying whose turn it is, and passing on keys and papers."""

from collections.abc import Callable

from mpc.ring import spans
from protocol.errors import PeerFault
from protocol.messaging import messages as m
from protocol.messaging.conversation import M
from protocol.messaging.wire import Packet, Received
from protocol.policies.deposit import Deposits, check_parcel
from protocol.progress import Progress, tracked
from protocol.roles import COURT, PRODUCER, REQUESTER
from protocol.sealing import DIGEST_BYTES, KEY_WORDS
from protocol.trent.interface import Trent


class Courier:
    """Carries questions, keys and sealed papers. Its callers decide who may have them.

    Every method raises PeerFault if a client's answer does not fit the question.
    """

    def __init__(
        self,
        trent: Trent,
        deposits: Deposits,
        progress: Progress,
        on_turn: Callable[[m.Turn], None],
    ) -> None:
        self._so_far: m.Standing | None = None
        self._trent, self._clients, self._deposits = trent, trent.clients, deposits
        self._progress, self._on_turn = progress, on_turn

    def note_standing(self, so_far: m.Standing) -> None:
        """From now on, each turn tells the two sides that this much is proved."""
        self._so_far = so_far

    def ask_person(self, role: str, task: str, question: m.Message, answer: type[M]) -> Received[M]:
        """Ask what a person may take days to answer, and tell every client whose turn it is."""
        self._announce(role, task)
        received = self._clients.ask(role, question, answer)
        self._announce("the committee", "compute")
        return received

    def release_keys(self, rows: m.Rows, reader: str) -> None:
        """Let the reader open these documents, and check their features if the offer says so."""
        batches = spans(len(rows), self._deposits.rows_a_message)
        secrets = ("keys", "features") if self._deposits.offer.with_features else ("keys",)
        for batch in tracked(batches, f"Releasing keys to the {reader}", self._progress):
            released = self._trent.release(rows[batch], reader, *secrets)
            self._clients.ask(reader, Packet(m.Release(rows[batch]), released), m.Done)

    def lend_features(self, rows: m.Rows, reader: str) -> None:
        """Open to the reader the features of these rows, and not their keys."""
        for batch in spans(len(rows), self._deposits.rows_a_message):
            features = self._trent.release(rows[batch], reader, "features")
            self._clients.ask(reader, Packet(m.Features(rows[batch]), features), m.Done)

    def show_court(self, rows: m.Rows) -> None:
        """Bring the court these documents from the requester, who keeps them sealed, with keys."""
        waiting = rows
        while waiting:
            answer = self._clients.ask(REQUESTER, m.AskSealed(waiting), m.Forwarded)
            count = answer.message.count
            if not 1 <= count <= len(waiting):
                raise PeerFault(REQUESTER, "did not hand the disputed documents to the court")
            forwarded, waiting = waiting[:count], waiting[count:]
            sealed = m.Sealed(forwarded, self._deposits.hashes[forwarded].tobytes(), REQUESTER)
            check_parcel(self._trent.party, answer, sealed.digests)
            self._clients.ask(COURT, Packet(sealed, parcel=answer.parcel), m.Done)
        self.release_keys(rows, COURT)

    def pass_papers(
        self, source: str, rows: m.Rows, reader: str, what: str, start: int = 0
    ) -> list[str]:
        """Take a sealed paper for each row from `source` to `reader`, and return their hashes.

        `what` names the opening of their keys. The source's row 0 is row `start` of the deposit.
        """
        hashes = list[str]()
        while waiting := rows[len(hashes) :]:
            answer = self._clients.ask(source, m.AskPapers(waiting), m.Papers)
            hashes += self.relay(answer, waiting, reader, what, start)
        return hashes

    def relay(
        self, answer: Received[m.Papers], asked: m.Rows, reader: str, what: str, start: int = 0
    ) -> list[str]:
        """As `pass_papers`, for one answer, which may cover only the first of the asked rows."""
        party, source = self._trent.party, answer.sender
        given, digests = answer.message.rows, answer.message.digests
        is_sound = given == asked[: len(given)] and len(digests) == DIGEST_BYTES * len(given)
        if not (given and is_sound):
            raise PeerFault(source, "did not send each paper that was asked for")
        check_parcel(party, answer, digests)
        keys = answer.secret(party, "keys", (len(given), KEY_WORDS))
        papers = m.Papers([start + row for row in given], digests, source)
        secrets = {"keys": party.release(keys, what, reader)}
        self._clients.ask(reader, Packet(papers, secrets, answer.parcel), m.Done)
        return digests.hex(" ", DIGEST_BYTES).split()

    def _announce(self, role: str, task: str) -> None:
        turn = m.Turn(role, task)
        if not self._clients.journal.is_recalling:
            self._on_turn(turn)
        for client in (*self._deposits.owners, REQUESTER, COURT):
            if client in (PRODUCER, REQUESTER):
                self._clients.tell(client, m.Turn(role, task, self._so_far))
            elif client == role == COURT:
                self._clients.tell(client, turn)
            else:  # the task holds counts of documents that are not this client's business
                self._clients.tell(client, m.Turn(role, "act"))
