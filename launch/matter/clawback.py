"""The three steps of a clawback, each in one role's own folder."""

import datetime
import hashlib
import shutil
from collections import defaultdict
from pathlib import Path

import msgspec

from launch.files import flush
from launch.matter import delivery
from launch.matter.accounts import CLAWED_BACK, HANDED_OVER, handed_over, withdraw_figures
from launch.matter.deposit import SavedDeposit
from launch.production.clawbacks import (
    Clawback,
    ClawbackRequest,
    ClawbackRuling,
    Place,
    clawed_back,
    signature,
)
from launch.production.contents import Family, families
from launch.production.verify import Findings, require_same_numbers, require_sound
from launch.production.writing import write_production
from launch.result import make_result
from launch.review.decisions import Answer
from launch.review.desk import Desk
from launch.session.host import Host
from launch.session.matter_file import Matter
from protocol.documents.extracted import Part, as_seen
from protocol.documents.privilege.holds import Holds
from protocol.documents.privilege.redaction import PrivilegeClaim
from protocol.errors import BadInput
from protocol.features.table import TableFeaturiser
from protocol.messaging.privilege import entry_of
from protocol.sealing import Document, identity


def ask(host: Host[Matter], id: str, basis: str, description: str) -> Clawback:
    """As the producer: sign a request for the document with this id, and protect it from now on.

    Raises:
        BadInput: no such document was shown, or the claim is blank or too long.
    """
    if not (account := handed_over(host.state)):
        raise BadInput("no matter has finished in this folder under a release that has clawbacks")
    if id not in account.hashes:
        raise BadInput(
            f"no document that was shown whole has the id {id!r}; your report lists them"
        )
    if not (basis.strip() and description.strip()) or len(basis + description) > 10_000:
        raise BadInput("give a basis and a description, of up to 10,000 characters together")
    claim = PrivilegeClaim(basis, description)
    account.privileged.append(account.fingerprints[id])  # these are for any later matter
    with host.state.transaction():
        if deposit := SavedDeposit.saved(host.state):
            documents = deposit.corpus.documents
            for document in (document for document in documents if document.id == id):
                account.protected.append(Holds(documents).protected(document, claim))
                answer = Answer(upheld=True, claim=claim)
                Desk(host.state).remember("screen", identity(id, document.content), answer)
        host.state.put(HANDED_OVER, msgspec.msgpack.encode(account))
        host.state.put(CLAWED_BACK + id, msgspec.msgpack.encode(claim))
    withdraw_figures(host, account)
    request = ClawbackRequest(
        host.agreed.digest, host.role, account.hashes[id], basis, description, _today()
    )
    return Clawback(1, request, signature(request, host.identity.key))


class ClawbackHearing:
    """As the court: a request, and where its document is in a production."""

    def __init__(self, host: Host[Matter], asked: Clawback, folder: Path) -> None:
        """Raises BadInput if the request or the production in `folder` does not verify."""
        if fault := asked.fault(host.agreed, ruled=False):
            raise BadInput(f"this clawback cannot be heard: {fault}")
        self._host, self._asked, found = host, asked, _production(host, folder)
        assert found.result
        self._keys = {sent.row: sent.key for sent in found.result.production}
        self.copies: list[Family] = []
        others, rest = defaultdict[bytes, list[str]](list), dict[str, Document]()
        for family in families(found.result, found.stamps):
            if not family.treatment and self._is_it(family.document.content):
                self.copies.append(family)
            else:
                rest[family.numbers[0]] = family.document
                for bates, part in zip(family.numbers, family.parts, strict=True):
                    others[_likeness(part)].append(bates)
        self.elsewhere = [
            bates for copy in self.copies[:1] for bates in others[_likeness(copy.parts[0])]
        ]
        """The Bates numbers of its copies and quotations. Each needs its own clawback."""
        if self.copies:
            holds = Holds([*rest.values(), self.copies[0].document])
            holds.protect(len(rest), PrivilegeClaim())
            quoting = (bates for at, bates in enumerate(rest) if holds.claim_for(at))
            self.elsewhere = sorted({*self.elsewhere, *quoting})

    def rule(self, upheld: bool, note: str) -> Clawback:
        """The request with the court's signed ruling."""
        request = self._asked.request
        claim = PrivilegeClaim(request.basis, request.description)
        places = [
            Place(
                copy.row,
                self._host.agreed.hash_of(copy.document, self._keys[copy.row]),
                copy.first,
                len(copy.numbers),
                copy.label is not False,
                entry_of(copy.document, claim, note),
            )
            for copy in self.copies
        ]
        for copy in self.copies:  # a renewal does not ask the court again
            answer = Answer(copy.label is not False, upheld, note, claim)
            said = identity(copy.document.id, copy.document.content)
            Desk(self._host.state).remember("privilege", said, answer)
        ruling = ClawbackRuling(request, upheld, places if upheld else [], _today(), self.elsewhere)
        signed = signature(ruling, self._host.identity.key)
        return msgspec.structs.replace(self._asked, ruling=ruling, courts_signature=signed)

    def _is_it(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self._asked.request.sha256


def apply(host: Host[Matter], ruled: Clawback, folder: Path) -> None:
    """As the requester: remove the document from the production and from the saved state.

    The production is written anew beside the old one, and then takes its place.

    Raises:
        BadInput: the ruling or the production does not verify, or an older production is there.
    """
    if earlier := delivery.superseded_folders(host.state):
        raise BadInput(
            f"{earlier[0]} is the production from before the renewal, and may hold the "
            f"document too. {folder} replaces it, so delete it, and run this again"
        )
    if fault := ruled.fault(host.agreed):
        raise BadInput(f"this clawback cannot be applied: {fault}")
    new, old = (folder.with_name(f".{folder.name}.{age}") for age in ("new", "old"))
    if old.exists() and not folder.exists():  # an earlier try was stopped between two renamings
        old.rename(folder)
    for leftover in (new, old):
        shutil.rmtree(leftover, ignore_errors=True)
    found = _production(host, folder)
    if ruled.request.sha256 not in [earlier.request.sha256 for earlier in found.clawbacks]:
        before = found.result
        assert before
        assert before.receipt
        order = {id_: at for at, id_ in enumerate(before.disclosed)}
        after = make_result(clawed_back(before.receipt, [ruled]), order, before.cost, [])
        clawbacks = [*found.clawbacks, ruled]
        try:
            write_production(
                after, new, bates=found.stamps, key=host.identity.key, clawbacks=clawbacks
            )
            require_sound(new, host.agreed)
        except BadInput:
            shutil.rmtree(new, ignore_errors=True)
            raise
        folder.rename(old)
        new.rename(folder)
        flush(folder.parent)
        shutil.rmtree(old)
        found = _production(host, folder)
    assert found.result
    delivery.forget_document(host, ruled)
    delivery.note_summary(host.state, found.result, folder)


def _production(host: Host[Matter], folder: Path) -> Findings:
    found = require_sound(folder, host.agreed)
    if not found.result or isinstance(found.result.featuriser, TableFeaturiser):
        raise BadInput(
            "a clawback needs a production of documents, and a matter file of format 2 or later"
        )
    require_same_numbers(folder, found)
    return found


def _likeness(part: Part) -> bytes:
    """A message that is attached has other bytes, and the same words."""
    words = as_seen(f"{part.headers.get('Subject', '')} {part.body}").encode(errors="replace")
    return hashlib.sha256(words if part.body else part.content).digest()


def _today() -> str:
    return datetime.date.today().isoformat()
