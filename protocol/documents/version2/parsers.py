"""The process that runs the parsers. It tells a file by its content, since names mislead."""

import fcntl
import io
import os
import resource
import signal
import sys
from multiprocessing.connection import Connection

import msgspec

from protocol.documents import archives
from protocol.documents.containers import UNOPENED
from protocol.documents.extracted import Reading
from protocol.documents.version2 import ocr, office, outlook, pdf, pictures
from protocol.documents.version2.parsed import IDLE_SECONDS, Job, Parsed
from protocol.errors import NotSetUp
from protocol.tables.messages import quoted

_PICTURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"GIF8", b"BM")


class _TooMuch(Exception):
    pass


def parse(data: bytes, reading: Reading) -> Parsed:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return outlook.from_msg(data, reading) or office.from_ole(data, reading)
    if data.startswith(b"PK") and (found := office.from_zip(data, reading)):
        return found
    if archives.is_packed(data):
        return _unpacked(data, reading)
    if data.startswith(b"\x78\x9f\x3e\x22"):
        return outlook.from_tnef(data, reading)
    if data.startswith(b"{\\rtf"):
        return office.from_rtf(data, reading)
    if data.startswith(_PICTURES):
        pages = ocr.pictures_in(data, reading)
        return Parsed(scans=pages, blank=pages)
    if data[:1] == b"\x30" and data[1:2] >= b"\x80":
        return _signed(data, reading)
    if b"%PDF-" in data[:1024]:
        return pdf.from_pdf(data, reading)
    if b"\0" in data[:4096] and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise ValueError("of no known format")
    # Programs export HTML and plain text under the names of Office's files.
    if data.lstrip().lower().startswith((b"mime-version:", b"from:")):
        return Parsed(message=data)
    return Parsed(inline=[("html" if b"<" in data[:200] else "text", data)])


def _unpacked(data: bytes, reading: Reading) -> Parsed:
    def spend(size: int) -> None:
        if not reading.unpack(size):
            raise _TooMuch

    found = Parsed()
    try:
        if opener := archives.decompressor(data):
            data = archives.drain(opener(io.BytesIO(data)), spend)
            if data[257:262] != b"ustar":
                return Parsed(files=[("", data)])
        for name, content, skipped in archives.members(data, spend):
            if skipped:
                reading.note("attachment with no text", f"{quoted(name)}: {skipped}")
                if skipped != archives.LINK:
                    reading.note(UNOPENED, f"a file of an archive in it is not read: {skipped}")
            elif not archives.is_litter(name):
                found.files.append((name, content))
    except archives.DAMAGE as error:
        cause = archives.cause(error, archives.CUT_SHORT)
        reading.note(UNOPENED, f"an archive in it is not read in full: {cause}")
    except _TooMuch:
        reading.note(UNOPENED, "an archive in it is too large to read in full")
    return found


def _signed(data: bytes, reading: Reading) -> Parsed:
    """The signature is not checked."""
    from asn1crypto.cms import ContentInfo

    wrapper = ContentInfo.load(data)
    if wrapper["content_type"].native != "signed_data":
        reading.note("unreadable", "it is encrypted with S/MIME")
        return Parsed()
    content = wrapper["content"]["encap_content_info"]["content"].native or b""
    is_mime = b"content-type:" in content[:4096].lower()
    return Parsed(message=content) if is_mime else Parsed(files=[("", content)])


def _answer(job: Job, seconds: int) -> Parsed:
    reading = Reading()
    reading.pages, reading.operations, reading.unpacked = job.pages, job.operations, job.unpacked
    try:
        if job.picture is not None:
            found = pictures.for_a_reviewer(job.data, job.picture)
        elif job.scans:
            found = ocr.read(job.data, job.scans, reading, seconds)
        else:
            found = parse(job.data, reading)
    except ImportError as error:
        return Parsed(missing=f"{error.name} cannot be imported; install this package again")
    except NotSetUp as error:
        return Parsed(missing=str(error))
    except MemoryError:
        os._exit(1)  # that is this machine's limit, and no property of the file
    except Exception:  # damaged files make the libraries raise all sorts
        reading.note("unreadable", "a file is damaged or needs a password")
        found = Parsed()
    found.text = found.text[: job.characters + 1].encode(errors="replace").decode()
    found.notices, found.left = (
        reading.notices,
        (reading.pages, reading.operations, reading.unpacked),
    )
    return found


def serve(descriptor: int, seconds: int, memory: int) -> None:
    # pypdf reads some files otherwise where these happen to be installed.
    sys.modules.update(brotli=None, fontTools=None)  # type: ignore[call-overload]
    resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # When the parent's end of this pipe closes, SIGIO ends our group, Tesseract included.
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)
    line = Connection(descriptor)
    line.send_bytes(b"ready")
    while line.poll(2 * IDLE_SECONDS):
        job = msgspec.msgpack.decode(line.recv_bytes(), type=Job)
        signal.alarm(seconds)  # nothing handles it, so it ends even a parser that is not Python
        reply = msgspec.msgpack.encode(_answer(job, seconds))
        signal.alarm(0)
        line.send_bytes(reply)


if __name__ == "__main__" and sys.argv[1:]:
    serve(*map(int, sys.argv[1:]))
