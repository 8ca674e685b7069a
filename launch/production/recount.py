"""Working the result out again from the signed record, and holding the production to it."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec

from launch.matter.agreement import Matter
from launch.production.assembly import REPORT_JSON
from launch.production.clawback import Clawback, clawed_back, places_in
from launch.production.comparing import check_contents
from launch.production.figures import figure_faults, is_outdated, read_report
from launch.production.manifest import FEATURISER, RECORD, Seals
from launch.production.reading import Folder
from launch.production.signed import Grounds, Signed
from launch.reporting.summary import title, verdict
from launch.result import Cost, Receipt, Result, make_result
from protocol.documents.extracted import Part
from protocol.documents.sealed_text import with_text
from protocol.errors import LOCAL_FAULTS
from protocol.features.featuriser import Featuriser, digest
from protocol.messaging.messages import Closing, Count
from protocol.messaging.privilege import Logged
from protocol.sealing import Document
from protocol.shelf import Entry, has_text, sha256_of


class _Copies(msgspec.Struct):
    copies: Count = 0
    near_copies: Count = 0


class _RequestersWord(msgspec.Struct):
    """All of a report that the record does not determine."""

    cost: Cost
    unneeded: int
    classifier: list[int] | None = None
    audit: Any = None

    @property
    def copies(self) -> _Copies:
        """Taken only where the documents carry no text. A bad count then differs from this."""
        with suppress(ValueError):
            return msgspec.convert(self.audit, _Copies)
        return _Copies()


class Evidence(NamedTuple):
    """What has been checked against the record."""

    matter: Matter
    signed: Signed
    sealed: Seals
    documents: dict[int, Entry]
    featuriser: Featuriser
    log: list[Logged]
    clawbacks: list[Clawback]


class Recounted(NamedTuple):
    result: Result
    has_outdated_report: bool


def recount(folder: Folder, evidence: Evidence, grounds: Grounds) -> Recounted | None:
    """It parses no document. Whatever disagrees with the evidence becomes a fault."""
    if digest(evidence.featuriser) != grounds.featuriser:
        folder.fault(FEATURISER, "not the one that the parties signed")
        return None
    if (data := folder.read(REPORT_JSON)) is None:
        return None
    try:
        said = msgspec.convert(report := read_report(data), _RequestersWord)
    except (ValueError, RecursionError) as error:
        folder.fault(REPORT_JSON, f"damaged: {str(error)[:200]}")
        return None
    try:
        result = _result(evidence, grounds, said)
        title(result), verdict(result)  # each refuses an outcome that its policy does not have
        faults = [*figure_faults(report, result)]
    except LOCAL_FAULTS:
        raise
    except Exception as error:  # the policies take a record's facts to fit together
        folder.fault(RECORD, f"no result follows from its facts: {error!r:.200}")
        return None
    for fault in faults:
        folder.fault(REPORT_JSON, fault)
    check_contents(folder, result, evidence.sealed)
    return Recounted(result, is_outdated(report, result))


def _result(evidence: Evidence, grounds: Grounds, said: _RequestersWord) -> Result:
    matter, signed, sealed, documents, featuriser, log, clawbacks = evidence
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
        said.unneeded,
        said.classifier,
        grounds.textless_rows,
        keys={one.row: bytes.fromhex(one.key) for one in sealed.seals},
        privilege_log=log,
        matter=matter,
        partly_read=grounds.partly_read,
    )
    receipt = clawed_back(receipt, clawbacks)
    order = {one.id: at for at, one in enumerate(sealed.shown)}
    held = {one.row for one in signed.decisions if one.settled}.intersection(documents)
    stand_ins = _stand_ins({row: documents[row] for row in held}, said.copies)
    counted = msgspec.structs.replace(receipt, received=receipt.received | stand_ins)
    result = make_result(counted, order, said.cost.among(matter.committee), [])
    deliveries = [replace(one, document=documents[one.row]) for one in result.deliveries]
    return replace(result, deliveries=deliveries, receipt=receipt)


def _stand_ins(held: dict[int, Entry], said: _Copies) -> dict[int, Entry]:
    """For responsive documents that carry no text: others, which hold the stated count of copies.

    Only parsing could check that count. Equal files are copies whatever the requester says.
    """
    if all(has_text(one) or one.kind == "row" for one in held.values()):
        return {}
    hashes = {row: sha256_of(one) + one.kind.encode() for row, one in held.items()}
    places = {one: at for at, one in enumerate(dict.fromkeys(hashes.values()))}
    more = max(said.copies - (len(held) - len(places)), 0)
    stand_ins: dict[int, Entry] = {}
    for row, one in held.items():
        # Copies share their subject and their body, and near copies only their body.
        place = places[content := hashes[row]]
        subject, body = max(place, more), max(place, more + said.near_copies)
        part = Part(one.id, "text", content, 0, {"Subject": str(subject)}, f"word{body}")
        stand_ins[row] = with_text(Document(one.id, content, "text"), [part])
    return stand_ins
