"""The court's ruling on a claim of privilege, and the line of the log that the requester gets."""

from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from mpc.ring import Ring
from protocol.sealing import Document

ENTRY_WORDS = 512
_FIELD_BYTES = 700


class Ruling(msgspec.Struct, frozen=True):
    responsive: bool
    upheld: bool
    note: str = ""
    """It goes into the log, so the requester reads it."""


Bench = Callable[[Sequence[Document]], Sequence[Ruling]]


class Entry(msgspec.Struct, frozen=True, array_like=True):
    """It has no subject, id or text, any of which could give the content away."""

    date: str = ""
    sender: str = ""
    recipients: str = ""
    copies: str = ""
    note: str = ""


class Logged(msgspec.Struct, frozen=True):
    row: int
    responsive: bool
    upheld: bool
    entry: Entry


def pack_entries(documents: Sequence[Document], rulings: Sequence[Ruling]) -> Ring:
    """As words of one length, so that they reach the requester as shares."""
    from protocol.documents.extraction import extract_deposited

    packed = b""
    for document, ruling in zip(documents, rulings, strict=True):
        headers = {} if document.kind == "row" else extract_deposited(document).headers
        fields = [*(headers.get(name, "") for name in ("Date", "From", "To", "Cc")), ruling.note]
        entry = Entry(*(one.encode()[:_FIELD_BYTES].decode(errors="ignore") for one in fields))
        packed += (msgspec.msgpack.encode(entry) + b"\x80").ljust(8 * ENTRY_WORDS, b"\0")
    return np.frombuffer(packed, "<i8").reshape(-1, ENTRY_WORDS)


def unpack_entries(words: Ring) -> list[Entry]:
    """Raises ValueError on what is no entry."""
    lines = (line.astype("<i8").tobytes().rstrip(b"\0").removesuffix(b"\x80") for line in words)
    return [msgspec.msgpack.decode(line, type=Entry) for line in lines]
