"""Marked-up text as plain text. A table's row is one line, with tabs between its cells."""

import re

from protocol.documents.extracted import Reading, well_formed
from protocol.documents.version1 import html
from protocol.documents.version2.charsets import plain_text

DELETED = " [deleted: ", "] "

_LONGEST_CELL = 1000
"""Anything longer, like a cell that holds a table, is there for the layout."""


class Pieces(list[str]):
    _cell: int | None = None

    def open_cell(self) -> None:
        self._cell = len(self)

    def close_cell(self) -> None:
        start, self._cell = self._cell, None
        if start is not None and len(text := "".join(self[start:])) <= _LONGEST_CELL:
            self[start:] = [" ".join(text.split()) + "\t"]
        else:
            self.append("\n")


class _Page:
    """Takes the parser's events, since a tree would drop what is nested deeply or comes late."""

    def __init__(self, links: list[str]) -> None:
        self._pieces, self._in_code, self._links = Pieces(), False, links

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._in_code = tag in html._CODE
        if tag in ("td", "th"):
            self._pieces.open_cell()
        else:
            self._edge(tag, DELETED[0])
        if tag == "a" and "href" in attributes:
            self._links.append(attributes["href"])
        if tag == "img":
            self.data(attributes.get("alt", "") + " ")

    def end(self, tag: str) -> None:
        self._in_code = False
        if tag in ("td", "th"):
            self._pieces.close_cell()
        else:
            self._edge(tag, DELETED[1])

    def _edge(self, tag: str, of_deletion: str) -> None:
        self._pieces.append(of_deletion if tag == "del" else "\n" * (tag not in html._INLINE))

    def data(self, text: str) -> None:
        if not self._in_code:
            self._pieces.append(re.sub("[\t\n]", " ", text))

    def close(self) -> str:
        rows = (line.split("\t") for line in "".join(self._pieces).split("\n"))
        lines = ("\t".join(" ".join(cell.split()) for cell in row).rstrip() for row in rows)
        return "\n".join(filter(None, lines))


def html_text(data: bytes, charset: str | None, reading: Reading) -> str:
    from lxml import etree

    # A page whose declaration can be read as ASCII is not UTF-16, whatever it says.
    if not charset and (meta := html._CHARSET.search(data[:4096])) and b"-16" not in meta[1]:
        charset = meta[1].decode()
    if not (page := well_formed(plain_text(data, charset, reading))).strip():
        return ""
    parser = etree.HTMLParser(
        target=_Page(reading.links), encoding="utf-8", no_network=True, huge_tree=True
    )
    return etree.fromstring(page.encode(), parser)
