"""What the launcher and a role's process say to each other, apart from the matter itself."""

from multiprocessing.connection import Connection
from typing import Any

import msgspec
import numpy as np

from launch.matter.agreement import Agreement
from launch.net.roster import Member
from mpc.peers import Tally
from protocol.errors import BadInput, DisclosureError, NotSetUp, PeerFault, Undecided
from protocol.messaging.journal import decode, encode


class Assignment(msgspec.Struct, tag=True):
    role: str
    listens: bool
    agreement: Agreement | None


class Introduction(msgspec.Struct, tag=True):
    member: Member


class Step(msgspec.Struct, tag=True):
    name: str
    done: int
    total: int


class Question(msgspec.Struct, tag=True):
    """The launcher plays the reviewers, so a process learns the truth only of what it is shown."""

    ids: list[str]


class Training(msgspec.Struct, tag=True):
    """The user's own learner lives in the launcher, since code cannot be sent."""

    features: np.ndarray
    labels: np.ndarray


class Finished(msgspec.Struct, tag=True):
    rounds: int
    bytes_sent: int
    messages: int
    preprocessing: Tally
    result: msgspec.Raw


class Failed(msgspec.Struct, tag=True):
    kind: str
    text: str
    culprit: str = ""
    witness: str | None = None
    hearsay: bool = False

    @classmethod
    def of(cls, error: DisclosureError) -> "Failed":
        if isinstance(error, PeerFault):
            return cls(PeerFault.__name__, error.reason, error.role, error.witness, error.hearsay)
        return cls(type(error).__name__, str(error))

    def error(self) -> DisclosureError:
        if self.kind == PeerFault.__name__:
            return PeerFault(self.culprit, self.text, self.witness, self.hearsay)
        kinds = {kind.__name__: kind for kind in (BadInput, NotSetUp, Undecided)}
        return kinds.get(self.kind, DisclosureError)(self.text)


FromRole = Introduction | Step | Question | Training | Finished | Failed


def send(line: Connection, value: object) -> None:
    line.send_bytes(encode(value))


def receive(line: Connection, expected: Any) -> Any:
    return decode(line.recv_bytes(), expected)
