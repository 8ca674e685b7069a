"""Outlook's PST and OST files, as messages in folders, through the program readpst.

readpst can only write into a folder, where the messages lie in the clear. A second process removes
the folder however this one ends, and `sweep` removes any that a power cut has left.
"""

import fcntl
import io
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from protocol.documents import limits
from protocol.documents.containers.archives import Damaged
from protocol.errors import NotSetUp

SIGNATURE = b"!BDN"
INSTALLING = "Install it, for example with: apt install pst-utils"

_PREFIX = "minimal-disclosure-pst-"
_LOG, _ITEMS = "log", "items"
"""In the folder. Its user locks the log, and only then makes the folder of items."""
# Its input closes however its parent ends. `kill 0` ends readpst, which has joined its group.
_CLEANER = 'trap "" HUP INT QUIT TERM PIPE; echo ready; read line; kill 0; rm -rf "$1"'

_SLOWEST_BYTES_A_SECOND = 100_000
_COUNTS = re.compile(r'"(.*)" - \d+ items done, ([1-9]\d*) items skipped')
_BOUNDARY = re.compile(rb"(?<=boundary-LibPST-iamunique-)\d+")
_INVITATION = re.compile(
    rb'(\nContent-Type: text/calendar; charset="utf-8"; name=")i\d+'
    rb'(\.ics"\nContent-Disposition: attachment; filename=")i\d+'
)
_STAMP = re.compile(
    rb"^((?:UID:(?:0x[0-9a-f]+|0)|BEGIN:VJOURNAL)\nDTSTAMP:)\w+(?=\n(?:CREATED:(\w+))?)", re.M
)


class Unpacked(NamedTuple):
    """What readpst found in a PST."""

    items: Iterator[tuple[tuple[str, ...], bytes]]
    """Each one's folders and name, and its content, in the order of their folders and numbers."""
    left_out: list[str]
    """Why some items may be missing."""


def is_set_up() -> bool:
    """Whether readpst is installed."""
    return bool(shutil.which("readpst"))


@contextmanager
def unpacked(file: IO[bytes], path: str) -> Iterator[Unpacked]:
    """The items of a PST, for as long as the context lasts. `path` is the file's, or "".

    Raises Damaged if none can be read, and NotSetUp if there is no room to unpack it.
    """
    size = file.seek(0, io.SEEK_END)
    with _private_folder() as (folder, log, group):
        items = folder / _ITEMS
        if not path:
            path = str(folder / "copy.pst")
            file.seek(0)
            with open(path, "wb") as copy:
                shutil.copyfileobj(file, copy)
        readpst = ["readpst", "-e", "-8", "-D", "-j", "0", "-o", str(items), path]
        try:
            ended = subprocess.run(
                ["/bin/sh", "-c", 'ulimit -c 0; exec "$@"', "sh", *readpst],  # no core dump
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.DEVNULL,
                process_group=group,
                timeout=limits.PARSER_SECONDS + size // _SLOWEST_BYTES_A_SECOND,
            )
        except subprocess.TimeoutExpired:
            raise Damaged("readpst hangs on it") from None
        if shutil.disk_usage(folder).free < 1 << 20:  # readpst does not check what it writes
            raise NotSetUp(f"cannot unpack into {folder.parent}: there is no room left")

        is_damaged = ended.returncode != 0 or size < _declared_size(file)
        left_out = [
            f"{count} items of the folder {name!r} are damaged, or no mail, contact or appointment"
            for name, count in _COUNTS.findall((folder / _LOG).read_text(errors="replace"))
        ]
        found = [item for item in items.rglob("*") if item.is_file()]
        if not found and (is_damaged or not left_out):
            raise Damaged("readpst finds nothing in it")
        if is_damaged:
            left_out.append("it is cut short or damaged, so some messages may be missing")
        found.sort(key=lambda item: (item.parent.parts, item.stem.zfill(12), item.suffix))
        yield Unpacked(
            ((item.relative_to(items).parts, repeatable(item.read_bytes())) for item in found),
            left_out,
        )


def sweep() -> None:
    """Removes the folders of this user's unpacked PSTs that no running process holds."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is in use, or has just gone
            if folder.lstat().st_uid == os.getuid() and (folder / _ITEMS).exists():
                with open(folder / _LOG, "ab") as log:
                    fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)


def repeatable(item: bytes) -> bytes:
    """An item without what readpst draws at random or takes from the clock.

    That is each MIME boundary, the file name of an invitation, and an appointment's time stamp.
    """
    numbers: dict[bytes, bytes] = {}
    item = _BOUNDARY.sub(lambda drawn: numbers.setdefault(drawn[0], b"%d" % len(numbers)), item)
    item = _INVITATION.sub(rb"\1invitation\2invitation", item)
    return _STAMP.sub(lambda stamp: stamp[1] + (stamp[2] or b"19700101T000000Z"), item)


@contextmanager
def _private_folder() -> Iterator[tuple[Path, IO[bytes], int]]:
    """The folder, its locked log, and a process group that ends when the folder goes."""
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as folder,
        open(Path(folder, _LOG), "wb") as log,
        subprocess.Popen(
            ["/bin/sh", "-c", _CLEANER, "sh", folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,  # a signal to our whole group must spare it
        ) as cleaner,
    ):
        assert cleaner.stdout
        cleaner.stdout.readline()
        fcntl.flock(log, fcntl.LOCK_EX)
        Path(folder, _ITEMS).mkdir()
        yield Path(folder), log, cleaner.pid


def _declared_size(file: IO[bytes]) -> int:
    """From the header. readpst passes over a missing end in silence."""
    file.seek(0)
    head = file.read(192)
    is_ansi = head[10:11] in (b"\x0e", b"\x0f")
    return int.from_bytes(head[168:172] if is_ansi else head[184:192], "little")
