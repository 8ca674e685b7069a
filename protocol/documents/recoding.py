"""To UTF-8, for text from which documents are built. Doubt is refused, and a guess is noted."""

import re
from contextlib import suppress

from protocol.errors import BadInput
from protocol.tables.decoding import decoded, to_utf8
from protocol.tables.messages import fault

_OLD_LOAD_FILE = re.compile(rb"\xfe[^\xff\n]*\xfe\x14")  # a first heading, quoted by one byte
_DELIMITERS = bytes.maketrans(b"\xfe\xae", b"  ")


def recoded(data: bytes, file: str, encoding: str | None) -> tuple[bytes, tuple[str, ...]]:
    """The text and the notes of `decoded`."""
    if _OLD_LOAD_FILE.match(data):
        return _old_load_file(data, file, encoding)
    # One option serves records, labels and text files, of which some may be in UTF-8.
    if encoding and encoding.lower() not in ("utf-8", "utf8"):
        with suppress(BadInput):
            if not (text := to_utf8(data, file, encoding="utf-8")).isascii():
                return text, (f"{file}: it is sound Unicode, so it was not read as {encoding}",)
    return decoded(data, file, encoding=encoding)


def _old_load_file(data: bytes, file: str, encoding: str | None) -> tuple[bytes, tuple[str, ...]]:
    """Only the cells are judged, since runs of þ and ® look like another script."""
    if encoding is None:
        cells = data.translate(_DELIMITERS)
        if (notes := decoded(cells, file)[1]) or cells.isascii():
            return to_utf8(data, file, encoding="cp1252"), notes
    text, notes = decoded(data, file, encoding=encoding)
    if not text.startswith("þ".encode()):
        raise fault(file, f"{encoding} has no þ to quote the cells; export the file in UTF-8", 1)
    return text, notes
