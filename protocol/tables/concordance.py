"""Load files, as review platforms export them: with Concordance's delimiters, or with others."""

import re
from collections.abc import Iterator

from protocol.tables.layout import Record
from protocol.tables.messages import fault

_HEADING = re.compile(r"([þ^~'®])[^\n]*?\1([\x14|¶,;\t~])\1")


def is_concordance(text: bytes) -> bool:
    return _delimiters(text) is not None


def _delimiters(text: bytes) -> tuple[str, str] | None:
    """What stands around a cell, and what between two."""
    first = text[:4096].decode(errors="ignore").lstrip().partition("\n")[0].rstrip()
    if found := _HEADING.match(first):
        return found[1], found[2]
    return ("þ", "\x14") if "\x14" in first or first[:1] == first[-1:] == "þ" else None


def concordance_rows(data: bytes, file: str) -> Iterator[Record]:
    text = data.decode().replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    quote, separator = _delimiters(data) or ("þ", "\x14")
    # A quote closes a cell only before a separator or a line's end, so Icelandic text survives.
    q, s = re.escape(quote), re.escape(separator)
    inner = f"[^{s}]" if separator == "\x14" else "(?s:.)"
    pattern = re.compile(rf"(?:{q}({inner}*?){q}|(?!{q})([^{s}\n]*)) *({s}|\n|\Z)")
    position, line = 0, 1
    while position < len(text):
        start, cells, end = position, [], separator
        while end == separator:
            if not (cell := pattern.match(text, position)):
                raise fault(
                    file, f"a {quote} in this row is not closed at the end of its cell", line
                )
            cells.append((cell[1] or cell[2] or "").replace(2 * quote, quote).replace("®", "\n"))
            position, end = cell.end(), cell[3]
        if any(map(str.strip, cells)):
            yield Record(line, cells)
        line += text.count("\n", start, position)
