"""Playing one role of a matter over a connected network. Every launcher goes through here."""

from collections.abc import Callable
from dataclasses import dataclass, field

from launch.matter.agreement import FORMAT, Agreement, Matter, extra_bits
from launch.net.network import Network
from protocol.audit import audit_matter
from protocol.conversation import Client, serve
from protocol.discovery import discovery_matter
from protocol.errors import PeerFault
from protocol.memory import Memory, Transient
from protocol.messages import Closing, Farewell, FromTrent, Turn
from protocol.proceedings import Proceedings
from protocol.progress import Progress, silent
from protocol.record import Recorder, record_faults
from protocol.strict import strict_matter
from protocol.terms import Audit, Discovery, Strict, Terms
from protocol.trent import Trent
from protocol.wire import Packet, Received


@dataclass(frozen=True)
class Seat:
    """What any role brings to a matter, apart from its private input."""

    agreement: Agreement
    progress: Progress = silent
    memory: Memory = field(default_factory=Transient)
    on_turn: Callable[[Turn], None] = lambda turn: None
    format: int = FORMAT
    """Of the matter file."""


def play_trent(network: Network, seat: Seat, rehearsed: Terms | None = None) -> Trent:
    """A lone party is the trusted one of the plaintext engine."""
    terms = rehearsed or seat.agreement.policy
    trent: Trent
    if network.count == 1:
        from protocol.trusted import TrustedTrent

        trent = TrustedTrent(network, seat.progress)
    else:  # imported late, because clients must never load torch
        from protocol.committee import Committee

        kind = Committee
        if isinstance(terms, Strict) and terms.solver == "oblivious":
            from protocol.oblivious import ObliviousCommittee

            kind = ObliviousCommittee
        trent = kind(network.party(), network, seat.progress, seat.memory, extra_bits(seat.format))
    digest = Matter.of(seat.agreement, network.roster, seat.format).digest
    recorder = Recorder(digest, network.identity.key, seat.memory)
    matter = Proceedings(
        trent,
        recorder,
        seat.agreement.featuriser,
        seat.progress,
        seat.on_turn,
        seat.agreement.producers,
        seat.agreement.policy,
        seat.format,
    )
    match terms:
        case Discovery():
            discovery_matter(matter, terms)
        case Audit():
            audit_matter(matter, terms)
        case Strict():
            strict_matter(matter, terms)
    return trent


def play_client(
    network: Network,
    seat: Seat,
    client: Client,
    conclude: Callable[[Closing], None] = lambda closing: None,
) -> None:
    """`conclude` saves the result. The parties stay until it has returned."""
    matter = Matter.of(seat.agreement, network.roster, seat.format)

    class Attending:
        def handle(self, received: Received[FromTrent]) -> Packet | None:
            match message := received.message:
                case Turn():
                    seat.on_turn(message)
                    return None
                case Farewell():
                    return None
                case Closing(record=record) if record:
                    if faults := record_faults(record, matter.digest, matter.party_keys):
                        raise PeerFault(received.sender, faults[0])
            answer = client.handle(received)
            if isinstance(message, Closing):
                conclude(message)
            return answer

    serve(Attending(), network, network.roster.parties, memory=seat.memory)
