"""Dense ARFF. SciPy and liac-arff refuse sound files, and misread some others in silence."""

import io
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from protocol.tables import limits
from protocol.tables.column import Attribute
from protocol.tables.layout import RawRow, check_width, columns_of, headings_of
from protocol.tables.messages import fault, listed, quoted
from protocol.tables.table import Table

_START = re.compile(rb"(?:\s++|%[^\r\n]*+)*+@(?:relation|attribute)\s", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_CELL = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,%{{}}]*+)\s*+(,|%.*|$)""")
_ATTRIBUTE = re.compile(rf"""@attribute\s+({_QUOTED}|[^\s{{%'"]++)\s*+(.*)""", re.IGNORECASE)
_NOMINAL = re.compile(rf"\{{((?:{_QUOTED}|[^}}])*+)\}}\s*+(?:%.*)?")
_TYPE = re.compile(r"(?:(numeric|real|integer)|string|date)\b", re.IGNORECASE)
_DATA = re.compile(r"@data\s*(?:%.*)?", re.IGNORECASE)
_NOT_PLAIN = re.compile(r"""['"%{}]""")
_ESCAPES = {"n": " ", "r": " ", "t": "\t"}  # a real line break would shift the lines below


def is_arff(text: bytes) -> bool:
    """Whether the text starts as ARFF does, after any comments."""
    return _START.match(text) is not None


def read_arff(text: bytes, file: str, header: bool, expect: Collection[str]) -> Table:
    """Return the table in UTF-8 `text`. Raises BadInput unless it is sound, dense ARFF."""
    lines = _lines(text, file)
    attributes = _attributes(lines, file)
    top = RawRow(attributes[0].line, [attribute.name for attribute in attributes])
    check_width(top, file, expect)
    headings = headings_of(top, file) if header else [str(n + 1) for n in range(len(attributes))]
    plain = columns_of(_rows(lines, len(attributes), file), top, headings, file, False)
    columns = [
        replace(column, attribute=attribute)
        for column, attribute in zip(plain, attributes, strict=True)
    ]
    return Table(file, columns, separator=",", header_line=top.line if header else None)


def _rows(lines: Iterator[tuple[int, str]], width: int, file: str) -> Iterator[RawRow]:
    for line, row in lines:
        if row.startswith("@"):
            raise fault(file, f"{quoted(row)} comes after @data; keep one table in a file", line)
        if row.startswith("{"):
            raise fault(file, "sparse ARFF is not read; save the table as dense ARFF or CSV", line)
        cells = list(_cells(row, file, line)) if _NOT_PLAIN.search(row) else row.split(",")
        if not any(map(str.strip, cells)):
            continue
        if len(cells) != width:
            problem = f"ends at column {len(cells)}, but the header declares {width}"
            fix = "give each a value, with commas between"
            raise fault(file, f"the row ({listed(cells, 3)}) {problem}; {fix}", line)
        yield RawRow(line, cells)


def _lines(text: bytes, file: str) -> Iterator[tuple[int, str]]:
    """Yield every line that is neither blank nor a comment, with its number."""
    stream = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline=None)
    pieces = iter(lambda: stream.readline(limits.MAX_ROW_CHARACTERS + 1), "")
    for line, piece in enumerate(pieces, 1):
        if len(piece) > limits.MAX_ROW_CHARACTERS:
            problem = f"the row is past the limit of {limits.MAX_ROW_CHARACTERS:,} characters"
            raise fault(file, problem, line)
        if line > (most := limits.MAX_ROWS + limits.MAX_BLANK_ROWS):
            raise fault(file, f"the table is past the limit of {most:,} lines", line)
        if (content := piece.strip()) and not content.startswith("%"):
            yield line, content


def _attributes(lines: Iterator[tuple[int, str]], file: str) -> list[Attribute]:
    """Read up to and including @data."""
    attributes: list[Attribute] = []
    for line, content in lines:
        if attributes and _DATA.fullmatch(content):
            return attributes
        if declaration := _ATTRIBUTE.fullmatch(content):
            attributes.append(_attribute(declaration[1], declaration[2], file, line))
        elif not content.lower().startswith("@relation"):
            problem = "is out of place; ARFF has '@attribute NAME TYPE' lines, then '@data'"
            raise fault(file, f"{quoted(content)} {problem}", line)
    raise fault(file, "the ARFF header is not followed by @data; copy the file again")


def _attribute(name: str, kind: str, file: str, line: int) -> Attribute:
    if not (name := _unquoted(name)):
        raise fault(file, "the attribute has no name; give it one", line)
    if nominal := _NOMINAL.fullmatch(kind):
        return Attribute(name, line, False, frozenset(_cells(nominal[1], file, line)))
    if plain := _TYPE.match(kind):
        return Attribute(name, line, bool(plain[1]), None)
    problem = "is not read; use numeric, string, date or {a,b}, and quote a name that has spaces"
    raise fault(file, f"the type {quoted(kind)} {problem}", line, name)


def _cells(row: str, file: str, line: int) -> Iterator[str]:
    position = 0
    while cell := _CELL.match(row, position):
        yield _unquoted(cell[1])
        if cell[2] != ",":
            return
        position = cell.end()
    problem = "has an unclosed quote or a brace; quote the whole value, and remove any row weight"
    raise fault(file, f"{quoted(row[position:])} {problem}", line)


def _unquoted(token: str) -> str:
    if token.startswith(("'", '"')):
        token = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
    return token.strip()
