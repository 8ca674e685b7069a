"""From a table's bytes to UTF-8. chardetng, Firefox's detector, guesses an unstated encoding.

A table's cells become ids, labels and delivered text, and on so few words the detector often names
the wrong script. So only its guess of Windows-1252 is taken, and the user names any other encoding.
"""

import codecs
import gzip
import io
import re
import zlib

import chardetng_py
import webencodings

from protocol.tables import limits
from protocol.tables.messages import ENCODING, MessageWithSettings, fault

WESTERN = "cp1252"

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an old or locked Excel workbook",
    b"%PDF-": "a PDF",
}
_SAMPLE_BYTES = 2**20
# What the detector takes for Windows-1252, and is not. É”, ß“ and é » are left out of the first
# line: they are more often Windows-1252 than UTF-8.
_NOT_WESTERN = re.compile(
    rb"[\xc2-\xc8\xca-\xde][\x80-\xbf]|[\xe0-\xf4](?!\xa0\xbb)[\x80-\xbf]{2}"  # UTF-8 with a flaw
    rb"|[\x81\x8d\x8f\x90\x9d]"  # a byte that Windows-1252 lacks
    rb"|(?<![A-Za-z\x80-\xff])[\xac-\xff]{2,3}(?![A-Za-z\x80-\xff])"  # a short foreign word
    rb"|[A-Za-z][\xa3\xb1\xb3\xb9\xbf][a-z\xe0-\xff]"  # Polish
)
_ONE_BYTE_LOAD_FILE = re.compile(rb"\xfe[^\xff\n]*\xfe\x14")  # its first heading, between two þ
_WITHOUT_LOAD_FILE_MARKS = bytes.maketrans(b"\xfe\xae", b"  ")


def marked_encoding(data: bytes) -> str | None:
    """Return the encoding that a byte-order mark shows, if the bytes start with one."""
    return next((name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)), None)


def guess_encoding(data: bytes) -> str:
    """Return Python's name for the encoding of bytes that are not UTF-8."""
    # Without the hint of a British site, a short text such as "£5" passes for Central European.
    name = chardetng_py.detect(data, tld=b"uk")
    on_the_web = webencodings.lookup(name)  # where Shift_JIS means cp932, and so on
    return str(on_the_web.codec_info.name if on_the_web else name)


def to_utf8(
    data: bytes, file: str, encoding: str | None = None, fixed: bool = False, prose: bool = False
) -> tuple[bytes, tuple[str, ...]]:
    """Return a table's bytes, unzipped and in UTF-8, and a note if the encoding was chosen here.

    A byte-order mark decides, then `encoding`. With neither, the table is UTF-8, or Windows-1252
    if that is the guess. With `fixed`, the bytes have no say. With `prose`, a few stray NULs are
    dropped. Raises BadInput, naming `file` and the line, for anything else.
    """
    data = _unpacked(data, file)
    try:
        "a".encode("utf-8" if encoding is None else encoding)
    except (LookupError, ValueError):
        problem = "is not a known encoding; name one like utf-8, cp1252, cp1251 or gbk"
        raise fault(file, f"{ENCODING} {encoding!r} {problem}") from None
    marked = marked_encoding(data)
    if prose and marked in (None, "utf-8-sig") and data.count(0) <= 2 + len(data) // 100:
        data = data.replace(b"\0", b"")
    notes: tuple[str, ...] = ()
    if not (marked or fixed or data.isascii()):
        encoding, notes = _likeliest_encoding(data, file, encoding)
    text = _transcoded(data, file, marked or encoding or "utf-8")
    if _ONE_BYTE_LOAD_FILE.match(data) and not text.startswith("þ".encode()):
        raise fault(file, f"{encoding} has no þ to quote the cells; export the file in UTF-8", 1)
    return text, notes


def _likeliest_encoding(data: bytes, file: str, stated: str | None) -> tuple[str, tuple[str, ...]]:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        misfit = error.start
    else:
        if stated is None or codecs.lookup(stated).name == "utf-8":
            return "utf-8", ()
        # One setting serves records, labels and text files, of which some may be in UTF-8.
        return "utf-8", (f"{file}: it is sound Unicode, so it was not read as {stated}",)
    cells = data.translate(_WITHOUT_LOAD_FILE_MARKS) if _ONE_BYTE_LOAD_FILE.match(data) else data
    if stated or cells.isascii():
        return stated or WESTERN, ()
    sample = b"".join(io.BytesIO(cells[max(0, misfit - 64) :]).readlines(_SAMPLE_BYTES))
    if _NOT_WESTERN.search(cells) or guess_encoding(sample) != WESTERN:
        return "utf-8", ()  # it is then refused at its first bad line
    note = f"not UTF-8, so the file was read as Windows-1252; if it is not, pass {ENCODING}"
    return WESTERN, (MessageWithSettings(f"{file}, line {_last_line(data[:misfit])}: {note}"),)


def _transcoded(data: bytes, file: str, encoding: str) -> bytes:
    """As UTF-8 with no NUL."""
    try:
        text = data if encoding == "utf-8" and data.isascii() else data.decode(encoding).encode()
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, "replace")
        raise fault(
            file,
            f"this is binary data or damaged text, or its encoding is not {encoding}; "
            "mend the line, save the table as CSV in UTF-8, or name the whole file's "
            f"encoding with {ENCODING}, such as cp1252, cp1251 or gbk",
            _last_line(before.encode(errors="replace")),
        ) from None
    except UnicodeError:
        raise fault(file, f"this is not text in {encoding}; pass another {ENCODING}") from None
    if (nul := text.find(b"\0")) >= 0:
        raise fault(
            file,
            "this is binary data, or UTF-16 with no byte-order mark; "
            f"save the table as CSV in UTF-8, or pass {ENCODING}",
            _last_line(text[:nul]),
        )
    return text


def _unpacked(data: bytes, file: str) -> bytes:
    """Unzipped, within the limit on size, and of no known binary format."""
    if data.startswith(b"\x1f\x8b") and len(data) <= limits.MAX_BYTES:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.MAX_BYTES + 1)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            problem = "the gzip stream is cut short or damaged; copy the file again"
            raise fault(file, problem) from None
    if len(data) > limits.MAX_BYTES:
        raise fault(file, f"the table is larger than the limit of {limits.MAX_BYTES:,} bytes")
    for signature, kind in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise fault(file, f"this is {kind}, not a text table; save the table as CSV")
    return data


def _last_line(text: bytes) -> int:
    return 1 + text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n")
