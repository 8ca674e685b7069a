"""Reading a folder that anyone may have changed. What cannot be read becomes a fault.

The lists are read here exactly as they were written. The lenient readers of `protocol.tables`
would accept an altered file that a review platform might read in another way.
"""

import csv
import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

import msgspec

from protocol.errors import BadInput

T = TypeVar("T")

_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
_MAX_BYTES = 4 << 30
_DAT_CELL = re.compile("(?:þ[^þ]*þ)++")


class UntrustedFolder:
    """A folder under examination, with the faults that have been found in it so far.

    Files are named by their path within it. Only plain files found by walking the folder are
    opened, so no name or link leads outside. A method that cannot read its file notes a fault and
    returns None. Raises BadInput if the folder itself cannot be read.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.files: set[str] = set()
        self.faults: list[str] = []
        self.faulty_files: set[str] = set()
        self._unreadable: set[str] = set()
        pending = [""]
        while pending:
            pending += self._scan(pending.pop())

    def fault(self, name: str, problem: str) -> None:
        """Note a problem with a file."""
        self.faulty_files.add(name)
        # A file's name or an id must not pass for a line of its own.
        line = f"{name}: {problem}".replace("\n", "\\n")
        self.faults.append(line.encode(errors="backslashreplace").decode())

    @contextmanager
    def parsing(self, name: str) -> Iterator[None]:
        """Note the file as damaged, and leave the block, if the block cannot parse it."""
        try:
            yield
        except (ValueError, TypeError, RecursionError, msgspec.DecodeError) as error:
            self.fault(name, f"damaged: {str(error)[:200]}")

    def require(self, name: str) -> bool:
        """Return whether a file can be read, and note a fault if it is missing."""
        if name not in self.files and name not in self._unreadable:
            self._give_up(name, "missing")
        return name not in self._unreadable

    def read(self, name: str, limit: int = _MAX_BYTES) -> bytes | None:
        """Return the content of a file of at most `limit` bytes."""
        if self.require(name):
            try:
                with open(self.path / name, "rb", opener=_open_no_link) as file:
                    if os.fstat(file.fileno()).st_size <= limit:
                        return file.read()
                self._give_up(name, "too large to be what was produced")
            except OSError as error:
                self._give_up(name, f"cannot be read: {error.strerror}")
        return None

    def parse(self, name: str, struct: type[T], newest_format: int) -> T | None:
        """Return a JSON file as a `struct`, unless its format is one that this release lacks."""
        if (data := self.read(name)) is not None:
            with self.parsing(name):
                number = msgspec.json.decode(data, type=_FormatNumber).format
                if 1 <= number <= newest_format:
                    return msgspec.json.decode(data, type=struct)
                self.fault(name, f"of format {number}, so altered or from a newer release")
        return None

    def columns(self, name: str, columns: Sequence[str]) -> list[tuple[str, ...]] | None:
        """Return these columns of each line of a CSV or DAT file, which may have others too."""
        if (data := self.read(name)) is not None:
            with self.parsing(name):
                return read_columns(name, data, columns)
        return None

    def compare(self, name: str, expected: bytes, source: str) -> None:
        """Note a fault unless a file has exactly the bytes that are `expected` from `source`."""
        if (found := self.read(name)) is not None and found != expected:
            pairs = zip_longest(found.splitlines(keepends=True), expected.splitlines(keepends=True))
            number = next(number for number, (a, b) in enumerate(pairs, 1) if a != b)
            self.fault(name, f"differs from {source}, first at line {number}")

    def compare_columns(
        self, name: str, expected: bytes, columns: Sequence[str], source: str
    ) -> None:
        """As `compare`, for some columns only, so that a later release may add others."""
        if (found := self.columns(name, columns)) is None:
            return
        pairs = zip_longest(found, read_columns(name, expected, columns), fillvalue=())
        for number, (line, expected_line) in enumerate(pairs, 2):
            if line != expected_line:
                cells = zip(columns, line, expected_line, strict=False)
                where = next((f", in {column}" for column, a, b in cells if a != b), "")
                self.fault(name, f"differs from {source}, first at line {number}{where}")
                return

    def _scan(self, prefix: str) -> list[str]:
        """Note the files of one folder, and return its subfolders."""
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

    def _give_up(self, name: str, problem: str) -> None:
        self._unreadable.add(name)
        self.fault(name, problem)


def read_columns(name: str, data: bytes, columns: Sequence[str]) -> list[tuple[str, ...]]:
    """Return these columns of each line of a list, which is CSV unless `name` ends in .dat.

    Raises ValueError if it is damaged, or a column is missing or repeated.
    """
    lines = _dat_lines(data) if name.endswith(".dat") else csv_lines(data)
    header = next(lines, [])
    folded = [heading.strip().casefold() for heading in header]  # as an importer may take them
    for column in columns:
        if column not in header or folded.count(column.casefold()) > 1:
            raise ValueError(f"it must have one column {column!r}")
    places = [header.index(column) for column in columns]
    chosen = []
    for number, line in enumerate(lines, 2):
        if len(line) != len(header):
            raise ValueError(f"line {number} does not have a cell for each column")
        chosen.append(tuple(line[at] for at in places))
    return chosen


def csv_lines(data: bytes) -> Iterator[list[str]]:
    """Yield the cells of each line of a CSV file in UTF-8. Raises ValueError if it is damaged."""
    csv.field_size_limit(1 << 30)
    try:
        yield from csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""), strict=True)
    except csv.Error as error:
        raise ValueError(error) from None


def _dat_lines(data: bytes) -> Iterator[list[str]]:
    """The cells stay escaped, since they are only compared."""
    for line in data.splitlines():
        cells = line.decode("utf-8-sig").split("\x14")
        if not all(map(_DAT_CELL.fullmatch, cells)):
            raise ValueError("a cell is not between two þ")
        yield [cell[1:-1] for cell in cells]


class _FormatNumber(msgspec.Struct):
    format: int


def _open_no_link(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
