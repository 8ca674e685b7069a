"""The text of a Word file, with its comments, notes, headers and tracked deletions."""

import io
import re
import zipfile

from protocol.documents import limits
from protocol.documents.extracted import Reading, paragraphs
from protocol.tables.messages import quoted

_MAIN = re.compile(r"word/document\d*\.xml")
_OTHER = re.compile(r"word/(comments|footnotes|endnotes|header|footer)\d*\.xml")
_UNREAD = re.compile(r"word/(embeddings/.+|afchunk.*)", re.IGNORECASE)
_BREAKS = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "noBreakHyphen": "-", "del": " "}


class _Collector:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.in_text = False

    def doctype(self, *declaration: str) -> None:
        raise ValueError("Word writes no DTD, and one could define entities")

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.in_text = tag.rpartition("}")[2] in ("t", "delText")

    def end(self, tag: str) -> None:
        self.in_text = False
        if mark := _BREAKS.get(tag.rpartition("}")[2]):
            self.pieces.append(mark)

    def data(self, text: str) -> None:
        if self.in_text:
            self.pieces.append(text)

    def close(self) -> str:
        return "".join(self.pieces).strip()


def docx_text(data: bytes, charset: str | None, reading: Reading) -> str:
    from lxml import etree

    texts = []
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = sorted(set(archive.namelist()))
        if not (main := list(filter(_MAIN.fullmatch, names))):
            raise ValueError("no main part")
        for name in list(filter(_UNREAD.fullmatch, names))[: limits.MAX_MIME_PARTS]:
            reading.note("attachment with no text", f"the embedded {quoted(name)} is not read")
        for name in [*main, *filter(_OTHER.fullmatch, names)]:
            member = archive.getinfo(name)
            # zipfile inflates the other methods whole, whatever size is asked for.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("a compression that Word does not use")
            if not reading.unpack(member.file_size):
                break
            parser = etree.XMLParser(target=_Collector(), resolve_entities=False, no_network=True)
            with archive.open(member) as part:
                texts.append(etree.fromstring(part.read(member.file_size), parser))
    return paragraphs(*texts)
