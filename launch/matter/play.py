"""A party's and a client's part in a matter, the same in a rehearsal and on a host."""

import operator
from collections.abc import Callable, Iterable
from functools import reduce

from launch.production.evidence import evidence_faults
from launch.session.matter_file import Agreement, Matter
from launch.session.seat import Seat
from protocol.errors import PeerFault
from protocol.messaging.conversation import Client, serve
from protocol.messaging.messages import AskSignature, Closing, Farewell, FromTrent, Question, Turn
from protocol.messaging.notary import Notary
from protocol.messaging.record import (
    Record,
    Recorder,
    record_faults,
)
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
from protocol.roles import COURT, REQUESTER
from protocol.trent.interface import Trent


def play_party(
    seat: Seat,
    agreement: Agreement,
    past: Past | None = None,
    sampler: Sampler = toss_sample,
    ranker: Ranker | None = None,
    lottery: Lottery = toss_lots,
) -> Trent:
    """Take the deposit and play the agreed policy. A lone party is the plaintext engine's.

    Args:
        past: in a renewal, what this party remembers of the matters before.
        sampler, ranker, lottery: only a rehearsal replaces these.

    Returns:
        The party's side of the computation, with its log of openings.
    """
    network, policy = seat.network, agreement.policy
    kind: type[Trent]
    if network.count == 1:  # each is imported late, since it is slow to load
        from protocol.trent.trusted import TrustedTrent as kind
    elif policy.oblivious:
        from protocol.trent.oblivious import ObliviousCommittee as kind
    else:
        from protocol.trent.committee import Committee as kind
    trent = kind(network.party(), network, seat.progress, seat.memory)
    if seat.store is not None:
        trent.clients.resume(seat.store, [*agreement.producers, REQUESTER, COURT])
    digest = Matter.of(agreement, network.roster).digest
    recorder = Recorder(digest, network.identity.key, seat.memory)
    security = network.roster.security if network.count > 1 else None
    renewal = None
    if agreement.renews:
        renewal = Renewal(agreement.renews, past, network.roster.colluders or 1)
    rules = Rules(
        terms=policy,
        producers=agreement.producers,
        featurisers=agreement.featurisers,
        cap=policy.cap,
        security=security,
        proves_on_features=policy.proves_on_features,
        ranker=ranker,
        sampler=sampler,
        lottery=lottery,
        has_scope=bool(agreement.scope or agreement.earlier),
        request=agreement.wording,
        requests=policy.requests,
        renewal=renewal,
    )
    matter = Proceedings(trent, recorder, rules, seat.progress, seat.on_turn)
    matter.take_deposit(policy.size_problem if network.count > 1 else lambda *size: None)
    policy.play(matter)
    return trent


def play_client(
    seat: Seat,
    agreement: Agreement,
    client: Client,
    conclude: Callable[[Closing], None] = lambda closing: None,
    questions: Iterable[type[Question]] = (),
) -> None:
    """Answer the parties until the matter closes.

    Args:
        conclude: saves the result. The parties stay until it has returned.
        questions: those that the client answers beside the policy's own. It answers no others.

    Raises:
        PeerFault: among other causes, the record does not bear every party's signature, or does not
            follow from its coins and statements.
    """
    network = seat.network
    matter, parties = Matter.of(agreement, network.roster), network.roster.parties
    [role] = (one.role for one in matter.roles if one.certificate == network.identity.certificate)
    notary = Notary(matter.digest, role, network.sign, seat.store)

    class Checking:
        def handle(self, received: Received[FromTrent]) -> Packet | None:
            match message := received.message:
                case Turn():
                    seat.on_turn(message)
                    return None
                case Farewell():
                    return None
                case AskSignature():
                    return notary.sign(message, received.sender)
                case Closing(record=record) if record:
                    if fault := _first_fault(record, matter, notary):
                        named = [party for party in parties if party in fault]
                        raise PeerFault(" or ".join(named) or received.sender, fault)
            if answer := client.handle(received):
                notary.note(received, answer)
            if isinstance(message, Closing):
                conclude(message)
            return answer

    asked = reduce(operator.or_, [*agreement.policy.questions, *questions], FromTrent)
    serve(Checking(), network, parties, asked, seat.memory, seat.store)


def _first_fault(record: Record, matter: Matter, notary: Notary) -> str | None:
    """Of the record that a side is given, which knows each row's sealed document itself."""
    if faults := record_faults(record, matter.digest, matter.party_keys):
        return faults[0]
    try:
        return next(evidence_faults(record, matter, notary.hash_of), None)
    except ValueError:
        return "the record is damaged"
