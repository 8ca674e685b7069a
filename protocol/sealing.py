"""Documents under AES-256-GCM, each padded and with a key of its own."""

import hashlib
from collections.abc import Iterable
from typing import Annotated

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from protocol.limits import MAX_ID_CHARACTERS, PARCEL_BYTES

KEY_WORDS = 4
DIGEST_BYTES = 32

_FORMAT = b"minimal-disclosure sealed document 1"
_NONCE = bytes(12)  # a key seals one document, once
_SHORTEST = 128
_END = b"\x80"


Kind = Annotated[str, msgspec.Meta(pattern=r"\A[a-z0-9]{1,16}\Z")]
"""`row` is a table's numbers, and `fields` a JSON object of a record's text columns.

`protocol.documents.extraction` registers the kinds with text. Any other is read as `other` is.
"""

OVERSIZED = "oversized"
"""The kind of a note that stands for a document too large to seal. Nobody can judge it."""


class About(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """What the producer says of a document. It is sealed with it, and is her word."""

    custodians: tuple[str, ...] = ()
    folder: str = ""
    duplicates: tuple[str, ...] = ()
    """The ids of the copies that it stands for."""
    ocr: tuple[tuple[str, str], ...] = ()
    """The SHA-256 of each scanned file in it, and its text. Other machines read other words."""
    failed: tuple[str, ...] = ()
    """The SHA-256 of each file in it on which her parser crashed, hung or swelled."""


class Document(msgspec.Struct, frozen=True, array_like=True, gc=False):
    id: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_ID_CHARACTERS)]
    content: bytes
    """The original bytes."""
    kind: Kind = "row"
    about: About | None = None


def encoded(document: Document) -> bytes:
    """Three fields, which is format 1; or with `about` four, which is format 2."""
    fields = document.id, document.content, document.kind, document.about
    return msgspec.msgpack.encode(fields if document.about else fields[:3])


_decoder = msgspec.msgpack.Decoder(Document)


def seal(document: Document, key: bytes) -> bytes:
    """Padded to a power of two, so the length tells the document's only within a factor of 2."""
    return AESGCM(key).encrypt(_NONCE, _padded(document), _FORMAT)


def unseal(sealed: bytes, key: bytes) -> Document:
    """Only what `seal` makes is accepted, since a production is verified by sealing again."""
    try:
        padded = AESGCM(key).decrypt(_NONCE, sealed, _FORMAT)
        document = _decoder.decode(padded.rstrip(b"\0").removesuffix(_END))
    except InvalidTag:
        raise ValueError("it does not open with its key") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise ValueError("what it holds is no document") from None
    if _padded(document) != padded:
        raise ValueError("it is not encoded and padded as the protocol lays down")
    return document


def _padded(document: Document) -> bytes:
    plain = encoded(document) + _END
    return plain.ljust(max(_SHORTEST, 1 << (len(plain) - 1).bit_length()), b"\0")


def digests(parcel: Iterable[bytes]) -> bytes:
    return b"".join(hashlib.sha256(sealed).digest() for sealed in parcel)


def fill_parcel(sealed: Iterable[bytes]) -> list[bytes]:
    """The leading documents, up to the first that fills a parcel."""
    parcel, size = [], 0
    for one in sealed:
        parcel.append(one)
        size += len(one)
        if size >= PARCEL_BYTES:
            break
    return parcel
