"""From the policy that a user names to the terms of a matter."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, cast

from protocol import policies
from protocol.errors import BadInput
from protocol.policies import POLICIES, Terms


@dataclass(frozen=True)
class AuditPolicy:
    depth: float = 0.05
    """The most negatives that the ranking shows, as a fraction of the unclaimed documents."""
    sample: int | None = None
    """The size of the final sample. By default a tenth of the documents, and at most 400."""
    confidence: float = 0.95
    request: str | None = None
    """Its text counts as a first positive."""
    seed: int | None = None
    """Repeats the sample, for experiments. It fixes no mask and no key."""
    cap: int | None = None
    """The most documents that the requester may be shown."""


@dataclass(frozen=True)
class RecallPolicy:
    recall: float = 0.8
    """The matter goes on until this part of the responsive documents is proved delivered."""
    confidence: float = 0.95
    request: str | None = None
    """Its text counts as a first positive."""
    seed: int | None = None
    """Repeats the probe and the sample, for experiments. It fixes no mask and no key."""
    cap: int | None = None
    """The most documents that the requester may be shown."""
    in_camera: bool = False
    """The court does the checking, and the requester sees only what it finds responsive."""


Policy = Literal["strict", "audit", "recall"] | AuditPolicy | RecallPolicy | Terms


def policy_terms(policy: Policy, documents: int) -> Terms:
    if isinstance(policy, AuditPolicy | RecallPolicy):
        numbers = {"sample": int, "cap": int, "depth": float, "confidence": float, "recall": float}
        given = {name: value for name, value in vars(policy).items() if value is not None}
        plain = {name: numbers[name](given[name]) for name in numbers.keys() & given.keys()}
        name = "audit" if isinstance(policy, AuditPolicy) else "recall"
        return terms_named(name, given | plain, documents)
    return policy if isinstance(policy, Terms) else terms_named(policy, {}, documents)


def policy_named(name: object) -> type[policies.Policy]:
    if not isinstance(name, str) or name not in POLICIES:
        raise BadInput(f"the policy is {' or '.join(map(repr, POLICIES))}, not {name!r}")
    return POLICIES[name]


def terms_named(name: object, options: Mapping[str, Any], documents: int | None = None) -> Terms:
    """A policy takes the options that it has terms for."""
    return cast(Terms, policy_named(name).of(options, documents))
