"""What a later matter takes from the productions before it."""

from collections.abc import Sequence
from pathlib import Path

from launch.matter.agreement import Earlier, Matter
from launch.production.files import csv_lines
from launch.production.load_files import INDEX_CSV
from launch.production.numbering import checked_prefix, families
from launch.production.verify import Findings, examine
from protocol.errors import BadInput


def sound(folder: Path, matter: Matter | None = None) -> Findings:
    found = examine(folder, matter)
    if found.faults:
        raise BadInput(f"{folder}: the production does not verify: {found.faults[0]}")
    return found


def require_same_numbers(folder: Path, found: Findings) -> None:
    """Before a production is written again. Raises BadInput if a Bates number would change.

    Documents that carry no text are parsed for that, and other libraries may find other parts.
    """
    again = families(found.result, found.stamps) if found.result else ()
    if {one.row: one.numbers[0] for one in again} != found.bates:
        raise BadInput(
            f"{folder}: this machine finds other attachments in its documents than they were "
            "numbered with. Use the release and the libraries that wrote it"
        )


def earlier_of(folders: Sequence[Path]) -> Earlier | None:
    """Numbers go on from the highest, under the prefix of the last."""
    matters, ends, claims, prefix = [], dict[str, int](), 1, "DOC"
    for folder in folders:
        found = sound(folder)
        assert found.matter
        if not (folder / INDEX_CSV).exists():
            raise BadInput(f"{folder}: a table's production has no Bates numbers to go on from")
        usual = found.stamps.prefix, found.stamps.start - 1
        prefix, last = _last_number(folder / INDEX_CSV) or usual
        ends[prefix] = max(ends.get(prefix, 1), last + 1)
        before = found.matter.agreement.earlier
        heard = len(found.result.privilege_log) if found.result else 0
        claims = max(claims, (before.next_claim if before else 1) + heard)
        matters += [*(before.matters if before else ()), found.matter.digest]
    return Earlier(tuple(dict.fromkeys(matters)), prefix, ends[prefix], claims) if folders else None


def _last_number(path: Path) -> tuple[str, int] | None:
    """Its prefix and its digits. In an older production nothing has checked that it is one."""
    try:
        header, *lines = csv_lines(path.read_bytes())
        last = lines[-1][header.index("ENDBATES")] if lines else None
        return (checked_prefix(last[:-7]), int(last[-7:])) if last is not None else None
    except (ValueError, IndexError):
        raise BadInput(f"{path}: its last line has no Bates number") from None
