"""Outlook's PST and OST files, as messages in folders, through the program readpst."""

import io
import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from protocol.documents import limits, pst_keeper
from protocol.errors import NotSetUp

SIGNATURE = b"!BDN"
INSTALLING = "Install it, for example with: apt install pst-utils"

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


class Unreadable(Exception):
    """No item of the file can be read."""


class Unpacked(NamedTuple):
    items: Iterator[tuple[tuple[str, ...], bytes]]
    """Each one's folders and name, and its content, in the order of their folders and numbers."""
    left_out: list[str]


def is_set_up() -> bool:
    return bool(shutil.which("readpst"))


@contextmanager
def unpacked(file: IO[bytes], path: str) -> Iterator[Unpacked]:
    """`path` is the file's, or "" if it has none. Raises `Unreadable`."""
    size = file.seek(0, io.SEEK_END)
    with _keeper() as (folder, orders, replies):
        (out := folder / "items").mkdir()
        if not path:
            file.seek(0)
            with open(path := str(folder / "copy.pst"), "wb") as copy:
                shutil.copyfileobj(file, copy)
        command = ["readpst", "-e", "-8", "-D", "-j", "0", "-o", str(out), path]
        print(json.dumps(command), file=orders, flush=True)
        waiting = select.poll()
        waiting.register(replies, select.POLLIN)
        if not waiting.poll(1000 * (limits.PARSER_SECONDS + size // _SLOWEST_BYTES_A_SECOND)):
            raise Unreadable("readpst hangs on it")
        is_damaged = replies.readline() != "0\n" or size < _declared_size(file)
        if shutil.disk_usage(folder).free < 1 << 20:  # readpst does not check what it writes
            raise NotSetUp(f"cannot unpack into {folder.parent}: there is no room left")
        found = [one for one in out.rglob("*") if one.is_file()]
        log = (folder / pst_keeper.LOG).read_text(errors="replace")
        left_out = [
            f"{count} items of the folder {name!r} are damaged, or no mail, contact or appointment"
            for name, count in _COUNTS.findall(log)
        ]
        if not found and (is_damaged or not left_out):
            raise Unreadable("readpst finds nothing in it")
        left_out += ["it is cut short or damaged, so some messages may be missing"] * is_damaged
        found.sort(key=lambda one: (one.parent.parts, one.stem.zfill(12), one.suffix))
        items = ((one.relative_to(out).parts, repeatable(one.read_bytes())) for one in found)
        yield Unpacked(items, left_out)


@contextmanager
def _keeper() -> Iterator[tuple[Path, IO[str], IO[str]]]:
    """A folder that does not outlast this process, and the lines to and from its keeper."""
    with subprocess.Popen(
        [sys.executable, "-I", pst_keeper.__file__, tempfile.gettempdir()],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,  # a signal to our whole group must spare it
    ) as keeper:
        assert keeper.stdin
        assert keeper.stdout
        if not (said := keeper.stdout.readline()):
            raise NotSetUp(f"cannot unpack into {tempfile.gettempdir()}")
        folder = Path(json.loads(said))
        try:
            yield folder, keeper.stdin, keeper.stdout
        finally:
            with suppress(BrokenPipeError):
                keeper.stdin.close()
            if keeper.wait():  # it was killed itself
                with suppress(ProcessLookupError):
                    os.killpg(keeper.pid, signal.SIGKILL)
                shutil.rmtree(folder, ignore_errors=True)


def _declared_size(file: IO[bytes]) -> int:
    """From the header. readpst passes over a missing end in silence."""
    file.seek(0)
    head = file.read(192)
    is_ansi = head[10:11] in (b"\x0e", b"\x0f")
    return int.from_bytes(head[168:172] if is_ansi else head[184:192], "little")


def repeatable(item: bytes) -> bytes:
    """Without what readpst draws at random or takes from the clock.

    That is each MIME boundary, the file name of an invitation, and an appointment's time stamp.
    """
    numbers: dict[bytes, bytes] = {}
    item = _BOUNDARY.sub(lambda one: numbers.setdefault(one[0], b"%d" % len(numbers)), item)
    item = _INVITATION.sub(rb"\1invitation\2invitation", item)
    return _STAMP.sub(lambda one: one[1] + (one[2] or b"19700101T000000Z"), item)
