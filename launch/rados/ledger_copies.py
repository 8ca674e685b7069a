"""Copies of an owner's ledger, so that a lost one cannot let the budget be spent twice.

Each is encrypted under the owner's key, so a party can neither read nor forge one.
"""

from contextlib import suppress
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from launch.hosts.attendant import Attendant
from launch.hosts.roll_call import key_from
from launch.hosts.status import BUDGET, JOINED, SPENT
from launch.matter.state import FILE, State
from launch.rados.ledger import Ledger
from launch.rados.study import Study

_COPY = f"{JOINED}ledger 1 "
"""`disclose matter end` spares what begins so."""
_MOST_BYTES = 1 << 19


class OwnersCopies:
    """It is a `Lodging`. Whatever a study's folder or a party holds goes back into the ledger."""

    def __init__(self, study: Study, host: Attendant, ledger: Ledger, rows: int) -> None:
        """Raises `BadInput`, now or on hearing a party, if the study would pass the budget."""
        self._study, self._host, self._ledger, self._rows = study, host, ledger, rows
        self._cipher = AESSIV(key_from(host.identity, "ledger"))
        self._outer = State(home := host.state.path.parent.parent)
        for path in home.glob(f"study-*/{FILE}"):
            self._merge(State(path.parent).get(_COPY) or b"")
        self._refresh()

    def offer(self, peer: str) -> bytes:
        return self._copy

    def hear(self, peer: str, lodged: bytes) -> None:
        if self._merge(lodged):
            self._refresh()

    def begin(self, peer: str, lodged: bytes) -> None:
        self._host.state.put(_COPY, self._copy)

    def _refresh(self) -> None:
        """The copy counts this study, since the parties save it just as that begins."""
        entry = msgspec.json.encode(self._ledger.require_room(self._study, self._rows))
        names = [BUDGET, *(SPENT + name for name in self._outer.names(SPENT))]
        facts = {SPENT + self._study.digest: entry}
        facts |= {name: value for name in names if (value := self._outer.get(name))}
        self._copy = self._cipher.encrypt(msgspec.msgpack.encode(facts), None)

    def _merge(self, copy: bytes) -> bool:
        """Whether the ledger lacked any of it."""
        facts: dict[str, bytes] = {}
        with suppress(InvalidTag, ValueError):
            facts = msgspec.msgpack.decode(self._cipher.decrypt(copy, None))
        facts.pop(SPENT + self._study.digest, None)  # that is charged when it is played
        lacking = {name: value for name, value in facts.items() if not self._outer.get(name)}
        with self._outer.transaction():
            for name, value in lacking.items():
                self._outer.keep(name, value)
        if count := len(lacking.keys() - {BUDGET}):
            self._host.tell(
                f"warning: the ledger in {self._outer.path} lacked {count:,} of the studies that "
                "this key has joined. They were put back from a copy, and count against the budget."
            )
        return bool(lacking)


class PartysCopies:
    """It is a `Lodging`, which holds a copy for each owner's key, across studies."""

    def __init__(self, study: Study, home: Path) -> None:
        self._outer = State(home)
        self._names = {
            owner: _COPY + study.public_key(owner).public_bytes_raw().hex()
            for owner in study.design.plan.terms.owners
        }
        self._held = {owner: self._outer.get(name) or b"" for owner, name in self._names.items()}

    def offer(self, peer: str) -> bytes:
        return self._held.get(peer, b"")

    def hear(self, peer: str, lodged: bytes) -> None:
        """Nothing is saved of a study that may never begin."""

    def begin(self, peer: str, lodged: bytes) -> None:
        if peer in self._names and 0 < len(lodged) <= _MOST_BYTES:
            self._outer.put(self._names[peer], lodged)
