"""Whether a role of a study still has all that it saved. If not, it would draw new noise.

A role's *mark* counts what it has saved. Owners and parties remember each other's marks, and
nobody plays who is behind the mark that another remembers. A false claim can only pause a study.
"""

from collections.abc import Sequence

from launch.matter.state import State
from launch.net.network import Network
from mpc.party import Party
from protocol.errors import Refused
from protocol.messaging.wire import Packet, pack, unpack
from protocol.rados.terms import Mark

ANSWER = "answer "
"""An owner saves each of her answers under this, and a party its commitment to it."""
_TOOK_PART, _MARK = "took part", "mark of "


class Standing:
    def __init__(self, role: str, state: State, network: Network) -> None:
        self._role, self._state, self._network = role, state, network

    def compare(self, peers: Sequence[str]) -> None:
        """With each of the peers, before anything is drawn or shared.

        Raises:
            Refused: this role has lost something. The others wait for it to come back.
        """
        claims = self._swapped({peer: self._remembered(peer) for peer in peers})
        if witnesses := [peer for peer, mark in claims.items() if mark > self._own]:
            raise Refused(
                self._role,
                f"it has lost what it saved of this study (so says {witnesses[0]}), and new noise "
                "would give a second look at the data. Restore its whole home, with state.sqlite "
                f"and {self._state.path.parent.name}, from its last copy, or agree on a new study",
            )
        self._state.keep(_TOOK_PART, b"yes")
        self._remember(self._swapped(dict.fromkeys(peers, self._own)))

    def note_draw(self, party: Party) -> None:
        """Among the parties, after each draw of noise and before anything is released with it."""
        # Two bytes hold any true mark, and keep a false one within what a message can carry.
        marks = map(int.from_bytes, (one[-2:] for one in party.announce(self._own.to_bytes(8))))
        self._remember(dict(zip(self._network.roster.parties, marks, strict=True)))

    @property
    def _own(self) -> int:
        if self._role in self._network.roster.parties:
            saved = sum(" of draw " in name for name in self._state.names(""))
        else:
            saved = len(self._state.names(ANSWER))
        return saved + bool(saved or self._state.get(_TOOK_PART))

    def _remembered(self, peer: str) -> int:
        answers = sum(name.endswith(f" of {peer}") for name in self._state.names(ANSWER))
        return max(int(self._state.get(_MARK + peer) or 0), answers + bool(answers))

    def _remember(self, marks: dict[str, int]) -> None:
        with self._state.transaction():
            for peer, mark in marks.items():
                if mark > self._remembered(peer):
                    self._state.put(_MARK + peer, b"%d" % mark)

    def _swapped(self, numbers: dict[str, int]) -> dict[str, int]:
        for peer, number in numbers.items():
            self._network.send(peer, pack(Packet(Mark(number)), 0)[0])
        return {
            peer: unpack(self._network.receive(peer), peer, 0, Mark).message.saved
            for peer in numbers
        }
