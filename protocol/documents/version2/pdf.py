"""A PDF's text layer, comments, filled-in forms and files, and which pages need OCR."""

import io
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from protocol.documents import limits
from protocol.documents.extracted import Reading, paragraphs
from protocol.documents.version1.pdf import _EMBEDDED_FILES, _annotations, _Exhausted
from protocol.documents.version2.parsed import Parsed
from protocol.errors import LOCAL_FAULTS

_STAMP_CHARACTERS = 200
"""A page with a picture and no more text than this may be a scan with a stamp on it."""
_LARGE_PICTURE = 0.1
"""One that covers this much of a page may be a screenshot, or a scan under a long legend."""
_LIGATURE = re.compile(r"/[A-Za-z](?:_[A-Za-z])+")


class _Losses(logging.Handler):
    """pypdf only logs that it has left a part of a page out."""

    count = 0

    def emit(self, record: logging.LogRecord) -> None:
        self.count += bool(re.search("decod|decompress", str(record.msg), re.IGNORECASE))


def from_pdf(data: bytes, reading: Reading) -> Parsed:
    import pypdf

    logging.getLogger("pypdf").addHandler(losses := _Losses())
    try:
        # Where that program is installed, pypdf would run it on the document's bytes.
        with pypdf.apply_configuration(jbig2dec_binary=None, disable_legacy_handling=True):
            reader = pypdf.PdfReader(io.BytesIO(data))
            found = _pages(reader, reading, losses)
            _add_files(reader, found, reading)
            return found
    finally:
        logging.getLogger("pypdf").removeHandler(losses)


def _pages(reader: Any, reading: Reading, losses: _Losses) -> Parsed:
    def count(*operation: object) -> None:
        reading.operations -= 1
        if reading.operations < 0:
            raise _Exhausted

    def watch(operator: bytes, operands: list[Any], matrix: list[float], _: object) -> None:
        count()
        if operator in (b"Do", b"INLINE IMAGE"):
            areas.append(abs(matrix[0] * matrix[3] - matrix[1] * matrix[2]))

    areas: list[float] = []
    found, texts, remarks = Parsed(), [], list[str]()
    for number, page in enumerate(reader.pages):
        reading.pages -= 1
        if reading.pages < 0:
            reading.note("limit", f"PDF pages past {limits.MAX_PDF_PAGES:,} are not read")
            break
        lost, text, is_drawn = losses.count, "", False
        try:
            remarks.extend(_annotations(page, reading, count))
            drawing = b"" if (contents := page.get_contents()) is None else contents.get_data()
            if not reading.unpack(len(drawing)):
                break
            areas.clear()
            text, is_unmapped = _page_text(page, watch)
            losses.count += is_unmapped
            has_picture = re.search(rb"\s(Do|BI)\s", drawing + b" ")
            is_drawn = len(text) < _STAMP_CHARACTERS and bool(has_picture or drawing[500:])
            if sum(areas) > _LARGE_PICTURE * abs(page.mediabox.width * page.mediabox.height):
                is_drawn |= not re.search(rb"\b3\s+Tr\b", drawing)  # unseen text is an earlier OCR
        except _Exhausted:
            reading.note("limit", f"the PDF is too intricate to read from page {number + 1} on")
            break
        except MemoryError:
            raise
        except LOCAL_FAULTS:
            raise
        except Exception:
            losses.count += 1
        if losses.count > lost:
            reading.note("unreadable", "some of the PDF's text is damaged, or maps to no letters")
        found.scans += [number] * is_drawn
        found.blank += [number] * (not text)
        texts.append(text)
    found.text = paragraphs(*texts, *remarks)
    return found


def _page_text(page: Any, count: Callable[..., None]) -> tuple[str, bool]:
    """And whether some was left out, being in a font that does not say which letters it has."""
    unmapped: list[str] = []

    def visit(text: str, _: object, __: object, font: Any, size: object) -> None:
        is_bare = font and font.get("/Encoding") in ("/Identity-H", "/Identity-V")
        if is_bare and "/ToUnicode" not in font and text.strip():
            unmapped.append(text.strip())

    text = page.extract_text(visitor_operand_before=count, visitor_text=visit)
    for piece in unmapped:
        text = text.replace(piece, "", 1)
    # pypdf gives a ligature that it does not know by its name.
    return _LIGATURE.sub(lambda name: name[0][1::2], text).strip(), bool(unmapped)


def _add_files(reader: Any, found: Parsed, reading: Reading) -> None:
    try:
        for file in reader.attachment_list:
            if not reading.unpack(len(file.content)):
                break
            found.files.append((str(file.alternative_name or file.name), file.content))
    except LOCAL_FAULTS:
        raise
    except Exception:
        reading.note(*_EMBEDDED_FILES)
    with suppress(Exception):  # a damaged catalogue must not cost the pages' text
        if "/XFA" in reader.root_object["/AcroForm"]:
            reading.note("attachment with no text", "the PDF's XFA form is not read")
