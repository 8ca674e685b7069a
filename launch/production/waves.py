"""A production that carries an earlier one on. No number changes, and a platform loads what is new.

The production is whole, with every wave's documents. Its stamps list what the last one numbered.
"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from launch.production import contents
from launch.production.contents import INDEX_FIELDS
from launch.production.formats import INDEX, OVERLAY, SUPPLEMENT, Given, Stamps
from launch.reporting.words import some
from launch.result import Result
from protocol.features.table import TableFeaturiser

OVERLAID = "CUSTODIAN", "ALLCUSTODIANS", "DUPLICATES", "REQUESTS"
"""The fields that a later wave can change."""

Line = Mapping[str, str]


def stamps_after(result: Result, stamps: Stamps) -> Stamps:
    """Return the stamps of the production that is to follow this one."""
    given = {one.first: one for one in stamps.given or ()}
    start, claims = stamps.start, dict(stamps.claims or {})
    is_table = isinstance(result.featuriser, TableFeaturiser)
    for family in () if is_table else contents.families(result, stamps):
        start = max(start, family.first + len(family.parts))
        given.pop(family.first, None)
        if family.treatment != "clawed back":
            line = next(contents.index_lines(family, result))
            cells = tuple(line[field] for field in OVERLAID)
            name = contents.name_of(family.document)
            given[family.first] = Given(name, family.first, len(family.parts), cells)
    claims |= contents.control_numbers(result, stamps)
    return replace(stamps, start=start, date="", given=[*given.values()], claims=claims)


def load_files(lines: Sequence[Line], stamps: Stamps) -> dict[str, tuple[Sequence[str], bytes]]:
    """Return each load file's fields and content, by its name, from `contents.index_lines`."""
    lists: dict[str, tuple[Sequence[str], Sequence[Line]]] = {INDEX: (INDEX_FIELDS, lines)}
    if stamps.given:
        before = {contents.bates_number(stamps.prefix, one.first): one for one in stamps.given}
        new, changed = [], []
        for line in lines:
            if not (given := before.get(line["BEGATTACH"])):
                new.append(line)
            elif given.overlaid != tuple(line[field] for field in OVERLAID):
                changed += [line] if line["PRIVILEGE"] != "clawed back" else []
        lists |= {SUPPLEMENT: (INDEX_FIELDS, new), OVERLAY: (("BEGBATES", *OVERLAID), changed)}
    return {
        f"{name}.{suffix}": (fields, write(fields, chosen))
        for name, (fields, chosen) in lists.items()
        for suffix, write in (("csv", contents.as_csv), ("dat", contents.as_dat))
    }


def in_words(stamps: Stamps, bates: Mapping[int, str]) -> str:
    """Say what became of the earlier numbers. `bates` has each document's first number."""
    if not stamps.given:
        return ""
    before = {contents.bates_number(stamps.prefix, one.first) for one in stamps.given}
    now = set(bates.values())
    words = (
        f"{len(now & before):,} were produced before, and keep their Bates numbers. "
        f"{SUPPLEMENT}.dat loads the {len(now - before):,} that are new, and {OVERLAY}.dat updates "
        "the others."
    )
    if absent := sorted(before - now):
        words += f" PRODUCED BEFORE, AND NOT NOW: {len(absent):,} ({some(absent)})."
    return words
