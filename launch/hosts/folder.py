"""Opening a role's folder for a matter: whose it is, which matter it holds, and is it ready."""

import contextlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from launch.hosts import renewal, status
from launch.hosts.host import Host
from launch.hosts.keys import identify
from launch.hosts.readiness import require_ready
from launch.matter.agreement import Matter
from launch.matter.state import State
from protocol.errors import BadInput


@contextlib.contextmanager
def open_host(
    path: Path, home: Path, expected: str, tell: Callable[[str], None], listen: str | None = None
) -> Iterator[Host]:
    """`expected` is the role that the user's command plays; any party's is "party"."""
    matter = Matter.load(path)
    role, identity = identify(home, matter)
    if role.split()[0] != expected:
        raise BadInput(f"the matter file gives this key to {role}, not to the {expected}")
    state = State(home)
    with state.occupied() as ours:
        if not ours:
            raise BadInput(f"{home}: another process is already running as {role}")
        if renewal.move_to(matter, role, state):
            tell(
                "This folder now belongs to the renewed matter. All that was reviewed comes along."
            )
        has_begun = bool(state.get(status.BEGUN))
        if state.get(status.MATTER) != matter.digest.encode():
            _require_replaceable(matter, path, state, has_begun)
        if not status.verdict(state):
            require_ready(matter, path, role, home, has_begun, tell)
        agreed = matter.agreement
        name, terms = agreed.caption and agreed.caption.name, agreed.scope and agreed.scope.terms
        with state.transaction():
            state.put(status.MATTER, matter.digest.encode())
            state.put(status.ROLE, role.encode())
            state.put(status.HEADING, json.dumps({"name": name, "terms": terms or None}).encode())
        yield Host(matter, role, identity, state, tell, listen, past=renewal.inherited(state).past)


def _require_replaceable(matter: Matter, path: Path, state: State, has_begun: bool) -> None:
    """Until something of a matter is fixed, a corrected file may replace a wrong one."""
    home, earlier = state.path.parent, renewal.inherited(state).matters
    if matter.digest in earlier:
        raise BadInput(
            f"the matter in {home} has been renewed; use the new file in place of {path}"
        )
    if has_begun or earlier not in ((), matter.agreement.renews):
        raise BadInput(f"{path} is a different matter file from the one begun in {home}")
