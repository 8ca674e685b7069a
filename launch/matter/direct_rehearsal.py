"""A direct matter on one machine: the same files, with labels in place of the people."""

import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from launch.engine import Cost
from launch.matter.correspondence import Correspondent
from launch.matter.inputs import MatterInputs
from launch.matter.samples import seeded_coin
from launch.matter.strategies import TRUTHFUL, Strategies
from launch.net.roster import Member, new_identity
from launch.receipt import receipt_of
from launch.result import Result, make_result
from launch.session.matter_file import Agreement, Matter
from launch.session.state import State
from protocol.clients.producer import SHUFFLE, Producer
from protocol.clients.requester import Requester
from protocol.direct.producer import ProducerSide
from protocol.direct.readers import CourtSide, RequesterSide
from protocol.direct.side import Side
from protocol.errors import BadInput
from protocol.messaging.privilege import Ruling
from protocol.policies.policy import Policy
from protocol.progress import Progress, silent
from protocol.roles import CLIENTS, COURT, PRODUCER, REQUESTER
from protocol.sealing import Document
from protocol.shelf import Spool


def rehearse_directly(
    inputs: MatterInputs, terms: Policy, progress: Progress, strategies: Strategies = TRUTHFUL
) -> Result:
    """Play a direct matter, and return the requester's result. Raises BadInput for other terms."""
    with tempfile.TemporaryDirectory() as folder:
        return DirectRehearsal(inputs, terms, Path(folder), strategies, progress).play()


class DirectRehearsal:
    """Three roles in this process, each with a state of its own in `folder`.

    The true labels answer for every reviewer, and the requester accepts every claim of privilege.
    """

    def __init__(
        self,
        inputs: MatterInputs,
        terms: Policy,
        folder: Path,
        strategies: Strategies = TRUTHFUL,
        progress: Progress = silent,
    ) -> None:
        if strategies.ranker:
            raise BadInput("in a direct matter the producer ranks by itself, so it takes no ranker")
        self._inputs, self._strategies, self._folder = inputs, strategies, folder
        self.identities = {role: new_identity(role) for role in CLIENTS}
        members = [Member(role, identity.certificate) for role, identity in self.identities.items()]
        agreement = Agreement.rehearsed(terms, None, inputs.scope, inputs.caption)
        self.matter = Matter.between(members, agreement)
        self._states = {}
        for role in CLIENTS:
            (folder / role).mkdir()
            self._states[role] = state = State(folder / role)
            state.execute("PRAGMA synchronous = OFF")  # nothing here outlasts the run

        corpus, labels, store = inputs.corpus(), inputs.producer.labels, self._states[PRODUCER]
        if terms.seed is not None:
            store.keep(SHUFFLE, seeded_coin(terms.seed))
        client = Producer(corpus, labels.take, progress, store, store)
        client.reviewer = partial(self._labels, PRODUCER)
        self.producer = ProducerSide(client, corpus, labels, store, agreement.wording, progress)
        self.producer.has_scope = bool(agreement.scope or agreement.earlier)
        self.requester = RequesterSide(
            self._states[REQUESTER],
            partial(self._labels, REQUESTER),
            lambda lines: [True] * len(lines),
        )
        judge = partial(self._labels, COURT)
        self.court = CourtSide(
            self._states[COURT],
            judge,
            judge,
            lambda documents, _: [Ruling(label is not False, True) for label in judge(documents)],
        )
        self.notes: list[str] = []
        """What the roles have been told."""

    def correspondent(self, side: Side) -> Correspondent:
        """That role, as its saved state has it."""
        own = self.identities[side.role], side, self._states[side.role]
        return Correspondent(self.matter, *own, self._folder / "exchange", self.notes.append)

    def play(self) -> Result:
        """Take turns until the matter ends."""
        started, files = time.perf_counter(), set[Path]()
        roles = [*map(self.correspondent, (self.producer, self.requester, self.court))]
        while (course := roles[1].course).due:
            before = len(files)
            for role in roles:
                role.receive()
                role.move()
                files.update(role.send())
            if course.due and len(files) == before:
                raise BadInput(f"the matter is stuck. {' '.join(self.notes)}")
        requester = Requester(lambda _: [], spool=(spool := Spool()))
        self.requester.conclude(course, requester)
        sent = sum(path.stat().st_size for path in files)
        cost = self.matter.attributed(Cost(time.perf_counter() - started, len(files), sent))
        return make_result(receipt_of(requester, self.matter), self._inputs.order, cost, [], spool)

    def _labels(self, role: str, documents: Sequence[Document]) -> list[bool | None]:
        ids = [document.id for document in documents]
        return self._strategies.labels(role, ids, self._inputs.true_labels(ids))
