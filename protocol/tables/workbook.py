"""One sheet of an XLSX workbook as rows of cells."""

import io
import warnings
import zipfile
from collections.abc import Collection

from protocol.errors import LOCAL_FAULTS, BadInput
from protocol.tables import limits
from protocol.tables.column import well_formed
from protocol.tables.layout import Record, names_found
from protocol.tables.messages import fault


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def sheet_rows(
    data: bytes, file: str, expect: Collection[str], mark: str = "."
) -> tuple[list[Record], list[str]]:
    """The first sheet that has the most of the expected names, and the titles of the others.

    Stored numbers are written with the decimal `mark`, to agree with any that are typed as text.
    """
    try:
        sheets = _sheets(data, file, mark)
    except BadInput:
        raise
    except LOCAL_FAULTS:
        raise
    except Exception:  # damaged files make openpyxl raise all sorts
        raise fault(file, "this is no XLSX workbook, or a damaged one; save it again") from None
    if not sheets:
        raise fault(file, "the workbook is empty; export the table again")
    found = {name: max(names_found(row, expect) for row in sheets[name][:100]) for name in sheets}
    rows = sheets.pop(max(found, key=found.__getitem__))
    width = max(len(row.cells) for row in rows)
    _check_size(width * len(rows), file)
    for row in rows:
        row.cells.extend([""] * (width - len(row.cells)))
    return rows, list(sheets)


def _sheets(data: bytes, file: str, mark: str) -> dict[str, list[Record]]:
    import openpyxl
    from openpyxl.utils.escape import unescape

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.MAX_BYTES:
            raise fault(file, f"the workbook unpacks past the limit of {limits.MAX_BYTES:,} bytes")
    sheets: dict[str, list[Record]] = {}
    size = 0
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        for sheet in sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible"):
            sheet.reset_dimensions()  # a wrong stated size would drop rows
            for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
                _check_size(size := size + len(values) + 1, file)
                cells = [well_formed(unescape(_cell(value, mark))) for value in values]
                if any(map(str.strip, cells)):
                    sheets.setdefault(sheet.title, []).append(Record(line, cells))
    return sheets


def _check_size(cells: int, file: str) -> None:
    if cells > limits.MAX_CELLS:
        raise fault(file, f"the workbook is past the limit of {limits.MAX_CELLS:,} cells")


def _cell(value: object, mark: str) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else str(value).replace(".", mark)
    return "" if value is None else str(value)
