"""The members of zip and tar archives. No name of theirs ever becomes a path."""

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
from contextlib import suppress
from typing import IO, Any, NamedTuple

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
DAMAGED = "it is damaged"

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


def is_litter(name: str) -> bool:
    """What macOS and Windows leave in folders."""
    *folders, last = name.split("/")
    return "__MACOSX" in (*folders, last) or last in (".DS_Store", "Thumbs.db", "desktop.ini")


def members(data: bytes, spend: Spend) -> Iterator[Member]:
    for name, stream in opened(io.BytesIO(data), lambda size: None):
        try:
            yield (
                Member(name, skipped=stream)
                if isinstance(stream, str)
                else Member(name, drain(stream, spend))
            )
        except DAMAGE:
            yield Member(name, skipped=DAMAGED)


def opened(
    file: IO[bytes], foresee: Spend, as_declared: bool = False
) -> Iterator[tuple[str, IO[bytes] | str]]:
    """Each member's name, and its stream or why it has none. A zip's size is foreseen.

    `as_declared` takes a zip at its word about the encoding of its names.
    """
    head = file.read(262)
    file.seek(0)
    is_zip = head.startswith(b"PK") and head[257:] != b"ustar"
    return _zip_members(file, foresee, as_declared) if is_zip else _tar_members(file)


def _zip_members(
    file: IO[bytes], foresee: Spend, as_declared: bool
) -> Iterator[tuple[str, IO[bytes] | str]]:
    with zipfile.ZipFile(file) as archive:
        foresee(sum(entry.file_size for entry in archive.infolist()))
        for entry in archive.infolist():
            # With a damaged length, zipfile takes the entries that follow for a part of this one.
            if b"PK\x01\x02" in entry.comment + entry.extra:
                raise zipfile.BadZipFile
            name = entry.filename.replace("\\", "/")
            if not (
                as_declared or entry.flag_bits & 0x800
            ):  # macOS writes UTF-8 and does not say so
                with suppress(UnicodeError):
                    name = name.encode("cp437").decode()
            if not name.endswith("/") or entry.file_size:
                yield name, _zip_stream(archive, entry)


def _zip_stream(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes] | str:
    if stat.S_ISLNK(entry.external_attr >> 16):
        return _LINK
    if entry.flag_bits & 1:
        return "it needs a password"
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile inflates the other methods whole, so the size limit could not hold.
        return "it is packed by a rare method; zip it with Deflate"
    with suppress(*DAMAGE):
        if entry.header_offset >= 0:
            return archive.open(entry)
    return DAMAGED


class _TarEntry(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:  # tarfile's hook for a subclass
        """tarfile loops on a negative size, and reads a long name whole, however long."""
        if self.size < 0 or (self.type in b"LKxXg" and self.size > 1 << 20):
            raise tarfile.ReadError
        return super()._proc_member(archive)  # type: ignore[misc]


def _tar_members(file: IO[bytes]) -> Iterator[tuple[str, IO[bytes] | str]]:
    with tarfile.open(fileobj=file, mode="r:", encoding="utf-8", tarinfo=_TarEntry) as archive:
        for entry in archive:
            if entry.size < 0:  # an extended header can set it too
                raise tarfile.ReadError
            if not entry.isdir():
                yield entry.name, (entry.isfile() and archive.extractfile(entry)) or _LINK
        # tarfile takes a damaged or missing header for the end.
        file.seek(archive.offset)
        if not (rest := file.read(1 << 24)) or rest.count(0) < len(rest):
            raise tarfile.ReadError
