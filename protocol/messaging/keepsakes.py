"""What a person decided, left with the parties so that a client's early backup gets it back.

Each is encrypted under the client's seed, so a party can neither read nor forge one.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from protocol.limits import PARCEL_BYTES
from protocol.messaging.memory import Store, derived_key

_OWN, _HELD = "keepsake ", "held for "
_LEAST_BYTES, _MOST_BYTES = 1 << 10, 4 * PARCEL_BYTES


def leave(store: Store, name: str, content: bytes) -> None:
    """It goes to the parties with the client's next answer. They see its size to a power of two."""
    size = max(_LEAST_BYTES, 1 << len(content).bit_length())
    padded = (content + b"\x80").ljust(size, b"\0")
    store.put(_OWN + name, _cipher(store).encrypt(padded, [name.encode()]))


def recall(store: Store, name: str) -> bytes | None:
    sealed = store.get(_OWN + name)
    return sealed and _cipher(store).decrypt(sealed, [name.encode()]).rstrip(b"\0")[:-1]


class Keepsakes:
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


def hold(store: Store, role: str, keepsakes: Mapping[str, bytes]) -> None:
    """For a party. It holds no more of a client's than one message can return."""
    if keepsakes and _fit({**held(store, role), **keepsakes}):
        with store.transaction():
            for name, sealed in keepsakes.items():
                store.put(f"{_HELD}{role}: {name}", sealed)


def held(store: Store, role: str) -> dict[str, bytes]:
    prefix = f"{_HELD}{role}: "
    return {name: store.get(prefix + name) or b"" for name in store.names(prefix)}


def _fit(keepsakes: Mapping[str, bytes]) -> bool:
    return sum(max(len(one), _LEAST_BYTES) for one in keepsakes.values()) <= _MOST_BYTES


def _cipher(store: Store) -> AESSIV:
    return AESSIV(derived_key(store, "keepsakes"))
