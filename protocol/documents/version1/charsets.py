"""Bytes as text, whatever charset they claim. Unlike a table, a document is never refused."""

import codecs
from contextlib import suppress

from protocol.documents.extracted import Reading
from protocol.tables.messages import quoted

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Mail programs name the narrow charset and write the wide one.
_WIDER = {"iso8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949"}
_WIDER |= {"shift_jis": "cp932", "big5": "cp950"}
# With no mark, Python would take the machine's own byte order.
_ORDERED = {"utf-16": "utf-16-le", "utf-32": "utf-32-le"}
# Python knows these, but they are no charsets, or differ between machines.
_NOT_CHARSETS = {"idna", "punycode", "unicode-escape", "raw-unicode-escape", "mbcs", "oem"}
_NOT_CHARSETS |= {"undefined", "charmap"}


def decode(data: bytes, charset: str | None, reading: Reading) -> str:
    codec = next((codec for mark, codec in _MARKS.items() if data.startswith(mark)), None)
    if codec is None and charset and (codec := _codec(charset)) is None:
        reading.note("unknown charset", f"{quoted(charset)} was read as UTF-8 or Windows-1252")
    if codec in (None, "ascii"):
        with suppress(UnicodeError):
            return _checked(data.decode(), reading)
        reading.note("guessed charset", "text that is not UTF-8 was read as Windows-1252")
        return _checked(data.decode("cp1252", "replace"), reading)
    try:
        return data.decode(codec)
    except UnicodeError:
        reading.note("damaged text", f"bytes that are not {codec} were replaced")
        return data.decode(codec, "replace")


def _codec(charset: str) -> str | None:
    try:
        name = codecs.lookup(charset).name
        if name in _NOT_CHARSETS:
            return None
        b"a".decode(name, "replace")  # refuses zlib, hex and their like
    except (LookupError, ValueError):
        return None
    return _WIDER.get(name) or _ORDERED.get(name, name)


def _checked(text: str, reading: Reading) -> str:
    if "\0" in text:
        reading.note("damaged text", "NUL bytes were left out; it may be binary, or bare UTF-16")
    return text.replace("\0", "")
