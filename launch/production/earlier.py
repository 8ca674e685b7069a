"""What a later matter takes from the productions before it."""

import csv
from collections.abc import Sequence
from pathlib import Path

from launch.matter.agreement import Earlier, Matter
from launch.production.load_files import INDEX_CSV
from launch.production.verify import Findings, examine
from protocol.errors import BadInput


def sound(folder: Path, matter: Matter | None = None) -> Findings:
    found = examine(folder, matter)
    if found.faults:
        raise BadInput(f"{folder}: the production does not verify: {found.faults[0]}")
    return found


def earlier_of(folders: Sequence[Path]) -> Earlier | None:
    """Numbers go on from the highest, under the prefix of the last."""
    matters, ends, claims, prefix = [], dict[str, int](), 1, "DOC"
    for folder in folders:
        found = sound(folder)
        assert found.matter
        if not (folder / INDEX_CSV).exists():
            raise BadInput(f"{folder}: a table's production has no Bates numbers to go on from")
        numbers = _column(folder / INDEX_CSV, "ENDBATES")
        prefix = numbers[-1][:-7] if numbers else found.stamps.prefix
        end = int(numbers[-1][-7:]) + 1 if numbers else found.stamps.start
        ends[prefix] = max(ends.get(prefix, 1), end)
        before = found.matter.agreement.earlier
        heard = len(found.result.privilege_log) if found.result else 0
        claims = max(claims, (before.next_claim if before else 1) + heard)
        matters += [*(before.matters if before else ()), found.matter.digest]
    return Earlier(tuple(dict.fromkeys(matters)), prefix, ends[prefix], claims) if folders else None


def _column(path: Path, name: str) -> list[str]:
    csv.field_size_limit(1 << 30)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [line[name] for line in csv.DictReader(file)]
