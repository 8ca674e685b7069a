"""What a role keeps across restarts.

Whatever was once fixed comes out the same, because it is derived from a kept seed or compared
with a kept digest.
"""

import hmac
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

from mpc.keystream import fresh_key

SEED = "seed"


class Memory(Protocol):
    def get(self, name: str) -> bytes | None: ...

    def keep(self, name: str, value: bytes) -> bytes:
        """The first value that was ever kept under this name. It is durable on return."""
        ...


class Store(Memory, Protocol):
    """A memory in which a role also saves its work, so that a restart need not repeat that."""

    def put(self, name: str, value: bytes) -> None: ...

    def names(self, prefix: str) -> list[str]:
        """Ascending, and without the prefix."""
        ...

    def transaction(self) -> AbstractContextManager[None]: ...


class Transient(dict[str, bytes]):
    """A store that ends with its process."""

    def keep(self, name: str, value: bytes) -> bytes:
        return self.setdefault(name, value)

    def put(self, name: str, value: bytes) -> None:
        self[name] = value

    def names(self, prefix: str) -> list[str]:
        return sorted(name.removeprefix(prefix) for name in self if name.startswith(prefix))

    def transaction(self) -> AbstractContextManager[None]:
        return nullcontext()


def derived_key(memory: Memory, purpose: str, context: bytes = b"") -> bytes:
    """Secret and unforeseeable to others, and the same every time that this role asks."""
    seed = memory.keep(SEED, fresh_key())
    return hmac.digest(seed, purpose.encode() + b"\0" + context, "sha256")
