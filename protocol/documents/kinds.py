"""Telling what kind of document a file is, from its name and its first bytes."""

import codecs
import re
from collections.abc import Callable, Mapping
from typing import IO, Any, NamedTuple

from protocol.sealing import Kind

HEAD_BYTES = 1 << 16
"""So much of a file's start is enough to tell what it is."""

_HEADERS = re.compile(rb"(?:From [^\n]*\n)?((?:[!-9;-~]+:[^\n]*\n(?:[ \t][^\n]*\n)*+)++)")
_MAIL_HEADER = re.compile(
    rb"^(from|to|subject|date|message-id|received|return-path|delivered-to|mime-version):",
    re.IGNORECASE | re.MULTILINE,
)


class OwnText(NamedTuple):
    """The words of a document or an attachment, without those of the files in it."""

    body: str
    headers: dict[str, str]


class DocumentKind(NamedTuple):
    """How documents of one kind are recognised, read and named. `readers.KINDS` lists them.

    Each reader's last argument is the `readers.job.ReadingJob`. It may raise on a damaged file.
    """

    suffix: str
    """Of its file in a production."""
    read_text: Callable[[bytes, str | None, Any], str] | None = None
    """Takes the bytes, and the charset that a message declares for them."""
    read_parts: Callable[[bytes, Any], OwnText] | None = None
    """In place of `read_text`, for a document that has headers or holds other files."""
    named: tuple[str, ...] = ()
    """The suffixes that show it, in lower case and with no dot."""
    signature: bytes = b""
    """First bytes that show it, whatever its name."""
    hints: tuple[bytes, ...] = ()
    """First bytes that show it, if its name does not."""
    media_types: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    """The installed packages that read it. When one changes, cached text is extracted again."""


Kinds = Mapping[Kind, DocumentKind]


def suffix(name: str) -> str:
    """In lower case, with no dot. What follows the dot in a Maildir name or a hash is none."""
    found = re.search(r"\.([a-z][a-z0-9]{0,4}|7z)$", name.lower())
    return found[1] if found else ""


def head_of(file: IO[bytes]) -> bytes:
    """The file's first `HEAD_BYTES`. It is left at its start."""
    file.seek(0)
    head = file.read(HEAD_BYTES)
    file.seek(0)
    return head


def starts_as_mail(data: bytes) -> bool:
    """Whether it starts with a block of headers, of which two are usual in mail."""
    block = _HEADERS.match(data[:HEAD_BYTES].removeprefix(codecs.BOM_UTF8))
    return block is not None and len(set(_MAIL_HEADER.findall(block[1].lower()))) >= 2


def kind_of(name: str, data: bytes, kinds: Kinds) -> Kind:
    """One of `kinds`, or "other", for a file of this name that starts with `data`."""
    for kind, known in kinds.items():
        if known.signature and data.startswith(known.signature):
            return kind
    ending = suffix(name)
    named = next((kind for kind, known in kinds.items() if ending in known.named), None)
    if named in (None, "text") and starts_as_mail(data):
        return "message"
    if named:
        return named
    for kind, known in kinds.items():
        if data.startswith(known.hints):
            return kind
    return "other" if ending or b"\0" in data[:HEAD_BYTES] else "text"


def kind_of_attachment(name: str, media_type: str, data: bytes, kinds: Kinds) -> Kind:
    """As `kind_of`. Many programs give every file one media type, so that is asked last."""
    kind = kind_of(name, data, kinds)
    if kind != "other" and (suffix(name) or kinds[kind].signature):
        return kind
    for declared, known in kinds.items():
        if media_type in known.media_types:
            return declared
    # A multipart comes here when its boundary is missing.
    if media_type.startswith(("text/", "message/", "multipart/")):
        return "text"
    return kind if media_type in ("", "application/octet-stream") or kind != "text" else "other"
