"""Holding the figures of report.json to those that the record gives. Sentences are not read."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from launch.result import Result

Report = dict[str, Any]

_KEPT_FROM_FORMAT_1 = {
    "": """outcome security documents disclosed disputed overturned uncertified textless
        textless_withheld partly_read privileged redacted clawed_back left_out sample_size
        produced""",
    "headline": "found delivered withheld_as_privileged possibly_missed",
    "audit": """recall_at_least confidence withheld_at_most missed_at_most responsive privileged
        copies population sample sample_hits target reached""",
    "cost": "parties colluders security",
}
"""By section, the figures that can still be worked out as format 1 meant them."""


def read_report(data: bytes) -> Report:
    """Raises ValueError on damage, and on a repeated name, which readers resolve differently."""

    def distinct(pairs: list[tuple[str, Any]]) -> Report:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError("a name is repeated")
        return found

    return msgspec.convert(json.loads(data, object_pairs_hook=distinct), Report)


def is_outdated(found: Report, result: Result) -> bool:
    """Whether it is of format 1, and need not be of a later one.

    The signed matter file decides that, since anyone can change the report's number.
    """
    is_early = result.matter is not None and result.matter.format <= 2
    return is_early and found.get("format") == 1 != result.requesters_json()["format"]


def figure_faults(found: Report, result: Result) -> Iterator[str]:
    expected = msgspec.json.decode(msgspec.json.encode(result.requesters_json()))
    if is_outdated(found, result):
        if audit := expected["audit"]:  # its headline counted equal documents once
            held = audit["responsive"]
            expected["headline"] |= {"found": held + audit["privileged"], "delivered": held}
        found, expected = _kept(found), _kept(expected)
    return _differences(found, expected)


def _kept(report: Report) -> Report:
    kept: Report = {}
    for section, names in _KEPT_FROM_FORMAT_1.items():
        part = report.get(section) if section else report
        if isinstance(part, dict):
            part = {name: part[name] for name in names.split() if name in part}
        kept |= {section: part} if section else part or {}
    return kept


def _differences(found: Report, expected: Report, within: str = "") -> Iterator[str]:
    for name in dict.fromkeys([*expected, *found]):
        one, other = found.get(name, msgspec.UNSET), expected.get(name, msgspec.UNSET)
        if isinstance(one, dict) and isinstance(other, dict):
            yield from _differences(one, other, f"{within}{name}.")
        elif one != other and not (_is_wording(one) and _is_wording(other)):
            yield f"{within}{name[:40]} is {one!s:.40}, but the record gives {other!s:.40}"


def _is_wording(value: object) -> bool:
    return value is msgspec.UNSET or (isinstance(value, str) and " " in value)
