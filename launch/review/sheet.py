"""The open batch as a spreadsheet, and the decisions read back from one."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping
from difflib import SequenceMatcher
from itertools import starmap

from msgspec import UNSET, UnsetType, ValidationError, convert

from launch.files import csv_bytes
from launch.review.desk import MAX_NOTE_CHARACTERS, Answer, Batch, Change, Desk
from launch.review.reading import with_parts
from protocol.documents.extracted import Part, well_formed
from protocol.documents.parts import own_text, time_sent
from protocol.documents.redaction import PrivilegeClaim
from protocol.tables import Table, read_table
from protocol.tables.column import Column, name_key
from protocol.tables.labels import MARKS, MEANINGS, label_key
from protocol.tables.messages import fault, quoted

_HEADER = ("number", "id", "subject or excerpt", "label", "privilege", "note")
_ABOUT = ("sender", "date", "text")
_CLAIM = ("basis", "description", "redact", "withhold attachments")
_LABELS = {True: "responsive", False: "not responsive", None: ""}
_RULINGS = {True: "upheld", False: "denied", None: ""}
_RULING_MEANINGS = {"upheld": True, "uphold": True, "denied": False, "deny": False}
_SCREENINGS = {True: "claimed", False: "released", None: ""}
# A bare yes or no may as well mean "release it".
_SCREENING_MEANINGS = {word: marks for word, marks in MARKS.items() if word not in MEANINGS}
_EXCERPT_CHARACTERS = 200
_CELL_CHARACTERS = 32_000  # Excel's limit is a little more
# The apostrophe that `csv_bytes` adds. Some spreadsheets save it, and others drop it.
_ESCAPE = re.compile(r"^'(?=\s*[=+\-@'])")


def export_sheet(desk: Desk, batch: Batch) -> bytes:
    has_claims = batch.task in ("screen", "privilege")

    def row(number: int, answer: Answer) -> list[object]:
        document = desk.document(batch.key, number)
        (own, *attached), shown = with_parts(document, batch.columns)
        headers = {} if document.kind == "row" else own.headers
        excerpt = (headers.get("Subject") or shown.body or shown.text)[:_EXCERPT_CHARACTERS]
        texts = (
            f"[Attachment {n}, {one.name}] {own_text(one)}" for n, one in enumerate(attached, 1)
        )
        text = " ".join([own.body if attached or headers else shown.text, *texts])
        cut = " [CUT: the review page has the rest]" * (len(text) > _CELL_CHARACTERS)
        rulings = _SCREENINGS if batch.task == "screen" else _RULINGS
        claim = answer.claim or PrivilegeClaim()
        withheld = (
            str(n) for n, one in enumerate(attached, 1) if _sha256(one) in claim.attachments
        )
        passages = "\n".join(" ".join(one.split()) for one in claim.passages)
        claimed = claim.basis, claim.description, passages, " ".join(withheld)
        return [
            *(number, _one_line(document.id), _one_line(excerpt)),
            *(_LABELS[answer.responsive], rulings[answer.upheld], well_formed(answer.note)),
            *(_one_line(headers.get("From", "")), time_sent(headers)),
            _one_line(text[:_CELL_CHARACTERS]) + cut,
            *(claimed if has_claims else ()),
        ]

    rows = starmap(row, enumerate(desk.answers(batch.key), 1))
    return csv_bytes([*_HEADER, *_ABOUT, *_CLAIM * has_claims], rows)


def read_sheet(
    data: bytes,
    name: str,
    desk: Desk,
    batch: Batch,
    *,
    encoding: str | None = None,
    notify: Callable[[str], None] = lambda note: None,
) -> dict[int, Change]:
    """For `Desk.import_`, by document number. One doubtful cell refuses the whole file."""
    table = read_table(data, name, expect=_HEADER, encoding=encoding, prose=True)
    for guess in table.notes:
        notify(guess)
    ids, is_screening = table.column("id"), batch.task == "screen"
    numbers = _numbers(ids, table.find("number"), desk.ids(batch.key))
    labels = _decisions(table, "label", MEANINGS, "responsive or not responsive, yes or no")
    rulings = (
        _decisions(table, "privilege", _SCREENING_MEANINGS, "claimed or released")
        if is_screening
        else _decisions(table, "privilege", _RULING_MEANINGS, "upheld or denied")
    )
    notes = table.find("note")
    # A misspelt heading must not pass for a column of blanks.
    if is_screening or (batch.task == "privilege" and table.find("label") is None):
        table.column("privilege")
    else:
        table.column("label")
    for meant in ("note", "privilege", *_CLAIM * is_screening):
        others = [one for one in table.columns if name_key(one) not in (*_HEADER, *_ABOUT, *_CLAIM)]
        alike = [one for one in others if _is_like(name_key(one), meant) and any(table.column(one))]
        if alike and table.find(meant) is None:
            problem = f"it would be ignored; name it {quoted(meant)}, or delete it"
            raise fault(table.name, problem, table.header_line, alike[0])
    claims = _claims(table, numbers, desk, batch) if is_screening else [UNSET] * len(table)
    changes: dict[int, Change] = {}
    cells = zip(numbers, labels, rulings, notes or [""] * len(table), claims, strict=True)
    for row, (number, label, ruling, note, claim) in enumerate(cells):
        if ruling is not UNSET and batch.task not in ("privilege", "screen"):
            problem = "this batch has no claims of privilege; leave the cell blank"
            raise table.column("privilege").fault(row, problem)
        note = _ESCAPE.sub("", note)
        if notes and len(note) > MAX_NOTE_CHARACTERS:
            raise notes.fault(row, f"a note takes at most {MAX_NOTE_CHARACTERS:,} characters")
        if (change := Change(label, ruling, note or UNSET, claim)) != Change():
            changes[number] = change
    return changes


def _claims(
    table: Table, numbers: list[int], desk: Desk, batch: Batch
) -> list[PrivilegeClaim | UnsetType]:
    claims: list[PrivilegeClaim | UnsetType] = []
    columns = [table.find(name) or [""] * len(table) for name in _CLAIM]
    for row, (number, *cells) in enumerate(zip(numbers, *columns, strict=True)):
        basis, description, redact, withhold = (_ESCAPE.sub("", cell) for cell in cells)
        parts = with_parts(desk.document(batch.key, number), ())[0] if withhold else []
        hashes = {str(n): _sha256(one) for n, one in enumerate(parts) if n}
        if unknown := set(named := re.findall(r"[^\s,;]+", withhold)) - hashes.keys():
            raise table.column(_CLAIM[3]).fault(row, f"it has no attachment {quoted(min(unknown))}")
        given = {
            "basis": basis,
            "description": description,
            "passages": [one for one in redact.splitlines() if one.strip()],
            "attachments": [hashes[one] for one in named],
        }
        try:
            claims.append(convert(given, PrivilegeClaim) if any(cells) else UNSET)
        except ValidationError as error:
            raise table.column("id").fault(row, f"the claim is too long: {error}") from None
    return claims


def _is_like(heading: str, name: str) -> bool:
    return heading.startswith(name.split()[0]) or SequenceMatcher(None, heading, name).ratio() > 0.7


def _sha256(part: Part) -> str:
    return hashlib.sha256(part.content).hexdigest()


def _one_line(text: str) -> str:
    """An id is the producer's text, and may hold what no table can."""
    line = " ".join(unicodedata.normalize("NFC", text).split())
    return "".join(c if c.isprintable() else "\ufffd" for c in line)


def _numbers(ids: Column, given: Column | None, known: list[str]) -> list[int]:
    ids.require_single_lines()
    holders: dict[str, set[int]] = defaultdict(set)
    for number, id_ in enumerate(known, 1):
        holders[_one_line(id_)].add(number)
    rows: dict[int, int] = {}
    for row, (cell, stated) in enumerate(zip(ids, given or [""] * len(ids), strict=True)):
        id_ = _one_line(cell)
        plain = _ESCAPE.sub("", id_).strip()
        candidates = holders.get(id_, set())
        if plain != id_:
            candidates = candidates | holders.get(plain, set())
        if not candidates:
            raise ids.fault(
                row,
                f"the id {quoted(cell)} is not in the open batch; export the batch again, "
                "and keep a spreadsheet from changing ids by opening that column as text",
            )
        if (chosen := _choose(candidates, stated)) is None:
            numbers = ", ".join(map(str, sorted(candidates)[:8]))
            problem = f"belongs to several documents ({numbers}); say which in a column 'number'"
            raise ids.fault(row, f"the id {quoted(cell)} {problem}")
        if (first := rows.setdefault(chosen, row)) != row:
            problem = f"is also on line {ids.line(first)}; keep one of the two rows"
            raise ids.fault(row, f"the document {quoted(cell)} {problem}")
    return list(rows)


def _choose(candidates: set[int], stated: str) -> int | None:
    if len(candidates) == 1:
        return next(iter(candidates))
    digits = label_key(stated)
    return int(digits) if re.fullmatch("[0-9]{1,9}", digits) and int(digits) in candidates else None


def _decisions(
    table: Table, name: str, meanings: Mapping[str, bool], advice: str
) -> list[bool | UnsetType]:
    if (column := table.find(name)) is None:
        return [UNSET] * len(table)
    keys = [label_key(cell) for cell in column]
    for row, (key, cell) in enumerate(zip(keys, column, strict=True)):
        if key and key not in meanings:
            raise column.fault(row, f"{quoted(cell)} is not known; write {advice}, or nothing")
    if "0" in keys and "-1" in keys:
        problem = "-1 occurs beside 0, so either could mean undecided; leave those cells blank"
        raise column.fault(keys.index("-1"), problem)
    return [meanings.get(key, UNSET) for key in keys]
