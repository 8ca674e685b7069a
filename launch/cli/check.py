"""`disclose check`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from launch.cli import options
from launch.cli.terminal import say, warn
from protocol.errors import BadInput


def check(
    matter: options.MatterFile,
    home: options.Home = Path(),
    links: Annotated[
        int, Option(metavar="SECONDS", min=0, help="Wait so long to shake hands with the others.")
    ] = 0,
    listen: options.Listen = None,
) -> None:
    """See whether this machine is ready for its role. Nothing of the matter is sent."""
    from launch.hosts.host import Host
    from launch.hosts.keys import identify
    from launch.hosts.readiness import Finding, findings
    from launch.hosts.status import BEGUN
    from launch.matter.agreement import Matter
    from launch.matter.state import State
    from launch.net.connect import unreached
    from launch.reporting.summary import aligned
    from protocol.errors import LinkLost

    role, identity = identify(home, agreed := Matter.load(matter))
    host = Host(agreed, role, identity, State(home), warn, listen)
    found = [Finding("Key", "ok", f"you are {role}, in the matter {agreed.digest}")]
    found += findings(agreed, matter, role, home, bool(host.state.get(BEGUN)))
    try:
        with host.listening() as listener:
            if not links:
                found.append(Finding("Links", "note", "not tested; all run this with --links 120"))
            elif missing := unreached(role, identity, agreed.roster, listener, links):
                found.append(Finding("Links", "FAILED", f"no link with {', '.join(missing)}"))
            else:
                found.append(Finding("Links", "ok", "every peer showed its pinned certificate"))
    except (BadInput, LinkLost) as error:
        found.append(Finding("Links", "FAILED", getattr(error, "reason", str(error))))
    say(aligned({one.subject: f"{one.grade}: {one.text}" for one in found}))
    if failed := [one.subject.lower() for one in found if one.grade == "FAILED"]:
        raise BadInput(f"this machine is not ready; see {' and '.join(failed)}")
