"""An owner's account of the privacy that its studies have spent. One folder is for one data set.

The parties hold copies, so that a lost ledger cannot let the budget be spent twice. Each copy is
encrypted under the owner's key, so a party can neither read nor forge one.
"""

import datetime
import math
from contextlib import suppress
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from launch.rados.study import Study
from launch.session.host import Host
from launch.session.roll_call import key_from
from launch.session.state import BUDGET, FILE, JOINED, SPENT, State, under
from protocol.bounds.privacy import noise_multiplier, total_epsilon
from protocol.errors import BadInput

_DELTA = 1e-5
"""The largest δ at which a budget is counted, or a study could shrink its ε by a large δ."""

_COPY = f"{JOINED}ledger 1 "
"""`disclose matter end` spares what begins so."""
_MOST_BYTES = 1 << 19


class Spending(msgspec.Struct):
    """One study in the ledger, named by its digest."""

    study: str
    date: str
    mechanism: str
    epsilon: float | None
    delta: float
    rows: int


class PrivacyLedger:
    """The studies that an owner has joined from the folder `home`, and its budget."""

    def __init__(self, home: Path) -> None:
        self._state = State(home)

    @property
    def budget(self) -> float | None:
        """The most ε to spend in all, if the owner has set that."""
        return float(saved) if (saved := self._state.get(BUDGET)) else None

    def set_budget(self, epsilon: float) -> None:
        """Saves the budget. Raises BadInput unless it is positive."""
        if not epsilon > 0:
            raise BadInput(f"the budget is a positive epsilon, not {epsilon}")
        self._state.put(BUDGET, repr(epsilon).encode())

    def entries(self) -> list[Spending]:
        """The studies so far, oldest first."""
        saved = under(self._state, SPENT).values()
        found = (msgspec.json.decode(entry, type=Spending) for entry in saved)
        return sorted(found, key=lambda entry: entry.date)

    def require_room(self, study: Study, rows: int) -> Spending:
        """The entry that this study would add. Raises BadInput if it would pass the budget."""
        now, design = datetime.datetime.now(datetime.UTC), study.design
        about = design.mechanism, design.epsilon, design.delta, rows
        entry = Spending(study.digest, f"{now:%Y-%m-%d %H:%M}", *about)
        earlier = self.entries()
        if study.digest not in (past.study for past in earlier):
            epsilon, _ = total([*earlier, entry])
            if epsilon > (budget := self.budget or math.inf):
                raise BadInput(
                    f"this study would bring the epsilon spent to {epsilon:.4g}, past the budget "
                    f"of {budget:g}. Nothing was shared"
                )
        return entry

    def charge(self, study: Study, rows: int) -> None:
        """Enters the study once, however often it restarts. Call it before any share leaves.

        Raises BadInput if it would pass the budget.
        """
        with self._state.transaction():
            entry = self.require_room(study, rows)
            self._state.keep(SPENT + study.digest, msgspec.json.encode(entry))


def total(entries: list[Spending]) -> tuple[float, float]:
    """(ε, δ) of all the studies, for an example in each. ε is infinite if one had no mechanism."""
    if not entries:
        return 0, 0
    delta = min(_DELTA, *(entry.delta for entry in entries))
    multipliers = [
        noise_multiplier(entry.epsilon, entry.delta) for entry in entries if entry.epsilon
    ]
    is_private = len(multipliers) == len(entries)
    return total_epsilon(multipliers, delta) if is_private else math.inf, delta


class OwnersCopies:
    """An owner's `Safekeeping`. It puts back what a study's folder or a party's copy knows."""

    def __init__(self, host: Host[Study], ledger: PrivacyLedger, rows: int) -> None:
        """Raises `BadInput`, now or on hearing a party, if the study would pass the budget."""
        self._study, self._host, self._ledger, self._rows = host.agreed, host, ledger, rows
        self._cipher = AESSIV(key_from(host.identity, "ledger"))
        self._outer = State(host.home)
        for path in host.home.glob(f"study-*/{FILE}"):
            self._merge(State(path.parent).get(_COPY) or b"")
        self._refresh()

    def offer(self, peer: str) -> bytes:
        """The encrypted ledger, for a party to hold."""
        return self._copy

    def hear(self, peer: str, lodged: bytes) -> None:
        """Merges a party's copy into the ledger. Raises BadInput if the budget is then passed."""
        if self._merge(lodged):
            self._refresh()

    def begin(self, peer: str, lodged: bytes) -> None:
        """Saves a copy in the study's own folder too."""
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
    """A party's `Safekeeping`. It holds a copy for each owner's key, across studies."""

    def __init__(self, host: Host[Study]) -> None:
        study, self._outer = host.agreed, State(host.home)
        self._names = {
            owner: _COPY + study.public_key(owner).public_bytes_raw().hex()
            for owner in study.design.plan.terms.owners
        }
        self._held = {owner: self._outer.get(name) or b"" for owner, name in self._names.items()}

    def offer(self, peer: str) -> bytes:
        """The copy that this owner last lodged, if any."""
        return self._held.get(peer, b"")

    def hear(self, peer: str, lodged: bytes) -> None:
        """Nothing is saved of a study that may never begin."""

    def begin(self, peer: str, lodged: bytes) -> None:
        """Saves the owner's new copy, unless it is empty or too large."""
        if peer in self._names and 0 < len(lodged) <= _MOST_BYTES:
            self._outer.put(self._names[peer], lodged)
