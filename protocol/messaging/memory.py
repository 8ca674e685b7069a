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


def encode(value: object) -> bytes:
    """MessagePack, with arrays."""
    return msgspec.msgpack.encode(value, enc_hook=_array_to_bytes)


def decode(data: bytes | msgspec.Raw, expected: Any) -> Any:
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
    """It goes to the parties with the client's next answer. They see its size to a power of two."""
    size = max(_LEAST_BYTES, 1 << len(content).bit_length())
    padded = (content + b"\x80").ljust(size, b"\0")
    store.put(_OWN + name, _cipher(store).encrypt(padded, [name.encode()]))


def read_escrow(store: Store, name: str) -> bytes | None:
    sealed = store.get(_OWN + name)
    return sealed and _cipher(store).decrypt(sealed, [name.encode()]).rstrip(b"\0")[:-1]


class Escrow:
    """A client's, for one connection."""

    def __init__(self, store: Store, returned: Sequence[Mapping[str, bytes]]) -> None:
        """Saves those that the parties have `returned`. One alone cannot displace the client's."""
        self._store, cipher = store, _cipher(store)
        votes = Counter(pair for one in returned for pair in one.items())
        with store.transaction():
            for (name, sealed), count in votes.most_common():
                with suppress(InvalidTag, ValueError):
                    cipher.decrypt(sealed, [name.encode()])
                    (store.put if 2 * count > len(returned) else store.keep)(_OWN + name, sealed)
        self._left = {name for (name, _), count in votes.items() if count == len(returned)}

    def unsent(self) -> dict[str, bytes]:
        names = [name for name in self._store.names(_OWN) if name not in self._left]
        self._left.update(names)
        found = {name: self._store.get(_OWN + name) or b"" for name in names}
        return found if _fit(found) else {}


def hold_escrow(store: Store, role: str, items: Mapping[str, bytes]) -> None:
    """For a party. It holds no more of a client's than one message can return."""
    if items and _fit({**escrow_held_for(store, role), **items}):
        with store.transaction():
            for name, sealed in items.items():
                store.put(f"{_HELD}{role}: {name}", sealed)


def escrow_held_for(store: Store, role: str) -> dict[str, bytes]:
    prefix = f"{_HELD}{role}: "
    return {name: store.get(prefix + name) or b"" for name in store.names(prefix)}


def _fit(items: Mapping[str, bytes]) -> bool:
    return sum(max(len(one), _LEAST_BYTES) for one in items.values()) <= _MOST_BYTES


def _cipher(store: Store) -> AESSIV:
    return AESSIV(derived_key(store, "keepsakes"))
