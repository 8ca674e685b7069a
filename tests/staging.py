"""A matter whose roles are threads, over real TLS, so that a test can supply a crooked one."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from launch.engine import Cost, Parties
from launch.matter.play import play_client, play_party
from launch.matter.samples import QUESTIONS, rehearsed_lottery, rehearsed_sampler
from launch.net.network import Network
from launch.net.roster import Member, Roster, new_identity
from launch.receipt import receipt_of
from launch.result import make_result
from launch.session.matter_file import Agreement, Matter
from launch.session.seat import Seat
from protocol import roles
from protocol.clients.producer import Producer
from protocol.clients.reader import Reader
from protocol.clients.requester import Requester
from protocol.errors import DisclosureError
from protocol.features.corpus import table_corpus, text_corpus
from protocol.messaging.memory import Transient
from protocol.policies.strict import Strict
from protocol.sealing import Document


def play(parts, parties, colluders=None, security="passive", crooked=None):
    """Run `parts[role](network)` for every role. Gives each one's result or DisclosureError.

    `crooked[role](network)` tampers with that role's network first.
    """
    identities = {role: new_identity(role) for role in parts}
    listeners = {party: socket.create_server(("127.0.0.1", 0)) for party in parties}
    addresses = {party: listener.getsockname() for party, listener in listeners.items()}
    roster = Roster(
        tuple(Member(role, identities[role].certificate, addresses.get(role)) for role in parts),
        colluders=colluders,
        security=security,
    )

    def act(role):
        try:
            with Network(role, identities[role], roster, listeners.get(role)) as network:
                (crooked or {}).get(role, id)(network)
                return parts[role](network)
        except DisclosureError as error:
            return error

    with ThreadPoolExecutor(len(parts)) as pool:
        endings = dict(zip(parts, pool.map(act, parts), strict=True))
    for listener in listeners.values():
        listener.close()
    return endings


def corpus_of(values):
    """Its ids are the positions, from 0."""
    values = np.array(values, float)
    count, dimensions = values.shape
    return table_corpus(values, [str(at) for at in range(count)], list(map(str, range(dimensions))))


def honest(values, labels, **options):
    return Producer(corpus_of(values), np.array(labels, bool).__getitem__, **options)


def corpus_of_texts(texts, private=False, dimensions=8):
    """Its ids are the positions, from 0. Only a policy that ranks can take `private` features."""
    documents = [Document(str(at), text.encode(), "text") for at, text in enumerate(texts)]
    return text_corpus(documents, texts, 4 if private else dimensions, private=private)


def producing(corpus, labels):
    return Producer(corpus, np.array(labels, np.int8).__getitem__)


def judge(truth):
    return lambda documents: [bool(truth[int(document.id)]) for document in documents]


@dataclass
class Staged:
    requester: Requester
    court: Reader
    trents: list
    endings: dict

    @property
    def disclosed(self):
        return {int(document.id) for document in self.requester.documents.values()}

    @property
    def outcome(self):
        for ending in self.endings.values():
            if isinstance(ending, DisclosureError):
                raise ending
        return self.requester.closing.outcome

    @property
    def result(self):
        assert self.outcome
        receipt = receipt_of(self.requester, self.endings[roles.REQUESTER])
        return make_result(receipt, {}, Cost(0, 1, 0), self.trents[0].openings)

    def assert_refused(self, culprit, reason):
        """Every other role stops, and names the culprit and the reason."""
        for role, ending in self.endings.items():
            if role != culprit:
                assert getattr(ending, "role", None) == culprit, (role, ending)
                assert reason in ending.reason


def seats(engine):
    """The parties' names, how many may collude, and the security."""
    if engine == "plaintext":
        return (roles.TRUSTED,), None, "passive"
    committee = Parties() if engine == "mpc" else engine
    return roles.committee(committee.count), committee.colluders, committee.security


def stage(
    producer,
    truth,
    engine="mpc",
    requester=None,
    wrap=lambda links: links,
    terms=None,
    court=None,
    sample=None,
    ranker=None,
    crooked=None,
    same_coins=False,
    pasts=None,
):
    """With `pasts`, which is what each party remembers, it renews another matter."""
    parties, colluders, security = seats(engine)
    requester, court = requester or Requester(judge(truth)), court or Reader(judge(truth))
    agreement = Agreement.rehearsed(terms or Strict(), None)
    if pasts:
        agreement = replace(agreement, renews=("0" * 64,))

    sampler = rehearsed_sampler(sample)
    lottery = rehearsed_lottery(agreement.policy.seed)

    def request(network):
        play_client(Seat(network), agreement, requester)
        return Matter.of(agreement, network.roster)

    def sit(party, network):
        memory = Transient(seed=party.encode()) if same_coins else Transient()
        past = pasts and pasts[parties.index(party)]
        return play_party(Seat(network, memory=memory), agreement, past, sampler, ranker, lottery)

    parts = {
        roles.PRODUCER: lambda network: play_client(
            Seat(wrap(network)), agreement, producer, questions=QUESTIONS
        ),
        roles.REQUESTER: request,
        roles.COURT: lambda network: play_client(Seat(network), agreement, court),
        **{party: partial(sit, party) for party in parties},
    }
    endings = play(parts, parties, colluders, security, crooked)
    return Staged(requester, court, [endings[party] for party in parties], endings)


class Tampering:
    """A client whose answers to one kind of question pass through `alter(question, answer)`."""

    def __init__(self, client, kind, alter):
        self.client, self._kind, self._alter = client, kind, alter

    def __getattr__(self, name):
        return getattr(self.client, name)

    def handle(self, received):
        answer = self.client.handle(received)
        if isinstance(received.message, self._kind):
            return self._alter(received.message, answer) or answer
        return answer


def documented_openings(*headings):
    """The names in the tables under these headings of the page on what is revealed."""
    page = (Path(__file__).parents[1] / "docs/research/security.md").read_text()
    sections = "".join(page.partition(f"### {one}\n")[2].partition("\n#")[0] for one in headings)
    return set(re.findall(r"^\| `(.+?)` \|", sections, re.MULTILINE))


def random_matter(seed):
    """Points on a small grid, so full of ties and duplicates, and a producer who often lies."""
    random = np.random.default_rng(seed)
    count, dimensions = random.integers(4, 26), random.integers(1, 4)
    values = random.integers(-3, 4, (count, dimensions))
    normal = random.integers(-2, 3, dimensions)
    truth = values @ normal > random.integers(-1, 4)
    lies = [
        truth,
        truth & (values @ normal > 3),
        values @ (normal + random.integers(-1, 2, dimensions)) > random.integers(0, 4),
        truth ^ (np.arange(count) == 0),
        np.zeros(count, bool),
    ]
    return values, lies[seed % len(lies)], truth
