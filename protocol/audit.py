"""The audit policy: rank the producer's negatives, then sample what is left."""

import numpy as np

from protocol import messages as m
from protocol.errors import PeerFault
from protocol.proceedings import Proceedings
from protocol.roles import PRODUCER
from protocol.sampling import draw_sample
from protocol.terms import Audit


def audit_matter(matter: Proceedings, terms: Audit) -> m.Closing:
    matter.take_deposit()
    request = None if terms.request_features is None else np.array(terms.request_features)
    if request is not None and len(request) != matter.offer.featuriser.dimensions:
        raise PeerFault(PRODUCER, "her featuriser does not fit the agreed request")
    claim = matter.ask_positives(list(range(matter.offer.documents)))
    readable = set(matter.readable)
    hers = dict.fromkeys(claim.unlabelled) | dict.fromkeys(claim.rows, True)
    depth = terms.places(len(readable.difference(claim.rows)))

    def review(rows: m.Rows) -> list[bool | None]:
        matter.disclose(rows)
        return matter.settle(rows, [hers.get(row, False) for row in rows], may_abstain=True)

    def unshown() -> m.Rows:
        return sorted(readable - matter.disclosed)

    def top(places: int) -> m.Rows:
        if len(readable) - len(positives) <= places or not unshown():
            return unshown()
        return matter.trent.top_ranked(sorted(readable), positives, request, places, unshown())

    # Under a cap her positives come first, then room for the sample, and then the rankings.
    handed = claim.rows[: matter.room]
    capped, batches = len(handed) < len(claim.rows), [len(handed)]
    # A label of hers that nobody reviews stays as she gave it.
    settled = zip(handed, review(handed), strict=True)
    positives = [row for row, label in settled if label is not False and row in readable]
    while (positives or request is not None) and not capped:
        batch = top(depth)
        if matter.room < len(batch) + min(terms.sample, len(unshown()) - len(batch)):
            places = matter.room - terms.sample
            capped, batch = True, top(places) if places > 0 else []
        batches.append(len(batch))
        found = [row for row, label in zip(batch, review(batch), strict=True) if label]
        if not found:
            break
        positives = sorted(positives + found)

    rest = unshown()
    size = min(terms.sample, len(rest))
    capped |= size > matter.room
    try:
        sample = _sample(matter, terms, rest, min(size, matter.room))
        matter.recorder.add("sample", rows=sample)
        review(sample)
        unread = matter.offer.documents - len(readable | matter.disclosed)
        facts = len(rest), terms.confidence, len(claim.unlabelled), unread, capped
        return matter.close("audited", audit=m.AuditRecord(depth, batches, *facts))
    except PeerFault as fault:
        reason = f"{fault.reason}, after the audit's sample was drawn"
        raise type(fault)(fault.role, reason, fault.witness) from None


def _sample(matter: Proceedings, terms: Audit, rest: m.Rows, size: int) -> m.Rows:
    if terms.rehearsal_seed is None:
        coin = matter.trent.toss("coin for the sample")
        return [rest[at] for at in draw_sample(coin, len(rest), size)]
    question = m.AskDraw(rest, size, terms.rehearsal_seed)
    sample = sorted(set(matter.trent.clients.ask(PRODUCER, question, m.Copies).message.rows))
    if len(sample) != size or not set(sample) <= set(rest):
        raise PeerFault(PRODUCER, "did not name the rows of the sample")
    return sample
