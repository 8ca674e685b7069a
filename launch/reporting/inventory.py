"""What was read of a collection, by custodian and kind, and what was not."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from launch.reporting.summary import aligned, some
from protocol.documents.extracted import READ_IN_FULL
from protocol.documents.intake import CONFLICT, Intake
from protocol.documents.marks import COPY, NEAR_COPY, THREAD
from protocol.documents.scope import LeftOut
from protocol.shelf import entries_of, size_of

NO_TEXT = "no usable text"
_NOT_OF_READING = (*READ_IN_FULL, CONFLICT, COPY, NEAR_COPY, THREAD)


class Line(msgspec.Struct):
    """A duplicate counts for each custodian who holds it."""

    custodian: str
    kind: str
    documents: int = 0
    bytes: int = 0
    in_part: int = 0
    no_text: int = 0


class Gap(msgspec.Struct):
    kind: str
    ids: list[str]
    example: str


@dataclass(frozen=True)
class Inventory:
    lines: list[Line]
    gaps: list[Gap]
    collected: int
    merged: int
    """Duplicates, and a load file's attachments, that another document stands for."""
    left_out: LeftOut

    def as_json(self) -> object:
        return msgspec.to_builtins(self)

    def __str__(self) -> str:
        width = max(len("Custodian"), *(len(one.custodian) for one in self.lines)) + 2
        table = [f"{'Custodian':<{width}}Kind       Documents        MB  Read in part  No text"] + [
            f"{one.custodian or '-':<{width}}{one.kind:<10}{one.documents:>10,}"
            f"{one.bytes / 1e6:>10,.1f}{one.in_part:>14,}{one.no_text:>9,}"
            for one in self.lines
        ]
        facts = {"Collected": f"{self.collected:,}"}
        if self.merged:
            facts["Merged"] = f"{self.merged:,} are duplicates of another, or in its family"
        if self.left_out.earlier:
            facts["Earlier"] = f"{self.left_out.earlier:,} were dealt with in an earlier matter"
        if self.left_out != LeftOut(earlier=self.left_out.earlier):
            facts["Out of scope"] = str(self.left_out)
        for gap in self.gaps:
            facts[gap.kind.capitalize()] = f"{len(gap.ids):,}: {some(gap.ids)} ({gap.example})"
        return "\n".join([*table, "", aligned(facts)])


def take(intake: Intake, notices: Iterable[tuple[str, str, str]]) -> Inventory:
    gaps = defaultdict[str, dict[str, str]](dict)
    for id_, kind, detail in notices:
        if kind not in _NOT_OF_READING:
            gaps[kind].setdefault(id_, detail)
    textless, noticed = gaps.get(NO_TEXT, {}), set[str]().union(*gaps.values())
    lines: dict[tuple[str, str], Line] = {}
    for one in entries_of(intake.collection.documents):
        for custodian in (one.about and one.about.custodians) or ("",):
            line = lines.setdefault((custodian, one.kind), Line(custodian, one.kind))
            line.documents += 1
            line.bytes += size_of(one)
            line.no_text += one.id in textless
            line.in_part += one.id in noticed and one.id not in textless
    return Inventory(
        [lines[key] for key in sorted(lines)],
        [Gap(kind, list(its), next(iter(its.values()))) for kind, its in gaps.items()],
        len(intake.collected.documents),
        sum(len(group) - 1 for group in intake.groups),
        intake.left_out,
    )
