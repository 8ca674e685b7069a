"""One column's cells, packed tightly, with the means to say where each came from."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from protocol.errors import BadInput
from protocol.tables.messages import fault, listed, quoted

# Runs of cells are joined into blocks by this character, which decoded text never holds. A string
# for each cell would cost 50 bytes more apiece, and NumPy's strings are slower to read as numbers.
JOINT = "\0"


def name_key(name: str) -> str:
    """Return the form in which names are compared: without regard to case or spacing."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def well_formed(text: str) -> str:
    """Replace what UTF-8 or a column cannot hold: lone surrogates and NULs."""
    return text.encode(errors="replace").decode().replace(JOINT, "\ufffd")


class Attribute(NamedTuple):
    """What an ARFF header declares about one column."""

    name: str
    line: int
    is_numeric: bool
    values: frozenset[str] | None  # those that a nominal attribute allows


@dataclass(frozen=True)
class Column:
    """The cells of one column. Iterate over it for their text."""

    file: str
    name: str
    has_heading: bool
    """False if the name was made up, as `column1` is."""
    blocks: list[str] = field(repr=False)
    row_lines: Sequence[int] = field(repr=False)
    """The line on which each row starts."""
    to_the_left: Sequence["Column"] = field(repr=False)
    """The columns whose line breaks push this one's cells down."""
    attribute: Attribute | None = None  # in ARFF only

    def __len__(self) -> int:
        return len(self.row_lines)

    def __iter__(self) -> Iterator[str]:
        """Yield the cells, without surrounding space."""
        for block in self.blocks:
            yield from map(str.strip, block.split(JOINT))

    def line(self, row: int) -> int:
        """Return the line of the file on which the cell of `row` starts."""
        breaks = sum(column._raw_cell(row).count("\n") for column in self.to_the_left)
        return self.row_lines[row] + breaks

    def only(self, rows: Sequence[int]) -> "Column":
        """Return a column of just these rows, which keep their line numbers."""
        cells, lines = list(self), [self.row_lines[row] for row in rows]
        kept = [JOINT.join(cells[row] for row in rows)]
        return replace(self, blocks=kept, row_lines=lines, to_the_left=())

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
        return any(character in block for block in self.blocks)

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

    def _raw_cell(self, row: int) -> str:
        for block in self.blocks:
            size = block.count(JOINT) + 1
            if row < size:
                return block.split(JOINT)[row]
            row -= size
        raise IndexError(row)
