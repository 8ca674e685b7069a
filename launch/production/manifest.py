"""The hashes that hold a production together: manifest.json and seals.json."""

import hashlib
from pathlib import PurePosixPath
from typing import Annotated

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from launch.matter.agreement import MAX_BATES
from protocol.messaging.privilege import Entry
from protocol.sealing import About, Document, Kind, seal

MANIFEST = "manifest.json"
MATTER = "matter.toml"
RECORD = "record.json"
CLAWBACKS = "clawbacks.json"
FEATURISER = "featuriser.json"
FORMAT = 1

# The same key signs TLS handshakes, so nothing signed here may pass for anything else.
_DOMAIN = b"minimal-disclosure manifest 1\0"

SEALED = "sealed"
SEALS = "seals.json"
SEALS_FORMAT = 3
"""Format 2 added `about`, `set_aside`, `stamps` and `entries`. This one adds `text`."""

Hex32 = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]


class Manifest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The SHA-256 of every other file, under the requester's signature."""

    format: int
    files: dict[str, str]
    signature: bytes | None

    def is_signed_by(self, key: Ed25519PublicKey) -> bool:
        try:
            key.verify(self.signature or b"", _signed(self.files))
        except InvalidSignature:
            return False
        return True


def manifest_of(files: dict[str, str], key: Ed25519PrivateKey | None) -> Manifest:
    return Manifest(FORMAT, dict(sorted(files.items())), key.sign(_signed(files)) if key else None)


def _signed(files: dict[str, str]) -> bytes:
    return _DOMAIN + msgspec.json.encode(files, order="sorted")


class Seal(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What ties a document to the hash that the producer deposited."""

    row: Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]
    id: str
    kind: Kind
    key: Hex32
    sealed_sha256: Hex32
    file: str | None = None
    content: str | None = None
    """In hex, for a table's row, which has no file."""
    about: About | None = None
    text: str | None = None
    """The file that holds its sealed text."""

    def __post_init__(self) -> None:
        if (self.file is None) == (self.content is None):
            raise ValueError("a seal has either a file or a content")
        bytes.fromhex(self.content or "")

    def holds(self, document: Document) -> bool:
        return sealed_hash(document, bytes.fromhex(self.key)) == self.sealed_sha256


class SetAside(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A document that was shown and is not produced. Its id is the requester's word."""

    row: int
    id: str
    place: Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]
    """Among all that were shown."""


class Stamps(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the requester chooses when he writes the production."""

    prefix: Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_-]{0,31}\Z")] = "DOC"
    start: Annotated[int, msgspec.Meta(ge=1, le=MAX_BATES)] = 1
    date: Annotated[str, msgspec.Meta(pattern=r"\A([0-9]{4}-[0-9]{2}-[0-9]{2})?\Z")] = ""


class Substitute(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    kind: Kind
    about: About | None
    file: str
    text: str | None = None


class SealedEntry(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What ties a line of the privilege log, and its substitute, to the hash in the record."""

    key: Hex32
    entry: Entry
    substitute: Substitute | None = None


class Seals(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    format: int
    seals: list[Seal]
    set_aside: list[SetAside] = []
    stamps: Stamps = Stamps()
    entries: list[SealedEntry] = []

    @property
    def documents(self) -> list[Seal | Substitute]:
        return [*self.seals, *(one.substitute for one in self.entries if one.substitute)]

    @property
    def shown(self) -> list[Seal | SetAside]:
        """In the order of the production's lists."""
        shown: list[Seal | SetAside] = [*self.seals]
        for one in self.set_aside:
            shown.insert(one.place, one)
        return shown


def seal_of(row: int, document: Document, key: bytes, file: str | None) -> Seal:
    content = None if file else document.content.hex()
    sealed = sealed_hash(document, key)
    rest = file, content, document.about, sealed_text_path(file, document)
    return Seal(row, document.id, document.kind, key.hex(), sealed, *rest)


def sealed_text_path(file: str | None, document: Document) -> str | None:
    """Where the text lies that is sealed with the document in this file, if any is."""
    return f"{SEALED}/{PurePosixPath(file).stem}.bin" if file and document.text else None


def sealed_hash(document: Document, key: bytes) -> str:
    return hashlib.sha256(seal(document, key)).hexdigest()
