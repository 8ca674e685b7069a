"""Working the result out again from checked evidence, and comparing the production with it.

No document is parsed. The report's figures are compared, and its sentences are not.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import msgspec

from launch.engine import Cost
from launch.production import contents, formats, old_formats
from launch.production.clawbacks import Clawback, clawed_back, places_in
from launch.production.formats import Grounds, Seals, Signed
from launch.production.reading import UntrustedFolder
from launch.receipt import Receipt
from launch.reporting.summary import verdict
from launch.result import Result, make_result
from launch.session.matter_file import Matter
from protocol.errors import LOCAL_FAULTS
from protocol.features.featuriser import Featuriser, digest
from protocol.features.table import TableFeaturiser
from protocol.messaging.messages import Closing
from protocol.messaging.privilege import Logged
from protocol.sealing import Document
from protocol.shelf import Entry

_SOURCE = "what the record and the sealed documents give"
_IN_ANY_PRODUCTION = {
    *(formats.MANIFEST, formats.MATTER, formats.RECORD, formats.SEALS, formats.CLAWBACKS),
    *(formats.FEATURISER, formats.DOCUMENTS, formats.REVIEW, formats.PRIVILEGE_LOG),
    *(formats.REPORT_JSON, formats.REPORT_HTML),
}
# These are spelt out apart from the fields that are written. If a release adds a field, it must
# not be required here, or no stored production would verify.
_REQUIRED_IN_INDEX = """BEGBATES ENDBATES DOCID FROM TO CC BCC DATE SUBJECT MESSAGEID ATTACHNAMES
    ATTACHCOUNT NATIVEPATH TEXTPATH MD5 SHA256 RESPONSIVE BEGATTACH ENDATTACH PARENTBATES CUSTODIAN
    ALLCUSTODIANS FOLDER DUPLICATES FILENAME TIMEZONE PRIVILEGE CONFIDENTIALITY"""
_REQUIRED_IN_LOG = (
    *("control number", "kind", "date", "author", "to", "cc", "bcc", "custodian", "basis"),
    *("description", "treatment", "extent", "bates", "upheld", "responsive", "note"),
)
_NOT_CHECKED = (
    "The wording of report.html, of report.json and of the load files' FILETYPE is checked only "
    "against the manifest, and so are the figures in report.html: rely on those that are printed "
    "here. The cost, the count of unneeded documents, the classifier, the ids of documents that "
    "were set aside, the first Bates number and the report's date are not in the record. The "
    "requester states all these, and nothing checks them."
)


@dataclass(frozen=True)
class CheckedEvidence:
    """What a folder holds, once `checks` has found no fault in it."""

    matter: Matter
    signed: Signed
    grounds: Grounds
    seals: Seals
    documents: dict[int, Entry]
    featuriser: Featuriser
    log: list[Logged]
    clawbacks: list[Clawback]


@dataclass(frozen=True)
class Recount:
    """The result that follows from the evidence."""

    result: Result
    bates: dict[int, str]
    """By row, the first Bates number of each document or of its placeholder."""
    not_checked: str
    """In words, whatever rests on the requester's signature alone."""


class _StatedByRequester(msgspec.Struct):
    """All of a report that the record does not determine."""

    cost: Cost
    unneeded: int
    classifier: list[int] | None = None


def recount(folder: UntrustedFolder, evidence: CheckedEvidence) -> Recount | None:
    """Work the result out, and note as a fault whatever in the folder disagrees with it.

    Returns None, with a fault, if no result can be worked out.
    """
    if digest(evidence.featuriser) != evidence.grounds.featuriser:
        folder.fault(formats.FEATURISER, "not the one that the parties signed")
        return None
    if (data := folder.read(formats.REPORT_JSON)) is None:
        return None
    try:
        report = msgspec.convert(json.loads(data, object_pairs_hook=_distinct), dict[str, Any])
        stated = msgspec.convert(report, _StatedByRequester)
    except (ValueError, RecursionError) as error:
        folder.damaged(formats.REPORT_JSON, error)
        return None
    try:
        result = _result(evidence, stated, report)
        verdict(result)  # facts that cannot be put into words do not fit together either
        expected = msgspec.json.decode(msgspec.json.encode(result.requesters_json()))
        wrong_figures = [*_differences(*old_formats.comparable_figures(report, expected, result))]
    except LOCAL_FAULTS:
        raise
    except Exception as error:  # the policies take a record's facts to fit together
        folder.fault(formats.RECORD, f"no result follows from its facts: {error!r:.200}")
        return None
    for fault in wrong_figures:
        folder.fault(formats.REPORT_JSON, fault)
    bates = _first_numbers(result, evidence.seals)
    _check_files(folder, result, evidence.seals, bates)
    not_checked = " ".join([_NOT_CHECKED, *old_formats.not_checked(result, report)])
    return Recount(result, bates, not_checked)


def _result(
    evidence: CheckedEvidence, stated: _StatedByRequester, report: dict[str, Any]
) -> Result:
    """Rebuild what the requester held at the end, and make the result as the requester did."""
    signed, grounds, seals = evidence.signed, evidence.grounds, evidence.seals
    set_aside = {document.row: Document(document.id, b"") for document in seals.set_aside}
    documents = evidence.documents | set_aside
    closing = Closing(
        grounds.outcome,
        disclosed=sorted([*documents, *(place.row for place in places_in(evidence.clawbacks))]),
        decisions=signed.decisions,
        uncertified=grounds.uncertified,
        produced=grounds.produced,
        audit=grounds.audit,
        sample=grounds.sample,
        record=signed.record,
        left_out=grounds.left_out,
    )
    receipt = Receipt(
        documents=signed.verdict.documents,
        featuriser=evidence.featuriser,
        closing=closing,
        received=documents,
        unneeded=stated.unneeded,
        classifier=stated.classifier,
        textless=grounds.textless_rows,
        keys={seal.row: bytes.fromhex(seal.key) for seal in seals.seals},
        privilege_log=evidence.log,
        matter=evidence.matter,
        partly_read=grounds.partly_read,
    )
    receipt = clawed_back(receipt, evidence.clawbacks)
    responsive = {decision.row for decision in signed.decisions if decision.settled} & {*documents}
    stand_ins = old_formats.stand_ins({row: documents[row] for row in responsive}, report)
    result = make_result(
        msgspec.structs.replace(receipt, received=receipt.received | stand_ins),
        {document.id: at for at, document in enumerate(seals.shown)},
        stated.cost.among(evidence.matter.committee),
        [],
    )
    # The stand-ins were only to be counted.
    deliveries = [replace(shown, document=documents[shown.row]) for shown in result.deliveries]
    return replace(result, deliveries=deliveries, receipt=receipt)


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Readers of JSON disagree on what a repeated name means."""
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a name is repeated")
    return members


def _differences(report: dict[str, Any], expected: dict[str, Any], path: str = "") -> Iterator[str]:
    for name in dict.fromkeys([*expected, *report]):
        stated, right = report.get(name, msgspec.UNSET), expected.get(name, msgspec.UNSET)
        if isinstance(stated, dict) and isinstance(right, dict):
            yield from _differences(stated, right, f"{path}{name}.")
        elif stated != right and not (_is_wording(stated) and _is_wording(right)):
            yield f"{path}{name[:40]} is {stated!s:.40}, but the record gives {right!s:.40}"


def _is_wording(value: object) -> bool:
    """A sentence may be added, dropped or reworded from release to release."""
    return value is msgspec.UNSET or (isinstance(value, str) and " " in value)


def _first_numbers(result: Result, seals: Seals) -> dict[int, str]:
    bates = {seal.row: PurePosixPath(seal.file).stem for seal in seals.seals if seal.file}
    # The lines of clawbacks come last in the log, and have no sealed entry.
    for line, entry in zip(result.privilege_log, seals.entries, strict=False):
        if entry.substitute:
            bates[line.row] = PurePosixPath(entry.substitute.file).stem
    for line in result.privilege_log:
        if line.clawed_back:
            bates[line.row] = contents.bates_number(seals.stamps.prefix, line.clawed_back[0])
    return bates


def _check_files(
    folder: UntrustedFolder, result: Result, seals: Seals, bates: dict[int, str]
) -> None:
    """The folder has the files that follow from the result, and no others."""
    folder.require(formats.REPORT_HTML)
    belonging = set(_IN_ANY_PRODUCTION)
    if old_formats.lacks_sealed_text(result):
        belonging |= old_formats.check_without_sealed_text(folder, result, seals, bates)
    elif not isinstance(result.featuriser, TableFeaturiser):
        belonging |= _check_families(folder, result, seals)
    log = contents.log_csv(contents.log_lines(result, bates))
    folder.compare_columns(formats.PRIVILEGE_LOG, log, _REQUIRED_IN_LOG, "what the court sealed")
    for name in sorted(folder.files - belonging):
        folder.fault(name, "added: a production has no such file")


def _check_families(folder: UntrustedFolder, result: Result, seals: Seals) -> set[str]:
    """Compare the numbered files and the load files, and return their names."""
    names, index = set(), list[list[str]]()
    for family in contents.families(result, seals.stamps):
        for name, data in family.files():
            names.add(name)
            folder.compare(name, data, _SOURCE)
        index += contents.index_lines(family, result)
    for name, data in contents.load_files(index):
        names.add(name)
        folder.compare_columns(name, data, _REQUIRED_IN_INDEX.split(), _SOURCE)
    return names
