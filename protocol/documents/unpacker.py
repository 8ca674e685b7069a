"""The process that reads one 7z or RAR archive with libarchive, so a crash costs only that.

The archive is its standard input. It writes messages: a letter below, and then their content.
"""

import ctypes
import io
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import IO, Any

READY = b"R"
SIZE = b"S"  # of the members so far, before any is read
FILE, LINK = b"F", b"L"  # a member's name
DATA = b"D"
END = b"E"  # of a file, and at last of the archive; the cause follows if it failed

PASSWORD = "it needs a password"
UNCLEAR = "it is damaged, needs a password, or is packed by a method that libarchive lacks"

_BLOCK_BYTES = 1 << 20


def _serve(file: IO[bytes], format: str, send: Callable[[bytes], None]) -> None:
    import libarchive

    def reader() -> Any:
        file.seek(0)
        return libarchive.stream_reader(file, format, "none", _BLOCK_BYTES)

    is_encrypted = libarchive.ffi.ffi("entry_is_encrypted", [ctypes.c_void_p], ctypes.c_int)
    block = ctypes.create_string_buffer(_BLOCK_BYTES)

    def send_content(entry: Any) -> str:
        if is_encrypted(entry._entry_p):
            return PASSWORD
        left = entry.size or 0
        try:
            # `get_blocks` would take the warning of a wrong checksum for a length.
            while (size := libarchive.ffi.read_data(entry._archive_p, block, len(block))) > 0:
                send(DATA + ctypes.string_at(block, size))
                left -= size
        except libarchive.ArchiveError as error:
            return _cause(error)
        return UNCLEAR if size or left else ""

    send(READY)
    with suppress(libarchive.ArchiveError), reader() as archive:  # the second pass reports it
        total = 0
        for entry in archive:
            total += max(entry.size or 0, 0)
            send(SIZE + b"%d" % total)
    try:
        with reader() as archive:
            for entry in archive:
                name = entry.pathname or ""
                name = name if isinstance(name, bytes) else name.encode(errors="replace")
                if entry.issym or entry.islnk:
                    send(LINK + name)
                elif entry.size or not entry.isdir:
                    send(FILE + name)
                    send(END + send_content(entry).encode())
        send(END)
    except libarchive.ArchiveError as error:
        send(END + _cause(error).encode())


def _cause(error: Any) -> str:
    said = str(error.msg).lower()
    if "solid archive support" in said:
        return "it is a solid archive of RAR 4, which libarchive does not read"
    return PASSWORD if "encrypt" in said else UNCLEAR


def _main(format: str, seconds: int, memory: int) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    line, given = Connection(sys.stdout.fileno(), readable=False), sys.stdin.buffer

    def send(message: bytes) -> None:
        signal.alarm(0)  # the reader may take long over a member
        line.send_bytes(message)
        signal.alarm(seconds)

    _serve(given if given.seekable() else io.BytesIO(given.read()), format, send)


if __name__ == "__main__":
    _main(sys.argv[1], *map(int, sys.argv[2:]))
