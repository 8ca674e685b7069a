"""The pages of a PDF or a picture, as pixels: for OCR, and for a reviewer's eyes."""

import io
from collections.abc import Iterator
from typing import Any

from protocol.documents.version2.parsed import Parsed

_MOST_PIXELS = 30_000_000
_SHOWN_DOTS_A_POINT = 2
_SHOWN_SIZE = 1600, 8000


def drawn(data: bytes, pages: list[int], dots_a_point: float) -> Iterator[Any]:
    if _is_pdf(data):
        import pypdfium2

        (document := pypdfium2.PdfDocument(data)).init_forms()
        for page in map(document.get_page, pages):
            width, height = page.get_size()
            yield page.render(min(dots_a_point, (_MOST_PIXELS / (width * height)) ** 0.5)).to_pil()
        return
    from PIL import Image, ImageOps

    with _opened(data) as picture:
        for page in pages:
            picture.seek(page)
            upright = (ImageOps.exif_transpose(picture) or picture).convert("RGBA")
            yield Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)


def for_a_reviewer(data: bytes, page: int) -> Parsed:
    if _is_pdf(data):
        import pypdfium2

        found = Parsed(page_count=len(pypdfium2.PdfDocument(data)))
    else:
        with _opened(data) as picture:
            found = Parsed(page_count=picture.n_frames if picture.format == "TIFF" else 1)
    for one in drawn(data, [page - 1] * (1 <= page <= found.page_count), _SHOWN_DOTS_A_POINT):
        one.thumbnail(_SHOWN_SIZE)
        one.convert("RGB").save(file := io.BytesIO(), "PNG", compress_level=1)
        found.files.append(("", file.getvalue()))
    return found


def _is_pdf(data: bytes) -> bool:
    return b"%PDF-" in data[:1024]


def _opened(data: bytes) -> Any:
    from PIL import Image

    # For some other formats, Pillow would run another program on the file.
    return Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "TIFF", "GIF", "BMP"))
