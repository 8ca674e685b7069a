"""`disclose check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from launch.cli import options
from launch.cli.terminal import say, warn
from protocol.errors import BadInput

if TYPE_CHECKING:
    from launch.hosts.readiness import Finding
    from launch.hosts.roll_call import RollCall


def check(
    matter: options.MatterFile,
    home: options.Home = Path(),
    links: Annotated[
        int, Option(metavar="SECONDS", min=0, help="Wait so long to shake hands with the others.")
    ] = 0,
    listen: options.Listen = None,
) -> None:
    """See whether this machine is ready for its role. Nothing of the matter is sent."""
    from launch.hosts.attendant import listening
    from launch.hosts.keys import identify
    from launch.hosts.readiness import Finding, findings, saved_state
    from launch.hosts.roll_call import RollCall
    from launch.hosts.status import BEGUN
    from launch.matter.agreement import Matter
    from launch.net.connect import unreached
    from launch.reporting.summary import aligned
    from protocol.errors import LinkLost

    role, identity = identify(home, agreed := Matter.load(matter))
    state = saved_state(agreed, home)
    found = [Finding("Key", "ok", f"you are {role}, in the matter {agreed.digest}")]
    found += findings(agreed, matter, role, home, bool(state.get(BEGUN)))
    try:
        with listening(agreed, role, listen, warn) as listener:
            if not links:
                found.append(Finding("Links", "note", "not tested; all run this with --links 120"))
            else:
                call = RollCall(agreed, role, state, stage="checking")
                absent = unreached(role, identity, agreed.roster, listener, links, call)
                found += _links(call, agreed.digest, *absent), _peers(call, role)
    except (BadInput, LinkLost) as error:
        found.append(Finding("Links", "FAILED", getattr(error, "reason", str(error))))
    say(aligned({one.subject: f"{one.grade}: {one.text}" for one in found}))
    if failed := [one.subject.lower() for one in found if one.grade == "FAILED"]:
        raise BadInput(f"this machine is not ready; see {' and '.join(failed)}")


def _links(call: "RollCall", digest: str, missing: list[str], unlike: list[str]) -> "Finding":
    from launch.hosts.readiness import Finding

    faults = {
        "no link with": missing,
        "another release at": unlike,
        "another matter file at": [
            peer for peer, one in call.heard.items() if one.matter != digest
        ],
    }
    if text := "; ".join(f"{fault} {', '.join(who)}" for fault, who in faults.items() if who):
        return Finding("Links", "FAILED", text)
    return Finding("Links", "ok", "every peer showed its pinned certificate")


def _peers(call: "RollCall", role: str) -> "Finding":
    """What the peers' states say of this one, and this one of theirs."""
    from launch.hosts.readiness import CATCHES_UP, Finding

    if causes := call.pauses():
        return Finding("Peers", "FAILED", causes[0])
    if ahead := [peer for peer in call.heard if call.is_behind(peer)]:
        older = f"the state of {role} is older than {' and '.join(sorted(ahead))} saw it"
        return Finding("Peers", "warning", f"{older}. {CATCHES_UP}")
    return Finding("Peers", "ok", f"the states of the {len(call.heard)} that answered fit this one")
