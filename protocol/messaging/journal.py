"""A party's saved results, so that a restart goes on from where the matter stood.

A flow follows from its clients' answers and from what is opened. After a restart it runs again, but
takes those from the journal and sends nothing, until it reaches the last checkpoint that every
role has. So a policy needs no code for resuming. No mask is saved.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

from protocol.errors import DisclosureError
from protocol.messaging.memory import Store, decode, encode

_ENTRY, _CHECKPOINT = "journal 2 entry ", "journal 2 checkpoint "
"""A release whose flows differ raises this number. It then finds no journal, and plays anew."""

T = TypeVar("T")


class Journal:
    """One party's saved results. Without a store it saves nothing, and only counts messages."""

    def __init__(self, store: Store | None = None) -> None:
        self.steps = Counter[str]()
        """How many messages each client has been sent, counting those before a restart."""
        self._store = store
        self._next = self._resume_at = 0
        self._in_entry = False
        self._unsaved: list[bytes] | None = None
        self._last_steps: dict[str, int] = {}

    @property
    def is_recalling(self) -> bool:
        """Whether the flow is still repeating what it did before a restart."""
        return self._next < self._resume_at

    def last_checkpoint(self, handled: Mapping[str, int]) -> int:
        """The latest checkpoint, or 0, given how many messages each client says it has handled."""
        reached = (
            number
            for number, steps in self._checkpoints()
            if all(count <= handled[role] for role, count in steps.items())
        )
        return next(reached, 0)

    def resume(self, at_most: int) -> Mapping[str, int]:
        """Recall up to the latest checkpoint that is not past `at_most`.

        Returns how many messages each client had been sent by then.
        """
        earlier = (pair for pair in self._checkpoints() if pair[0] <= at_most)
        self._resume_at, steps = next(earlier, (0, {}))
        return Counter(steps)

    def once(self, name: str, kind: Any, work: Callable[[], T]) -> T:
        """The result of `work`, which is saved; or while recalling, the saved result.

        `work` must leave nothing behind but its result, whose type is `kind`. Raises
        `DisclosureError` if the journal has another name at this point.
        """
        if self._store is None or self._in_entry:
            return work()
        if self.is_recalling:
            return self._recalled(self._store, name, kind)
        with self.together():
            self._in_entry = True
            try:
                result = work()
            finally:
                self._in_entry = False
            assert self._unsaved is not None
            self._last_steps = dict(self.steps)
            self._unsaved.append(encode([name, self._last_steps, result]))
        return result

    @contextmanager
    def together(self) -> Iterator[None]:
        """A block that a restart repeats whole or not at all, as a client saves nothing halfway."""
        if (store := self._store) is None or self._unsaved is not None:
            yield
            return
        self._unsaved = []
        try:
            yield
        except BaseException:
            self._store = None  # a flow may catch this, and what follows cannot be recalled
            raise
        finally:
            entries, self._unsaved = self._unsaved, None
        if entries and self._store is not None:
            with store.transaction():
                for entry in entries:
                    store.put(f"{_ENTRY}{self._next:09}", entry)
                    self._next += 1
                store.put(f"{_CHECKPOINT}{self._next:09}", encode(self._last_steps))

    def _recalled(self, store: Store, name: str, kind: Any) -> Any:
        entry = store.get(f"{_ENTRY}{self._next:09}") or b""
        saved, steps, result = decode(entry, tuple[str, dict[str, int], msgspec.Raw])
        if saved != name:
            raise DisclosureError(f"the journal has {saved!r} where the matter needs {name!r}")
        self._next, self.steps = self._next + 1, Counter(steps)
        return decode(result, kind)

    def _checkpoints(self) -> Iterator[tuple[int, dict[str, int]]]:
        """The latest first."""
        if (store := self._store) is not None:
            for name in reversed(store.names(_CHECKPOINT)):
                yield int(name), decode(store.get(_CHECKPOINT + name) or b"", dict[str, int])
