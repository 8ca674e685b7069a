"""From the policy that a user names to the terms of a matter."""

from dataclasses import dataclass
from typing import Literal

from protocol.errors import BadInput
from protocol.terms import Audit, Strict, default_audit_sample


@dataclass(frozen=True)
class AuditPolicy:
    depth: float = 0.05
    """How far down the ranking is shown, as a fraction of what the producer does not claim."""
    sample: int | None = None
    """The size of the final sample. By default a tenth of the documents, and at most 400."""
    confidence: float = 0.95
    request: str | None = None
    """Its text counts as a first positive."""
    seed: int | None = None
    """Repeats the sample, for experiments. It fixes no mask and no key."""
    cap: int | None = None
    """The most documents that the requester may be shown."""


Policy = Literal["strict", "audit"] | AuditPolicy | Strict


def policy_terms(policy: Policy, documents: int) -> Strict | Audit:
    if isinstance(policy, Strict):
        return policy
    if policy == "strict":
        return Strict()
    if not isinstance(audit := AuditPolicy() if policy == "audit" else policy, AuditPolicy):
        raise BadInput(f"the policy is 'strict' or 'audit', not {policy!r}")
    sample = default_audit_sample(documents) if audit.sample is None else int(audit.sample)
    given = sample, float(audit.depth), float(audit.confidence), audit.request, audit.seed
    return Audit(*given, cap=None if audit.cap is None else int(audit.cap))
