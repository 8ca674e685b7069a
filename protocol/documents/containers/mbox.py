"""Cutting an mbox into messages. The mailbox module would cut at every "From " in a body."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

from protocol.documents.kinds import HEAD_BYTES, starts_as_mail, suffix

_FROM = re.compile(rb"^From [^\n]*\n?", re.MULTILINE)
_LATER_FROM = re.compile(rb"\nFrom ")
_DATED = re.compile(rb"From .{0,300}\b[A-Z][a-z]{2},? +\d{1,4},? +\d\d?:\d\d.{0,40}\s*")
_HEADER = re.compile(rb"[!-9;-~]{1,200}:")

_BLOCK_BYTES = 8 << 20
NO_ENVELOPE = 'the mailbox does not begin with "From ", so it may be damaged or no mbox'


def is_mbox(name: str, data: bytes) -> bool:
    """Whether a file that starts with `data` is a mailbox.

    An .eml file is one message, though it may start with an envelope line too.
    """
    if suffix(name) in ("mbox", "mbx"):
        return True
    head = _with_line_feeds(data[:HEAD_BYTES]).removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")
    first = _FROM.match(head)
    return suffix(name) != "eml" and first is not None and _is_envelope(first)


def holds_several(file: IO[bytes]) -> bool:
    """Whether it starts with an envelope line, and another message follows within a block."""
    head = file.read(HEAD_BYTES)
    if not head.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n").startswith(b"From "):
        return False
    data = _with_line_feeds(head + file.read(_BLOCK_BYTES))
    lines = _FROM.finditer(data, data.index(b"From ") + 1)
    return any(
        _HEADER.match(data, line.end())
        and starts_as_mail(data[line.end() : line.end() + HEAD_BYTES])
        # An attached message may bring its own envelope line.
        and b"message/rfc822" not in data[max(line.start() - 500, 0) : line.start()].lower()
        for line in lines
    )


def cuts(file: IO[bytes]) -> Iterator[tuple[int, int, list[str]]]:
    """Where each message starts and ends, and any doubts about that.

    Each keeps its envelope line and any ">From ", so that together they are the file.
    The caller may move in the file between messages.
    """
    size = file.seek(0, io.SEEK_END)
    start, line = 0, 1
    doubts: list[str] = []
    for block in range(0, size, _BLOCK_BYTES):
        base = file.seek(max(block - 3, 0))
        data = _with_line_feeds(file.read(block - base + _BLOCK_BYTES + 2 * HEAD_BYTES))
        counted, stop = block - base, block - base + _BLOCK_BYTES
        if not block:
            lead = len(data) - len(data.lstrip(codecs.BOM_UTF8 + b"\r\n"))
            if not data.startswith(b"From ", lead):
                doubts.append(NO_ENVELOPE)
        for found in _LATER_FROM.finditer(data, max(counted - 1, 0), stop + 4):
            if base + (at := found.start() + 1) <= lead:
                continue
            line, counted = line + data.count(b"\n", counted, at), at
            if not _is_envelope(_FROM.match(data, at) or found):
                doubts.append(f'line {line} begins with "From ", and was kept in the body')
                continue
            yield start, base + at, doubts
            start, doubts = base + at, []
            if not data.endswith((b"\n\n", b"\n\r\n"), 0, at):
                doubts.append(f"line {line} starts this message, though no blank line is above it")
        line += data.count(b"\n", counted, stop)
    if size:
        yield start, size, doubts


def _with_line_feeds(data: bytes) -> bytes:
    """Old Mac programs end lines with a carriage return. Positions stay as they are."""
    return re.sub(rb"\r(?!\n)", b"\n", data) if b"\r" in data else data


def _is_envelope(line: re.Match[bytes]) -> bool:
    data, end = line.string, line.end()
    if not _HEADER.match(data, end):
        return False
    if _DATED.fullmatch(line[0]):
        return True
    return len(line[0].split()) <= 2 and starts_as_mail(data[end : end + HEAD_BYTES])
