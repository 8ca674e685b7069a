"""The text of an HTML page. Nothing that the page refers to is fetched."""

import re

from protocol.documents.extracted import Reading, well_formed
from protocol.documents.version1.charsets import decode

_CHARSET = re.compile(rb"""<meta[^<>]{0,200}charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_CODE = {"script", "style"}
_INLINE = {
    *("a", "abbr", "b", "big", "code", "del", "em", "font", "i", "ins", "mark", "s", "small"),
    *("span", "strike", "strong", "sub", "sup", "tt", "u", "wbr"),
}


class _Collector:
    """Takes the parser's events, since a tree would drop what is nested deeply or comes late."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.in_code = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.end(tag)
        self.in_code = tag in _CODE
        if tag == "img":
            self.data(attributes.get("alt", "") + " ")

    def end(self, tag: str) -> None:
        self.in_code = False
        if tag not in _INLINE:
            self.pieces.append("\n")

    def data(self, text: str) -> None:
        if not self.in_code:
            self.pieces.append(text.replace("\n", " "))

    def close(self) -> str:
        lines = (" ".join(line.split()) for line in "".join(self.pieces).split("\n"))
        return "\n".join(filter(None, lines))


def html_text(data: bytes, charset: str | None, reading: Reading) -> str:
    from lxml import etree

    # A page whose declaration can be read as ASCII is not UTF-16, whatever it says.
    if not charset and (meta := _CHARSET.search(data[:4096])) and b"-16" not in meta[1]:
        charset = meta[1].decode()
    page = well_formed(decode(data, charset, reading))
    if not page.strip():
        return ""
    parser = etree.HTMLParser(
        target=_Collector(), encoding="utf-8", no_network=True, huge_tree=True
    )
    return etree.fromstring(page.encode(), parser)
