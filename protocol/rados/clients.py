"""The clients of a pooling: the owners, and the receiver of its result."""

from collections.abc import Callable

import numpy as np

from mpc.keystream import KeyStream, fresh_key
from mpc.ring import Ring, Shape
from protocol.messaging.conversation import out_of_turn
from protocol.messaging.messages import Done
from protocol.messaging.wire import Packet, Received
from protocol.progress import Progress, silent
from protocol.rados import terms as m
from protocol.rados.crafting import fixed_support_rados, overlap, uniform_rados
from protocol.rados.pooling import Noise, result_shape
from protocol.rados.scaling import GRID
from protocol.rados.terms import Pooling


class Owner:
    def __init__(
        self,
        edges: Ring,
        terms: Pooling,
        noise: Noise,
        progress: Progress = silent,
        mask_key: Callable[[], bytes] = fresh_key,
    ) -> None:
        if terms.mechanism == "noisy-examples":
            progress("Adding noise to the examples", 0, 1)
            edges = edges + noise(2 * terms.multiplier * GRID, edges.shape)
            progress("Adding noise to the examples", 1, 1)
        self._edges, self._terms = edges, terms
        self._progress, self._mask_key = progress, mask_key

    def handle(self, received: Received[m.FromCurator]) -> Packet:
        match received.message:
            case m.AskRados() if self._terms.mechanism != "noisy-moments":
                return self._rados()
            case m.AskMoments() if self._terms.mechanism == "noisy-moments":
                edges = self._edges
                products = np.einsum("ij,ik->jk", edges, edges)[np.triu_indices(edges.shape[1])]
                return Packet(m.Moments(), {"moments": np.concatenate([edges.sum(0), products])})
            case m.Ending():
                return Packet(Done())
        raise out_of_turn(received)

    def _rados(self) -> Packet:
        edges, terms, key = self._edges, self._terms, self._mask_key()
        support = None if terms.support is None else max(1, round(terms.support * len(edges)))
        secrets = {
            "rados": uniform_rados(edges, terms.count, KeyStream(key), self._progress)
            if support is None
            else fixed_support_rados(edges, terms.count, support, KeyStream(key), self._progress)
        }
        if terms.window:
            secrets["positives"] = np.array([(edges[:, terms.window.column] > 0).sum()])
        if terms.mechanism == "noisy-rados":
            most = overlap(len(edges), terms.count, support, KeyStream(key))
            return Packet(m.Rados(most), secrets)
        return Packet(m.Rados(), secrets)


class RadoHolder:
    """An owner whose rados are made already."""

    def __init__(self, rados: Ring) -> None:
        self._rados = rados

    def handle(self, received: Received[m.FromCurator]) -> Packet:
        match received.message:
            case m.AskRados():
                return Packet(m.Rados(), {"rados": self._rados})
            case m.Ending():
                return Packet(Done())
        raise out_of_turn(received)


class Receiver:
    result: Ring

    def __init__(self, terms: Pooling) -> None:
        self._shape: Shape = result_shape(terms)

    def handle(self, received: Received[m.FromCurator]) -> Packet:
        if not isinstance(received.message, m.Ending):
            raise out_of_turn(received)
        self.result = received.array("result", self._shape)
        return Packet(Done())
