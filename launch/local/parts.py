"""Each role's private input, what the role does with it, and what it reports at the end."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from launch.local.samples import QUESTIONS, rehearsed_lottery, rehearsed_sampler
from launch.local.strategies import AskingRanker
from launch.matter.agreement import Agreement, Matter
from launch.matter.play import RoleSetup, play_client, play_trent
from launch.net.network import Network
from launch.result import Receipt, receipt_of
from mpc.party import Opening
from protocol.clients.court import Court
from protocol.clients.reader import Reviewer, Trainer
from protocol.documents.redaction import PrivilegeClaim
from protocol.documents.scope import LeftOut
from protocol.features.corpus import Corpus, table_corpus
from protocol.features.featuriser import FittedFeaturiser, TextFeaturiser
from protocol.features.table import FeatureMap, TableFeaturiser
from protocol.messaging.conversation import Client
from protocol.messaging.messages import AskCritical, AskLeak, FromTrent
from protocol.messaging.privilege import Ruling
from protocol.messaging.wire import Packet, Received
from protocol.progress import Progress
from protocol.sealing import Document
from protocol.shelf import Entry, Spool, shelved


@dataclass(frozen=True)
class RoleContext:
    """What a role's process has to work with."""

    network: Network
    progress: Progress
    reviewer: Reviewer
    trainer: Trainer
    agreement: Agreement | None

    @property
    def setup(self) -> RoleSetup:
        assert self.agreement
        return RoleSetup(self.agreement, self.progress)


class ProducerWork(msgspec.Struct):
    solve_seconds: float
    weights: int
    labelled: list[int]


class TrentPart(msgspec.Struct, tag=True):
    sample: list[int] | None = None
    """Positions in the producer's input, in place of the coin."""
    own_ranker: bool = False

    def play(self, context: RoleContext) -> list[Opening]:
        seed = context.setup.agreement.policy.seed
        sampler, lottery = rehearsed_sampler(self.sample), rehearsed_lottery(seed)
        ranker = AskingRanker(context.trainer) if self.own_ranker else None
        return play_trent(context.network, context.setup, sampler, ranker, lottery).openings


class _Producing(msgspec.Struct, tag=True, kw_only=True):
    labels: np.ndarray

    def corpus(self) -> Corpus:
        raise NotImplementedError

    def play(self, context: RoleContext) -> ProducerWork:
        from protocol.clients.producer import Producer  # with scipy, which a party has no use for

        producer = Producer(self.corpus(), self.labels.take, context.progress)
        producer.reviewer = context.reviewer
        metered = _Metered(producer)
        play_client(context.network, context.setup, metered, questions=QUESTIONS)
        solving = metered.seconds[AskCritical] + metered.seconds[AskLeak]
        return ProducerWork(solving, metered.words["weights"], producer.labelled)


class ProducerPart(_Producing):
    """A producer who holds a table."""

    values: np.ndarray
    ids: list[str]
    columns: list[str]
    feature_map: FeatureMap | None = None
    featuriser: TableFeaturiser | None = None

    def corpus(self) -> Corpus:
        return table_corpus(self.values, self.ids, self.columns, self.feature_map, self.featuriser)


class DocumentsPart(_Producing, dict=True):
    """A producer who holds documents, and has featurised them."""

    documents: list[Entry]
    featuriser: TextFeaturiser
    features: np.ndarray
    textless: list[int]
    partly_read: int
    privileged: list[int] = []
    left_out: LeftOut = LeftOut()
    claims: dict[int, PrivilegeClaim] = {}
    fitted: FittedFeaturiser | None = None
    oversized: list[int] = []
    unopened: list[int] = []
    unopened_bytes: int = 0

    @cached_property
    def ids(self) -> list[str]:
        return [document.id for document in self.documents]

    def corpus(self) -> Corpus:
        return Corpus(
            self.featuriser,
            self.features,
            (documents := shelved(self.documents)).__getitem__,
            self.textless,
            self.privileged,
            self.partly_read,
            documents,
            self.left_out,
            claims=self.claims,
            fitted=self.fitted,
            oversized=self.oversized,
            unopened=self.unopened,
            unopened_bytes=self.unopened_bytes,
        )


class RequesterPart(msgspec.Struct, tag=True):
    own_learner: bool = False
    spool: str | None = None
    """The launcher's, which outlasts this process."""

    def play(self, context: RoleContext) -> Receipt:
        from protocol.clients.requester import Requester
        from protocol.solving.max_margin import canonical_svm

        agreement = context.setup.agreement
        trainer = context.trainer if self.own_learner else canonical_svm
        requester = Requester(
            context.reviewer, trainer, agreement.featurisers, Spool(borrowed=self.spool)
        )
        play_client(context.network, context.setup, requester)
        return receipt_of(requester, Matter.of(agreement, context.network.roster))


class CourtPart(msgspec.Struct, tag=True):
    def play(self, context: RoleContext) -> None:
        def uphold(documents: Sequence[Document]) -> list[Ruling]:
            # With no true label it counts as responsive, which can only lower the bound.
            return [Ruling(label is not False, True) for label in context.reviewer(documents)]

        court = Court(context.reviewer, uphold, context.setup.agreement.featurisers)
        play_client(context.network, context.setup, court)


class _Metered:
    """A client, with the seconds spent on each kind of message and the size of each secret."""

    def __init__(self, client: Client) -> None:
        self.seconds = defaultdict[type, float](float)
        self.words = Counter[str]()
        self._client = client

    def handle(self, received: Received[FromTrent]) -> Packet | None:
        started = time.perf_counter()
        answer = self._client.handle(received)
        self.seconds[type(received.message)] += time.perf_counter() - started
        if answer:
            for name, secret in answer.secrets.items():
                self.words[name] += getattr(secret, "size", 0)
        return answer


Part = TrentPart | ProducerPart | DocumentsPart | RequesterPart | CourtPart
