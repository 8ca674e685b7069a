"""What kind of matter is played. A policy is one module, and its place in `Terms`."""

from typing import get_args

from protocol.policies.audit import Audit
from protocol.policies.discovery import Discovery
from protocol.policies.policy import Policy
from protocol.policies.recall import Recall
from protocol.policies.strict import Strict

Terms = Strict | Audit | Discovery | Recall

POLICIES: dict[str, type[Policy]] = {one.__struct_config__.tag: one for one in get_args(Terms)}
