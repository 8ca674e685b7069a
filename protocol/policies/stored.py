"""Reading the terms and verdicts of formats 1 and 2. No flow plays by their rules."""

from itertools import accumulate, pairwise

import msgspec
from msgspec.structs import replace

from protocol.messaging import messages as m
from protocol.policies.assurance import Examined, Stage
from protocol.policies.policy import Policy
from protocol.policies.recall_bound import RecallBoundPolicy


def renewable(terms: Policy) -> Policy:
    """The terms without the request's features, which came from the whole collection's axes."""
    if isinstance(terms, RecallBoundPolicy):
        return replace(terms, request_features=None)
    return terms


class _AuditInBatches(msgspec.Struct, frozen=True):
    """An audit's facts in a record of format 1 or 2."""

    depth: m.Count
    batches: list[m.Count]
    """How many decisions concern the positives, then each ranking. The rest are the sample's."""
    population: m.Count
    unlabelled: m.Count
    unread: m.Count = 0
    """How many withheld rows have no text, and so were left out of that population."""
    capped: bool = False


def in_stages(closing: m.Closing, textless: set[int], is_format_1: bool) -> m.Closing:
    """The closing, with an old audit's facts and labels as `Policy.assess` reads today's.

    Any other closing comes back as it is. Raises ValueError if those facts are damaged.
    """
    if not closing.audit or "batches" not in closing.audit:
        return closing
    audit = msgspec.convert(closing.audit, _AuditInBatches)
    decisions, before_sample = closing.decisions, sum(audit.batches)
    if is_format_1:
        # No court ruled where only the requester said yes, or on a drawn document with no text.
        decisions = [
            replace(decision, settled=None)
            if decision.unconfirmed
            or (at >= before_sample and decision.row in textless and not decision.settled)
            else decision
            for at, decision in enumerate(decisions)
        ]
    rows = [decision.row for decision in decisions]
    claimed, *ranked = (rows[at:end] for at, end in pairwise([0, *accumulate(audit.batches)]))
    stages = [
        Stage("claimed", claimed),
        *(Stage("chase", batch) for batch in ranked),
        Stage("sample", rows[before_sample:]),
    ]
    examined = Examined(
        before_sample + audit.population,
        stages,
        audit.unlabelled,
        audit.capped,
        depth=audit.depth,
        unread=audit.unread,
    )
    return replace(closing, audit=msgspec.to_builtins(examined), decisions=decisions)
