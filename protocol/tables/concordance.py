"""Concordance DAT load files, as review platforms export them."""

import re
from collections.abc import Iterator

from protocol.tables.layout import Record
from protocol.tables.messages import fault

# A thorn closes a cell only before a separator or a line's end, so Icelandic text survives.
_CELL = re.compile(r"(?:þ([^\x14]*?)þ|(?!þ)([^\x14\n]*)) *(\x14|\n|\Z)")


def is_concordance(text: bytes) -> bool:
    first = text[:4096].lstrip().partition(b"\n")[0].rstrip()
    return b"\x14" in first or (first.startswith("þ".encode()) and first.endswith("þ".encode()))


def concordance_rows(data: bytes, file: str) -> Iterator[Record]:
    text = data.decode().replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    position, line = 0, 1
    while position < len(text):
        start, cells, end = position, [], "\x14"
        while end == "\x14":
            if not (cell := _CELL.match(text, position)):
                raise fault(file, "a þ in this row is not closed at the end of its cell", line)
            cells.append((cell[1] or cell[2] or "").replace("þþ", "þ").replace("®", "\n"))
            position, end = cell.end(), cell[3]
        if any(map(str.strip, cells)):
            yield Record(line, cells)
        line += text.count("\n", start, position)
