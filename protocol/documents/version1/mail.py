"""A message and its attachments as one document."""

import base64
import codecs
import re
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesHeaderParser, BytesParser
from email.policy import Compat32
from typing import Any, cast

from protocol.documents import limits
from protocol.documents.extracted import (
    Attachment,
    Extracted,
    Kinds,
    Reading,
    file_text,
    paragraphs,
    well_formed,
)
from protocol.documents.kinds import kind_of, suffix
from protocol.documents.version1.charsets import decode
from protocol.sealing import Document, Kind
from protocol.tables.messages import quoted

_SHOWN = ("From", "To", "Cc", "Bcc", "Date", "Subject", "Message-ID")
_FEATURISED = ("Subject", "From", "To", "Cc", "Bcc")
_ENCODINGS = {"", "7bit", "8bit", "binary", "base64", "quoted-printable", "uuencode", "x-uuencode"}
_BASE64_LINES = re.compile(r"(?:\s*+[A-Za-z0-9+/]++={0,2}[ \t\r]*+(?:\n|\Z))*+")
_OPAQUE = "opaque-"
# decode_header garbles raw 8-bit text and is slow on unclosed words, so it gets whole words only.
_WORD = r"=\?[!->@-~]{1,60}\?[bBqQ]\?[ ->@-~]*+\?="
_ENCODED_WORDS = re.compile(rf"({_WORD}(?:\s*+{_WORD})*+)".encode())
_END_OF_HEADERS = re.compile(rb"\n\r?\n")


class _TooIntricate(Exception):
    pass


class _Policy(Compat32):
    """The older policy is many times faster, and raises on less."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        value = value[: limits.MAX_MIME_HEADER_CHARACTERS].strip()
        # With a space or comment after the encoding's name, the part would stay undecoded.
        if name.lower() == "content-transfer-encoding":
            return re.split(r"[\s;(]", value.strip('"'))[0]
        return value


class _Part(Message):
    """Counts parts while they are parsed, before they can exhaust memory or the stack."""

    def __init__(self, reading: Reading, depth: int) -> None:
        super().__init__(_Policy())
        self.reading, self.depth = reading, depth

    def attach(self, payload: Any) -> None:
        payload.depth = self.depth + 1
        self.reading.parts -= 1
        if payload.depth > limits.MAX_MIME_DEPTH or self.reading.parts < 0:
            raise _TooIntricate
        super().attach(payload)

    def get_content_type(self) -> str:
        """Keep the parser out of attached messages: it would ignore their transfer encoding."""
        declared = super().get_content_type()
        return _OPAQUE + declared if declared.startswith("message/") else declared

    def content(self) -> bytes:
        data = cast(bytes | None, self.get_payload(decode=True)) or b""
        if not self.defects or self.get("content-transfer-encoding", "").lower() != "base64":
            return data
        # Mailing lists add a plain footer, at which the email package garbles or gives up.
        raw = str(self.get_payload())
        lines = _BASE64_LINES.match(raw)
        digits = "".join(lines[0].split()).rstrip("=") if lines else ""
        if not lines or not digits or "=" in digits:
            return data
        data = base64.b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==")
        footer = raw[lines.end() :].encode(errors="replace")
        return data + b"\n" + footer if footer and self.get_content_maintype() == "text" else data


def read_message(data: bytes, reading: Reading, depth: int = 0) -> Extracted:
    parser = BytesParser(cast(Any, lambda policy=None: _Part(reading, depth)), policy=_Policy())
    data = data.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")
    try:
        message = parser.parsebytes(data)
    except _TooIntricate:
        reading.note("limit", "its MIME parts are too many or too deep, and were read undecoded")
        message = parser.parsebytes(data, headersonly=True)
    except (ValueError, TypeError, LookupError):
        reading.note("broken MIME part", "its parts cannot be told apart, and were read undecoded")
        message = parser.parsebytes(data, headersonly=True)
    headers = {name: value for name in _SHOWN if (value := _header(message, name, reading))}
    heading = reading.keep("\n".join(headers[name] for name in _FEATURISED if name in headers))
    attachments: list[Attachment] = []
    body = _body(cast(_Part, message), attachments)
    text = paragraphs(heading, body, *(attachment.text for attachment in attachments))
    return Extracted(text, body, headers, attachments)


def _body(part: _Part, attachments: list[Attachment]) -> str:
    """The part's share of the body. Whatever else it holds is added to `attachments`."""
    try:
        text = _branch(part, attachments) if part.is_multipart() else _leaf(part, attachments)
    except (ValueError, TypeError, LookupError):
        part.reading.note("broken MIME part", "a part's headers cannot be read")
        text = file_text("text", part.content(), part.reading)
    for defect in part.defects:  # decoding adds to them
        words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", type(defect).__name__.removesuffix("Defect"))
        part.reading.note("broken MIME part", words.lower())
    return text


def _branch(part: _Part, attachments: list[Attachment]) -> str:
    texts = [_body(child, attachments) for child in cast(list[_Part], part.get_payload())]
    if part.get_content_subtype() == "alternative":
        texts = _distinct(texts)
    # Mail programs hide what lies around the parts, but it is still in the document.
    before, after = (
        file_text("text", (around or "").encode(errors="surrogateescape"), part.reading)
        for around in (part.preamble, part.epilogue)
    )
    is_boilerplate = "mime" in before.lower() and len(before) < 300
    return paragraphs("" if is_boilerplate else before, *texts, after)


def _distinct(alternatives: list[str]) -> list[str]:
    """Alternatives need not agree, so each is kept if it adds a word."""
    seen: set[str] = set()
    kept = []
    for text in alternatives:
        if not (words := set(re.findall(r"\w+", text.lower()))) <= seen:
            seen |= words
            kept.append(text)
    return kept


def _leaf(part: _Part, attachments: list[Attachment]) -> str:
    reading, data = part.reading, part.content()
    media_type = well_formed(part.get_content_type().removeprefix(_OPAQUE).split()[0])
    name = _header_text(part.get_filename() or "", reading)
    if (encoding := part.get("content-transfer-encoding", "").lower()) not in _ENCODINGS:
        reading.note("broken MIME part", f"the transfer encoding {quoted(encoding)} is unknown")

    kind = _kind(media_type, name, data, reading.kinds)
    if kind != "message":
        text = file_text(kind, data, reading, part.get_content_charset())
    elif part.depth >= limits.MAX_MIME_DEPTH:
        reading.note("limit", f"messages nested past {limits.MAX_MIME_DEPTH} levels are not read")
        text = ""
    else:
        text = read_message(data, reading, part.depth + 1).text if reading.unpack(len(data)) else ""

    if kind in ("text", "html") and not name and part.get_content_disposition() != "attachment":
        return text
    attachments.append(Attachment(name, media_type, len(data), text))
    reading.enclosed.append(Document(name or media_type, data, kind))
    if not text:
        what = f"{quoted(name) if name else 'an unnamed part'} ({quoted(media_type)})"
        reading.note("attachment with no text", f"{what}, {len(data):,} bytes")
    return ""


def _kind(media_type: str, name: str, data: bytes, kinds: Kinds) -> Kind:
    for kind, known in kinds.items():
        if media_type in known.media_types:
            return kind
    # Many programs send every file as application/octet-stream.
    named = kind_of(name, data, kinds)
    if named != "other" and (suffix(name) or kinds[named].signature):
        return named
    # A multipart comes here when its boundary is missing.
    return "text" if media_type.startswith(("text/", "message/", "multipart/")) else "other"


def header_of(document: Document, name: str) -> str:
    """Without reading the body. Only a message has any."""
    if document.kind != "message":
        return ""
    return _header(_headers_of(document.content), name, Reading({}))


def _headers_of(data: bytes) -> Message:
    end = _END_OF_HEADERS.search(data)
    head = data[: end.end() if end else None].removeprefix(codecs.BOM_UTF8)
    return BytesHeaderParser().parsebytes(head)


def _header(message: Message, name: str, reading: Reading) -> str:
    """Every occurrence of it, decoded and on one line."""
    raw = ", ".join(value for key, value in message.raw_items() if key.lower() == name.lower())
    if len(raw) > limits.MAX_HEADER_CHARACTERS:
        reading.note("limit", f"{name} is cut at {limits.MAX_HEADER_CHARACTERS:,} characters")
    return _header_text(raw[: limits.MAX_HEADER_CHARACTERS], reading)


def _header_text(raw: str, reading: Reading) -> str:
    pieces = _ENCODED_WORDS.split(b" ".join(raw.encode(errors="surrogateescape").split()))
    text = "".join(
        _words(piece.decode(), reading) if position % 2 else decode(piece, None, reading)
        for position, piece in enumerate(pieces)
    )
    return " ".join(well_formed(text).split())


def _words(encoded: str, reading: Reading) -> str:
    try:
        words = decode_header(encoded)
    except HeaderParseError:
        reading.note("damaged text", "an encoded word in a header was left as it is")
        return encoded
    return "".join(
        word if isinstance(word, str) else decode(word, charset and charset.split("*")[0], reading)
        for word, charset in words
    )
