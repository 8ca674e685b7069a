"""Whether the rows that a record names exist, and whether its sample could have been drawn."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

import msgspec

from launch.production.signed import Signed
from protocol.limits import MAX_DOCUMENTS
from protocol.messaging.record import Step

_LISTS = ("rows", "privileged", "textless_rows", "produced", "oversized", "unopened", "reread")
"""The facts that list rows, in a step of any kind."""
_LINES = ("decisions", "set_aside")
"""Those in which each line starts with a row."""


class _Sample(msgspec.Struct):
    rows: list[int]


class _Stage(_Sample):
    kind: str


class _Audit(msgspec.Struct):
    documents: int | None = None
    stages: list[_Stage] | None = None
    batches: list[int] = []
    """In place of stages, up to format 2: how many decisions came before the sample's."""


def row_faults(signed: Signed) -> Iterator[str]:
    """Raises ValueError if a sample or an audit lacks its facts."""
    steps, count = signed.record.steps, signed.verdict.documents
    if not 1 <= count <= MAX_DOCUMENTS:
        yield f"a matter cannot have {count:,} documents"
    for number, step in enumerate(steps, 1):
        if step.kind == "deposit" and step.facts.get("documents") != count:
            yield f"step {number} (deposit) has another number of documents than the verdict"
        for row in _rows_in(step.facts):
            if type(row) is not int or not 0 <= row < count:
                what = f"row {row!r:.40}, but {count:,} documents were deposited"
                yield f"step {number} ({step.kind[:40]}) names {what}"
                return
    samples = [msgspec.convert(one.facts, _Sample).rows for one in steps if one.kind == "sample"]
    drawn = [*chain(*samples)]
    yield from _repeats(drawn, "drawn")
    if signed.grounds and signed.grounds.sample not in (0, len(drawn)):
        yield "the verdict's sample is not the one that was drawn"
    if (audit := steps[-1].facts.get("audit")) is not None:
        yield from _drawn_after_review(steps)
        yield from _audit_faults(msgspec.convert(audit, _Audit), signed, samples)


def _rows_in(facts: object) -> Iterator[object]:
    for name, value in facts.items() if isinstance(facts, dict) else ():
        if name in _LISTS and isinstance(value, list):
            yield from value
        elif name in _LINES and isinstance(value, list):
            yield from (line[0] if isinstance(line, list) and line else line for line in value)
        else:
            for inner in value if isinstance(value, list) else [value]:
                yield from _rows_in(inner)


def _repeats(rows: Iterable[int], how: str) -> Iterator[str]:
    for row, times in Counter(rows).most_common(1):
        if times > 1:
            yield f"row {row} is {how} {times:,} times"


def _drawn_after_review(steps: list[Step]) -> Iterator[str]:
    """A bound takes each draw to be from the documents that nobody had examined."""
    reviewed = set[int]()
    for step in steps:
        if step.kind == "review":
            reviewed.update(line[0] for line in step.facts["decisions"])
        elif step.kind == "sample" and (again := reviewed.intersection(step.facts["rows"])):
            yield f"row {min(again)} is drawn after it was reviewed"


def _audit_faults(audit: _Audit, signed: Signed, samples: list[list[int]]) -> Iterator[str]:
    decided = [one.row for one in signed.decisions]
    if audit.stages is None:
        is_drawn = sorted(decided[sum(audit.batches) :]) == sorted(chain(*samples))
    else:
        is_drawn = [one.rows for one in audit.stages if one.kind == "sample"] == samples
        examined = [row for one in audit.stages for row in one.rows]
        yield from _repeats(examined, "examined")
        if unreviewed := set(examined).difference(decided):
            yield f"row {min(unreviewed)} counts as examined, but no step reviews it"
    verdict = signed.record.steps[-1].facts
    shut = set(verdict.get("oversized", ()))
    if outside := shut.intersection(chain(*samples)):
        yield f"row {min(outside)} is drawn, though it lies outside the sample's population"
    if not is_drawn:
        yield "the verdict's sample is not the one that was drawn"
    if audit.documents not in (None, signed.verdict.documents):
        yield "the verdict's bound is for another number of documents"
