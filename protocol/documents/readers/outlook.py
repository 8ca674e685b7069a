"""Outlook's MSG and TNEF, turned into MIME so that they are read like any other message."""

import base64
import datetime
import hashlib
import re
import struct
from collections.abc import Iterable
from email.utils import format_datetime
from typing import Any
from urllib.parse import quote

from protocol.documents import limits
from protocol.documents.readers.job import Parsed

# MAPI's numbers for its properties.
_SUBJECT, _SENT, _RECEIVED, _MESSAGE_ID, _ROUTING = 0x0037, 0x0039, 0x0E06, 0x1035, 0x007D
_BODY, _RTF, _HTML, _DATA = 0x1000, 0x1009, 0x1013, 0x3701
_SENDER, _SENDER_ADDRESSES = 0x0C1A, (0x5D01, 0x0C1F)
_NAME, _ADDRESSES, _RECIPIENT_TYPE = 0x3001, (0x39FE, 0x3003), 0x0C15
_FILE_NAMES, _MEDIA_TYPE, _LISTS = (0x3707, 0x3704, 0x3001), 0x370E, (0x0E04, 0x0E03, 0x0E02)
_CODE_PAGE, _INTERNET_CODE_PAGE = 0x3FFD, 0x3FDE
_PROPERTIES = "__properties_version1.0"

_CHARSETS = {65001: "utf-8", 20127: "cp1252", 20866: "koi8-r", 21866: "koi8-u", 54936: "gb18030"}
_CHARSETS |= {50220: "iso-2022-jp", 50221: "iso-2022-jp", 51932: "euc-jp", 51949: "cp949"}
_CHARSETS |= {28590 + part: f"iso-8859-{part}" for part in range(1, 16)}
_STORED_AS = {20866: 1251, 21866: 1251, 28595: 1251, 28592: 1250, 28597: 1253, 28599: 1254}
_STORED_AS |= {50220: 932, 50221: 932, 51932: 932, 28591: 1252}
"""By the code page in which a message travelled, that in which its 8-bit strings are stored."""

_Content = tuple[str, str | None, bytes]
"""A media type, a file's name or None for a body, and the content."""


def from_msg(data: bytes) -> Parsed | None:
    """An MSG file as a message. None if the OLE container holds no message."""
    import olefile

    container = olefile.OleFileIO(data)
    if not container.exists(_PROPERTIES):
        return None
    return Parsed(read_as=("message", _message(_Storage(container, container.root, (), 32, 1252))))


class _Storage:
    """The properties of a message, a recipient or an attachment."""

    def __init__(self, file: Any, entry: Any, path: tuple[str, ...], head: int, page: int) -> None:
        self._file, self.path = file, path
        self._kids = {kid.name.lower(): kid for kid in entry.kids}
        table = (self._stream(_PROPERTIES) or b"")[head:]
        rows = struct.iter_unpack("<HH4xQ", table[: len(table) // 16 * 16])
        self.numbers = {
            tag: value if kind == 0x40 else value & 0xFFFFFFFF for kind, tag, value in rows
        }
        travelled = self.numbers.get(_INTERNET_CODE_PAGE, page)
        self.page = self.numbers.get(_CODE_PAGE) or _STORED_AS.get(travelled, travelled)

    def binary(self, tag: int) -> bytes | None:
        return self._stream(f"__substg1.0_{tag:04x}0102")

    def text(self, *tags: int) -> str:
        """The text of the first of these properties that has any."""
        for tag in tags:
            wide, narrow = (
                self._stream(f"__substg1.0_{tag:04x}{kind}") for kind in ("001f", "001e")
            )
            if wide or narrow:
                codec = "utf-16-le" if wide else _charset(self.page)
                return (wide or narrow or b"").decode(codec, "replace").strip("\0")
        return ""

    def within(self, prefix: str, head: int = 8) -> list["_Storage"]:
        kids = (kid for name, kid in sorted(self._kids.items()) if name.startswith(prefix))
        return [_Storage(self._file, kid, (*self.path, kid.name), head, self.page) for kid in kids]

    def holds(self, name: str) -> bool:
        return name in self._kids

    def _stream(self, name: str) -> bytes | None:
        return self._file.openstream([*self.path, name]).read() if self.holds(name) else None


def _message(storage: _Storage) -> bytes:
    headers = {"Subject": storage.text(_SUBJECT), "Message-ID": storage.text(_MESSAGE_ID)}
    headers["From"] = _person(storage.text(_SENDER), storage.text(*_SENDER_ADDRESSES))
    recipients = storage.within("__recip_")
    for kind, (name, listed) in enumerate(zip(("To", "Cc", "Bcc"), _LISTS, strict=True), 1):
        people = (
            _person(recipient.text(_NAME), recipient.text(*_ADDRESSES))
            for recipient in recipients
            if recipient.numbers.get(_RECIPIENT_TYPE, 1) & 3 == kind
        )
        headers[name] = ", ".join(people) or storage.text(listed)
    if sent := re.search(r"^Date:(.*)", storage.text(_ROUTING), re.MULTILINE):
        headers["Date"] = sent[1]
    elif ticks := storage.numbers.get(_SENT) or storage.numbers.get(_RECEIVED):
        epoch = datetime.datetime(1601, 1, 1, tzinfo=datetime.UTC)
        headers["Date"] = format_datetime(epoch + datetime.timedelta(seconds=ticks // 10**7))

    charset = _charset(storage.numbers.get(_INTERNET_CODE_PAGE, storage.page))
    html = storage.binary(_HTML)
    bodies: list[_Content] = [
        ("text/plain; charset=utf-8", None, storage.text(_BODY).encode()),
        (
            f"text/html; charset={charset if html else 'utf-8'}",
            None,
            html or storage.text(_HTML).encode(),
        ),
    ]
    if not any(content.strip() for *_, content in bodies) and (packed := storage.binary(_RTF)):
        from compressed_rtf import decompress

        bodies = [("text/rtf", None, decompress(packed))]
    return _mime(headers, bodies, map(_attachment, storage.within("__attach_")))


def _attachment(storage: _Storage) -> _Content:
    name = storage.text(*_FILE_NAMES)
    for inner in storage.within(f"__substg1.0_{_DATA:04x}000d", 24):
        if inner.holds(_PROPERTIES) and len(inner.path) < 2 * limits.MAX_MIME_DEPTH:
            return "message/rfc822", f"{name or 'message'}.eml", _message(inner)
    content = storage.binary(_DATA) or b""
    if storage.text(_MEDIA_TYPE).lower().startswith("multipart/signed"):
        return "message/rfc822", "signed.eml", content
    return "application/octet-stream", name, content


def from_tnef(data: bytes) -> Parsed:
    """A TNEF file, such as winmail.dat, as a message."""
    from tnefparse import TNEF

    found = TNEF(data, do_checksum=False)
    facts = {fact.name: fact.data for fact in (*found.objects, *found.mapiprops)}
    named = {"Subject": (TNEF.ATTSUBJECT, _SUBJECT, 0x0070), "From": (_SENDER,), "To": _LISTS[:1]}
    said = {name: next(filter(None, map(facts.get, tags)), "") for name, tags in named.items()}
    headers = {name: _decoded(value, found.codepage) for name, value in said.items()}
    bodies: list[_Content] = [
        (f"text/{kind}; charset=utf-8", None, _decoded(body, found.codepage).encode())
        for kind, body in (("plain", found.body), ("html", found.htmlbody))
        if body
    ]
    files: Iterable[_Content] = (
        ("application/octet-stream", _decoded(file.long_filename(), found.codepage), file.data)
        for file in found.attachments
    )
    bodies = bodies or [("text/rtf", None, (found.rtfbody or b"").rstrip(b"\0"))]
    return Parsed(read_as=("message", _mime(headers, bodies, files)))


def _decoded(value: object, codec: str | None) -> str:
    text = value.decode(codec or "cp1252", "replace") if isinstance(value, bytes) else str(value)
    return text.strip("\0")


def _charset(page: int) -> str:
    return _CHARSETS.get(page) or (
        f"cp{page}" if 437 <= page <= 1258 and page != 1200 else "cp1252"
    )


def _person(name: str, address: str) -> str:
    """Exchange's own addresses are paths, which say no more than the name."""
    return f"{name} <{address}>".strip() if "@" in address and address != name else name


def _mime(headers: dict[str, str], bodies: list[_Content], files: Iterable[_Content]) -> bytes:
    lines = (f"{name}: {' '.join(value.split())}\n" for name, value in headers.items() if value)
    body = _multipart("alternative", [_part(*body) for body in bodies if body[2]])
    return "".join(lines).encode(errors="replace") + _multipart(
        "mixed", [body, *(_part(*file) for file in files)]
    )


def _part(media_type: str, name: str | None, content: bytes) -> bytes:
    head = f"Content-Type: {media_type}\nContent-Transfer-Encoding: base64\n"
    if name is not None:
        head += (
            f"Content-Disposition: attachment; filename*=utf-8''{quote(name, errors='replace')}\n"
        )
    return f"{head}\n".encode() + base64.encodebytes(content)


def _multipart(kind: str, parts: list[bytes]) -> bytes:
    """By hand, since the email package would draw a boundary at random."""
    if not parts:
        return b"\n"
    line = b"--" + hashlib.sha256(b"".join(parts)).hexdigest().encode()
    head = b"Content-Type: multipart/%s; boundary=%s\n" % (kind.encode(), line[2:])
    return head + b"".join(b"\n%s\n%s" % (line, part) for part in parts) + b"\n%s--\n" % line
