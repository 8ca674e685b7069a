"""A message's headers as text."""

import codecs
import re
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesHeaderParser

from protocol.documents import limits
from protocol.documents.extracted import Reading, well_formed
from protocol.documents.version1.charsets import decode
from protocol.sealing import Document

# decode_header garbles raw 8-bit text and is slow on unclosed words, so it gets whole words only.
_WORD = r"=\?[!->@-~]{1,60}\?[bBqQ]\?[ ->@-~]*+\?="
_ENCODED = re.compile(rf"({_WORD}(?:\s*+{_WORD})*+)".encode())
_END = re.compile(rb"\n\r?\n")


def header_of(document: Document, name: str) -> str:
    """Without reading the body. Only a message has any."""
    if document.kind != "message":
        return ""
    end = _END.search(document.content)
    head = document.content[: end.end() if end else None].removeprefix(codecs.BOM_UTF8)
    return header(BytesHeaderParser().parsebytes(head), name, Reading({}))


def header(message: Message, name: str, reading: Reading) -> str:
    """Every occurrence of it, decoded and on one line."""
    raw = ", ".join(value for key, value in message.raw_items() if key.lower() == name.lower())
    if len(raw) > limits.MAX_HEADER_CHARACTERS:
        reading.note("limit", f"{name} is cut at {limits.MAX_HEADER_CHARACTERS:,} characters")
    return header_text(raw[: limits.MAX_HEADER_CHARACTERS], reading)


def header_text(raw: str, reading: Reading) -> str:
    pieces = _ENCODED.split(b" ".join(raw.encode(errors="surrogateescape").split()))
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
