"""What the protocol asks of the paper's trusted third party.

`Committee` does it on shares. `TrustedTrent` does it in the clear, with `plaintext_ref`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, wraps
from itertools import compress
from typing import Any, Literal, TypeVar, cast

import msgspec
import numpy as np

from mpc import budget
from mpc.party import Opening, Party
from mpc.peers import Contradiction
from mpc.ring import Ring
from mpc.shared import Shared
from mpc.sharing import Share
from protocol.errors import CapReached, PeerFault
from protocol.messaging import messages as m
from protocol.messaging.conversation import Clients, Links
from protocol.messaging.memory import Memory, Transient, derived_key
from protocol.messaging.messages import Rows
from protocol.progress import Progress, silent
from protocol.roles import PRODUCER

Check = Literal["canonical", "agreement"]

REVIEWED = "features and labels of rows for review"
POSITIVES = "which rows are labelled responsive"
_PROPOSAL_BYTES = 1 << 13


@dataclass(frozen=True)
class Finding:
    """Rows that must be disclosed, and have not been reviewed."""

    rows: Rows
    claimed: list[bool]
    """The producer's labels of those rows, where they go to review."""
    uncertified: int = 0
    layers: list[Rows] | None = None
    """Disjoint sets of rows, each of which holds every withheld row in its cone. None if a claim
    of privilege keeps the parties from checking that."""


Method = TypeVar("Method", bound=Callable[..., Any])


def journaled(kind: Any) -> Callable[[Method], Method]:
    """Mark a method whose public result, of this type, a restart recalls from the journal."""

    def decorate(method: Method) -> Method:
        @wraps(method)
        def call(trent: "Trent", *arguments: Any, **named: Any) -> Any:
            work = partial(method, trent, *arguments, **named)
            return trent.clients.journal.once(method.__name__, kind, work)

        return cast(Method, call)

    return decorate


class Trent(ABC):
    """Holds the deposit, and computes on it. A secret that fails a check raises `PeerFault`."""

    _features: Shared
    _keys: Shared
    _owners: dict[str, slice]
    _scope: Rows
    _labels: Shared

    def __init__(
        self, party: Party, links: Links, progress: Progress = silent, memory: Memory | None = None
    ) -> None:
        self.party = party
        self._memory = Transient() if memory is None else memory
        self.clients = Clients(links, party, self._memory)
        self._progress = progress
        self._opened: dict[int, Ring] = {}
        self.guarded: set[int] = set()
        """Rows that may be privileged. Their features are opened to no party."""
        self.screen: Callable[[Rows], object] | None = None
        """It lets the producer add to those. Call it before the features of new rows are opened."""
        self.room: int | None = None
        """Under a cap: how many more rows can be disclosed, and so opened."""
        self.counted: set[int] = set()
        """The rows that are disclosed already, and so take none of that room."""

    @property
    def openings(self) -> list[Opening]:
        """The log of all that this party has helped to reveal."""
        return self.party.openings

    def hold_deposit(
        self, features: Shared, keys: Shared, owners: dict[str, slice], in_range: bool = True
    ) -> None:
        """Take the deposit, in which `owners` has each producer's rows.

        With `in_range`, which any proof needs, it checks the features and opens only the verdict.
        """
        self._features, self._keys, self._owners = features, keys, owners
        for producer, rows in owners.items() if in_range else ():
            self._check_features(producer, features[rows])

    def hold_labels(self, rows: Rows, labels: dict[str, Shared]) -> None:
        """Take each producer's labels of these rows, and check that they are 0 or 1.

        From here on, the protocol concerns these rows alone.
        """
        for producer, own_labels in labels.items():
            self._check_labels(producer, own_labels)
        self._scope, self._labels = rows, Shared.concatenate([*labels.values()])

    @journaled(bytes)
    def toss(self, what: str, number: int = 0) -> bytes:
        """Open to the parties a key that no client, and no single party, can foresee or choose.

        The same name and number give the same key, also after a restart.
        """
        name = _name_of_coin(what, number)
        keep = partial(self._memory.keep, f"a neighbour's part of the {name}")
        return self.party.toss(what, derived_key(self._memory, name), keep)

    @journaled(list[bytes])
    def parts_of(self, coin: bytes, what: str, number: int = 0) -> list[bytes]:
        """Each party's contribution to a coin that `toss` has opened. They add up to it.

        Raises `Contradiction` if a party now names another than it put in.
        """
        party = self.party
        parts = party.gather(derived_key(self._memory, _name_of_coin(what, number)))
        if coin_of(parts) != coin:
            others = set(range(party.count)) - {party.rank}
            raise party.stop(Contradiction(others, "a part of a coin"))
        return parts

    @journaled(list[bool])
    def claims(self, rows: Rows) -> list[bool]:
        """Open to the parties the producer's labels of these disclosed rows, which ascend."""
        labels = self._labels[np.searchsorted(self._scope, rows)]
        return list((self.party.open(labels, "labels of further rows for review") == 1).tolist())

    @journaled(Rows)
    def positives(self) -> Rows:
        """Open to the parties which rows the producers label responsive. All go to review."""
        return [*compress(self._scope, self.party.open(self._labels, POSITIVES))]

    @journaled(Rows)
    def suspects(self, settled: m.Settled, depth: int, wanted: int) -> Rows:
        """Unreviewed rows that stand in the way of separable labels, as `find_suspects` has them.

        Every positive must have been reviewed. A producer's choice needs no check, since a poor
        one only shows more of its own rows.
        """
        rows = self.clients.ask(PRODUCER, m.AskSuspects(settled, depth, wanted), m.Chosen)
        unreviewed = without(self._scope, settled.rows)
        require_among(rows.message.rows, unreviewed, "a suspect is not an unreviewed row")
        if not rows.message.rows:
            raise PeerFault(PRODUCER, "calls the labels inseparable, and puts no row forward")
        return rows.message.rows

    @journaled(Rows | None)
    def witness(self, rows: Rows, labels: list[bool]) -> Rows | None:
        """At most d + 2 of these reviewed rows whose labels no hyperplane fits, if there are any.

        Each party checks that exactly, in the clear, unless it takes a guarded row.
        """
        from protocol.solving.witnesses import find_witness, is_witness  # with scipy, which is slow

        shown, features, positive = self._in_the_clear(rows, labels)
        rays = budget.rays(features, positive)
        if own := find_witness(rays):
            agreed = self._first_sound(own.support, len(rays), lambda at: is_witness(rays[at]))
            assert agreed is not None  # this party's own is sound
            return [shown[at] for at in agreed]
        return self._guarded_witness(rows, labels) if len(shown) < len(rows) else None

    @journaled(bool)
    def fits_all_but(self, rows: Rows, labels: list[bool], outliers: int) -> bool:
        """Whether a party finds a hyperplane that errs on at most so many of the unguarded rows."""
        from protocol.solving.witnesses import few_mistakes, find_witness

        shown, features, positive = self._in_the_clear(rows, labels)

        def is_sound(wrong: Rows) -> bool:
            rest = np.delete(budget.rays(features, positive), wrong, 0)
            return len(wrong) <= outliers and not find_witness(rest)

        own = few_mistakes(features, positive, outliers)
        return self._first_sound(own, len(shown), is_sound) is not None

    @journaled(np.ndarray)
    def open_features(self, rows: Rows, what: str) -> Ring:
        """Open to the parties, under the name `what`, the features of rows that are disclosed.

        No row is opened twice. Raises `ValueError` for a guarded row.
        """
        if not self.guarded.isdisjoint(rows):
            raise ValueError("a guarded row is never opened")
        if unopened := [row for row in rows if row not in self._opened]:
            opened = self.party.open(self._features[unopened], what)
            self._opened.update(zip(unopened, opened, strict=True))
        features = np.array([self._opened[row] for row in rows], np.int64)
        return features.reshape(len(rows), self._features.shape[1])

    def require_room(self, rows: Rows) -> None:
        """Raise `CapReached` if disclosing these rows would pass the cap."""
        if self.room is not None and len(set(rows) - self.counted) > self.room:
            raise CapReached

    def unguarded(self, rows: Rows) -> Rows:
        """Those of the rows whose features may be opened to the parties."""
        return [row for row in rows if row not in self.guarded]

    def release(self, rows: Rows, receiver: str, *names: str) -> dict[str, Share]:
        """This party's shares of the rows' `keys`, `features` or both, for the receiver alone."""
        held = {"keys": self._keys, "features": self._features}
        return {name: self.party.release(held[name][rows], name, receiver) for name in names}

    @abstractmethod
    def check_listing(self, producer: str, listed: Rows, blank: Ring) -> None:
        """Check that exactly the listed rows equal `blank`. Row 0 is that producer's first."""

    @abstractmethod
    def positives_and_critical_points(self, asked: m.AskCritical) -> Finding | None:
        """The rows that the labels send to review. None if they are not separable.

        Raises `Undecided` if no proof fits the ring, and `CapReached` before opening past the cap.
        """

    @abstractmethod
    def leak(self, reviewed: Rows, settled: list[bool]) -> Finding | None:
        """The unreviewed rows in Leak. None if the settled labels are not separable.

        Raises `Undecided` if no proof fits the ring.
        """

    @abstractmethod
    def classify(
        self, proposed: Shared, rows: Rows, settled: list[bool], check: Check, trainer: str
    ) -> Rows:
        """The rows that the `trainer`'s classifier calls responsive.

        It must first separate the settled rows, and for the canonical check be their maximum-margin
        one.
        """

    @abstractmethod
    def top_of_prefixes(
        self, weights: Ring, bits: int, ignored: int, rows: Rows, sizes: list[int], depth: int
    ) -> Rows:
        """The `depth` best of the first n rows, for each n in `sizes`, as one ascending list.

        Scores are below 2^bits. Their lowest `ignored` bits do not count, and the earlier row wins.
        """

    def _in_question(self, settled: m.Settled) -> tuple[Rows, Shared]:
        """The rows that are not set aside, and their labels: the settled one, or the producer's."""
        labels = self._labels * ~np.isin(self._scope, settled.rows)
        labels = labels + np.isin(self._scope, [*compress(settled.rows, settled.labels)]) * 1
        return without(self._scope, settled.aside), labels[~np.isin(self._scope, settled.aside)]

    def _in_the_clear(self, rows: Rows, labels: list[bool]) -> tuple[Rows, Ring, np.ndarray]:
        """Those of the reviewed rows that are not guarded, with their features and labels."""
        shown = self.unguarded(rows)
        positive = np.array(labels, bool)[np.isin(rows, shown)]
        return shown, self.open_features(shown, REVIEWED), positive

    def _first_sound(
        self, own: np.ndarray | None, count: int, is_sound: Callable[[Rows], bool]
    ) -> Rows | None:
        """Of the parties' proposals of numbers below `count`, the first that passes an exact test.

        Floats differ between machines, so each party's search may find another answer.
        """
        proposal = msgspec.msgpack.encode(None if own is None else own.tolist())
        for said in self.party.gather(proposal, up_to=_PROPOSAL_BYTES):
            with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                numbers = sorted(set(msgspec.msgpack.decode(said, type=Rows)))
                if max(numbers, default=-1) < count and is_sound(numbers):
                    return numbers
        return None

    @abstractmethod
    def _guarded_witness(self, rows: Rows, labels: list[bool]) -> Rows | None: ...

    @abstractmethod
    def _check_features(self, producer: str, features: Shared) -> None: ...

    @abstractmethod
    def _check_labels(self, producer: str, labels: Shared) -> None: ...


def coin_of(parts: list[bytes]) -> bytes:
    """The sum of the parties' contributions, in words of 64 bits."""
    return bytes(np.sum([np.frombuffer(part, "<i8") for part in parts], 0).tobytes())


def _name_of_coin(what: str, number: int) -> str:
    return f"{what} {number}" if number else what


def without(rows: Rows, removed: Rows) -> Rows:
    """The rows that are not among the removed ones, in their order."""
    gone = set(removed)
    return [row for row in rows if row not in gone]


def require_among(rows: Rows, allowed: Rows, complaint: str) -> None:
    """Raises `PeerFault` against the producer, unless the rows ascend and are all allowed."""
    if (np.diff(rows) <= 0).any():
        raise PeerFault(PRODUCER, "rows must be named once each, in ascending order")
    if not set(rows) <= set(allowed):
        raise PeerFault(PRODUCER, complaint)
