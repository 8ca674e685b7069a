"""Working the result out again from the signed record, and holding the reports to it."""

from itertools import chain
from pathlib import PurePosixPath
from typing import Any

import msgspec

from launch.matter.agreement import Matter
from launch.production.files import PRIVILEGE_LOG, REPORT_JSON, document_files, report_files
from launch.production.manifest import FEATURISER, MANIFEST, MATTER, RECORD, SEALS, Seals
from launch.production.reading import Folder
from launch.production.signed import Grounds, Signed
from launch.result import Cost, Receipt, Result, make_result
from protocol.features.featuriser import Featuriser, digest
from protocol.features.text import FromText
from protocol.messaging.messages import Closing
from protocol.sealing import Document
from protocol.shelf import Entry


class _HisWord(msgspec.Struct):
    """All of a report that the record does not determine. No headline rests on it."""

    cost: Cost
    unneeded: int
    classifier: list[int] | None = None


def recount(
    folder: Folder,
    sealed: Seals,
    documents: dict[int, Entry],
    featuriser: Featuriser,
    matter: Matter,
    signed: Signed,
    grounds: Grounds,
) -> Result | None:
    """For a folder whose record and documents are sound. Raises BadInput if it cannot tell here."""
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
        sorted(documents),
        signed.decisions,
        grounds.uncertified,
        produced=grounds.produced,
        audit=grounds.audit,
        sample=grounds.sample,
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
        privilege_log=signed.rulings,
        matter=matter,
        partly_read=grounds.partly_read,
    )
    order = {id_: at for at, id_ in enumerate(shown)}
    result = make_result(receipt, order, his.cost.among(matter.committee), [])

    _compare_figures(
        folder, report, msgspec.json.decode(msgspec.json.encode(result.requesters_json()))
    )
    expected = {MANIFEST, MATTER, RECORD, SEALS}
    numbers = [PurePosixPath(one.file or "").stem for one in seals]
    for name, data in chain(document_files(result, numbers), report_files(result)):
        expected.add(name)
        if name not in (PRIVILEGE_LOG, FEATURISER, *folder.named):
            folder.compare(name, data, "what the record and the originals give")
    if folder.faults and isinstance(featuriser, FromText):
        featuriser.require_same_extractors(
            exactly=True
        )  # other libraries may read the originals otherwise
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
