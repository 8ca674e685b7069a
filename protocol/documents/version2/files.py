"""A file that a library parses: its text, its scans, and whatever it holds."""

import hashlib
import io

from protocol.documents import limits
from protocol.documents.containers import UNOPENED, is_plain_archive
from protocol.documents.extracted import Extracted, Reading, file_text, paragraphs
from protocol.documents.version2 import ocr, sandbox
from protocol.documents.version2.family import enclose_all, with_attachments
from protocol.documents.version2.mail import read_message
from protocol.documents.version2.parsed import Job

OCR = "read by OCR"
NEEDS_TESSERACT = "needs Tesseract"


def read_parsed(data: bytes, reading: Reading) -> Extracted:
    sha256 = hashlib.sha256(data).hexdigest()
    job = Job(data, reading.pages, reading.operations, reading.unpacked, reading.characters)
    # Her parser's failure is taken at her word, or a stronger machine would read more than hers.
    has_failed = reading.about is not None and sha256 in reading.about.failed
    if has_failed or not (parsed := sandbox.run(job)):
        reading.failed.append(sha256)
        seconds, size = limits.PARSER_SECONDS, limits.PARSER_BYTES >> 20
        detail = f"a file's parser crashed, or passed {seconds} s or {size:,} MiB"
        reading.note(
            "unreadable", "the producer's parser failed on a file" if has_failed else detail
        )
        if is_plain_archive(io.BytesIO(data)):
            reading.note(UNOPENED, "the parser failed on an archive in it")
        return Extracted("", "")
    reading.pages, reading.operations, reading.unpacked = parsed.left
    reading.notices += parsed.notices
    if parsed.message:
        return read_message(parsed.message, reading)
    texts = [reading.keep(parsed.text)]
    texts += [file_text(kind, content, reading) for kind, content in parsed.inline]
    blank = set(parsed.blank)
    if parsed.scans:
        pages = _scanned(job, parsed.scans, sha256, reading)
        blank -= {number for number, text in zip(parsed.scans, pages, strict=False) if text.strip()}
        texts += map(reading.keep, pages)
    if blank and any(texts):
        reading.note("page with no text", f"{len(blank):,} of the pages, from {min(blank) + 1}")
    text = paragraphs(*texts)
    return with_attachments(Extracted(text, text), enclose_all(parsed.files, reading))


def _scanned(job: Job, pages: list[int], sha256: str, reading: Reading) -> list[str]:
    if reading.about is not None:
        text = dict(reading.about.ocr).get(sha256, "")
    elif not ocr.version():
        text = ""
        reading.note(NEEDS_TESSERACT, f"its scans are not read. {ocr.INSTALLING}")
    elif read := sandbox.run(Job(job.data, characters=job.characters, scans=pages)):
        text = read.text
        reading.notices += read.notices
    else:
        text = ""
        reading.note("unreadable", "OCR crashed or hung on a file")
    reading.ocr[sha256] = text
    if text.strip():
        reading.note(OCR, "some of its text was read from a picture, and may be wrong")
    return text.split("\f")
