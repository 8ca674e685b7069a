"""The files of a direct matter, which pass through any folder or by hand.

A file holds some signed moves, and the documents that go with them. Its key is sealed to its reader
and to its author, and libsodium's secret stream shows if it is altered or cut short.
"""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path
from typing import BinaryIO

import msgspec
from nacl import bindings as sodium
from nacl.exceptions import CryptoError
from nacl.public import SealedBox
from nacl.signing import SigningKey, VerifyKey

from launch.files import flush_parent
from launch.net.roster import Identity
from launch.session.matter_file import Matter
from protocol.errors import BadInput, NotSetUp
from protocol.limits import MAX_MESSAGE_BYTES
from protocol.roles import CLIENTS

SUFFIX = ".move"

_MAGIC = b"minimal-disclosure moves 1\n"
_BOX_BYTES = sodium.crypto_box_SEALBYTES + 32
_CHUNK, _STEP = 1 << 20, 1 << 12
_OVERHEAD = sodium.crypto_secretstream_xchacha20poly1305_ABYTES
_FINAL = sodium.crypto_secretstream_xchacha20poly1305_TAG_FINAL


class Unusable(Exception):
    """Why a file is ignored. Anyone can have written it, so it shows nothing against a role."""


class Exchange:
    """One role's view of the folder."""

    def __init__(self, folder: Path, agreed: Matter, role: str, identity: Identity) -> None:
        """Raises BadInput if the folder cannot be made."""
        self.folder, self._agreed, self._role = folder, agreed, role
        self._matter = bytes.fromhex(agreed.digest)
        self._box = SealedBox(
            SigningKey(identity.key.private_bytes_raw()).to_curve25519_private_key()
        )
        self._seen: dict[Path, tuple[int, int]] = {}
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"{folder}: cannot be used as a folder: {error.strerror}") from None

    def path_of(self, number: int, author: str, reader: str) -> Path:
        """Where the file goes whose last move has this number."""
        return self.folder / f"{self._matter.hex()[:8]}-{number:04}-{author}-to-{reader}{SUFFIX}"

    def arrivals(self) -> list[Path]:
        """The files that have come or changed since the last call."""
        now = {}
        for path in sorted(self.folder.glob(f"*{SUFFIX}")):
            try:
                if path.is_file():
                    now[path] = (found := path.stat()).st_size, found.st_mtime_ns
            except OSError:  # another program is moving it
                continue
        new = [path for path, mark in now.items() if self._seen.get(path) != mark]
        self._seen = now
        return new

    def write(self, path: Path, reader: str, records: Iterable[bytes], is_padded: bool) -> None:
        """Write a file, wholly or not at all. With `is_padded`, its size is near a power of two.

        Raises NotSetUp if the disk refuses it.
        """
        key, state = os.urandom(32), sodium.crypto_secretstream_xchacha20poly1305_state()
        ends = self._role, reader
        header = _MAGIC + self._matter + bytes(map(CLIENTS.index, ends))
        for role in ends:
            public = VerifyKey(self._agreed.public_key(role).public_bytes_raw())
            header += SealedBox(public.to_curve25519_public_key()).encrypt(key)
        header += sodium.crypto_secretstream_xchacha20poly1305_init_push(state, key)
        draft = path.with_name(f".{path.name}.part")
        try:
            with draft.open("wb") as file:
                file.write(header)
                for chunk, following in pairwise(chain(_chunks(records, is_padded), [None])):
                    tag = _FINAL if following is None else 0
                    push = sodium.crypto_secretstream_xchacha20poly1305_push
                    file.write(push(state, chunk or b"", header, tag))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
            flush_parent(path)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise NotSetUp(
                f"{path}: cannot be written: {error.strerror}. Mend that, and run this again"
            ) from None

    @contextmanager
    def reading(self, path: Path, even_renewed: bool = False) -> Iterator[Iterator[bytes] | None]:
        """The records of a file. Raises Unusable.

        They are None if it is between two other roles, or of a matter that this one renews.
        """
        try:
            with path.open("rb") as file:
                yield self._records(file, even_renewed)
        except OSError as error:
            raise Unusable(f"it cannot be read: {error.strerror}") from None
        except (CryptoError, msgspec.DecodeError, UnicodeError, RecursionError):
            raise Unusable("it is damaged or cut short; fetch it again") from None

    def delete_all(self) -> None:
        """Delete the files that this role can read, of this matter and of those that it renews."""
        for path in self.folder.glob(f"*{SUFFIX}"):
            try:
                with self.reading(path, even_renewed=True) as records:
                    if records is not None:
                        path.unlink()
            except Unusable:
                continue

    def _records(self, file: BinaryIO, even_renewed: bool) -> Iterator[bytes] | None:
        if (magic := file.read(len(_MAGIC))) != _MAGIC:
            problem = "cut short" if _MAGIC.startswith(magic) else "no move of this release"
            raise Unusable(f"it is {problem}")
        sizes = (
            32,
            2,
            _BOX_BYTES,
            _BOX_BYTES,
            sodium.crypto_secretstream_xchacha20poly1305_HEADERBYTES,
        )
        matter, ends, *boxes, start = parts = [file.read(size) for size in sizes]
        if len(start) < sizes[-1]:
            raise Unusable("it is cut short")
        is_renewed = matter.hex() in self._agreed.agreement.renews
        if is_renewed and not even_renewed:
            return None
        if matter != self._matter and not is_renewed:
            raise Unusable("it is of another matter")
        if max(ends) >= len(CLIENTS):
            raise Unusable("it is damaged")
        if (own := CLIENTS.index(self._role)) not in ends:
            return None
        state = sodium.crypto_secretstream_xchacha20poly1305_state()
        key = self._box.decrypt(boxes[ends.index(own)])
        sodium.crypto_secretstream_xchacha20poly1305_init_pull(state, start, key)
        return _split(_decrypted(file, state, magic + b"".join(parts)))


def _chunks(records: Iterable[bytes], is_padded: bool) -> Iterator[bytes]:
    """Each record after its length, and then zeros, so that no one record's length shows."""
    buffer, total = bytearray(), 0

    def full() -> Iterator[bytes]:
        while len(buffer) > _CHUNK:
            yield bytes(buffer[:_CHUNK])
            del buffer[:_CHUNK]

    for record in records:
        buffer += len(record).to_bytes(4) + record
        total += 4 + len(record)
        yield from full()
    size = (
        max(_STEP, 1 << (total + 3).bit_length())
        if is_padded
        else (total + 3) // _STEP * _STEP + _STEP
    )
    for start in range(total, size, _CHUNK):
        buffer += bytes(min(size - start, _CHUNK))
        yield from full()
    yield bytes(buffer)


def _decrypted(file: BinaryIO, state: object, header: bytes) -> Iterator[bytes]:
    tag = 0
    while tag != _FINAL:
        pull = sodium.crypto_secretstream_xchacha20poly1305_pull
        chunk, tag = pull(state, file.read(_CHUNK + _OVERHEAD), header)  # type: ignore[arg-type]
        yield chunk


def _split(chunks: Iterator[bytes]) -> Iterator[bytes]:
    current = io.BytesIO()

    def take(size: int) -> bytes:
        nonlocal current
        parts = [current.read(size)]
        while size := size - len(parts[-1]):
            if (chunk := next(chunks, None)) is None:
                raise Unusable("it is cut short")
            parts.append((current := io.BytesIO(chunk)).read(size))
        return b"".join(parts)

    while size := int.from_bytes(take(4)):
        if size > MAX_MESSAGE_BYTES:
            raise Unusable(f"it has a part of over {MAX_MESSAGE_BYTES >> 20} MiB")
        yield take(size)
