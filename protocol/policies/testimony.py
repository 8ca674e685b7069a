"""Having the clients sign their labels and rulings, and putting those into the record."""

from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from protocol.errors import PeerFault
from protocol.messaging import messages as m
from protocol.messaging.conversation import Clients
from protocol.messaging.notary import sealed_digest, to_sign
from protocol.messaging.record import Recorder
from protocol.policies.deposit import Deposits


class Testimony:
    """The signed statements of one matter. Its methods raise PeerFault for a false signature."""

    def __init__(self, clients: Clients, deposits: Deposits, recorder: Recorder) -> None:
        self.rows: set[int] = set()
        """Those that any statement is about."""
        self._clients, self._deposits, self._recorder = clients, deposits, recorder

    def take(self, role: str, said: m.Statement, start: int = 0) -> None:
        """Record what the role has said, under its signature. Its row 0 is the deposit's `start`.

        A reader saves no answer, so ask it and call this within one `Journal.together`.
        """
        recorder, hashes = self._recorder, self._deposits.hashes[start:]
        if not said.rows:
            return
        said = replace(said, sealed=sealed_digest(said.rows, lambda row: hashes[row].tobytes()))
        step = len(recorder.steps)
        signature = self._clients.ask(role, m.AskSignature(step, said), m.Signature).message.value
        signed = to_sign(recorder.matter, step, role, said)
        if not self._clients.links.is_signed_by(role, signed, signature):
            raise PeerFault(role, "did not sign what it said")
        said_facts = msgspec.to_builtins(said)
        recorder.add("statement", role=role, start=start, said=said_facts, signature=signature)
        self.rows.update(start + row for row in said.rows)

    def take_from_producers(self, decisions: Mapping[int, m.Decision]) -> None:
        """Have each sign its labels of its own reviewed rows, and of no others."""
        for producer, rows in self._deposits.by_producer(sorted(decisions)).items():
            start = self._deposits.owners[producer].start
            labels = [decisions[start + row].producer for row in rows]
            self.take(producer, m.Statement(rows, labels), start)
