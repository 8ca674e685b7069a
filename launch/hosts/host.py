"""One organisation's role in a real matter: its folder, and its connections until the end."""

import contextlib
import math
import socket
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from launch.hosts import status
from launch.hosts.keys import identify
from launch.matter.agreement import Matter
from launch.matter.play import RoleSetup
from launch.matter.state import State
from launch.net.connect import RoleTaken, Unpinned
from launch.net.identity import Identity
from launch.net.network import Network
from protocol.errors import BadInput, DisclosureError, LinkLost, PeerFault, Refused, Undecided
from protocol.messaging.messages import Turn
from protocol.progress import Progress
from protocol.roles import is_client

_RETRY_SECONDS = 0.3

_Play = Callable[[Network, RoleSetup], object]


@dataclass(frozen=True)
class Host:
    matter: Matter
    role: str
    identity: Identity
    state: State
    tell: Callable[[str], None]

    def attend(self, play: _Play, progress: Progress) -> None:
        """Play the matter to its end, from the start again whenever a connection is lost."""
        if stopped := self.state.get(status.STOPPED):
            raise DisclosureError(f"this matter was stopped: {stopped.decode()}")
        if self.state.get(status.FINISHED):
            return
        self.matter.require_real()
        with self._listening() as listener:
            self._reconnecting(play, progress, listener)

    def _reconnecting(
        self, play: _Play, progress: Progress, listener: socket.socket | None
    ) -> None:
        leave_at = taken_since = math.inf
        self.tell(f"You are {self.role}. Waiting for the others to connect.")
        while (wait := leave_at - time.monotonic()) > 0:
            if status.verdict(self.state) and leave_at == math.inf:
                # The others may have finished. If one has not, it needs us for a while yet.
                leave_at = time.monotonic() + (wait := 2 * self.matter.deadline)
            try:
                self._play_once(play, progress, listener, wait)
                return
            except (LinkLost, Refused) as loss:
                now = time.monotonic()
                taken_since = min(taken_since, now) if isinstance(loss, RoleTaken) else math.inf
                refused = isinstance(loss, Refused) and loss.role == self.role
                if refused or now - taken_since > self.matter.deadline:
                    raise BadInput(f"refused as {self.role}: {loss.reason}") from None
                doubted = loss.hearsay or is_client(str(loss.witness))
                hearsay = doubted and loss.witness not in (None, loss.role)
                self._interrupted(
                    f"{loss.role}: {loss.reason}{f' (so says {loss.witness})' * hearsay}"
                )
            except Unpinned as error:
                if is_client(self.role):  # a person is there to read it; a party stays at its post
                    raise
                self._interrupted(str(error))
            except (PeerFault, Undecided) as fault:
                status.note_stop(self.state, str(fault))
                raise
        self.tell(
            "The verdict is saved. If another role lacks it, all must run their commands again."
        )

    def _interrupted(self, cause: str) -> None:
        if status.note_interruption(self.state, cause):
            self.tell(f"Interrupted: {cause}. Waiting to go on.")
        time.sleep(_RETRY_SECONDS)

    def _play_once(
        self, play: _Play, progress: Progress, listener: socket.socket | None, wait: float
    ) -> None:
        def on_turn(turn: Turn) -> None:
            self.state.put(status.MOVE, f"{turn.role}, to {turn.task}".encode())
            if turn.standing:
                self.state.put(status.STANDING, turn.standing.encode())

        def checked(step: str, done: int, total: int) -> None:
            network.check()
            progress(step, done, total)

        on_turn(Turn("whoever has not connected", "start their command"))
        with Network(self.role, self.identity, self.matter.roster, listener, wait) as network:
            self.state.keep(status.BEGUN, b"yes")
            on_turn(Turn("the committee", "take the deposit"))
            setup = RoleSetup(
                self.matter.agreement, checked, self.state, on_turn, self.matter.format
            )
            play(network, setup)
            self.state.keep(status.FINISHED, b"yes")

    def _listening(self) -> contextlib.AbstractContextManager[socket.socket | None]:
        address = next(one.address for one in self.matter.roles if one.role == self.role)
        if not address:
            return contextlib.nullcontext()
        try:
            family, *_, exact = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)[0]
            return socket.create_server(exact[:2], family=family)
        except OSError as error:
            where = f"{address[0]} port {address[1]}"
            raise BadInput(f"cannot listen on {where}: {error.strerror}") from None


@contextlib.contextmanager
def open_host(path: Path, home: Path, expected: str, tell: Callable[[str], None]) -> Iterator[Host]:
    """`expected` is the role that the user's command plays; any party's is "party"."""
    matter = Matter.load(path)
    role, identity = identify(home, matter)
    if role.split()[0] != expected:
        raise BadInput(f"the matter file gives this key to {role}, not to the {expected}")
    state = State(home)
    with state.occupied() as ours:
        if not ours:
            raise BadInput(f"{home}: another process is already running as {role}")
        if not status.verdict(state):
            matter.require_real()
        # Until something of a matter is fixed, a corrected file may replace a wrong one.
        if state.get(status.MATTER) != matter.digest.encode() and state.get(status.BEGUN):
            raise BadInput(f"{path} is a different matter file from the one begun in {home}")
        state.put(status.MATTER, matter.digest.encode())
        state.put(status.ROLE, role.encode())
        yield Host(matter, role, identity, state, tell)
