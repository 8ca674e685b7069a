"""Outlook's PST and OST files, as messages in folders, through the program readpst."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from protocol.documents import limits
from protocol.errors import NotSetUp

SIGNATURE = b"!BDN"

_SLOWEST_BYTES_A_SECOND = 100_000
_BOUNDARY = re.compile(rb"(?<=boundary-LibPST-iamunique-)\d+")
_COUNTS = re.compile(r'"(.*)" - \d+ items done, ([1-9]\d*) items skipped')


def unpack(path: str, name: str, folder: Path) -> list[str]:
    """Writes each item into the folder, and gives what was left out. ValueError if all was."""
    command = ["readpst", "-e", "-8", "-D", "-j", "0", "-o", str(folder), path]
    seconds = limits.PARSER_SECONDS + Path(path).stat().st_size / _SLOWEST_BYTES_A_SECOND
    try:
        ended = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=seconds
        )
    except subprocess.TimeoutExpired:
        raise ValueError("readpst hangs on it") from None
    except FileNotFoundError:
        raise NotSetUp(
            f"{name} needs the program readpst. Install it, for example with: apt install pst-utils"
        ) from None
    if ended.returncode and not any(one.is_file() for one in folder.rglob("*")):
        raise ValueError("readpst cannot read it")
    skipped = [
        f"{count} items of the folder {within!r} are damaged, or no mail, contact or appointment"
        for within, count in _COUNTS.findall(ended.stdout)
    ]
    return skipped + ["it is damaged, so some messages may be missing"] * bool(ended.returncode)


def items(folder: Path) -> Iterator[Path]:
    """In the order of their folders and numbers."""
    found = (path for path in folder.rglob("*") if path.is_file())
    return iter(sorted(found, key=lambda path: (path.parent.parts, path.stem.zfill(12))))


def repeatable(message: bytes) -> bytes:
    """readpst draws MIME boundaries at random, and a restart must deposit the same bytes."""
    numbers: dict[bytes, bytes] = {}
    return _BOUNDARY.sub(lambda one: numbers.setdefault(one[0], b"%d" % len(numbers)), message)
