"""What kind of matter is played. A policy is one module, and one line in the list below.

Each is a `policy.Policy`, whose flow is made of the steps that `proceedings.Proceedings` gathers.
A flow returns facts, and `launch.reporting` puts them into words.
"""

import operator
from functools import reduce
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from protocol.policies.policy import Policy

_LISTED = (
    "protocol.policies.strict:Strict",
    "protocol.policies.audit:Audit",
    "protocol.policies.discovery:Discovery",
    "protocol.policies.recall:Recall",
)

POLICIES: dict[str, type[Policy]] = {kind.tag(): kind for kind in map(resolve_name, _LISTED)}

if TYPE_CHECKING:
    Terms = Policy
else:  # msgspec picks a member of a union by its tag, when it reads a matter file or a record
    Terms = reduce(operator.or_, POLICIES.values())
