"""From the policy that a user names to the terms of a matter."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, cast

from protocol.errors import BadInput
from protocol.policies import POLICIES, Terms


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


Policy = Literal["strict", "audit"] | AuditPolicy | Terms


def policy_terms(policy: Policy, documents: int) -> Terms:
    if isinstance(policy, AuditPolicy):
        numbers = {"sample": int, "cap": int, "depth": float, "confidence": float}
        given = {name: value for name, value in vars(policy).items() if value is not None}
        plain = {name: numbers[name](given[name]) for name in numbers.keys() & given.keys()}
        return terms_named("audit", given | plain, documents)
    return policy if isinstance(policy, Terms) else terms_named(policy, {}, documents)


def terms_named(name: object, options: Mapping[str, Any], documents: int | None = None) -> Terms:
    """A policy takes the options that it has terms for."""
    if not isinstance(name, str) or name not in POLICIES:
        raise BadInput(f"the policy is {' or '.join(map(repr, POLICIES))}, not {name!r}")
    return cast(Terms, POLICIES[name].of(options, documents))
