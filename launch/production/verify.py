"""Checks a production against its signed record, offline."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from launch.matter.agreement import Matter
from launch.production import contents, manifest, seals
from launch.production.manifest import MANIFEST, MATTER, RECORD, Manifest
from launch.production.reading import Folder
from launch.production.recount import recount
from launch.production.seals import SEALS, Seals
from launch.production.signed import Signed, Verdict
from launch.result import Result
from protocol import roles
from protocol.errors import BadInput
from protocol.messaging import record
from protocol.messaging.record import Record


@dataclass(frozen=True)
class Findings:
    faults: list[str]
    matter: Matter | None
    verdict: Verdict | None
    """None if there is any fault, so that nothing doubtful is quoted as signed."""
    result: Result | None = None
    """Worked out again from the record. None too if that is of format 1."""


def verify(folder: Path, matter: Matter | Path | None = None) -> list[str]:
    """What was altered. Without one's own `matter`, it does not show who signed."""
    return examine(folder, matter).faults


def examine(path: Path, own: Matter | Path | None = None) -> Findings:
    own = own if own is None or isinstance(own, Matter) else Matter.load(Path(own))
    folder = Folder(Path(path))
    if not folder.files & {MANIFEST, MATTER, RECORD, SEALS}:
        raise BadInput(f"{path}: not a production: it has no {MANIFEST} and no {RECORD}")
    listed = folder.parsed(MANIFEST, Manifest, manifest.FORMAT)
    if listed and not own and not {MATTER, RECORD, SEALS} & {*folder.files, *listed.files}:
        raise BadInput(f"{path}: there is no record to check; a single party's run makes none")

    copy = _matters_copy(folder)
    if own and copy and own.digest != copy.digest:
        folder.fault(MATTER, "not the matter file that you gave")
    matter = own or copy
    signed = _checked_record(folder, matter)
    featuriser = contents.checked_featuriser(folder, matter)
    if sealed := folder.parsed(SEALS, Seals, seals.FORMAT):
        documents = contents.checked_documents(folder, sealed.seals, featuriser)
        contents.check_places(folder, sealed.seals)
        contents.check_nothing_slipped_in(folder, sealed.seals)
    if sealed and signed:
        contents.check_disclosed_set(folder, sealed.seals, signed)
        contents.check_review(folder, sealed.seals, signed)
    if signed:
        contents.check_privilege_log(folder, signed)
    result = None
    if sealed and signed and signed.grounds and featuriser and matter and not folder.faults:
        result = recount(
            folder, sealed.seals, documents, featuriser, matter, signed, signed.grounds
        )
    if listed:
        _check_manifest(folder, listed, matter)
    if folder.faults or not signed:
        return Findings(folder.faults, matter, None)
    return Findings([], matter, signed.verdict, result)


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
        for fault in (
            record.record_faults(found, matter.digest, matter.party_keys) if matter else []
        ):
            folder.fault(RECORD, fault)
        return Signed.of(found)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        folder.fault(RECORD, f"damaged: {error}")
        return None


def _check_manifest(folder: Folder, listed: Manifest, matter: Matter | None) -> None:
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
