"""From a file's bytes, perhaps compressed, to UTF-8."""

import codecs
import gzip
import io
import re
import zlib
from contextlib import suppress

from protocol.errors import BadInput
from protocol.tables import limits
from protocol.tables.messages import ENCODING, Message, fault

_GZIP = b"\x1f\x8b"
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an old or locked Excel workbook",
    b"%PDF-": "a PDF",
}
_OLD_LOAD_FILE = re.compile(rb"\xfe[^\xff\n]*\xfe\x14")  # a first heading, quoted by one byte
# Windows-1252 decodes nearly any bytes, so it is assumed only where none of these occurs.
_NOT_WESTERN = re.compile(
    rb"[\xc2-\xc8\xca-\xde][\x80-\xbf]|[\xe0-\xf4](?!\xa0\xbb)[\x80-\xbf]{2}"  # UTF-8
    rb"|[\xa1-\xff]{4}|[\x80-\xff]{6}"  # a word of another script
    rb"|(?<![A-Za-z\x80-\xff])[\xac-\xff]{2,3}(?![A-Za-z\x80-\xff])"  # a short one
    rb"|[\x81\x83\x8d\x8f\x90\x9d]|[A-Za-z][\xa3\xb1\xb3\xb9\xbf][a-z\xe0-\xff]"  # Japanese, Polish
)


def decoded(
    data: bytes, file: str, encoding: str | None = None, fixed: bool = False, prose: bool = False
) -> tuple[bytes, tuple[str, ...]]:
    """Valid UTF-8 with no byte-order mark and no NUL, and a note if the encoding was guessed.

    With `fixed`, nothing is guessed. With `prose`, a few stray NULs are dropped.
    """
    if prose:
        data = _decompress(data, file) if data.startswith(_GZIP) else data
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if not is_wide and data.count(0) <= 2 + len(data) // 100:
            data = data.replace(b"\0", b"")
    if fixed:
        return _decode(data, file, "utf-8" if encoding is None else encoding)
    if _OLD_LOAD_FILE.match(data):
        return _decode_old_load_file(data, file, encoding)
    # One setting serves records, labels and text files, of which some may be in UTF-8.
    if encoding and encoding.lower() not in ("utf-8", "utf8"):
        with suppress(BadInput):
            if not (text := _decode(data, file, "utf-8")[0]).isascii():
                return text, (f"{file}: it is sound Unicode, so it was not read as {encoding}",)
    return _decode(data, file, encoding)


def _decode_old_load_file(
    data: bytes, file: str, encoding: str | None
) -> tuple[bytes, tuple[str, ...]]:
    """Only the cells are judged, since runs of þ and ® look like another script."""
    if encoding is None:
        cells = data.translate(bytes.maketrans(b"\xfe\xae", b"  "))
        if (notes := _decode(cells, file, None)[1]) or cells.isascii():
            return _decode(data, file, "cp1252")[0], notes
    text, notes = _decode(data, file, encoding)
    if not text.startswith("þ".encode()):
        raise fault(file, f"{encoding} has no þ to quote the cells; export the file in UTF-8", 1)
    return text, notes


def _decode(data: bytes, file: str, encoding: str | None) -> tuple[bytes, tuple[str, ...]]:
    if data.startswith(_GZIP) and len(data) <= limits.MAX_BYTES:
        data = _decompress(data, file)
    if len(data) > limits.MAX_BYTES:
        raise fault(file, f"the table is larger than the limit of {limits.MAX_BYTES:,} bytes")
    for signature, kind in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise fault(file, f"this is {kind}, not a text table; save the table as CSV")
    stated = _stated_encoding(data, file, encoding)
    notes: tuple[str, ...] = ()
    try:
        text = data if not stated and data.isascii() else data.decode(stated or "utf-8").encode()
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(stated or "utf-8", "replace")
        line = _last_line(before.encode(errors="replace"))
        if stated or _NOT_WESTERN.search(data):
            raise fault(
                file,
                f"this is binary data or damaged text, or its encoding is not {stated or 'UTF-8'}; "
                "mend the line, save the table as CSV in UTF-8, or name the whole file's "
                f"encoding with {ENCODING}, such as cp1252, cp1251 or gbk",
                line,
            ) from None
        text = data.decode("cp1252").encode()
        guess = f"not UTF-8, so the file was read as Windows-1252; if it is not, pass {ENCODING}"
        notes = (Message(f"{file}, line {line}: {guess}"),)
    except UnicodeError:
        raise fault(file, f"this is not text in {stated}; pass another {ENCODING}") from None
    if (nul := text.find(b"\0")) >= 0:
        raise fault(
            file,
            "this is binary data, or UTF-16 with no byte-order mark; "
            f"save the table as CSV in UTF-8, or pass {ENCODING}",
            _last_line(text[:nul]),
        )
    return text, notes


def _decompress(data: bytes, file: str) -> bytes:
    """Stop just past the size limit, whatever the stream claims to hold."""
    plain = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            while plain.tell() <= limits.MAX_BYTES and (piece := stream.read(2**20)):
                plain.write(piece)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise fault(file, "the gzip stream is cut short or damaged; copy the file again") from None
    return plain.getvalue()


def _stated_encoding(data: bytes, file: str, encoding: str | None) -> str | None:
    """A byte-order mark outranks the option, which may be meant for another file of the run."""
    try:
        "a".encode("utf-8" if encoding is None else encoding)
    except (LookupError, ValueError):
        problem = "is not a known encoding; name one like utf-8, cp1252, cp1251 or gbk"
        raise fault(file, f"{ENCODING} {encoding!r} {problem}") from None
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else encoding


def _last_line(text: bytes) -> int:
    return 1 + text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n")
