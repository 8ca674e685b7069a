"""A message and its attachments as one document, through Python's email package.

What is written around that package reads mail that it would garble or cut short in silence.
"""

import binascii
import codecs
import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesHeaderParser, BytesParser
from email.policy import Compat32
from typing import Any, cast

from protocol.documents import limits
from protocol.documents.extracted import heading, paragraphs
from protocol.documents.kinds import HEAD_BYTES, DocumentKind, OwnText, kind_of_attachment
from protocol.documents.readers.job import ReadingJob
from protocol.documents.readers.text import plain_text
from protocol.tables.column import well_formed
from protocol.tables.messages import quoted

_BROKEN = "broken MIME part"

_SHOWN = ("From", "To", "Cc", "Bcc", "Date", "Subject", "Message-ID")
_USUAL = {name.lower() for name in (*_SHOWN, "In-Reply-To", "References", "Status")}
_OF_REAL_MAIL = "Message-ID Received MIME-Version Content-Type Content-Transfer-Encoding"
_ENCODINGS = {"", "7bit", "8bit", "binary", "base64", "quoted-printable", "uuencode", "x-uuencode"}
_OPAQUE = "opaque-"
_WRAPPER_PARTS = 10
"""What unwrapping is charged, since a wrapper with no text is read a second time."""

_END_OF_HEADERS = re.compile(rb"\n\r?\n")
_ESCAPED_ENVELOPE = re.compile(rb"\A>+From [^\n]*\n")
_STRAY_LINE = re.compile(rb"\n(?=[^\s-])(?![!-9;-~]+:)")
_NEEDED_HEADER = re.compile(rb"\n((?i:content-(type|transfer-encoding))|Subject|To|From|Date):")
_CHARSET = re.compile(rb"""charset\s*=\s*["']?([\w-]{1,40})""", re.IGNORECASE)
# decode_header garbles raw 8-bit text and is slow on unclosed words, so it gets whole words only.
_WORD = r"=\?[!->@-~]{1,60}\?[bBqQ]\?[ ->@-~]*+\?="
_ENCODED_WORDS = re.compile(rf"({_WORD}(?:\s*+{_WORD})*+)".encode())
_BASE64_CHUNK = re.compile(r"(?:\s*+[A-Za-z0-9+/]++[ \t\r]*+(?:\n|\Z|(?==)))++(?:=\s*+){0,2}")
_UUENCODED = re.compile(
    rb"^begin [0-7]{3,4} ([^\r\n]{1,255})\r?\n((?:[ -`]{1,90}\r?\n)*+)\s*end\b", re.M
)
_SOFT_BREAK = re.compile(r"(?<!^--) \r?\n(?:>+ ?)?", re.MULTILINE)


def read_message(data: bytes, job: ReadingJob) -> OwnText:
    """A message's body and its main headers. Its attachments go to the job."""
    data = data.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")
    data = _with_stray_lines_joined(_ESCAPED_ENVELOPE.sub(b"", data), job)
    message, charset = _parsed(data, job), _charset_of_raw_headers(data)
    headers = {name: value for name in _SHOWN if (value := _header(message, name, charset, job))}
    job.keep(heading(headers))  # they count towards the limit on text
    body = _body(message, job)
    if not any(name in message for name in _OF_REAL_MAIL.split()):
        # It is a memo, whose "RE:" line and the like are a part of its text.
        others = list(dict.fromkeys(name for name in message if name.lower() not in _USUAL))
        lines = (f"{name}: {_header(message, name, charset, job)}" for name in others[:100])
        body = paragraphs(job.keep("\n".join(lines)), body)
    return OwnText(body, headers)


def header_of(data: bytes, name: str) -> str:
    """One header of a message, decoded, or "" if it has none. The body is not parsed."""
    end = _END_OF_HEADERS.search(data)
    head = data[: end.end() if end else None].removeprefix(codecs.BOM_UTF8)
    message = BytesHeaderParser().parsebytes(head)
    return _header(message, name, _charset_of_raw_headers(data), ReadingJob({}))


def _read_emlx(data: bytes, job: ReadingJob) -> OwnText:
    """Apple's form: the message's length, the message, and a list of properties."""
    length, _, rest = data.removeprefix(codecs.BOM_UTF8).partition(b"\n")
    message, tail = rest[: int(length)], rest[int(length) :].lstrip()
    if not tail.startswith(b"<?xml"):  # its line ends were changed, and so its length
        message = rest.rpartition(b"<?xml")[0] or rest
    if b"\nX-Apple-Content-Length:" in message:
        job.note("attachment with no text", "Apple Mail keeps its attachments in other files")
    return read_message(message, job)


class _TooManyParts(Exception):
    pass


class _MailPolicy(Compat32):
    """The older policy is many times faster than the default, and raises on less."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        value = value[: limits.MAX_MIME_HEADER_CHARACTERS].strip()
        # With a space or comment after the encoding's name, the part would stay undecoded.
        if name.lower() == "content-transfer-encoding":
            return re.split(r"[\s;(]", value.strip('"'))[0]
        return value


class _MimePart(Message):
    """Counts parts while they are parsed, before they can exhaust memory or the stack."""

    def __init__(self, job: ReadingJob) -> None:
        super().__init__(_MailPolicy())
        self._job, self.depth = job, job.depth

    def attach(self, payload: Any) -> None:
        payload.depth = self.depth + 1
        self._job.parts_left -= 1
        if payload.depth > limits.MAX_MIME_DEPTH or self._job.parts_left < 0:
            raise _TooManyParts
        super().attach(payload)

    def get_content_type(self) -> str:
        """Keeps the parser out of attached messages, whose transfer encoding it would ignore."""
        declared = super().get_content_type()
        return _OPAQUE + declared if declared.startswith("message/") else declared


def _parsed(data: bytes, job: ReadingJob) -> Message:
    parser = BytesParser(cast(Any, lambda policy=None: _MimePart(job)), policy=_MailPolicy())
    detail = "its parts are too many, too deep or unclear, and were read undecoded"
    try:
        return parser.parsebytes(data)
    except _TooManyParts:
        job.note_unopened(detail)
    except (ValueError, TypeError, LookupError):
        job.note(_BROKEN, detail)
    return parser.parsebytes(data, headersonly=True)


def _with_stray_lines_joined(data: bytes, job: ReadingJob) -> bytes:
    """A line that lost its indent would end the headers, and leave the parts below undecoded."""
    end = _END_OF_HEADERS.search(data)
    head = data[: end.start()] if end else b""
    stray = _STRAY_LINE.search(head)
    if not (stray and _NEEDED_HEADER.search(head, stray.start())):
        return data
    job.note(_BROKEN, "a header line has no name, and was joined to the last")
    return _STRAY_LINE.sub(b"\n ", head) + data[len(head) :]


def _body(part: Message, job: ReadingJob) -> str:
    """The part's share of the body. Whatever else it holds is attached."""
    text = _multipart_body(part, job) if part.is_multipart() else _leaf_body(part, job)
    for defect in part.defects:  # decoding adds to them
        name = type(defect).__name__.removesuffix("Defect")
        job.note(_BROKEN, re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name).lower())
    return text


def _multipart_body(part: Message, job: ReadingJob) -> str:
    texts = [_body(child, job) for child in cast(list[Message], part.get_payload())]
    if part.get_content_subtype() == "alternative":
        texts = _those_that_add_a_word(texts)
    # Mail programs hide what lies around the parts, but it is still in the document.
    before, after = (
        job.read("text", (around or "").encode(errors="surrogateescape")).body
        for around in (part.preamble, part.epilogue)
    )
    is_boilerplate = "mime" in before.lower() and len(before) < 300
    return paragraphs("" if is_boilerplate else before, *texts, after)


def _those_that_add_a_word(alternatives: list[str]) -> list[str]:
    seen: set[str] = set()
    kept = []
    for text in alternatives:
        words = set(re.findall(r"\w+", text.lower()))
        if not words <= seen:
            seen |= words
            kept.append(text)
    return kept


def _leaf_body(part: Message, job: ReadingJob) -> str:
    data = _content(part, job)
    try:
        media_type = well_formed(part.get_content_type().removeprefix(_OPAQUE).split()[0])
        name = _header_text(part.get_filename() or "", None, job)
        charset = part.get_content_charset()
        flowing = [str(part.get_param(key, "")).lower() for key in ("format", "delsp")]
    except (ValueError, TypeError, LookupError):
        job.note(_BROKEN, "a part's headers cannot be read")
        return job.read("text", data).body
    kind = kind_of_attachment(name, media_type, data, job.kinds)
    is_inline = not name and part.get_content_disposition() != "attachment"
    # These only wrap the message's own body and attachments.
    wraps = kind in ("smime", "tnef") or (kind == "rtf" and (is_inline or name == "rtf-body.rtf"))
    if wraps and job.parts_left > _WRAPPER_PARTS:
        job.parts_left -= _WRAPPER_PARTS
        first = len(job.attached)
        inner = job.read(kind, data)
        if inner.body or heading(inner.headers) or job.has_text_from(first):
            return inner.body
    if kind not in ("text", "html") or not is_inline:
        job.attach(name, data, media_type, charset)
        return ""
    if kind == "text" and b"begin " in data:
        data = _without_uuencoded_files(data, job)
    text = job.read(kind, data, charset).body
    return _SOFT_BREAK.sub("", text) if flowing == ["flowed", "yes"] else text


def _content(part: Message, job: ReadingJob) -> bytes:
    """The part's bytes, with the transfer encoding undone."""
    encoding = part.get("content-transfer-encoding", "").lower()
    if encoding not in _ENCODINGS:
        job.note(_BROKEN, f"the transfer encoding {quoted(encoding)} is unknown")
    if encoding != "base64":
        return cast(bytes | None, part.get_payload(decode=True)) or b""
    # The email package stops at the first padding, and garbles a mailing list's plain footer.
    raw, chunks, position = str(part.get_payload()), [], 0
    with suppress(ValueError):
        return binascii.a2b_base64(raw.replace("\n", "").replace("\r", ""), strict_mode=True)
    while chunk := _BASE64_CHUNK.match(raw, position):
        digits, position = "".join(chunk[0].split()).rstrip("="), chunk.end()
        if len(digits) % 4 == 1:  # a lone digit is less than a byte
            digits = digits[:-1]
        chunks.append(binascii.a2b_base64(digits + "=="))
    if rest := raw[position:].strip():
        job.note(_BROKEN, "some of a part is not base64")
        if part.get_content_maintype() == "text":
            chunks.append(b"\n" + rest.encode(errors="replace"))
    return b"".join(chunks)


def _without_uuencoded_files(data: bytes, job: ReadingJob) -> bytes:
    def attach(block: re.Match[bytes]) -> bytes:
        try:
            content = b"".join(map(binascii.a2b_uu, block[2].splitlines()))
        except binascii.Error:
            job.note(_BROKEN, "a uuencoded file is damaged")
            return block[0]
        job.attach_all([(plain_text(block[1], None, job), content)])
        return b""

    return _UUENCODED.sub(attach, data)


def _charset_of_raw_headers(data: bytes) -> str | None:
    """Raw bytes in a header that are not UTF-8 are taken to be in the body's charset."""
    declared = None if data[:HEAD_BYTES].isascii() else _CHARSET.search(data, 0, HEAD_BYTES)
    return declared[1].decode() if declared else None


def _header(message: Message, name: str, charset: str | None, job: ReadingJob) -> str:
    """Every occurrence of it, decoded and on one line."""
    raw = ", ".join(value for key, value in message.raw_items() if key.lower() == name.lower())
    if len(raw) > limits.MAX_HEADER_CHARACTERS:
        job.note("limit", f"{name} is cut at {limits.MAX_HEADER_CHARACTERS:,} characters")
    return _header_text(raw[: limits.MAX_HEADER_CHARACTERS], charset, job)


def _header_text(raw: str, charset: str | None, job: ReadingJob) -> str:
    data = b" ".join(raw.encode(errors="surrogateescape").split())
    if data.decode(errors="replace").encode() == data:
        charset = None
    text = "".join(
        _encoded_words(piece.decode(), job) if position % 2 else plain_text(piece, charset, job)
        for position, piece in enumerate(_ENCODED_WORDS.split(data))
    )
    return " ".join(well_formed(text).split())


def _encoded_words(encoded: str, job: ReadingJob) -> str:
    try:
        words = decode_header(encoded)
    except HeaderParseError:
        job.note("damaged text", "an encoded word in a header was left as it is")
        return encoded
    return "".join(
        word if isinstance(word, str) else plain_text(word, (charset or "").split("*")[0], job)
        for word, charset in words
    )


MESSAGE = DocumentKind(
    ".eml",
    read_parts=read_message,
    named=("eml", "mht", "mhtml"),
    media_types=("message/rfc822", "message/global"),
)
EMLX = DocumentKind(".emlx", read_parts=_read_emlx, named=("emlx",))
