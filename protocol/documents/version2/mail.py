"""A message and its attachments as one document."""

import binascii
import codecs
import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesParser
from typing import Any, cast

from protocol.documents import limits
from protocol.documents.extracted import Attachment, Extracted, Reading, file_text, paragraphs
from protocol.documents.version1 import mail as first
from protocol.documents.version2.charsets import plain_text
from protocol.documents.version2.family import (
    enclose,
    enclose_all,
    kind_of_part,
    note_unopened,
    read_within,
)
from protocol.tables.column import well_formed
from protocol.tables.messages import quoted

_ESCAPED_ENVELOPE = re.compile(rb"\A>+From [^\n]*\n")
_STRAY_LINE = re.compile(rb"\n(?=[^\s-])(?![!-9;-~]+:)")
_MIME_HEADER = re.compile(rb"^content-(type|transfer-encoding):", re.IGNORECASE | re.MULTILINE)
_CHARSET = re.compile(rb"""charset\s*=\s*["']?([\w-]{1,40})""", re.IGNORECASE)
_BASE64_CHUNK = re.compile(r"(?:\s*+[A-Za-z0-9+/]++[ \t\r]*+(?:\n|\Z|(?==)))++(?:=\s*+){0,2}")
_UUENCODED = re.compile(
    rb"^begin [0-7]{3,4} ([^\r\n]{1,255})\r?\n((?:[ -`]{1,90}\r?\n)*+)\s*end\b", re.M
)
_SOFT_BREAK = re.compile(r"(?<!^--) \r?\n(?:>+ ?)?", re.MULTILINE)
_OF_REAL_MAIL = (
    "Message-ID",
    "Received",
    "MIME-Version",
    "Content-Type",
    "Content-Transfer-Encoding",
)
_KNOWN = {name.lower() for name in (*first._SHOWN, "In-Reply-To", "References", "Status")}
_WRAPPER_PARTS = 10
"""What unwrapping is charged, since a wrapper with no text is read a second time."""


def read_emlx(data: bytes, reading: Reading) -> Extracted:
    """Apple's form: the message's length, the message, and a list of properties."""
    length, _, rest = data.removeprefix(codecs.BOM_UTF8).partition(b"\n")
    message, tail = rest[: int(length)], rest[int(length) :].lstrip()
    if not tail.startswith(b"<?xml"):  # its line ends were changed, and so its length
        message = rest.rpartition(b"<?xml")[0] or rest
    if b"\nX-Apple-Content-Length:" in message:
        reading.note("attachment with no text", "Apple Mail keeps its attachments in other files")
    return read_message(message, reading)


def read_message(data: bytes, reading: Reading) -> Extracted:
    def part(policy: object = None) -> Message:
        return first._Part(reading, reading.depth)

    parser = BytesParser(cast(Any, part), policy=first._Policy())
    data = data.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")
    data = _mended(_ESCAPED_ENVELOPE.sub(b"", data), reading)
    try:
        message = parser.parsebytes(data)
    except (first._TooIntricate, ValueError, TypeError, LookupError) as error:
        detail = "its parts are too many, too deep or unclear, and were read undecoded"
        if isinstance(error, first._TooIntricate):
            note_unopened(reading, detail)
        else:
            reading.note("broken MIME part", detail)
        message = parser.parsebytes(data, headersonly=True)
    declared = None if data[: 1 << 16].isascii() else _CHARSET.search(data, 0, 1 << 16)
    charset = declared[1].decode() if declared else None
    found = {name: _header(message, name, charset, reading) for name in first._SHOWN}
    headers = {name: value for name, value in found.items() if value}
    heading = reading.keep("\n".join(filter(None, map(found.get, first._FEATURISED))))
    attachments: list[Attachment] = []
    body = _body(cast(first._Part, message), attachments)
    if not any(name in message for name in _OF_REAL_MAIL):  # a memo, whose "RE:" line is its text
        others = dict.fromkeys(name for name in message if name.lower() not in _KNOWN)
        lines = (f"{name}: {_header(message, name, charset, reading)}" for name in [*others][:100])
        body = paragraphs(reading.keep("\n".join(lines)), body)
    text = paragraphs(heading, body, *(attachment.text for attachment in attachments))
    return Extracted(text, body, headers, attachments)


def _mended(data: bytes, reading: Reading) -> bytes:
    """A line that lost its indent would end the headers, and leave the parts below undecoded."""
    end = first._END_OF_HEADERS.search(data)
    head = data[: end.start()] if end else b""
    if not (stray := _STRAY_LINE.search(head)):
        return data
    below = head[stray.start() :]
    if not (_MIME_HEADER.search(below) or re.search(rb"\n(Subject|To|From|Date):", below)):
        return data
    reading.note("broken MIME part", "a header line has no name, and was joined to the last")
    return _STRAY_LINE.sub(b"\n ", head) + data[len(head) :]


def _body(part: first._Part, attachments: list[Attachment]) -> str:
    """The part's share of the body. Whatever else it holds is added to `attachments`."""
    text = _branch(part, attachments) if part.is_multipart() else _leaf(part, attachments)
    for defect in part.defects:
        words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", type(defect).__name__.removesuffix("Defect"))
        part.reading.note("broken MIME part", words.lower())
    return text


def _branch(part: first._Part, attachments: list[Attachment]) -> str:
    texts = [_body(child, attachments) for child in cast(list[first._Part], part.get_payload())]
    if part.get_content_subtype() == "alternative":
        texts = first._distinct(texts)
    # Mail programs hide what lies around the parts, but it is still in the document.
    before, after = (
        file_text("text", (around or "").encode(errors="surrogateescape"), part.reading)
        for around in (part.preamble, part.epilogue)
    )
    is_boilerplate = "mime" in before.lower() and len(before) < 300
    return paragraphs("" if is_boilerplate else before, *texts, after)


def _leaf(part: first._Part, attachments: list[Attachment]) -> str:
    reading, data = part.reading, _content(part)
    try:
        media_type = well_formed(part.get_content_type().removeprefix(first._OPAQUE).split()[0])
        name, charset = _text(part.get_filename() or "", None, reading), part.get_content_charset()
        unwraps = [str(part.get_param(one, "")).lower() for one in ("format", "delsp")]
    except (ValueError, TypeError, LookupError):
        reading.note("broken MIME part", "a part's headers cannot be read")
        return file_text("text", data, reading)
    kind = kind_of_part(name, media_type, data, reading)
    is_inline = not name and part.get_content_disposition() != "attachment"
    wraps = kind in ("smime", "tnef") or (kind == "rtf" and (is_inline or name == "rtf-body.rtf"))
    if wraps and reading.parts > _WRAPPER_PARTS:
        reading.parts -= _WRAPPER_PARTS
        reading.depth -= 1  # it only wraps the message's own body and attachments
        inner = read_within(kind, data, reading)
        reading.depth += 1
        if inner.text:
            attachments += inner.attachments
            return inner.body
    if kind not in ("text", "html") or not is_inline:
        attachments.append(enclose(name, data, reading, media_type, charset))
        return ""
    if kind == "text" and b"begin " in data:
        data = _without_uuencoded(data, attachments, reading)
    text = file_text(kind, data, reading, charset)
    return _SOFT_BREAK.sub("", text) if unwraps == ["flowed", "yes"] else text


def _content(part: first._Part) -> bytes:
    encoding = part.get("content-transfer-encoding", "").lower()
    if encoding not in first._ENCODINGS:
        part.reading.note(
            "broken MIME part", f"the transfer encoding {quoted(encoding)} is unknown"
        )
    if encoding != "base64":
        return cast(bytes | None, part.get_payload(decode=True)) or b""
    # The email package stops at the first padding, and garbles a mailing list's plain footer.
    raw, chunks, at = str(part.get_payload()), [], 0
    with suppress(ValueError):
        return binascii.a2b_base64(raw.replace("\n", "").replace("\r", ""), strict_mode=True)
    while chunk := _BASE64_CHUNK.match(raw, at):
        digits, at = "".join(chunk[0].split()).rstrip("="), chunk.end()
        chunks.append(binascii.a2b_base64(digits[: len(digits) - (len(digits) % 4 == 1)] + "=="))
    if rest := raw[at:].strip():
        part.reading.note("broken MIME part", "some of a part is not base64")
        if part.get_content_maintype() == "text":
            chunks.append(b"\n" + rest.encode(errors="replace"))
    return b"".join(chunks)


def _without_uuencoded(data: bytes, attachments: list[Attachment], reading: Reading) -> bytes:
    def lifted(block: re.Match[bytes]) -> bytes:
        try:
            content = b"".join(map(binascii.a2b_uu, block[2].splitlines()))
        except binascii.Error:
            reading.note("broken MIME part", "a uuencoded file is damaged")
            return block[0]
        attachments.extend(enclose_all([(plain_text(block[1], None, reading), content)], reading))
        return b""

    return _UUENCODED.sub(lifted, data)


def _header(message: Message, name: str, charset: str | None, reading: Reading) -> str:
    """Every occurrence of it, decoded and on one line."""
    raw = ", ".join(value for key, value in message.raw_items() if key.lower() == name.lower())
    if len(raw) > limits.MAX_HEADER_CHARACTERS:
        reading.note("limit", f"{name} is cut at {limits.MAX_HEADER_CHARACTERS:,} characters")
    return _text(raw[: limits.MAX_HEADER_CHARACTERS], charset, reading)


def _text(raw: str, charset: str | None, reading: Reading) -> str:
    """Raw bytes that are not UTF-8 are taken to be in the body's `charset`."""
    data = b" ".join(raw.encode(errors="surrogateescape").split())
    is_unicode = data.decode(errors="replace").encode() == data
    text = "".join(
        _words(piece.decode(), reading)
        if position % 2
        else plain_text(piece, None if is_unicode else charset, reading)
        for position, piece in enumerate(first._ENCODED_WORDS.split(data))
    )
    return " ".join(well_formed(text).split())


def _words(encoded: str, reading: Reading) -> str:
    try:
        words = decode_header(encoded)
    except HeaderParseError:
        reading.note("damaged text", "an encoded word in a header was left as it is")
        return encoded
    return "".join(
        word if isinstance(word, str) else plain_text(word, its and its.split("*")[0], reading)
        for word, its in words
    )
