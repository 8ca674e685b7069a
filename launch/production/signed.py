"""What the parties signed, as far as it bears on the production."""

from dataclasses import dataclass
from typing import Any, Self

import msgspec

from launch.production.files import Labels
from launch.production.manifest import Hex32
from protocol.documents.scope import LeftOut
from protocol.messaging.messages import Count, Decision, Outcome
from protocol.messaging.privilege import Entry, Logged
from protocol.messaging.record import Record
from protocol.policies import Terms


class Verdict(msgspec.Struct, frozen=True, omit_defaults=True):
    matter: str
    deposit: str
    documents: int
    outcome: str
    disclosed: int
    disclosed_digest: str
    privileged: list[int]
    set_aside: list[tuple[Count, Hex32]] = []
    """Each row that stays out of the production, with the hash of its sealed document."""


class Grounds(msgspec.Struct, frozen=True):
    """The verdict's other facts, from which the headline follows. Format 1 lacks them."""

    outcome: Outcome
    policy: Terms
    featuriser: str
    textless_rows: list[int]
    partly_read: int
    uncertified: int
    audit: dict[str, Any] | None
    sample: int
    produced: list[int]
    left_out: LeftOut | None = None


class _Disclosure(msgspec.Struct):
    rows: list[int]


class _Review(msgspec.Struct):
    decisions: list[Decision]


class _Privilege(msgspec.Struct):
    rows: list[int]
    responsive: list[bool]
    upheld: list[bool]
    entries: list[Hex32] = []


@dataclass(frozen=True)
class Signed:
    verdict: Verdict
    rows: set[int]
    """Those that belong in the production."""
    decisions: list[Decision]
    """The last on each row, since the court may read a document again."""
    rulings: list[Logged]
    """Without the court's entries, which the parties never see."""
    grounds: Grounds | None
    entries: list[str]
    """The hash of each ruling's sealed entry. Format 1 has none."""
    record: Record

    @classmethod
    def of(cls, record: Record) -> Self:
        """Raises ValueError if a step lacks its facts."""
        if not record.steps:
            raise ValueError("it has no steps")
        rows, decisions, rulings, entries = set[int](), [], [], []
        for step in record.steps:
            if step.kind == "disclosure":
                rows.update(msgspec.convert(step.facts, _Disclosure).rows)
            elif step.kind == "review":
                decisions += msgspec.convert(step.facts, _Review).decisions
            elif step.kind == "privilege":
                *ruled, hashes = msgspec.structs.astuple(msgspec.convert(step.facts, _Privilege))
                entries += hashes
                rulings += [
                    Logged(row, yes, up, Entry()) for row, yes, up in zip(*ruled, strict=True)
                ]
        facts = record.steps[-1].facts
        verdict = msgspec.convert(facts, Verdict)
        # The signed facts decide this, since anyone can change the file's format number.
        grounds = msgspec.convert(facts, Grounds) if "policy" in facts else None
        rows = rows.difference(verdict.privileged, dict(verdict.set_aside))
        decisions = list({one.row: one for one in decisions}.values())
        return cls(verdict, rows, decisions, rulings, grounds, entries, record)

    @property
    def labels(self) -> dict[int, Labels]:
        return {one.row: (one.producer, one.requester, one.settled) for one in self.decisions}
