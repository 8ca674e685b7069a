"""One organisation's connections to the others, kept up until the end."""

import contextlib
import ipaddress
import math
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass

from launch.hosts import status
from launch.hosts.keys import split_address
from launch.matter.charter import Charter
from launch.matter.state import State
from launch.net.connect import RoleTaken, Unpinned
from launch.net.identity import Identity
from launch.net.network import Network
from protocol.errors import BadInput, DisclosureError, LinkLost, PeerFault, Refused, Undecided
from protocol.messaging.messages import Turn
from protocol.progress import Progress
from protocol.roles import is_client

_RETRY_SECONDS = 0.3

_Play = Callable[[Network, Progress, Callable[[Turn], None]], object]
"""Its last argument notes whose move it is."""


@dataclass(frozen=True)
class Attendant:
    matter: Charter
    role: str
    identity: Identity
    state: State
    tell: Callable[[str], None]
    listen: str | None = None
    """For a party: HOST or HOST:PORT, in place of its address in the matter file."""

    def stay(self, play: _Play, progress: Progress) -> None:
        """Play the matter to its end, and connect again whenever a connection is lost."""
        if stopped := self.state.get(status.STOPPED):
            raise DisclosureError(f"this matter was stopped: {stopped.decode()}")
        if self.state.get(status.FINISHED):
            return
        if self.state.get(status.ENDED):
            raise BadInput("this matter was ended here, and what it needs has been deleted")
        self.matter.require_real(bool(self.state.get(status.BEGUN)))
        with self.listening() as listener:
            self._reconnecting(play, progress, listener)

    def _reconnecting(
        self, play: _Play, progress: Progress, listener: socket.socket | None
    ) -> None:
        leave_at = taken_since = math.inf
        self.tell(f"You are {self.role}.")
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

        def on_missing(roles: list[str]) -> None:
            if names := ", ".join(role for role in roles if role != self.role):
                on_turn(Turn(names, "connect"))
                self.tell(f"Waiting for {names} to connect.")
            self.state.put(status.MISSING, names.encode())

        roster, state = self.matter.roster, self.state
        with Network(self.role, self.identity, roster, listener, wait, on_missing) as network:
            with state.transaction():
                state.keep(status.BEGUN, b"yes")
                state.forget(status.MISSING)
                on_turn(Turn("the committee", "compute"))
            play(network, checked, on_turn)
            self.state.keep(status.FINISHED, b"yes")

    def listening(self) -> contextlib.AbstractContextManager[socket.socket | None]:
        if not (public := self.matter.member(self.role).address):
            return contextlib.nullcontext()
        host, port = split_address(self.listen, public[1]) if self.listen else public
        try:
            family, *_, exact = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            listener = socket.create_server(exact[:2], family=family)
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or "that is no host's name"
            hint = ". Behind NAT, give this machine's own address with --listen" * (not self.listen)
            raise BadInput(f"cannot listen on {host} port {port}: {cause}{hint}") from None
        if ipaddress.ip_address(exact[0]).is_loopback and host not in (exact[0], "localhost"):
            self.tell(
                f"warning: {host} is {exact[0]} on this machine, which no other can reach. Give "
                "--listen 0.0.0.0, or this machine's own address."
            )
        return listener
