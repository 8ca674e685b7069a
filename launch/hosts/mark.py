"""A file beside a role's state, by which the folder shows that the state is missing or older."""

from pathlib import Path
from typing import Literal

import msgspec

from launch.files import read_file, replace_file
from launch.hosts import status
from launch.hosts.roll_call import fingerprint
from launch.matter.charter import Charter
from protocol.errors import BadInput
from protocol.messaging.conversation import furthest
from protocol.messaging.memory import Store


class Mark(msgspec.Struct, frozen=True):
    """It holds no secret."""

    format: Literal[1]
    seed: bytes
    """Its fingerprint."""
    messages: int
    """How many have passed from the parties to the clients, as far as this role knows."""

    @classmethod
    def of(cls, state: Store, matter: Charter) -> "Mark":
        sent = sum(furthest(state, one.role) for one in matter.roles)
        return cls(1, fingerprint(state), sent + furthest(state))


def read(folder: Path, matter: Charter) -> Mark | None:
    """A damaged one counts as none, since the peers notice a lost state too."""
    try:
        return msgspec.json.decode(read_file(_path(folder, matter), 1024), type=Mark)
    except (BadInput, msgspec.DecodeError):
        return None


def advance(folder: Path, matter: Charter, state: Store) -> None:
    now, last = Mark.of(state, matter), read(folder, matter)
    if not state.get(status.ENDED) and not (last and last.messages >= now.messages):
        replace_file(_path(folder, matter), msgspec.json.encode(now))


def _path(folder: Path, matter: Charter) -> Path:
    return folder / f"begun-{matter.digest[:16]}.json"
