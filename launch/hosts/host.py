"""One organisation's role in a real matter."""

from collections.abc import Callable
from dataclasses import dataclass

from launch.hosts import status
from launch.hosts.attendant import Attendant
from launch.matter.agreement import FORMAT, Matter
from launch.matter.play import RoleSetup
from launch.net.network import Network
from protocol.messaging.messages import Turn
from protocol.policies.renewal import Past
from protocol.progress import Progress


@dataclass(frozen=True)
class Host(Attendant):
    matter: Matter
    past: Past | None = None
    """For a party of a renewal: what it remembers of the matters before."""

    def attend(self, play: Callable[[Network, RoleSetup], object], progress: Progress) -> None:
        def with_setup(
            network: Network, checked: Progress, on_turn: Callable[[Turn], None]
        ) -> None:
            state, past = self.state, self.past
            play(network, RoleSetup(self.matter.agreement, checked, state, on_turn, state, past))

        if self.matter.format < FORMAT and status.verdict(self.state):
            return  # an earlier release finished it, and its steps are not today's
        self.stay(with_setup, progress)
