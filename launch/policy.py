"""From the policy that a user names to the terms of a matter."""

from typing import Literal

import msgspec
import numpy as np

from protocol.errors import BadInput
from protocol.policies import POLICIES, Terms
from protocol.policies.audit import Audit
from protocol.policies.policy import Policy
from protocol.policies.recall import Recall

AuditPolicy = Audit
RecallPolicy = Recall
"""These two are the names that the manual gives those terms."""

PolicyChoice = Literal["strict", "audit", "recall"] | Policy
"""A policy's terms, or its name for the default ones."""


def policy_named(name: object) -> type[Policy]:
    """The policy of this name. Raises BadInput, with the names that there are, if it is none."""
    if not isinstance(name, str) or name not in POLICIES:
        raise BadInput(f"the policy is {' or '.join(map(repr, POLICIES))}, not {name!r}")
    return POLICIES[name]


def policy_terms(policy: PolicyChoice, documents: int | None) -> Policy:
    """The terms for a matter of so many documents, exactly as its matter file will hold them.

    Raises BadInput for an unknown policy, or a term of the wrong type.
    """
    terms = policy if isinstance(policy, Terms) else policy_named(policy).of({}, documents)
    try:
        # The roles compare digests, in which 1 and 1.0 differ.
        plain = msgspec.to_builtins(terms, enc_hook=_plain_number)
        typed = msgspec.convert(plain, type(terms), strict=False)
    except (TypeError, msgspec.ValidationError) as error:
        raise BadInput(f"a term of the policy cannot be used: {error}") from None
    return typed.for_documents(documents)


def _plain_number(value: float | np.generic) -> object:
    return value.item() if isinstance(value, np.generic) else float(value)
