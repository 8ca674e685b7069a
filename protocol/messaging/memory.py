"""What a role must never change its mind about, across restarts.

A restarted matter is played again from its first step. Whatever was once fixed comes out the
same, because it is derived from a kept seed or compared with a kept digest.
"""

import hmac
from typing import Protocol

from mpc.keystream import fresh_key


class Memory(Protocol):
    def keep(self, name: str, value: bytes) -> bytes:
        """The first value that was ever kept under this name. It is durable on return."""
        ...


class Transient(dict[str, bytes]):
    """A memory that ends with its process."""

    def keep(self, name: str, value: bytes) -> bytes:
        return self.setdefault(name, value)


def derived_key(memory: Memory, purpose: str, context: bytes = b"") -> bytes:
    """Secret and unforeseeable to others, and the same every time that this role asks."""
    seed = memory.keep("seed", fresh_key())
    return hmac.digest(seed, purpose.encode() + b"\0" + context, "sha256")
