"""What passes to and from the process that runs the parsers."""

import msgspec

from protocol.sealing import Kind

IDLE_SECONDS = 15
"""A process that has had no job for so long gets no other, and soon ends."""


class Job(msgspec.Struct):
    """A file, and how much of each allowance its document has left."""

    data: bytes
    pages: int = 0
    operations: int = 0
    unpacked: int = 0
    characters: int = 0
    scans: list[int] = []
    """If there are any, it asks for OCR of these pages, and for nothing else."""
    picture: int | None = None
    """If set, it asks for the number of pages, and for a PNG of this one, from 1."""


class Parsed(msgspec.Struct):
    text: str = ""
    inline: list[tuple[Kind, bytes]] = []
    """More of its own text, as plain text or HTML."""
    files: list[tuple[str, bytes]] = []
    message: bytes = b""
    """In place of all those: the same content in MIME."""
    scans: list[int] = []
    """The pages that may be pictures of text, from 0."""
    blank: list[int] = []
    notices: list[tuple[str, str]] = []
    left: tuple[int, int, int] = (0, 0, 0)
    """The pages, operations and unpacked bytes that are still allowed."""
    page_count: int = 0
    missing: str = ""
    """What this machine lacks, and how to install it."""
