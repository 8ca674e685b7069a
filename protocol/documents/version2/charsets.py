"""Bytes as text, under the names that mail programs and browsers give their charsets."""

import re

import webencodings

from protocol.documents.extracted import Reading
from protocol.documents.version1 import charsets

_CODE_PAGE = re.compile(r"(?:x-)?(?:cp|ibm|windows|ms|dos)-?(\d{3,4})")
_JAPANESE_ESCAPE = re.compile(rb"\x1b\$[@B]")


def plain_text(data: bytes, charset: str | None, reading: Reading) -> str:
    return charsets.decode(data, _codec(data, charset), reading)


def _codec(data: bytes, charset: str | None) -> str | None:
    name = (charset or "ascii").strip("\"' ").lower()
    if name in ("ascii", "us-ascii", "iso-2022-jp"):
        return "iso2022_jp_ext" if _JAPANESE_ESCAPE.search(data) else None
    if page := _CODE_PAGE.fullmatch(name):
        return f"cp{page[1]}"
    known = webencodings.lookup(name)
    # Browsers refuse some charsets that mail still uses.
    return known.codec_info.name if known and known.name != "replacement" else name
