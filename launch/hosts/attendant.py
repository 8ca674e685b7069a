"""One organisation's connections to the others, kept up until the end."""

import contextlib
import ipaddress
import math
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass

from launch.hosts import mark, status
from launch.hosts.keys import split_address
from launch.hosts.roll_call import Lodging, RollCall, Unneeded, sow, stage_of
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
_LOOK_SECONDS = 5
"""How long a role that has finished looks for one that has not."""
_UNNEEDED = (
    "The verdict is saved, and no role was found that lacks it. If one does, start that one, "
    "then the parties, and then the others."
)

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
    lodging: Lodging | None = None

    def stay(self, play: _Play, progress: Progress) -> None:
        """Play the matter to its end, and connect again whenever a connection is lost.

        A role that has finished looks for another that lacks the verdict, and serves it.
        """
        state, has_verdict = self.state, bool(status.verdict(self.state))
        if stopped := state.get(status.STOPPED):
            if state.get(status.FINISHED):
                return
            raise DisclosureError(f"this matter was stopped: {stopped.decode()}")
        if not (has_verdict or state.get(status.ENDED)):
            self.matter.require_real(bool(state.get(status.BEGUN)))
            sow(state, self.role, self.identity, self.matter.digest)
        self.tell(f"You are {self.role}.")
        with listening(self.matter, self.role, self.listen, self.tell) as listener:
            self._reconnecting(play, progress, listener)
        if not status.verdict(state):
            raise BadInput("this matter was ended here, and what it needs has been deleted")
        state.keep(status.FINISHED, b"yes")

    def _reconnecting(
        self, play: _Play, progress: Progress, listener: socket.socket | None
    ) -> None:
        taken_since, idle_since = math.inf, time.monotonic()
        while True:
            call = self._roll_call(idle_since)
            try:
                self._play_once(play, progress, listener, call)
                return
            except Unneeded:
                if stage_of(self.state) == "finished":
                    self.tell(_UNNEEDED)
                return
            except (LinkLost, Refused) as loss:
                now = time.monotonic()
                taken_since = min(taken_since, now) if isinstance(loss, RoleTaken) else math.inf
                refused = isinstance(loss, Refused) and loss.role == self.role
                if refused or now - taken_since > self.matter.deadline:
                    raise BadInput(f"refused as {self.role}: {loss.reason}") from None
                doubted = loss.hearsay or is_client(str(loss.witness))
                hearsay = doubted and loss.witness not in (None, loss.role)
                cause = f"{loss.role}: {loss.reason}{f' (so says {loss.witness})' * hearsay}"
            except Unpinned as error:
                if is_client(self.role):  # a person is there to read it; a party stays at its post
                    raise
                cause = str(error)
            except (PeerFault, Undecided) as fault:
                status.note_stop(self.state, str(fault))
                raise
            if call.was_needed:
                idle_since = time.monotonic()
            if status.note_interruption(self.state, cause):
                self.tell(f"Interrupted: {cause}. Waiting to go on.")
            time.sleep(_RETRY_SECONDS)

    def _roll_call(self, idle_since: float) -> RollCall:
        def paused(cause: str) -> None:
            status.note_interruption(self.state, cause)
            self.tell(f"Paused: {cause}.")

        if not (self.state.get(status.FINISHED) or self.state.get(status.ENDED)):
            patience = 2 * self.matter.deadline  # it was cut off in the last exchange
        else:
            patience = _LOOK_SECONDS
        call = RollCall(self.matter, self.role, self.state, paused, self.tell, lodging=self.lodging)
        call.leave_after(patience, idle_since)
        return call

    def _play_once(
        self, play: _Play, progress: Progress, listener: socket.socket | None, call: RollCall
    ) -> None:
        def on_turn(turn: Turn) -> None:
            state.put(status.MOVE, f"{turn.role}, to {turn.task}".encode())
            if turn.standing:
                state.put(status.STANDING, turn.standing.encode())
            if turn.task != "connect":
                mark.advance(state.path.parent, self.matter, state)

        def checked(step: str, done: int, total: int) -> None:
            network.check()
            progress(step, done, total)

        def on_missing(roles: list[str]) -> None:
            names = ", ".join(role for role in roles if role != self.role)
            if names and call.is_waiting:
                on_turn(Turn(names, "connect"))
                self.tell(f"Waiting for {names} to connect.")
            state.put(status.MISSING, names.encode())

        roster, state = self.matter.roster, self.state
        links = Network(self.role, self.identity, roster, listener, math.inf, on_missing, call)
        with links as network:
            with state.transaction():
                state.keep(status.BEGUN, b"yes")
                call.begin()
                state.forget(status.MISSING)
            on_turn(Turn("the committee", "compute"))
            play(network, checked, on_turn)
            state.keep(status.FINISHED, b"yes")
            mark.advance(state.path.parent, self.matter, state)


def listening(
    matter: Charter, role: str, listen: str | None, tell: Callable[[str], None]
) -> contextlib.AbstractContextManager[socket.socket | None]:
    if not (public := matter.member(role).address):
        return contextlib.nullcontext()
    host, port = split_address(listen, public[1]) if listen else public
    try:
        family, *_, exact = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(exact[:2], family=family)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "that is no host's name"
        hint = ". Behind NAT, give this machine's own address with --listen" * (not listen)
        raise BadInput(f"cannot listen on {host} port {port}: {cause}{hint}") from None
    if ipaddress.ip_address(exact[0]).is_loopback and host not in (exact[0], "localhost"):
        tell(
            f"warning: {host} is {exact[0]} on this machine, which no other can reach. Give "
            "--listen 0.0.0.0, or this machine's own address."
        )
    return listener
