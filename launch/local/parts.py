"""Each role's private input, what the role does with it, and what it reports at the end."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from launch.matter.agreement import Agreement, Matter
from launch.net.network import Network
from launch.play import Seat, play_client, play_trent
from launch.receipt import Receipt, receipt_of
from mpc.opening import Opening
from protocol.conversation import Client
from protocol.corpus import Corpus, table_corpus
from protocol.court import Court
from protocol.features.featuriser import TextFeaturiser
from protocol.features.maps import FeatureMap
from protocol.features.table import TableFeaturiser
from protocol.messages import AskCritical, AskLeak, FromTrent
from protocol.privilege import Ruling
from protocol.progress import Progress
from protocol.reader import Reviewer, Trainer
from protocol.sealing import Document
from protocol.terms import Terms
from protocol.wire import Packet, Received


@dataclass(frozen=True)
class Stage:
    """What a role's process has to work with."""

    network: Network
    progress: Progress
    reviewer: Reviewer
    trainer: Trainer
    agreement: Agreement | None

    @property
    def seat(self) -> Seat:
        assert self.agreement
        return Seat(self.agreement, self.progress)


class ProducerWork(msgspec.Struct):
    solve_seconds: float
    weights: int
    labelled: list[int]


class TrentPart(msgspec.Struct, tag=True):
    terms: Terms

    def play(self, stage: Stage) -> list[Opening]:
        return play_trent(stage.network, stage.seat, self.terms).openings


class _Producing(msgspec.Struct, tag=True, kw_only=True):
    labels: np.ndarray

    def corpus(self) -> Corpus:
        raise NotImplementedError

    def play(self, stage: Stage) -> ProducerWork:
        from protocol.producer import Producer  # with scipy, which a party has no use for

        producer = Producer(self.corpus(), self.labels.take, stage.progress, rehearsing=True)
        metered = _Metered(producer)
        play_client(stage.network, stage.seat, metered)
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

    documents: list[Document]
    featuriser: TextFeaturiser
    features: np.ndarray
    textless: list[int]
    partly_read: int
    privileged: list[int] = []

    @cached_property
    def ids(self) -> list[str]:
        return [document.id for document in self.documents]

    def corpus(self) -> Corpus:
        return Corpus(
            self.featuriser,
            self.features,
            self.documents.__getitem__,
            self.textless,
            self.privileged,
            self.partly_read,
        )


class RequesterPart(msgspec.Struct, tag=True):
    own_learner: bool = False

    def play(self, stage: Stage) -> Receipt:
        from protocol.max_margin import canonical_svm
        from protocol.requester import Requester

        agreement = stage.seat.agreement
        trainer = stage.trainer if self.own_learner else canonical_svm
        requester = Requester(stage.reviewer, trainer, agreement.featuriser)
        play_client(stage.network, stage.seat, requester)
        return receipt_of(requester, Matter.of(agreement, stage.network.roster))


class CourtPart(msgspec.Struct, tag=True):
    def play(self, stage: Stage) -> None:
        def uphold(documents: Sequence[Document]) -> list[Ruling]:
            # With no true label it counts as responsive, which can only lower the bound.
            return [Ruling(label is not False, True) for label in stage.reviewer(documents)]

        court = Court(stage.reviewer, uphold, stage.seat.agreement.featuriser)
        play_client(stage.network, stage.seat, court)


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
            self.words.update({name: secret.size for name, secret in answer.secrets.items()})
        return answer


Part = TrentPart | ProducerPart | DocumentsPart | RequesterPart | CourtPart
