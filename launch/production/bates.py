"""Bates numbers, which name the files. An id is the producer's text and never becomes a path."""

import re

from protocol.documents.extraction import file_suffix
from protocol.errors import BadInput
from protocol.sealing import Kind

ORIGINALS = "originals"
TEXT = "text"

_PREFIX = "[A-Za-z0-9][A-Za-z0-9_-]{0,31}"
NUMBERED = re.compile(rf"{_PREFIX}[0-9]{{7}}\.[a-z]+")


def checked_prefix(prefix: str) -> str:
    if not re.fullmatch(_PREFIX, prefix):
        raise BadInput(
            "a Bates prefix is 1 to 32 ASCII letters, digits, hyphens and underscores, and starts "
            f"with a letter or a digit; {prefix[:40]!r} is not one"
        )
    return prefix


def bates_numbers(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number:07}" for number in range(1, count + 1)]


def native_path(bates: str, kind: Kind) -> str:
    return f"{ORIGINALS}/{bates}{file_suffix(kind)}"


def text_path(bates: str) -> str:
    return f"{TEXT}/{bates}.txt"
