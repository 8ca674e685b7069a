"""The members of zip and tar archives, read in memory so that no name ever becomes a path."""

import bz2
import gzip
import io
import lzma
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from protocol.documents.kinds import suffix

DAMAGE = (
    *(OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile),
    *(UnicodeError, NotImplementedError),
)
_COMPRESSIONS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
_LINK = "it is a link or a special file"

Spend = Callable[[int], None]
"""Called with a number of bytes before they are kept. It raises at the limit."""


class Member(NamedTuple):
    name: str
    content: bytes = b""
    skipped: str | None = None  # the reason


def decompressor(data: bytes) -> Callable[..., Any] | None:
    return next((opener for mark, opener in _COMPRESSIONS.items() if re.match(mark, data)), None)


def plain_name(name: str) -> str:
    return re.sub(r"\.(gz|bz2|xz)$", "", name, flags=re.IGNORECASE)


def drain(stream: Any, spend: Spend) -> bytes:
    plain = io.BytesIO()
    with stream:
        while piece := stream.read(1 << 20):
            spend(len(piece))
            plain.write(piece)
    return plain.getvalue()


def is_archive(name: str, data: bytes) -> bool:
    """Host files are zips too, but each is one document."""
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return suffix(name) == "zip" or (not suffix(name) and b"[Content_Types]" not in data[:4096])
    return data[257:263] in (b"ustar\0", b"ustar ") or suffix(name) in ("tar", "tgz", "zip")


def members(data: bytes, spend: Spend) -> Iterator[Member]:
    is_zip = data.startswith(b"PK") and data[257:262] != b"ustar"
    return _zip_members(data, spend) if is_zip else _tar_members(data, spend)


def _zip_members(data: bytes, spend: Spend) -> Iterator[Member]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for entry in archive.infolist():
            # With a damaged length, zipfile takes the entries that follow for a part of this one.
            if b"PK\x01\x02" in entry.comment + entry.extra:
                raise zipfile.BadZipFile
            name = entry.filename.replace("\\", "/")
            if name.endswith("/") and not entry.file_size:
                continue
            if stat.S_ISLNK(entry.external_attr >> 16):
                yield Member(name, skipped=_LINK)
            elif entry.flag_bits & 1:
                yield Member(name, skipped="it needs a password")
            elif entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                # zipfile inflates the other methods whole, so the size limit could not hold.
                yield Member(name, skipped="it is packed by a rare method; zip it with Deflate")
            elif entry.header_offset < 0:
                yield Member(name, skipped="it is damaged")
            else:
                try:
                    yield Member(name, drain(archive.open(entry), spend))
                except DAMAGE:
                    yield Member(name, skipped="it is damaged")


def _tar_members(data: bytes, spend: Spend) -> Iterator[Member]:
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:", encoding="utf-8") as archive:
        for entry in archive:
            if entry.isfile():
                yield Member(entry.name, drain(archive.extractfile(entry), spend))
            elif not entry.isdir():
                yield Member(entry.name, skipped=_LINK)
        # tarfile takes a damaged or missing header for the end.
        rest = len(data) - archive.offset
        if rest <= 0 or data.count(0, archive.offset) < rest:
            raise tarfile.ReadError
