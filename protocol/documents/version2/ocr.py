"""Reading pictures of text, with the program Tesseract."""

import io
import os
import signal
import subprocess
from functools import cache
from itertools import groupby

from protocol.documents import limits
from protocol.documents.extracted import Reading
from protocol.documents.version2.parsed import Parsed
from protocol.documents.version2.pictures import drawn

INSTALLING = "Install Tesseract, for example with: apt install tesseract-ocr"
LANGUAGES = os.environ.get("DISCLOSE_OCR_LANGUAGES", "eng")

_LEAST_PIXELS = 4_000
"""Anything smaller is an icon or a rule."""
_DOTS_A_POINT = 300 / 72
_LEAST_CONFIDENCE = 50
"""Tesseract finds some letters in any photograph, but is not sure of them."""


@cache
def version() -> str:
    """Empty if it is not installed."""
    try:
        said = subprocess.run(["tesseract", "--version"], capture_output=True, text=True)
    except OSError:
        return ""
    return "" if said.returncode else said.stdout.partition("\n")[0] or "tesseract"


def pictures_in(data: bytes, reading: Reading) -> list[int]:
    from PIL import Image

    with Image.open(io.BytesIO(data)) as picture:
        count = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
        if picture.width * picture.height < _LEAST_PIXELS:
            return []
        if picture.format != "TIFF" and getattr(picture, "is_animated", False):
            reading.note("page with no text", "only the first frame of an animation is read")
    if count > reading.pages:
        reading.note("limit", f"pages past {limits.MAX_PDF_PAGES:,} are not read")
    pages = list(range(min(count, reading.pages)))
    reading.pages -= len(pages)
    return pages


def read(data: bytes, pages: list[int], reading: Reading, seconds: int) -> Parsed:
    """A form feed ends each page. The time limit is for each."""
    texts = []
    for picture in drawn(data, pages, _DOTS_A_POINT):
        signal.alarm(seconds + 1)
        picture.convert("L").save(file := io.BytesIO(), "PPM")
        command = ["tesseract", "stdin", "stdout", "-l", LANGUAGES, "tsv"]
        try:
            said = subprocess.run(
                command, input=file.getvalue(), capture_output=True, check=True, timeout=seconds
            )
            texts.append(_text(said.stdout.decode(errors="replace")))
        except subprocess.SubprocessError:
            reading.note("unreadable", f"Tesseract failed on a page; has it {LANGUAGES!r}?")
            texts.append("")
    return Parsed("\f".join(texts))


def _text(table: str) -> str:
    """Each row ends with a confidence and a word, and begins with the numbers of its line."""
    rows = (line.split("\t") for line in table.splitlines()[1:])
    words = [row for row in rows if len(row) == 12 and row[11].strip()]
    if sum(float(row[10]) - _LEAST_CONFIDENCE for row in words) < 0:
        return ""
    lines = groupby(words, lambda row: row[1:5])
    return "\n".join(" ".join(row[11] for row in line) for _, line in lines)
