"""`disclose verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from launch.cli import options
from launch.cli.terminal import say, say_json, warn
from protocol.errors import DisclosureError

if TYPE_CHECKING:
    from launch.production.verify import Findings


def verify(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A production.")],
    matter: Annotated[
        Path | None, Option(metavar="FILE", help="Your own copy of the matter file.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Check a production against its signed record, offline, and name whatever was altered."""
    import msgspec

    from launch.production.verify import examine

    found = examine(folder, matter)
    rehearsal = found.matter and found.matter.agreement.rehearsal
    if matter is None:
        warn(
            "warning: the keys came from the folder's own matter.toml. Only your own copy proves "
            "who signed: give it with --matter."
        )
    if json:
        say_json(
            {
                "format": 1,
                "sound": not found.faults,
                "faults": found.faults,
                "verdict": msgspec.to_builtins(found.verdict),
                "headline": found.result and vars(found.result.headline),
                "audit": found.result and found.result.audit and vars(found.result.audit),
                "not_checked": found.not_checked or None,
                "security": found.matter
                and (found.matter.committee and found.matter.roster.security),
                "rehearsal": rehearsal,
                "own_matter": matter is not None,
            }
        )
    else:
        for fault in found.faults:
            say(fault)
        if found.verdict:
            say(_summary(found))
        if rehearsal:
            say("This was a rehearsal: one machine held every key, so the signatures bind nobody.")
    if count := len(found.faults):
        faults = "1 fault" if count == 1 else f"{count:,} faults"
        raise DisclosureError(f"{folder}: the production does not verify: {faults}")


def _summary(found: "Findings") -> str:
    from launch.reporting.summary import aligned, security_line, title, verdict

    signed, result = found.verdict, found.result
    assert signed
    assert found.matter
    if result:
        lines = verdict(result)
        lines["Outcome"] = f"{title(result)}. {lines['Outcome']}"
    else:
        lines = {"Outcome": found.matter.agreement.policy.title(signed.outcome)}
    lines["Disclosed"] = f"{signed.disclosed:,} of {signed.documents:,} documents"
    lines.setdefault("Privileged", f"{len(signed.privileged):,} withheld by the court's ruling")
    if found.matter.committee:
        lines["Security"] = security_line(found.matter.roster.security)
    lines |= {"Matter": signed.matter, "Deposit": signed.deposit}
    lines["Not checked"] = found.not_checked
    return f"The production is sound. This follows from what every party signed:\n{aligned(lines)}"
