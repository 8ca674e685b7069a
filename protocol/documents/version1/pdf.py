"""The text of a PDF, with its comments and filled-in forms. Scanned pages have none."""

import io
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

from protocol.documents import limits
from protocol.documents.extracted import Reading, paragraphs
from protocol.errors import LOCAL_FAULTS

if TYPE_CHECKING:
    from pypdf import PageObject, PdfReader

# pypdf's warnings quote the document, and would otherwise reach the terminal.
logging.getLogger("pypdf").addHandler(logging.NullHandler())

_EMBEDDED_FILES = "attachment with no text", "files embedded in the PDF are not read"


class _Exhausted(BaseException):
    """No Exception, because pypdf catches those within a form and carries on."""


def pdf_text(data: bytes, charset: str | None, reading: Reading) -> str:
    import pypdf

    # Where that program is installed, pypdf would run it on the document's bytes.
    with pypdf.apply_configuration(jbig2dec_binary=None, disable_legacy_handling=True):
        return _pages_text(pypdf.PdfReader(io.BytesIO(data)), reading)


def _pages_text(reader: "PdfReader", reading: Reading) -> str:
    def count(*operation: object) -> None:
        reading.operations -= 1
        if reading.operations < 0:
            raise _Exhausted

    texts, blank = [], []
    remarks: list[str] = []
    for number, page in enumerate(reader.pages, 1):
        reading.pages -= 1
        if reading.pages < 0:
            reading.note("limit", f"PDF pages past {limits.MAX_PDF_PAGES:,} are not read")
            break
        try:
            remarks.extend(_annotations(page, reading, count))
            contents = page.get_contents()
            if contents is not None and not reading.unpack(len(contents.get_data())):
                break
            texts.append(page.extract_text(visitor_operand_before=count).strip())
        except _Exhausted:
            reading.note("limit", f"the PDF is too intricate to read from page {number} on")
            break
        except LOCAL_FAULTS:
            raise
        except Exception:
            texts.append("")
        if not texts[-1]:
            blank.append(number)
    if blank and (any(texts) or remarks):
        reading.note("page with no text", f"{len(blank):,} of the PDF's pages, from {blank[0]}")
    with suppress(Exception):  # a damaged catalogue must not cost the pages' text
        if "/EmbeddedFiles" in cast(dict, reader.root_object["/Names"]):
            reading.note(*_EMBEDDED_FILES)
    with suppress(Exception):
        if "/XFA" in cast(dict, reader.root_object["/AcroForm"]):
            reading.note("attachment with no text", "the PDF's XFA form is not read")
    return paragraphs(*texts, *remarks)


def _annotations(page: "PageObject", reading: Reading, count: Callable[[], None]) -> Iterator[str]:
    """Comments, and what was typed into fields. Neither is part of the page's own content."""
    try:
        for reference in cast(list, page["/Annots"]) if "/Annots" in page else ():
            count()
            annotation = reference.get_object()
            if annotation.get("/Subtype") == "/FileAttachment":
                reading.note(*_EMBEDDED_FILES)
            for value in (annotation.get("/Contents"), annotation.get_inherited("/V")):
                for text in _strings(value, count):
                    if not reading.unpack(len(text)):  # many annotations can cite one long text
                        return
                    yield text
    except LOCAL_FAULTS:
        raise
    except Exception:
        reading.note("unreadable", "some of the PDF's comments or form fields are damaged")


def _strings(value: Any, count: Callable[[], None]) -> Iterator[str]:
    """A value is a string, a stream, a list of chosen strings, or the name of a tick."""
    from pypdf import generic

    value = value.get_object() if value is not None else []
    for item in value if isinstance(value, list) else [value]:
        count()
        if isinstance(item := item.get_object(), generic.StreamObject):
            item = generic.create_string_object(item.get_data())
        if isinstance(item, generic.ByteStringObject):
            item = generic.TextStringObject(item.decode("latin-1"))
        if isinstance(item, generic.TextStringObject) and item.strip():
            yield item.strip()
