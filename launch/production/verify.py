"""Checks a production against its signed record, offline.

The checks of its contents rest on the parties' signatures, and so hold against the requester too.
Wording is held only to the manifest, and no document is parsed.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from launch.matter.agreement import Matter
from launch.production import files, manifest
from launch.production.clawback import Clawback, Clawbacks, Place, places_in
from launch.production.comparing import first_numbers, lacks_sealed_text
from launch.production.files import DOCUMENTS, PRIVILEGE_LOG, REVIEW
from launch.production.manifest import (
    CLAWBACKS,
    FEATURISER,
    MANIFEST,
    MATTER,
    RECORD,
    SEALS,
    Seal,
    Stamps,
)
from launch.production.numbering import NUMBERED, ORIGINALS, REDACTED, native_path
from launch.production.reading import Folder
from launch.production.recount import Evidence, Recounted, recount
from launch.production.rows import row_faults
from launch.production.signed import Signed, Verdict
from launch.result import Result
from protocol import roles
from protocol.errors import BadInput
from protocol.features import featuriser as featurisers
from protocol.features.featuriser import Featuriser
from protocol.features.table import TableFeaturiser
from protocol.limits import MAX_PARCEL_BYTES
from protocol.messaging import record
from protocol.messaging.privilege import Logged
from protocol.messaging.record import Record, disclosed_digest
from protocol.sealing import Document, text_of
from protocol.shelf import Entry, Filed, Span

_REQUESTERS_WORD = (
    "The wording of report.html, of report.json and of the load files' FILETYPE is checked only "
    "against the manifest, and so are the figures in report.html: rely on those that are printed "
    "here. The cost, the count of unneeded documents, the classifier, the ids of documents that "
    "were set aside, the first Bates number and the report's date are not in the record. All "
    "these are the requester's word."
)
_RECORD_1 = (
    "The record is of format 1, which lacks the policy and the list of documents with no text. So "
    "it cannot show that the reports' figures or any bound on recall are right, nor the load "
    "files and extracted text. Those are the requester's word."
)
_NO_SEALED_TEXT = (
    "These documents were sealed without their text, and none is parsed here. So text/, natives/, "
    "the numbering and the load files, but for their labels, are the requester's word too."
)
_COPIES = (
    "So is the count of near copies, and of copies whose bytes differ. The bound rests on that "
    "count, and would be lower if there were more."
)
_REPORT_1 = (
    "Of report.json, which is of format 1, only the headline, the bound and the main counts are "
    "checked."
)


@dataclass(frozen=True)
class Findings:
    faults: list[str]
    matter: Matter | None
    verdict: Verdict | None
    """None if there is any fault, so that nothing doubtful is quoted as signed."""
    result: Result | None = None
    """Worked out again from the record. None too if that is of format 1."""
    stamps: Stamps = Stamps()  # noqa: RUF009
    clawbacks: Sequence[Clawback] = ()
    documents: Sequence[Entry] = ()
    not_checked: str = ""
    """In words, whatever rests on the requester's signature alone."""
    bates: Mapping[int, str] = field(default_factory=dict)
    """With a `result`: by row, each document's first number."""


def verify(folder: Path, matter: Matter | Path | None = None) -> list[str]:
    """What was altered. Without one's own `matter`, it does not show who signed."""
    return examine(folder, matter).faults


def examine(path: Path, own: Matter | Path | None = None) -> Findings:
    own = own if own is None or isinstance(own, Matter) else Matter.load(Path(own))
    folder = Folder(Path(path))
    if not folder.files & {MANIFEST, MATTER, RECORD, SEALS}:
        raise BadInput(f"{path}: not a production: it has no {MANIFEST} and no {RECORD}")
    listed = folder.parsed(MANIFEST, manifest.Manifest, manifest.FORMAT)
    if listed and not own and not {MATTER, RECORD, SEALS} & {*folder.files, *listed.files}:
        raise BadInput(f"{path}: there is no record to check; a single party's run makes none")

    copy = _matters_copy(folder)
    if own and copy and own.digest != copy.digest:
        folder.fault(MATTER, "not the matter file that you gave")
    matter = own or copy
    signed = _checked_record(folder, matter)
    featuriser = _checked_featuriser(folder, matter)
    if sealed := folder.parsed(SEALS, manifest.Seals, manifest.SEALS_FORMAT):
        documents = _checked_documents(folder, sealed.seals, featuriser)
        _check_places(folder, sealed)
        _check_nothing_slipped_in(folder, sealed.seals)
    clawbacks = _checked_clawbacks(folder, matter)
    if sealed and signed:
        _check_disclosed_set(folder, sealed.seals, signed, places_in(clawbacks))
        if sorted(one.row for one in sealed.set_aside) != [*dict(signed.verdict.set_aside)]:
            folder.fault(SEALS, "the rows that it sets aside are not the signed ones")
        _check_review(folder, sealed, signed, matter)
    if signed and not signed.grounds and RECORD not in folder.named:
        _check_privilege_log(folder, signed)
    recounted = None
    if sealed and signed and signed.grounds and featuriser and matter and not folder.faults:
        log = _checked_entries(folder, sealed.entries, signed)
        evidence = Evidence(matter, signed, sealed, documents, featuriser, log, clawbacks)
        recounted = None if folder.faults else recount(folder, evidence, signed.grounds)
    if listed:
        _check_manifest(folder, listed, matter)
    if folder.faults or not signed or not sealed:
        return Findings(folder.faults, matter, None)
    result = recounted.result if recounted else None
    held = sealed.stamps, clawbacks, [*documents.values()]
    bates = first_numbers(result, sealed) if result else {}
    return Findings([], matter, signed.verdict, result, *held, _not_checked(recounted), bates)


def _not_checked(recounted: Recounted | None) -> str:
    if not recounted:
        return _RECORD_1
    said = [_REQUESTERS_WORD]
    if lacks_sealed_text(recounted.result):
        said += [_NO_SEALED_TEXT, *[_COPIES] * bool(recounted.result.audit)]
    return " ".join(said + [_REPORT_1] * recounted.has_outdated_report)


def _matters_copy(folder: Folder) -> Matter | None:
    if folder.has(MATTER):
        try:
            return Matter.load(folder.path / MATTER)
        except Exception:  # a damaged certificate raises more than ValueError
            folder.fault(MATTER, "damaged: not a sound matter file")
    return None


def _checked_record(folder: Folder, matter: Matter | None) -> Signed | None:
    if (found := folder.parsed(RECORD, Record, record.FORMAT)) is None:
        return None
    try:
        if matter:
            for fault in record.record_faults(found, matter.digest, matter.party_keys):
                folder.fault(RECORD, fault)
        signed = Signed.of(found)
        for fault in dict.fromkeys(row_faults(signed)):
            folder.fault(RECORD, fault)
        return signed
    except (ValueError, TypeError, RecursionError) as error:
        folder.fault(RECORD, f"damaged: {error}")
        return None


def _check_manifest(folder: Folder, listed: manifest.Manifest, matter: Matter | None) -> None:
    if matter and listed.signature is None:
        if not matter.agreement.rehearsal:
            folder.fault(MANIFEST, "not signed, though a real matter's must be")
    elif matter and not listed.is_signed_by(matter.public_key(roles.REQUESTER)):
        folder.fault(MANIFEST, "not as signed by the requester")
    # A file that the record has already spoken against needs no second, weaker line.
    named = set(folder.named)
    for name, expected in listed.files.items():
        if name not in named and folder.sha256(name) not in (None, expected):
            folder.fault(name, "altered: its SHA-256 is not the manifest's")
    for name in sorted(folder.files - {MANIFEST, *listed.files, *named}):
        folder.fault(name, "added: the manifest does not list it")


def _checked_clawbacks(folder: Folder, matter: Matter | None) -> list[Clawback]:
    found = folder.parsed(CLAWBACKS, Clawbacks, 1) if CLAWBACKS in folder.files else None
    if not (found and matter):
        return []
    for fault in filter(None, (one.fault(matter) for one in found.clawbacks)):
        folder.fault(CLAWBACKS, fault)
    return found.clawbacks


def _checked_entries(
    folder: Folder, entries: list[manifest.SealedEntry], signed: Signed
) -> list[Logged]:
    """The log. Each line, with its substitute, must seal to the hash that the parties signed."""
    if not len(entries) == len(signed.entries) == len(signed.rulings):
        folder.fault(SEALS, "it does not have the court's entry for each ruling")
        return []
    log = []
    for one, ruled, expected in zip(entries, signed.rulings, signed.entries, strict=True):
        rest, named = None, one.substitute
        if named and (rest := _read_document(folder, named)) is None:
            continue
        line = Logged(
            ruled.row, ruled.responsive, ruled.upheld, one.entry, rest, bytes.fromhex(one.key)
        )
        if manifest.sealed_hash(line.paper, line.key) != expected:
            where = named.file if named else SEALS
            or_text = _or_its_text(named) if named else ""
            folder.fault(where, f"not what the court approved for row {ruled.row}{or_text}")
        log.append(line)
    return log


def _check_disclosed_set(
    folder: Folder, seals: list[Seal], signed: Signed, gone: Sequence[Place] = ()
) -> None:
    verdict = signed.verdict
    present: list[Seal | Place] = [*seals, *gone]
    hashes = [*((one.row, one.sealed_sha256) for one in present), *verdict.set_aside]
    listed = sorted((row, bytes.fromhex(sealed)) for row, sealed in hashes)
    if (len(listed), disclosed_digest(listed)) == (verdict.disclosed, verdict.disclosed_digest):
        return
    rows = Counter(one.row for one in present)
    faults = [
        *(f"row {row} was disclosed but is left out" for row in sorted(signed.rows - set(rows))),
        *(f"row {row} was added" for row in rows if row not in signed.rows),
        *(f"row {row} is listed more than once" for row in rows if rows[row] > 1),
    ]
    # One digest covers all the hashes, so it cannot tell which was replaced.
    for fault in faults or ["its hashes are not the signed ones, so a document was replaced"]:
        folder.fault(SEALS, fault)


def _checked_featuriser(folder: Folder, matter: Matter | None) -> Featuriser | None:
    if (data := folder.read(FEATURISER, featurisers.MAX_FILE_BYTES)) is None:
        return None
    try:
        featuriser = featurisers.featuriser_from_bytes(data, FEATURISER)
        digest = featurisers.digest(featuriser)
    except (BadInput, OverflowError, UnicodeError):
        folder.fault(FEATURISER, "damaged")
        return None
    if matter and digest not in (matter.agreement.featurisers or [digest]):
        folder.fault(FEATURISER, "not the one that the matter file pins")
    return featuriser


def _checked_documents(
    folder: Folder, seals: list[Seal], featuriser: Featuriser | None
) -> dict[int, Entry]:
    """By row, those that could be read. They are left in their files."""
    rows, originals, documents = [], [], dict[int, Entry]()
    for one in seals:
        if one.file is None:
            rows.append(Document(one.id, bytes.fromhex(one.content or ""), one.kind, one.about))
            documents[one.row] = rows[-1]
            if not one.holds(rows[-1]):
                folder.fault(SEALS, f"row {one.row} ({one.id}) is not as it was deposited")
        elif document := _read_document(folder, one):
            original = Span.of(document.content, str(folder.path / one.file))
            text = Span.of(document.text, str(folder.path / one.text)) if one.text else None
            documents[one.row] = Filed(one.id, one.kind, one.about, original, text)
            if one.holds(document):
                originals.append((one.id, one.file, original.sha256.hex()))
            else:
                what = f"not the document that was deposited as {one.id}{_or_its_text(one)}"
                folder.fault(one.file, what)
    if isinstance(featuriser, TableFeaturiser):
        if len(rows) < len(seals):
            folder.fault(SEALS, "it lists files, but the matter is about a table")
        try:
            folder.compare(DOCUMENTS, files.rows_csv(rows, featuriser), "the sealed rows")
        except ValueError:
            folder.fault(SEALS, f"its rows do not have the columns of {FEATURISER}")
    elif featuriser is not None:
        if rows:
            folder.fault(SEALS, "it lists documents without their files")
        elif len(originals) == len(seals):  # else the original is at fault, not its line
            folder.compare(DOCUMENTS, files.originals_csv(originals), "the sealed documents")
    return documents


def _read_document(folder: Folder, named: Seal | manifest.Substitute) -> Document | None:
    content = folder.read(named.file or "", MAX_PARCEL_BYTES)
    text = folder.read(named.text, MAX_PARCEL_BYTES) if named.text else b""
    if content is None or text is None:
        return None
    document = Document(named.id, content, named.kind, named.about, text)
    try:
        if named.text:
            text_of(document)
    except ValueError as error:
        folder.fault(named.text or "", f"damaged: {error}")
        return None
    return document


def _or_its_text(named: Seal | manifest.Substitute) -> str:
    """One hash covers both files."""
    return f", or {named.text} is not its sealed text" if named.text else ""


def _check_places(folder: Folder, sealed: manifest.Seals) -> None:
    """Each original and substitute is where people will look for it, under a number of its own."""
    numbers = Counter(PurePosixPath(one.file).stem for one in sealed.documents if one.file)
    for one in sealed.documents:
        if one.file:
            path, home = PurePosixPath(one.file), ORIGINALS if isinstance(one, Seal) else REDACTED
            places = [native_path(path.stem, one.kind, id_) for id_ in (one.id, "")]
            places = places if home == ORIGINALS else [f"{REDACTED}/{path.stem}.zip"]
            if not NUMBERED.fullmatch(path.name) or one.file not in places:
                folder.fault(one.file, f"moved: it belongs in {home}/, under its Bates number")
            elif numbers[path.stem] > 1:
                folder.fault(one.file, "its Bates number is given to more than one document")


def _check_nothing_slipped_in(folder: Folder, seals: list[Seal]) -> None:
    sealed = {one.file for one in seals}
    for name in sorted(folder.files):
        if name.startswith(f"{ORIGINALS}/") and name not in sealed:
            folder.fault(name, "added: it is not a disclosed document")


def _check_review(
    folder: Folder, sealed: manifest.Seals, signed: Signed, matter: Matter | None
) -> None:
    # Up to format 2 of the seals, it left out what was set aside. Their number is not signed.
    is_early = not (matter and matter.format > 2) and not any(one.text for one in sealed.seals)
    listed, labels = (
        sealed.seals if is_early and sealed.format <= 2 else sealed.shown,
        signed.labels,
    )
    expected = files.review_csv((one.id, labels[one.row]) for one in listed if one.row in labels)
    folder.compare_fields(REVIEW, expected, files.REVIEW_FIELDS, "the signed decisions")


def _check_privilege_log(folder: Folder, signed: Signed) -> None:
    """Of format 1, whose record has only the rulings."""
    if (log := folder.read(PRIVILEGE_LOG)) is None:
        return
    try:
        logged = files.rulings_in(log)
        ruled = [(one.row, one.upheld, one.responsive) for one in signed.rulings]
        if sorted(row for row, upheld, _ in logged if upheld) != sorted(signed.verdict.privileged):
            folder.fault(PRIVILEGE_LOG, "its upheld claims are not the signed ones")
        elif ruled and logged != ruled:
            folder.fault(PRIVILEGE_LOG, "its rulings are not the signed ones")
    except ValueError:
        folder.fault(PRIVILEGE_LOG, "damaged")
