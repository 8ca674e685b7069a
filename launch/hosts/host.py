"""One organisation's role in a real matter, and its folder."""

import contextlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from launch.hosts import status
from launch.hosts.attendant import Attendant
from launch.hosts.keys import identify
from launch.hosts.readiness import require_ready
from launch.matter.agreement import Matter
from launch.matter.play import RoleSetup
from launch.matter.state import State
from launch.net.network import Network
from protocol.errors import BadInput
from protocol.messaging.messages import Turn
from protocol.progress import Progress


@dataclass(frozen=True)
class Host(Attendant):
    matter: Matter

    def attend(self, play: Callable[[Network, RoleSetup], object], progress: Progress) -> None:
        def with_setup(
            network: Network, checked: Progress, on_turn: Callable[[Turn], None]
        ) -> None:
            matter, state = self.matter, self.state
            play(
                network, RoleSetup(matter.agreement, checked, state, on_turn, matter.format, state)
            )

        self.stay(with_setup, progress)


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
        # Until something of a matter is fixed, a corrected file may replace a wrong one.
        has_begun = bool(state.get(status.BEGUN))
        if state.get(status.MATTER) != matter.digest.encode() and has_begun:
            raise BadInput(f"{path} is a different matter file from the one begun in {home}")
        if not status.verdict(state):
            require_ready(matter, path, role, home, has_begun, tell)
        agreed = matter.agreement
        name, terms = agreed.caption and agreed.caption.name, agreed.scope and agreed.scope.terms
        with state.transaction():
            state.put(status.MATTER, matter.digest.encode())
            state.put(status.ROLE, role.encode())
            state.put(status.HEADING, json.dumps({"name": name, "terms": terms or None}).encode())
        yield Host(matter, role, identity, state, tell, listen)
