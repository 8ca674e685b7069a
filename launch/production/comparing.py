"""Holding a production's text, natives, load files and log to what is sealed.

Lists are compared field by field, so a column that a later release adds breaks nothing.
"""

from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from launch.files import csv_bytes
from launch.production import files, load_files, manifest
from launch.production.assembly import REPORT_HTML, REPORT_JSON, family_files, log_of
from launch.production.load_files import INDEX_CSV, INDEX_DAT
from launch.production.manifest import Seals
from launch.production.numbering import NATIVES, NUMBERED, TEXT, bates_numbers, families
from launch.production.reading import Folder
from launch.result import Result
from protocol.features.table import TableFeaturiser
from protocol.shelf import has_text

_SOURCE = "what the record and the sealed documents give"
_ALWAYS = (
    *(manifest.MANIFEST, manifest.MATTER, manifest.RECORD, manifest.SEALS, manifest.FEATURISER),
    *(files.DOCUMENTS, files.REVIEW, files.PRIVILEGE_LOG, REPORT_JSON, REPORT_HTML),
)
# These two belong to the stored format: a production that lacks one of them does not verify.
_INDEX_FACTS = """BEGBATES ENDBATES DOCID FROM TO CC BCC DATE SUBJECT MESSAGEID ATTACHNAMES
    ATTACHCOUNT NATIVEPATH TEXTPATH MD5 SHA256 RESPONSIVE BEGATTACH ENDATTACH PARENTBATES CUSTODIAN
    ALLCUSTODIANS FOLDER DUPLICATES FILENAME TIMEZONE PRIVILEGE CONFIDENTIALITY"""
_LOG_FACTS = (
    *("control number", "kind", "date", "author", "to", "cc", "bcc", "custodian", "basis"),
    *("description", "treatment", "extent", "bates", "upheld", "responsive", "note"),
)
_READERS = {INDEX_CSV: files.csv_lines, INDEX_DAT: load_files.dat_lines}


def lacks_sealed_text(result: Result) -> bool:
    """Whether it holds a document of format 1 or 2, whose parts only a parser could tell."""
    held = [one.document for one in result.production]
    held += [line.substitute for line in result.privilege_log if line.substitute]
    return not isinstance(result.featuriser, TableFeaturiser) and not all(map(has_text, held))


def first_numbers(result: Result, sealed: Seals) -> dict[int, str]:
    """By row, the Bates number under which the production has a document or its placeholder."""
    named = {one.row: one.file for one in sealed.seals if one.file}
    entries = zip(result.privilege_log, sealed.entries, strict=False)  # clawbacks come after those
    named |= {line.row: one.substitute.file for line, one in entries if one.substitute}
    return {row: PurePosixPath(file).stem for row, file in named.items()} | {
        line.row: bates_numbers(sealed.stamps.prefix, 1, line.clawed_back[0])[0]
        for line in result.privilege_log
        if line.clawed_back
    }


def check_contents(folder: Folder, result: Result, sealed: Seals) -> None:
    expected, bates = {*_ALWAYS, manifest.CLAWBACKS}, first_numbers(result, sealed)
    folder.has(REPORT_HTML)
    if lacks_sealed_text(result):
        expected |= _check_labels(folder, result, sealed, bates)
    elif not isinstance(result.featuriser, TableFeaturiser):
        expected |= _check_parts(folder, result, sealed)
    log = csv_bytes(files.LOG_FIELDS, log_of(result, bates))
    folder.compare_fields(files.PRIVILEGE_LOG, log, _LOG_FACTS, "what the court sealed")
    for name in sorted(folder.files - expected):
        folder.fault(name, "added: a production has no such file")


def _check_parts(folder: Folder, result: Result, sealed: Seals) -> set[str]:
    """Gives the names of the files that belong."""
    caption = result.matter and result.matter.agreement.caption
    names, lines = {*_READERS}, list[list[str]]()
    for family in families(result, sealed.stamps):
        for name, data in family_files(family):
            names.add(name)
            folder.compare(name, data, _SOURCE)
        lines += load_files.index_lines(family, caption.legend if caption else "")
    for name, data in load_files.indexes(lines):
        folder.compare_fields(name, data, _INDEX_FACTS.split(), _SOURCE, _READERS[name])
    return names


def _check_labels(
    folder: Folder, result: Result, sealed: Seals, bates: Mapping[int, str]
) -> set[str]:
    """All that the load files can be held to without parsing. Gives the names that belong."""
    labels = {one.row: one.decision.settled if one.decision else None for one in result.production}
    labels = {line.row: line.responsive for line in result.privilege_log} | labels
    expected = {(number, str(files.digit(labels[row]))) for row, number in bates.items()}
    for name, read in _READERS.items():
        lines = folder.fields(name, ("BEGATTACH", "RESPONSIVE"), read)
        if lines is not None and (wrong := expected.symmetric_difference(lines)):
            folder.fault(name, f"differs from the signed labels, first at {min(wrong)[0][:50]}")
    named = {name for one in sealed.documents for name in (one.file, one.text) if name}
    return {*_READERS, *named, *_numbered(folder.files)}


def _numbered(names: Iterable[str]) -> Iterable[str]:
    for name in names:
        within, _, file = name.partition("/")
        if within in (NATIVES, TEXT) and NUMBERED.fullmatch(file):
            yield name
