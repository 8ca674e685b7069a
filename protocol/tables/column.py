"""One column's cells, packed tightly, with the means to say where each came from."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from protocol.errors import BadInput
from protocol.tables.messages import fault, listed, quoted

# A string for each cell would cost 50 bytes more apiece, so runs of cells are joined into
# blocks. Decoded text never holds this character.
JOINT = "\0"


def name_key(name: str) -> str:
    """The form in which names are compared: without regard to case or spacing."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def well_formed(text: str) -> str:
    """In a form that UTF-8 and a block can hold."""
    return text.encode(errors="replace").decode().replace(JOINT, "\ufffd")


class Attribute(NamedTuple):
    """What an ARFF header declares about one column."""

    name: str
    line: int
    is_numeric: bool
    values: frozenset[str] | None  # those that a nominal attribute allows


@dataclass(frozen=True)
class Column:
    file: str
    name: str
    has_heading: bool
    blocks: list[str] = field(repr=False)
    row_lines: Sequence[int] = field(repr=False)
    to_the_left: Sequence["Column"] = field(repr=False)
    attribute: Attribute | None = None  # in ARFF only

    def __len__(self) -> int:
        return len(self.row_lines)

    def __iter__(self) -> Iterator[str]:
        """Yield the cells, without surrounding space."""
        for block in self.blocks:
            yield from map(str.strip, block.split(JOINT))

    def line(self, row: int) -> int:
        """The physical line of a cell, which quoted line breaks to its left push down."""
        breaks = sum(column._raw_cell(row).count("\n") for column in self.to_the_left)
        return self.row_lines[row] + breaks

    def only(self, rows: Sequence[int]) -> "Column":
        """Some of its cells, which keep their lines."""
        cells, lines = list(self), [self.row_lines[row] for row in rows]
        kept = [JOINT.join(cells[row] for row in rows)]
        return replace(self, blocks=kept, row_lines=lines, to_the_left=())

    def fault(self, row: int, problem: str) -> BadInput:
        return fault(self.file, problem, self.line(row), self.name)

    def refuse(self, is_wrong: Callable[[str], object], problem: str, lead: str = "") -> None:
        """Raise at the first cell that is wrong, with `lead`, that cell and then `problem`."""
        for row, cell in enumerate(self):
            if is_wrong(cell):
                raise self.fault(row, f"{lead}{quoted(cell)} {problem}")

    def holds(self, character: str) -> bool:
        return any(character in block for block in self.blocks)

    def require_single_lines(self) -> None:
        """Two stray quotes make one cell of all the rows between them, and csv cannot tell."""
        if self.holds("\n"):
            problem = "spans lines, so it may have swallowed rows; look for a stray quote"
            self.refuse(lambda cell: "\n" in cell, problem)

    def require_declared_values(self) -> None:
        """Refuse what ARFF marks as missing, or its header does not allow."""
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
