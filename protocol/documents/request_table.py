"""The table in which the sides list several requests."""

from decimal import Decimal
from pathlib import Path

from protocol.documents.collection import read_records
from protocol.errors import BadInput
from protocol.requests import Request
from protocol.tables.column import name_key
from protocol.tables.messages import fault


def read_requests(path: Path, first: int = 1) -> tuple[Request, ...]:
    """From its column `text`, and any `name` and `recall`. Raises BadInput if it is unsound.

    Those with no name are numbered from `first`.
    """
    table, requests = read_records(path, ["text"]), []
    others = [name for name in table.columns if name_key(name) not in ("name", "text", "recall")]
    if others and not (table.find("name") and table.find("recall")):  # it may be a misspelling
        raise BadInput(f"{path}: its columns are name, text and recall, and not {others[0]!r}")
    texts, blank = table.column("text"), [""] * len(table)
    cells = zip(table.find("name") or blank, texts, table.find("recall") or blank, strict=True)
    for row, (name, text, recall) in enumerate(cells):
        try:
            share = Decimal(recall.replace(",", ".").removesuffix("%") or 0)
            target = float(share / 100 if recall.endswith("%") else share) if recall else None
            requests.append(Request(" ".join(name.split()) or str(row + first), text, target))
        except BadInput as error:
            raise fault(table.name, str(error), texts.line(row)) from None
        except (ArithmeticError, ValueError):
            raise table.column("recall").fault(row, "write such as 0.9 or 90%") from None
    return tuple(requests)
