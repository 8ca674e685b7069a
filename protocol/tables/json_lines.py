"""JSON Lines as a table. A null or absent value is a blank cell, and a list stays JSON."""

import io
import json
import re
from collections.abc import Collection
from typing import Any

from protocol.tables import limits
from protocol.tables.column import JOINT, Column, name_key, well_formed
from protocol.tables.messages import fault, quoted


def is_json_lines(data: bytes, file: str) -> bool:
    is_named = re.search(r"\.(jsonl?|ndjson)(\.gz)?$", file, re.IGNORECASE)
    return bool(is_named) or data[:4096].lstrip().startswith((b'{"', b'{ "'))


def json_columns(data: bytes, file: str, text: Collection[str], mark: str) -> list[Column]:
    """`text` names the columns in which a list is lines of text. `mark` is the decimal mark."""
    rows: list[dict[str, Any]] = []
    lines: list[int] = []
    for line, content in enumerate(io.TextIOWrapper(io.BytesIO(data), encoding="utf-8"), 1):
        if content.strip():
            rows.append(_object(content, file, line))
            lines.append(line)
        if len(rows) > limits.MAX_ROWS:
            raise fault(file, f"the table is past the limit of {limits.MAX_ROWS:,} rows", line)
    names = dict.fromkeys(name for row in rows for name in row)
    if not names:
        raise fault(file, "the file is empty; export the table again")
    if len(names) * len(rows) > limits.MAX_CELLS:
        raise fault(file, f"the table is past the limit of {limits.MAX_CELLS:,} cells")
    prose = set(map(name_key, text))
    columns = []
    for name in names:
        show = _prose if name_key(name) in prose else _cell
        cells = JOINT.join(well_formed(show(row.get(name), mark)) for row in rows)
        columns.append(Column(file, well_formed(name), True, [cells], lines, ()))
    return columns


def _object(content: str, file: str, line: int) -> dict[str, Any]:
    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise fault(file, f"the key {quoted(key)} occurs twice; keep one", line)
            found[key] = value
        return found

    try:
        # pandas writes NaN for a missing value.
        row = json.loads(
            content, object_pairs_hook=distinct, parse_constant=lambda _: None, parse_int=_integer
        )
    except (json.JSONDecodeError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise fault(file, "this is not a JSON object; write one whole object on each line", line)
    return row


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) < 100 else digits  # Python refuses very long ones


def _cell(value: Any, mark: str) -> str:
    if isinstance(value, str | None):
        return value or ""
    written = json.dumps(value, ensure_ascii=False)
    return written.replace(".", mark) if isinstance(value, float) else written


def _prose(value: Any, mark: str) -> str:
    return "\n".join(_cell(line, mark) for line in (value if isinstance(value, list) else [value]))
