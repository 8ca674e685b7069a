"""Working the result out again from the signed record, and holding the reports to it."""

from typing import Any, NamedTuple

import msgspec

from launch.matter.agreement import Matter
from launch.production.assembly import REPORT_JSON, Assembly
from launch.production.clawback import Clawback, clawed_back, places_in
from launch.production.manifest import CLAWBACKS, FEATURISER, MANIFEST, MATTER, RECORD, SEALS, Seals
from launch.production.reading import Folder
from launch.production.signed import Grounds, Signed
from launch.result import Cost, Receipt, Result, make_result
from protocol.features.featuriser import Featuriser, digest
from protocol.features.text import FromText
from protocol.messaging.messages import Closing
from protocol.messaging.privilege import Logged
from protocol.sealing import Document
from protocol.shelf import Entry


class _HisWord(msgspec.Struct):
    """All of a report that the record does not determine. No headline rests on it."""

    cost: Cost
    unneeded: int
    classifier: list[int] | None = None


class Evidence(NamedTuple):
    """What has been checked against the record."""

    matter: Matter
    signed: Signed
    sealed: Seals
    documents: dict[int, Entry]
    featuriser: Featuriser
    log: list[Logged]
    clawbacks: list[Clawback]


def recount(folder: Folder, evidence: Evidence, grounds: Grounds) -> Result | None:
    """Raises BadInput if this machine cannot tell."""
    matter, signed, sealed, documents, featuriser, log, clawbacks = evidence
    if digest(featuriser) != grounds.featuriser:
        folder.fault(FEATURISER, "not the one that the parties signed")
        return None
    try:
        report = msgspec.json.decode(folder.read(REPORT_JSON) or b"", type=dict[str, Any])
        his = msgspec.convert(report, _HisWord)
    except (ValueError, msgspec.DecodeError, RecursionError):
        if REPORT_JSON not in folder.named:
            folder.fault(REPORT_JSON, "damaged")
        return None
    seals, shown = sealed.seals, [one.id for one in sealed.seals]
    for one in sealed.set_aside:
        shown.insert(one.place, one.id)
    documents = documents | {one.row: Document(one.id, b"") for one in sealed.set_aside}
    closing = Closing(
        grounds.outcome,
        sorted([*documents, *(one.row for one in places_in(clawbacks))]),
        signed.decisions,
        grounds.uncertified,
        produced=grounds.produced,
        audit=grounds.audit,
        sample=grounds.sample,
        record=signed.record,
        left_out=grounds.left_out,
    )
    receipt = Receipt(
        signed.verdict.documents,
        featuriser,
        closing,
        documents,
        his.unneeded,
        his.classifier,
        grounds.textless_rows,
        keys={one.row: bytes.fromhex(one.key) for one in seals},
        privilege_log=log,
        matter=matter,
        partly_read=grounds.partly_read,
    )
    order = {id_: at for at, id_ in enumerate(shown)}
    result = make_result(
        clawed_back(receipt, clawbacks), order, his.cost.among(matter.committee), []
    )

    _compare_figures(
        folder, report, msgspec.json.decode(msgspec.json.encode(result.requesters_json()))
    )
    expected = {MANIFEST, MATTER, RECORD, SEALS, CLAWBACKS}
    for name, data in Assembly(result, sealed.stamps).files():
        expected.add(name)
        if name not in (FEATURISER, *folder.named):
            folder.compare(name, data, "what the record and the originals give")
    if folder.faults and isinstance(featuriser, FromText):
        # Other libraries may read the originals otherwise.
        featuriser.require_same_extractors(exactly=True)
    for name in sorted(folder.files - expected):
        folder.fault(name, "added: a production has no such file")
    return result


def _compare_figures(
    folder: Folder, found: dict[str, Any], expected: dict[str, Any], within: str = ""
) -> None:
    for name in dict.fromkeys([*expected, *found]):
        one, other = found.get(name, msgspec.UNSET), expected.get(name, msgspec.UNSET)
        if isinstance(one, dict) and isinstance(other, dict):
            _compare_figures(folder, one, other, f"{within}{name}.")
        elif one != other:
            said = f"{within}{name[:40]} is {one!s:.40}, but the record gives {other!s:.40}"
            folder.fault(REPORT_JSON, said)
