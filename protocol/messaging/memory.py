"""What a role keeps across restarts, in its own store and in escrow with the parties.

Whatever was once fixed comes out the same, because it is derived from a kept seed or compared
with a kept digest. What a person decided cannot be derived, so a client leaves it *in escrow*, and
gets it back after restoring an early backup. It is encrypted under the client's seed, so a party
can neither read nor forge it.
"""

import hmac
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, Protocol

import msgspec
import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from mpc.ring import fresh_key
from protocol.limits import PARCEL_BYTES

SEED = "seed"


class Memory(Protocol):
    """Values by name that outlast a restart, and never change."""

    def get(self, name: str) -> bytes | None:
        """The value under this name, or None."""

    def keep(self, name: str, value: bytes) -> bytes:
        """The first value that was ever kept under this name. It is durable on return."""


class Store(Memory, Protocol):
    """A memory in which a role also saves its work, so that a restart need not repeat that."""

    def put(self, name: str, value: bytes) -> None:
        """Save a value, in place of any under this name."""

    def names(self, prefix: str) -> list[str]:
        """The names that begin with the prefix, ascending, and without it."""

    def transaction(self) -> AbstractContextManager[None]:
        """A block whose writes are all saved, or none."""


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
    """32 bytes that others cannot foresee, and that this role gets again whenever it asks."""
    seed = memory.keep(SEED, fresh_key())
    return hmac.digest(seed, purpose.encode() + b"\0" + context, "sha256")


def encode(value: object) -> bytes:
    """MessagePack that can also hold numpy arrays."""
    return msgspec.msgpack.encode(value, enc_hook=_array_to_bytes)


def decode(data: bytes | msgspec.Raw, expected: Any) -> Any:
    """What `encode` was given, as the `expected` type. Raises `msgspec.DecodeError` if not."""
    return msgspec.msgpack.decode(data, type=expected, dec_hook=_array_from_bytes)


def _array_to_bytes(array: np.ndarray) -> memoryview:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getbuffer()


def _array_from_bytes(kind: type, data: bytes) -> np.ndarray:
    return np.load(io.BytesIO(data), allow_pickle=False)


_OWN, _HELD = "keepsake ", "held for "
_LEAST_BYTES, _MOST_BYTES = 1 << 10, 4 * PARCEL_BYTES


def put_in_escrow(store: Store, name: str, content: bytes) -> None:
    """Save a client's content, to go to the parties with its next answer.

    They see its name, and its size to a power of two.
    """
    size = max(_LEAST_BYTES, 1 << len(content).bit_length())
    padded = (content + b"\x80").ljust(size, b"\0")
    store.put(_OWN + name, _cipher(store).encrypt(padded, [name.encode()]))


def read_escrow(store: Store, name: str) -> bytes | None:
    """What this client put in escrow under the name, or None."""
    sealed = store.get(_OWN + name)
    return sealed and _cipher(store).decrypt(sealed, [name.encode()]).rstrip(b"\0")[:-1]


class Escrow:
    """A client's side of its escrow, for one connection."""

    def __init__(self, store: Store, returned: Sequence[Mapping[str, bytes]]) -> None:
        """Save the items that each party has `returned`, unless they are forged.

        It takes a majority to replace an item that the client has.
        """
        self._store, cipher = store, _cipher(store)
        votes = Counter(pair for items in returned for pair in items.items())
        with store.transaction():
            for (name, sealed), count in votes.most_common():
                with suppress(InvalidTag, ValueError):
                    cipher.decrypt(sealed, [name.encode()])
                    (store.put if 2 * count > len(returned) else store.keep)(_OWN + name, sealed)
        self._left = {name for (name, _), count in votes.items() if count == len(returned)}

    def unsent(self) -> dict[str, bytes]:
        """The items that some party lacks, each given once. Empty if they exceed one message."""
        names = [name for name in self._store.names(_OWN) if name not in self._left]
        self._left.update(names)
        found = {name: self._store.get(_OWN + name) or b"" for name in names}
        return found if _fit(found) else {}


def hold_escrow(store: Store, role: str, items: Mapping[str, bytes]) -> None:
    """For a party: save a client's items, unless one message could no longer return them all."""
    if items and _fit({**escrow_held_for(store, role), **items}):
        with store.transaction():
            for name, sealed in items.items():
                store.put(f"{_HELD}{role}: {name}", sealed)


def escrow_held_for(store: Store, role: str) -> dict[str, bytes]:
    """For a party: all the items that it holds for this client."""
    prefix = f"{_HELD}{role}: "
    return {name: store.get(prefix + name) or b"" for name in store.names(prefix)}


def _fit(items: Mapping[str, bytes]) -> bool:
    return sum(max(len(item), _LEAST_BYTES) for item in items.values()) <= _MOST_BYTES


def _cipher(store: Store) -> AESSIV:
    return AESSIV(derived_key(store, "keepsakes"))
