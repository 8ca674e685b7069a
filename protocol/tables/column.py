"""One column's cells, with the means to say where each came from."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from protocol.errors import BadInput
from protocol.tables.messages import fault, listed, quoted


def name_key(name: str) -> str:
    """Return the form in which names are compared: without regard to case or spacing."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def well_formed(text: str) -> str:
    """Replace NULs, and the lone surrogates that UTF-8 cannot hold."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def packed(cells: Iterable[str]) -> np.ndarray:
    """Return the cells as NumPy's strings, which take a quarter of the room of Python's."""
    return np.fromiter(cells, np.dtypes.StringDType())


class Attribute(NamedTuple):
    """What an ARFF header declares about one column."""

    name: str
    line: int
    is_numeric: bool
    values: frozenset[str] | None  # those that a nominal attribute allows


@dataclass(frozen=True, eq=False)
class Column:
    """The cells of one column. Iterate over it for their text."""

    file: str
    name: str
    cells: np.ndarray = field(repr=False)
    line: Callable[[int], int] = field(repr=False)
    """Gives the line of the file on which a row's cell starts."""
    has_heading: bool = True
    """False if the name was made up, as `column1` is."""
    attribute: Attribute | None = None  # in ARFF only

    def __len__(self) -> int:
        return len(self.cells)

    def __iter__(self) -> Iterator[str]:
        """Yield the cells, without surrounding space."""
        return map(str.strip, self.cells)

    def only(self, rows: list[int]) -> Self:
        """Return a column of just these rows, which keep their line numbers."""
        return replace(self, cells=self.cells[rows], line=lambda row: self.line(rows[row]))

    def fault(self, row: int, problem: str) -> BadInput:
        """Return the error to raise for the cell of `row`, naming its file, line and column."""
        return fault(self.file, problem, self.line(row), self.name)

    def refuse(self, is_wrong: Callable[[str], object], problem: str, lead: str = "") -> None:
        """Raise BadInput at the first cell that is wrong, with `lead`, that cell and `problem`."""
        for row, cell in enumerate(self):
            if is_wrong(cell):
                raise self.fault(row, f"{lead}{quoted(cell)} {problem}")

    def holds(self, character: str) -> bool:
        """Whether any cell has this character."""
        return bool(np.strings.count(self.cells, character).any())

    def require_single_lines(self) -> None:
        """Raise BadInput if a cell spans lines.

        Two stray quotes make one cell of all the rows between them, and a parser cannot tell.
        """
        if self.holds("\n"):
            problem = "spans lines, so it may have swallowed rows; look for a stray quote"
            self.refuse(lambda cell: "\n" in cell, problem)

    def require_declared_values(self) -> None:
        """Raise BadInput for a cell that ARFF marks as missing, or its header does not allow."""
        if self.attribute is None:
            return
        _, line, _, values = self.attribute
        for row, cell in enumerate(self):
            if cell == "?":
                raise self.fault(row, "'?' marks a missing value; fill it in, or delete the row")
            if values is not None and cell not in values:
                problem = f"is not among the values on line {line}: {listed(sorted(values))}"
                raise self.fault(row, f"{quoted(cell)} {problem}")
