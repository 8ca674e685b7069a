"""Playing one role of a matter over a connected network. Every launcher goes through here."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce

from launch.matter.agreement import Agreement, Matter
from launch.net.network import Network
from protocol.errors import PeerFault
from protocol.messaging.conversation import Client, serve
from protocol.messaging.memory import Memory, Store, Transient
from protocol.messaging.messages import Closing, Farewell, FromTrent, Question, Turn
from protocol.messaging.record import Recorder, record_faults
from protocol.messaging.wire import Packet, Received
from protocol.policies.proceedings import (
    Lottery,
    Proceedings,
    Rules,
    Sampler,
    toss_lots,
    toss_sample,
)
from protocol.policies.ranking import Ranker
from protocol.policies.renewal import Past, Renewal
from protocol.progress import Progress, silent
from protocol.roles import COURT, REQUESTER
from protocol.trent.interface import Trent


@dataclass(frozen=True)
class RoleSetup:
    """What any role brings to a matter, apart from its private input."""

    agreement: Agreement
    progress: Progress = silent
    memory: Memory = field(default_factory=Transient)
    on_turn: Callable[[Turn], None] = lambda turn: None
    store: Store | None = None
    """Where it saves its work, to go on from there after a restart. All roles have one, or none."""
    past: Past | None = None
    """For a party of a renewal: what it remembers of the matters before."""


def play_trent(
    network: Network,
    setup: RoleSetup,
    sampler: Sampler = toss_sample,
    ranker: Ranker | None = None,
    lottery: Lottery = toss_lots,
) -> Trent:
    """A lone party is the trusted one of the plaintext engine."""
    agreed, policy = setup.agreement, setup.agreement.policy
    kind: type[Trent]
    if network.count == 1:  # each is imported late, since it is slow to load
        from protocol.trent.trusted import TrustedTrent as kind
    elif policy.oblivious:
        from protocol.trent.oblivious import ObliviousCommittee as kind
    else:
        from protocol.trent.committee import Committee as kind
    trent = kind(network.party(), network, setup.progress, setup.memory)
    if setup.store is not None:
        trent.clients.resume(setup.store, [*agreed.producers, REQUESTER, COURT])
    digest = Matter.of(agreed, network.roster).digest
    recorder = Recorder(digest, network.identity.key, setup.memory)
    security = network.roster.security if network.count > 1 else None
    rules = Rules(
        policy,
        agreed.producers,
        agreed.featurisers,
        policy.cap,
        security,
        policy.proves_on_features,
        ranker,
        sampler,
        lottery,
        bool(agreed.scope or agreed.earlier),
        agreed.request,
        Renewal(agreed.renews, setup.past, network.roster.colluders or 1)
        if agreed.renews
        else None,
    )
    matter = Proceedings(trent, recorder, rules, setup.progress, setup.on_turn)
    matter.take_deposit(policy.size_problem)
    policy.play(matter)
    return trent


def play_client(
    network: Network,
    setup: RoleSetup,
    client: Client,
    conclude: Callable[[Closing], None] = lambda closing: None,
    questions: Iterable[type[Question]] = (),
) -> None:
    """`conclude` saves the result, and the parties stay until it has returned.

    The client answers the policy's questions and these, and no other.
    """
    matter = Matter.of(setup.agreement, network.roster)

    class Checking:
        def handle(self, received: Received[FromTrent]) -> Packet | None:
            match message := received.message:
                case Turn():
                    setup.on_turn(message)
                    return None
                case Farewell():
                    return None
                case Closing(record=record) if record:
                    if faults := record_faults(record, matter.digest, matter.party_keys):
                        named = [one for one in network.roster.parties if one in faults[0]]
                        raise PeerFault(" or ".join(named) or received.sender, faults[0])
            answer = client.handle(received)
            if isinstance(message, Closing):
                conclude(message)
            return answer

    asked = reduce(operator.or_, [*setup.agreement.policy.questions, *questions], FromTrent)
    serve(Checking(), network, network.roster.parties, asked, setup.memory, setup.store)
