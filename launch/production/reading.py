"""Reading a folder that anyone may have changed. What cannot be read becomes a fault."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

import msgspec

from launch.production.files import csv_lines
from protocol.errors import BadInput

T = TypeVar("T")
Lines = Callable[[bytes], Iterator[list[str]]]

_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
_MAX_BYTES = 4 << 30


class Folder:
    """Only plain files found by walking it are opened, so no name or link leads outside."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.faults: list[str] = []
        self.named: set[str] = set()
        self.files: set[str] = set()
        self._unusable: set[str] = set()
        pending = [""]
        while pending:
            pending += self._scan(pending.pop())

    def fault(self, name: str, what: str) -> None:
        self.named.add(name)
        # A file's name or an id must not pass for a line of its own.
        line = f"{name}: {what}".replace("\n", "\\n")
        self.faults.append(line.encode(errors="backslashreplace").decode())

    def has(self, name: str) -> bool:
        """If not, that is a fault."""
        if name not in self.files and name not in self._unusable:
            self._give_up(name, "missing")
        return name not in self._unusable

    def read(self, name: str, limit: int = _MAX_BYTES) -> bytes | None:
        if self.has(name):
            try:
                with open(self.path / name, "rb", opener=_no_link) as file:
                    if os.fstat(file.fileno()).st_size <= limit:
                        return file.read()
                self._give_up(name, "too large to be what was produced")
            except OSError as error:
                self._give_up(name, f"cannot be read: {error.strerror}")
        return None

    def sha256(self, name: str) -> str | None:
        if self.has(name):
            try:
                with open(self.path / name, "rb", opener=_no_link) as file:
                    return hashlib.file_digest(file, "sha256").hexdigest()
            except OSError as error:
                self._give_up(name, f"cannot be read: {error.strerror}")
        return None

    def parsed(self, name: str, shape: type[T], newest: int) -> T | None:
        if (data := self.read(name)) is None:
            return None
        try:
            if 1 <= (found := msgspec.json.decode(data, type=_Versioned).format) <= newest:
                return msgspec.json.decode(data, type=shape)
            self.fault(name, f"of format {found}, so altered or from a newer release")
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            self.fault(name, f"damaged: {str(error)[:200]}")
        return None

    def compare(self, name: str, expected: bytes, source: str) -> None:
        if (found := self.read(name)) is not None and found != expected:
            pairs = zip_longest(found.splitlines(keepends=True), expected.splitlines(keepends=True))
            line = next(at for at, (one, other) in enumerate(pairs, 1) if one != other)
            self.fault(name, f"differs from {source}, first at line {line}")

    def fields(
        self, name: str, columns: Sequence[str], read: Lines = csv_lines
    ) -> list[tuple[str, ...]] | None:
        """These columns of each line of a list. It may have others."""
        if (data := self.read(name)) is not None:
            try:
                return [*_columns(read(data), columns)]
            except ValueError as error:
                self.fault(name, f"damaged: {str(error)[:200]}")
        return None

    def compare_fields(
        self,
        name: str,
        expected: bytes,
        columns: Sequence[str],
        source: str,
        read: Lines = csv_lines,
    ) -> None:
        if (found := self.fields(name, columns, read)) is None:
            return
        for line, (one, other) in enumerate(
            zip_longest(found, _columns(read(expected), columns)), 2
        ):
            if one != other:
                cells = zip(columns, one or (), other or (), strict=False)
                where = next((f", in {column}" for column, a, b in cells if a != b), "")
                return self.fault(name, f"differs from {source}, first at line {line}{where}")

    def _scan(self, prefix: str) -> list[str]:
        """Notes the files of one folder, and returns its subfolders."""
        subfolders = []
        try:
            with os.scandir(self.path / prefix) as entries:
                for entry in sorted(entries, key=lambda entry: entry.name):
                    name = prefix + entry.name
                    if entry.is_dir(follow_symlinks=False):
                        subfolders.append(f"{name}/")
                    elif not entry.is_file(follow_symlinks=False):
                        self._give_up(name, "a link or a special file, which is not followed")
                    elif entry.name not in _LITTER:
                        self.files.add(name)
        except OSError as error:
            if not prefix:
                problem = f"cannot be read as a folder: {error.strerror}"
                raise BadInput(f"{self.path}: {problem}") from None
            self._give_up(prefix, f"cannot be read: {error.strerror}")
        return subfolders

    def _give_up(self, name: str, why: str) -> None:
        self._unusable.add(name)
        self.fault(name, why)


def _columns(lines: Iterator[list[str]], columns: Sequence[str]) -> Iterator[tuple[str, ...]]:
    header = next(lines, [])
    plain = [name.strip().casefold() for name in header]  # as an importer may take them
    for column in columns:
        if column not in header or plain.count(column.casefold()) > 1:
            raise ValueError(f"it must have one column {column!r}")
    places = [header.index(column) for column in columns]
    for number, line in enumerate(lines, 2):
        if len(line) != len(header):
            raise ValueError(f"line {number} does not have a cell for each column")
        yield tuple(line[at] for at in places)


class _Versioned(msgspec.Struct):
    format: int


def _no_link(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
