"""The checks that rest on the parties' signatures, and so hold against the requester too."""

import hashlib
from collections import Counter
from itertools import zip_longest
from pathlib import PurePosixPath

from launch.matter.agreement import Matter
from launch.production import listings
from launch.production.bates import NUMBERED, ORIGINALS, native_path
from launch.production.listings import DOCUMENTS, PRIVILEGE_LOG, REVIEW
from launch.production.manifest import FEATURISER
from launch.production.reading import Folder
from launch.production.seals import SEALS, Seal
from launch.production.signed import Signed
from protocol.errors import BadInput
from protocol.features import featuriser as featurisers
from protocol.features.featuriser import Featuriser
from protocol.features.table import TableFeaturiser
from protocol.limits import MAX_PARCEL_BYTES
from protocol.messaging.record import disclosed_digest
from protocol.sealing import Document


def check_disclosed_set(folder: Folder, seals: list[Seal], signed: Signed) -> None:
    listed = sorted((one.row, bytes.fromhex(one.sealed_sha256)) for one in seals)
    verdict = signed.verdict
    if (len(listed), disclosed_digest(listed)) == (verdict.disclosed, verdict.disclosed_digest):
        return
    rows = Counter(one.row for one in seals)
    faults = [
        *(f"row {row} was disclosed but is left out" for row in sorted(signed.rows - set(rows))),
        *(f"row {row} was added" for row in rows if row not in signed.rows),
        *(f"row {row} is listed more than once" for row in rows if rows[row] > 1),
    ]
    # One digest covers all the hashes, so it cannot tell which was replaced.
    for fault in faults or ["its hashes are not the signed ones, so a document was replaced"]:
        folder.fault(SEALS, fault)


def checked_featuriser(folder: Folder, matter: Matter | None) -> Featuriser | None:
    if (data := folder.read(FEATURISER, featurisers.MAX_FILE_BYTES)) is None:
        return None
    try:
        featuriser = featurisers.featuriser_from_bytes(data, FEATURISER)
        digest = featurisers.digest(featuriser)
    except (BadInput, OverflowError, UnicodeError):
        folder.fault(FEATURISER, "damaged")
        return None
    if matter and matter.agreement.featuriser not in (None, digest):
        folder.fault(FEATURISER, "not the one that the matter file pins")
    return featuriser


def checked_documents(
    folder: Folder, seals: list[Seal], featuriser: Featuriser | None
) -> dict[int, Document]:
    """By row, those that could be read."""
    rows, originals, documents = [], [], {}
    for one in seals:
        if one.file is None:
            rows.append(Document(one.id, bytes.fromhex(one.content or ""), one.kind))
            documents[one.row] = rows[-1]
            if not one.holds(rows[-1].content):
                folder.fault(SEALS, f"row {one.row} ({one.id}) is not as it was deposited")
        elif (content := folder.read(one.file, MAX_PARCEL_BYTES)) is not None:
            documents[one.row] = Document(one.id, content, one.kind)
            if one.holds(content):
                originals.append((one.id, one.file, hashlib.sha256(content).hexdigest()))
            else:
                folder.fault(one.file, f"not the document that was deposited as {one.id}")
    if isinstance(featuriser, TableFeaturiser):
        if len(rows) < len(seals):
            folder.fault(SEALS, "it lists files, but the matter is about a table")
        try:
            compare(folder, DOCUMENTS, listings.rows_csv(rows, featuriser), "the sealed rows")
        except ValueError:
            folder.fault(SEALS, f"its rows do not have the columns of {FEATURISER}")
    elif featuriser is not None:
        if rows:
            folder.fault(SEALS, "it lists documents without their files")
        elif len(originals) == len(seals):  # else the original is at fault, not its line
            compare(folder, DOCUMENTS, listings.originals_csv(originals), "the sealed documents")
    return documents


def check_places(folder: Folder, seals: list[Seal]) -> None:
    """Each original is where people will look for it, under a number of its own."""
    numbers = Counter(PurePosixPath(one.file).stem for one in seals if one.file)
    for one in seals:
        if one.file:
            path = PurePosixPath(one.file)
            if not NUMBERED.fullmatch(path.name) or one.file != native_path(path.stem, one.kind):
                folder.fault(one.file, f"moved: it belongs in {ORIGINALS}/, under its Bates number")
            elif numbers[path.stem] > 1:
                folder.fault(one.file, "its Bates number is given to more than one document")


def check_nothing_slipped_in(folder: Folder, seals: list[Seal]) -> None:
    sealed = {one.file for one in seals}
    for name in sorted(folder.files):
        if name.startswith(f"{ORIGINALS}/") and name not in sealed:
            folder.fault(name, "added: it is not a disclosed document")


def check_review(folder: Folder, seals: list[Seal], signed: Signed) -> None:
    labels = signed.labels
    reviews = ((one.id, labels[one.row]) for one in seals if one.row in labels)
    compare(folder, REVIEW, listings.review_csv(reviews), "the signed decisions")


def check_privilege_log(folder: Folder, signed: Signed) -> None:
    if (log := folder.read(PRIVILEGE_LOG)) is None:
        return
    try:
        logged = listings.rulings_in(log)
        ruled = [(one.row, one.upheld, one.responsive) for one in signed.rulings]
        if sorted(row for row, upheld, _ in logged if upheld) != sorted(signed.verdict.privileged):
            folder.fault(PRIVILEGE_LOG, "its upheld claims are not the signed ones")
        elif (ruled or signed.grounds) and logged != ruled:
            folder.fault(PRIVILEGE_LOG, "its rulings are not the signed ones")
    except ValueError:
        folder.fault(PRIVILEGE_LOG, "damaged")


def compare(folder: Folder, name: str, expected: bytes, source: str) -> None:
    if (found := folder.read(name)) is not None and found != expected:
        pairs = zip_longest(found.splitlines(keepends=True), expected.splitlines(keepends=True))
        line = next(at for at, (one, other) in enumerate(pairs, 1) if one != other)
        folder.fault(name, f"differs from {source}, first at line {line}")
