"""The members of zip, tar, 7z and RAR archives. No name of theirs ever becomes a path."""

import bz2
import gzip
import io
import lzma
import os
import re
import shutil
import stat
import subprocess
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import IO, Any, NamedTuple, cast

from protocol.documents import limits, unpacker
from protocol.documents.kinds import suffix
from protocol.errors import NotSetUp

DAMAGE = (
    *(OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile),
    *(UnicodeError, NotImplementedError),
)
_COMPRESSIONS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
_FORMATS = {b"7z\xbc\xaf\x27\x1c": "7zip", b"Rar!\x1a\x07\0": "rar", b"Rar!\x1a\x07\x01\0": "rar5"}
"""Those that libarchive reads, by their first bytes."""
_ZIP = b"PK\x03\x04", b"PK\x05\x06"
_RAR_ENDS = b"\xc4\x3d\x7b\0\x40\x07", b"\x1d\x77\x56\x51\x03\x05\x04", b"\x19\xb2\x3a\x35\x03\x05"
_EMPTY_7Z_BYTES = 32

LINK = "it is a link or a special file"
DAMAGED = "it is damaged"
CUT_SHORT = "the archive is cut short or damaged"
VOLUME = "it is one volume of several; join or unpack them"

Spend = Callable[[int], None]
"""Called with a number of bytes before they are kept. It raises at the limit."""
Streams = Generator[tuple[str, IO[bytes] | str], None, None]


class Shut(OSError):
    """An archive or a member cannot be read, for the cause that it gives."""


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


def cause(error: Exception, otherwise: str) -> str:
    return str(error) if isinstance(error, Shut) else otherwise


def is_packed(data: bytes) -> bool:
    """Whether it starts as an archive or a compressed file does."""
    is_tar = data[257:263] in (b"ustar\0", b"ustar ")
    return is_tar or data.startswith((*_ZIP, *_FORMATS)) or bool(decompressor(data))


def is_archive(name: str, data: bytes) -> bool:
    """Office's files are zips too, but each is one document."""
    if data.startswith(tuple(_FORMATS)):
        return True
    if data.startswith(_ZIP):
        return suffix(name) == "zip" or (not suffix(name) and b"[Content_Types]" not in data[:4096])
    return data[257:263] in (b"ustar\0", b"ustar ") or suffix(name) in ("tar", "tgz", "zip")


def is_litter(name: str) -> bool:
    """What macOS and Windows leave in folders."""
    *folders, last = name.split("/")
    is_fork = "__MACOSX" in folders and last.startswith("._")
    return is_fork or last in (".DS_Store", "Thumbs.db", "desktop.ini")


def members(data: bytes, spend: Spend) -> Iterator[Member]:
    for name, stream in opened(io.BytesIO(data), lambda size: None):
        try:
            yield (
                Member(name, skipped=stream)
                if isinstance(stream, str)
                else Member(name, drain(stream, spend))
            )
        except DAMAGE as error:
            yield Member(name, skipped=cause(error, DAMAGED))


def opened(file: IO[bytes], foresee: Spend, as_declared: bool = False) -> Streams:
    """Each member's name, and its stream or why it has none. All but a tar's size is foreseen.

    `as_declared` takes a zip at its word about the encoding of its names.
    """
    head = file.read(262)
    file.seek(0)
    if format := next((name for mark, name in _FORMATS.items() if head.startswith(mark)), None):
        return _library_members(file, format, foresee)
    is_zip = head.startswith(b"PK") and head[257:] != b"ustar"
    return _zip_members(file, foresee, as_declared) if is_zip else _tar_members(file)


def _zip_members(file: IO[bytes], foresee: Spend, as_declared: bool) -> Streams:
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
        # Of zips that were joined or appended to, zipfile lists only the last.
        if min((one.header_offset for one in archive.infolist()), default=archive.start_dir) > 0:
            raise Shut("it starts with members that its directory does not list")


def _zip_stream(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes] | str:
    if stat.S_ISLNK(entry.external_attr >> 16):
        return LINK
    if entry.flag_bits & 1:
        return unpacker.PASSWORD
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


def _tar_members(file: IO[bytes]) -> Streams:
    with tarfile.open(fileobj=file, mode="r:", encoding="utf-8", tarinfo=_TarEntry) as archive:
        for entry in archive:
            if entry.size < 0:  # an extended header can set it too
                raise tarfile.ReadError
            if not entry.isdir():
                yield entry.name, (entry.isfile() and archive.extractfile(entry)) or LINK
        # tarfile takes a damaged or missing header for the end.
        file.seek(archive.offset)
        if not (rest := file.read(1 << 24)) or rest.count(0) < len(rest):
            raise tarfile.ReadError


def _library_members(file: IO[bytes], format: str, foresee: Spend) -> Streams:
    # libarchive takes the end of a RAR's volume, or a cut between members, for the archive's end.
    if format != "7zip" and _is_rar_volume(file.read(64), format):
        raise Shut(VOLUME)
    size = file.seek(0, io.SEEK_END)
    file.seek(max(size - 4096, 0))
    is_cut = format != "7zip" and not file.read().rstrip(b"\0").endswith(_RAR_ENDS)
    is_listed = False
    with _unpacking(file, format, size) as line:
        while (message := _received(line))[:1] != unpacker.END:
            letter, name = message[:1], message[1:].decode(errors="surrogateescape")
            is_listed = True
            if letter == unpacker.SIZE:
                foresee(int(name))
            elif letter == unpacker.LINK:
                yield name, LINK
            else:
                yield name, cast(IO[bytes], content := _Content(line))
                with suppress(Shut):
                    while content.read():  # whatever the caller has left
                        pass
    if message[1:]:
        raise Shut(message[1:].decode())
    if is_cut or (not is_listed and size > _EMPTY_7Z_BYTES):
        raise Shut(CUT_SHORT)


def _is_rar_volume(head: bytes, format: str) -> bool:
    """From the flags of the main header."""
    if format == "rar":
        return head[9:10] == b"\x73" and any(flags & 1 for flags in head[10:11])
    numbers = re.findall(rb"[\x80-\xff]*[\0-\x7f]", head[12:])  # size, type, flags, and more
    return (
        len(numbers) > 4 and numbers[1] == b"\x01" and bool(numbers[3 + numbers[2][0] % 2][0] & 1)
    )


@contextmanager
def _unpacking(file: IO[bytes], format: str, size: int) -> Iterator[Connection]:
    """The line from an `unpacker` that reads the file."""
    bounds = limits.PARSER_SECONDS, limits.PARSER_BYTES
    line, theirs = Pipe(duplex=False)
    # To ask a small file for its descriptor would write it to disk.
    is_small = isinstance(file, io.BytesIO) or size <= limits.IN_MEMORY_BYTES
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", unpacker.__file__, format, *map(str, bounds)],
            bufsize=0,
            stdin=subprocess.PIPE if is_small else file,
            stdout=theirs.fileno(),
            stderr=subprocess.DEVNULL,
            env=os.environ | {"LC_ALL": "C.UTF-8"},  # libarchive drops names that the locale lacks
        )
    try:
        if process.stdin:
            file.seek(0)
            with suppress(BrokenPipeError), io.BufferedWriter(process.stdin) as given:
                shutil.copyfileobj(file, given)
        if _received(line) != unpacker.READY:
            raise NotSetUp(
                "7z and RAR archives need libarchive and the package libarchive-c. Install the "
                "first, for example with: apt install libarchive-tools"
            )
        yield line
    finally:
        process.kill()
        process.wait()
        line.close()
        file.seek(0, io.SEEK_END)  # the other process has moved in it


def _received(line: Connection) -> bytes:
    try:
        return line.recv_bytes()
    except (EOFError, OSError):
        return unpacker.END + b"libarchive crashed, hung or ran out of memory on it"


class _Content(io.RawIOBase):
    """One member, as the unpacker sends it. Each read gives a block of up to a mebibyte."""

    def __init__(self, line: Connection) -> None:
        self._line, self._has_ended = line, False

    def read(self, size: int = -1) -> bytes:
        if self._has_ended:
            return b""
        message = _received(self._line)
        self._has_ended = message[:1] == unpacker.END
        if self._has_ended and message[1:]:
            raise Shut(message[1:].decode())
        return message[1:]
