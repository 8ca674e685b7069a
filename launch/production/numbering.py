"""Bates numbers: one for each document and each attachment. They name the files.

An id is the producer's text and never becomes a path.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from launch.production.manifest import SEALED, Stamps
from launch.result import Result
from protocol.documents.extracted import Part
from protocol.documents.extraction import file_suffix
from protocol.documents.parts import native_suffix, read_parts
from protocol.errors import BadInput
from protocol.sealing import Document, Kind
from protocol.shelf import loaded

ORIGINALS, NATIVES, REDACTED, TEXT = "originals", "natives", "redacted", "text"
FOLDERS = ORIGINALS, NATIVES, REDACTED, TEXT, SEALED

_PREFIX = "[A-Za-z0-9][A-Za-z0-9_-]{0,31}"
NUMBERED = re.compile(rf"{_PREFIX}[0-9]{{7}}\.[a-z0-9]+")

Treatment = Literal["", "redacted", "clawed back"]

_CLAWED_BACK = "This was clawed back as privileged. See the privilege log."
"""Verifying compares it, so that the document cannot stay in its place. It must not be reworded."""


def checked_prefix(prefix: str) -> str:
    if not re.fullmatch(_PREFIX, prefix):
        raise BadInput(
            "a Bates prefix is 1 to 32 ASCII letters, digits, hyphens and underscores, and starts "
            f"with a letter or a digit; {prefix[:40]!r} is not one"
        )
    return prefix


def bates_numbers(prefix: str, count: int, start: int = 1) -> list[str]:
    return [f"{prefix}{number:07}" for number in range(start, start + count)]


def native_path(bates: str, kind: Kind, id: str = "") -> str:
    """Of a document as it was deposited."""
    return f"{ORIGINALS}/{bates}{native_suffix(id, kind) if id else file_suffix(kind)}"


def text_path(bates: str) -> str:
    return f"{TEXT}/{bates}.txt"


@dataclass(frozen=True)
class Family:
    """A document and its attachments."""

    row: int
    document: Document
    parts: list[Part]
    label: bool | None
    treatment: Treatment
    first: int
    numbers: list[str]

    @property
    def sealed_path(self) -> str:
        """Of the file whose hash is in the record."""
        if self.treatment:
            return f"{REDACTED}/{self.numbers[0]}.zip"
        return native_path(self.numbers[0], self.document.kind, self.document.id)

    def path(self, at: int) -> str:
        part = self.parts[at]
        if not at and not self.treatment and part.content is self.document.content:
            return self.sealed_path
        return f"{NATIVES}/{self.numbers[at]}{native_suffix(part.name, part.kind)}"


def families(result: Result, stamps: Stamps) -> Iterator[Family]:
    """What was clawed back keeps its numbers. Redacted documents come last."""
    log, number = result.privilege_log, stamps.start
    gaps = {line.clawed_back[0]: (line.clawed_back[1], line) for line in log if line.clawed_back}

    def numbered(
        row: int, document: Document, label: bool | None, treatment: Treatment, parts: list[Part]
    ) -> Family:
        nonlocal number
        first, number = number, number + len(parts)
        numbers = bates_numbers(stamps.prefix, len(parts), first)
        return Family(row, document, parts, label, treatment, first, numbers)

    def placeholders() -> Iterator[Family]:
        while number in gaps:
            count, line = gaps[number]
            note = Part("clawed back.txt", "text", _CLAWED_BACK.encode(), 0, {}, _CLAWED_BACK)
            parts = [note, *[note._replace(depth=1)] * (count - 1)]
            stub = Document("clawed back", note.content, note.kind)
            yield numbered(line.row, stub, line.responsive, "clawed back", parts)

    yield from placeholders()
    for one in result.production:
        document, label = loaded(one.document), one.decision.settled if one.decision else None
        yield numbered(one.row, document, label, "", read_parts(document)[0])
        yield from placeholders()
    for line in log:
        if rest := line.substitute:
            parts = read_parts(rest)[0]
            yield numbered(line.row, rest, line.responsive, "redacted", parts)
