"""How the productions of earlier releases differ from today's, so that each still verifies.

| Stored format | How it differs |
|---|---|
| Record 1 | The verdict has no `Grounds`, and the privilege log has other columns. |
| Record 1 and 2 | An audit lists the sizes of its batches, and not its stages. |
| Seals 1 and 2 | review.csv leaves out what was set aside. An original's suffix is its kind's. |
| Sealed document 1 and 2 | It carries no text, so only a parser could tell its parts. |
| Report 1 | It lacks some figures, and its headline counts equal documents once. |

`checks` allows for the second and the third in place, and this module for the rest. Anyone can
change a file's format number, so only what was signed makes a production old.
"""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import msgspec

from launch.files import csv_bytes
from launch.production import formats
from launch.production.contents import NUMBERED, label_cell
from launch.production.formats import INDEX_CSV, INDEX_DAT, PRIVILEGE_LOG, Seals, Signed
from launch.production.reading import UntrustedFolder, csv_lines
from launch.receipt import Receipt
from launch.result import Result
from protocol.documents.extracted import Part
from protocol.documents.extraction import with_text
from protocol.features.table import TableFeaturiser
from protocol.messaging.messages import Count
from protocol.sealing import Document
from protocol.shelf import Entry, has_text, sha256_of

# Record 1

NOT_CHECKED_WITHOUT_GROUNDS = (
    "The record is of format 1, which lacks the policy and the list of documents with no text. So "
    "it cannot show that the reports' figures or any bound on recall are right, nor the load "
    "files and extracted text. The requester states those, and nothing checks them."
)
_LOG_FIELDS = ["row", "upheld", "responsive", "date", "from", "to", "cc", "note"]


def log_csv(result: Result) -> bytes | None:
    """Return privilege_log.csv if the result's record is of format 1, and otherwise None.

    A requester may write the production of such a matter again, from the saved state.
    """
    if not result.record or formats.has_grounds(result.record):
        return None
    lines = []
    for line in result.privilege_log:
        entry, ruling = line.entry, (line.row, int(line.upheld), int(line.responsive))
        people = entry.sender, entry.recipients, entry.copies
        lines.append([*ruling, entry.date, *people, entry.note])
    return csv_bytes(_LOG_FIELDS, lines)


def check_log_without_grounds(folder: UntrustedFolder, signed: Signed) -> None:
    """Compare the privilege log with a record of format 1, which has only the rulings."""
    if formats.RECORD in folder.faulty_files or (data := folder.read(PRIVILEGE_LOG)) is None:
        return
    try:
        header, *lines = csv_lines(data)
        logged = [(int(row), int(upheld), int(label)) for row, upheld, label, *_ in lines]
        if header != _LOG_FIELDS:
            raise ValueError("its header was changed")
    except ValueError:
        folder.fault(PRIVILEGE_LOG, "damaged")
        return
    rulings = [(ruling.row, ruling.upheld, ruling.responsive) for ruling in signed.rulings]
    if sorted(row for row, upheld, _ in logged if upheld) != sorted(signed.verdict.privileged):
        folder.fault(PRIVILEGE_LOG, "its upheld claims are not the signed ones")
    elif rulings and logged != rulings:
        folder.fault(PRIVILEGE_LOG, "its rulings are not the signed ones")


# Sealed document 1 and 2

_NO_SEALED_TEXT = (
    "These documents were sealed without their text, and none is parsed here. So nothing checks "
    "text/, natives/, the numbering or the load files either, but for their labels."
)
_COPIES = (
    "Nor is the count of near copies checked, or that of copies whose bytes differ. The bound "
    "rests on that count, and would be lower if there were more."
)


class _StatedCopies(msgspec.Struct):
    copies: Count = 0
    near_copies: Count = 0


def lacks_sealed_text(result: Result) -> bool:
    """Whether the production holds a document that was sealed without its text."""
    if isinstance(result.featuriser, TableFeaturiser):
        return False
    originals = (delivery.document for delivery in result.production)
    substitutes = (line.substitute for line in result.privilege_log if line.substitute)
    return not all(map(has_text, chain(originals, substitutes)))


def check_without_sealed_text(
    folder: UntrustedFolder, result: Result, seals: Seals, bates: Mapping[int, str]
) -> set[str]:
    """Check the labels in the load files, which is all that needs no parser.

    `bates` has each row's first number. Returns the names of the files that may be there.
    """
    labels: dict[int, bool | None] = {line.row: line.responsive for line in result.privilege_log}
    for delivery in result.production:
        labels[delivery.row] = delivery.decision.settled if delivery.decision else None
    expected = {(number, label_cell(labels[row])) for row, number in bates.items()}
    for name in (INDEX_CSV, INDEX_DAT):
        lines = folder.columns(name, ("BEGATTACH", "RESPONSIVE"))
        if lines is not None and (wrong := expected.symmetric_difference(lines)):
            folder.fault(name, f"differs from the signed labels, first at {min(wrong)[0][:50]}")
    names = {name for seal in seals.documents for name in (seal.file, seal.text) if name}
    for name in folder.files:
        subfolder, _, file = name.partition("/")
        if subfolder in (formats.NATIVES, formats.TEXT) and NUMBERED.fullmatch(file):
            names.add(name)
    return names | {INDEX_CSV, INDEX_DAT}


def stand_ins(receipt: Receipt, report: Mapping[str, Any]) -> dict[int, Entry]:
    """Return made-up documents to count in place of responsive ones that carry no text.

    The bound on recall counts copies by their text, which only a parser could recover. So the
    stand-ins have as many copies and near copies as `report` states. Equal files are copies
    whatever it states. Returns nothing if every document has its text.
    """
    settled = {decision.row for decision in receipt.closing.decisions if decision.settled}
    responsive = {row: receipt.received[row] for row in settled.intersection(receipt.received)}
    if all(has_text(document) or document.kind == "row" for document in responsive.values()):
        return {}
    try:
        stated = msgspec.convert(report.get("audit"), _StatedCopies)
    except ValueError:  # a bad count will differ from this one, and so be named
        stated = _StatedCopies()
    hashes = {row: sha256_of(entry) + entry.kind.encode() for row, entry in responsive.items()}
    distinct = {sha256: at for at, sha256 in enumerate(dict.fromkeys(hashes.values()))}
    unequal_copies = max(stated.copies - (len(responsive) - len(distinct)), 0)
    made_up: dict[int, Entry] = {}
    for row, document in responsive.items():
        # Copies share their subject and their body, and near copies only their body.
        content = hashes[row]
        subject = max(distinct[content], unequal_copies)
        body = max(distinct[content], unequal_copies + stated.near_copies)
        part = Part(document.id, "text", content, 0, {"Subject": str(subject)}, f"word{body}")
        made_up[row] = with_text(Document(document.id, content, "text"), [part])
    return made_up


# Report 1

_OLD_REPORT = (
    "Of report.json, which is of format 1, only the headline, the bound and the main counts are "
    "checked."
)
# The figures that can still be worked out as that format meant them.
_COUNTS = """outcome security documents disclosed disputed overturned uncertified textless
    textless_withheld partly_read privileged redacted clawed_back left_out sample_size produced"""
_SECTIONS = {
    "headline": "found delivered withheld_as_privileged possibly_missed",
    "audit": """recall_at_least confidence withheld_at_most missed_at_most responsive privileged
        copies population sample sample_hits target reached""",
    "cost": "parties colluders security",
}


def comparable_figures(
    report: dict[str, Any], expected: dict[str, Any], result: Result
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a stored report and today's, cut down to the figures that mean the same in both."""
    if not _is_old_report(report, result):
        return report, expected
    if audit := expected["audit"]:
        distinct = audit["responsive"]
        counts = {"found": distinct + audit["privileged"], "delivered": distinct}
        expected = expected | {"headline": expected["headline"] | counts}
    return _figures_of_report_1(report), _figures_of_report_1(expected)


def _is_old_report(report: Mapping[str, Any], result: Result) -> bool:
    return result.matter is not None and result.matter.format <= 2 and report.get("format") == 1


def _figures_of_report_1(report: dict[str, Any]) -> dict[str, Any]:
    def only(names: str, figures: Any) -> Any:
        if not isinstance(figures, dict):
            return figures
        return {name: figures[name] for name in names.split() if name in figures}

    sections = {section: only(names, report.get(section)) for section, names in _SECTIONS.items()}
    return only(_COUNTS, report) | sections


def not_checked(result: Result, report: Mapping[str, Any]) -> list[str]:
    """Return a sentence on each thing that cannot be checked because the production is old."""
    sentences = []
    if lacks_sealed_text(result):
        sentences.append(_NO_SEALED_TEXT)
        if result.audit:
            sentences.append(_COPIES)
    if _is_old_report(report, result):
        sentences.append(_OLD_REPORT)
    return sentences
