"""What it costs to go on with a matter that was stopped late. The roles are threads, over TLS."""

import contextlib
import socket
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from launch.bench.corpora import synthetic_stories
from launch.bench.figure import Figure, require
from launch.bench.recall import hiding
from launch.matter.agreement import Agreement
from launch.matter.play import RoleSetup, play_client, play_trent
from launch.matter.state import State
from launch.net.identity import new_identity
from launch.net.network import Network
from launch.net.roster import Member, Roster
from protocol import roles
from protocol.clients.court import Court
from protocol.clients.producer import Producer
from protocol.clients.requester import Requester
from protocol.errors import DisclosureError
from protocol.features.corpus import text_corpus
from protocol.messaging.conversation import Client
from protocol.policies.recall import Recall
from protocol.sealing import Document

_PARTIES = roles.committee(3)


def resuming_against_getting_there(quick: bool) -> Iterator[Figure]:
    count, batch = (300, 2) if quick else (20_000, 6)
    with tempfile.TemporaryDirectory() as folder:
        matter = _Matter(Path(folder), count, batch)
        first, again = matter.play(), matter.play()
    about = f"batch {batch} of a recall matter on {count:,} documents"
    for name, unit, before, after in zip(("time", "bytes"), ("s", "MB"), first, again, strict=True):
        detail = f"{about}: {after:,.2f} {unit}, against {before:,.1f} {unit} to get there"
        yield Figure(f"Resuming, in {name}", 100 * after / before, "percent", detail, at_most=20)


class _Matter:
    def __init__(self, folder: Path, count: int, last_batch: int) -> None:
        texts, truth = zip(*synthetic_stories(count), strict=True)
        documents = [Document(str(at), one.encode(), "text") for at, one in enumerate(texts)]
        self._corpus, self._truth = text_corpus(documents, texts, Recall.dimensions // 4), truth
        self._labels = hiding(self._corpus.features, np.array(truth), 0.5)
        self._agreement, self._folder = Agreement.rehearsed(Recall(), None), folder
        self._identities = {role: new_identity(role) for role in (*roles.CLIENTS, *_PARTIES)}
        self._listeners = {role: socket.create_server(("127.0.0.1", 0)) for role in _PARTIES}
        addresses = {role: one.getsockname() for role, one in self._listeners.items()}
        members = (
            Member(role, one.certificate, addresses.get(role))
            for role, one in self._identities.items()
        )
        self._roster = Roster(tuple(members), colluders=1, security="active")
        self._roster.engine.load()
        self._batches, self._last_batch = list[str](), last_batch

    def play(self) -> tuple[float, float]:
        """Seconds and megabytes, until the last batch is before the requester."""
        self._networks, self._costs = list[Network](), list[tuple[float, float]]()
        self._started = time.perf_counter()
        with ThreadPoolExecutor(len(self._identities)) as pool:
            list(pool.map(self._act, self._identities))
        require(self._costs, "the matter ended before that batch")
        return self._costs[0]

    def _act(self, role: str) -> None:
        (home := self._folder / role).mkdir(exist_ok=True)
        setup = RoleSetup(self._agreement, memory=(state := State(home)), store=state)
        client = None if role in _PARTIES else self._client(role, state)
        given = role, self._identities[role], self._roster, self._listeners.get(role)
        with contextlib.suppress(DisclosureError), Network(*given) as network:
            self._networks.append(network)
            if client:
                play_client(network, setup, client)
            else:
                play_trent(network, setup)

    def _client(self, role: str, state: State) -> Client:
        if role == roles.PRODUCER:
            return Producer(self._corpus, self._labels.take, memory=state, store=state)
        if role == roles.COURT:
            return Court(self._judge, lambda documents: [], store=state)
        return Requester(self._review, store=state)

    def _judge(self, documents: Sequence[Document]) -> list[bool]:
        return [bool(self._truth[int(one.id)]) for one in documents]

    def _review(self, documents: Sequence[Document]) -> list[bool]:
        if documents[0].id not in self._batches:
            self._batches.append(documents[0].id)
        if documents[0].id in self._batches[self._last_batch - 1 :]:
            sent = sum(one.bytes_sent for one in self._networks)
            self._costs.append((time.perf_counter() - self._started, sent / 1e6))
            raise DisclosureError("the requester's machine goes down")
        return self._judge(documents)
